package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/pkg/findings"
)

// placement is a type of plugin in a scope that names no caller.
type placement struct {
	pluginType string
	scope      kongstate.Scope
}

// placements holds the plugins that run whoever calls.
type placements map[placement]*kongstate.Plugin

func placementsIn(state *kongstate.KongState) placements {
	all := placements{}
	for _, instance := range state.Plugins {
		if !instance.HasCaller() && !instance.Plugin.Disabled {
			all[placement{instance.Plugin.Type, instance.Scope}] = instance.Plugin
		}
	}
	return all
}

// on returns the plugin of a type that Kong picks for a route, or nil.
func (p placements) on(route *kongstate.Route, pluginType string) *kongstate.Plugin {
	at := func(scope kongstate.Scope) *kongstate.Plugin { return p[placement{pluginType, scope}] }
	return cmp.Or(at(kongstate.Scope{Route: route, Service: route.Backend}), at(kongstate.Scope{Route: route}),
		at(kongstate.Scope{Service: route.Backend}), at(kongstate.Scope{}))
}

// auditAuthentication points out that credentials are gateway-wide: without an ACL, a route admits
// every namespace's consumers. It reports each plugin once, however many routes it guards.
func (a *auditor) auditAuthentication() {
	for pluginType, holders := range a.credentialHolders() {
		if len(holders) < 2 {
			continue
		}
		open := map[*kongstate.Plugin][]*kongstate.Route{}
		for _, route := range a.State.Routes {
			if plugin := a.placed.on(route, pluginType); plugin != nil && route.Proxies() && a.placed.on(route, "acl") == nil {
				open[plugin] = append(open[plugin], route)
			}
		}
		namespaces := some(slices.Sorted(maps.Keys(holders)), len(holders))
		for plugin, routes := range open {
			a.report(plugin.Source, findings.Warning, findings.Warningf(findings.AuthWithoutACL,
				"on %s it runs with no acl plugin, so a %s credential from any namespace gets in", count(len(routes), "route"), pluginType).At("plugin").
				WithHint("%s has such a route, and namespaces %s hold credentials; add an acl plugin and give consumers groups", routes[0].Source.Ref, namespaces))
		}
	}
}

// credentialHolders returns, by type of plugin, the namespaces whose consumers can authenticate to it.
func (a *auditor) credentialHolders() map[string]map[string]bool {
	holders := map[string]map[string]bool{}
	note := func(pluginType string, credentials int, consumer *kongstate.Consumer) {
		if credentials > 0 {
			holders[pluginType] = lo.Ternary(holders[pluginType] == nil, map[string]bool{}, holders[pluginType])
			holders[pluginType][consumer.Source.Namespace] = true
		}
	}
	for _, consumer := range a.State.Consumers {
		held := consumer.Credentials
		note("key-auth", len(held.KeyAuths), consumer)
		note("basic-auth", len(held.BasicAuths), consumer)
		note("hmac-auth", len(held.HMACAuths), consumer)
		note("jwt", len(held.JWTs), consumer)
		note("oauth2", len(held.OAuth2s), consumer)
		note("mtls-auth", len(held.MTLSAuths), consumer)
	}
	return holders
}
