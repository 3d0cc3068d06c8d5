package kongstate

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// LeftOut marks a match that is declared and that Kong will not have. Rendered from a guess, it would take
// requests from other namespaces. So it blocks its fallbacks instead: the routes of its own namespace
// that would serve its requests without its plugins.
type LeftOut struct {
	// Lost counts the criteria that the route lacks. They would have ranked it higher.
	Lost annotations.Criteria
	// StandIn is a route that takes the match's requests in Kong, at a lower rank. The routes below that are safe.
	StandIn *Route
	// BlockedPrefix is a prefix that a blocked route takes in its place, if any. Wider prefixes are then safe.
	BlockedPrefix string
	// AnyHost says that nothing is known of the hosts that were meant.
	AnyHost bool
	// HostsOnly says that the route's rules are in effect, in their order, on its other hosts.
	HostsOnly bool
}

// AddLeftOut notes a route that Kong will not have. Its match need not be one that Kong accepts, and if its paths
// are a guess, it is on the wide side.
func (t *Traffic) AddLeftOut(route Route) {
	route.LeftOut = cmp.Or(route.LeftOut, &LeftOut{})
	route.Name = cmp.Or(route.Name, &route.Field) // Names settle the last ties.
	t.LeftOut = append(t.LeftOut, &route)
}

// AddLostHosts notes that a route is left out for some hosts, or with nil for unknown ones.
func (t *Traffic) AddLostHosts(route Route, hosts []string) {
	route.LeftOut = &LeftOut{Lost: lo.FromPtr(route.LeftOut).Lost, AnyHost: hosts == nil, HostsOnly: route.IsGatewayAPI()}
	if hosts == nil {
		hosts = []string{""}
	}
	for _, alike := range lo.PartitionBy(hosts, kongspec.HostRank) {
		route.Hosts = lo.ToSlicePtr(lo.Compact(alike))
		t.AddLeftOut(route)
	}
}

// AddWidened adds a blocked route that could not get some of its criteria. It gives way to every route
// with its remaining match, and ranks below some that it should beat, so its full match is left out too.
func (t *Traffic) AddWidened(route *Route, lost annotations.Criteria) {
	route.Claim = Widened
	switch leftOut := *route; {
	case route.LeftOut != nil:
		route.LeftOut = &LeftOut{Lost: lost, AnyHost: route.LeftOut.AnyHost}
	case route.IsGatewayAPI():
		leftOut.LeftOut = &LeftOut{Lost: lost, StandIn: route}
		t.AddLeftOut(leftOut)
	default:
		for _, path := range route.Match.Paths {
			for _, form := range path.Forms {
				leftOut := *route
				leftOut.LeftOut = &LeftOut{Lost: lost, BlockedPrefix: form.Start}
				leftOut.KeepPaths(func(_ PathMatch, other PathForm) bool { return other == form })
				t.AddLeftOut(leftOut)
			}
		}
	}
	t.Routes = append(t.Routes, route)
}
