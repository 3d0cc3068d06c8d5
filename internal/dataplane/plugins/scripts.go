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
		script := t.addGuard(route)
		if script == nil {
			continue
		}
		// A post-function comes after authentication, as a backend would.
		free, found := lo.Find([]string{"post-function", kongstate.PreFunction}, func(pluginType string) bool { return t.isFree(pluginType, route) })
		var obstacle string
		switch {
		case !found:
			obstacle = "plugins post-function and pre-function are both in use or not installed"
		case free == kongstate.PreFunction && route.Backend == nil && (guarded()[kongstate.Scope{Route: route}] || guarded()[kongstate.Scope{}]):
			obstacle = "plugin post-function is in use or not installed, and pre-function would answer before the plugins that protect the route"
		default:
			t.generate(route, free, *script)
			continue
		}
		if script.Purpose != "" {
			route.AddProblem(t.in.Report(route.Source, findings.Errorf(findings.UnsupportedValue,
				"it cannot %s, because %s", script.Purpose, obstacle).At(route.Field)))
		}
	}
}

// addGuard runs a route's guard before all its plugins. It returns the route's script, which starts with
// the guard if there was no room for that.
func (t *instanceTable) addGuard(route *kongstate.Route) *kongstate.Script {
	if route.Guard == "" {
		return route.Script
	}
	if t.isFree(kongstate.PreFunction, route) {
		t.generate(route, kongstate.PreFunction, kongstate.Script{Lua: route.Guard})
		return route.Script
	}
	script := lo.FromPtr(route.Script)
	script.Lua, script.Purpose = route.Guard+"\n"+script.Lua, "refuse the requests of other listeners"
	return &script
}

func (t *instanceTable) isFree(pluginType string, route *kongstate.Route) bool {
	_, available := t.in.Options.Target.Plugin(pluginType)
	return available && t.OnRoute(pluginType, route) == nil
}

func (t *instanceTable) generate(route *kongstate.Route, pluginType string, script kongstate.Script) {
	t.Put(&kongstate.Instance{Plugin: kongstate.Generated(route.Source, pluginType, script.Config()), Scope: kongstate.Scope{Route: route}})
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
