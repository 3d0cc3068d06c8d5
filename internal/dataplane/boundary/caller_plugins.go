package boundary

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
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
//
// Where a caller's limit meets a global one, only one of them can count across services. If the caller's runs on
// several, it keeps its counter, or any namespace could multiply it by admitting the caller. See limits.go for the other.

const (
	// maxCopies bounds the copies that the callers of one namespace cause.
	maxCopies = 10_000
	// copyBytes is how much config counts as one more copy.
	copyBytes = 4 << 10
)

// placement is what becomes of a plugin that callers of one namespace name.
type placement struct {
	// copies are instances for traffic, to be repeated for each caller. With no CopyOf, one stands for the caller's.
	copies []kongstate.Instance
	cost   int
	// follows says that the caller's own instance stays.
	follows bool
	// divided says that some copies have a part of a global limit.
	divided bool
	// objector is a declarer whose traffic admits the caller and does not get the plugin.
	objector *store.Entry
}

type placementKey struct {
	plugin    *kongstate.Plugin
	namespace string
	// anonymous is set for a consumer that some routes admit whatever its namespace.
	anonymous *kongstate.Consumer
	group     bool
	// fallback asks for few copies, even if the plugin then misses some routes.
	fallback bool
}

type callerLimiter struct {
	index *chain.Index
	routeIndex
	// named counts the plugins that the callers of each namespace name.
	named map[string]int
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
	l := callerLimiter{index, newRouteIndex(index, authenticated), lo.CountValuesBy(own, func(i *kongstate.Instance) string { return i.Caller.From.Namespace })}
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
		for _, key.fallback = range []bool{false, true} {
			if p := lazy.Get(placements, key, func() *placement { return l.place(key) }); budgets[key.budget()]+p.cost <= maxCopies {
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
	return placementKey{namespace: k.namespace, fallback: k.fallback}
}

func overBudget(key placementKey, row *kongstate.Reference) *findings.Finding {
	effect := "runs only on the routes of this namespace and of those with the fewest"
	if key.fallback {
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
	if p.divided {
		format = "%s does not replace the global %s plugin on other namespaces' routes, whose services each give this caller a part of that limit"
	} else if !p.follows {
		format = "%s runs only on the routes of namespaces that allow it, as one %s plugin for each service"
	}
	return findings.Warningf(findings.OverrideNotPermitted, format, row.To, row.Plugin.Type).At(row.Field).
		WithHint("%s does not get it; name a KongPlugin that namespace %s shares, or have the gateway's owner trust namespace %s",
			p.objector.Ref, p.objector.Namespace, row.From.Namespace)
}

func (l callerLimiter) place(key placementKey) *placement {
	p := l.choose(key)
	for _, template := range p.copies {
		p.cost += costOf(template.Plugin)
	}
	if p.cost > maxCopies {
		p.copies = nil // No budget has room for them.
	}
	return p
}

func costOf(plugin *kongstate.Plugin) int { return 1 + len(plugin.Config)/copyBytes }

func (l callerLimiter) choose(key placementKey) *placement {
	plugin := key.plugin
	if key.fallback {
		p := l.copyTo(fewest(l.allowing(key), key.namespace, maxCopies/l.named[key.namespace]/costOf(plugin)), plugin)
		divideLimits(p.copies, plugin)
		return p
	}
	if !onlyRefuses(plugin) {
		allowed := l.allowing(key)
		if len(allowed) == len(l.all) {
			return &placement{follows: true}
		}
		p := l.copyTo(allowed, plugin)
		for route := range l.admitting(key, l.routesOf) {
			if p.objector = l.withheldBy(key, route); p.objector != nil {
				break
			}
		}
		return p
	}
	var contested []*kongstate.Route
	var first *store.Entry
	var global *kongstate.Plugin
	for route := range l.admitting(key, l.contestable(plugin)) {
		if owner := l.objectorTo(key, route); owner != nil {
			contested, first = append(contested, route), cmp.Or(first, owner)
			if running := l.index.OnRoute(plugin.Type, route); !running.HasTraffic() {
				global = running.Plugin
			}
		}
	}
	p := l.shield(contested, plugin)
	if global != nil {
		if narrowed := l.copyTo(l.allowing(key), plugin); len(narrowed.copies) <= 1 || !kongspec.CountsRequests(plugin.Type) {
			p = narrowed
		} else {
			p.divided = divideLimits(p.copies, global)
		}
	}
	p.objector = first
	return p
}

// allowing returns a new list of the routes on which a caller's plugin may run.
func (l callerLimiter) allowing(key placementKey) []*kongstate.Route {
	if onlyRefuses(key.plugin) {
		return keepIf(slices.Collect(l.admitting(key, l.routesOf)), func(route *kongstate.Route) bool { return l.objectorTo(key, route) == nil })
	}
	return keepIf(l.mayConsent(key.namespace, key.plugin), func(route *kongstate.Route) bool { return l.withheldBy(key, route) == nil })
}

// fewest keeps the routes of home, and of as many other namespaces as there is room for. Small ones go first,
// so that a namespace with a great many routes cannot take a caller's plugin from the rest.
func fewest(routes []*kongstate.Route, home string, room int) []*kongstate.Route {
	byNamespace := lo.GroupBy(routes, func(route *kongstate.Route) string { return route.Source.Namespace })
	kept := byNamespace[home]
	delete(byNamespace, home)
	for _, namespace := range slices.SortedFunc(maps.Keys(byNamespace), func(a, b string) int {
		return cmp.Or(len(byNamespace[a])-len(byNamespace[b]), cmp.Compare(a, b))
	}) {
		if len(kept)+len(byNamespace[namespace]) <= room {
			kept = append(kept, byNamespace[namespace]...)
		}
	}
	return kept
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
func (l callerLimiter) shield(contested []*kongstate.Route, own *kongstate.Plugin) *placement {
	p, done, pluginType := &placement{follows: true}, map[kongstate.Scope]bool{}, own.Type
	var services []*kongstate.Service
	add := func(instance kongstate.Instance) {
		if !done[instance.Scope] {
			done[instance.Scope], p.copies = true, append(p.copies, instance)
			if instance.Route == nil {
				services = append(services, instance.Service)
			}
		}
	}
	for _, route := range contested {
		instance := copyOf(l.index.OnRoute(pluginType, route))
		if !instance.HasTraffic() { // It is global.
			if instance.Service = route.Backend; route.Backend == nil {
				instance.Route = route
			}
		}
		add(instance)
	}
	// A copy for a service outranks what its other routes ran for the caller.
	for _, service := range services {
		for _, route := range service.Routes {
			switch running := l.index.OnRoute(pluginType, route); {
			case running == nil || running.Route == nil || done[running.Scope]:
			case running.Service != nil:
				add(copyOf(running))
			default:
				p.copies = append(p.copies, kongstate.Instance{Plugin: own, Scope: kongstate.Scope{Route: route}})
			}
		}
	}
	return p
}

func copyOf(instance *kongstate.Instance) kongstate.Instance {
	return kongstate.Instance{Plugin: instance.Plugin, Scope: instance.Scope, Traffic: instance.Traffic, Binding: instance.Binding, CopyOf: instance}
}

// copyTo puts the caller's plugin on some routes, or on their service if that has no others.
func (l callerLimiter) copyTo(routes []*kongstate.Route, own *kongstate.Plugin) *placement {
	routes = keepIf(routes, func(route *kongstate.Route) bool {
		running := l.index.OnRoute(own.Type, route)
		return running == nil || running.Route == nil || running.Service == nil
	})
	p, counts := &placement{}, lo.CountValuesBy(routes, func(route *kongstate.Route) *kongstate.Service { return route.Backend })
	for _, route := range routes {
		switch service := route.Backend; {
		case service == nil || counts[service] < len(service.Routes):
			p.copies = append(p.copies, kongstate.Instance{Plugin: own, Scope: kongstate.Scope{Route: route}})
		case route == service.Routes[0]:
			p.copies = append(p.copies, kongstate.Instance{Plugin: own, Scope: kongstate.Scope{Service: service}})
		}
	}
	return p
}

// copiesFor leaves out the copies that would outrank an instance which the caller has for that traffic.
func (l callerLimiter) copiesFor(own *kongstate.Instance, p *placement) (copies []*kongstate.Instance) {
	for _, template := range p.copies {
		instance := template
		if instance.CopyOf == nil {
			instance.Caller, instance.Binding, instance.CopyOf = own.Caller, own.Binding, own
		}
		instance.Consumer, instance.Group = own.Consumer, own.Group
		if !l.index.HasPair(own.Plugin.Type, instance.Scope) {
			copies = append(copies, &instance)
		}
	}
	return copies
}
