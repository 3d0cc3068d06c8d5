// Package effect indexes a translation for explain and diff: each route's plugins, callers and references.
// It reads a translation's result and resolves nothing itself.
package effect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Index holds one gateway's instances by what they are attached to. It is not safe for concurrent use.
type Index struct {
	*translator.TargetResult
	// Instances includes those that blocked routes have lost.
	Instances *chain.Index
	// Unblocked answers for a blocked route as if it were open.
	Unblocked bool

	// paired holds the instances that have a caller, by the rest of their scope.
	paired  map[kongstate.Scope][]*kongstate.Instance
	members map[*kongstate.ConsumerGroup][]*kongstate.Consumer
	// byHandle finds a consumer by its id or username.
	byHandle   map[string]*kongstate.Consumer
	references map[*store.Entry][]*kongstate.Reference
	anonymous  map[*kongstate.Plugin]string
}

// Gateway indexes one gateway. One that the translation lacks is empty.
func (t Translation) Gateway(name store.Ref) *Index {
	result := t.TargetResult
	if name != (store.Ref{}) {
		result = lo.ValueOr(t.Checked, name, &translator.TargetResult{State: &kongstate.KongState{}})
	}
	state := result.State
	x := &Index{
		TargetResult: result,
		Instances:    chain.NewIndex(asDeclared(slices.Concat(state.Plugins, result.Withheld))),
		paired:       map[kongstate.Scope][]*kongstate.Instance{},
		members:      map[*kongstate.ConsumerGroup][]*kongstate.Consumer{},
		byHandle:     make(map[string]*kongstate.Consumer, 2*len(state.Consumers)),
		references:   t.references,
		anonymous:    map[*kongstate.Plugin]string{},
	}
	for _, instance := range x.Instances.All() {
		if instance.HasCaller() {
			traffic := kongstate.Scope{Service: instance.Service, Route: instance.Route}
			x.paired[traffic] = append(x.paired[traffic], instance)
		}
	}
	for _, consumer := range state.Consumers {
		x.byHandle[*consumer.ID], x.byHandle[consumer.FriendlyName()] = consumer, consumer
		for _, group := range consumer.Groups {
			x.members[group] = append(x.members[group], consumer)
		}
	}
	return x
}

// Callers returns the consumers that an instance's scope names, by themselves or by their group.
func (x *Index) Callers(instance *kongstate.Instance) []*kongstate.Consumer {
	if instance.Consumer != nil {
		return []*kongstate.Consumer{instance.Consumer}
	}
	return x.members[instance.Group]
}

// Paired returns the consumers that have an instance for this route or its service in particular.
func (x *Index) Paired(route *kongstate.Route) []*kongstate.Consumer {
	if service := route.Backend; service != nil && !x.closes(route) {
		return x.callersAt(kongstate.Scope{Route: route}, kongstate.Scope{Service: service}, kongstate.Scope{Route: route, Service: service})
	}
	return x.callersAt(kongstate.Scope{Route: route})
}

// GatewayWideCallers returns the consumers that have an instance for every route.
func (x *Index) GatewayWideCallers() []*kongstate.Consumer { return x.callersAt(kongstate.Scope{}) }

func (x *Index) callersAt(scopes ...kongstate.Scope) (callers []*kongstate.Consumer) {
	for _, scope := range scopes {
		for _, instance := range x.paired[scope] {
			callers = append(callers, x.Callers(instance)...)
		}
	}
	return SortConsumers(callers)
}

// SortConsumers orders consumers by namespace and name, and drops repeats.
func SortConsumers(consumers []*kongstate.Consumer) []*kongstate.Consumer {
	slices.SortFunc(consumers, func(a, b *kongstate.Consumer) int { return CompareRefs(a.Source.Ref, b.Source.Ref) })
	return slices.Compact(consumers)
}

// CompareRefs orders objects by namespace, name and kind.
func CompareRefs(a, b store.Ref) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

// ReferencesOf returns the references that an object makes.
func (x *Index) ReferencesOf(object *store.Entry) []*kongstate.Reference { return x.references[object] }

// Declared returns the references that a route's object makes, other than for its other rules, and
// those of the route's backends and bindings.
func (x *Index) Declared(route *kongstate.Route) []*kongstate.Reference {
	rows := lo.Filter(x.references[route.Source], func(row *kongstate.Reference, _ int) bool {
		return !strings.HasPrefix(row.Field, "spec.rules[") || strings.HasPrefix(row.Field, route.Field) ||
			slices.ContainsFunc(route.ExtensionRefs, func(filter kongstate.ExtensionRef) bool { return filter.Field == row.Field }) ||
			slices.ContainsFunc(Backends(route), func(backend *store.Entry) bool { return backend.Ref == row.To })
	})
	for _, backend := range route.Backend.Declarers() {
		rows = append(rows, x.references[backend]...)
	}
	if route.Backend != nil {
		rows = append(rows, route.Backend.Bindings...)
	}
	return append(rows, route.Bindings...)
}

// Backends returns the objects that a route sends requests to, or would if it were not blocked.
func Backends(route *kongstate.Route) []*store.Entry {
	if route.Backend == nil {
		return nil
	}
	return route.Backend.Backends
}

// RefsOf names objects.
func RefsOf(objects []*store.Entry) []store.Ref {
	return lo.Uniq(lo.Map(objects, func(object *store.Entry, _ int) store.Ref { return object.Ref }))
}

// Links returns the references that led to an instance.
func Links(instance *kongstate.Instance) []*kongstate.Reference {
	return lo.Uniq(lo.Compact([]*kongstate.Reference{instance.Traffic, instance.Caller}))
}

// Grants names the grants that permit some references.
func Grants(rows []*kongstate.Reference) (refs []store.Ref) {
	for _, row := range rows {
		if row.Grant != nil && !slices.Contains(refs, row.Grant.Ref) {
			refs = append(refs, row.Grant.Ref)
		}
	}
	return refs
}

// Blocked reports whether a route is known to be blocked. One that depends on an object which the
// user may not read is blocked in this translation, and may well be open on the gateway.
func Blocked(route *kongstate.Route) bool {
	return route.Blocked != nil && route.Blocked.Reason != findings.Unknown
}

func (x *Index) closes(route *kongstate.Route) bool { return !x.Unblocked && Blocked(route) }

// Chain returns what runs on a route for a caller who has no plugins.
func (x *Index) Chain(route *kongstate.Route) chain.Chain {
	return x.Instances.ForEveryone(route, x.closes(route))
}

// ChainFor returns what runs for a consumer, given the route's Chain. With nil, it is that chain.
func (x *Index) ChainFor(everyone chain.Chain, route *kongstate.Route, consumer *kongstate.Consumer) chain.Chain {
	if consumer == nil {
		return everyone
	}
	return x.Instances.ForConsumer(everyone, route, x.closes(route), consumer)
}

// Anonymous says what becomes of a request with no credentials: the plugin that refuses it, or else
// the consumer that it passes for, if any.
func (x *Index) Anonymous(everyone chain.Chain) (refusedBy *kongstate.Instance, as *kongstate.Consumer) {
	for _, instance := range everyone.Runs {
		if !kongspec.Authenticates(instance.Plugin.Type) {
			continue
		}
		handle := lazy.Get(x.anonymous, instance.Plugin, instance.Plugin.Anonymous)
		if handle == "" {
			return instance, nil
		}
		as = x.byHandle[handle]
	}
	return nil, as
}
