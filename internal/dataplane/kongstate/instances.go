package kongstate

import (
	"cmp"
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Scope is the set of entities that a request must have for an instance to run. Empty is global.
type Scope struct {
	Service  *Service
	Route    *Route
	Consumer *Consumer
	Group    *ConsumerGroup
}

// HasCaller reports whether the scope names a consumer or a group.
func (s Scope) HasCaller() bool { return s.Consumer != nil || s.Group != nil }

// HasTraffic reports whether the scope names a service or a route.
func (s Scope) HasTraffic() bool { return s.Service != nil || s.Route != nil }

// Routes returns the scope's route, else those of its service.
func (s Scope) Routes() []*Route {
	if s.Route != nil {
		return []*Route{s.Route}
	}
	return lo.FromPtr(s.Service).Routes
}

// NarrowestTraffic returns the scope of the route alone, else that of the service, else the empty one.
func (s Scope) NarrowestTraffic() Scope {
	if s.Route != nil {
		return Scope{Route: s.Route}
	}
	return Scope{Service: s.Service}
}

// Handles holds the text by which a configuration refers to each entity of a scope, or "".
type Handles struct{ Service, Route, Consumer, Group string }

// Handles returns the entities' names, or the id of a consumer that has no username.
func (s Scope) Handles() (h Handles) {
	if s.Service != nil {
		h.Service = *s.Service.Name
	}
	if s.Route != nil {
		h.Route = *s.Route.Name
	}
	if s.Consumer != nil {
		h.Consumer = s.Consumer.FriendlyName()
	}
	if s.Group != nil {
		h.Group = *s.Group.Name
	}
	return h
}

// Instance is one Kong plugin entity.
type Instance struct {
	Plugin *Plugin
	Scope
	// Name is the plugin's instance_name, made unique.
	Name string
	// Traffic and Caller are the references that led to the instance. Both are nil for a global or
	// generated plugin.
	Traffic, Caller *Reference
	// Binding is the KongPluginBinding that asked for the instance, if one did.
	Binding *store.Entry
	// Displaced holds the instances of other plugins that lost the scope to this one.
	Displaced []*Instance
	// Blocks marks an instance that is only there to close a blocked route.
	Blocks bool
	// CopyOf is the instance that this one repeats for the namespace boundary. Confines marks one that
	// is there to confine consumers, with or without such an original.
	CopyOf   *Instance
	Confines bool
	// Withheld marks an instance that its route would have if it were not blocked. It is in no KongState.
	Withheld bool
}

// ID returns the instance's id, which depends on its type and scope only.
func (i *Instance) ID() string {
	entity := kong.Plugin{Name: &i.Plugin.Type}
	if i.Service != nil {
		entity.Service = &i.Service.Service
	}
	if i.Route != nil {
		entity.Route = &i.Route.Route
	}
	if i.Consumer != nil {
		entity.Consumer = cmp.Or(i.Consumer.Final, &i.Consumer.Consumer)
	}
	if i.Group != nil {
		entity.ConsumerGroup = &i.Group.ConsumerGroup
	}
	lo.Must0(entity.FillID("")) // It fails only without a type.
	return *entity.ID
}

// Tags returns the plugin's tags, and the user's own on the binding.
func (i *Instance) Tags() []*string {
	if i.Binding == nil {
		return Tags(i.Plugin.Source)
	}
	own := lo.Filter(Tags(i.Binding), func(tag *string, _ int) bool { return annotations.IsUserTag(*tag) })
	return lo.UniqBy(slices.Concat(Tags(i.Plugin.Source), own), lo.FromPtr)
}

// Decider returns the reference whose list orders the instance against its rivals.
func (i *Instance) Decider() *Reference { return cmp.Or(i.Caller, i.Traffic) }

// BlockTraffic records why the route or service cannot have the instance. What a caller brought blocks nothing.
func (i *Instance) BlockTraffic(problem *findings.Finding) {
	switch {
	case i.HasCaller() && i.Binding == nil:
	case i.Route != nil:
		i.Route.AddProblem(problem)
	case i.Service != nil:
		i.Service.AddProblem(problem)
	}
}
