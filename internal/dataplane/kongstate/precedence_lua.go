package kongstate

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// The Lua router, that of flavor traditional, does not try all routes in order. Among those with the
// same kinds of criteria, it first tries only the ones that have the first wildcard, header name or
// path text, of any route at all, which fits the request. So it can pick a route over a higher one.

// guardFromLuaRouter keeps the requests of a protected match on a host from the lower rivals on a pattern.
// It reports whether the match needs a booster for that, although it ranks higher.
func (r *ranker) guardFromLuaRouter(route *Route, rival *rival, host *string, pattern string, form PathForm) (needsBooster bool) {
	if r.Options.Target.Flavor != kongspec.Traditional {
		return false
	}
	isAbove := rankIn(kongspec.Traditional, route, form).above(rival.rank)
	r.blockUnranked(route, rival.routes, func(other *Route) bool {
		winner := route
		if !isAbove {
			winner = r.match(route, other, host) // Its booster.
		}
		if luaCategory(winner) != luaCategory(other) || !r.protects(route, other) {
			return false
		}
		// The path that is tried first is a regular expression, else the longest prefix, on whichever host.
		needsBooster = needsBooster || pattern != *host && !form.isRegex()
		otherRegex := func(path *string) bool {
			return !isPrefix(path) && *path != form.asRegex().Text && pathsOverlap(*path, form.Text)
		}
		if slices.ContainsFunc(other.Paths, otherRegex) {
			r.change(other).uniqueRegexes = true
		}
		otherHeader := func(name string) bool {
			return !lo.HasKey(winner.Headers, strings.ToLower(name)) && !lo.HasKey(winner.Headers, name)
		}
		return kongspec.IsWide(*host) && pattern != *host || slices.ContainsFunc(lo.Keys(other.Headers), otherHeader)
	})
	return needsBooster
}

// luaCategory tells which kinds of criteria a route has besides its paths.
func luaCategory(route *Route) int {
	return min(len(route.Hosts), 1)<<3 | min(len(route.Headers), 1)<<2 | min(len(route.Methods), 1)<<1 | min(len(route.SNIs), 1)
}

// respellRegexes adds a comment to each regular expression whose text must not be that of another path.
// That includes all that read like a prefix: one route with "~/" would put every "/" before longer prefixes.
func (b *Builder) respellRegexes() {
	if b.Options.Target.Flavor != kongspec.Traditional {
		return
	}
	for _, route := range b.state.Routes {
		needsComment := func(path *string) bool {
			return !isPrefix(path) && (route.uniqueRegexes || !strings.ContainsAny(*path, `\^$*+?([{|`))
		}
		if !slices.ContainsFunc(route.Paths, needsComment) {
			continue
		}
		route.Paths = slices.Clone(route.Paths)
		for i, path := range route.Paths {
			if needsComment(path) {
				route.Paths[i] = new(*path + "(?#" + fingerprint(*route.Name)[:8] + ")")
			}
		}
	}
}
