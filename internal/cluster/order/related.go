package order

import (
	"maps"
	"slices"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// maxHeirs bounds the routes of other namespaces that are read when a route gives up a match.
const maxHeirs = 8

var (
	// callerKinds and trafficKinds bear on each other across all namespaces, which is too much to list for each change.
	callerKinds  = slices.Concat([]*store.Kind{store.KongConsumers.Kind, store.Secrets.Kind}, store.KongCredentials)
	trafficKinds = slices.Concat(httpRouteKinds, serviceKinds, grantKinds, []*store.Kind{store.KongPlugins.Kind, store.KongPluginBindings.Kind})
)

// need is how much a batch depends on a read or on another change.
type need int

const (
	required need = iota
	// dependent marks what bears on another namespace's use of the batch's objects. If it stays out of
	// reach, that namespace's routes are suspended, so that the batch neither waits without end nor opens them.
	dependent
	// optional marks what is waited for only for a while.
	optional
)

// needs is a set in the order of insertion, with each member's strongest need.
type needs[T comparable] struct {
	members []T
	of      map[T]need
}

func (n *needs[T]) add(member T, level need) {
	if known, exists := n.of[member]; exists {
		n.of[member] = min(known, level)
		return
	}
	n.members = append(n.members, member)
	lazy.Set(&n.of, member, level)
}

// related is all that bears on the requests that a batch may change.
type related struct {
	// objects are the known ones.
	objects needs[*node]
	// collections may hold others that no known object names: a narrower route, a binding, a global plugin.
	collections needs[Selection]
	// kinds must have no watch that is known to be broken.
	kinds needs[*store.Kind]
}

func (s *Sequencer) relatedTo(b *batch) *related {
	r := &related{}
	changed := b.nodes()
	r.addObjects(changed, required)
	s.addWhatKeepsRoutesWorking(r, changed)

	affected := withRole(route|caller|gatewayWide, affectedBy(changed...))
	if len(affected) == 0 {
		return r
	}
	r.addObjects(s.gatewayWide, required)
	r.addCollections("", required, store.KongClusterPlugins.Kind)
	for _, namespace := range s.options.GlobalBindingNamespaces {
		r.addCollections(namespace, required, store.KongPluginBindings.Kind)
	}

	users := byNamespace(withRole(route|caller, affected))
	if len(withRole(gatewayWide, affected)) > 0 {
		for namespace, routes := range s.routes {
			users[namespace] = append(users[namespace], routes...)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(users)) {
		level := dependent
		if namespace == b.namespace {
			level = required
		}
		s.addNamespace(r, b, namespace, users[namespace], level)
	}
	// An heir has not agreed to depend on the changed route, so it is never suspended.
	heirs := byNamespace(s.heirsOf(changed))
	for _, namespace := range slices.Sorted(maps.Keys(heirs)) {
		s.addNamespace(r, b, namespace, heirs[namespace], optional)
	}
	return r
}

func byNamespace(nodes []*node) map[string][]*node {
	return lo.GroupBy(nodes, func(n *node) string { return n.Namespace })
}

func (r *related) addObjects(users []*node, level need) {
	for _, n := range dependenciesOf(users...) {
		r.objects.add(n, level)
	}
}

// addNamespace adds what bears on some routes and callers of one namespace.
func (s *Sequencer) addNamespace(r *related, b *batch, namespace string, affected []*node, level need) {
	routes, callers := withRole(route, affected), withRole(caller, affected)
	// A namespace's callers and routes bear on each other, although neither names the other.
	if len(routes) > 0 {
		// A new consumer whose credentials are yet to be read will itself wait for the routes.
		inEffect := slices.DeleteFunc(slices.Clone(s.callers[namespace]), func(n *node) bool { return n.admitted == nil && n.hold.isUnread() })
		for _, n := range dependenciesOf(inEffect...) {
			if n.Namespace == namespace {
				r.objects.add(n, level)
			} else {
				r.objects.add(n, optional)
			}
		}
		if len(inEffect) > 0 {
			r.addCollections(namespace, level, store.KongCredentials...)
		}
		if len(s.callers) > 0 {
			r.addKinds(callerKinds)
		}
	}
	if len(callers) > 0 {
		r.addCollections(namespace, level, store.KongCredentials...)
		routes = s.routes[namespace]
	} else {
		routes = append(routes, s.overlapping(b, namespace, routes)...)
	}
	r.addObjects(slices.Concat(callers, routes), level)

	r.addCollections(namespace, level, store.KongPluginBindings.Kind)
	for _, kind := range rivalKinds(routes) {
		// One watch delivers a namespace's objects of one kind in order.
		if kind != b.kind || namespace != b.namespace {
			r.addCollections(namespace, level, kind)
		}
	}
	if namespace != b.namespace || len(callers) > 0 {
		r.addKinds(trafficKinds)
	}
}

// rivalKinds returns the kinds in which a new object could take the routes' requests, or change their backends.
func rivalKinds(routes []*node) (kinds []*store.Kind) {
	for _, n := range routes {
		wanted := []*store.Kind{n.Kind}
		if slices.Contains(httpRouteKinds, n.Kind) {
			wanted = httpRouteKinds
		}
		if n.Kind.Group == gatewayv1.GroupName {
			wanted = append(slices.Clip(wanted), store.BackendTLSPolicies.Kind)
		}
		kinds = append(kinds, wanted...)
	}
	return lo.Uniq(kinds)
}

func (r *related) addCollections(namespace string, level need, kinds ...*store.Kind) {
	for _, kind := range kinds {
		r.collections.add(Selection{Kind: kind, Namespace: namespace}, level)
	}
}

func (r *related) addKinds(kinds []*store.Kind) {
	for _, kind := range kinds {
		r.kinds.add(kind, required)
	}
}

// overlapping returns a namespace's routes that may compete with some routes for a request.
func (s *Sequencer) overlapping(b *batch, namespace string, routes []*node) []*node {
	matches := summarize(lo.FlatMap(routes, func(n *node, _ int) []match { return n.matches }))
	return slices.DeleteFunc(slices.Clone(s.routes[namespace]), func(n *node) bool {
		// Were later creations of the same watch waited for, a long run of them would admit nothing until its end.
		createdLater := n.Kind == b.kind && namespace == b.namespace && n.admitted == nil && n.hold.first > b.serial
		return createdLater || !overlap(n.matches, matches)
	})
}

// heirsOf returns the routes of other namespaces that may inherit requests which the changed routes give up.
func (s *Sequencer) heirsOf(changed []*node) (heirs []*node) {
	var givenUp []match
	for _, n := range withRole(route, changed) {
		remaining := setOf(matchesOf(n.seen))
		givenUp = append(givenUp, slices.DeleteFunc(matchesOf(n.admitted), func(m match) bool { return remaining[m] })...)
	}
	for _, m := range summarize(givenUp) {
		found := 0
		for n := range s.byMatch.fallbacks(m) {
			if n.Namespace == changed[0].Namespace {
				continue
			}
			heirs = append(heirs, n)
			if found++; found == maxHeirs {
				break
			}
		}
	}
	return heirs
}

// addWhatKeepsRoutesWorking looks for what may have been made just before a change, and whose lack
// would fail requests: the grant for a reference, and the endpoints of a route's new Service.
func (s *Sequencer) addWhatKeepsRoutesWorking(r *related, changed []*node) {
	for _, n := range dependenciesOf(changed...) {
		if n.Kind == nil {
			continue
		}
		inEffect := setOf(s.options.referencesOf(n.admitted))
		for _, ref := range s.options.referencesOf(n.seen) {
			if !s.permits(n, ref, seen) {
				r.addCollections(ref.target.Namespace, required, grantKinds...)
			}
			if ref.target.Kind == store.Services.Kind && n.is(route) && n.admitted != nil && !inEffect[ref] {
				r.addCollections(ref.target.Namespace, optional, store.EndpointSlices.Kind)
			}
		}
	}
}
