package boundary

import (
	"cmp"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// A caller's own plugin follows it to every route, and outranks the plugins there. Where that lacks
// consent, one of two things is done:
//
//   - The outranked plugin is copied for its own service or route and the caller. Kong keys counters
//     by those ids, so the copy shares them. The caller's plugin stays as it is for other routes.
//   - The caller's plugin is copied to the traffic where it may run, and no longer follows the caller.
//     That is the only way to keep it from a route, or to leave a global plugin its counters.

const (
	// maxCopies bounds the copies that the callers of one namespace cause.
	maxCopies = 10_000
	// copyBytes is how much config counts as one more copy.
	copyBytes = 4 << 10
)

// placement is what becomes of a plugin that callers of one namespace name.
type placement struct {
	// copies are instances for traffic, to be repeated for each caller. With no Plugin, one stands for the caller's.
	copies []kongstate.Instance
	cost   int
	// follows says that the caller's own instance stays.
	follows bool
	// objector is a declarer whose traffic admits the caller and does not get the plugin.
	objector *store.Entry
}

type placementKey struct {
	plugin    *kongstate.Plugin
	namespace string
	// anonymous is set for a consumer that some routes admit whatever its namespace.
	anonymous *kongstate.Consumer
	group     bool
	// homeOnly asks for no more than the routes of the caller's own namespace.
	homeOnly bool
}

type callerLimiter struct {
	index *chain.Index
	routeIndex
}

// limitCallerPlugins keeps each untrusted caller's own plugins from lifting, or meddling with, other namespaces' traffic.
func limitCallerPlugins(in *stage.Input, authenticated []*authentication, instances []*kongstate.Instance) []*kongstate.Instance {
	var own []*kongstate.Instance
	types := map[string]bool{}
	for _, i := range instances {
		if i.HasCaller() && !i.HasTraffic() && !i.Plugin.Disabled && i.Plugin.RunsOn(false) && !in.Trusted.Includes(i.Caller.From.Namespace) {
			own, types[i.Plugin.Type] = append(own, i), true
		}
	}
	if len(own) == 0 || len(authenticated) == 0 {
		return instances
	}
	index := chain.NewIndex(keepIf(slices.Clone(instances), func(i *kongstate.Instance) bool { return types[i.Plugin.Type] }))
	l := callerLimiter{index, newRouteIndex(index, authenticated)}
	placements, budgets, dropped := map[placementKey]*placement{}, map[placementKey]int{}, map[*kongstate.Instance]bool{}
	var copies []*kongstate.Instance
	slices.SortStableFunc(own, func(a, b *kongstate.Instance) int { return store.CompareAge(a.Caller.From, b.Caller.From) })
	for _, instance := range own {
		row := instance.Caller
		key := placementKey{plugin: instance.Plugin, namespace: row.From.Namespace, group: instance.Group != nil}
		if l.byAnonymous[instance.Consumer] != nil {
			key.anonymous = instance.Consumer
		}
		// Other namespaces decide how many copies the first choice takes, so they cannot cost a caller its plugin at home.
		dropped[instance] = true
		for _, key.homeOnly = range []bool{false, true} {
			if placements[key] == nil {
				placements[key] = l.place(key)
			}
			if p := placements[key]; budgets[key.budget()]+p.cost <= maxCopies {
				budgets[key.budget()] += p.cost
				copies, dropped[instance] = append(copies, l.copiesFor(instance, p)...), !p.follows
				in.Report(row.From, p.finding(row))
				break
			}
			in.Report(row.From, overBudget(key, row))
		}
	}
	// A copy takes its slot from an instance that does not run.
	taken := map[slot]bool{}
	for _, instance := range copies {
		taken[slot{instance.Plugin.Type, instance.Scope}] = true
	}
	return append(keepIf(instances, func(i *kongstate.Instance) bool {
		return !dropped[i] && (!i.HasCaller() || !taken[slot{i.Plugin.Type, i.Scope}])
	}), copies...)
}

func (k placementKey) budget() placementKey {
	return placementKey{namespace: k.namespace, homeOnly: k.homeOnly}
}

func overBudget(key placementKey, row *kongstate.Reference) *findings.Finding {
	effect := "runs only on this namespace's routes"
	if key.homeOnly {
		effect = "does not run"
	}
	return findings.Errorf(findings.TooManyInstances, "%s %s: this namespace's callers would need over %d copies of plugins", row.To, effect, maxCopies).
		At(row.Field).WithHint("name it on the services that it is meant for too, or have the gateway's owner trust namespace %s", key.namespace)
}

func (p *placement) finding(row *kongstate.Reference) *findings.Finding {
	if p.objector == nil {
		return nil
	}
	format := "%s does not replace other namespaces' %s plugins, which stay in force for this caller"
	if !p.follows {
		format = "%s runs only on the routes of namespaces that allow it, as one %s plugin for each service"
	}
	return findings.Warningf(findings.OverrideNotPermitted, format, row.To, row.Plugin.Type).At(row.Field).
		WithHint("%s does not get it; name a KongPlugin that namespace %s shares, or have the gateway's owner trust namespace %s",
			p.objector.Ref, p.objector.Namespace, row.From.Namespace)
}

func (l callerLimiter) place(key placementKey) *placement {
	p := l.choose(key)
	for _, template := range p.copies {
		p.cost += 1 + len(cmp.Or(template.Plugin, key.plugin).Config)/copyBytes
	}
	if p.cost > maxCopies {
		p.copies = nil // No budget has room for them.
	}
	return p
}

func (l callerLimiter) choose(key placementKey) *placement {
	plugin := key.plugin
	consents := func(route *kongstate.Route) bool { return l.withheldBy(key, route) == nil }
	if key.homeOnly {
		return l.copyTo(keepRoutes(slices.Clone(l.byNamespace[key.namespace]), consents), plugin.Type)
	}
	if !onlyRefuses(plugin) {
		allowed := keepRoutes(l.mayConsent(key.namespace, plugin), consents)
		if len(allowed) == len(l.all) {
			return &placement{follows: true}
		}
		p := l.copyTo(allowed, plugin.Type)
		for route := range l.admitting(key, l.routesOf) {
			if p.objector = l.withheldBy(key, route); p.objector != nil {
				break
			}
		}
		return p
	}
	var contested []*kongstate.Route
	var first *store.Entry
	meetsGlobal := false
	for route := range l.admitting(key, l.contestable(plugin)) {
		if owner := l.objectorTo(key, route); owner != nil {
			if contested = append(contested, route); first == nil {
				first = owner
			}
			meetsGlobal = meetsGlobal || !l.index.OnRoute(plugin.Type, route).HasTraffic()
		}
	}
	p := l.shield(contested, plugin.Type)
	if meetsGlobal {
		admitting := slices.Collect(l.admitting(key, l.routesOf))
		p = l.copyTo(keepRoutes(admitting, func(route *kongstate.Route) bool { return l.objectorTo(key, route) == nil }), plugin.Type)
	}
	p.objector = first
	return p
}

// onlyRefuses reports whether all that a plugin can do to a request is refuse it.
func onlyRefuses(plugin *kongstate.Plugin) bool {
	return kongspec.IsLimit(plugin.Type) || plugin.Type == "ip-restriction" || plugin.TerminatesWithError()
}

// objectorTo returns a declarer whose plugin on a route the caller's would outrank without consent, or nil.
func (l callerLimiter) objectorTo(key placementKey, route *kongstate.Route) *store.Entry {
	running := l.index.OnRoute(key.plugin.Type, route)
	if running == nil || running.Route != nil && running.Service != nil {
		return nil // An instance for a route and its service outranks a caller's.
	}
	if owner := objector(key.namespace, key.plugin, running, route); owner != nil || running.Route == nil || route.Backend == nil {
		return owner
	}
	// The route's own plugin may have the Service's consent, and the caller's not.
	if below := l.index.OnService(key.plugin.Type, route.Backend); below != nil && below.Service != nil {
		return objector(key.namespace, key.plugin, below, route)
	}
	return nil
}

// withheldBy returns an object of a route whose namespace has not consented to a plugin that can do more than refuse, or nil.
func (l callerLimiter) withheldBy(key placementKey, route *kongstate.Route) *store.Entry {
	if owner := l.objectorTo(key, route); owner != nil {
		return owner
	}
	if running := l.index.OnRoute(key.plugin.Type, route); running != nil && isOfOneOwner(key.plugin, running.Plugin) {
		return nil
	}
	for _, owner := range ownersOf(route) {
		if owner.Namespace != key.namespace && owner.Namespace != homeOf(key.plugin) {
			return owner
		}
	}
	return nil
}

func ownersOf(route *kongstate.Route) []*store.Entry {
	if route.Backend == nil {
		return []*store.Entry{route.Source}
	}
	return append([]*store.Entry{route.Source}, route.Backend.Backends...)
}

// shield repeats, for the caller, the instances that run on some routes for everyone.
func (l callerLimiter) shield(contested []*kongstate.Route, pluginType string) *placement {
	p, done := &placement{follows: true}, map[*kongstate.Instance]bool{}
	var services []*kongstate.Service
	add := func(instance *kongstate.Instance) {
		if !done[instance] {
			done[instance], p.copies = true, append(p.copies, copyOf(instance))
			if instance.Route == nil && instance.Service != nil {
				services = append(services, instance.Service)
			}
		}
	}
	for _, route := range contested {
		add(l.index.OnRoute(pluginType, route))
	}
	// A copy for a service outranks what its other routes ran for the caller.
	for _, service := range services {
		for _, route := range service.Routes {
			switch running := l.index.OnRoute(pluginType, route); {
			case running == nil || running.Route == nil || done[running]:
			case running.Service != nil:
				add(running)
			default:
				p.copies = append(p.copies, kongstate.Instance{Scope: kongstate.Scope{Route: route}})
			}
		}
	}
	return p
}

func copyOf(instance *kongstate.Instance) kongstate.Instance {
	return kongstate.Instance{Plugin: instance.Plugin, Scope: instance.Scope, Traffic: instance.Traffic, Binding: instance.Binding, CopyOf: instance}
}

// copyTo puts the caller's plugin on some routes, or on their service if that has no others.
func (l callerLimiter) copyTo(routes []*kongstate.Route, pluginType string) *placement {
	routes = keepRoutes(routes, func(route *kongstate.Route) bool {
		running := l.index.OnRoute(pluginType, route)
		return running == nil || running.Route == nil || running.Service == nil
	})
	p, counts := &placement{}, map[*kongstate.Service]int{}
	for _, route := range routes {
		counts[route.Backend]++
	}
	for _, route := range routes {
		switch service := route.Backend; {
		case service == nil || counts[service] < len(service.Routes):
			p.copies = append(p.copies, kongstate.Instance{Scope: kongstate.Scope{Route: route}})
		case route == service.Routes[0]:
			p.copies = append(p.copies, kongstate.Instance{Scope: kongstate.Scope{Service: service}})
		}
	}
	return p
}

// copiesFor leaves out the copies that would outrank an instance which the caller has for that traffic.
func (l callerLimiter) copiesFor(own *kongstate.Instance, p *placement) (copies []*kongstate.Instance) {
	for _, template := range p.copies {
		instance := template
		if instance.Plugin == nil {
			instance.Plugin, instance.Caller, instance.Binding, instance.CopyOf = own.Plugin, own.Caller, own.Binding, own
		}
		instance.Consumer, instance.Group = own.Consumer, own.Group
		if !l.index.HasPair(own.Plugin.Type, instance.Scope) {
			copies = append(copies, &instance)
		}
	}
	return copies
}

func keepRoutes(routes []*kongstate.Route, keep func(*kongstate.Route) bool) []*kongstate.Route {
	return slices.DeleteFunc(routes, func(route *kongstate.Route) bool { return !keep(route) })
}
