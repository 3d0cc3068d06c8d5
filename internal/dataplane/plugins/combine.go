package plugins

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/relations"
)

// combine turns a plugin's attachments into instances. declarers holds the Services that name the plugin.
func (t *instanceTable) combine(set *kongstate.Relations, declarers kongstate.NamespaceSample) {
	t.enforceBudget(set)
	for _, combination := range set.GetCombinations(set.Plugin.Combine) {
		if combination.Traffic != nil || !awaitsTraffic(set, declarers, combination.Caller) {
			t.offer(newInstance(set.Plugin, combination.Traffic, combination.Caller))
		}
	}
	for _, traffic := range keptForEveryone(set) {
		t.offer(newInstance(set.Plugin, traffic, nil))
	}
}

func newInstance(plugin *kongstate.Plugin, traffic, caller *kongstate.Attachment) *kongstate.Instance {
	instance := &kongstate.Instance{Plugin: plugin}
	if traffic != nil {
		instance.Service, instance.Route, instance.Traffic = traffic.Service, traffic.Route, traffic.Via
	}
	if caller != nil {
		instance.Consumer, instance.Group, instance.Caller = caller.Consumer, caller.Group, caller.Via
	}
	return instance
}

func isAuto(s *kongstate.Relations) bool {
	return s.Plugin.Combine != relations.Never && s.Plugin.Combine != relations.Always
}

// awaitsTraffic reports whether a caller joined the plugin, across namespaces, for a Service that
// has no route just now. It must not get the plugin on the whole gateway meanwhile.
func awaitsTraffic(s *kongstate.Relations, declarers kongstate.NamespaceSample, caller *kongstate.Attachment) bool {
	if !isAuto(s) || declarers[0] == nil {
		return false
	}
	return caller.Via.Grant != nil || declarers.Outside(caller.Namespace()) != nil
}

// keptForEveryone returns the traffic that keeps an access-control plugin for all requests although
// it has callers, because none of them belongs to the plugin's owner or the traffic's.
func keptForEveryone(s *kongstate.Relations) []*kongstate.Attachment {
	if !isAuto(s) || !s.Paired(relations.Auto) || !kongspec.IsAccessControl(s.Plugin.Type) {
		return nil
	}
	narrowers := lo.SliceToMap(s.Callers, func(caller *kongstate.Attachment) (string, bool) { return caller.Namespace(), true })
	return lo.Filter(s.Traffic, func(traffic *kongstate.Attachment, _ int) bool {
		return !narrowers[s.Plugin.Source.Namespace] && !narrowers[traffic.Namespace()]
	})
}
