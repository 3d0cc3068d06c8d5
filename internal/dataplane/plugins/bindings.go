package plugins

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const targetsField = "spec.targets"

// resolvedBinding is a Binding with its resolved plugin reference.
type resolvedBinding struct {
	*kongstate.Binding
	row *kongstate.Reference
}

// binder finds the entities that objects became.
type binder struct {
	in       *stage.Input
	state    *kongstate.KongState
	table    *instanceTable
	routes   map[store.Ref][]*kongstate.Route
	services map[store.Ref][]*kongstate.Service
	callers  map[store.Ref]kongstate.Scope
	// bound holds the backends that ask for each plugin on a scope with a service.
	bound map[boundScope]map[store.Ref]bool
}

type boundScope struct {
	plugin *kongstate.Plugin
	kongstate.Scope
}

// addBindings offers each binding's instances.
func addBindings(table *instanceTable, state *kongstate.KongState, bindings []*resolvedBinding) {
	if len(bindings) == 0 {
		return
	}
	binder := newBinder(table, state)
	globals, targeted := lo.FilterReject(bindings, func(binding *resolvedBinding, _ int) bool { return binding.Global })
	var instances []*kongstate.Instance
	for _, binding := range targeted {
		instances = append(instances, binder.instancesOf(binding)...)
	}
	for _, instance := range instances {
		if binder.backendsAgree(instance) {
			table.offer(instance)
		}
	}
	binder.addGlobal(globals)
}

func newBinder(table *instanceTable, state *kongstate.KongState) *binder {
	binder := &binder{
		in: table.in, state: state, table: table, routes: lo.GroupBy(state.Routes, func(r *kongstate.Route) store.Ref { return r.Source.Ref }),
		services: map[store.Ref][]*kongstate.Service{}, callers: map[store.Ref]kongstate.Scope{{}: {}}, bound: map[boundScope]map[store.Ref]bool{},
	}
	for _, route := range state.Routes {
		name := kongstate.OfAnyKind(route.Source.Namespace, route.Source.Name)
		binder.routes[name] = append(binder.routes[name], route)
	}
	for _, service := range state.Services {
		for _, backend := range lo.Uniq(service.Backends) {
			for _, target := range []store.Ref{backend.Ref, kongstate.OfAnyKind(backend.Namespace, backend.Name)} {
				binder.services[target] = append(binder.services[target], service)
			}
		}
	}
	for _, consumer := range state.Consumers {
		binder.callers[consumer.Source.Ref] = kongstate.Scope{Consumer: consumer}
	}
	for _, group := range state.ConsumerGroups {
		binder.callers[group.Source.Ref] = kongstate.Scope{Group: group}
	}
	return binder
}

func (binding *resolvedBinding) instance(scope kongstate.Scope) *kongstate.Instance {
	instance := &kongstate.Instance{Plugin: binding.row.Plugin, Scope: scope, Binding: binding.Source}
	if scope.HasCaller() {
		instance.Caller = binding.row
	}
	if scope.HasTraffic() || !scope.HasCaller() {
		instance.Traffic = binding.row
	}
	return instance
}

// instancesOf returns one instance, or one for each route or service that a target has become.
func (b *binder) instancesOf(binding *resolvedBinding) (instances []*kongstate.Instance) {
	problem := cmp.Or(binding.Problem, binding.row.Problem)
	scopes := b.trafficOf(binding)
	if len(scopes) == 0 && binding.Problem == nil {
		problem = b.reportNoTraffic(binding)
	}
	callerRef := cmp.Or(binding.Consumer, binding.Group)
	caller, found := b.callers[callerRef]
	if !found && binding.Problem == nil {
		// No request has that caller, so none goes unprotected.
		b.in.Report(binding.Source, b.in.Missing(callerRef, kongstate.NotInEffect(callerRef).At(targetsField)))
	}
	for _, scope := range scopes {
		scope.Consumer, scope.Group = caller.Consumer, caller.Group
		if problem == nil {
			problem = b.in.Report(binding.Source, checkScope(b.in, scope, binding.row))
		}
		if problem == nil && !scope.HasCaller() {
			for _, route := range scope.Routes() {
				requireStreamPlugin(b.in, route, binding.row)
			}
		}
		if problem == nil && found {
			instances = append(instances, binding.instance(scope))
			if scope.Service != nil && len(scope.Service.Backends) > 1 {
				lazy.Map(b.bound, boundScope{binding.row.Plugin, scope})[binding.Service] = true
			}
		}
	}
	for _, route := range b.routes[binding.Route] {
		route.AddProblem(unlessSkipped(b.in, problem))
		route.Bindings = append(route.Bindings, binding.row)
	}
	if binding.Route.Name == "" {
		for _, service := range b.services[binding.Service] {
			service.AddProblem(unlessSkipped(b.in, problem))
			service.Bindings = append(service.Bindings, binding.row)
		}
	}
	return instances
}

func (b *binder) trafficOf(binding *resolvedBinding) (scopes []kongstate.Scope) {
	switch {
	case binding.Route.Name == "" && binding.Service.Name == "":
		return []kongstate.Scope{{}}
	case binding.Route.Name == "":
		return lo.Map(b.services[binding.Service], func(service *kongstate.Service, _ int) kongstate.Scope { return kongstate.Scope{Service: service} })
	}
	for _, route := range b.routes[binding.Route] {
		if binding.Service.Name == "" {
			scopes = append(scopes, kongstate.Scope{Route: route})
		} else if route.Backend != nil && slices.Contains(b.services[binding.Service], route.Backend) {
			scopes = append(scopes, kongstate.Scope{Route: route, Service: route.Backend})
		}
	}
	return scopes
}

func (b *binder) reportNoTraffic(binding *resolvedBinding) *findings.Finding {
	target := cmp.Or(binding.Route, binding.Service)
	problem := b.in.Missing(target, kongstate.NotInEffect(target))
	isService := target.Group == "" && store.Services.GetLocal(b.in.Snapshot, binding.Source, target.Name).Entry != nil
	switch {
	case len(b.routes[binding.Route]) > 0:
		problem = findings.Errorf(findings.InvalidReference, "%s sends no requests to %s", binding.Route, binding.Service)
	case binding.Elsewhere && (isService || binding.Route.Name != ""):
		return nil
	case isService:
		problem = findings.Warningf(findings.InvalidReference, "no route of this gateway uses %s", target)
	}
	return b.in.Report(binding.Source, problem.At(targetsField))
}

// backendsAgree holds bindings to the rule for annotations: one backend of a rule cannot have a
// plugin that the others lack, because they are one service in Kong.
func (b *binder) backendsAgree(instance *kongstate.Instance) bool {
	backends := b.bound[boundScope{instance.Plugin, instance.Scope}]
	if backends == nil || lo.EveryBy(instance.Service.Backends, func(backend *store.Entry) bool { return backends[backend.Ref] }) {
		return true
	}
	const message = "a binding gives one backend of a rule a plugin that the others lack"
	b.in.Report(instance.Binding, findings.Errorf(findings.Conflict, message).At(targetsField))
	instance.Service.AddProblem(b.in.Report(instance.Service.Source, findings.Errorf(findings.Conflict, message).
		WithHint("the binding is %s; bind every backend, or the route", instance.Binding.Ref)))
	return false
}

func (b *binder) addGlobal(bindings []*resolvedBinding) {
	lose := func(loser *resolvedBinding, winner *store.Entry) {
		b.in.Report(loser.Source, claims.NameTaken(kongstate.GlobalPluginType, loser.row.Plugin.Type, winner).At(kongstate.PluginRefField))
	}
	usable, failed := lo.FilterReject(bindings, func(binding *resolvedBinding, _ int) bool { return cmp.Or(binding.Problem, binding.row.Problem) == nil })
	if len(failed) > 0 {
		// Its target is every route. Their owners may see this cause, so it names nothing of the binding's.
		cause := *cmp.Or(failed[0].Problem, failed[0].row.Problem)
		cause.Message = "a plugin that is bound to every request cannot be used"
		for _, route := range b.state.Routes {
			route.AddProblem(unlessSkipped(b.in, &cause))
		}
	}
	// The type is settled among enabled plugins only, because a disabled one never wins.
	enabledType := func(binding *resolvedBinding) (string, *store.Entry) {
		if binding.row.Plugin.Disabled {
			return "", binding.Source
		}
		return binding.row.Plugin.Type, binding.Source
	}
	winners := claims.Settle(b.in, kongstate.GlobalBindingType, usable, enabledType, func(loser, winner *resolvedBinding) { lose(loser, winner.Source) })
	for _, binding := range winners {
		instance := binding.instance(kongstate.Scope{})
		if holder := b.table.At(instance.Plugin.Type, kongstate.Scope{}); holder == nil || holder.Plugin.Disabled && !instance.Plugin.Disabled {
			b.table.Put(instance)
		} else if holder.Plugin != instance.Plugin {
			lose(binding, cmp.Or(holder.Binding, holder.Plugin.Source))
		}
	}
}
