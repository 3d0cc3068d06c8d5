package kongstate

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// fallback is a route that would serve requests of one that is left out, without its plugins.
type fallback struct {
	route, leftOut *Route
	// match is the one at fault, in a Gateway API route.
	match PathMatch
}

func namespaceOf(route *Route) string { return route.Source.Namespace }

// fallbacks finds them for HTTP routes, each within its namespace.
func (b *Builder) fallbacks(oldestFirst, leftOut []*Route) []fallback {
	protected := lo.Filter(leftOut, func(route *Route, _ int) bool { return !route.IsStream() && b.isProtected(route) })
	if len(protected) == 0 {
		return nil
	}
	s := &fallbackSearch{Builder: b, isLeftOut: lo.Keyify(leftOut), settled: map[*Route]bool{}}
	byNamespace := lo.GroupBy(oldestFirst, namespaceOf)
	for _, lost := range lo.PartitionBy(protected, namespaceOf) {
		served := lo.Filter(byNamespace[namespaceOf(lost[0])], func(route *Route, _ int) bool { return !lo.HasKey(s.isLeftOut, route) && b.mayServe(route) })
		s.searchNamespace(served, lost)
	}
	return s.found
}

type fallbackSearch struct {
	*Builder
	isLeftOut map[*Route]struct{}
	// settled holds the routes of which every match is a fallback already.
	settled map[*Route]bool
	found   []fallback
}

// searchNamespace goes through the matches lowest first, so that each lost one meets those below it.
func (s *fallbackSearch) searchNamespace(oldestFirst, leftOut []*Route) {
	anyHost, leftOut := lo.FilterReject(leftOut, func(route *Route, _ int) bool { return lo.FromPtr(route.Gap).AnyHost })
	// Age settles a tie for a Gateway API route. For any other, Kong may pick either, so its gap counts as the oldest.
	ranked, oldest := lo.FilterReject(leftOut, func(route *Route, _ int) bool { return route.Matches != nil || route.Gap == nil })
	ranked = append(ranked, oldestFirst...)
	slices.SortStableFunc(ranked, byAge)
	// Copies on an isolated host rank below all else there.
	copies, others := lo.FilterReject(contendersOf(append(oldest, ranked...), always), func(c *contender, _ int) bool {
		return c.route.Booster && !lo.HasKey(s.isLeftOut, c.route)
	})
	below, everywhere := rivalIndex{}, rivalIndex{}
	for _, c := range slices.Concat(copies, others) {
		for _, at := range lo.CrossJoin2(c.hosts, c.match.Forms) {
			host, form := bareHost(*at.A), at.B
			if lo.HasKey(s.isLeftOut, c.route) {
				for pattern := range coveringInKong(host) {
					s.search(below, c, pattern, form)
				}
				continue
			}
			below.add(host, form, rival{routes: []*Route{c.route}})
			if len(anyHost) > 0 {
				everywhere.add("", form, rival{routes: []*Route{c.route}})
			}
		}
	}
	for _, c := range contendersOf(anyHost, always) {
		for _, form := range c.match.Forms {
			s.search(everywhere, c, "", form)
		}
	}
}

// search notes the routes on a host pattern that would get the requests for one path of a lost match.
func (s *fallbackSearch) search(index rivalIndex, lost *contender, pattern string, form PathForm) {
	if lo.FromPtr(lost.route.Gap).Lost.Path && form.Text == ExactForm("/").Text {
		form = PrefixForm("/") // The path may be only the default for one that cannot be read.
	}
	var floor uint64
	if standIn := lo.FromPtr(lost.route.Gap).StandIn; standIn != nil {
		floor = standIn.precedenceOn(*lost.hosts[0], form.Text)
	}
	// Thousands of routes may share a directory, so most are told apart by this alone.
	start := startOf(form.Text)
	sharesStart := func(path *string) bool {
		other := startOf(*path)
		return strings.HasPrefix(start, other) || strings.HasPrefix(other, start)
	}
	for rivals := range index.overlapping(pattern, form) {
		for _, route := range rivals.routes {
			// Each route of a disabled service has to learn whether it has a fallback.
			if s.settled[route] && !lost.route.isDisabled() || !slices.ContainsFunc(orAnything(route.Paths), sharesStart) ||
				!mayGetRequests(lost.route, route) || !s.protects(lost.route, route) {
				continue
			}
			for _, match := range route.pathMatches() {
				precedence := precedenceOf(route, pattern, match)
				isBetween := floor <= precedence && precedence <= lost.precedence || route.Booster || lo.FromPtr(lost.route.Gap).AnyHost
				if isBetween && slices.ContainsFunc(match.Forms, func(other PathForm) bool { return lost.losesTo(form, route, other.Text) }) {
					s.found = append(s.found, fallback{route, lost.route, match})
					s.settled[route] = route.Matches == nil || len(route.Matches.Paths) == 1
				}
			}
		}
	}
}

// precedenceOn returns the precedence of the route's best match that has a Kong path.
func (r *Route) precedenceOn(host, path string) (precedence uint64) {
	for _, match := range r.pathMatches() {
		if slices.ContainsFunc(match.Forms, func(form PathForm) bool { return form.Text == path }) {
			precedence = max(precedence, precedenceOf(r, host, match))
		}
	}
	return precedence
}

// losesTo reports whether a route's path may get a request for one path of a lost match.
func (c *contender) losesTo(form PathForm, route *Route, path string) bool {
	// Kong ranks more criteria and regular expressions above the blocked prefix, however wide they are.
	isPattern := !isPrefix(&path) && !matchesOnePath(path)
	passesBlocked := strings.HasPrefix(startOf(path), lo.FromPtr(c.route.Gap).Blocked) || shapeOf(route) != "" || isPattern
	return passesBlocked && pathsOverlap(form.Text, path)
}

// pathsOverlap reports whether two Kong paths may match one request.
func pathsOverlap(a, b string) bool {
	x, y := startOf(a), startOf(b)
	return x == y || strings.HasPrefix(x, y) && !matchesOnePath(b) || strings.HasPrefix(y, x) && !matchesOnePath(a)
}

func matchesOnePath(path string) bool { return path == ExactForm(startOf(path)).Text }

func mayGetRequests(lost, route *Route) bool {
	if lo.FromPtr(lost.Gap).HostsOnly && lost.Source == route.Source {
		return false
	}
	return !differInMethod(lost, route) && cmp.Or(lost.Schemes, AnyScheme)&cmp.Or(route.Schemes, AnyScheme) != 0
}

// streamFallbacks is fallbacks for the routes that match connections.
func (b *Builder) streamFallbacks(routes, leftOut []*Route) (found []fallback) {
	streams := sync.OnceValue(func() map[string][]*Route {
		return lo.GroupBy(lo.Filter(routes, func(route *Route, _ int) bool { return route.IsStream() }), namespaceOf)
	})
	for _, lost := range leftOut {
		if !lost.IsStream() || !b.isProtected(lost) {
			continue
		}
		for _, route := range streams()[namespaceOf(lost)] {
			if route != lost && b.mayServe(route) && getsConnections(lost, route) && b.protects(lost, route) {
				found = append(found, fallback{route: route, leftOut: lost})
			}
		}
	}
	return found
}

// getsConnections reports whether a route may match a connection that a lost one does, and is not the more specific.
func getsConnections(lost, route *Route) bool {
	isUDP := func(r *Route) bool { return *r.Protocols[0] == "udp" }
	samePort := func(own *kong.CIDRPort) bool {
		return slices.ContainsFunc(route.Destinations, func(other *kong.CIDRPort) bool {
			return own.Port == nil || other.Port == nil || *own.Port == *other.Port
		})
	}
	covered := func(name *string) bool {
		return slices.ContainsFunc(orAnything(route.SNIs), func(pattern *string) bool { return kongspec.Covers(*pattern, *name) })
	}
	return isUDP(lost) == isUDP(route) &&
		(len(lost.Destinations) == 0 || len(route.Destinations) == 0 || slices.ContainsFunc(lost.Destinations, samePort)) &&
		(lo.FromPtr(lost.Gap).AnyHost || slices.ContainsFunc(orAnything(lost.SNIs), covered))
}
