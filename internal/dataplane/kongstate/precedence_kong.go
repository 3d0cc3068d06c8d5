package kongstate

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong 3.9's default router builds a priority with 32-bit shifts. So the counts of criteria and the
// regex priority overlap, and rank below the flags for exact hosts and regular expressions. Past these
// limits the number turns negative. Such a route ranks above all others, and among its like by chance,
// because LuaJIT's compiler and interpreter convert the number differently.
const (
	maxKinds         = 3
	maxRegexPriority = 1<<12 - 1
)

// kongRank is a route's priority in a traditional router. A route is above another only if it is so
// in both readings.
type kongRank struct {
	documented [7]int
	// computed is zero for the Lua router, which does as documented.
	computed uint64
}

const overflown = 1 << 63

func (r kongRank) above(other kongRank) bool {
	return slices.Compare(r.documented[:], other.documented[:]) > 0 && r.computesAbove(other)
}

func (r kongRank) computesAbove(other kongRank) bool {
	return r.computed > other.computed || other.computed == 0
}

func (r kongRank) max(other kongRank) kongRank {
	if slices.Compare(other.documented[:], r.documented[:]) > 0 {
		r.documented = other.documented
	}
	r.computed = max(r.computed, other.computed)
	return r
}

// kindsOf counts the kinds of criteria of a route.
func kindsOf(route *Route) int {
	return min(len(route.Paths), 1) + min(len(route.Hosts), 1) + min(len(route.Headers), 1) + min(len(route.Methods), 1) +
		min(len(route.SNIs), 1) + min(len(route.Sources), 1) + min(len(route.Destinations), 1)
}

// rankIn follows get_priority in Kong's router/transform.lua, and sort_categories and sort_routes in
// its router/traditional.lua.
func rankIn(flavor kongspec.RouterFlavor, route *Route, form PathForm) kongRank {
	kinds, hosts, headers := kindsOf(route), min(len(route.Hosts), 1), len(route.Headers)
	exactHosts := lo.Ternary(slices.ContainsFunc(route.Hosts, isWide), 0, hosts)
	regex, priority, length := 0, 0, len(form.Text)
	if form.isRegex() {
		regex, priority, length = 1, lo.FromPtr(route.RegexPriority), 0
	}
	if flavor == kongspec.Traditional {
		return kongRank{documented: [7]int{kinds, luaCategory(route), exactHosts, regex, headers, priority, length}}
	}
	low := uint64(kinds<<29 | headers<<20 | priority<<19 | length) //nolint:gosec // It may overflow, as in Kong.
	return kongRank{
		documented: [7]int{kinds, exactHosts, headers, regex, priority, length},
		computed:   lo.Ternary[uint64](kinds > maxKinds, overflown, 0) | uint64(exactHosts)<<60 | uint64(regex)<<51 | low&(1<<31-1), //nolint:gosec // Flags.
	}
}

// distrust deals with a rival that Kong may prefer to a contender whatever their priorities are. It
// reports whether one of them gives way, so that no booster is needed.
func (r *ranker) distrust(c *contender, rival *rival) bool {
	route := rival.route
	if rival.crowded {
		r.reportUnranked(c.route, findings.Error)
		r.blockUnranked(c.route, rival.routes, anyRoute)
	}
	switch {
	case r.Options.Target.Flavor == kongspec.Traditional:
		// The Lua router first narrows the candidates to those of one header, wildcard or regular expression.
		wildcard := slices.ContainsFunc(c.route.Hosts, isWide) || slices.ContainsFunc(route.Hosts, isWide)
		if wildcard || rival.shape != "" || rival.priority > 0 || shapeOf(c.route) != "" {
			r.reportUnranked(c.route, findings.Warning)
		}
	case rival.rank.computed >= overflown:
		return r.settleOverflow(c.route, r.decisive(c.route, rival))
	}
	return false
}

func isWide(host *string) bool { return kongspec.IsWide(*host) }

func (b *Builder) reportUnranked(route *Route, severity findings.Severity) *findings.Finding {
	finding := findings.Errorf(findings.UnsupportedValue, "router flavor %s cannot keep the order between this match and one that overlaps it",
		cmp.Or(b.Options.Target.Flavor, kongspec.TraditionalCompatible))
	finding.Severity = severity
	return b.Report(route.Source, finding.At(route.Field).WithHint("the expressions flavor can"))
}
