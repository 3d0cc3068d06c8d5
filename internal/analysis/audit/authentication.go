package audit

import (
	"maps"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/phrase"
	"github.com/kongrant/kongrant/pkg/findings"
)

// auditAuthentication points out that, where every namespace is trusted, a route without an ACL admits
// every namespace's consumers. It reports each plugin once, however many routes it guards.
func (a *auditor) auditAuthentication() {
	for pluginType, holders := range a.credentialHolders() {
		if len(holders) < 2 {
			continue
		}
		open := map[*kongstate.Plugin][]*kongstate.Route{}
		for _, route := range a.State.Routes {
			if instance := a.instances.OnRoute(pluginType, route); instance != nil && route.Proxies() && len(route.Admission) == 0 &&
				a.instances.OnRoute("acl", route) == nil {
				open[instance.Plugin] = append(open[instance.Plugin], route)
			}
		}
		namespaces := phrase.List(slices.Sorted(maps.Keys(holders)), examples, len(holders))
		for plugin, routes := range open {
			a.warn(plugin.Source, findings.AuthWithoutACL,
				"on %s it runs with no acl plugin, so a %s credential from any namespace gets in", phrase.Count(len(routes), "route"), pluginType).At("plugin").
				WithHint("%s has such a route, and namespaces %s hold credentials; add an acl plugin and give consumers groups", routes[0].Source.Ref, namespaces)
		}
	}
}

// credentialHolders returns, by type of plugin and by namespace, the consumers that have a credential.
func (a *auditor) credentialHolders() map[string]map[string][]*kongstate.Consumer {
	holders := map[string]map[string][]*kongstate.Consumer{}
	for _, consumer := range a.State.Consumers {
		for pluginType, count := range consumer.Credentials.Counts() {
			if byNamespace := lazy.Map(holders, pluginType); count > 0 {
				byNamespace[consumer.Source.Namespace] = append(byNamespace[consumer.Source.Namespace], consumer)
			}
		}
	}
	return holders
}
