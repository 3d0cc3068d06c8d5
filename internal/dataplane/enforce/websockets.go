package enforce

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/pkg/findings"
)

// requireWebSocketPlugins blocks each ws or wss route whose requests would get past a plugin: Kong
// Enterprise skips there the plugins that do not list those protocols.
func requireWebSocketPlugins(in *stage.Input, routes []*kongstate.Route, instances []*kongstate.Instance) {
	index := chain.NewIndex(slices.Clip(instances))
	for _, route := range routes {
		if !route.IsWebSocket() {
			continue
		}
		plugins := index.ForEveryone(route, false)
		for _, idle := range plugins.Idle {
			if idle.Cause == chain.OtherProtocol {
				plugins.Runs = append(plugins.Runs, idle.Instance)
			}
		}
		for _, instance := range plugins.Runs {
			if (instance.HasTraffic() || mustRunEverywhere(in, instance.Plugin)) && !runsOnWebSockets(in, instance, route) {
				route.AddProblem(in.Report(route.Source, findings.Errorf(findings.ScopeNotSupported,
					"plugin %s is not known to run on ws and wss", instance.Plugin.Type).At(route.Field).
					WithHint("add http, https, ws and wss to its protocols, or serve the WebSockets over http and https")))
			}
		}
	}
}

func decidesAccess(pluginType string) bool {
	return kongspec.Authenticates(pluginType) || kongspec.IsAccessControl(pluginType) || pluginType == "acl"
}

func mustRunEverywhere(in *stage.Input, global *kongstate.Plugin) bool {
	return global.Enforced || decidesAccess(global.Type) || slices.ContainsFunc(lo.FromPtr(in.Settings.Policy).Require,
		func(requirement settings.Requirement) bool { return slices.Contains(requirement.AnyOf, global.Type) })
}

func runsOnWebSockets(in *stage.Input, instance *kongstate.Instance, route *kongstate.Route) bool {
	plugin := instance.Plugin
	switch traits, _ := in.Options.Target.Plugin(plugin.Type); {
	case (instance.Confines || plugin.IsGenerated()) && (plugin.Type == kongstate.PreFunction || plugin.Type == "post-function"):
		return false // Our Lua is for the access phase, which a WebSocket does not have.
	case len(plugin.Protocols) == 0:
		return traits.WebSockets
	case decidesAccess(plugin.Type) && !plugin.RunsOn(false) && !in.Trusted.IsTotal():
		return false // The boundary has taken the route to have no such plugin.
	}
	return lo.Every(plugin.Protocols, lo.FromSlicePtr(route.Protocols))
}
