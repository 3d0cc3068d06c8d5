package kongstate

import (
	"slices"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// RouteOptions is what settling routes depends on.
type RouteOptions struct {
	Target   kongspec.Target
	Rejected map[store.Ref]Rejection
}

// Protections tells which plugins are declared for routes.
type Protections interface {
	IsProtected(route *Route) bool
	Protects(route, other *Route) bool
	MayServe(route *Route) bool
}

// Builder settles which route gets which requests.
type Builder struct {
	Options RouteOptions

	state       KongState
	findings    []findings.Finding
	matches     matchTable
	gaps        []*Route
	protections Protections
}

// SettleRoutes gives each match to one route, and orders the routes for the target's router.
func SettleRoutes(traffic Traffic, options RouteOptions, protections Protections) ([]*Route, MatchHolders, []findings.Finding) {
	b := &Builder{Options: options, state: KongState{Routes: traffic.Routes}, gaps: traffic.Gaps, protections: protections}
	slices.SortStableFunc(b.state.Routes, byAge)
	b.state.Routes = b.withinRouterLimits(b.state.Routes)
	b.state.Routes = b.rankRoutes(b.closeGaps(b.settleMatches(b.state.Routes)))
	b.containOverflows()
	b.respellRegexes()
	if len(b.Options.Rejected) > 0 {
		// Kong may have refused a part that was split off just now.
		b.state.Routes = slices.DeleteFunc(b.state.Routes, func(route *Route) bool { return b.Options.Rejected[route.Source.Ref].LeavesOut(*route.Name) })
	}

	return b.state.Routes, MatchHolders{b.matches.holders, b.matches.hosts}, b.findings
}

// MatchHolders holds the route that has each match, and the first to use each host.
type MatchHolders struct {
	matches map[match]*Route
	hosts   map[string]*Route
}

// RouteHolders returns who holds the matches and hosts that an object holds in another translation.
func (n MatchHolders) RouteHolders(object store.Ref, other MatchHolders) (holders []store.Ref) {
	for m, route := range other.matches {
		if route.Source.Ref != object {
			continue
		}
		if held := n.matches[m]; held != nil {
			holders = append(holders, held.Source.Ref)
		}
		if first := n.hosts[m.host]; first != nil && m.host != "" && first.Source.Namespace != object.Namespace {
			holders = append(holders, first.Source.Ref)
		}
	}
	return holders
}

// Report records a finding about an object and returns it, completed. A nil finding stays nil.
func (b *Builder) Report(object *store.Entry, finding *findings.Finding) *findings.Finding {
	if finding == nil {
		return nil
	}
	about := *finding
	about.Kind, about.Namespace, about.Name = object.Kind, object.Namespace, object.Name
	b.findings = append(b.findings, about)
	return &about
}

// AddGap adds a route only as a Gap.
func (b *Builder) AddGap(route Route) {
	traffic := Traffic{Gaps: b.gaps}
	traffic.AddGap(route)
	b.gaps = traffic.Gaps
}

func (b *Builder) isProtected(route *Route) bool     { return b.protections.IsProtected(route) }
func (b *Builder) protects(route, other *Route) bool { return b.protections.Protects(route, other) }
func (b *Builder) mayServe(route *Route) bool        { return b.protections.MayServe(route) }
func (r *Route) isDisabled() bool                    { return r.IsDisabled() }
func bareHost(host string) string                    { return BareHost(host) }
func fingerprint(parts ...string) string             { return Fingerprint(parts...) }

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
