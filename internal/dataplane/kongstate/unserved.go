package kongstate

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Gap marks a match that is declared and that Kong will not have. Rendered from a guess, it would take
// requests from other namespaces. So it blocks its fallbacks instead: the routes of its own namespace
// that would serve its requests without its plugins.
type Gap struct {
	// Lost counts the criteria that the route lacks. They would have ranked it higher.
	Lost annotations.Criteria
	// StandIn is a route that takes the match's requests in Kong, at a lower rank. The routes below that are safe.
	StandIn *Route
	// Blocked is a prefix that a blocked route takes in its place, if any. Wider prefixes are then safe.
	Blocked string
	// AnyHost says that nothing is known of the hosts that were meant.
	AnyHost bool
	// HostsOnly says that the route's rules are in effect, in their order, on its other hosts.
	HostsOnly bool
}

// AddGap adds a route only as a Gap. Its match need not be one that Kong accepts, and if its paths
// are a guess, it is on the wide side.
func (b *Traffic) AddGap(route Route) {
	route.Gap = cmp.Or(route.Gap, &Gap{})
	route.Name = cmp.Or(route.Name, &route.Field) // Names settle the last ties.
	b.Gaps = append(b.Gaps, &route)
}

// AddLostHosts adds the gaps of a route that is not served for some hosts, or with nil for unknown ones.
func (b *Traffic) AddLostHosts(route Route, hosts []string) {
	route.Gap = &Gap{Lost: lo.FromPtr(route.Gap).Lost, AnyHost: hosts == nil, HostsOnly: route.IsGatewayAPI()}
	if hosts == nil {
		hosts = []string{""}
	}
	for _, alike := range lo.PartitionBy(hosts, kongspec.HostRank) {
		route.Hosts = lo.ToSlicePtr(lo.Compact(alike))
		b.AddGap(route)
	}
}

// AddWidened adds a blocked route that could not get some of its criteria. It gives way to every route
// with its remaining match, and ranks below some that it should beat, so it is a gap too.
func (b *Traffic) AddWidened(route *Route, lost annotations.Criteria) {
	route.Claim = Widened
	switch gap := *route; {
	case route.Gap != nil:
		route.Gap = &Gap{Lost: lost, AnyHost: route.Gap.AnyHost}
	case route.IsGatewayAPI():
		gap.Gap = &Gap{Lost: lost, StandIn: route}
		b.AddGap(gap)
	default:
		for _, path := range route.Match.Paths {
			for _, form := range path.Forms {
				gap := *route
				gap.Gap = &Gap{Lost: lost, Blocked: form.Start}
				gap.KeepPaths(func(_ PathMatch, other PathForm) bool { return other == form })
				b.AddGap(gap)
			}
		}
	}
	b.AddRoute(route)
}
