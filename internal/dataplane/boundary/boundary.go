// Package boundary makes the namespace a boundary for traffic. Kong has no namespaces: any key passes
// any key-auth, anyone can join any ACL group, and the narrowest plugin wins. This stage takes out the
// instances that would lift another namespace's plugin, and adds those that confine consumers.
package boundary

import (
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// Apply returns the instances as the boundary leaves them. It sets each route's Admission, and gives
// consumers their groups. Blocked routes count as open, so that blocking changes nothing elsewhere.
func Apply(in *stage.Input, state *kongstate.KongState, instances []*kongstate.Instance) []*kongstate.Instance {
	instances = enforceGlobals(in, instances)
	if in.Trusted.IsTotal() {
		return instances
	}
	state.HasBoundary = true
	instances = limitRoutePlugins(in, instances)
	audiences := newAudiences(in)
	authenticated := admit(in, audiences, state, instances)
	instances = limitCallerPlugins(in, authenticated, instances)
	return confine(in, audiences, state.Consumers, authenticated, instances)
}

// declarersOf returns the objects that ask for an instance to run on a route.
func declarersOf(instance *kongstate.Instance, route *kongstate.Route) []*store.Entry {
	if instance.Route == nil && instance.Service != nil {
		return instance.Service.Backends
	}
	return []*store.Entry{route.Source}
}

func keepIf[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(list, func(item T) bool { return !keep(item) })
}
