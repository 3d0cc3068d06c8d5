package adopt

import (
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/grants"
)

// maxGrantors is how many namespaces may need a grant for one team's consumers. Nothing shows where consumers
// really call, so a hundred teams that each authenticate their own would need ten thousand entries.
const maxGrantors = 16

// byName stands for the plugins that can take any consumer, with no credential of ours.
const byName = ""

// callers is what the consumers of one namespace hold, and what they would lose.
type callers struct {
	namespace string
	// credentials holds the types of plugin that they pass, each with the ACL groups of those who do.
	credentials map[string]map[string]bool
	// admitted says that some route lets them in without a new grant.
	admitted bool
	targets  map[store.Ref]bool
	// clusterACL is a KongClusterPlugin whose groups they would lose, and to which there can be no grant.
	clusterACL *store.Entry
}

// admissionsToKeep returns the grants that let consumers in wherever they get in today, and by namespace why only trust will do.
func admissionsToKeep(today, bounded *kongstate.KongState) (admissions []grants.Reference, tooWide map[string][]string) {
	all, running := callersOf(today.Consumers), chain.NewIndex(today.Plugins)
	boundedRoutes := lo.KeyBy(bounded.Routes, func(route *kongstate.Route) string { return *route.Name })
	admissionOf := func(route *kongstate.Route) kongstate.Admission {
		return lo.FromPtr(boundedRoutes[*route.Name]).Admission
	}
	for _, route := range today.Routes {
		if route.Blocked != nil || route.IsStream() {
			continue
		}
		plugins := running.ForEveryone(route, false)
		acl, allowed := plugins.Of(kongstate.ACL), []string(nil)
		if acl != nil {
			lists := acl.Plugin.ACLLists()
			if allowed = lists.Allow; lists.ConsumerGroups {
				allowed = append(allowed, lo.Map(allowed, func(name string, _ int) string { return consumerGroup(name) })...)
			}
		}
		types := lo.Map(plugins.Runs, func(instance *kongstate.Instance, _ int) string {
			return lo.Ternary(kongspec.MapsToConsumers(instance.Plugin.Type, instance.Plugin.Config), byName, instance.Plugin.Type)
		})
		for _, c := range all {
			if c.pass(types, allowed) {
				c.need(admissionOf(route))
			}
		}
	}
	tooWide = map[string][]string{}
	for _, c := range all {
		grantors := len(lo.UniqBy(lo.Keys(c.targets), func(target store.Ref) string { return target.Namespace }))
		switch {
		case c.clusterACL != nil:
			tooWide[c.namespace] = []string{fmt.Sprintf("its consumers are in a group that %s allows on other namespaces' routes", c.clusterACL.Ref)}
		case c.admitted && grantors > maxGrantors:
			tooWide[c.namespace] = []string{fmt.Sprintf("its consumers' credentials also work in %d other namespaces; remove it unless they call those", grantors)}
		}
		for target := range c.targets {
			admissions = append(admissions, grants.Reference{From: store.KongConsumers.Ref(c.namespace, ""), To: target})
		}
	}
	return admissions, tooWide
}

// consumerGroup gives a consumer group a name that no ACL group has.
func consumerGroup(name string) string { return kongstate.OwnGroupPrefix + name }

func callersOf(consumers []*kongstate.Consumer) []*callers {
	byNamespace := map[string]*callers{}
	for _, consumer := range consumers {
		held, namespace := &consumer.Credentials, consumer.Source.Namespace
		c := lazy.Get(byNamespace, namespace, func() *callers {
			return &callers{namespace: namespace, credentials: map[string]map[string]bool{}, targets: map[store.Ref]bool{}}
		})
		counts := held.Counts()
		counts[byName] = 1
		for pluginType, count := range counts {
			if count == 0 {
				continue
			}
			groups := lazy.Map(c.credentials, pluginType)
			for _, membership := range held.ACLs {
				groups[*membership.Group] = true
			}
			for _, group := range consumer.Groups {
				groups[consumerGroup(*group.Name)] = true
			}
		}
	}
	return slices.Collect(maps.Values(byNamespace))
}

// pass reports whether one of the consumers has a credential for a route's plugins, and one of the groups that its acl allows.
func (c *callers) pass(types, allowed []string) bool {
	return slices.ContainsFunc(types, func(pluginType string) bool {
		groups, hasCredential := c.credentials[pluginType]
		return hasCredential && (len(allowed) == 0 || slices.ContainsFunc(allowed, func(group string) bool { return groups[group] }))
	})
}

func (c *callers) need(admission kongstate.Admission) {
	c.admitted = c.admitted || len(admission) > 0 && admission.AdmitsNamespace(c.namespace)
	for _, requirement := range admission {
		switch plugin := requirement.Plugin.Source; {
		case requirement.AudienceOf(c.namespace) != nil:
		case plugin.Type == store.KongPlugins.Kind:
			c.targets[plugin.Ref] = true // One grant then covers every route that shares the plugin.
		case requirement.GrantTarget() == nil:
			c.clusterACL = plugin
		default:
			c.targets[requirement.Declarer.Ref] = true
		}
	}
}
