package kongstate

import (
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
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
	guarded := sync.OnceValue(table.guardedScopes)
	for _, route := range b.state.Routes {
		if route.Script == nil {
			continue
		}
		// A post-function comes after authentication, as a backend would.
		free, found := lo.Find([]string{"post-function", PreFunction}, func(pluginType string) bool {
			_, available := b.Options.Target.Plugin(pluginType)
			return available && !table.covers(pluginType, Scope{Route: route})
		})
		var obstacle string
		switch {
		case !found:
			obstacle = "plugins post-function and pre-function are both in use or not installed"
		case free == PreFunction && route.Backend == nil && (guarded()[Scope{Route: route}] || guarded()[Scope{}]):
			obstacle = "plugin post-function is in use or not installed, and pre-function would answer before the plugins that protect the route"
		default:
			table.force(&Instance{Plugin: Generated(route.Source, free, functionConfig(route.Script.Lua)), Scope: Scope{Route: route}})
			continue
		}
		if route.Script.Purpose != "" {
			route.Block(b.Report(route.Source, findings.Errorf(findings.UnsupportedValue, "it cannot %s, because %s", route.Script.Purpose, obstacle).At(route.Field)))
		}
	}
}

func functionConfig(lua string) jsontext.Value {
	return lo.Must(json.Marshal(map[string][]string{"access": {lua}}))
}

// guardedScopes holds the routes with a plugin that keeps requests from a backend, and the empty scope
// if the gateway has a plugin that decides who gets in.
func (t *instanceTable) guardedScopes() map[Scope]bool {
	guarded := map[Scope]bool{}
	for _, i := range t.instances {
		switch pluginType := i.Plugin.Type; {
		case i.Plugin.Disabled || pluginType == "post-function":
		case i.Route != nil && kongspec.Protects(pluginType):
			guarded[Scope{Route: i.Route}] = true
		case i.Scope == Scope{} && (kongspec.Authenticates(pluginType) || kongspec.IsAccessControl(pluginType)):
			guarded[Scope{}] = true
		}
	}
	return guarded
}
