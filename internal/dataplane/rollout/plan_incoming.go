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
)

// arrival is a route of the goal that is on its way into the routers.
type arrival struct {
	*version
	// liveAt is where the stage serves the route. It is zero while the route waits.
	liveAt ids
	// needsTwin says that the route cannot replace the old one with its id without a gap.
	needsTwin bool
}

// ids are what Kong looks a request's plugins up by. service is "" if there is none.
type ids struct{ route, service string }

func (a *arrival) isLive() bool { return a.liveAt.route != "" }

// salt keeps the ids and names of twins from being guessed, and so from being claimed by a tenant.
var salt = rand.Text()

// twinID starts like the id that it stands in for, since Kong settles ties between routes by their ids.
func twinID(id string, meaning ...string) string {
	const kept = len("00000000-0000")
	return id[:kept] + (*kongstate.StableID(append(meaning, salt, id)...))[kept:]
}

// twinIDs depend on what the twins mean, so that an id never comes to mean something else.
func (p *planner) twinIDs(v *version) ids {
	var plugins []string
	for slot, instance := range p.routeTable(v) {
		if plugin := instance.Plugin; isFilter(plugin) {
			plugins = append(plugins, plugin.Type+string(plugin.Config))
		} else if slot.caller == "" {
			plugins = append(plugins, plugin.Type+plugin.Source.String())
		}
	}
	slices.Sort(plugins)
	var twin ids
	if v.Proxies() {
		twin.service = twinServiceID(v.Backend)
	}
	twin.route = twinID(*v.ID, matchKey(v.Route), twin.service, strings.Join(plugins, "\x00"))
	return twin
}

// placeArrivals decides which arrivals the stage serves, and under which ids.
func (p *planner) placeArrivals() {
	for _, a := range p.arrivals {
		a.liveAt = p.bestPlace(a)
	}
	if p.swapsRouter() {
		return
	}
	waiting := lo.Reject(p.arrivals, func(a *arrival, _ int) bool { return a.isLive() })
	if p.Database || len(p.departures) > 0 || len(p.arrivals) < len(p.goal.Routes) {
		p.orderOverlaps()
		return
	}
	// An empty router matches nothing until it is complete, so its routes need no order among them.
	if len(waiting) > 0 && len(p.Configs[0].Routes) == 0 {
		// Until all can go live together, a new pod answers as it did when it was empty.
		for _, a := range p.arrivals {
			a.liveAt = ids{}
		}
		return
	}
	for i := 0; i < len(waiting); i++ {
		for _, high := range waiting[i].claims {
			p.wanted.anyOverlap(high, func(low *claim) bool {
				if a := p.arrivalByID[*low.route.ID]; a.isLive() && p.steals(low, high) {
					a.liveAt, waiting = ids{}, append(waiting, a)
				}
				return false
			})
		}
	}
}

// bestPlace prefers the route's own id, which holds its rate limits' counters, and then its service's.
func (p *planner) bestPlace(a *arrival) ids {
	own := ids{*a.ID, serviceID(a.Route)}
	ownFree := !p.takenRoutes[own.route]
	if !isLive(p.last.routeByID()[own.route], a.Route, own.service) {
		var waits bool
		a.needsTwin, waits = p.obstacles(a)
		ownFree = ownFree && !a.needsTwin && !waits
	}
	serviceFree := !p.takenServices[own.service] && !p.busyServices[own.service]
	if p.continues(a, own) || ownFree && serviceFree && p.mayOpen(a, own) {
		return own
	}
	twin := p.twinIDs(a.version)
	useTwinRoute := a.needsTwin || p.takenRoutes[own.route] || p.last.routeByID()[twin.route] != nil
	useTwinService := !serviceFree || p.last.serviceByID()[twin.service] != nil
	for _, option := range []struct {
		ids
		open bool
	}{
		{ids{own.route, twin.service}, ownFree && useTwinService},
		{ids{twin.route, own.service}, useTwinRoute && serviceFree},
		{twin, useTwinRoute && useTwinService},
	} {
		if p.continues(a, option.ids) || option.open && p.mayOpen(a, option.ids) {
			return option.ids
		}
	}
	return ids{}
}

// continues reports whether the route is live under these ids already, so that any change is an edit.
func (p *planner) continues(a *arrival, at ids) bool {
	old := p.last.routeByID()[at.route]
	if !isLive(old, a.Route, at.service) {
		return false
	}
	return at.service == "" || sameBackends(old.Backend, a.Backend) ||
		!p.takenServices[at.service] && !p.busyServices[at.service] && p.switchesBackend(old)
}

// switchesBackend reports whether the goal changes nothing about an old route but where its service points.
func (p *planner) switchesBackend(old *kongstate.Route) bool {
	a, at := p.arrivalByID[*old.ID], ids{*old.ID, serviceID(old)}
	return a != nil && isLive(old, a.Route, serviceID(a.Route)) && p.inEveryPluginTable(a, at) && !p.holdsOthersRequests(a.version)
}

// mayOpen reports whether every worker would serve an arrival rightly under some ids.
func (p *planner) mayOpen(a *arrival, at ids) bool {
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
	oneByOne := p.Database && len(p.routeTable(a.version)) > 1 && p.routeTable(a.version).mayServe()
	return a.Blocked != nil || !oneByOne && !p.replaces(a, func(old *version) bool { return !old.Proxies() && !p.isClosed(old) })
}

// replaces reports whether an arrival may take requests from an old route that passes a test.
func (p *planner) replaces(a *arrival, test func(*version) bool) bool {
	return slices.ContainsFunc(a.claims, func(c *claim) bool {
		return p.present.anyOverlap(c, func(old *claim) bool { return test(old.route) })
	})
}

// obstacles says what keeps an arrival from overwriting the old routes with its id. Either their claims
// need a twin to take them over, or it is enough to wait for other routes.
func (p *planner) obstacles(a *arrival) (needsTwin, waits bool) {
	if p.swapsRouter() {
		return false, false
	}
	for _, old := range p.departuresByID[*a.ID] {
		for _, c := range old.claims {
			next := a.find(c, p.wanted)
			switch {
			case next != nil && leavesNoGap(c, next):
				waits = waits || p.uncoversOthers(c)
			case p.uncoversOthers(c):
				return true, false
			case len(p.wanted.byMatch[c.Match]) > 0:
				needsTwin = needsTwin || !p.hasOtherHolder(c)
			default:
				needsTwin = needsTwin || p.awaitsArrival(c, a.version)
			}
		}
	}
	return needsTwin, waits
}

// leavesNoGap reports whether Kong adds one claim of a route no later than it drops another. It
// overwrites a route's parts in their order, and then removes those that are left over.
func leavesNoGap(dropped, added *claim) bool {
	return added.Part <= dropped.Part || dropped.Part == 0
}

// hasOtherHolder reports whether every router has the goal's version of a claim under another id.
func (p *planner) hasOtherHolder(c *claim) bool {
	return slices.ContainsFunc(p.wanted.byMatch[c.Match], func(next *claim) bool {
		return slices.ContainsFunc([]string{*next.route.ID, p.twinIDs(next.route).route}, func(id string) bool {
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
		if _, asked := p.knownFields[field]; !asked {
			reads := func(c router.Claim) bool { return slices.Contains(c.Fields(), field) }
			p.knownFields[field] = lo.EveryBy(p.Configs, func(config *Entities) bool {
				return slices.ContainsFunc(config.Routes, func(r *kongstate.Route) bool { return slices.ContainsFunc(router.Claims(r, p.Flavor), reads) })
			})
		}
		return p.knownFields[field]
	})
}

// orderOverlaps holds back each arrival that would take the requests of another, with a higher
// priority, which a router may not have yet. A stand-in keeps that one's place while it waits.
func (p *planner) orderOverlaps() {
	for _, a := range p.arrivals {
		if slices.ContainsFunc(a.claims, func(low *claim) bool { return p.waitsFor(low, anyRoute) }) {
			a.liveAt = ids{}
		}
	}
	serving := sync.OnceValue(func() claimSet {
		routes := slices.Clone(p.departures)
		for _, route := range p.last.Routes {
			routes = append(routes, p.newVersion(p.last, route))
		}
		return newClaimSet(slices.DeleteFunc(routes, p.isClosed))
	})
	for _, a := range lo.Reject(p.arrivals, func(a *arrival, _ int) bool { return a.isLive() }) {
		for _, high := range a.claims {
			if p.isEstablished(high, high.Priority) || !p.wanted.anyOverlap(high, func(low *claim) bool { return p.steals(low, high) && p.opens(low) }) {
				continue
			}
			// A stand-in spares a push, so it must fail no request that is served today. But two routes
			// that each have a path above one of the other's would wait for each other for ever without one.
			if !serving().anyOverlap(high, func(old *claim) bool { return old.Priority < high.Priority }) ||
				!p.waitsFor(high, anyRoute) && p.reaches(a.version, a.version, map[*version]bool{}) {
				p.addStandIn(p.alone(high))
			}
		}
	}
}

func anyRoute(*version) bool { return true }

// waitsFor reports whether a wanted claim is held back for one of a route that passes a test.
func (p *planner) waitsFor(low *claim, test func(*version) bool) bool {
	return p.opens(low) && p.wanted.anyOverlap(low, func(high *claim) bool { return p.steals(low, high) && test(high.route) })
}

// reaches reports whether one arrival waits for another, perhaps through further ones.
func (p *planner) reaches(from, to *version, seen map[*version]bool) bool {
	seen[from] = true
	return slices.ContainsFunc(from.claims, func(low *claim) bool {
		return p.waitsFor(low, func(next *version) bool { return next == to || !seen[next] && p.reaches(next, to, seen) })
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

// steals reports whether one wanted claim could get the requests of another that it overlaps.
func (p *planner) steals(low, high *claim) bool {
	return low.Priority < high.Priority && !p.interchangeable(low.route, high.route) &&
		!p.isEstablished(high, low.Priority+1) && !p.overtakes(low.route, high.route)
}

// opens reports whether a wanted claim lets requests go anywhere, or past any plugin, that the stored router does not.
func (p *planner) opens(c *claim) bool {
	return !slices.ContainsFunc(p.present.byMatch[c.Match], func(old *claim) bool {
		return old.route.config == p.last && old.Priority == c.Priority &&
			(p.isClosed(c.route) || !p.isClosed(old.route) && hasSameBackends(old.route, c.route) && !p.losesGuards(old.route, c.route))
	})
}

// holdsOthersRequests reports whether a route may still get requests that the goal gives to an arrival above it.
func (p *planner) holdsOthersRequests(v *version) bool {
	return slices.ContainsFunc(v.claims, func(low *claim) bool {
		return p.wanted.anyOverlap(low, func(high *claim) bool { return p.steals(low, high) && !p.covers(high.route, v) })
	})
}

// writeArrivals serves the arrivals that have a place, and has the workers load a better one for each.
func (p *planner) writeArrivals() {
	for _, a := range p.arrivals {
		if at := a.liveAt; at.service == serviceID(a.Route) {
			delete(p.takenServices, at.service)
		}
		if a.liveAt.route == *a.ID {
			delete(p.takenRoutes, *a.ID)
		}
	}
	for _, a := range p.arrivals {
		next := ids{*a.ID, serviceID(a.Route)}
		if a.liveAt == next {
			continue
		}
		twin := p.twinIDs(a.version)
		if p.takenRoutes[next.route] {
			next.route = twin.route
		}
		if p.takenServices[next.service] {
			next.service = twin.service
		}
		if a.isLive() {
			p.addRoute(a.Route, a.liveAt.route, p.serviceFor(a.Route, a.liveAt.service))
			p.addInstances(p.routeTable(a.version), a.liveAt)
		}
		if p.routes[next.route] == nil {
			p.addRoute(a.Route, next.route, p.parkingService(a.Route))
		}
		p.serviceFor(a.Route, next.service)
		p.addInstances(p.routeTable(a.version), next)
	}
	p.moveOffTakenUpstreams()
}
