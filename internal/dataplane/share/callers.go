package share

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/consumers"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/plugins"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/relations"
)

// selection collects the objects that come with a share's traffic.
type selection struct {
	in      *stage.Input
	catalog *plugins.Catalog
	entries []*store.Entry
	// namespaces holds those whose callers are candidates.
	namespaces map[string]bool
	seen       map[kongstate.RelationKey]bool
	identifies bool
}

// AddCallers has the input list the consumers that may be admitted to some traffic, with the grants that
// admit them, and the bindings, custom entities and vaults. Which of them Kong gets is left to Trim.
func AddCallers(in *stage.Input, catalog *plugins.Catalog, traffic kongstate.Traffic) {
	s := &selection{in: in, catalog: catalog, namespaces: map[string]bool{}, seen: map[kongstate.RelationKey]bool{}}
	s.entries = lo.Filter(in.Snapshot.Filed(store.Topic{Heading: forAll}), func(entry *store.Entry, _ int) bool { return comesLate(entry) })
	for _, plugin := range catalog.Globals() {
		s.addPlugin(plugin)
	}
	declarers := lo.Filter(s.entries, func(entry *store.Entry, _ int) bool { return entry.Type == store.KongPluginBindings.Kind })
	// A binding hears from here that its route is not attached.
	absent := refsOf(boundRoutes(in.Snapshot))
	for _, route := range slices.Concat(traffic.Routes, traffic.LeftOut) {
		lack := lo.FromPtr(route.NoBackend)
		declarers = append(append(append(declarers, route.Source), lo.FromPtr(route.Backend).Backends...), lack.Services...)
		absent = append(absent, lack.Absent...)
	}
	for _, service := range traffic.Services {
		declarers = append(declarers, service.Backends...)
	}
	declarers = lo.Uniq(declarers)
	for _, declarer := range slices.Concat(declarers, s.addAttached(lo.Uniq(append(absent, refsOf(declarers)...)))) {
		s.addDeclarer(declarer)
	}
	for _, namespace := range lo.UniqMap(declarers, func(declarer *store.Entry, _ int) string { return declarer.Namespace }) {
		s.namespaces[namespace] = true
		if s.identifies {
			s.addGrants(topic(admitting, namespace, ""))
		}
	}
	s.addCandidates()
	in.Snapshot = in.Snapshot.With(s.entries)
}

func (s *selection) addAttached(objects []store.Ref) (added []*store.Entry) {
	if s.in.Options.Operator.Ignore {
		return nil
	}
	for _, object := range objects {
		added = append(added, s.in.Snapshot.Filed(topic(attached, object.Namespace, object.Name))...)
	}
	s.entries = append(s.entries, added...)
	return added
}

func (s *selection) addDeclarer(declarer *store.Entry) {
	for _, ref := range pluginsNamedBy(declarer) {
		row := s.catalog.Peek(declarer, ref)
		if row.Plugin == nil || s.seen[row.RelationKey()] {
			continue
		}
		s.seen[row.RelationKey()] = true
		s.addPlugin(row.Plugin)
		// A caller narrows a plugin whether or not it is admitted here. One is enough for that.
		if caller := firstNaming(s.in, s.catalog, callersNaming, row.RelationKey()); caller != nil {
			s.entries = append(s.entries, caller)
		}
	}
}

func (s *selection) addPlugin(plugin *kongstate.Plugin) {
	namespace := plugin.Source.Namespace
	s.entries = append(s.entries, s.in.Snapshot.Filed(topic(entities, namespace, plugin.Source.Name))...)
	identifies := kongspec.MayIdentify(plugin.Type)
	s.identifies = s.identifies || identifies
	if namespace != "" && (identifies || kongspec.IsAccessControl(plugin.Type)) {
		s.namespaces[namespace] = true
	}
	if namespace != "" && (identifies || plugin.Type == kongstate.ACL) {
		s.addGrants(topic(admittingTo, namespace, plugin.Source.Name))
		s.addGrants(topic(admittingTo, namespace, ""))
	}
	if identifies {
		anonymous := plugin.Anonymous()
		for _, handle := range lo.Compact([]string{anonymous, strings.ToLower(anonymous)}) {
			s.entries = append(s.entries, s.in.Snapshot.Filed(topic(handles, "", handle))...)
		}
	}
}

func (s *selection) addGrants(grants store.Topic) {
	for _, grant := range s.in.Snapshot.Filed(grants) {
		s.entries = append(s.entries, grant)
		for _, namespace := range admittedBy(grant) {
			s.namespaces[namespace] = true
		}
	}
}

func (s *selection) addCandidates() {
	if s.identifies {
		for namespace := range s.in.Trusted {
			s.namespaces[lo.Ternary(namespace == stage.AllNamespaces, "", namespace)] = true
		}
	}
	for namespace := range s.namespaces {
		s.entries = append(s.entries, s.in.Snapshot.Filed(topic(callers, namespace, ""))...)
	}
	for _, entry := range s.entries {
		if entry.Type != store.KongConsumers.Kind {
			continue
		}
		for _, group := range store.KongConsumers.Item(entry).Value.ConsumerGroups {
			if found, _ := store.KongConsumerGroups.Follow(s.in.Snapshot, consumers.GroupLink(entry, group)); found.Entry != nil {
				s.entries = append(s.entries, found.Entry)
			}
		}
	}
	s.addAttached(refsOf(lo.Filter(s.entries, func(entry *store.Entry, _ int) bool {
		return entry.Type == store.KongConsumers.Kind || entry.Type == store.KongConsumerGroups.Kind
	})))
}

func refsOf(entries []*store.Entry) []store.Ref {
	return lo.Map(entries, func(entry *store.Entry, _ int) store.Ref { return entry.Ref })
}

// firstNaming returns the oldest object in the cluster that has a permitted reference to a plugin, or nil.
func firstNaming(in *stage.Input, catalog *plugins.Catalog, heading string, key kongstate.RelationKey) *store.Entry {
	source := key.Plugin.Source
	return in.Snapshot.FirstFiled(topic(heading, cmp.Or(source.Namespace, key.Namespace), source.Name), func(object *store.Entry) bool {
		needsClass := heading == callersNaming || object.Type.IsIngress()
		return object.Defect == nil && (!needsClass || in.Class.Has(object)) && slices.ContainsFunc(pluginsNamedBy(object), func(ref annotations.PluginRef) bool {
			return ref.Name == source.Name && catalog.Peek(object, ref).Plugin == key.Plugin
		})
	})
}

// KeepPairs leaves out the plugins that callers name for the sake of routes on other Kongs. With no traffic
// to pair with here, such a plugin would run for all of the caller's requests.
func KeepPairs(in *stage.Input, catalog *plugins.Catalog, related []*kongstate.Relations) []*kongstate.Relations {
	return slices.DeleteFunc(related, func(set *kongstate.Relations) bool {
		return len(set.Traffic) == 0 && set.Plugin.Combine != relations.Never && firstNaming(in, catalog, trafficNaming, set.RelationKey) != nil
	})
}
