package plugins

import (
	"slices"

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
	strongest := map[string]*kongstate.Plugin{}
	for _, plugin := range usable {
		if strength(plugin) > strength(strongest[plugin.Type]) {
			strongest[plugin.Type] = plugin
		}
	}
	usable = slices.DeleteFunc(usable, func(plugin *kongstate.Plugin) bool {
		outranked := strength(plugin) < strength(strongest[plugin.Type])
		if outranked {
			t.in.Report(plugin.Source, claims.NameTaken(kongstate.GlobalPluginType, plugin.Type, strongest[plugin.Type].Source))
		}
		return outranked
	})
	claim := func(p *kongstate.Plugin) (string, *store.Entry) { return p.Type, p.Source }
	for _, plugin := range claims.Unique(t.in, kongstate.GlobalPluginType, "", usable, claim) {
		t.offer(&kongstate.Instance{Plugin: plugin})
	}
	return slices.DeleteFunc(unusable, func(plugin *kongstate.Plugin) bool { return strength(plugin) <= strength(strongest[plugin.Type]) })
}

// strength ranks the global plugins of a type before their age does. nil ranks as a disabled plugin.
func strength(plugin *kongstate.Plugin) int {
	switch {
	case plugin == nil || plugin.Disabled:
		return 0
	case plugin.Enforced:
		return 2
	}
	return 1
}
