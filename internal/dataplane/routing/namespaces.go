package routing

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Within a namespace, a match that Kong would rank too low is raised. Across namespaces nothing is: if Kong
// would order two overlapping matches wrongly, the newer is left out. Matches are admitted oldest first and
// never taken back, so what becomes of a route does not depend on any newer route of another namespace.
//
// Raising a match may lift it over a higher match of another namespace. So admission follows which matches
// will be raised, and how high at most. If that goes wrong, the match that set it off is left out.

// raise says that a match will be raised for the requests of a scheme, on a host.
type raise struct {
	match  *match
	host   string
	scheme kongstate.Schemes
}

type admission struct {
	*arrangement
	index    overlapIndex
	schemes  []kongstate.Schemes
	admitted map[*match]bool
	// raised holds the most criteria that the raised match can have.
	raised map[raise]kongspec.Criteria
	// narrowerHosts lists the hosts, below its own wildcard, on which a match has been raised.
	narrowerHosts map[*match][]string
	// catchAlls holds the catch-all matches of each hostname.
	catchAlls map[string][]*match
}

// trial is the admission of one path of a route, on all its hosts.
type trial struct {
	*admission
	candidate *route
	added     []*match
	// before holds what the trial has changed in raised.
	before map[raise]kongspec.Criteria
	// pending holds the raised entries that have yet to be compared with the higher ones.
	pending []entry
	// obstacle is an older route that keeps the candidate out, and problem says how.
	obstacle *route
	problem  string
	warnings map[string]*route
}

// separateNamespaces returns the routes without the matches that are left out, and the matches that may need raising.
func (a *arrangement) separateNamespaces(oldestFirst []*route) ([]*route, []raise) {
	matches := a.matchesToOrder(oldestFirst)
	if len(matches) == 0 {
		return oldestFirst, nil
	}
	catchAlls, candidates := lo.FilterReject(matches, func(m *match, _ int) bool { return m.isCatchAll() })
	ad := &admission{
		arrangement: a, index: newOverlapIndex(matches), schemes: schemesToOrder(matches),
		admitted: make(map[*match]bool, len(matches)), raised: map[raise]kongspec.Criteria{}, narrowerHosts: map[*match][]string{},
		catchAlls: lo.GroupBy(catchAlls, func(m *match) string { return *m.hosts[0] }),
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
			if leftOut[first.route] == nil {
				leftOut[first.route] = map[int]*findings.Finding{}
			}
			leftOut[first.route][first.path.Order] = cause
		}
		candidates = candidates[count:]
	}
	unneeded := map[*route]bool{}
	for _, m := range catchAlls {
		unneeded[m.route] = !ad.admitted[m]
	}
	return slices.DeleteFunc(oldestFirst, func(r *route) bool { return unneeded[r] || a.leaveOut(r, leftOut[r]) }), slices.Collect(maps.Keys(ad.raised))
}

// matchesToOrder returns the matches that have no expression and that Kong may order wrongly.
func (a *arrangement) matchesToOrder(oldestFirst []*route) []*match {
	contested := map[string]bool{}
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
	report := func(severity findings.Severity, problem string, other *route) *findings.Finding {
		advice := "the expressions flavor can"
		if ad.Flavor == kongspec.Expressions {
			advice = "give the route with a wildcard host fewer kinds of criteria"
		}
		return ad.Report(candidate.Source, ad.cannotOrder(severity, problem).At(cmp.Or(matches[0].path.Field, candidate.Field)).
			WithHint("%s has that match; %s", other.Source.Ref, advice))
	}
	if t.obstacle != nil {
		t.undo()
		return report(findings.Error, t.problem+", so it is left out", t.obstacle)
	}
	for problem, other := range t.warnings {
		report(findings.Warning, problem, other)
	}
	return nil
}

// isolatedHosts returns the hostnames of narrower listeners whose requests a route would match.
func isolatedHosts(r *route) []kongstate.Host {
	return lo.Filter(r.Isolated, func(isolated kongstate.Host, _ int) bool {
		return r.Schemes&isolated.Schemes != 0 && slices.ContainsFunc(kongstate.OrAnything(r.Hosts), func(host *string) bool {
			return *host != isolated.Name && kongspec.Covers(*host, isolated.Name)
		})
	})
}

func (t *trial) add(m *match) {
	t.admitted[m] = true
	t.added = append(t.added, m)
	for e := range m.entries {
		t.compareWithAdmitted(e, true)
	}
}

func (t *trial) undo() {
	for _, m := range t.added {
		delete(t.admitted, m)
	}
	for key, criteria := range t.before {
		if t.raised[key] = criteria; criteria == 0 {
			delete(t.raised, key)
		}
	}
}

func (t *trial) compareWithAdmitted(e entry, isNew bool) {
	for other := range t.index.overlapping(e) {
		if t.obstacle != nil {
			return
		}
		if !t.admitted[other.match] {
			continue
		}
		for _, scheme := range t.schemes {
			if t.mustBeat(other.match, e.match, scheme) {
				t.order(other, e, scheme)
			} else if isNew && t.mustBeat(e.match, other.match, scheme) {
				t.order(e, other, scheme)
				for _, host := range t.narrowerHosts[other.match] {
					if t.raised[raise{other.match, host, scheme}] != 0 && hostsMeet(host, e.host) {
						t.order(e, entry{other.match, host, other.form}, scheme)
					}
				}
			}
		}
	}
}

// order sees to it that Kong puts one entry above another, or notes why it cannot.
func (t *trial) order(higher, lower entry, scheme kongstate.Schemes) {
	bothSchemes := schemesOf(higher.route)&schemesOf(lower.route) == kongstate.AnyScheme
	if scheme == kongstate.Plain && bothSchemes && t.raised[raise{lower.match, lower.host, scheme}] == 0 {
		return // They were ordered for HTTPS.
	}
	if higher.isCatchAll() && !lower.route.IsGatewayAPI() {
		if lower.route == t.candidate {
			t.warn("give this match the requests for the hostname of a Gateway's listener", higher.route)
		} else {
			t.refuse("keep this match from a narrower listener's hostname without keeping an older Ingress or KongRoute from it too", lower.route)
		}
		return
	}
	criteria, wrong := t.misorders(higher, lower, scheme)
	older := higher.route
	if higher.route == t.candidate || namespaceOf(lower.route) != namespaceOf(t.candidate) {
		older = lower.route
	}
	switch {
	case !wrong:
	case namespaceOf(higher.route) == namespaceOf(lower.route):
		t.raise(higher, lower, scheme, criteria)
	// If these two left a match out, one route with a wide host could keep every later host from being served.
	case isNarrower(lower.host, higher.host) && schemesOf(lower.route)&scheme == 0:
		t.warn("keep an HTTPS-only match from answering 426 to the plain requests of another namespace's match with a wider host", older)
	case isNarrower(higher.host, lower.host) && namespaceOf(higher.route) == namespaceOf(t.candidate) && !higher.isCatchAll():
		t.warn("put this match above an older one of another namespace with a wider host, which may keep the requests that both match", older)
	default:
		t.refuse("keep the order between this match and an older one of another namespace", older)
	}
}

// misorders reports whether Kong may put the lower entry first, and returns the most criteria that it can then have.
func (t *trial) misorders(higher, lower entry, scheme kongstate.Schemes) (kongspec.Criteria, bool) {
	weights := weightsOf(lower.route, lower.form)
	// What is raised for HTTPS is so for plain HTTP too.
	raised := t.raised[raise{lower.match, lower.host, kongstate.Secure}] | t.raised[raise{lower.match, lower.host, scheme}]
	if raised != 0 {
		lower.form = lower.form.AsRegex()
		weights.ExactHosts = !kongspec.IsWide(lower.host)
		weights.Criteria |= raised
		weights.RegexPath, weights.RegexPriority, weights.Headers = true, kongspec.MaxRegexPriority, math.MaxUint8
	} else if t.keepsKongsOrder(lower.route, higher.route) {
		// An overflow beats even a narrower host. Only an expression can prevent that within a namespace.
		beatsHost := t.overflowsOnWideHost(lower.route) && isNarrower(higher.host, lower.host)
		if t.Flavor == kongspec.Expressions {
			return weights.Criteria, beatsHost && !kongspec.CriteriaOf(&higher.route.Route).Overflows()
		}
		return weights.Criteria, beatsHost && namespaceOf(higher.route) != namespaceOf(lower.route)
	}
	own := weightsOf(higher.route, higher.form)
	isAbove := t.rank(own).above(t.rank(weights))
	if namespaceOf(higher.route) != namespaceOf(lower.route) {
		// Raising a match costs little, but no match is left out for an order that Kong only documents.
		isAbove = t.rank(own).computed > t.rank(weights).computed
	}
	sameCriteria := raised != 0 || own.Criteria == weights.Criteria
	return weights.Criteria, !isAbove || t.overflows(weights.Criteria) ||
		t.Flavor == kongspec.Traditional && sameCriteria && luaRouterMayPrefer(lower, higher)
}

// raise notes that an entry will be raised above a lower one with these criteria, and compares it anew.
func (t *trial) raise(higher, lower entry, scheme kongstate.Schemes, criteria kongspec.Criteria) {
	own := weightsOf(higher.route, higher.form).Criteria | kongspec.ByPath
	hosts := higher.hosts
	if isNarrower(lower.host, higher.host) {
		own |= kongspec.ByHost
		hosts = []*string{&lower.host}
	}
	if scheme == kongstate.Plain {
		own |= kongspec.BySNI
	}
	for _, host := range hosts {
		key := raise{higher.match, kongspec.BareHost(*host), scheme}
		known := t.raised[key]
		if known|own|criteria == known {
			return
		}
		if t.before == nil {
			t.before = map[raise]kongspec.Criteria{}
		}
		if _, changed := t.before[key]; !changed {
			t.before[key] = known
		}
		t.raised[key] = known | own | criteria
		if known == 0 && isNarrower(lower.host, higher.host) {
			t.narrowerHosts[higher.match] = append(t.narrowerHosts[higher.match], key.host)
		}
		for _, form := range higher.path.Forms {
			t.pending = append(t.pending, entry{higher.match, key.host, form})
		}
	}
}

func (t *trial) refuse(problem string, older *route) { t.problem, t.obstacle = problem, older }

func (t *trial) warn(problem string, other *route) {
	if t.warnings == nil {
		t.warnings = map[string]*route{}
	}
	t.warnings[problem] = cmp.Or(t.warnings[problem], other)
}
