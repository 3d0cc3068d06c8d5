package kongstate

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/relations"
)

// warnOfNarrowing tells a service or route that a caller from another namespace has taken a plugin
// off everyone else's requests.
func (b *Builder) warnOfNarrowing(sets []*relationSet, table *instanceTable) {
	for _, set := range sets {
		if !set.isAuto() || !set.Paired(relations.Auto) || set.plugin.Disabled {
			continue
		}
		var callers namespaces
		for _, caller := range set.Callers {
			callers.add(caller.via.From)
		}
		for _, traffic := range set.Traffic {
			if stranger := callers.outside(traffic.namespace()); stranger != nil && !table.covers(set.plugin.Type, traffic.Scope) {
				b.Report(traffic.via.From, findings.Warningf(findings.Narrowed,
					"%s runs here only for the callers that name it too; other requests get no %s", traffic.via.To, set.plugin.Type).
					At(traffic.via.Field).WithHint("%s narrows it; %s", stranger.Ref, annotations.CombineAdvice))
			}
		}
	}
}

// covers reports whether a plugin of the type runs for every request to a service or route.
func (t *instanceTable) covers(pluginType string, traffic Scope) bool {
	runs := func(scope Scope) bool { return t.runs(pluginType, scope) }
	if runs(traffic) || runs(Scope{}) {
		return true
	}
	if traffic.Route != nil {
		return runs(Scope{Service: traffic.Route.Backend})
	}
	routes := traffic.Service.Routes
	return len(routes) > 0 && lo.EveryBy(routes, func(route *Route) bool { return runs(Scope{Route: route}) })
}

// warnOfGenerated tells a route that a plugin made for it, which its owner never named, takes the
// place of one that its service or the gateway has.
func (b *Builder) warnOfGenerated(table *instanceTable) {
	for _, instance := range table.instances {
		route, pluginType := instance.Route, instance.Plugin.Type
		if route == nil || route.Backend == nil || !instance.Plugin.IsGenerated() {
			continue
		}
		if onService := table.runs(pluginType, Scope{Service: route.Backend}); onService || table.runs(pluginType, Scope{}) {
			b.Report(route.Source, findings.Warningf(findings.Overrides, "its rewrite or filter is a %s plugin, so the %s's own does not run here",
				pluginType, lo.Ternary(onService, "service", "gateway")).At(route.Field).
				WithHint("Kong runs one plugin of a type; replace the rewrite or filter by a KongPlugin that has both settings"))
		}
	}
}

// warnOfOverrides points out a limit of Kong: a caller's own plugin replaces that of any service or
// route that the caller uses, whoever owns it.
func (b *Builder) warnOfOverrides(table *instanceTable) {
	declarers := map[string]*namespaces{}
	var callersOwn []*Instance
	for _, instance := range table.instances {
		switch pluginType := instance.Plugin.Type; {
		case instance.Plugin.Disabled:
		case instance.Caller != nil && !instance.HasTraffic():
			callersOwn = append(callersOwn, instance)
		case instance.Traffic != nil && !instance.HasCaller():
			if declarers[pluginType] == nil {
				declarers[pluginType] = &namespaces{}
			}
			declarers[pluginType].add(instance.Traffic.From)
		}
	}
	for _, instance := range callersOwn {
		traffic, row := declarers[instance.Plugin.Type], instance.Caller
		if traffic == nil {
			continue
		}
		stranger := traffic.outside(row.From.Namespace)
		finding := findings.Warningf(findings.Overrides, "for this caller, %s replaces the %s plugin of every service and route",
			row.To, instance.Plugin.Type).At(row.Field).WithHint("one of them is %s", lo.CoalesceOrEmpty(stranger, traffic[0]).Ref)
		if stranger == nil {
			finding.Severity = findings.Info
		}
		b.Report(row.From, finding)
	}
}
