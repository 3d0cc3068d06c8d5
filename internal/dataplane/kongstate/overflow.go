package kongstate

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// Kong keeps a priority as a 64-bit integer only if the route has exact hosts or a regular expression.
// Otherwise one that overflows is a negative Lua number, which LuaJIT's interpreter and compiler turn
// into different keys. Kong then fails to remove the route, and its router takes no change until a restart.

// A prefix that became a regular expression keeps its place through regex_priority: below those that
// were written as one, and by its length. The step clears the bits that Kong shares with the count of headers.
const (
	lengthStep    = 8
	AbovePrefixes = 1 << 10
)

// OverflowsOnWideHost reports whether only a regular expression can make the route's priority a 64-bit integer.
func (r *Route) OverflowsOnWideHost() bool {
	return r.Expression == nil && !r.IsStream() && kongspec.CriteriaOf(&r.Route).Overflows() && !kongspec.WeightsOf(&r.Route, "").ExactHosts
}

// MakeRemovable gives a route that could freeze Kong's router the same match as regular expressions.
func (r *Route) MakeRemovable() {
	if !r.OverflowsOnWideHost() {
		return
	}
	if len(r.Paths) == 0 {
		r.Paths, r.StripPath = []*string{new("/")}, new(false)
	}
	if prefixes := lo.Filter(r.Paths, func(path *string, _ int) bool { return !PathForm{Text: *path}.IsRegex() }); len(prefixes) > 0 && !r.IsGatewayAPI() {
		longest := lo.Max(lo.Map(prefixes, func(path *string, _ int) int { return len(*path) }))
		r.RegexPriority = new(min(longest*lengthStep, AbovePrefixes-lengthStep))
	}
	r.Paths = lo.Map(r.Paths, func(path *string, _ int) *string { return new(PathForm{Text: *path}.AsRegex().Text) })
}
