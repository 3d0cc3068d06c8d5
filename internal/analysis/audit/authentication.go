package audit

import (
	"maps"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/pkg/findings"
)

// auditAuthentication points out that credentials are gateway-wide: without an ACL, a route admits
// every namespace's consumers. It reports each plugin once, however many routes it guards.
func (a *auditor) auditAuthentication() {
	for pluginType, holders := range a.credentialHolders() {
		if len(holders) < 2 {
			continue
		}
		open := map[*kongstate.Plugin][]*kongstate.Route{}
		for _, route := range a.State.Routes {
			if instance := a.instances.OnRoute(pluginType, route); instance != nil && route.Proxies() && a.instances.OnRoute("acl", route) == nil {
				open[instance.Plugin] = append(open[instance.Plugin], route)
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
	for _, consumer := range a.State.Consumers {
		for pluginType, count := range consumer.Credentials.Counts() {
			if holders[pluginType] == nil {
				holders[pluginType] = map[string]bool{}
			}
			if count > 0 {
				holders[pluginType][consumer.Source.Namespace] = true
			}
		}
	}
	return holders
}
