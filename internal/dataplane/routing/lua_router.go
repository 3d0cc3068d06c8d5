package routing

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// The Lua router, that of flavor traditional, does not try all routes in order. Among those with the
// same kinds of criteria, it first tries only the ones that have the first wildcard, header name or
// path text, of any route at all, which fits the request. So it can pick a route over a higher one.

// luaRouterMayPrefer reports whether that can happen to two entries with the same kinds of criteria.
func luaRouterMayPrefer(lower, higher entry) bool {
	return triesWiderHostFirst(lower, higher) || hasOtherRegex(lower, higher) || triesOtherKeyFirst(lower, higher, lower.route, higher.route)
}

// triesWiderHostFirst: the path that is tried first is a regular expression, else the longest prefix, on whichever host.
func triesWiderHostFirst(lower, higher entry) bool {
	return lower.host != higher.host && !higher.form.IsRegex() && (lower.form.IsRegex() || len(lower.form.Text) > len(higher.form.Text))
}

func hasOtherRegex(lower, higher entry) bool {
	return lower.form.IsRegex() && lower.form.Text != higher.form.AsRegex().Text
}

// triesOtherKeyFirst reports whether the lower route has a wildcard or a header name that the higher lacks.
func triesOtherKeyFirst(lower, higher entry, lowerRoute, higherRoute *route) bool {
	for name := range lowerRoute.Headers {
		if higherRoute.Headers[name] == nil && higherRoute.Headers[strings.ToLower(name)] == nil {
			return true
		}
	}
	return kongspec.IsWide(higher.host) && lower.host != higher.host
}

// guardFromLuaRouter keeps the requests of a protected match from a lower match of its namespace. It
// reports whether the higher match still wins without being raised.
func (r *ranker) guardFromLuaRouter(higher, lower entry, other placement, isAbove bool) bool {
	if kongspec.IsWide(lower.host) || other.raised || other.shape != "" || lo.FromPtr(other.route.RegexPriority) > 0 || hasFurtherCriteria(higher.route) {
		r.reportOnce(higher.route)
	}
	if !r.mayServe(other.route) || !r.Protection.Protects(higher.route, other.route) {
		return isAbove
	}
	winner := higher.route
	if !isAbove {
		winner = r.criteriaToBeat(higher.route, other.route, &higher.host, kongstate.Secure)
	}
	if kongspec.CriteriaOf(&winner.Route) != kongspec.CriteriaOf(&other.route.Route) {
		return isAbove
	}
	if lower.form = other.form(lower.form); hasOtherRegex(lower, higher) {
		r.uniqueRegexes[other.route] = true
	}
	if triesOtherKeyFirst(lower, higher, other.route, winner) {
		r.blockIfUnprotected(other.route, higher.route)
	}
	return isAbove && !triesWiderHostFirst(lower, higher)
}

// commentRegexes adds a comment to each regular expression whose text must not be that of another path.
// That includes all that read like a prefix: one route with "~/" would put every "/" before longer prefixes.
func commentRegexes(routes []*route, unique map[*route]bool) {
	for _, r := range routes {
		needsComment := func(path *string) bool {
			return strings.HasPrefix(*path, "~") && (unique[r] || !strings.ContainsAny(*path, `\^$*+?([{|`))
		}
		if !slices.ContainsFunc(r.Paths, needsComment) {
			continue
		}
		r.Paths = slices.Clone(r.Paths)
		for i, path := range r.Paths {
			if needsComment(path) {
				r.Paths[i] = new(*path + "(?#" + kongstate.Fingerprint(*r.Name)[:8] + ")")
			}
		}
	}
}
