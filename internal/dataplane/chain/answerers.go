package chain

import (
	"cmp"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Answerers holds the instances that could answer in place of a route's request-termination. Each map
// is keyed by the route of an instance's scope, else by its service.
type Answerers struct {
	forEveryone, forCallers map[kongstate.Scope]*kongstate.Instance
	// identifies tells where a request can get a consumer, and so the plugins of callers.
	identifies map[kongstate.Scope]bool
}

// FindAnswerers indexes the instances that are left once blocked routes have lost their own.
func FindAnswerers(instances []*kongstate.Instance) Answerers {
	x := Answerers{map[kongstate.Scope]*kongstate.Instance{}, map[kongstate.Scope]*kongstate.Instance{}, map[kongstate.Scope]bool{}}
	for _, i := range instances {
		traffic := i.NarrowestTraffic()
		if !i.Plugin.Disabled && kongspec.MayIdentify(i.Plugin.Type) {
			x.identifies[traffic] = true
		}
		switch {
		case !i.Plugin.MayAnswer():
		case !i.HasCaller():
			// The route's request-termination outranks a wider one, and comes before a post-function.
			if i.Plugin.Type != kongstate.Termination && i.Plugin.Type != "post-function" {
				x.forEveryone[traffic] = i
			}
		case x.forCallers[traffic] == nil && !i.Plugin.AlwaysRefuses():
			x.forCallers[traffic] = i
		}
	}
	return x
}

// On returns an instance that could serve a blocked route's requests while it has that service, or none.
func (x Answerers) On(route *kongstate.Route, service *kongstate.Service) *kongstate.Instance {
	gateway, backend := kongstate.Scope{}, kongstate.Scope{Service: service}
	found := cmp.Or(x.forEveryone[gateway], x.forEveryone[backend])
	if x.identifies[gateway] || x.identifies[backend] || x.identifies[kongstate.Scope{Route: route}] {
		return cmp.Or(found, x.forCallers[gateway], x.forCallers[backend])
	}
	return found
}
