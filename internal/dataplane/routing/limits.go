package routing

import (
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// withinRouterLimits leaves out the routes that would crash Kong's router, and a namespace's newest
// where its regular expressions would take too much memory. A blocked route would keep its match.
func (a *arrangement) withinRouterLimits(oldestFirst []*route) []*route {
	spent := map[string]int64{}
	return slices.DeleteFunc(oldestFirst, func(r *route) bool {
		var problem *findings.Finding
		switch total := spent[namespaceOf(r)] + regexCost(r, a.Flavor); {
		case a.Flavor != kongspec.Traditional && kongspec.CountValues(&r.Route) > kongspec.MaxRouteValues:
			problem = findings.Errorf(findings.UnsupportedValue,
				"it is left out, because one route would have more than %d hosts, paths and other values", kongspec.MaxRouteValues).WithHint("split it")
		case total > kongspec.MaxNamespaceRegexCost:
			problem = findings.Errorf(findings.UnsupportedValue,
				"it is left out, because the regular expressions of its namespace would take more than %d MiB in each of Kong's workers",
				kongspec.MaxNamespaceRegexCost>>20).WithHint("%s", kongspec.RegexAdvice)
		default:
			spent[namespaceOf(r)] = total
			return false
		}
		a.addLeftOut(*r)
		a.block(r, problem.At(r.Field))
		return true
	})
}

func regexCost(r *route, flavor kongspec.RouterFlavor) int64 {
	cost := kongspec.RouteRegexCost(&r.Route, flavor)
	for _, query := range lo.FromPtr(r.Match).Queries {
		if query.Regex {
			cost += kongspec.RegexCost(query.Value, flavor)
		}
	}
	return cost
}

// affordCopies returns how many of the wanted copies of a match fit its namespace's second budget.
// Kong compiles a regular expression anew for each.
func (r *ranker) affordCopies(m *match, wanted int) int {
	const negligible = 64 << 10
	cost := kongspec.RouteRegexCost(&kong.Route{Paths: pathTexts(m.path.Forms), Headers: m.route.Headers}, r.Flavor)
	if cost <= negligible {
		return wanted
	}
	affordable := min(int64(wanted), (kongspec.MaxNamespaceRegexCost-r.copiedCost)/cost)
	r.copiedCost += affordable * cost
	return int(affordable)
}
