package diff

import (
	"fmt"
	"reflect"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// twins holds, for each route that is on both sides, the same route on the other side.
type twins map[*kongstate.Route]*kongstate.Route

// pairRoutes goes by object and match before it goes by name, since a name may hold a rule's index.
func pairRoutes(before, after []*kongstate.Route) twins {
	pairs := make(twins, len(before)+len(after))
	single := func(route *kongstate.Route, _ int) bool { return pairs[route] == nil }
	pairBy := func(key func(*kongstate.Route) string, fits func(old, now *kongstate.Route) bool) {
		candidates := lo.KeyBy(lo.Filter(before, single), key)
		for _, now := range lo.Filter(after, single) {
			if old := candidates[key(now)]; old != nil && pairs[old] == nil && fits(old, now) {
				pairs[old], pairs[now] = now, old
			}
		}
	}
	name := func(route *kongstate.Route) string { return *route.Name }
	pairBy(name, sameMatch)
	pairBy(func(route *kongstate.Route) string { return route.Source.String() + string(encode(matchOf(route))) }, sameMatch)
	pairBy(name, func(_, _ *kongstate.Route) bool { return true })
	return pairs
}

func matchOf(r *kongstate.Route) kong.Route {
	return kong.Route{Hosts: r.Hosts, Paths: r.Paths, Methods: r.Methods, Headers: r.Headers, SNIs: r.SNIs, Expression: r.Expression}
}

func sameMatch(a, b *kongstate.Route) bool { return reflect.DeepEqual(matchOf(a), matchOf(b)) }

// keepsRequests reports whether a route has a twin that matches the same requests with the same rank.
func (t twins) keepsRequests(route *kongstate.Route) bool {
	twin := t[route]
	return twin != nil && sameMatch(route, twin) &&
		lo.FromPtr(route.RegexPriority) == lo.FromPtr(twin.RegexPriority) && lo.FromPtr(route.Priority) == lo.FromPtr(twin.Priority)
}

// counterparts returns the other routes that get a route's requests on the other side.
func (t twins) counterparts(route *kongstate.Route, here, there side) (others []*kongstate.Route) {
	if t.keepsRequests(route) {
		return nil
	}
	for _, request := range here.router().Samples(route) {
		if other, found := lo.First(there.router().Match(request)); found && other != t[route] {
			others = append(others, other)
		}
	}
	return others
}

// handover is the route that had some requests, and another that has them now.
type handover struct{ before, after *kongstate.Route }

func (c *comparison) compareRoutes() {
	pairs := pairRoutes(c.before.State.Routes, c.after.State.Routes)
	var handovers []handover
	for _, old := range c.before.State.Routes {
		if pairs[old] == nil && !old.PriorityCopy {
			c.addOn(old, Change{Kind: Removed, Subject: "route", Outage: !effect.Blocked(old) && !c.isStillServed(old)})
		}
		for _, heir := range pairs.counterparts(old, c.before, c.after) {
			handovers = append(handovers, handover{old, heir})
		}
	}
	for _, now := range c.after.State.Routes {
		switch old := pairs[now]; {
		case now.PriorityCopy: // The route that it copies speaks for it.
		case old == nil:
			c.addRoute(now)
		default:
			c.compareRoute(old, now)
		}
		for _, former := range pairs.counterparts(now, c.after, c.before) {
			handovers = append(handovers, handover{former, now})
		}
	}
	for _, h := range lo.Uniq(handovers) {
		if h.before.Source.Ref != h.after.Source.Ref {
			c.addOn(h.before, Change{Kind: Rerouted, Subject: "requests", Detail: fmt.Sprintf("some or all now go to %s (%s)",
				effect.Describe(h.after).Match, h.after.Source.Ref)})
		}
		if !effect.Blocked(h.after) && lo.Some(backendsOf(h.before), backendsOf(h.after)) {
			c.comparePlugins(h.before, h.after)
		}
	}
}

// isStillServed reports whether every sample of a removed route's requests still reaches one of its backends.
func (c *comparison) isStillServed(old *kongstate.Route) bool {
	samples := c.before.router().Samples(old)
	for _, request := range samples {
		heir, found := lo.First(c.after.router().Match(request))
		if !found || effect.Blocked(heir) || !lo.Some(backendsOf(old), backendsOf(heir)) {
			return false
		}
	}
	return len(samples) > 0
}
