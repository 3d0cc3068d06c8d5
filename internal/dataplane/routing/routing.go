// Package routing decides which route gets a request that several match, and writes that order in the
// terms of Kong's router flavor. It never changes a match for the sake of another namespace's route.
//
// The steps, in order: limits.go leaves out what would overload the router; http_only.go fits HTTP-only
// routes beside those for HTTPS; identical.go gives each identical match to one route; namespaces.go leaves
// out the matches that Kong cannot order against an older one of another namespace; fallbacks.go finds the
// routes that would serve the requests of a missing match without its plugins; traditional.go or
// expressions.go writes the order; overflow.go and lua_router.go avoid faults of Kong's routers.
package routing

import (
	"cmp"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

type route = kongstate.Route

// Input is what Arrange decides from.
type Input struct {
	Flavor kongspec.RouterFlavor
	// Routes become Arrange's own: it edits their matches.
	Routes []*kongstate.Route
	// LeftOut holds the matches that are declared and that Kong will not have. Each is marked LeftOut.
	LeftOut []*kongstate.Route
	// ListenerHosts holds the hostnames of the Gateways' HTTP and HTTPS listeners, with "" for all.
	ListenerHosts []string
	// Rejected holds what Kong has refused of each object.
	Rejected   map[store.Ref]kongstate.Rejection
	Protection Protection
	// Hosts may be nil.
	Hosts Hosts
	// Report records a finding about an object and returns it, completed.
	Report func(*store.Entry, *findings.Finding) *findings.Finding
}

// Protection compares the plugins that are declared for routes.
type Protection interface {
	// IsProtected reports whether a route declares anything that another route might lack.
	IsProtected(*kongstate.Route) bool
	// Protects reports whether a request for a route might skip a plugin or a refusal if the other got it.
	Protects(route, other *kongstate.Route) bool
	// MayServe reports whether a route could answer a request with anything but an error.
	MayServe(*kongstate.Route) bool
}

// Result is what Kong's router gets.
type Result struct {
	Routes []*kongstate.Route
	// MustBlock says why a route must not be served. It also holds routes that are left out whole.
	MustBlock map[*kongstate.Route]*findings.Finding
	Holders   Holders
}

// arrangement is the state of one call of Arrange.
type arrangement struct {
	Input
	mustBlock map[*route]*findings.Finding
	// displaced holds the protected matches that went to an identical match of another route.
	displaced map[heldPath][]*route
	// uniqueRegexes holds the routes whose regular expressions need a text that no other route has.
	uniqueRegexes map[*route]bool
}

// Arrange returns the routes with which Kong gives each request to the match that should have it.
func Arrange(input Input) Result {
	input.LeftOut = slices.Clip(input.LeftOut)
	a := &arrangement{Input: input, mustBlock: map[*route]*findings.Finding{}, displaced: map[heldPath][]*route{}, uniqueRegexes: map[*route]bool{}}
	slices.SortStableFunc(a.Routes, byAge)
	routes, holders := a.settleIdenticalMatches(a.fitHTTPOnlyRoutes(a.withinRouterLimits(a.Routes)))
	routes, raised := a.separateNamespaces(routes)
	routes = a.blockFallbacks(routes)
	if a.Flavor == kongspec.Expressions {
		routes = a.lowerToExpressions(routes, raised)
	} else {
		routes = a.lowerToRouteFields(routes, raised)
	}
	if a.Flavor == kongspec.Traditional {
		commentRegexes(routes, a.uniqueRegexes)
	} else {
		a.containOverflows(routes)
	}
	return Result{Routes: routes, MustBlock: a.mustBlock, Holders: holders}
}

func byAge(x, y *route) int { return store.CompareAge(x.Source, y.Source) }

func namespaceOf(r *route) string { return r.Source.Namespace }

// block reports a finding about a route and makes it the reason to block the route, unless there is one already.
func (a *arrangement) block(r *route, finding *findings.Finding) {
	a.mustBlock[r] = cmp.Or(a.mustBlock[r], a.Report(r.Source, finding))
}

func (a *arrangement) isBlocked(r *route) bool { return r.Problem != nil || a.mustBlock[r] != nil }

func (a *arrangement) mayServe(r *route) bool {
	return a.mustBlock[r] == nil && a.Protection.MayServe(r)
}

// split returns a copy of a route under a longer name.
func (a *arrangement) split(r *route, suffix string) *route {
	part := new(*r)
	part.Name, part.ID = new(*r.Name+"~"+suffix), nil
	if cause := a.mustBlock[r]; cause != nil {
		a.mustBlock[part] = cause
	}
	return part
}

// addLeftOut notes the match of a route that the router will not have.
func (a *arrangement) addLeftOut(r route) {
	r.LeftOut = cmp.Or(r.LeftOut, &kongstate.LeftOut{})
	a.LeftOut = append(a.LeftOut, &r)
}
