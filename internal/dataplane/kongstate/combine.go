package kongstate

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/relations"
)

// combine turns each plugin's attachments into instances.
func (b *Builder) combine(sets []*relationSet, table *instanceTable) {
	for _, set := range sets {
		b.enforceBudget(set)
		for _, combination := range set.GetCombinations(set.plugin.Combine) {
			if combination.Traffic != nil || !set.awaitsTraffic(combination.Caller) {
				table.offer(newInstance(set.plugin, combination))
			}
		}
		for _, traffic := range set.keptForEveryone() {
			table.offer(newInstance(set.plugin, relations.Combination[*attachment]{Traffic: traffic}))
		}
	}
}

func newInstance(plugin *Plugin, combination relations.Combination[*attachment]) *Instance {
	instance := &Instance{Plugin: plugin}
	if traffic := combination.Traffic; traffic != nil {
		instance.Service, instance.Route, instance.Traffic = traffic.Service, traffic.Route, traffic.via
	}
	if caller := combination.Caller; caller != nil {
		instance.Consumer, instance.Group, instance.Caller = caller.Consumer, caller.Group, caller.via
	}
	return instance
}

func (s *relationSet) isAuto() bool {
	return s.plugin.Combine != relations.Never && s.plugin.Combine != relations.Always
}

// awaitsTraffic reports whether a caller joined the plugin, across namespaces, for a Service that
// has no route just now. It must not get the plugin on the whole gateway meanwhile.
func (s *relationSet) awaitsTraffic(caller *attachment) bool {
	if !s.isAuto() || s.declarers[0] == nil {
		return false
	}
	return caller.via.Grant != nil || s.declarers.outside(caller.namespace()) != nil
}

// keptForEveryone returns the traffic that keeps an access-control plugin for all requests although
// it has callers, because none of them belongs to the plugin's owner or the traffic's.
func (s *relationSet) keptForEveryone() []*attachment {
	if !s.isAuto() || !s.Paired(relations.Auto) || !kongspec.IsAccessControl(s.plugin.Type) {
		return nil
	}
	narrowers := lo.SliceToMap(s.Callers, func(caller *attachment) (string, bool) { return caller.namespace(), true })
	return lo.Filter(s.Traffic, func(traffic *attachment, _ int) bool {
		return !narrowers[s.plugin.Source.Namespace] && !narrowers[traffic.namespace()]
	})
}

// addFilters offers the plugins that routes' own settings made.
func (b *Builder) addFilters(table *instanceTable) {
	for _, route := range b.state.Routes {
		for _, plugin := range route.Filters {
			table.offer(&Instance{Plugin: plugin, Scope: Scope{Route: route}})
		}
	}
}
