package kongstate

import (
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// This file holds back what Kong would accept, and then fail to run for every namespace.

// withinRouterLimits leaves out the routes that would crash Kong's router, and a namespace's newest
// where its regular expressions would take too much memory. A blocked route would keep its match.
func (b *Builder) withinRouterLimits(oldestFirst []*Route) []*Route {
	flavor := b.Options.Target.Flavor
	spent := map[string]int64{}
	return slices.DeleteFunc(oldestFirst, func(route *Route) bool {
		var problem *findings.Finding
		switch total := spent[route.Source.Namespace] + route.regexCost(flavor); {
		case flavor != kongspec.Traditional && kongspec.CountValues(&route.Route) > kongspec.MaxRouteValues:
			problem = findings.Errorf(findings.UnsupportedValue,
				"it is left out, because one route would have more than %d hosts, paths and other values", kongspec.MaxRouteValues).WithHint("split it")
		case total > kongspec.MaxNamespaceRegexCost:
			problem = findings.Errorf(findings.UnsupportedValue,
				"it is left out, because the regular expressions of its namespace would take more than %d MiB in each of Kong's workers",
				kongspec.MaxNamespaceRegexCost>>20).WithHint("%s", kongspec.RegexAdvice)
		default:
			spent[route.Source.Namespace] = total
			return false
		}
		b.AddGap(*route)
		route.Block(b.Report(route.Source, problem.At(route.Field)))
		return true
	})
}

func (r *Route) regexCost(flavor kongspec.RouterFlavor) int64 {
	cost := kongspec.RouteRegexCost(&r.Route, flavor)
	if r.Matches != nil {
		for _, query := range r.Matches.Queries {
			if query.Regex {
				cost += kongspec.RegexCost(query.Value, flavor)
			}
		}
	}
	return cost
}

// affordCopies returns how many of the wanted copies of a match fit its namespace's second budget.
// Kong compiles a regular expression anew for each.
func (r *ranker) affordCopies(c *contender, wanted int) int {
	const negligible = 64 << 10
	if wanted == 0 {
		return 0
	}
	flavor, namespace := r.Options.Target.Flavor, c.route.Source.Namespace
	paths := lo.Map(c.match.Forms, func(form PathForm, _ int) *string { return &form.Text })
	cost := kongspec.RouteRegexCost(&kong.Route{Paths: paths, Headers: c.route.Headers}, flavor)
	if cost <= negligible {
		return wanted
	}
	affordable := min(int64(wanted), (kongspec.MaxNamespaceRegexCost-r.copiedCost[namespace])/cost)
	r.copiedCost[namespace] += affordable * cost
	return int(affordable)
}
