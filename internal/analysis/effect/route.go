package effect

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// Route describes a Kong route.
type Route struct {
	Name   string    `json:"name"`
	Object store.Ref `json:"object"`
	// Match is a summary for people, such as "GET shop.test/orders".
	Match string `json:"match"`
}

// Describe names a route and what it matches.
func Describe(route *kongstate.Route) Route {
	return Route{*route.Name, route.Source.Ref, matchOf(route)}
}

func matchOf(route *kongstate.Route) string {
	if route.Expression != nil {
		return *route.Expression
	}
	list := func(values []string) string {
		return lo.Ternary(len(values) > 1, "{"+strings.Join(values, ",")+"}", lo.FirstOrEmpty(values))
	}
	parts := []string{list(lo.FromSlicePtr(route.Methods))}
	if route.IsStream() {
		parts = append(parts, list(lo.FromSlicePtr(route.Protocols)))
		for _, destination := range route.Destinations {
			parts = append(parts, "port "+strconv.Itoa(lo.FromPtr(destination.Port)))
		}
	} else {
		parts = append(parts, lo.CoalesceOrEmpty(list(lo.FromSlicePtr(route.Hosts)), "*")+list(plainPaths(lo.FromSlicePtr(route.Paths))))
	}
	for _, name := range slices.Sorted(maps.Keys(route.Headers)) {
		parts = append(parts, "with header "+name) // Its value may be a shared secret.
	}
	if len(route.SNIs) > 0 {
		parts = append(parts, "with SNI "+list(lo.FromSlicePtr(route.SNIs)))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

// plainPaths writes the two Kong paths of a prefix, /a/ and ~/a$, as /a.
func plainPaths(paths []string) []string {
	present, folded := lo.Keyify(paths), map[string]string{}
	for _, path := range paths {
		if base, isFolder := strings.CutSuffix(path, "/"); isFolder {
			if exact := "~" + regexp.QuoteMeta(base) + "$"; lo.HasKey(present, exact) {
				folded[path], folded[exact] = base, base
			}
		}
	}
	return lo.Uniq(lo.Map(paths, func(path string, _ int) string { return lo.ValueOr(folded, path, path) }))
}

// ScopeName spells out an instance's scope, such as "service+consumer".
func ScopeName(scope kongstate.Scope) string {
	handles := scope.Handles()
	parts := lo.Compact([]string{
		lo.Ternary(handles.Route != "", "route", ""), lo.Ternary(handles.Service != "", "service", ""),
		lo.Ternary(handles.Consumer != "", "consumer", ""), lo.Ternary(handles.Group != "", "group", ""),
	})
	return lo.CoalesceOrEmpty(strings.Join(parts, "+"), "global")
}
