package rollout

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
)

// incomingRoute is a route of the goal that is on its way into the routers.
type incomingRoute struct {
	*routeVersion
	// liveAt is where the stage serves the route. It is zero while the route waits.
	liveAt ids
	// needsTemporaryID says that the route cannot replace the old route with its id without a gap.
	needsTemporaryID bool
}

// ids are what Kong looks a request's plugins up by. service is "" if there is none.
type ids struct{ route, service string }

func (a *incomingRoute) isLive() bool { return a.liveAt.route != "" }

// salt keeps the ids and names of temporary copies from being guessed, and so from being claimed by a tenant.
var salt = rand.Text()

// temporaryID starts like the id that it stands in for, since Kong settles ties between routes by their ids.
func temporaryID(id string, meaning ...string) string {
	const kept = len("00000000-0000")
	return id[:kept] + (*kongstate.StableID(append(meaning, salt, id)...))[kept:]
}

// temporaryIDs depend on what the temporary copies mean, so that an id never comes to mean something else.
func (p *planner) temporaryIDs(v *routeVersion) ids {
	var plugins []string
	for slot, instance := range p.routeTable(v) {
		if plugin := instance.Plugin; isFilter(plugin) {
			plugins = append(plugins, plugin.Type+string(plugin.Config))
		} else if slot.caller == "" {
			plugins = append(plugins, plugin.Type+plugin.Source.String())
		}
	}
	slices.Sort(plugins)
	var temporary ids
	if v.Proxies() {
		temporary.service = temporaryServiceID(v.Backend)
	}
	temporary.route = temporaryID(*v.ID, matchKey(v.Route), temporary.service, strings.Join(plugins, "\x00"))
	return temporary
}

// placeIncoming decides which incoming routes the stage serves, and under which ids.
func (p *planner) placeIncoming() {
	for _, a := range p.incoming {
		a.liveAt = p.bestPlace(a)
	}
	if p.swapsRouter() {
		return
	}
	waiting := lo.Reject(p.incoming, func(a *incomingRoute, _ int) bool { return a.isLive() })
	if p.Database || len(p.outgoing) > 0 || len(p.incoming) < len(p.goal.Routes) {
		p.orderOverlaps()
		return
	}
	// An empty router matches nothing until it is complete, so its routes need no order among them.
	if len(waiting) > 0 && len(p.Configs[0].Routes) == 0 {
		// Until all can go live together, a new pod answers as it did when it was empty.
		for _, a := range p.incoming {
			a.liveAt = ids{}
		}
		return
	}
	for i := 0; i < len(waiting); i++ {
		for _, high := range waiting[i].claims {
			p.wanted.anyOverlap(high, func(low *claim) bool {
				if a := p.incomingByID[*low.route.ID]; a.isLive() && p.mayCapture(low, high) {
					a.liveAt, waiting = ids{}, append(waiting, a)
				}
				return false
			})
		}
	}
}

// bestPlace prefers the route's own id, which holds its rate limits' counters, and then its service's.
func (p *planner) bestPlace(a *incomingRoute) ids {
	own := ids{*a.ID, serviceID(a.Route)}
	ownFree := !p.takenRoutes[own.route]
	if !isLive(p.last.routeByID()[own.route], a.Route, own.service) {
		var waits bool
		a.needsTemporaryID, waits = p.obstacles(a)
		ownFree = ownFree && !a.needsTemporaryID && !waits
	}
	serviceFree := !p.takenServices[own.service] && !p.busyServices[own.service]
	if p.continues(a, own) || ownFree && serviceFree && p.mayOpen(a, own) {
		return own
	}
	temporary := p.temporaryIDs(a.routeVersion)
	useTemporaryRoute := a.needsTemporaryID || p.takenRoutes[own.route] || p.last.routeByID()[temporary.route] != nil
	useTemporaryService := !serviceFree || p.last.serviceByID()[temporary.service] != nil
	for _, option := range []struct {
		ids
		open bool
	}{
		{ids{own.route, temporary.service}, ownFree && useTemporaryService},
		{ids{temporary.route, own.service}, useTemporaryRoute && serviceFree},
		{temporary, useTemporaryRoute && useTemporaryService},
	} {
		if p.continues(a, option.ids) || option.open && p.mayOpen(a, option.ids) {
			return option.ids
		}
	}
	return ids{}
}

// continues reports whether the route is live under these ids already, so that any change is an edit.
func (p *planner) continues(a *incomingRoute, at ids) bool {
	old := p.last.routeByID()[at.route]
	if !isLive(old, a.Route, at.service) {
		return false
	}
	if at.service == "" {
		// A plugin that answers must not reopen the id while some router has it closed for other requests.
		return !p.takenRoutes[at.route] || !p.routeTable(a.routeVersion).mayServe() || p.table(p.last, at.route, "").mayServe()
	}
	return SameBackends(old.Backend, a.Backend) ||
		!p.takenServices[at.service] && !p.busyServices[at.service] && p.switchesBackend(old)
}

// switchesBackend reports whether the goal changes nothing about an old route but where its service points.
func (p *planner) switchesBackend(old *kongstate.Route) bool {
	a, at := p.incomingByID[*old.ID], ids{*old.ID, serviceID(old)}
	return a != nil && isLive(old, a.Route, serviceID(a.Route)) && p.inEveryPluginTable(a, at) && !p.holdsOthersRequests(a.routeVersion)
}

// mayOpen reports whether every worker would serve an incoming route rightly under some ids.
func (p *planner) mayOpen(a *incomingRoute, at ids) bool {
	if a.Proxies() {
		return p.isLoaded(a, at) && p.targetsLoaded(a, at.service)
	}
	if p.isLoaded(a, at) {
		return true
	}
	// With no service and no plugin that answers, a route fails its requests, which is safe.
	if p.mayServeWithoutService(at.route) {
		return false
	}
	// A database stores plugins one by one.
	oneByOne := p.Database && len(p.routeTable(a.routeVersion)) > 1 && p.routeTable(a.routeVersion).mayServe()
	return a.Blocked != nil || !oneByOne && !p.replaces(a, func(old *routeVersion) bool { return !old.Proxies() && !p.isClosed(old) })
}

// replaces reports whether an incoming route may take requests from an old route that passes a test.
func (p *planner) replaces(a *incomingRoute, test func(*routeVersion) bool) bool {
	return slices.ContainsFunc(a.claims, func(c *claim) bool {
		return p.present.anyOverlap(c, func(old *claim) bool { return test(old.route) })
	})
}

// obstacles says what keeps an incoming route from overwriting the old routes with its id. Either their claims
// need a temporary copy to take them over, or the route only has to wait for other routes.
func (p *planner) obstacles(a *incomingRoute) (needsTemporaryID, waits bool) {
	if p.swapsRouter() {
		return false, false
	}
	for _, old := range p.outgoingByID[*a.ID] {
		for _, c := range old.claims {
			next := a.find(c, p.wanted)
			switch {
			case next != nil && leavesNoGap(c, next):
				waits = waits || p.uncoversOthers(c)
			case p.uncoversOthers(c):
				return true, false
			case len(p.wanted.byMatch[c.Match]) > 0:
				needsTemporaryID = needsTemporaryID || !p.hasOtherHolder(c) || p.awaitsHigher(c)
			default:
				needsTemporaryID = needsTemporaryID || p.awaitsIncoming(c, a.routeVersion)
			}
		}
	}
	return needsTemporaryID, waits
}

// leavesNoGap reports whether Kong adds one claim of a route no later than it drops another. Kong
// overwrites a route's parts in their order, and then removes those that are left over.
func leavesNoGap(dropped, added *claim) bool {
	return added.Part <= dropped.Part || dropped.Part == 0
}

// hasOtherHolder reports whether every router has the goal's version of a claim under another id.
func (p *planner) hasOtherHolder(c *claim) bool {
	return slices.ContainsFunc(p.highestHolders(c), func(next *claim) bool {
		return slices.ContainsFunc([]string{*next.route.ID, p.temporaryIDs(next.route).route}, func(id string) bool {
			return id != *c.route.ID && p.heldBy(id, next)
		})
	})
}

func (p *planner) heldBy(id string, c *claim) bool {
	return p.inEveryRouter(c, func(old *claim) bool { return *old.route.ID == id && old.Priority == c.Priority && leavesNoGap(old, c) })
}

// readsKnownFields reports whether a claim matches as soon as it is added. A router reads a further
// header or other field only when it has finished with all routes.
func (p *planner) readsKnownFields(c, before *claim) bool {
	return lo.EveryBy(lo.Without(c.Fields(), before.Fields()...), func(field string) bool {
		return lazy.Get(p.knownFields, field, func() bool {
			reads := func(c router.Claim) bool { return slices.Contains(c.Fields(), field) }
			return lo.EveryBy(p.Configs, func(config *Entities) bool {
				return slices.ContainsFunc(config.Routes, func(r *kongstate.Route) bool { return slices.ContainsFunc(router.Claims(r, p.Flavor), reads) })
			})
		})
	})
}

// orderOverlaps holds back each incoming route that would take the requests of another, with a higher
// priority, which a router may not have yet. A placeholder keeps the place of a higher route that is waiting.
func (p *planner) orderOverlaps() {
	for _, a := range p.incoming {
		if slices.ContainsFunc(a.claims, func(low *claim) bool { return p.waitsFor(low, anyRoute) }) {
			a.liveAt = ids{}
		}
	}
	serving := sync.OnceValue(func() claimSet {
		routes := slices.Clone(p.outgoing)
		for _, route := range p.last.Routes {
			routes = append(routes, p.newVersion(p.last, route))
		}
		return newClaimSet(slices.DeleteFunc(routes, p.isClosed))
	})
	for _, a := range lo.Reject(p.incoming, func(a *incomingRoute, _ int) bool { return a.isLive() }) {
		for _, high := range a.claims {
			if p.isEstablished(high, high.Priority) || !p.wanted.anyOverlap(high, func(low *claim) bool { return p.mayCapture(low, high) && p.opens(low) }) {
				continue
			}
			// A placeholder spares a push, so it must fail no request that is served today. But two routes
			// that each have a path above one of the other's would wait for each other for ever without one.
			if !serving().anyOverlap(high, func(old *claim) bool { return old.Priority < high.Priority }) ||
				!p.waitsFor(high, anyRoute) && p.reaches(a.routeVersion, a.routeVersion, map[*routeVersion]bool{}) {
				p.addPlaceholder(p.alone(high))
			}
		}
	}
}

func anyRoute(*routeVersion) bool { return true }

// waitsFor reports whether a wanted claim is held back for a claim of a route that passes a test.
func (p *planner) waitsFor(low *claim, test func(*routeVersion) bool) bool {
	return p.opens(low) && p.wanted.anyOverlap(low, func(high *claim) bool { return p.mayCapture(low, high) && test(high.route) })
}

// reaches reports whether one incoming route waits for another, perhaps through further routes.
func (p *planner) reaches(from, to *routeVersion, seen map[*routeVersion]bool) bool {
	seen[from] = true
	return slices.ContainsFunc(from.claims, func(low *claim) bool {
		return p.waitsFor(low, func(next *routeVersion) bool { return next == to || !seen[next] && p.reaches(next, to, seen) })
	})
}

// alone returns a claim as that of a route with no other path and, if that keeps its priority, no other host.
func (p *planner) alone(c *claim) *claim {
	route := new(*c.route.Route)
	if c.Path != "" {
		route.Paths = []*string{&c.Path}
	}
	if c.Host != "" && !slices.ContainsFunc(route.Hosts, func(host *string) bool { return kongspec.IsWide(*host) }) {
		route.Hosts = []*string{&c.Host}
	}
	return p.newVersion(p.goal, route).claims[0]
}

// mayCapture reports whether one wanted claim could get the requests of another that it overlaps.
func (p *planner) mayCapture(low, high *claim) bool {
	return low.Priority < high.Priority && !p.interchangeable(low.route, high.route) &&
		!p.isEstablished(high, low.Priority+1) && !p.hasWaitedLonger(low.route, high.route)
}

// opens reports whether a wanted claim lets requests go anywhere, or past any plugin, that the stored router does not.
func (p *planner) opens(c *claim) bool {
	return !slices.ContainsFunc(p.present.byMatch[c.Match], func(old *claim) bool {
		return old.route.config == p.last && old.Priority == c.Priority &&
			(p.isClosed(c.route) || !p.isClosed(old.route) && hasSameBackends(old.route, c.route) && !p.losesPlugins(old.route, c.route) &&
				(*old.route.ID == *c.route.ID || !p.gainsBackend(old.route, c.route))) // Under one id, such a plugin is withheld.
	})
}

// holdsOthersRequests reports whether a route may still get requests that the goal gives to an incoming route of higher priority.
func (p *planner) holdsOthersRequests(v *routeVersion) bool {
	return slices.ContainsFunc(v.claims, func(low *claim) bool {
		top, _ := p.goalPriority(low) // The goal gives nothing beneath that any of these requests.
		return p.wanted.anyOverlap(low, func(high *claim) bool {
			return high.Priority >= top && p.mayCapture(low, high) && !p.covers(high.route, v)
		})
	})
}

// addIncoming serves the incoming routes that have a place, and has the workers load the plugins for each route's next place.
func (p *planner) addIncoming() {
	for _, a := range p.incoming {
		if at := a.liveAt; at.service == serviceID(a.Route) {
			delete(p.takenServices, at.service)
		}
		if a.liveAt.route == *a.ID {
			delete(p.takenRoutes, *a.ID)
		}
	}
	for _, a := range p.incoming {
		next := ids{*a.ID, serviceID(a.Route)}
		if a.liveAt == next {
			continue
		}
		temporary := p.temporaryIDs(a.routeVersion)
		if p.takenRoutes[next.route] {
			next.route = temporary.route
		}
		if p.takenServices[next.service] {
			next.service = temporary.service
		}
		if a.isLive() {
			p.addRoute(a.Route, a.liveAt.route, p.serviceFor(a.Route, a.liveAt.service))
			p.addInstances(p.routeTable(a.routeVersion), a.liveAt)
		}
		if p.routes[next.route] == nil {
			p.addRoute(a.Route, next.route, p.disabledService(a.Route))
		}
		p.serviceFor(a.Route, next.service)
		p.addInstances(p.routeTable(a.routeVersion), next)
	}
	p.moveOffTakenUpstreams()
}
