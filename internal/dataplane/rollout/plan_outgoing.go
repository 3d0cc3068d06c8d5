package rollout

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// findTakenIDs notes where the goal would give an old router's requests another rule's plugins or backends.
func (p *planner) findTakenIDs() {
	for _, old := range p.outgoing {
		exposed := p.meetsLaterPlugins(old.config)
		if a := p.incomingByID[*old.ID]; a != nil && exposed && (!p.isEdited(old) || p.outgrows(a, old)) {
			next, stored := p.table(p.goal, *old.ID, serviceID(old.Route)), p.table(p.last, *old.ID, "")
			// A route that has been blocked since needs the plugins that close it.
			differ := !p.sameTable(old.config, p.routeTable(old), next, true) || len(stored.closing()) > 0
			if p.isClosed(old) && next.mayServe() || !p.isClosed(old) && differ {
				p.takenRoutes[*old.ID] = true
			}
		}
		// A route that was deleted after its successor was written must not come back as an update, which has no such order.
		if a := p.incomingByID[*old.ID]; a != nil && p.Database && p.last.routeByID()[*old.ID] == nil {
			p.takenRoutes[*old.ID] = true
		}
		if old.Proxies() {
			p.findTakenBackend(old, exposed)
		}
	}
}

// outgrows reports whether a route would get further requests while its id must keep an old route's plugins.
// Only a router that is swapped whole lets it; on the others it waits for its own plugins.
func (p *planner) outgrows(a *incomingRoute, old *routeVersion) bool {
	return p.swapsRouter() && len(a.claims) > len(old.claims) && p.holdsOthersRequests(old)
}

func (p *planner) findTakenBackend(old *routeVersion, exposed bool) {
	id, host := *old.Backend.ID, lo.FromPtr(old.Backend.Host)
	switches := p.switchesBackend(old.Route)
	if next := p.goal.backends()[host]; next != nil && (!switches || *next.ID != id) && differs(next, old.Backend, p.last.backends()[host]) {
		p.takenUpstreams[host] = true
	}
	if next := p.goal.serviceByID()[id]; next != nil && !switches && differs(next, old.Backend, p.last.serviceByID()[id]) {
		p.busyServices[id] = p.busyServices[id] || old.config == p.last && !p.swapsRouter()
		// From a database, a router reads a route and its service at different times.
		if p.Database || exposed && !p.sameTable(old.config, p.serviceTable(old.config, id), p.serviceTable(p.goal, id), true) {
			p.takenServices[id] = true
		}
	}
}

// differs reports whether a service has other backends than an old service, unless the change is stored already.
func differs(service, old, stored *kongstate.Service) bool {
	return !SameBackends(old, service) && (stored == nil || !SameBackends(stored, service))
}

// isEdited reports whether the goal's plugins under an old route's ids are meant for that route's requests.
func (p *planner) isEdited(old *routeVersion) bool {
	a := p.incomingByID[*old.ID]
	switch {
	case a == nil || !p.covers(a.routeVersion, old):
		return false
	case a.Blocked != nil && old.Proxies():
		// The plugins that block the route do so on an old router too, unless a plugin of the old service answers first.
		return len(p.routeTable(a.routeVersion).closing()) > 0 && !p.serviceTable(p.goal, *old.Backend.ID).mayServe()
	}
	return serviceID(old.Route) == serviceID(a.Route) && (!old.Proxies() || SameBackends(old.Backend, a.Backend) || p.switchesBackend(old.Route))
}

// isClosed reports whether a route fails all its requests.
func (p *planner) isClosed(v *routeVersion) bool { return !v.Proxies() && !p.routeTable(v).mayServe() }

// retainOutgoing keeps the matches of the stored routes that cannot go yet. Such a route serves on
// for its successor, with the successor's plugins and targets, or else is closed.
func (p *planner) retainOutgoing() {
	live := lo.SliceToMap(p.incoming, func(a *incomingRoute) (string, bool) { return a.liveAt.route, true })
	var closing []*routeVersion
	for _, old := range p.outgoing {
		if old.config != p.last || live[*old.ID] || p.mayGo(old) {
			continue
		}
		successor, serves := lo.Find(p.successors(old), func(next *routeVersion) bool { return p.mayServeFor(old, next) })
		if !serves {
			closing = append(closing, old)
			continue
		}
		p.keepServing(old, successor)
		if own := p.incomingByID[*old.ID]; own != nil && (own.needsTemporaryID || own.routeVersion != successor || !p.inherits(successor, old)) {
			p.takenRoutes[*old.ID] = true
		}
	}
	for _, old := range closing {
		p.close(old)
	}
}

// close fails the requests of an old route. Placeholders do that best, since they free its id. But a
// database takes its writes in any order, so there the route has to keep its match until they are loaded.
func (p *planner) close(old *routeVersion) {
	own := p.incomingByID[*old.ID]
	if p.Database && !p.mayServeWithoutService(*old.ID) && (own == nil || !p.routeTable(own.routeVersion).mayServe()) {
		p.addRoute(p.narrowed(old), *old.ID, nil)
		if own != nil && own.needsTemporaryID {
			p.takenRoutes[*old.ID] = true
		}
		return
	}
	loaded := true
	for _, c := range old.claims {
		if !p.mayDrop(c, false) {
			loaded = p.heldBy(p.addPlaceholder(c), c) && loaded
		}
	}
	if !p.Database || loaded {
		return
	}
	// Without its service, a plugin of the route would answer without those of the service.
	at := ids{*old.ID, serviceID(old.Route)}
	if goal := p.goal.serviceByID()[at.service]; at.service != "" && p.services[at.service] == nil && (goal == nil || !SameBackends(old.Backend, goal)) {
		p.addOldService(old.Backend)
		p.takenServices[at.service] = true
	}
	p.addRoute(old.Route, at.route, p.service(at.service))
	p.takenRoutes[at.route], p.closing[at.route] = true, true
	if own != nil && own.Blocked != nil {
		p.addInstances(p.routeTable(own.routeVersion).closing(), at)
	}
	if !old.IsStream() && !p.mustNotTerminate(old) {
		termination := kongstate.Generated(old.Source, kongstate.Termination, jsontext.Value(`{"status_code":503}`))
		p.addInstance(&kongstate.Instance{Plugin: termination, Scope: kongstate.Scope{Route: old.Route}}, at)
	}
}

// mustNotTerminate reports whether a router may have further requests under an old route's id, and nothing is revoked that would justify failing those.
func (p *planner) mustNotTerminate(old *routeVersion) bool {
	return slices.ContainsFunc(p.outgoingByID[*old.ID], func(earlier *routeVersion) bool { return len(earlier.claims) > len(old.claims) }) &&
		old.Proxies() && isLocal(old) && lo.EveryBy(old.claims, func(c *claim) bool {
		holders := p.highestHolders(c)
		return len(holders) > 0 && lo.EveryBy(holders, func(next *claim) bool { return next.route.Blocked == nil })
	})
}

// mayGo reports whether every request of an old route finds its way without that route.
func (p *planner) mayGo(old *routeVersion) bool {
	if p.swapsRouter() {
		return true
	}
	// Kong adds routes before it removes any, and a database gets its deletions last.
	addsFirst := !p.Database || p.goal.routeByID()[*old.ID] == nil &&
		!slices.ContainsFunc(p.Configs, func(c *Entities) bool { return len(c.byTraffic()[*old.ID]) > 0 })
	return lo.EveryBy(old.claims, func(c *claim) bool { return p.mayDrop(c, addsFirst) })
}

func (p *planner) mayDrop(c *claim, addsFirst bool) bool {
	holders := p.highestHolders(c)
	if p.uncoversOthers(c) {
		return false
	}
	if len(holders) == 0 {
		return !p.awaitsIncoming(c, nil)
	}
	// A claim beneath another with its criteria gets no request, and that other may be waiting for it to go.
	if p.isEstablished(c, c.Priority+1) {
		return true
	}
	return !p.awaitsHigher(c) && slices.ContainsFunc(holders, func(next *claim) bool {
		a := p.incomingByID[*next.route.ID]
		return a.isLive() && (addsFirst || p.heldBy(a.liveAt.route, next))
	})
}

// narrowed returns an old route without the paths that can go, and with its parts in their order. Two
// routes that each have a path above one of the other's would otherwise wait for each other for ever.
func (p *planner) narrowed(old *routeVersion) *kongstate.Route {
	var all, needed []string
	for _, c := range old.claims {
		if all = append(all, c.Path); !p.mayDrop(c, false) {
			needed = append(needed, c.Path)
		}
	}
	if needed = lo.Uniq(needed); len(needed) == len(lo.Uniq(all)) {
		return old.Route
	}
	route := new(*old.Route)
	route.Paths = kong.StringSlice(needed...)
	return route
}

// awaitsIncoming reports whether a claim that the goal lacks has requests for a claim that a router may not
// have yet. That does not count for the claims of the overwriting route, where they leave no gap.
func (p *planner) awaitsIncoming(c *claim, overwriter *routeVersion) bool {
	takesOver := func(next *claim) bool { return leavesNoGap(c, next) && p.readsKnownFields(next, c) }
	samePath := overwriter != nil && slices.ContainsFunc(overwriter.claims, func(next *claim) bool { return next.Path == c.Path && takesOver(next) })
	return p.wanted.anyOverlap(c, func(next *claim) bool {
		switch {
		case p.hasWaitedLonger(c.route, next.route), isLastResort(next.route):
			return false
		case next.route == overwriter && (samePath || takesOver(next)) && !p.isEstablished(next, next.Priority):
			return !p.isInEffectBelow(next, c.Priority)
		}
		return !p.isEstablished(next, next.Priority) || !p.isInEffectBelow(next, c.Priority)
	})
}

// highestHolders returns the goal's claims that get the requests of an old claim with their criteria.
func (p *planner) highestHolders(c *claim) []*claim {
	top, _ := p.goalPriority(c)
	return lo.Filter(p.wanted.byMatch[c.Match], func(next *claim, _ int) bool { return next.Priority >= min(top, c.Priority) })
}

// awaitsHigher reports whether the goal lowers a claim beneath another that a router may not have yet.
func (p *planner) awaitsHigher(c *claim) bool {
	floor, drops := p.goalPriority(c)
	return drops && p.wanted.anyOverlap(c, func(next *claim) bool {
		return next.Priority > floor && !p.isEstablished(next, next.Priority) && !p.hasWaitedLonger(c.route, next.route)
	})
}

// isLastResort finds the route for unmatched gRPC calls. It overlaps all others, and without it its requests get 404 too.
func isLastResort(v *routeVersion) bool {
	return v.Source.Type == store.Gateways.Kind && v.Hosts == nil
}

// isInEffectBelow reports whether no router serves a wanted claim, up to a priority, otherwise than the goal does.
func (p *planner) isInEffectBelow(c *claim, priority uint64) bool {
	return lo.EveryBy(p.present.byMatch[c.Match], func(old *claim) bool {
		return old.Priority > priority || p.isClosed(old.route) ||
			!p.isClosed(c.route) && hasSameBackends(old.route, c.route) && p.runsPluginsOf(old.route, c.route)
	})
}

// uncoversOthers reports whether dropping or lowering a claim would hand its requests to an old claim
// of lower priority, which is on its way out too.
func (p *planner) uncoversOthers(c *claim) bool {
	floor, drops := p.goalPriority(c)
	return drops && p.present.anyOverlap(c, func(low *claim) bool {
		if low.Priority >= c.Priority || low.Priority < floor || *low.route.ID == *c.route.ID || p.interchangeable(low.route, c.route) {
			return false
		}
		_, drops := p.goalPriority(low)
		return drops && (!p.isClosed(low.route) || !p.isClosed(c.route))
	})
}

// goalPriority returns the priority that the goal gives an old claim, or 0 for none, and whether that is less than the claim has.
func (p *planner) goalPriority(c *claim) (priority uint64, drops bool) {
	holders := p.wanted.byMatch[c.Match]
	for _, next := range holders {
		priority = max(priority, next.Priority)
	}
	return priority, len(holders) == 0 || priority < c.Priority
}

// successors returns the goal's routes that may get an old route's requests, the likeliest first:
// those with one of its claims or, failing that, those that overlap it.
func (p *planner) successors(old *routeVersion) []*routeVersion {
	found, known := p.candidates[old]
	if known || old.Source == nil {
		return found
	}
	for _, c := range old.claims {
		for _, next := range p.wanted.byMatch[c.Match] {
			found = append(found, next.route)
		}
	}
	if len(found) == 0 {
		for _, c := range old.claims {
			p.wanted.anyOverlap(c, func(next *claim) bool {
				if sameObject(next.route, old) || hasSameBackends(next.route, old) {
					found = append(found, next.route)
				}
				return false
			})
		}
	}
	found = lo.Filter(lo.Uniq(found), func(next *routeVersion, _ int) bool { return next.Blocked == nil && sameNamespace(next, old) })
	first, rest := lo.FilterReject(found, func(next *routeVersion, _ int) bool { return hasSameBackends(next, old) })
	p.candidates[old] = append(first, rest...)
	return p.candidates[old]
}

func hasSameBackends(a, b *routeVersion) bool {
	return a.Proxies() == b.Proxies() && (!a.Proxies() || SameBackends(a.Backend, b.Backend))
}

// inherits reports whether a route is an old route under other ids, with more matches, or with other plugins.
func (p *planner) inherits(next, old *routeVersion) bool {
	return hasSameBackends(next, old) && p.covers(next, old)
}

// mayServeFor reports whether an old route can go on for a successor without delaying anything that closes.
func (p *planner) mayServeFor(old, next *routeVersion) bool {
	if p.isClosed(old) || old.Proxies() != next.Proxies() || !p.inherits(next, old) && !p.samePluginSources(old, next) && !p.differsInConfinement(old, next) {
		return false
	}
	if !old.Proxies() {
		return true
	}
	replacement := p.replacement(old.Backend)
	if replacement == nil {
		return isSelfContained(old.Backend) && isLocal(old) &&
			maps.Equal(pluginSourcesIn(p.serviceTable(p.last, *old.Backend.ID)), pluginSourcesIn(p.tablesOf(next)[1]))
	}
	return maps.Equal(pluginSourcesIn(p.serviceTable(p.goal, *replacement.ID), p.routeTable(next)), pluginSourcesIn(p.tablesOf(next)[1:]...)) &&
		(SameBackends(replacement, next.Backend) || isLocal(old)) && (SameBackends(replacement, old.Backend) || p.everyWorkerNames(old, next))
}

// keepServing keeps an old route live under its ids, with the plugins of its successor.
func (p *planner) keepServing(old, next *routeVersion) {
	at, plugins := ids{*old.ID, serviceID(old.Route)}, p.routeTable(next)
	if !p.inherits(next, old) {
		filter := func(_ tableSlot, i *kongstate.Instance) bool { return isFilter(i.Plugin) }
		plugins = lo.Assign(lo.PickBy(p.routeTable(old), filter), lo.OmitBy(plugins, filter))
	}
	var service *kongstate.Service
	if old.Proxies() {
		service = p.retainService(old.Backend, next.Backend)
	}
	p.addRoute(p.narrowed(old), at.route, service)
	// The successor may redirect in place of a route for plain HTTP, which goes now.
	p.routes[at.route].HTTPSRedirectStatusCode = next.HTTPSRedirectStatusCode
	p.addInstances(plugins, at)
}
