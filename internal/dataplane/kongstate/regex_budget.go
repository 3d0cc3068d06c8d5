package kongstate

import (
	"slices"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// withinRegexBudget leaves out the newest routes of a namespace whose regular expressions would take
// too much of Kong's memory. Blocking would not help, as a blocked route keeps its match.
func (b *Builder) withinRegexBudget(oldestFirst []*Route) []*Route {
	spent := map[string]int64{}
	return slices.DeleteFunc(oldestFirst, func(route *Route) bool {
		total := spent[route.Source.Namespace] + route.regexCost(b.Options.Target.Flavor)
		if total <= kongspec.MaxNamespaceRegexCost {
			spent[route.Source.Namespace] = total
			return false
		}
		b.AddGap(*route)
		route.Block(b.Report(route.Source, findings.Errorf(findings.UnsupportedValue,
			"it is left out, because the regular expressions of its namespace would take more than %d MiB in each of Kong's workers",
			kongspec.MaxNamespaceRegexCost>>20).At(route.Field).WithHint("%s", kongspec.RegexAdvice)))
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
