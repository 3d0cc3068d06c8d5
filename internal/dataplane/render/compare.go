package render

import "github.com/kongrant/kongrant/internal/dataplane/kongstate"

// SameService reports whether two services would be written alike, with their routes.
func SameService(a, b *kongstate.Service) bool { return sameService(a, b) }

// SameRoute reports whether two routes would be written alike, but for their services.
func SameRoute(a, b *kongstate.Route) bool { return sameRoute(a, b) }

// SameUpstream reports whether two upstreams would be written alike, with their targets.
func SameUpstream(a, b *kongstate.Upstream) bool { return sameUpstream(a, b) }

// SameConsumer reports whether two consumers would be written alike, with their credentials.
func SameConsumer(a, b *kongstate.Consumer) bool { return sameConsumer(a, b) }

// SameInstance reports whether two plugin instances would be written alike.
func SameInstance(a, b *kongstate.Instance) bool { return sameInstance(a, b) }
