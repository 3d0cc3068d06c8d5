package order

import (
	"slices"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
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
	var spec gatewayv1.ReferenceGrantSpec
	for _, from := range lo.Intersect(before.From, after.From) {
		spec.From = append(spec.From, gatewayv1.ReferenceGrantFrom{
			Group: gatewayv1.Group(from.Group), Kind: gatewayv1.Kind(from.Kind), Namespace: gatewayv1.Namespace(from.Namespace),
		})
	}
	for _, to := range lo.Union(before.To, after.To) {
		if names(before, to) && names(after, to) {
			spec.To = append(spec.To, gatewayv1.ReferenceGrantTo{
				Group: gatewayv1.Group(to.Group), Kind: gatewayv1.Kind(to.Kind), Name: lo.EmptyableToPtr(gatewayv1.ObjectName(to.Name)),
			})
		}
	}
	if spec.From == nil || spec.To == nil {
		return nil
	}
	common := copyOf(old)
	switch grant := common.(type) {
	case *gatewayv1.ReferenceGrant:
		grant.Spec = spec
	case *v1alpha1.KongReferenceGrant:
		grant.Spec = v1alpha1.KongReferenceGrantSpec{}
		for _, from := range spec.From {
			grant.Spec.From = append(grant.Spec.From, v1alpha1.GrantFrom{Group: from.Group, Kind: from.Kind, Namespace: string(from.Namespace)})
		}
		for _, to := range spec.To {
			grant.Spec.To = append(grant.Spec.To, v1alpha1.GrantTo(to))
		}
	}
	if types := after.PluginTypes; types != nil {
		if before.PluginTypes != nil {
			types = lo.Intersect(before.PluginTypes, types)
		}
		common.SetAnnotations(annotations.WithPluginTypes(old.Annotations(), types))
	}
	return old.Type.Entry(common, nil)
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
