package routing

import (
	"cmp"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// kongRank is a route's place in a router that has no expression for it. A route is above another only if
// it is so both in what Kong 3.9 computes and in what Kong documents.
type kongRank struct{ computed, documented uint64 }

func (a *arrangement) rank(weights kongspec.RouteWeights) kongRank {
	if a.Flavor != kongspec.Traditional {
		// This is what containOverflows will make of them.
		weights.RegexPriority = min(max(weights.RegexPriority, 0), kongspec.MaxRegexPriority)
		weights.RegexPath = weights.RegexPath || weights.Criteria.Overflows() && !weights.ExactHosts
	}
	return kongRank{weights.Priority(a.Flavor), weights.DocumentedPriority(a.Flavor)}
}

func (r kongRank) above(other kongRank) bool {
	return r.computed > other.computed && r.documented > other.documented
}

// overflows reports whether Kong may prefer a route with these criteria to any other, whatever their priorities are.
func (a *arrangement) overflows(criteria kongspec.Criteria) bool {
	return a.Flavor != kongspec.Traditional && criteria.Overflows()
}

// weightsOf returns the weights that one Kong path of a route will have.
func weightsOf(r *route, form kongstate.PathForm) kongspec.RouteWeights {
	weights := kongspec.WeightsOf(&r.Route, form.Text)
	if len(r.Paths) == 0 {
		weights.PathLength = 0
	}
	if r.Schemes == kongstate.Plain {
		weights.Criteria |= kongspec.BySNI // See keepToPlain.
	}
	return weights
}

// schemesToOrder returns the schemes for which matches are ordered, one after the other. The first stands for both if it can.
func schemesToOrder(matches []*match) []kongstate.Schemes {
	if slices.ContainsFunc(matches, func(m *match) bool { return schemesOf(m.route) != kongstate.AnyScheme }) {
		return []kongstate.Schemes{kongstate.Secure, kongstate.Plain}
	}
	return []kongstate.Schemes{kongstate.Secure}
}

// mustBeat reports whether a match has to win over one that overlaps it, for requests of a scheme.
// Kong matches an HTTPS-only route for plain requests too, and answers 426. There it must lose to all.
func (a *arrangement) mustBeat(m, other *match, scheme kongstate.Schemes) bool {
	switch {
	case scheme == kongstate.Plain && a.Flavor == kongspec.Traditional && namespaceOf(m.route) == namespaceOf(other.route):
		return false // No copy can be kept to plain requests: the Lua router skips routes with server names when a request has none.
	case schemesOf(m.route)&scheme == 0 || m.differInHeader(other):
		return false
	case schemesOf(other.route)&scheme == 0:
		// fitHTTPOnlyRoutes has settled these.
		yields := m.route.RefusesTLS || m.route.Upgrade != 0 && namespaceOf(m.route) != namespaceOf(other.route)
		return scheme == kongstate.Plain && !yields
	}
	return lowestFirst(m, other) > 0
}

// keepsKongsOrder reports whether a match stays where Kong puts it against a higher one, unless it is raised.
// That holds between two routes that were written for Kong. Within a namespace it also holds for such a
// route with more criteria than hosts and paths, and on the Lua router for every such route.
func (a *arrangement) keepsKongsOrder(lower, higher *route) bool {
	if lower.IsGatewayAPI() {
		return false
	}
	return !higher.IsGatewayAPI() || namespaceOf(lower) == namespaceOf(higher) && (hasFurtherCriteria(lower) || a.Flavor == kongspec.Traditional)
}

// cannotOrder starts a finding about two matches that the router cannot order.
func (a *arrangement) cannotOrder(severity findings.Severity, problem string) *findings.Finding {
	finding := findings.Errorf(findings.UnsupportedValue, "router flavor %s cannot %s", cmp.Or(a.Flavor, kongspec.TraditionalCompatible), problem)
	finding.Severity = severity
	return finding
}
