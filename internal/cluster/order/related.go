package order

import (
	"maps"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"
)

// maxHeirs bounds the routes of other namespaces that are read when a route gives up a match.
const maxHeirs = 8

var (
	// callerKinds and trafficKinds bear on each other across all namespaces, which is too much to list for each change.
	callerKinds  = slices.Concat([]*store.Kind{store.KongConsumers.Kind, store.Secrets.Kind}, store.KongCredentials)
	trafficKinds = slices.Concat(httpRouteKinds, serviceKinds, grantKinds, []*store.Kind{store.KongPlugins.Kind, store.KongPluginBindings.Kind})
)

// needs is a set in the order of insertion. An optional member is one that a batch waits for only while it is patient.
type needs[T comparable] struct {
	members  []T
	optional map[T]bool
}

func (n *needs[T]) add(member T, optional bool) {
	if n.optional == nil {
		n.optional = map[T]bool{}
	}
	wasOptional, known := n.optional[member]
	if !known {
		n.members = append(n.members, member)
	}
	n.optional[member] = optional && (wasOptional || !known)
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
	r.addObjects(changed, func(*node) bool { return false })
	s.addWhatKeepsRoutesWorking(r, changed)

	affected := withRole(route|caller|gatewayWide, affectedBy(changed...))
	if len(affected) == 0 {
		return r
	}
	r.addObjects(s.gatewayWide, func(*node) bool { return false })
	r.collections.add(Selection{Kind: store.KongClusterPlugins.Kind}, false)
	for _, namespace := range s.options.GlobalBindingNamespaces {
		r.collections.add(Selection{Kind: store.KongPluginBindings.Kind, Namespace: namespace}, false)
	}

	byNamespace := map[string][]*node{}
	for _, n := range slices.Concat(withRole(route|caller, affected), s.heirsOf(changed)) {
		byNamespace[n.Namespace] = append(byNamespace[n.Namespace], n)
	}
	if len(withRole(gatewayWide, affected)) > 0 {
		for namespace, routes := range s.routes {
			byNamespace[namespace] = append(byNamespace[namespace], routes...)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		s.addNamespace(r, b, namespace, byNamespace[namespace])
	}
	return r
}

func (r *related) addObjects(users []*node, optional func(*node) bool) {
	for _, n := range dependenciesOf(users...) {
		r.objects.add(n, optional(n))
	}
}

// addNamespace adds what bears on some routes and callers of one namespace.
func (s *Sequencer) addNamespace(r *related, b *batch, namespace string, affected []*node) {
	foreign := namespace != b.namespace
	routes, callers := withRole(route, affected), withRole(caller, affected)
	overlapping := s.overlapping(b, namespace, routes)
	r.addObjects(slices.Concat(affected, overlapping), func(*node) bool { return foreign })

	// A namespace's callers and routes bear on each other, although neither names the other.
	var counterparts []*node
	if len(routes) > 0 {
		// A consumer that is not in effect yet will itself wait for the routes.
		counterparts = slices.DeleteFunc(slices.Clone(s.callers[namespace]), func(n *node) bool { return n.admitted == nil && n.hold.verified == nil })
	}
	if len(callers)+len(counterparts) > 0 {
		r.addCollections(namespace, foreign, store.KongCredentials...)
	}
	if len(callers) > 0 {
		counterparts, routes = append(counterparts, s.routes[namespace]...), s.routes[namespace]
	}
	r.addObjects(counterparts, func(n *node) bool { return foreign || n.Namespace != namespace })

	r.addCollections(namespace, foreign, store.KongPluginBindings.Kind)
	for _, kind := range rivalKinds(slices.Concat(routes, overlapping)) {
		// One watch delivers a namespace's objects of one kind in order.
		if kind != b.kind || foreign {
			r.addCollections(namespace, foreign, kind)
		}
	}
	if len(routes) > 0 && len(s.callers) > 0 {
		r.addKinds(callerKinds)
	}
	if foreign || len(callers) > 0 {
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
		for _, kind := range wanted {
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func (r *related) addCollections(namespace string, optional bool, kinds ...*store.Kind) {
	for _, kind := range kinds {
		r.collections.add(Selection{Kind: kind, Namespace: namespace}, optional)
	}
}

func (r *related) addKinds(kinds []*store.Kind) {
	for _, kind := range kinds {
		r.kinds.add(kind, false)
	}
}

// overlapping returns a namespace's routes that may compete with some routes for a request.
func (s *Sequencer) overlapping(b *batch, namespace string, routes []*node) []*node {
	var matches []match
	for _, n := range routes {
		matches = append(matches, n.matches...)
	}
	matches = summarize(matches)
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
				r.addCollections(ref.target.Namespace, !s.options.SkipsUnresolved, grantKinds...)
			}
			if ref.target.Kind == store.Services.Kind && n.is(route) && n.admitted != nil && !inEffect[ref] {
				r.addCollections(ref.target.Namespace, true, store.EndpointSlices.Kind)
			}
		}
	}
}
