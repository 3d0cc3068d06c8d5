package routing

import (
	"cmp"
	"math"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
)

// trial is the admission of one path of a route, on all its hosts.
type trial struct {
	*admission
	candidate *route
	added     []*match
	compared  int
	// before holds what the trial has changed in raised.
	before map[raise]kongspec.Criteria
	// pending holds the raised entries that have yet to be compared with the higher ones.
	pending []entry
	// obstacle is an older route that keeps the candidate out, and problem says how.
	obstacle *route
	problem  string
	warnings map[string]*route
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

// compareWithAdmitted orders an entry against the higher ones that overlap it, and a new entry against the lower ones too.
func (t *trial) compareWithAdmitted(e entry, isNew bool) {
	compare := func(other entry) bool {
		if t.admitted[other.match] {
			t.compared++
			t.compare(e, other, isNew)
		}
		return t.obstacle == nil
	}
	namespace, seen := namespaceOf(e.route), 0
	_ = t.obstacle == nil && t.index.searchWithin(e, compare) && t.wideByNamespace[namespace].searchWider(e, compare) &&
		t.index.searchWider(e, func(other entry) bool {
			// Another namespace's wider host can only earn a new entry a warning, so a sample will do.
			seen++
			return (namespaceOf(other.route) == namespace || compare(other)) && (seen < widerSample || !isNew || e.isCatchAll())
		})
}

func (t *trial) compare(e, other entry, isNew bool) {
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
	case (lower.route == t.candidate || namespaceOf(higher.route) == namespaceOf(t.candidate)) && t.isKeptFrom(lower, higher):
		// See leaveOutOnHeldHosts.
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
	} else if t.keepsKongsOrder(lower.route, higher.route) && !t.isKeptFrom(lower, higher) {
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
// That is only on the host where they meet: whether its other hosts are ordered at all depends on other namespaces.
func (t *trial) raise(higher, lower entry, scheme kongstate.Schemes, criteria kongspec.Criteria) {
	own := weightsOf(higher.route, higher.form).Criteria | kongspec.ByPath
	key := raise{higher.match, higher.host, scheme}
	if isNarrower(lower.host, higher.host) {
		own |= kongspec.ByHost
		key.host = lower.host
	}
	if scheme == kongstate.Plain {
		own |= kongspec.BySNI
	}
	known := t.raised[key]
	if known|own|criteria == known {
		return
	}
	if !lo.HasKey(t.before, key) {
		lazy.Set(&t.before, key, known)
	}
	t.raised[key] = known | own | criteria
	if known == 0 && key.host != higher.host {
		t.narrowerHosts[higher.match] = append(t.narrowerHosts[higher.match], key.host)
	}
	for _, form := range higher.path.Forms {
		t.pending = append(t.pending, entry{higher.match, key.host, form})
	}
}

func (t *trial) refuse(problem string, older *route) { t.problem, t.obstacle = problem, older }

func (t *trial) warn(problem string, other *route) {
	lazy.Set(&t.warnings, problem, cmp.Or(t.warnings[problem], other))
}
