package routing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/pkg/findings"
)

// fallback is a route that would serve the requests of a left-out match of its namespace, without that match's plugins.
type fallback struct {
	route, leftOut *route
	// path is the match at fault, in an HTTP route.
	path kongstate.PathMatch
}

// blockFallbacks says which routes must be blocked for the sake of the left-out matches, and returns the routes.
func (a *arrangement) blockFallbacks(oldestFirst []*route) []*route {
	a.keepDisabledRoutes(oldestFirst)
	a.blockStreamFallbacks(oldestFirst)
	// Gateway API rules that share a backend share a Kong route. Only those that are fallbacks are blocked.
	causes := map[*route]map[int]*findings.Finding{}
	for _, f := range a.fallbacks(oldestFirst, a.LeftOut) {
		if !f.route.IsGatewayAPI() {
			a.blockFallback(f)
			continue
		}
		if byOrder := lazy.Map(causes, f.route); byOrder[f.path.Order] == nil {
			byOrder[f.path.Order] = a.Report(f.route.Source, f.finding())
		}
	}
	if len(causes) == 0 {
		return oldestFirst
	}
	return lo.FlatMap(oldestFirst, func(r *route, _ int) []*route { return a.blockMatches(r, causes[r]) })
}

// blockMatches blocks those of a route's matches that have a cause, in a route of their own if others remain.
func (a *arrangement) blockMatches(r *route, causes map[int]*findings.Finding) []*route {
	if causes == nil {
		return []*route{r}
	}
	first, _ := lo.Find(r.Match.Paths, func(path kongstate.PathMatch) bool { return causes[path.Order] != nil })
	if len(causes) == len(r.Match.Paths) {
		a.mustBlock[r] = causes[first.Order]
		return []*route{r}
	}
	blocked := a.split(r, "closed")
	blocked.Field = first.Field
	a.mustBlock[blocked] = causes[first.Order]
	blocked.KeepPaths(func(path kongstate.PathMatch, _ kongstate.PathForm) bool { return causes[path.Order] != nil })
	r.KeepPaths(func(path kongstate.PathMatch, _ kongstate.PathForm) bool { return causes[path.Order] == nil })
	return []*route{r, blocked}
}

func (a *arrangement) blockFallback(f fallback) {
	if !a.isBlocked(f.route) {
		a.block(f.route, f.finding())
	}
}

func (f fallback) finding() *findings.Finding {
	owner := f.leftOut.Source.String()
	if f.leftOut.Source == f.route.Source {
		owner = f.leftOut.Field
	}
	return findings.Errorf(findings.UnsupportedValue, "it is blocked, because it would otherwise serve the requests of %s without their plugins", owner).
		At(cmp.Or(f.path.Field, f.route.Field)).Naming(f.leftOut.Source.Ref).WithHint("%s has a match that is not in effect; fix that first", owner)
}

// keepDisabledRoutes keeps in Kong, blocked, the routes of a disabled service that would have a fallback.
func (a *arrangement) keepDisabledRoutes(oldestFirst []*route) {
	disabled := lo.Filter(oldestFirst, func(r *route, _ int) bool { return r.IsDisabled() })
	for _, f := range append(a.fallbacks(oldestFirst, disabled), a.streamFallbacks(oldestFirst, disabled)...) {
		a.block(f.leftOut, findings.Warningf(findings.NoBackend,
			"its service is disabled, so it is blocked: a wider route would serve its requests without its plugins").At(f.leftOut.Field))
	}
}

// fallbacks finds the fallbacks of HTTP matches, each within its namespace.
func (a *arrangement) fallbacks(oldestFirst, leftOut []*route) []fallback {
	protected := lo.Filter(leftOut, func(r *route, _ int) bool { return !r.IsStream() && a.Protection.IsProtected(r) })
	if len(protected) == 0 {
		return nil
	}
	s := &fallbackSearch{arrangement: a, isServed: map[*route]bool{}, found: map[*match]bool{}}
	byNamespace := lo.GroupBy(oldestFirst, namespaceOf)
	for _, lost := range lo.PartitionBy(protected, namespaceOf) {
		s.searchNamespace(lo.Filter(byNamespace[namespaceOf(lost[0])], func(r *route, _ int) bool { return a.mayServe(r) }), lost)
	}
	return s.fallbacks
}

type fallbackSearch struct {
	*arrangement
	fallbacks []fallback
	isServed  map[*route]bool
	found     map[*match]bool
}

// searchNamespace looks, for each left-out match, at the served matches that rank below it.
func (s *fallbackSearch) searchNamespace(served, leftOut []*route) {
	for _, r := range served {
		s.isServed[r] = true
	}
	onAnyHost, leftOut := lo.FilterReject(leftOut, func(r *route, _ int) bool { return lo.FromPtr(r.LeftOut).AnyHost })
	// Age settles a tie for a Gateway API route. For any other, Kong may pick either, so it counts as the oldest.
	byAgeAlone, oldest := lo.FilterReject(leftOut, func(r *route, _ int) bool { return r.IsGatewayAPI() || r.LeftOut == nil })
	byAgeAlone = append(byAgeAlone, served...)
	slices.SortStableFunc(byAgeAlone, byAge)
	matches := matchesOf(append(oldest, byAgeAlone...), everywhere)
	for _, m := range matchesOf(onAnyHost, everywhere) {
		m.hosts = kongstate.OrAnything(nil)
		matches = append(matches, m)
	}
	index := newOverlapIndex(matches)
	for _, m := range matches {
		if !s.isServed[m.route] {
			for e := range m.entries {
				s.search(index, e)
			}
		}
	}
}

// search notes the matches that would get the requests for one Kong path of a left-out match.
func (s *fallbackSearch) search(index overlapIndex, lost entry) {
	leftOut := lo.FromPtr(lost.route.LeftOut)
	if leftOut.Lost.Path && lost.form == kongstate.ExactForm("/") {
		lost.form = kongstate.PrefixForm("/") // The path may be only the default for one that cannot be read.
	}
	var floor uint64
	if leftOut.StandIn != nil {
		floor = precedenceOn(leftOut.StandIn, *lost.hosts[0], lost.form.Text)
	}
	for other := range index.overlapping(lost) {
		// Each route of a disabled service has to learn whether it has a fallback.
		known := s.found[other.match] && lost.route.LeftOut != nil
		if known || !s.isServed[other.route] || leftOut.HostsOnly && lost.route.Source == other.route.Source {
			continue
		}
		isBetween := leftOut.AnyHost || floor <= other.precedence && lowestFirst(other.match, lost.match) < 0
		// Kong ranks more criteria and regular expressions above the blocked prefix, however wide they are.
		passesBlocked := strings.HasPrefix(other.form.Start, leftOut.BlockedPrefix) || hasFurtherCriteria(other.route) || other.form.IsRegex() && !other.form.Whole
		if isBetween && passesBlocked && schemesOf(lost.route)&schemesOf(other.route) != 0 && s.Protection.Protects(lost.route, other.route) {
			s.fallbacks = append(s.fallbacks, fallback{other.route, lost.route, other.path})
			s.found[other.match] = true
		}
	}
}

// hasFurtherCriteria reports whether a route matches on more than hosts and paths.
func hasFurtherCriteria(r *route) bool { return len(r.Methods)+len(r.SNIs)+len(r.Headers) > 0 }
