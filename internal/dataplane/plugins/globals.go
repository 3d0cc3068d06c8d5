package plugins

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// addGlobals gives each type of plugin at most one gateway-wide instance. It returns the global
// plugins that cannot be built and for which no other of their type stands in.
func (t *instanceTable) addGlobals(catalog *Catalog) (broken []*kongstate.Plugin) {
	var usable, unusable []*kongstate.Plugin
	for object := range store.KongClusterPlugins.All(t.in.Snapshot) {
		plugin := catalog.plugins[object.Entry]
		switch {
		case plugin == nil || !annotations.IsGlobal(object.Value.Labels):
		case plugin.Problem == nil:
			usable = append(usable, plugin)
		case !plugin.Disabled:
			unusable = append(unusable, plugin)
		}
	}
	enabled := lo.KeyBy(lo.Reject(usable, func(p *kongstate.Plugin, _ int) bool { return p.Disabled }), func(p *kongstate.Plugin) string { return p.Type })
	usable = lo.Reject(usable, func(plugin *kongstate.Plugin, _ int) bool {
		// A disabled plugin never wins.
		outranked := plugin.Disabled && enabled[plugin.Type] != nil
		if outranked {
			t.in.Report(plugin.Source, claims.NameTaken(kongstate.GlobalPluginType, plugin.Type, enabled[plugin.Type].Source))
		}
		return outranked
	})
	claim := func(p *kongstate.Plugin) (string, *store.Entry) { return p.Type, p.Source }
	for _, plugin := range claims.Unique(t.in, kongstate.GlobalPluginType, "", usable, claim) {
		t.offer(&kongstate.Instance{Plugin: plugin})
	}
	for _, plugin := range unusable {
		if enabled[plugin.Type] == nil {
			broken = append(broken, plugin)
		}
	}
	return broken
}
