// Package router finds the route that Kong picks for a request, by the priorities of its routers. It does
// not model the shortcuts with which the traditional router may pass over a higher route.
package router

import (
	"regexp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
)

// Router matches requests against the HTTP routes of one state. It is not safe for concurrent use.
type Router struct {
	// Unreadable lists the routes that are never matched here, although Kong might match them.
	Unreadable []*kongstate.Route

	byRoute map[*kongstate.Route][]*rule
	index   index
	// patterns are compiled on first use, since most routes are never tried.
	patterns map[string]*regexp.Regexp
}

// New indexes the routes.
func New(routes []*kongstate.Route, flavor kongspec.RouterFlavor) *Router {
	r := &Router{byRoute: make(map[*kongstate.Route][]*rule, len(routes)), patterns: map[string]*regexp.Regexp{}}
	r.index = index{map[indexKey][]*rule{}, map[place]map[string][]int{}}
	for _, route := range routes {
		if route.IsStream() || isDisabled(route) {
			continue
		}
		rules := rulesOf(route, flavor)
		if rules == nil {
			r.Unreadable = append(r.Unreadable, route)
		}
		r.byRoute[route] = rules
		for _, rule := range rules {
			r.index.add(rule)
		}
	}
	return r
}

func isDisabled(route *kongstate.Route) bool {
	return route.Proxies() && !lo.FromPtrOr(route.Backend.Enabled, true)
}

// texts describes each predicate that a rule needs of a field, or gives the fallback if there is none.
func (r *rule) texts(field, fallback string, describe func(*expression.Predicate) string) []string {
	needed := needs(r.condition, field)
	if needed == nil {
		return []string{fallback}
	}
	return lo.Map(needed, func(c *expression.Predicate, _ int) string { return describe(c) })
}

func sampleHost(p *expression.Predicate) string {
	if p.Operator == expression.HasSuffix {
		return "*" + p.Operand
	}
	return startOf(p)
}

// Match returns the routes that match a request. Kong picks the first.
func (r *Router) Match(request Request) []*kongstate.Route { return routesOf(r.matching(request)) }

// Highest returns the matching routes with the highest priority. The traditional router may pick any of them.
func (r *Router) Highest(request Request) []*kongstate.Route {
	matched := r.matching(request)
	return routesOf(lo.Filter(matched, func(rule *rule, _ int) bool { return rule.priority == matched[0].priority }))
}

func routesOf(rules []*rule) []*kongstate.Route {
	return lo.Uniq(lo.Map(rules, func(rule *rule, _ int) *kongstate.Route { return rule.route })) // UniqMap loses the order.
}

func (r *Router) matching(request Request) (matched []*rule) {
	for rules := range r.index.candidates(request) {
		for _, rule := range rules {
			if r.holds(rule.condition, request) {
				matched = append(matched, rule)
			}
		}
	}
	slices.SortFunc(matched, compare)
	return matched
}

// Samples returns a request for each host and path of a route, of those that Kong gives to it. Where
// a route takes any name, the request has "*". A route that needs a header or a query has none.
func (r *Router) Samples(route *kongstate.Route) (samples []Request) {
	for _, rule := range r.byRoute[route] {
		method := rule.texts(expression.Method, "GET", startOf)[0]
		paths := rule.texts(expression.Path, "/", startOf)
		for _, host := range rule.texts(expression.Host, "*", sampleHost) {
			for _, path := range paths {
				request := Request{Method: method, Scheme: "https", Host: host, Path: path}
				if lo.FirstOrEmpty(r.Match(request)) == route {
					samples = append(samples, request)
				}
			}
		}
	}
	return samples
}
