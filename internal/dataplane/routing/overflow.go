package routing

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// containOverflows keeps each regex priority in the range that Kong can order, and each route removable.
func (a *arrangement) containOverflows(routes []*route) {
	isRegex := func(path *string) bool { return strings.HasPrefix(*path, "~") }
	for _, r := range routes {
		priority := lo.FromPtr(r.RegexPriority)
		if allowed := min(max(priority, 0), kongspec.MaxRegexPriority); allowed != priority && slices.ContainsFunc(r.Paths, isRegex) {
			a.Report(r.Source, findings.Warningf(findings.UnsupportedValue,
				"regex priority %d counts as %d, because Kong's router can only order 0 to %d", priority, allowed, kongspec.MaxRegexPriority).At(r.Field))
			r.RegexPriority, priority = &allowed, allowed
		}
		if !r.IsGatewayAPI() && r.OverflowsOnWideHost() && len(r.Paths) > 0 && lo.EveryBy(r.Paths, isRegex) {
			r.RegexPriority = new(min(kongstate.AbovePrefixes+priority, kongspec.MaxRegexPriority))
		}
		r.MakeRemovable()
	}
}
