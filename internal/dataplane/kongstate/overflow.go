package kongstate

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong keeps a priority as a 64-bit integer only if the route has exact hosts or a regular expression.
// Otherwise one that overflows is a negative Lua number, which LuaJIT's interpreter and compiler turn
// into different keys. Kong then fails to remove the route, and its router takes no change until a restart.

// A prefix that became a regular expression keeps its place through regex_priority: below those that
// were written as one, and by its length. The step clears the bits that Kong shares with the count of headers.
const (
	lengthStep    = 8
	abovePrefixes = 1 << 10
)

// overflowsBare reports whether only a regular expression can make the route's priority a 64-bit integer.
func (r *Route) overflowsBare() bool {
	return r.Expression == nil && !r.IsStream() && kindsOf(r) > maxKinds && (len(r.Hosts) == 0 || slices.ContainsFunc(r.Hosts, isWide))
}

func isPrefix(path *string) bool { return !PathForm{Text: *path}.isRegex() }

// MakeRemovable gives a route that could freeze Kong's router the same match as regular expressions.
func (r *Route) MakeRemovable() {
	if !r.overflowsBare() {
		return
	}
	if len(r.Paths) == 0 {
		r.Paths, r.StripPath = []*string{new("/")}, new(false)
	}
	if prefixes := lo.Filter(r.Paths, func(path *string, _ int) bool { return isPrefix(path) }); len(prefixes) > 0 && r.Matches == nil {
		longest := lo.Max(lo.Map(prefixes, func(path *string, _ int) int { return len(*path) }))
		r.RegexPriority = new(min(longest*lengthStep, abovePrefixes-lengthStep))
	}
	r.Paths = lo.Map(r.Paths, func(path *string, _ int) *string { return new(PathForm{Text: *path}.asRegex().Text) })
}

// containOverflows runs on the finished routes of every source.
func (b *Builder) containOverflows() {
	if b.Options.Target.Flavor == kongspec.Traditional {
		return
	}
	for _, route := range b.state.Routes {
		priority := lo.FromPtr(route.RegexPriority)
		if allowed := lo.Clamp(priority, 0, maxRegexPriority); allowed != priority && !lo.EveryBy(route.Paths, isPrefix) {
			b.Report(route.Source, findings.Warningf(findings.UnsupportedValue,
				"regex priority %d counts as %d, because Kong's router can only order 0 to %d", priority, allowed, maxRegexPriority).At(route.Field))
			route.RegexPriority, priority = &allowed, allowed
		}
		if route.Matches == nil && route.overflowsBare() && len(route.Paths) > 0 && !slices.ContainsFunc(route.Paths, isPrefix) {
			route.RegexPriority = new(min(abovePrefixes+priority, maxRegexPriority))
		}
		route.MakeRemovable()
	}
}
