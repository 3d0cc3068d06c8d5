package routing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Within a namespace, a match that Kong would rank too low is raised. Across namespaces nothing is: if Kong
// would order two overlapping matches wrongly, the newer is left out. Matches are admitted oldest first and
// never taken back, so what becomes of a route does not depend on any newer route of another namespace.
// The one exception is in held_hosts.go.
//
// Raising a match may lift it over a higher match of another namespace. So admission follows which matches
// will be raised, and how high at most. If that goes wrong, the match that set it off is left out.

const (
	// maxOverlaps bounds the pairs of overlapping paths that are compared for one namespace.
	maxOverlaps = 1_000_000
	widerSample = 32
)

// raise says that a match will be raised for the requests of a scheme, on a host.
type raise struct {
	match  *match
	host   string
	scheme kongstate.Schemes
}

type admission struct {
	*arrangement
	index overlapIndex
	// wideByNamespace indexes each namespace's matches that have a wildcard host or none.
	wideByNamespace map[string]overlapIndex
	// overlaps counts the pairs that were compared for each namespace.
	overlaps map[string]int
	schemes  []kongstate.Schemes
	admitted map[*match]bool
	// raised holds the most criteria that the raised match can have.
	raised map[raise]kongspec.Criteria
	// narrowerHosts lists the hosts, below its own wildcard, on which a match has been raised.
	narrowerHosts map[*match][]string
	// catchAlls holds the catch-all matches of each hostname.
	catchAlls map[string][]*match
}

// separateNamespaces returns the routes without the matches that are left out, and the matches that may need raising.
func (a *arrangement) separateNamespaces(oldestFirst []*route) ([]*route, []raise) {
	matches := a.matchesToOrder(oldestFirst)
	if len(matches) == 0 {
		return oldestFirst, nil
	}
	catchAlls, candidates := lo.FilterReject(matches, func(m *match, _ int) bool { return m.isCatchAll() })
	ad := &admission{
		arrangement: a, index: newOverlapIndex(matches), wideByNamespace: map[string]overlapIndex{}, schemes: schemesToOrder(matches),
		admitted: make(map[*match]bool, len(matches)), raised: map[raise]kongspec.Criteria{}, narrowerHosts: map[*match][]string{},
		overlaps: map[string]int{}, catchAlls: lo.GroupBy(catchAlls, func(m *match) string { return *m.hosts[0] }),
	}
	wide := lo.Filter(matches, func(m *match, _ int) bool { return isWide(m.hosts[0]) })
	for namespace, own := range lo.GroupBy(wide, func(m *match) string { return namespaceOf(m.route) }) {
		ad.wideByNamespace[namespace] = newOverlapIndex(own)
	}
	slices.SortStableFunc(candidates, func(x, y *match) int {
		return cmp.Or(byAge(x.route, y.route), x.path.Order-y.path.Order, cmp.Compare(*x.route.Name, *y.route.Name))
	})
	leftOut := map[*route]map[int]*findings.Finding{}
	for len(candidates) > 0 {
		first, count := candidates[0], 1
		for count < len(candidates) && candidates[count].route == first.route && candidates[count].path.Order == first.path.Order {
			count++
		}
		if cause := ad.admit(candidates[:count]); cause != nil {
			lazy.Map(leftOut, first.route)[first.path.Order] = cause
		}
		candidates = candidates[count:]
	}
	ad.leaveOutOnHeldHosts(oldestFirst, wide, leftOut)
	unneeded := map[*route]bool{}
	for _, m := range catchAlls {
		unneeded[m.route] = !ad.admitted[m]
	}
	return slices.DeleteFunc(oldestFirst, func(r *route) bool { return unneeded[r] || a.leaveOut(r, leftOut[r]) }), slices.Collect(maps.Keys(ad.raised))
}

// matchesToOrder returns the matches that have no expression and that Kong may order wrongly.
func (a *arrangement) matchesToOrder(oldestFirst []*route) []*match {
	contested := a.wideHostsThatMayOutrank(oldestFirst)
	for _, r := range oldestFirst {
		if r.IsGatewayAPI() && len(r.Match.Paths) > 0 && a.Flavor != kongspec.Expressions || !r.IsGatewayAPI() && a.overflowsOnWideHost(r) {
			for _, host := range kongstate.OrAnything(r.Hosts) {
				contested[kongspec.BareHost(*host)] = true
			}
		}
	}
	if len(contested) == 0 {
		return nil
	}
	if a.Flavor == kongspec.Expressions {
		ordered := a.gatewayHosts(oldestFirst)
		others := slices.DeleteFunc(slices.Clone(oldestFirst), (*route).IsGatewayAPI)
		return matchesOf(others, func(_ *route, host string) bool { return !isCovered(ordered, host) })
	}
	return withoutOrderlyHosts(matchesOf(oldestFirst, func(_ *route, host string) bool { return kongspec.IsWide(host) || isCovered(contested, host) }))
}

func (a *arrangement) overflowsOnWideHost(r *route) bool {
	return a.Flavor != kongspec.Traditional && r.OverflowsOnWideHost()
}

// withoutOrderlyHosts drops the matches on whose hosts Kong needs no help, as on most: each is
// alone there, or all are simple prefixes with the same schemes.
func withoutOrderlyHosts(matches []*match) []*match {
	first := make(map[string]*match, len(matches))
	needsHelp := map[string]bool{}
	for _, m := range matches {
		for _, host := range m.hosts {
			if kongspec.IsWide(*host) {
				return matches
			}
			name := kongspec.BareHost(*host)
			if other := first[name]; other == nil {
				first[name] = m
			} else if !m.isSimplePrefix() || !other.isSimplePrefix() || m.route.Schemes != other.route.Schemes {
				needsHelp[name] = true
			}
		}
	}
	return slices.DeleteFunc(matches, func(m *match) bool {
		return !m.isCatchAll() && !slices.ContainsFunc(m.hosts, func(host *string) bool { return needsHelp[kongspec.BareHost(*host)] })
	})
}

// isSimplePrefix reports whether Kong ranks the match among its like by length alone.
func (m *match) isSimplePrefix() bool {
	return m.route.IsGatewayAPI() && m.path.Class == kongstate.PrefixPath && m.route.RegexPriority == nil && !hasFurtherCriteria(m.route) &&
		!slices.ContainsFunc(m.path.Forms, func(form kongstate.PathForm) bool { return form.IsRegex() && !form.Whole })
}

// leaveOut takes from a route the matches that have a cause, and reports whether those are all.
func (a *arrangement) leaveOut(r *route, causes map[int]*findings.Finding) (whole bool) {
	if causes == nil {
		return false
	}
	lost := *r
	lost.KeepPaths(func(path kongstate.PathMatch, _ kongstate.PathForm) bool { return causes[path.Order] != nil })
	a.addLeftOut(lost)
	for _, path := range kongstate.OrAnything(lost.Paths) {
		a.LeftOut = append(a.LeftOut, a.displaced[heldPath{r.Source, *path}]...)
	}
	if paths := r.PathMatches(); len(causes) == len(paths) {
		a.mustBlock[r] = causes[paths[0].Order]
		return true
	}
	r.KeepPaths(func(path kongstate.PathMatch, _ kongstate.PathForm) bool { return causes[path.Order] == nil })
	return false
}

// admit returns the finding that leaves the matches out, or nil.
func (ad *admission) admit(matches []*match) *findings.Finding {
	candidate := matches[0].route
	field := cmp.Or(matches[0].path.Field, candidate.Field)
	if ad.overlaps[namespaceOf(candidate)] > maxOverlaps {
		problem := fmt.Sprintf("order more than %d overlaps of a namespace's matches, so this match is left out", maxOverlaps)
		return ad.Report(candidate.Source, ad.cannotOrder(findings.Error, problem).At(field).WithHint("the expressions flavor can"))
	}
	t := trial{admission: ad, candidate: candidate}
	for _, m := range matches {
		t.add(m)
	}
	// A route with a wide host needs the catch-all route of each narrower listener.
	for _, host := range isolatedHosts(candidate) {
		for _, catchAll := range ad.catchAlls[host.Name] {
			if !ad.admitted[catchAll] && catchAll.route.Schemes&host.Schemes != 0 {
				t.add(catchAll)
			}
		}
	}
	for len(t.pending) > 0 && t.obstacle == nil {
		next := t.pending[len(t.pending)-1]
		t.pending = t.pending[:len(t.pending)-1]
		t.compareWithAdmitted(next, false)
	}
	ad.overlaps[namespaceOf(candidate)] += t.compared
	report := func(finding *findings.Finding, other *route) *findings.Finding {
		advice := "the expressions flavor can"
		if ad.Flavor == kongspec.Expressions {
			advice = "give the route with a wildcard host fewer kinds of criteria"
		}
		return ad.Report(candidate.Source, finding.At(field).WithHint("%s has that match; %s", other.Source.Ref, advice))
	}
	if t.obstacle != nil {
		t.undo()
		return report(ad.cannotOrder(findings.Error, t.problem).SoLeftOut(""), t.obstacle)
	}
	for problem, other := range t.warnings {
		report(ad.cannotOrder(findings.Warning, problem), other)
	}
	return nil
}

// isolatedHosts returns the hostnames of narrower listeners whose requests a route would match.
func isolatedHosts(r *route) []kongstate.Host {
	return lo.Filter(r.Isolated, func(isolated kongstate.Host, _ int) bool {
		onPort := r.Port == 0 || isolated.Port == 0 || r.Port == isolated.Port
		return onPort && r.Schemes&isolated.Schemes != 0 && slices.ContainsFunc(kongstate.OrAnything(r.Hosts), func(host *string) bool {
			return *host != isolated.Name && kongspec.Covers(*host, isolated.Name)
		})
	})
}
