package kongstate

import (
	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/pkg/findings"
)

// Script is Lua that does for a route what no bundled plugin can be configured to do.
type Script struct {
	Lua string
	// Purpose completes "it cannot". A script without one is left out if it cannot run.
	Purpose string
}

// addScripts runs each route's script in a function plugin that its requests do not get already:
// Kong runs one instance of a type, so the script would displace the other.
func (b *Builder) addScripts(table *instanceTable) {
	for _, route := range b.state.Routes {
		if route.Script == nil {
			continue
		}
		// A post-function comes after authentication, as a backend would.
		free, found := lo.Find([]string{"post-function", "pre-function"}, func(pluginType string) bool {
			_, available := b.Options.Target.Plugin(pluginType)
			return available && !table.covers(pluginType, Scope{Route: route})
		})
		if found {
			config := lo.Must(json.Marshal(map[string][]string{"access": {route.Script.Lua}}))
			table.force(&Instance{Plugin: Generated(route.Source, free, config), Scope: Scope{Route: route}})
		} else if route.Script.Purpose != "" {
			route.Block(b.Report(route.Source, findings.Errorf(findings.UnsupportedValue,
				"it cannot %s, because plugins post-function and pre-function are both in use or not installed", route.Script.Purpose).At(route.Field)))
		}
	}
}
