package order

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
)

func isPlugin(n *node) bool {
	return n.Kind == store.KongPlugins.Kind || n.Kind == store.KongClusterPlugins.Kind
}

// blocksWhenAbsent is false for a plugin whose deletion lets requests go on without it: a global plugin,
// a plugin of callers only, or a KongPlugin that hides a KongClusterPlugin.
func (s *Sequencer) blocksWhenAbsent(plugin *node) bool {
	hidden := s.nodes[Selection{Kind: store.KongClusterPlugins.Kind, Name: plugin.Name}]
	if s.options.SkipsUnresolved || plugin.is(gatewayWide) || hidden != nil && hidden != plugin && hidden.admitted != nil {
		return false
	}
	return len(withRole(route, affectedBy(plugin))) > 0
}

// addsPlugin reports whether a new global plugin or binding does nothing but run one more plugin.
func (s *Sequencer) addsPlugin(n *node) bool {
	if n.seen == nil {
		return false
	}
	binding, isBinding := n.seen.Object.(*v1alpha1.KongPluginBinding)
	if !isBinding {
		return isPlugin(n) && n.is(gatewayWide) && !slices.ContainsFunc(dependenciesOf(n)[1:], isUnsettled) && !s.completesACL(n.seen, n)
	}
	targets := lo.FromPtr(binding.Spec.Targets)
	return targets.ConsumerRef == nil && targets.ConsumerGroupRef == nil && s.canAdd(n, binding.Spec.PluginRef.Ref)
}

// isUnsettled tells an object that is held, or a Secret that is missing.
func isUnsettled(n *node) bool { return n.hold != nil || n.data != nil && n.admitted == nil }

func (s *Sequencer) withAddedPlugins(n *node, old *store.Entry) *store.Entry {
	var kept []string
	before := lo.Map(pluginList(old), func(ref annotations.PluginRef, _ int) string { return ref.String() })
	var added []annotations.PluginRef
	complete := true
	for _, ref := range pluginList(n.seen) {
		switch {
		case slices.Contains(before, ref.String()):
			kept = append(kept, ref.String())
		case ref.Malformed == nil && s.canAdd(n, common.Ref{Namespace: ref.Namespace, Name: ref.Name}):
			added = append(added, ref)
		default:
			complete = false
		}
	}
	// A facade's first list replaces its Service's, and so may open something.
	if len(added) == 0 || old.Type == store.KongServiceFacades.Kind && len(before) == 0 {
		return old
	}
	object := old.Object.DeepCopyObject().(store.Object)
	if complete && slices.Equal(kept, before) {
		object.SetAnnotations(annotations.WithPluginListOf(old.Annotations(), n.seen.Annotations()))
	} else {
		object.SetAnnotations(annotations.WithPlugins(old.Annotations(), added))
	}
	return old.Type.Entry(object, old.Defect)
}

// canAdd reports whether a plugin would resolve now, and so block no route, and would outrank no plugin of its type.
func (s *Sequencer) canAdd(user *node, name common.Ref) bool {
	r := references{namespace: user.Namespace}
	r.usePlugin(name)
	for _, ref := range r.list {
		added := s.nodes[ref.target]
		if added == nil || added.admitted == nil && added.hold == nil {
			continue
		}
		if slices.ContainsFunc(dependenciesOf(added), isUnsettled) || !s.permits(user, ref, admitted) || s.completesACL(added.admitted, user) {
			return false
		}
		running := dependenciesOf(slices.Concat(affectedBy(user), s.gatewayWide)...)
		return !slices.ContainsFunc(running, func(other *node) bool {
			return other != added && pluginOf(other.admitted).pluginType == pluginOf(added.admitted).pluginType
		})
	}
	return false
}

// completesACL reports whether a plugin that an object adds would be the first authentication of a route that
// has an acl. Such a route refuses every request until then.
func (s *Sequencer) completesACL(added *store.Entry, adder *node) bool {
	if !isAuthentication(added) {
		return false
	}
	routes := withRole(route, affectedBy(adder))
	if adder.is(gatewayWide) {
		routes = slices.Concat(slices.Collect(maps.Values(s.routes))...)
	}
	return slices.ContainsFunc(routes, func(n *node) bool {
		start := append([]*node{n}, s.gatewayWide...)
		hasACL := slices.ContainsFunc(dependenciesOf(start...), func(used *node) bool { return pluginOf(used.admitted).pluginType == "acl" })
		return hasACL && !slices.ContainsFunc(s.inEffect(start), func(used *node) bool { return isAuthentication(used.admitted) })
	})
}

func isAuthentication(entry *store.Entry) bool {
	return kongspec.Authenticates(pluginOf(entry).pluginType)
}

// inEffect is dependenciesOf for the admitted versions alone.
func (s *Sequencer) inEffect(users []*node) []*node {
	return walk(users, func(n *node, visit func(*node)) {
		for _, used := range n.uses {
			if s.refersTo(n.admitted, used) || s.refersTo(used.admitted, n) {
				visit(used)
			}
		}
	})
}
