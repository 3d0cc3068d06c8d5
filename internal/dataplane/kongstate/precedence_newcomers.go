package kongstate

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Where an overflowing priority keeps Kong from ordering the routes of two namespaces, the newer gives
// way. If it should win, it gets no booster. If it should lose, it is an intruder and is left out, for
// blocked it would still take the older one's requests.

// maxRankings bounds how often the routes are ranked anew without the intruders found so far.
const maxRankings = 4

// rankTraditionally returns the routes that can be ranked, and their boosters.
func (b *Builder) rankTraditionally(routes []*Route, contenders []*contender) []*Route {
	for _, c := range contenders {
		b.prepare(c)
	}
	contenders = withoutOrderlyHosts(contenders)
	for round, trials := 1, 0; ; {
		r := b.newRanker(round == maxRankings)
		r.outrank(contenders)
		if len(r.intruders) == 0 {
			return append(routes, r.boosters...)
		}
		r.undo()
		if trials < maxTrials {
			trials += len(contenders) + r.blameNewest(routes, contenders)
		} else {
			round++
		}
		routes = r.withoutIntruders(routes)
		contenders = slices.DeleteFunc(contenders, func(c *contender) bool { return r.intruders[c.route] != nil })
	}
}

func (b *Builder) newRanker(final bool) *ranker {
	return &ranker{
		Builder: b, final: final, reported: len(b.findings), copiedCost: map[string]int64{},
		intruders: map[*Route]*Route{}, origins: map[*Route]*origin{}, unranked: map[*Route]Route{},
	}
}

// undo takes back the round's findings and its changes to routes.
func (r *ranker) undo() {
	r.findings = r.findings[:r.reported]
	for route, original := range r.unranked {
		*route = original
	}
}

func (r *ranker) withoutIntruders(oldestFirst []*Route) []*Route {
	intruders, kept := lo.FilterReject(oldestFirst, func(route *Route, _ int) bool { return r.intruders[route] != nil })
	leftOut := slices.Clone(intruders)
	for _, route := range intruders {
		leftOut = append(leftOut, r.matches.losers[route.Source]...)
	}
	r.blockFallbacks(oldestFirst, leftOut)
	for route, older := range r.intruders {
		r.Report(route.Source, findings.Errorf(findings.UnsupportedValue,
			"router flavor %s cannot keep this match below an older one of another namespace, so it is left out",
			kongspec.TraditionalCompatible).At(route.Field).WithHint("%s has that match; the expressions flavor can", older.Source.Ref))
	}
	return kept
}

// keepNarrowerHosts settles between namespaces where a route that was written for Kong overflows on a
// wildcard host, or on all. In its own namespace it keeps the place that Kong gives it.
func (b *Builder) keepNarrowerHosts(oldestFirst []*Route) []*Route {
	overflows := func(route *Route) bool { return route.Matches == nil && route.overflowsBare() }
	if flavor := b.Options.Target.Flavor; flavor == kongspec.Traditional || flavor == kongspec.Expressions || !slices.ContainsFunc(oldestFirst, overflows) {
		return oldestFirst
	}
	r := &ranker{Builder: b, rivals: rivalIndex{}, intruders: map[*Route]*Route{}}
	for _, c := range contendersOf(oldestFirst, always) {
		for _, at := range lo.CrossJoin2(c.hosts, c.match.Forms) {
			host, form := bareHost(*at.A), at.B
			for pattern := range coveringInKong(host) {
				for rival := range r.rivals.overlapping(pattern, form) {
					if pattern != host && (rival.crowded || !differInMethod(c.route, rival.route)) {
						r.settleOverflow(c.route, r.strangers(c.route, rival))
					}
				}
			}
			if overflows(c.route) && kongspec.IsWide(host) {
				r.rivals.add(host, form, rival{route: c.route, routes: []*Route{c.route}, shape: shapeOf(c.route)})
			}
		}
	}
	return r.withoutIntruders(oldestFirst)
}

// change lets the next round start from the route as it was.
func (r *ranker) change(route *Route) *Route {
	if _, known := r.unranked[route]; !known {
		r.unranked[route] = *route
	}
	return route
}

// isNewcomerTo is never true of a Gateway's own routes, which isolate its listeners.
func (r *Route) isNewcomerTo(other *Route) bool {
	return r.Source.Type != store.Gateways.Kind && other.Source.Type != store.Gateways.Kind &&
		r.Source.Namespace != other.Source.Namespace && store.CompareAge(r.Source, other.Source) > 0
}

// expels makes intruders of the rivals if all are newcomers to the route.
func (r *ranker) expels(route *Route, rivals ...*Route) bool {
	if r.final {
		return false
	}
	newcomers := r.newcomersBehind(route, rivals)
	for _, other := range newcomers {
		r.intruders[other] = route
	}
	return len(newcomers) > 0
}

// origin is the route that a booster copies, and the rivals that it was made to beat.
type origin struct {
	route *Route
	beats [][]*Route
	// causes is filled in when it is first needed.
	causes []*Route
}

// newcomersBehind returns the routes without which there would be no such rivals, if all are newcomers.
func (r *ranker) newcomersBehind(route *Route, rivals ...[]*Route) (newcomers []*Route) {
	for _, list := range rivals {
		for _, other := range list {
			causes := []*Route{other}
			if booster := r.origins[other]; booster != nil {
				if booster.causes == nil {
					booster.causes = lo.CoalesceSliceOrEmpty(r.newcomersBehind(booster.route, booster.beats...), []*Route{booster.route})
				}
				causes = booster.causes
			}
			if !lo.EveryBy(causes, func(cause *Route) bool { return !cause.Booster && cause.isNewcomerTo(route) }) {
				return nil
			}
			newcomers = append(newcomers, causes...)
		}
	}
	return lo.Uniq(newcomers)
}

// settleOverflow decides between a route and the overflowing ones that it should beat. It reports
// whether none is left to beat.
func (r *ranker) settleOverflow(route *Route, rivals []*Route) (settled bool) {
	var older, weaker *Route
	settled = true
	for _, other := range rivals {
		switch {
		case kindsOf(other) <= maxKinds:
			settled = false
		case route.isNewcomerTo(other):
			older = other
		case r.intruders[other] != nil || r.expels(route, other):
		case route.Backend != nil && !r.protects(route, other):
			settled, weaker = false, other
		default:
			if settled = false; other.Blocked == nil {
				r.change(other).Block(r.reportUnranked(other, findings.Error))
			}
		}
	}
	if weaker != nil {
		r.reportUnranked(weaker, findings.Warning)
	}
	if older != nil {
		r.Report(route.Source, findings.Warningf(findings.UnsupportedValue,
			"router flavor %s cannot put this match above an older one of another namespace, which may keep the requests that both match",
			kongspec.TraditionalCompatible).At(route.Field).WithHint("%s has that match; the expressions flavor can", older.Source.Ref))
	}
	return settled
}

// blockUnranked closes the rivals of a route's own namespace that Kong may prefer to it, if they lack its plugins.
func (r *ranker) blockUnranked(route *Route, rivals []*Route, mayWin func(*Route) bool) {
	if !r.isProtected(route) {
		return
	}
	for _, other := range rivals {
		if namespaceOf(other) == namespaceOf(route) && r.mayServe(other) && !differInMethod(route, other) && mayWin(other) && r.protects(route, other) {
			r.change(other).Block(r.reportUnranked(other, findings.Error))
		}
	}
}

func anyRoute(*Route) bool { return true }

func differInMethod(a, b *Route) bool {
	return len(a.Methods) > 0 && len(b.Methods) > 0 && !lo.Some(lo.FromSlicePtr(a.Methods), lo.FromSlicePtr(b.Methods))
}
