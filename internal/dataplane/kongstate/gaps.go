package kongstate

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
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
	route.Gap = &Gap{Lost: lo.FromPtr(route.Gap).Lost, AnyHost: hosts == nil, HostsOnly: route.Matches != nil}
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
	case route.Matches != nil:
		gap.Gap = &Gap{Lost: lost, StandIn: route}
		b.AddGap(gap)
	default:
		gap.declaredPaths = route.Paths
		for _, path := range route.Paths {
			gap.Paths, gap.Gap = []*string{path}, &Gap{Lost: lost, Blocked: startOf(*path)}
			b.AddGap(gap)
		}
	}
	b.AddRoute(route)
}

// closeGaps blocks the fallbacks of all gaps, and returns the routes.
func (b *Builder) closeGaps(oldestFirst []*Route) []*Route {
	b.blockDisabled(oldestFirst)
	b.blockStreamFallbacks(oldestFirst)
	// Rules that share a backend share a Kong route. Only those that are fallbacks are closed.
	closed := map[*Route]map[int]*findings.Finding{}
	for _, f := range b.fallbacks(oldestFirst, b.gaps) {
		if f.route.Matches == nil {
			b.blockFallback(f)
		} else if causes := closed[f.route]; causes[f.match.Order] == nil {
			put(&causes, f.match.Order, b.reportFallback(f))
			closed[f.route] = causes
		}
	}
	if len(closed) == 0 {
		return oldestFirst
	}
	return lo.FlatMap(oldestFirst, func(route *Route, _ int) []*Route { return blockMatches(route, closed[route]) })
}

// blockMatches blocks those of a route's matches that have a cause, in a route of their own if others remain.
func blockMatches(route *Route, causes map[int]*findings.Finding) []*Route {
	if causes == nil {
		return []*Route{route}
	}
	closed, open := lo.FilterReject(route.pathMatches(), func(match PathMatch, _ int) bool { return causes[match.Order] != nil })
	if len(open) == 0 {
		route.Block(causes[closed[0].Order])
		return []*Route{route}
	}
	blocked := new(*route)
	blocked.Name, blocked.ID, blocked.Field = new(*route.Name+"~closed"), nil, closed[0].Field
	blocked.Block(causes[closed[0].Order])
	blocked.keepMatches(closed)
	route.keepMatches(open)
	return []*Route{route, blocked}
}

func (r *Route) keepMatches(paths []PathMatch) {
	r.Matches, r.Paths = &Matches{Paths: paths, Headers: r.Matches.Headers, Queries: r.Matches.Queries}, nil
	r.addPaths()
}

// blockFallbacks is for the routes that are left out once ranking has begun. oldestFirst may hold them too.
func (b *Builder) blockFallbacks(oldestFirst, leftOut []*Route) {
	for _, f := range b.fallbacks(oldestFirst, leftOut) {
		b.blockFallback(f)
	}
}

func (b *Builder) blockFallback(f fallback) {
	if f.route.Blocked == nil {
		f.route.Block(b.reportFallback(f))
	}
}

func (b *Builder) reportFallback(f fallback) *findings.Finding {
	owner := f.leftOut.Source.String()
	if f.leftOut.Source == f.route.Source {
		owner = f.leftOut.Field
	}
	return b.Report(f.route.Source, findings.Errorf(findings.UnsupportedValue,
		"it is closed, because it would serve the requests of %s without their plugins", owner).At(cmp.Or(f.match.Field, f.route.Field)).
		Naming(f.leftOut.Source.Ref).WithHint("%s has a match that is not in effect; mend that first", owner))
}

// blockDisabled keeps in Kong the routes of a disabled service that would have a fallback.
func (b *Builder) blockDisabled(oldestFirst []*Route) {
	disabled := lo.Filter(oldestFirst, func(route *Route, _ int) bool { return route.isDisabled() })
	for _, f := range append(b.fallbacks(oldestFirst, disabled), b.streamFallbacks(oldestFirst, disabled)...) {
		f.leftOut.Block(b.Report(f.leftOut.Source, findings.Warningf(findings.NoBackend,
			"its service is disabled, so it is blocked: a wider route would serve its requests without its plugins").At(f.leftOut.Field)))
	}
}

// blockStreamFallbacks also covers the TLSRoutes with wildcards, because Kong ranks all wildcards alike.
func (b *Builder) blockStreamFallbacks(routes []*Route) {
	for _, f := range b.streamFallbacks(routes, b.gaps) {
		b.blockFallback(f)
	}
	wildcards := lo.Filter(routes, func(route *Route, _ int) bool {
		return route.Source.Type == store.TLSRoutes.Kind && slices.ContainsFunc(route.SNIs, isWide)
	})
	for _, f := range b.streamFallbacks(wildcards, wildcards) {
		f.route.Block(b.Report(f.route.Source, findings.Errorf(findings.UnsupportedValue,
			"it is closed, because Kong cannot rank it below the narrower wildcard of %s, whose plugins it lacks", f.leftOut.Source.Ref).At(f.route.Field)))
	}
}
