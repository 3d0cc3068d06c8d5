package kongstate

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/store"
)

// crowd sorts the routes of one rival. Thousands may share a path, and as many others meet them, so
// each of those is shown only the few that decide its case.
type crowd struct {
	sorted int
	// ordinary is one whose priority does not overflow. The other fields hold the rest.
	ordinary *Route
	// gateways are a Gateway's own. The fields below hold those of tenants.
	gateways []*Route
	// oldest holds the oldest of all, and the oldest outside its namespace.
	oldest [2]*Route
	// byAge holds, oldest first, those not known to be intruders.
	byAge []*Route
	peers map[string]*peers
}

// peers are the routes of one namespace.
type peers struct {
	// open lacks those of all that are known to be blocked.
	all, open, boosters []*Route
}

func byAge(x, y *Route) int { return store.CompareAge(x.Source, y.Source) }

func (r *rival) sorted() *crowd {
	if r.crowd == nil {
		r.crowd = &crowd{peers: map[string]*peers{}}
	}
	for _, route := range r.routes[r.crowd.sorted:] {
		r.crowd.add(route)
	}
	r.crowd.sorted = len(r.routes)
	return r.crowd
}

func (c *crowd) add(route *Route) {
	namespace := route.Source.Namespace
	switch {
	case kindsOf(route) <= maxKinds:
		c.ordinary = route
		return
	case route.Source.Type == store.Gateways.Kind:
		c.gateways = append(c.gateways, route)
		return
	case c.oldest[0] == nil || byAge(route, c.oldest[0]) < 0:
		if c.oldest[0] != nil && c.oldest[0].Source.Namespace != namespace {
			c.oldest[1] = c.oldest[0]
		}
		c.oldest[0] = route
	case c.oldest[0].Source.Namespace != namespace && (c.oldest[1] == nil || byAge(route, c.oldest[1]) < 0):
		c.oldest[1] = route
	}
	at, _ := slices.BinarySearchFunc(c.byAge, route, byAge)
	c.byAge = slices.Insert(c.byAge, at, route)
	if c.peers[namespace] == nil {
		c.peers[namespace] = &peers{}
	}
	if own := c.peers[namespace]; route.Booster {
		own.boosters = append(own.boosters, route)
	} else {
		own.all, own.open = append(own.all, route), append(own.open, route)
	}
}

func (r *ranker) isIntruder(route *Route) bool { return r.intruders[route] != nil }

// strangers returns a rival's overflowing routes of other namespaces: an older one, and the newer ones.
func (r *ranker) strangers(route *Route, rival *rival) (found []*Route) {
	c := rival.sorted()
	if older, exists := lo.Find(c.oldest[:], func(other *Route) bool { return other != nil && route.isNewcomerTo(other) }); exists {
		found = append(found, older)
	}
	if c.oldest[1] == nil && c.peers[route.Source.Namespace] != nil {
		return found
	}
	at, _ := slices.BinarySearchFunc(c.byAge, route, byAge)
	c.byAge = c.byAge[:at+len(slices.DeleteFunc(c.byAge[at:], r.isIntruder))]
	for _, other := range c.byAge[at:] {
		if other.isNewcomerTo(route) {
			found = append(found, other)
		}
	}
	return found
}

// decisive returns routes for which settleOverflow does as it would for all of a rival's.
func (r *ranker) decisive(route *Route, rival *rival) []*Route {
	if len(rival.routes) == 1 || route.Source.Type == store.Gateways.Kind {
		return rival.routes
	}
	found, c := r.strangers(route, rival), rival.sorted()
	if c.ordinary != nil {
		found = append(found, c.ordinary)
	}
	if own := c.peers[route.Source.Namespace]; own != nil {
		if route.Backend == nil || r.isProtected(route) {
			own.open = slices.DeleteFunc(own.open, func(other *Route) bool { return other.Blocked != nil || r.isIntruder(other) })
			found = append(found, own.open...)
		}
		for len(own.all) > 0 && r.isIntruder(own.all[len(own.all)-1]) {
			own.all = own.all[:len(own.all)-1]
		}
		found = slices.Concat(found, own.boosters, lo.Subset(own.all, -1, 1))
	}
	return append(found, c.gateways...)
}
