package chain

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// Index holds a gateway's instances. It is not safe for concurrent use.
type Index struct {
	instances []*kongstate.Instance
	// These tables are built on first use.
	bySlot  map[slot]int
	byScope map[kongstate.Scope][]*kongstate.Instance
}

// slot is what Kong allows one instance for.
type slot struct {
	pluginType string
	kongstate.Scope
}

// NewIndex takes charge of a list of instances. Its spare capacity says how many more to expect.
func NewIndex(instances []*kongstate.Instance) *Index { return &Index{instances: instances} }

// All returns the instances, in the order in which their slots were filled.
func (x *Index) All() []*kongstate.Instance { return x.instances }

// At returns the instance of a type that has exactly this scope, or nil.
func (x *Index) At(pluginType string, scope kongstate.Scope) *kongstate.Instance {
	if place, taken := x.slots()[slot{pluginType, scope}]; taken {
		return x.instances[place]
	}
	return nil
}

// Put adds an instance in place of the one that has its type and scope, and returns that one or nil.
func (x *Index) Put(instance *kongstate.Instance) (replaced *kongstate.Instance) {
	x.byScope = nil
	key := slot{instance.Plugin.Type, instance.Scope}
	if place, taken := x.slots()[key]; taken {
		replaced, x.instances[place] = x.instances[place], instance
		return replaced
	}
	x.bySlot[key] = len(x.instances)
	x.instances = append(x.instances, instance)
	return nil
}

// OnRoute returns the instance of a type that runs on an open route for a caller who has no plugins, or nil.
func (x *Index) OnRoute(pluginType string, route *kongstate.Route) *kongstate.Instance {
	return x.first(pluginType, route.IsStream(), scopesOf(route, false, nil)...)
}

// OnService returns the instance of a type that runs for a service's HTTP requests unless the route
// or the caller has its own, or nil.
func (x *Index) OnService(pluginType string, service *kongstate.Service) *kongstate.Instance {
	return x.first(pluginType, false, kongstate.Scope{Service: service}, kongstate.Scope{})
}

// HasPair reports whether a caller has an instance for HTTP requests in a scope, or for the service of the scope's route.
func (x *Index) HasPair(pluginType string, scope kongstate.Scope) bool {
	scopes := []kongstate.Scope{scope}
	if route := scope.Route; route != nil && route.Backend != nil {
		scopes = append(scopes,
			kongstate.Scope{Route: route, Consumer: scope.Consumer, Group: scope.Group},
			kongstate.Scope{Service: route.Backend, Consumer: scope.Consumer, Group: scope.Group})
	}
	return x.first(pluginType, false, scopes...) != nil
}

// Covers reports whether a plugin of the type runs for every request to a route, or to a service.
func (x *Index) Covers(pluginType string, traffic kongstate.Scope) bool {
	runsOn := func(route *kongstate.Route) bool { return x.OnRoute(pluginType, route) != nil }
	if traffic.Route != nil {
		return runsOn(traffic.Route)
	}
	routes := traffic.Service.Routes
	return x.OnService(pluginType, traffic.Service) != nil || len(routes) > 0 && lo.EveryBy(routes, runsOn)
}

func (x *Index) first(pluginType string, stream bool, scopes ...kongstate.Scope) *kongstate.Instance {
	for _, scope := range scopes {
		if instance := x.At(pluginType, scope); instance != nil && !instance.Plugin.Disabled && instance.Plugin.RunsOn(stream) {
			return instance
		}
	}
	return nil
}

func (x *Index) slots() map[slot]int {
	if x.bySlot == nil {
		x.bySlot = make(map[slot]int, cap(x.instances))
		for place, instance := range x.instances {
			x.bySlot[slot{instance.Plugin.Type, instance.Scope}] = place
		}
	}
	return x.bySlot
}

func (x *Index) scopes() map[kongstate.Scope][]*kongstate.Instance {
	if x.byScope == nil {
		x.byScope = make(map[kongstate.Scope][]*kongstate.Instance, len(x.instances))
		for _, instance := range x.instances {
			x.byScope[instance.Scope] = append(x.byScope[instance.Scope], instance)
		}
	}
	return x.byScope
}
