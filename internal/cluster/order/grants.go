package order

import (
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/grants"
)

// grantsTo is the key of the node that joins a namespace's referrers to the grants that another namespace gives them.
func grantsTo(referrers, grantor string) Selection {
	return Selection{Namespace: grantor, Name: referrers}
}

func grantOf(entry *store.Entry) *grants.Grant { return store.Derive(entry, store.ReadGrant).Grant }

func (n *node) needsGrantFor(ref reference) bool {
	foreign := n.Namespace != "" && ref.target.Namespace != "" && ref.target.Namespace != n.Namespace
	return foreign && !ref.attaches && !slices.Contains(parentKinds, ref.target.Kind)
}

// permits reports whether the seen or the admitted grants permit a reference.
func (g *graph) permits(from *node, ref reference, versionOf func(*node) *store.Entry) bool {
	if !from.needsGrantFor(ref) {
		return true
	}
	target := g.nodes[ref.target]
	question := grants.Reference{From: from.ref(), To: target.ref(), GatewayAPI: ref.gatewayAPI, PluginType: pluginOf(versionOf(target)).pluginType}
	return slices.ContainsFunc(g.nodes[grantsTo(from.Namespace, target.Namespace)].uses, func(grant *node) bool {
		entry := versionOf(grant)
		return entry != nil && (*store.Derive(entry, indexGrant)).Permitting(question) != nil
	})
}

// grantIndex has a type of its own, because Derive tells results apart by type.
type grantIndex struct{ *grants.Index }

func indexGrant(entry *store.Entry) grantIndex {
	return grantIndex{grants.NewIndex([]*grants.Grant{grantOf(entry)})}
}

// revokes reports whether a grant's change denies a reference that is still made. It does not if the
// referrers are moving away, or another grant is replacing this one: their routes must not fail meanwhile.
func (s *Sequencer) revokes(n *node) bool {
	if !slices.Contains(grantKinds, n.Kind) {
		return false
	}
	for _, referrers := range n.usedBy {
		for _, user := range referrers.usedBy {
			for _, ref := range s.options.referencesOf(user.seen) {
				if ref.target.Namespace == n.Namespace && s.permits(user, ref, admitted) && !s.permits(user, ref, seen) {
					return true
				}
			}
		}
	}
	return false
}

// commonGrant returns a grant that permits only what both versions permit.
func (o Options) commonGrant(old, next *store.Entry) *store.Entry {
	before := grantOf(old)
	if o.SkipsUnresolved && slices.ContainsFunc(before.To, func(to grants.To) bool { return to.Kind == store.KongPlugins.Kind.Kind }) {
		return old // Its routes would be served without the plugin.
	}
	if next == nil {
		return nil
	}
	after := grantOf(next)
	switch {
	case covers(before, after):
		return next
	case covers(after, before):
		return old
	}
	targets := slices.DeleteFunc(lo.Union(before.To, after.To), func(to grants.To) bool { return !names(before, to) || !names(after, to) })
	spec := store.GrantSpec(lo.Intersect(before.From, after.From), targets, "")
	if spec.From == nil || spec.To == nil {
		return nil
	}
	metadata := meta.AsPartialObjectMetadata(old.Object).ObjectMeta
	if types := after.PluginTypes; types != nil {
		if before.PluginTypes != nil {
			types = lo.Intersect(before.PluginTypes, types)
		}
		metadata.Annotations = annotations.WithPluginTypes(old.Annotations(), types)
	}
	return store.GrantEntry(old.Type, metadata, spec)
}

// covers reports whether the wide grant permits all that the narrow grant does.
func covers(wide, narrow *grants.Grant) bool {
	if len(narrow.From) == 0 || len(narrow.To) == 0 {
		return true
	}
	allTypes := wide.PluginTypes == nil || narrow.PluginTypes != nil && lo.Every(wide.PluginTypes, narrow.PluginTypes)
	return allTypes && lo.Every(wide.From, narrow.From) && lo.EveryBy(narrow.To, func(to grants.To) bool { return names(wide, to) })
}

func names(grant *grants.Grant, to grants.To) bool {
	return slices.Contains(grant.To, to) || slices.Contains(grant.To, grants.To{Group: to.Group, Kind: to.Kind})
}
