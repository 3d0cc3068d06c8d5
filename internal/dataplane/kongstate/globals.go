package kongstate

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
)

// addGlobals gives each type of plugin at most one gateway-wide instance. It returns the global
// plugins that cannot be built and for which no other of their type stands in.
func (b *Builder) addGlobals(table *instanceTable) (broken []*store.Entry) {
	var usable, unusable []*Plugin
	for object := range store.KongClusterPlugins.All(b.Snapshot) {
		plugin := b.plugins[object.Entry]
		switch {
		case plugin == nil || !annotations.IsGlobal(object.Value.Labels):
		case plugin.Problem == nil:
			usable = append(usable, plugin)
		case !plugin.Disabled:
			unusable = append(unusable, plugin)
		}
	}
	lost := func(loser, winner *Plugin) {
		b.Report(loser.Source, nameTaken(GlobalPluginType, loser.Type, winner.Source))
	}
	enabled := lo.KeyBy(lo.Reject(usable, func(p *Plugin, _ int) bool { return p.Disabled }), func(p *Plugin) string { return p.Type })
	usable = lo.Reject(usable, func(plugin *Plugin, _ int) bool {
		// A disabled plugin never wins.
		outranked := plugin.Disabled && enabled[plugin.Type] != nil
		if outranked {
			lost(plugin, enabled[plugin.Type])
		}
		return outranked
	})
	for _, plugin := range settle(b, GlobalPluginType, usable, func(p *Plugin) (string, *store.Entry) { return p.Type, p.Source }, lost) {
		table.offer(&Instance{Plugin: plugin})
	}
	for _, plugin := range unusable {
		if enabled[plugin.Type] == nil {
			broken = append(broken, plugin.Source)
		}
	}
	return broken
}
