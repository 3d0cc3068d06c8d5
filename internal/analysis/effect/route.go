package effect

import (
	"cmp"
	"strings"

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
	var parts []string
	add := func(name string, isSet bool) {
		if isSet {
			parts = append(parts, name)
		}
	}
	add("route", scope.Route != nil)
	add("service", scope.Service != nil)
	add("consumer", scope.Consumer != nil)
	add("group", scope.Group != nil)
	return cmp.Or(strings.Join(parts, "+"), "global")
}
