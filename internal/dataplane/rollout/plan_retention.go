package rollout

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// keepWhatOldRoutersNeed adds the upstreams, certificates and plugins of routes that a worker may still have.
func (p *planner) keepWhatOldRoutersNeed() {
	for _, old := range p.outgoing {
		continues := isLive(p.liveRoute(*old.ID), old.Route, serviceID(old.Route))
		if old.Proxies() && (continues || p.takenUpstreams[lo.FromPtr(old.Backend.Host)] || len(p.successors(old)) > 0) {
			p.keepUpstream(old)
		}
		p.keepPluginsIfNeeded(old, continues)
		if p.isReassigned(old) {
			p.getsOthersRequests[*old.ID] = true
			p.reassigned[*old.ID] = p.reassigned[*old.ID] || !p.covers(p.incomingByID[*old.ID].routeVersion, old) && len(p.successors(old)) > 0
			// While a new plugin is withheld, the stored plugin that it replaces must stay.
			p.keepPlugins(p.outgoingByID[*old.ID][0], func(i *kongstate.Instance) bool { return !isFilter(i.Plugin) })
		}
	}
	p.withholdEarlyPlugins()
}

// keepPluginsIfNeeded keeps an old route's plugins where the goal drops them, unless that is meant for all the requests that the route gets.
func (p *planner) keepPluginsIfNeeded(old *routeVersion, continues bool) {
	next := p.liveRoute(*old.ID)
	edited := continues && !p.closing[*old.ID] || p.isEdited(old) && !p.isTaken(slot{route: *old.ID, service: serviceID(old.Route)})
	exposed := p.meetsLaterPlugins(old.config)
	switch {
	case p.isClosed(old):
		if exposed {
			p.keepClosed(old, next)
		}
	case p.closing[*old.ID] || (exposed || !p.swapsRouter() && next != nil) && p.holdsOthersRequests(old):
		p.keepPlugins(old, func(i *kongstate.Instance) bool { return !edited || !isFilter(i.Plugin) || isClosing(i) })
		if continues && !p.swapsRouter() {
			p.getsOthersRequests[*old.ID], p.getsOthersRequests[serviceID(old.Route)] = true, true
		}
	case exposed && !edited:
		// What is only there for earlier routes must not be passed on for as long as routes go.
		p.keepPlugins(old, func(i *kongstate.Instance) bool { return !old.config.leftovers[slotOf(i)] })
	}
}

// keepClosed lets no new plugin answer at a closed route that an old router has, without its service's plugins or for another route.
func (p *planner) keepClosed(old *routeVersion, next *kongstate.Route) {
	reopens := next != nil && next.Proxies() && !p.closing[*old.ID]
	if reopens || p.holdsOthersRequests(old) {
		p.mustNotAnswer[*old.ID] = true
	}
	// While such a plugin is withheld, requests still reach the backend, and need the plugins that guard it.
	if stored := p.outgoingByID[*old.ID][0]; reopens && !p.isClosed(stored) && p.table(p.goal, *old.ID, serviceID(next)).mayServe() {
		p.keepPlugins(stored, func(i *kongstate.Instance) bool { return !isFilter(i.Plugin) })
	}
}

func (p *planner) keepPlugins(old *routeVersion, wanted func(*kongstate.Instance) bool) {
	at := ids{*old.ID, serviceID(old.Route)}
	// If the route has been blocked since, the plugins that close it replace those that the route has lost.
	tables := append(p.tablesOf(old), p.table(p.last, at.route, "").closing())
	// A plugin that answers must not do so in place of request-termination, nor without its service's plugins.
	live := p.liveRoute(at.route)
	if live != nil && (live.Blocked != nil || serviceID(live) != at.service) || p.closing[at.route] && !tables[0].mayServe() && !tables[1].mayServe() {
		tables[2] = lo.OmitBy(tables[2], func(_ tableSlot, i *kongstate.Instance) bool { return kongspec.MayAnswer(i.Plugin.Type) })
	}
	serves := isLive(live, old.Route, at.service)
	for _, plugins := range tables {
		for _, instance := range plugins {
			s := slotOf(instance)
			if serves {
				delete(p.leftovers, s)
			}
			// What an earlier push has removed stays removed.
			if p.hasInstance(s) || !wanted(instance) || p.last.bySlot()[s] == nil || !p.hasCaller(instance) {
				continue
			}
			if instance.Route != nil && p.route(at.route) == nil {
				p.addRoute(old.Route, at.route, p.disabledService(old.Route))
			}
			if instance.Service != nil && p.service(at.service) == nil {
				p.addOldService(old.Backend)
			}
			p.leftovers[s] = !serves
			p.addInstance(instance, at)
		}
	}
}

// isReassigned reports whether an earlier push has given the id of an old route to a live route with other requests or another service.
func (p *planner) isReassigned(old *routeVersion) bool {
	a := p.incomingByID[*old.ID]
	return a != nil && a.Proxies() && a.liveAt.route == *old.ID && isLive(p.last.routeByID()[*old.ID], a.Route, a.liveAt.service) &&
		p.meetsLaterPlugins(old.config) && !p.isClosed(old) && (!p.covers(a.routeVersion, old) || serviceID(old.Route) != a.liveAt.service)
}

// withholdEarlyPlugins leaves plugins as they are stored where a change would reach requests that it is not meant for.
func (p *planner) withholdEarlyPlugins() {
	for _, s := range slices.Concat(lo.Keys(p.instances), lo.Keys(p.goal.bySlot())) {
		// A new plugin must not answer without the plugins of its route's service, nor for another route.
		answersEarly := p.mustNotAnswer[s.route] && kongspec.MayAnswer(s.pluginType) ||
			p.getsOthersRequests[cmp.Or(s.route, s.service, global)] && kongspec.ReplacesBackend(s.pluginType)
		// New credentials do not wait, so neither do the plugins that restrict them.
		reachesOthers := p.reassigned[s.route] && s.caller == "" && s.pluginType != "acl"
		if !answersEarly && !reachesOthers {
			continue
		}
		stored, wanted := p.last.bySlot()[s], p.goal.bySlot()[s]
		keepsFilter := reachesOthers && stored != nil && wanted != nil && isFilter(stored) && !p.sameSettings(p.last.isReadBack(), stored, wanted)
		if stored == nil || keepsFilter {
			p.withheld[s] = true
			delete(p.instances, s)
		}
		if keepsFilter {
			p.addInstance(p.table(p.last, s.route, s.service)[tableSlot{s.pluginType, "", s.service != ""}], ids{s.route, s.service})
		}
	}
}
