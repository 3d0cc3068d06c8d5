package kongstate

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// contender is one match of a route, on hosts that rank the same.
type contender struct {
	route *Route
	hosts []*string
	match PathMatch
	// precedence is higher for the match that must win. Of equals, that is the one with the lower age.
	precedence uint64
	age        int
}

// rankRoutes makes Kong choose between routes as Gateway API does. Other routes take part where
// they share a host with a Gateway API route, or that route would take their requests.
func (b *Builder) rankRoutes(oldestFirst []*Route) []*Route {
	oldestFirst = b.keepNarrowerHosts(oldestFirst)
	contenders := b.contendersAmong(oldestFirst)
	if len(contenders) == 0 {
		return oldestFirst
	}
	if copies, matches := b.exemptFromIsolation(oldestFirst); len(copies) > 0 {
		oldestFirst, contenders = append(oldestFirst, copies...), append(contenders, matches...)
		slices.SortFunc(contenders, lowestFirst)
	}
	if b.Options.Target.Flavor == kongspec.Expressions {
		return asExpressions(oldestFirst, contenders)
	}
	return b.rankTraditionally(oldestFirst, contenders)
}

func (b *Builder) contendersAmong(oldestFirst []*Route) []*contender {
	// An overflowing priority may rank above expressions, so such a route becomes one where it can.
	overflows := func(route *Route) bool {
		return b.Options.Target.Flavor == kongspec.Expressions && kindsOf(route) > maxKinds
	}
	contests := func(route *Route) bool {
		return route.Matches != nil && len(route.Matches.Paths) > 0 || overflows(route) && route.overflowsBare()
	}
	if !slices.ContainsFunc(oldestFirst, func(route *Route) bool { return contests(route) || overflows(route) }) {
		return nil
	}
	// Only other routes than Gateway API's ask for it.
	contested := sync.OnceValue(func() map[string]bool {
		hosts := map[string]bool{}
		for _, route := range oldestFirst {
			for _, host := range lo.Ternary(contests(route), orAnything(route.Hosts), nil) {
				hosts[bareHost(*host)] = true
			}
		}
		return hosts
	})
	// A traditional router may put a route with a wider host, or none, above a wildcard.
	anyWildcard := sync.OnceValue(func() bool {
		return b.Options.Target.Flavor != kongspec.Expressions && slices.ContainsFunc(lo.Keys(contested()), kongspec.IsWide)
	})
	return contendersOf(oldestFirst, func(route *Route, host string) bool {
		return overflows(route) || kongspec.IsWide(host) && anyWildcard() || anyCovers(contested(), bareHost(host))
	})
}

// contendersOf returns the matches of Gateway API routes and of the others that take part, lowest first.
func contendersOf(oldestFirst []*Route, takesPart func(route *Route, host string) bool) (contenders []*contender) {
	contenders = make([]*contender, 0, len(oldestFirst))
	age := 0
	for i, route := range oldestFirst {
		if i > 0 && (route.Source != oldestFirst[i-1].Source || route.Claim != oldestFirst[i-1].Claim) {
			age++
		}
		add := func(hosts []*string, matches []PathMatch) {
			for _, match := range matches {
				contenders = append(contenders, &contender{route, hosts, match, precedenceOf(route, *hosts[0], match), age})
			}
		}
		if route.Matches != nil {
			add(orAnything(route.Hosts), route.pathMatches())
		} else if !route.IsStream() && route.Expression == nil && route.Sources == nil && route.Destinations == nil {
			hosts := lo.Filter(orAnything(route.Hosts), func(host *string, _ int) bool { return takesPart(route, *host) })
			for _, group := range lo.PartitionBy(hosts, func(host *string) int { return kongspec.HostRank(*host) }) {
				add(group, route.pathMatches())
			}
		}
	}
	slices.SortFunc(contenders, lowestFirst)
	return contenders
}

func always(*Route, string) bool { return true }

func lowestFirst(x, y *contender) int {
	switch {
	case x.precedence != y.precedence:
		return cmp.Compare(x.precedence, y.precedence)
	case x.age != y.age:
		return y.age - x.age
	}
	return cmp.Or(y.match.Order-x.match.Order, cmp.Compare(*y.route.Name, *x.route.Name))
}

func anyCovers(patterns map[string]bool, host string) bool {
	for pattern := range coveringInKong(host) {
		if patterns[pattern] {
			return true
		}
	}
	return false
}

// coveringInKong adds the patterns with a wildcard at the end, which Gateway API does not have.
func coveringInKong(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for pattern := range kongspec.Covering(host) {
			if !yield(pattern) {
				return
			}
		}
		for i := range len(host) {
			if host[i] == '.' && !yield(host[:i+1]+"*") {
				return
			}
		}
	}
}

// pathMatches returns the route's matches, less the paths that went to older routes.
func (r *Route) pathMatches() []PathMatch {
	switch {
	case r.Matches != nil:
		return r.remaining(r.Matches.Paths)
	case len(r.declaredPaths) > 0:
		return r.remaining(matchesOfPaths(r.declaredPaths))
	}
	return matchesOfPaths(r.Paths)
}

func (r *Route) remaining(matches []PathMatch) []PathMatch {
	kept := func(form PathForm) bool { return r.hasPath(form.Text) }
	if lo.EveryBy(matches, func(match PathMatch) bool { return lo.EveryBy(match.Forms, kept) }) {
		return matches
	}
	return lo.FilterMap(matches, func(match PathMatch, _ int) (PathMatch, bool) {
		match.Forms = lo.Filter(match.Forms, func(form PathForm, _ int) bool { return kept(form) })
		return match, len(match.Forms) > 0
	})
}

// matchesOfPaths reads Kong paths as Gateway API matches.
func matchesOfPaths(kongPaths []*string) (matches []PathMatch) {
	paths := lo.CoalesceSliceOrEmpty(lo.Uniq(lo.FromSlicePtr(kongPaths)), []string{"/"})
	unpaired := lo.SliceToMap(paths, func(path string) (string, bool) { return path, true })
	for _, path := range paths {
		if base, isDirectory := strings.CutSuffix(path, "/"); isDirectory && path[0] != '~' && unpaired[ExactForm(base).Text] {
			matches, unpaired[path], unpaired[ExactForm(base).Text] = append(matches, PrefixMatch(base)), false, false
		}
	}
	for _, path := range lo.Filter(paths, func(path string, _ int) bool { return unpaired[path] }) {
		if pattern, isRegex := strings.CutPrefix(path, "~"); isRegex {
			matches = append(matches, PathMatch{Class: RegexPath, Forms: []PathForm{RegexForm(pattern)}})
		} else {
			matches = append(matches, PathMatch{Class: PrefixPath, Length: len(path), Forms: []PathForm{PrefixForm(path)}})
		}
	}
	for i := range matches {
		matches[i].Order = i
	}
	return matches
}

// precedenceOf packs what ranks a match into 36 bits, the most important first.
func precedenceOf(route *Route, host string, match PathMatch) (precedence uint64) {
	put := func(value, bits int) { precedence = precedence<<bits | uint64(lo.Clamp(value, 0, 1<<bits-1)) } //nolint:gosec // It is not negative.
	lost := lo.FromPtr(route.Gap).Lost
	methods, headers := min(len(route.Methods)+lost.Methods, 1), len(route.Headers)+lost.Headers
	put(kongspec.HostRank(host), 8)
	if route.Matches == nil {
		// Kong puts these before the path, and they stay there for the routes that were written for Kong.
		put(methods+min(headers, 1)+min(len(route.SNIs)+lost.SNIs, 1), 2)
		put(headers, 2)
	} else {
		put(0, 4)
	}
	if lost.Path {
		match.Class, match.Length = ExactPath, math.MaxInt
	}
	put(int(match.Class), 2)
	put(lo.Ternary(match.Class == RegexPath, 1024+lo.FromPtr(route.RegexPriority), match.Length), 11)
	put(methods, 1)
	put(headers, 5)
	put(len(lo.FromPtr(route.Matches).Queries)+lost.Queries, 5)
	return precedence
}

// part returns a copy of the contender's route for its match alone. Its name depends on what it
// matches, so that it keeps its id while other parts come and go.
func (c *contender) part(hosts []*string, distinction string) *Route {
	part := new(*c.route)
	suffix := fingerprint(c.match.Forms[0].Text, strconv.Itoa(c.match.Order), *hosts[0], distinction)[:8]
	part.Name, part.ID = new(*c.route.Name+"~"+suffix), nil
	part.Hosts = lo.Ternary(*hosts[0] == "", nil, hosts)
	return part
}
