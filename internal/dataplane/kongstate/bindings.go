package kongstate

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// PluginRefField is where a KongPluginBinding names its plugin.
const PluginRefField = "spec.pluginRef"

const targetsField = "spec.targets"

// Binding attaches a plugin to the requests that have all of its targets. It never combines with
// other attachments.
type Binding struct {
	Source *store.Entry
	Plugin store.Ref
	// An absent target is the zero Ref.
	Route, Service, Consumer, Group store.Ref
	// Global is set for a binding that has no targets and may run on every request.
	Global bool
	// Problem, which has been reported, is why it cannot take effect.
	Problem *findings.Finding

	row *Reference
}

// OfAnyKind is the target of a binding that has a Problem and tells no more than a name.
func OfAnyKind(namespace, name string) store.Ref { return store.Ref{Namespace: namespace, Name: name} }

// Bind adds a binding, even one that has a Problem: its route or service must not go unprotected.
func (b *Builder) Bind(binding *Binding) {
	b.declared.bindings = append(b.declared.bindings, binding)
	for _, target := range []store.Ref{binding.Route, binding.Service} {
		put(&b.declared.bound, OfAnyKind(target.Namespace, target.Name), true)
	}
}

// binder finds the entities that objects became.
type binder struct {
	*Builder
	table    *instanceTable
	routes   map[store.Ref][]*Route
	services map[store.Ref][]*Service
	callers  map[store.Ref]Scope
	// bound holds the backends that ask for each plugin on a scope with a service.
	bound map[boundScope]map[store.Ref]bool
}

type boundScope struct {
	plugin *Plugin
	Scope
}

// addBindings offers each binding's instances.
func (b *Builder) addBindings(table *instanceTable) {
	if len(b.declared.bindings) == 0 {
		return
	}
	binder := newBinder(b, table)
	globals, targeted := lo.FilterReject(b.declared.bindings, func(binding *Binding, _ int) bool {
		binding.row = b.resolveBinding(binding)
		b.noteUse(binding.row)
		return binding.Global
	})
	var instances []*Instance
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

func newBinder(b *Builder, table *instanceTable) *binder {
	binder := &binder{
		Builder: b, table: table, routes: lo.GroupBy(b.state.Routes, func(r *Route) store.Ref { return r.Source.Ref }),
		services: map[store.Ref][]*Service{}, callers: map[store.Ref]Scope{{}: {}}, bound: map[boundScope]map[store.Ref]bool{},
	}
	for _, route := range b.state.Routes {
		name := OfAnyKind(route.Source.Namespace, route.Source.Name)
		binder.routes[name] = append(binder.routes[name], route)
	}
	for _, service := range b.state.Services {
		for _, backend := range lo.Uniq(service.Backends) {
			for _, target := range []store.Ref{backend.Ref, OfAnyKind(backend.Namespace, backend.Name)} {
				binder.services[target] = append(binder.services[target], service)
			}
		}
	}
	for _, consumer := range b.state.Consumers {
		binder.callers[consumer.Source.Ref] = Scope{Consumer: consumer}
	}
	for _, group := range b.state.ConsumerGroups {
		binder.callers[group.Source.Ref] = Scope{Group: group}
	}
	return binder
}

func (b *Builder) resolveBinding(binding *Binding) (row *Reference) {
	if binding.Plugin.Namespace != "" {
		row = b.resolvePlugin(binding.Source, annotations.PluginRef{Namespace: binding.Plugin.Namespace, Name: binding.Plugin.Name}, PluginRefField, findings.Error)
	} else {
		row = &Reference{From: binding.Source, To: binding.Plugin, Field: PluginRefField}
		b.references = append(b.references, row)
		switch plugin := b.plugins[store.KongClusterPlugins.Beside(b.Snapshot, row.From, row.To.Name).Entry]; {
		case plugin == nil:
			absent := findings.Errorf(findings.PluginNotFound, "there is no %s of ingress class %q", row.To, b.Class.Name)
			row.Problem = b.Report(row.From, b.Missing(row.To, absent.At(row.Field)))
		case plugin.Problem != nil:
			row.Problem = b.Report(row.From, invalidPlugin(row.Field, "%s is invalid", row.To).WithHint("%s", plugin.Problem.Message))
		default:
			row.Plugin = plugin
		}
	}
	// What a target's own annotation names comes first, and then the oldest binding.
	row.Rank = math.MaxInt32
	return row
}

func (binding *Binding) instance(scope Scope) *Instance {
	instance := &Instance{Plugin: binding.row.Plugin, Scope: scope, Binding: binding.Source}
	if scope.HasCaller() {
		instance.Caller = binding.row
	}
	if scope.HasTraffic() || !scope.HasCaller() {
		instance.Traffic = binding.row
	}
	return instance
}

// instancesOf returns one instance, or one for each route or service that a target has become.
func (b *binder) instancesOf(binding *Binding) (instances []*Instance) {
	problem := cmp.Or(binding.Problem, binding.row.Problem)
	scopes := b.trafficOf(binding)
	if len(scopes) == 0 && binding.Problem == nil {
		problem = b.reportNoTraffic(binding)
	}
	callerRef := cmp.Or(binding.Consumer, binding.Group)
	caller, found := b.callers[callerRef]
	if !found && binding.Problem == nil {
		// No request has that caller, so none goes unprotected.
		b.Report(binding.Source, b.Missing(callerRef, NotInEffect(findings.InvalidReference, callerRef).At(targetsField)))
	}
	for _, scope := range scopes {
		scope.Consumer, scope.Group = caller.Consumer, caller.Group
		if problem == nil {
			problem = b.Report(binding.Source, b.checkScope(scope, binding.row))
		}
		if problem == nil && !scope.HasCaller() {
			b.requireStreamBinding(binding, scope)
		}
		if problem == nil && found {
			instances = append(instances, binding.instance(scope))
			b.noteBackend(boundScope{binding.row.Plugin, scope}, binding.Service)
		}
	}
	for _, route := range b.routes[binding.Route] {
		route.Block(b.unlessSkipped(problem))
		route.Bindings = append(route.Bindings, binding.row)
	}
	if binding.Route.Name == "" {
		for _, service := range b.services[binding.Service] {
			service.Break(b.unlessSkipped(problem))
			service.Bindings = append(service.Bindings, binding.row)
		}
	}
	return instances
}

func (b *binder) requireStreamBinding(binding *Binding, scope Scope) {
	routes := lo.FromPtr(scope.Service).Routes
	if scope.Route != nil {
		routes = []*Route{scope.Route}
	}
	for _, route := range routes {
		if route.IsStream() {
			b.requireStreamPlugin(route, binding.row)
		}
	}
}

func (b *binder) trafficOf(binding *Binding) (scopes []Scope) {
	switch {
	case binding.Route.Name == "" && binding.Service.Name == "":
		return []Scope{{}}
	case binding.Route.Name == "":
		return lo.Map(b.services[binding.Service], func(service *Service, _ int) Scope { return Scope{Service: service} })
	}
	for _, route := range b.routes[binding.Route] {
		if binding.Service.Name == "" {
			scopes = append(scopes, Scope{Route: route})
		} else if route.Backend != nil && slices.Contains(b.services[binding.Service], route.Backend) {
			scopes = append(scopes, Scope{Route: route, Service: route.Backend})
		}
	}
	return scopes
}

func (b *binder) reportNoTraffic(binding *Binding) *findings.Finding {
	target := cmp.Or(binding.Route, binding.Service)
	problem := b.Missing(target, NotInEffect(findings.InvalidReference, target))
	if len(b.routes[binding.Route]) > 0 {
		problem = findings.Errorf(findings.InvalidReference, "%s sends no requests to %s", binding.Route, binding.Service)
	} else if target.Group == "" && store.Services.Beside(b.Snapshot, binding.Source, target.Name).Entry != nil {
		problem = findings.Warningf(findings.InvalidReference, "no route of this gateway uses %s", target)
	}
	return b.Report(binding.Source, problem.At(targetsField))
}

// NotInEffect is the finding for a reference to an object that did not become an entity here.
func NotInEffect(reason findings.Reason, object store.Ref) *findings.Finding {
	return findings.Errorf(reason, "%s does not exist, is not in effect, or belongs to another control plane", object)
}

func (b *binder) noteBackend(key boundScope, backend store.Ref) {
	if key.Service != nil && len(key.Service.Backends) > 1 {
		backends := b.bound[key]
		put(&backends, backend, true)
		b.bound[key] = backends
	}
}

// backendsAgree holds bindings to the rule for annotations: one backend of a rule cannot have a
// plugin that the others lack, because they are one service in Kong.
func (b *binder) backendsAgree(instance *Instance) bool {
	backends := b.bound[boundScope{instance.Plugin, instance.Scope}]
	if backends == nil || lo.EveryBy(instance.Service.Backends, func(backend *store.Entry) bool { return backends[backend.Ref] }) {
		return true
	}
	const message = "a binding gives one backend of a rule a plugin that the others lack"
	b.Report(instance.Binding, findings.Errorf(findings.Conflict, message).At(targetsField))
	instance.Service.Break(b.Report(instance.Service.Source, findings.Errorf(findings.Conflict, message).
		WithHint("it is %s; bind every backend, or the route", instance.Binding.Ref)))
	return false
}

func (b *binder) addGlobal(bindings []*Binding) {
	lose := func(loser *Binding, winner *store.Entry) {
		b.Report(loser.Source, nameTaken(GlobalPluginType, loser.row.Plugin.Type, winner).At(PluginRefField))
	}
	usable, failed := lo.FilterReject(bindings, func(binding *Binding, _ int) bool { return cmp.Or(binding.Problem, binding.row.Problem) == nil })
	if len(failed) > 0 {
		// Its target is every route. Their owners may see this cause, so it names nothing of the binding's.
		cause := *cmp.Or(failed[0].Problem, failed[0].row.Problem)
		cause.Message = "a plugin that is bound to every request cannot be used"
		for _, route := range b.state.Routes {
			route.Block(b.unlessSkipped(&cause))
		}
	}
	// The type is settled among enabled plugins only, because a disabled one never wins.
	enabledType := func(binding *Binding) (string, *store.Entry) {
		return lo.Ternary(binding.row.Plugin.Disabled, "", binding.row.Plugin.Type), binding.Source
	}
	for _, binding := range settle(b.Builder, GlobalBindingType, usable, enabledType, func(loser, winner *Binding) { lose(loser, winner.Source) }) {
		instance := binding.instance(Scope{})
		place, _ := b.table.place(instance)
		if holder := b.table.instances[place]; holder.Plugin.Disabled && !instance.Plugin.Disabled {
			b.table.force(instance)
		} else if holder.Plugin != instance.Plugin {
			lose(binding, cmp.Or(holder.Binding, holder.Plugin.Source))
		}
	}
}
