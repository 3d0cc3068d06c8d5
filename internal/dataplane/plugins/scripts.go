package plugins

import (
	"sync"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// addScripts runs each route's script in a function plugin that its requests do not get already:
// Kong runs one instance of a type, so the script would displace the other.
func (t *instanceTable) addScripts(routes []*kongstate.Route) {
	guarded := sync.OnceValue(t.guardedScopes)
	for _, route := range routes {
		if route.Script == nil {
			continue
		}
		// A post-function comes after authentication, as a backend would.
		free, found := lo.Find([]string{"post-function", kongstate.PreFunction}, func(pluginType string) bool {
			_, available := t.in.Options.Target.Plugin(pluginType)
			return available && t.OnRoute(pluginType, route) == nil
		})
		var obstacle string
		switch {
		case !found:
			obstacle = "plugins post-function and pre-function are both in use or not installed"
		case free == kongstate.PreFunction && route.Backend == nil && (guarded()[kongstate.Scope{Route: route}] || guarded()[kongstate.Scope{}]):
			obstacle = "plugin post-function is in use or not installed, and pre-function would answer before the plugins that protect the route"
		default:
			t.Put(&kongstate.Instance{Plugin: kongstate.Generated(route.Source, free, kongstate.FunctionConfig(route.Script.Lua)), Scope: kongstate.Scope{Route: route}})
			continue
		}
		if route.Script.Purpose != "" {
			route.AddProblem(t.in.Report(route.Source, findings.Errorf(findings.UnsupportedValue,
				"it cannot %s, because %s", route.Script.Purpose, obstacle).At(route.Field)))
		}
	}
}

// guardedScopes holds the routes with a plugin that keeps requests from a backend, and the empty scope
// if the gateway has a plugin that decides who gets in.
func (t *instanceTable) guardedScopes() map[kongstate.Scope]bool {
	guarded := map[kongstate.Scope]bool{}
	for _, i := range t.All() {
		switch pluginType := i.Plugin.Type; {
		case i.Plugin.Disabled || pluginType == "post-function":
		case i.Route != nil && kongspec.Protects(pluginType):
			guarded[kongstate.Scope{Route: i.Route}] = true
		case i.Scope == kongstate.Scope{} && (kongspec.Authenticates(pluginType) || kongspec.IsAccessControl(pluginType)):
			guarded[kongstate.Scope{}] = true
		}
	}
	return guarded
}
