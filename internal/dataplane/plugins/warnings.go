package plugins

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/relations"
)

// warnOfNarrowing tells a service or route that a caller from another namespace has taken a plugin
// off everyone else's requests.
func (t *instanceTable) warnOfNarrowing(sets []*kongstate.Relations) {
	for _, set := range sets {
		if !isAuto(set) || !set.Paired(relations.Auto) || set.Plugin.Disabled {
			continue
		}
		var callers kongstate.NamespaceSample
		for _, caller := range set.Callers {
			callers.Add(caller.Via.From)
		}
		for _, traffic := range set.Traffic {
			if outsider := callers.Outside(traffic.Namespace()); outsider != nil && !t.Covers(set.Plugin.Type, traffic.Scope) {
				t.in.Report(traffic.Via.From, findings.Warningf(findings.Narrowed,
					"%s runs here only for the callers that name it too; other requests get no %s", traffic.Via.To, set.Plugin.Type).
					At(traffic.Via.Field).WithHint("%s narrows it; %s", outsider.Ref, annotations.CombineAdvice))
			}
		}
	}
}

// warnOfGenerated tells a route that a plugin made for it, which its owner never named, takes the
// place of one that its service or the gateway has.
func (t *instanceTable) warnOfGenerated() {
	for _, instance := range t.All() {
		route, pluginType := instance.Route, instance.Plugin.Type
		if route == nil || route.Backend == nil || !instance.Plugin.IsGenerated() {
			continue
		}
		if wider := t.OnService(pluginType, route.Backend); wider != nil {
			owner := "gateway"
			if wider.Service != nil {
				owner = "service"
			}
			t.in.Report(route.Source, findings.Warningf(findings.Overrides, "its rewrite or filter is a %s plugin, so the %s's own does not run here",
				pluginType, owner).At(route.Field).
				WithHint("Kong runs one plugin of a type; replace the rewrite or filter by a KongPlugin that has both settings"))
		}
	}
}

// warnOfOverrides points out a limit of Kong: a caller's own plugin replaces that of any service or
// route that the caller uses, whoever owns it.
func (t *instanceTable) warnOfOverrides() {
	declarers := map[string]*kongstate.NamespaceSample{}
	var callersOwn []*kongstate.Instance
	for _, instance := range t.All() {
		switch pluginType := instance.Plugin.Type; {
		case instance.Plugin.Disabled:
		case instance.Caller != nil && !instance.HasTraffic():
			callersOwn = append(callersOwn, instance)
		case instance.Traffic != nil && !instance.HasCaller():
			lazy.New(declarers, pluginType).Add(instance.Traffic.From)
		}
	}
	for _, instance := range callersOwn {
		traffic, row := declarers[instance.Plugin.Type], instance.Caller
		if traffic == nil {
			continue
		}
		outsider := traffic.Outside(row.From.Namespace)
		if outsider != nil && !t.in.Trusted.Includes(row.From.Namespace) {
			continue // The namespace boundary decides, and reports.
		}
		finding := findings.Warningf(findings.Overrides, "for this caller, %s replaces the %s plugin of every service and route",
			row.To, instance.Plugin.Type).At(row.Field).WithHint("one of them is %s", lo.CoalesceOrEmpty(outsider, traffic[0]).Ref)
		if outsider == nil {
			finding.Severity = findings.Info
		}
		t.in.Report(row.From, finding)
	}
}
