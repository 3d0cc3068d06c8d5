package order

import (
	"slices"

	"github.com/kongrant/kongrant/internal/store"
)

// node is an object that exists or that another refers to. A node with no Kind stands for the grants
// in its Namespace to the namespace that is its Name.
type node struct {
	Selection
	// seen is the newest version, and admitted the one that translations use. Nil means absent.
	seen, admitted *store.Entry
	admittedSerial int
	hold           *hold
	// data is set for a Secret or ConfigMap.
	data *lazyData

	// These describe the admitted version and all held ones together.
	links   []link
	matches []match
	role    role

	// uses and usedBy follow links, whichever end declared them. usedBy omits the auxiliaryUsers.
	uses, usedBy   []*node
	auxiliaryUsers int32
	inHeld         bool
}

// link says that what happens to the user's requests depends on another object.
type link struct {
	user, used *node
	// auxiliary marks a use, such as that of a certificate, through which no change can open a route.
	auxiliary bool
}

// role is what an object does although nothing uses it.
type role uint8

const (
	route role = 1 << iota
	caller
	// gatewayWide marks what bears on every route, such as a global plugin.
	gatewayWide
	// denyList marks an acl plugin that may refuse a group, so that losing a membership can let a caller in.
	denyList
)

func (n *node) is(r role) bool { return n.role&r != 0 }

func (n *node) ref() store.Ref { return n.Kind.Ref(n.Namespace, n.Name) }

func seen(n *node) *store.Entry     { return n.seen }
func admitted(n *node) *store.Entry { return n.admitted }

// graph knows which objects bear on which.
type graph struct {
	options Options
	nodes   map[Selection]*node
	// routes and callers are by namespace.
	routes, callers map[string][]*node
	byMatch         matchIndex
	gatewayWide     []*node
	denyLists       int
}

func (g *graph) node(key Selection) *node {
	n := g.nodes[key]
	if n == nil {
		n = &node{Selection: key}
		if FetchedOnDemand(key.Kind) {
			n.data = &lazyData{}
		}
		g.nodes[key] = n
	}
	return n
}

// prune forgets an absent object that nothing refers to.
func (g *graph) prune(n *node) {
	exists := n.seen != nil || n.hold != nil || n.data != nil && n.data.resourceVersion != ""
	if !exists && n.role == 0 && len(n.uses)+len(n.usedBy)+int(n.auxiliaryUsers) == 0 && g.nodes[n.Selection] == n {
		delete(g.nodes, n.Selection)
	}
}

// link adds what one version of an object refers to, and returns the nodes at the other ends of new links.
func (g *graph) link(n *node, entry *store.Entry) (others []*node) {
	if entry == nil {
		return nil
	}
	g.setRole(n, n.role|g.options.roleOf(entry))
	if n.is(route) {
		g.byMatch.set(n, summarize(slices.Concat(n.matches, matchesOf(entry))))
	}
	linked := setOf(n.links)
	for _, added := range g.linksOf(n, entry) {
		if linked[added] {
			continue
		}
		linked[added] = true
		n.links = append(n.links, added)
		added.user.uses = append(added.user.uses, added.used)
		if added.auxiliary {
			added.used.auxiliaryUsers++
		} else {
			added.used.usedBy = append(added.used.usedBy, added.user)
		}
		others = append(others, added.other(n))
	}
	return others
}

// relink drops what only versions that are gone referred to, and returns the nodes at the other ends of those links.
func (g *graph) relink(n *node) (others []*node) {
	versions := []*store.Entry{n.admitted}
	if n.hold != nil {
		versions = append(versions, n.seen)
		if n.hold.verifying != nil {
			versions = append(versions, n.hold.verifying.entry)
		}
	}
	var (
		roles   role
		links   []link
		matches []match
	)
	for _, entry := range versions {
		if entry != nil {
			roles |= g.options.roleOf(entry)
			links = append(links, g.linksOf(n, entry)...)
			matches = append(matches, matchesOf(entry)...)
		}
	}
	if n.data == nil { // A Secret or ConfigMap has its role from a flag.
		g.setRole(n, roles)
	}
	g.byMatch.set(n, summarize(matches))
	kept := setOf(links)
	n.links = slices.DeleteFunc(n.links, func(dropped link) bool {
		if kept[dropped] {
			return false
		}
		dropped.user.uses = removeOne(dropped.user.uses, dropped.used)
		if dropped.auxiliary {
			dropped.used.auxiliaryUsers--
		} else {
			dropped.used.usedBy = removeOne(dropped.used.usedBy, dropped.user)
		}
		others = append(others, dropped.other(n))
		return true
	})
	return others
}

func (g *graph) linksOf(n *node, entry *store.Entry) (links []link) {
	for _, ref := range g.options.referencesOf(entry) {
		target := g.node(ref.target)
		if ref.attaches {
			links = append(links, link{user: target, used: n})
			continue
		}
		links = append(links, link{n, target, ref.auxiliary})
		if n.needsGrantFor(ref) {
			links = append(links, link{n, g.node(grantsTo(n.Namespace, target.Namespace)), ref.auxiliary})
		}
	}
	return links
}

func (l link) other(end *node) *node {
	if l.user == end {
		return l.used
	}
	return l.user
}

func (g *graph) setRole(n *node, next role) {
	if next == n.role {
		return
	}
	update := func(r role, members []*node) []*node {
		switch {
		case !n.is(r) && next&r != 0:
			return append(members, n)
		case n.is(r) && next&r == 0:
			return removeOne(members, n)
		}
		return members
	}
	for r, byNamespace := range map[role]map[string][]*node{route: g.routes, caller: g.callers} {
		if members := update(r, byNamespace[n.Namespace]); len(members) > 0 {
			byNamespace[n.Namespace] = members
		} else {
			delete(byNamespace, n.Namespace)
		}
	}
	g.gatewayWide = update(gatewayWide, g.gatewayWide)
	if n.is(denyList) {
		g.denyLists--
	}
	if n.role = next; n.is(denyList) {
		g.denyLists++
	}
}

// affectedBy returns the objects and all that use them, however indirectly. Callers of other
// namespaces are left out, so that no tenant's credentials hold up another tenant.
func affectedBy(changed ...*node) []*node {
	return walk(changed, func(n *node, visit func(*node)) {
		for _, user := range n.usedBy {
			if !user.is(caller) || user.Namespace == changed[0].Namespace {
				visit(user)
			}
		}
	})
}

// dependenciesOf returns the objects and all that they use, however indirectly. A route does not wait for its Gateway's certificates.
func dependenciesOf(users ...*node) []*node {
	return walk(users, func(n *node, visit func(*node)) {
		for _, used := range n.uses {
			if !slices.Contains(parentKinds, n.Kind) || used.data == nil || n.hold != nil {
				visit(used)
			}
		}
	})
}

func walk(start []*node, neighbours func(n *node, visit func(*node))) (reached []*node) {
	visited := make(map[*node]bool, len(start))
	visit := func(n *node) {
		if !visited[n] {
			visited[n] = true
			reached = append(reached, n)
		}
	}
	for _, n := range start {
		visit(n)
	}
	for expanded := 0; expanded < len(reached); expanded++ { //nolint:intrange // The list grows.
		neighbours(reached[expanded], visit)
	}
	return reached
}

func withRole(r role, nodes []*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !n.is(r) })
}

func removeOne(nodes []*node, n *node) []*node {
	i := slices.Index(nodes, n)
	return slices.Delete(nodes, i, i+1)
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
