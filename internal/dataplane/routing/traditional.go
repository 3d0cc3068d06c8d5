package routing

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// The traditional routers rank a route by how many kinds of criteria it has before they look at its path,
// so "/" with a header beats "/admin". A namespace's matches are therefore placed lowest first, and a match
// that Kong would not put above a lower one is raised: it gets a priority copy, which also has the lower
// match's further criteria, and for a path a regular expression with a higher regex_priority.

const (
	// maxCopies bounds the copies of one match.
	maxCopies = 64
	// hostsPerCopy keeps the expression that Kong makes of a route shallow.
	hostsPerCopy = 128
)

// plainOnly is a server name that no TLS client has. Kong skips that criterion for plain HTTP.
var plainOnly = []*string{new("plain-http.invalid")}

// lowerToRouteFields returns the routes and their priority copies.
func (a *arrangement) lowerToRouteFields(oldestFirst []*route, raised []raise) []*route {
	namespaces := map[string]bool{}
	for _, r := range raised {
		namespaces[namespaceOf(r.match.route)] = true
	}
	for _, r := range oldestFirst {
		if r.Schemes == kongstate.Plain {
			keepToPlain(r)
		}
	}
	toRank := lo.Filter(oldestFirst, func(r *route, _ int) bool { return namespaces[namespaceOf(r)] })
	for _, routes := range lo.PartitionBy(toRank, namespaceOf) {
		oldestFirst = append(oldestFirst, a.rankNamespace(matchesOf(routes, everywhere))...)
	}
	return oldestFirst
}

// keepToPlain has a route match plain requests only.
func keepToPlain(r *route) {
	r.SNIs = plainOnly
	if len(r.Protocols) == 1 && !strings.HasSuffix(*r.Protocols[0], "s") {
		// Kong takes server names only beside a TLS protocol.
		r.Protocols = []*string{r.Protocols[0], new(*r.Protocols[0] + "s")}
	}
}

// ranker orders the matches of one namespace.
type ranker struct {
	*arrangement
	index overlapIndex
	// placed holds the Kong routes of each match: its own, and then its copies.
	placed map[*match][]placement
	copies []*route
	warned map[*route]bool
	// copiedCost is the memory that the copies of costly regular expressions take.
	copiedCost int64
}

// placement is a Kong route as it competes for a match.
type placement struct {
	route  *route
	hosts  []*string
	raised bool
	// shape is equal for routes that one copy beats alike.
	shape string
}

func newPlacement(r *route, hosts []*string, raised bool) placement {
	shape := slices.Concat(lo.FromSlicePtr(r.Methods), lo.FromSlicePtr(r.SNIs), slices.Sorted(maps.Keys(r.Headers)))
	return placement{r, hosts, raised, strings.Join(shape, " ")}
}

func (p placement) form(declared kongstate.PathForm) kongstate.PathForm {
	if p.raised {
		return declared.AsRegex()
	}
	return declared
}

// rankNamespace returns the copies that the matches, lowest first, need.
func (a *arrangement) rankNamespace(matches []*match) []*route {
	r := &ranker{arrangement: a, index: newOverlapIndex(matches), placed: make(map[*match][]placement, len(matches)), warned: map[*route]bool{}}
	for _, m := range matches {
		r.placed[m] = []placement{newPlacement(m.route, m.hosts, false)}
	}
	for _, scheme := range schemesToOrder(matches) {
		for _, m := range matches {
			r.place(m, scheme)
		}
	}
	return r.copies
}

// copyPlan is one priority copy in the making.
type copyPlan struct {
	criteria *route
	hosts    []*string
	beats    []*route
	// regexPriority and computed are the highest among the routes to beat.
	regexPriority int
	computed      uint64
}

func (r *ranker) place(m *match, scheme kongstate.Schemes) {
	plans := r.planCopies(m, scheme)
	if len(plans) == 0 {
		return
	}
	if r.Flavor == kongspec.Traditional {
		r.reportOnce(m.route)
	}
	affordable := r.affordCopies(m, min(len(plans), maxCopies))
	for i, key := range slices.Sorted(maps.Keys(plans)) {
		if i < affordable {
			r.addCopy(m, key, plans[key])
		} else {
			r.giveUp(m.route, plans[key].beats)
		}
	}
}

// planCopies returns what a match needs to beat the lower ones, by the criteria and the kind of host of each copy.
func (r *ranker) planCopies(m *match, scheme kongstate.Schemes) map[string]*copyPlan {
	plans := map[string]*copyPlan{}
	type hostAndShape struct{ host, shape string }
	known := map[hostAndShape]*copyPlan{}
	for _, ownHost := range m.hosts {
		for _, form := range m.path.Forms {
			higher := entry{m, kongspec.BareHost(*ownHost), r.placed[m][0].form(form)}
			for lower, other := range r.unbeaten(higher, scheme) {
				host := ownHost
				if isNarrower(lower.host, higher.host) {
					host = new(lower.host)
				}
				plan := known[hostAndShape{*host, other.shape}]
				if plan == nil {
					criteria := r.criteriaToBeat(m.route, other.route, host, scheme)
					key := describeCriteria(criteria) + "exact"
					if isWide(host) {
						key = describeCriteria(criteria) + *host
					}
					plan = cmp.Or(plans[key], &copyPlan{criteria: criteria, computed: r.rank(weightsOf(m.route, higher.form)).computed})
					plan.hosts = append(plan.hosts, host)
					plans[key], known[hostAndShape{*host, other.shape}] = plan, plan
				}
				plan.beats = append(plan.beats, other.route)
				plan.regexPriority = max(plan.regexPriority, lo.FromPtr(other.route.RegexPriority))
				plan.computed = max(plan.computed, r.rank(weightsOf(other.route, other.form(lower.form))).computed)
			}
		}
	}
	return plans
}

// unbeaten yields the placements of lower matches that Kong may put above an entry.
func (r *ranker) unbeaten(higher entry, scheme kongstate.Schemes) iter.Seq2[entry, placement] {
	return func(yield func(entry, placement) bool) {
		rank := r.rank(weightsOf(higher.route, higher.form))
		for lower := range r.index.overlapping(higher) {
			if !r.mustBeat(higher.match, lower.match, scheme) {
				continue
			}
			for lower, other := range r.placements(lower, higher.host) {
				// Routes that have both schemes were ordered for HTTPS.
				ordered := scheme == kongstate.Plain && higher.route.Schemes != kongstate.Plain && !isForOneScheme(other.route)
				if ordered || !other.raised && r.keepsKongsOrder(other.route, higher.route) {
					continue
				}
				weights := weightsOf(other.route, other.form(lower.form))
				isAbove := rank.above(r.rank(weights))
				if r.Flavor == kongspec.Traditional {
					isAbove = r.guardFromLuaRouter(higher, lower, other, isAbove)
				} else if weights.Criteria.Overflows() {
					r.yieldOverflow(other.route, higher.route)
				}
				if !isAbove && !yield(lower, other) {
					return
				}
			}
		}
	}
}

// placements yields an entry's own route, and then its copies on each of their hosts that meets a given one.
func (r *ranker) placements(e entry, host string) iter.Seq2[entry, placement] {
	return func(yield func(entry, placement) bool) {
		all := r.placed[e.match]
		if !yield(e, all[0]) {
			return
		}
		for _, copied := range all[1:] {
			for _, name := range copied.hosts {
				bare := kongspec.BareHost(*name)
				if kongspec.Covers(e.host, bare) && hostsMeet(bare, host) && !yield(entry{e.match, bare, e.form}, copied) {
					return
				}
			}
		}
	}
}

func isForOneScheme(r *route) bool {
	return r.Schemes == kongstate.Secure || len(r.SNIs) == 1 && r.SNIs[0] == plainOnly[0]
}

// criteriaToBeat returns a route's criteria with as many of a lower route's as make them weigh the same.
// Each request that both routes match has them all.
func (r *ranker) criteriaToBeat(own, lower *route, host *string, scheme kongstate.Schemes) *route {
	criteria := *own
	criteria.Paths = kongstate.OrAnything(own.Paths)
	if criteria.Hosts = nil; *host != "" {
		criteria.Hosts = []*string{host}
	}
	if scheme == kongstate.Plain {
		keepToPlain(&criteria)
	}
	unpadded := criteria
	if len(own.Methods) == 0 && !criteria.IsGRPC() {
		criteria.Methods = lower.Methods
	}
	if len(criteria.SNIs) == 0 && (len(own.Protocols) != 1 || strings.HasSuffix(*own.Protocols[0], "s")) {
		criteria.SNIs = lower.SNIs
	}
	if len(own.Headers) < len(lower.Headers) {
		criteria.Headers = lo.MapKeys(own.Headers, func(_ []string, name string) string { return strings.ToLower(name) })
		for _, name := range slices.Sorted(maps.Keys(lower.Headers)) {
			if name = strings.ToLower(name); len(criteria.Headers) < len(lower.Headers) && criteria.Headers[name] == nil {
				criteria.Headers[name] = []string{"~*.*"}
			}
		}
	}
	if r.overflows(kongspec.CriteriaOf(&criteria.Route)) && !r.overflows(kongspec.CriteriaOf(&lower.Route)) {
		return &unpadded // There the regex priority can make up for them.
	}
	return &criteria
}

func (r *ranker) addCopy(m *match, key string, plan *copyPlan) {
	// A route with no other match can be raised in place, if each of its hosts needs that.
	alone := m.route.IsGatewayAPI() && len(m.route.Match.Paths) == 1
	if alone && lo.Every(plan.hosts, m.hosts) && describeCriteria(plan.criteria) == describeCriteria(m.route) {
		r.raise(m.route, m, plan)
		r.placed[m][0].raised = true
		return
	}
	for hosts := range slices.Chunk(lo.UniqBy(plan.hosts, lo.FromPtr), hostsPerCopy) {
		part := r.partFor(m, hosts, key)
		part.PriorityCopy = true
		part.Methods, part.Headers, part.SNIs, part.Protocols = plan.criteria.Methods, plan.criteria.Headers, plan.criteria.SNIs, plan.criteria.Protocols
		r.raise(part, m, plan)
		r.copies = append(r.copies, part)
		r.placed[m] = append(r.placed[m], newPlacement(part, hosts, true))
	}
}

// raise gives a route the match's paths as regular expressions, and the lowest regex priority that beats the plan's routes.
func (r *ranker) raise(raised *route, m *match, plan *copyPlan) {
	forms := lo.Map(m.path.Forms, func(form kongstate.PathForm, _ int) kongstate.PathForm { return form.AsRegex() })
	priority := max(plan.regexPriority+1, lo.FromPtr(raised.RegexPriority))
	raised.Paths, raised.RegexPriority = pathTexts(forms), &priority
	for ; r.Flavor != kongspec.Traditional && r.rank(weightsOf(raised, forms[0])).computed <= plan.computed; priority++ {
		if priority >= kongspec.MaxRegexPriority {
			r.giveUp(m.route, plan.beats)
			return
		}
	}
}

func pathTexts(forms []kongstate.PathForm) []*string {
	return lo.Map(forms, func(form kongstate.PathForm, _ int) *string { return &form.Text })
}

// yieldOverflow deals with an overflowing route, which Kong may prefer to a higher one whatever their priorities are.
func (r *ranker) yieldOverflow(lower, higher *route) {
	switch {
	case higher.Backend != nil && !r.Protection.Protects(higher, lower):
		r.reportOnce(lower)
	case !r.isBlocked(lower):
		r.block(lower, r.unordered(lower, findings.Error))
	}
}

// giveUp reports a route that cannot be raised above others, and blocks those that lack its plugins.
func (r *ranker) giveUp(higher *route, lower []*route) {
	r.Report(higher.Source, r.unordered(higher, findings.Error))
	for _, other := range lower {
		r.blockIfUnprotected(other, higher)
	}
}

func (r *ranker) blockIfUnprotected(lower, higher *route) {
	if r.mayServe(lower) && r.Protection.Protects(higher, lower) {
		r.block(lower, r.unordered(lower, findings.Error))
	}
}

// reportOnce warns of a route that Kong may not keep in order. A route may overlap thousands.
func (r *ranker) reportOnce(unordered *route) {
	if !r.warned[unordered] {
		r.warned[unordered] = true
		r.Report(unordered.Source, r.unordered(unordered, findings.Warning))
	}
}

func (r *ranker) unordered(about *route, severity findings.Severity) *findings.Finding {
	return r.cannotOrder(severity, "keep the order between this match and one that overlaps it").At(about.Field).WithHint("the expressions flavor can")
}
