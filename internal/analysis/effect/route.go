package effect

import (
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/router"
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
	return Route{*route.Name, route.Source.Ref, router.Summary(route)}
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
