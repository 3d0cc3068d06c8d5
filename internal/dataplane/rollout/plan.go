package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"weak"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// A worker of Kong does not load a configuration in one step. Credentials and upstreams change first,
// then the router, entry by entry, and the plugins last. With a database, or when pushes follow
// closely, each of these may come from any configuration that the workers have not all left behind.
// A worker finds plugins by the ids of a route and its service, and targets by an upstream's name.
//
// So the planner compares the goal with all those configurations, and keeps to two rules:
//
//   - A route goes live only under ids whose plugins every worker has (plan_incoming.go).
//   - An old route goes only when its requests have somewhere right to go, and its ids keep their
//     meaning while a router may still hold the route (plan_outgoing.go).
//
// Where an id is taken, the goal's entity goes live as a temporary copy, under a fresh id, and moves to its own
// in a later push. The result is a stage (stage.go): the goal, with all that closes, but for these
// differences. Planning again after each stage has loaded ends at the goal itself.

// Origin is the situation that a push starts from.
type Origin struct {
	// Configs holds what a worker may be running, oldest first. The node has stored the last.
	Configs []*Entities
	// FirstLoaded says that no worker is still loading the first of Configs.
	FirstLoaded bool
	// Unsure says that a worker may run the plugins of an earlier configuration, of which nothing is known.
	Unsure   bool
	Database bool
	Flavor   kongspec.RouterFlavor
}

func (o Origin) key() string {
	return fmt.Sprint(lo.Map(o.Configs, func(c *Entities, _ int) uint64 { return c.serial }), o.FirstLoaded, o.Unsure, o.Database, o.Flavor)
}

// swapsRouter reports whether a worker changes its whole router and its plugins at the same moment.
func (o Origin) swapsRouter() bool { return !o.Database && o.Flavor == kongspec.Traditional }

// meetsLaterPlugins reports whether the routes of a configuration may be served with the plugins of the next push.
func (o Origin) meetsLaterPlugins(c *Entities) bool {
	return o.Database || !o.FirstLoaded || c != o.Configs[0]
}

// withPreparedRoutes lets a new pod start the routes that it has prepared, although they have been edited since. It
// plans as if their push had just been made: a worker may skip any push, so that one need not be.
func (o Origin) withPreparedRoutes(goal *Config) Origin {
	if len(o.Configs) != 1 || !o.FirstLoaded || o.Configs[0].isReadBack() {
		return o
	}
	if earlier := o.Configs[0].config.prepares; earlier != nil && earlier != goal {
		o.Configs = []*Entities{o.Configs[0], cmp.Or(earlier.StageFrom(o), earlier).Entities}
	}
	return o
}

// StageFrom returns what to push on the way to this configuration, or nil if that is the configuration itself.
func (c *Config) StageFrom(o Origin) *Config {
	key := o.key()
	o = o.withPreparedRoutes(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	if shared, known := c.stages[key]; known && shared == nil {
		return nil
	} else if known {
		if stage := shared.Value(); stage != nil {
			return stage
		}
	}
	stage := plan(o, c.Entities)
	if c.stages[key] = nil; stage != nil {
		c.stages[key] = new(weak.Make(stage))
		if !o.Database && !stage.HasLiveRoutes() {
			stage.prepares = c
		}
	}
	return stage
}

// routeVersion is a route in the form that one configuration has.
type routeVersion struct {
	*kongstate.Route
	config *Entities
	claims []*claim
}

type claim struct {
	router.Claim
	route *routeVersion
}

type planner struct {
	Origin
	goal, last *Entities
	draft

	// incoming holds the goal's routes that some worker may not have, or not with the same service and plugins.
	incoming     []*incomingRoute
	incomingByID map[string]*incomingRoute
	// outgoing holds the routes that a worker may have in their place or besides, the latest first.
	outgoing     []*routeVersion
	outgoingByID map[string][]*routeVersion
	// wanted indexes the claims of the incoming routes, and present those of the outgoing routes.
	wanted, present claimSet

	// takenRoutes and takenServices hold the ids, and takenUpstreams the names, whose old meaning must last.
	takenRoutes, takenServices, takenUpstreams map[string]bool
	// busyServices holds the ids of services that live routes use for other backends than the goal does.
	busyServices map[string]bool

	// closing holds the ids of the old routes that keep their service while their placeholders load.
	closing map[string]bool
	// mustNotAnswer holds the ids of routes that a router may have closed, so that no new plugin may answer there, and
	// getsOthersRequests those of routes, and their services, that may still get an incoming route's requests.
	mustNotAnswer, getsOthersRequests map[string]bool
	// reassigned holds the ids of live routes under which some router still serves another rule of the goal.
	reassigned map[string]bool

	// These remember verdicts, so that routes do not each pay for what they share.
	tables       map[tableKey]table
	loadedTables map[loadedKey]bool
	samePlugins  map[[2]*kongstate.Plugin]bool
	open         map[*Entities]map[string][]*kongstate.Route
	knownFields  map[string]bool
	candidates   map[*routeVersion][]*routeVersion
	replacements map[string]*kongstate.Service
	// outgoingByService holds the outgoing routes with each service id, the latest first.
	outgoingByService func() map[string][]*routeVersion
}

func plan(o Origin, goal *Entities) *Config {
	p := &planner{
		Origin: o, goal: goal, last: o.Configs[len(o.Configs)-1], draft: newDraft(),
		incomingByID: map[string]*incomingRoute{}, outgoingByID: map[string][]*routeVersion{},
		takenRoutes: map[string]bool{}, takenServices: map[string]bool{}, takenUpstreams: map[string]bool{}, busyServices: map[string]bool{},
		closing: map[string]bool{}, mustNotAnswer: map[string]bool{}, getsOthersRequests: map[string]bool{}, reassigned: map[string]bool{},
		tables: map[tableKey]table{}, loadedTables: map[loadedKey]bool{}, samePlugins: map[[2]*kongstate.Plugin]bool{},
		knownFields: map[string]bool{}, candidates: map[*routeVersion][]*routeVersion{}, replacements: map[string]*kongstate.Service{},
		open: map[*Entities]map[string][]*kongstate.Route{},
	}
	sameCount := lo.EveryBy(p.Configs, func(c *Entities) bool { return len(c.Routes) == len(goal.Routes) })
	if !sameCount || !lo.EveryBy(goal.Routes, p.isSettled) {
		p.findIncoming()
		p.findOutgoing()
		p.findTakenIDs()
		p.placeIncoming()
		p.retainOutgoing()
		p.addIncoming()
		p.keepWhatOldRoutersNeed()
	}
	return p.finish()
}

// isSettled reports whether every worker has a route of the goal, which may be nil, with the same service.
func (p *planner) isSettled(route *kongstate.Route) bool {
	return route != nil && lo.EveryBy(p.Configs, func(c *Entities) bool { return unchanged(c.routeByID()[*route.ID], route) })
}

func (p *planner) findIncoming() {
	// Settled routes count too where they may share requests with a route that comes or goes: those of its object
	// and, once a stage has kept that route, those of its namespace. So do routes whose plugins change.
	objects, namespaces, edited := map[store.Ref]bool{}, map[string]bool{}, p.editedTables()
	for _, config := range p.Configs {
		for _, old := range config.Routes {
			if old.Source != nil && !isDisabled(old) && !p.isSettled(p.goal.routeByID()[*old.ID]) {
				objects[old.Source.Ref] = true
				namespaces[old.Source.Namespace] = namespaces[old.Source.Namespace] || hasInternalTag(old.Tags)
			}
		}
	}
	for _, route := range p.goal.Routes {
		objects[route.Source.Ref] = objects[route.Source.Ref] || !p.isSettled(route)
	}
	for _, route := range p.goal.Routes {
		if objects[route.Source.Ref] || namespaces[route.Source.Namespace] ||
			edited[*route.ID] || edited[serviceID(route)] || edited[global] {
			p.incomingByID[*route.ID] = &incomingRoute{routeVersion: p.newVersion(p.goal, route)}
			p.incoming = append(p.incoming, p.incomingByID[*route.ID])
		}
	}
	p.wanted = newClaimSet(lo.Map(p.incoming, func(a *incomingRoute, _ int) *routeVersion { return a.routeVersion }))
}

func (p *planner) findOutgoing() {
	for _, config := range slices.Backward(p.Configs) {
		for _, route := range config.Routes {
			if !isDisabled(route) && (p.incomingByID[*route.ID] != nil || p.goal.routeByID()[*route.ID] == nil) {
				old := p.newVersion(config, route)
				p.outgoing, p.outgoingByID[*route.ID] = append(p.outgoing, old), append(p.outgoingByID[*route.ID], old)
			}
		}
	}
	p.present = newClaimSet(p.outgoing)
	p.outgoingByService = sync.OnceValue(func() map[string][]*routeVersion {
		return lo.GroupBy(p.outgoing, func(old *routeVersion) string { return serviceID(old.Route) })
	})
}

func unchanged(old, route *kongstate.Route) bool {
	return isLive(old, route, serviceID(route)) && (!route.Proxies() ||
		same(old.Backend.Host, route.Backend.Host) && SameBackends(old.Backend, route.Backend))
}

// isLive reports whether an old route, which may be nil, gives a route's requests to the service with an id.
func isLive(old, route *kongstate.Route, service string) bool {
	return old != nil && !isDisabled(old) && serviceID(old) == service && sameMatch(&old.Route, &route.Route) &&
		(service == "" || lo.FromPtrOr(old.Backend.Enabled, true) == lo.FromPtrOr(route.Backend.Enabled, true))
}

// serviceID is "" for a route that has no service in Kong.
func serviceID(route *kongstate.Route) string {
	if !route.Proxies() {
		return ""
	}
	return *route.Backend.ID
}

func (p *planner) newVersion(config *Entities, route *kongstate.Route) *routeVersion {
	v := &routeVersion{Route: route, config: config}
	for _, c := range router.Claims(route, p.Flavor) {
		v.claims = append(v.claims, &claim{c, v})
	}
	return v
}

// claimSet finds claims by their criteria, or by overlap.
type claimSet struct {
	byMatch map[string][]*claim
	index   func() *router.ClaimIndex[*claim]
}

func newClaimSet(routes []*routeVersion) claimSet {
	claims := lo.FlatMap(routes, func(v *routeVersion, _ int) []*claim { return v.claims })
	return claimSet{
		byMatch: lo.GroupBy(claims, func(c *claim) string { return c.Match }),
		index: sync.OnceValue(func() *router.ClaimIndex[*claim] {
			return router.NewClaimIndex(claims, func(c *claim) *router.Claim { return &c.Claim })
		}),
	}
}

// anyOverlap reports whether some claim that overlaps c passes a test.
func (s claimSet) anyOverlap(c *claim, test func(*claim) bool) bool {
	return s.index().Any(&c.Claim, func(other *claim) bool { return mayMeet(c, other) && test(other) })
}

// mayMeet keeps an expression that cannot be read, and so overlaps everything, from holding up other objects.
func mayMeet(a, b *claim) bool {
	return !a.Unreadable && !b.Unreadable || sameObject(a.route, b.route)
}

func sameObject(a, b *routeVersion) bool {
	return a.Source != nil && b.Source != nil && a.Source.Ref == b.Source.Ref
}

func sameNamespace(a, b *routeVersion) bool {
	return a.Source != nil && b.Source != nil && a.Source.Namespace == b.Source.Namespace
}

// inEveryRouter reports whether all configurations have a claim with the criteria of c that passes a test.
func (p *planner) inEveryRouter(c *claim, test func(*claim) bool) bool {
	return lo.EveryBy(p.Configs, func(config *Entities) bool {
		return slices.ContainsFunc(p.present.byMatch[c.Match], func(old *claim) bool { return old.route.config == config && test(old) })
	})
}

// isEstablished reports whether every router takes the requests of a claim, at a priority or above.
func (p *planner) isEstablished(c *claim, priority uint64) bool {
	return p.inEveryRouter(c, func(old *claim) bool { return old.Priority >= priority })
}

// hasWaitedLonger reports whether a route need not wait for another namespace's incoming route, because the first
// was waiting already when the second came. Otherwise a tenant's stream of edits could delay a route for ever.
func (p *planner) hasWaitedLonger(waiting, other *routeVersion) bool {
	oldest := p.Configs[0].routeByID()
	own, theirs := oldest[*waiting.ID], oldest[*other.ID]
	return !sameNamespace(waiting, other) && own != nil && hasInternalTag(own.Tags) && sameMatch(&own.Route, &waiting.Route.Route) &&
		(theirs == nil || !sameMatch(&theirs.Route, &other.Route.Route))
}

// find returns the route's claim with the criteria of c, or nil.
func (v *routeVersion) find(c *claim, in claimSet) *claim {
	own, _ := lo.Find(in.byMatch[c.Match], func(other *claim) bool { return other.route == v })
	return own
}

// covers reports whether an incoming route matches, by the same criteria, all that an old route does.
func (p *planner) covers(route, old *routeVersion) bool {
	return lo.EveryBy(old.claims, func(c *claim) bool { return route.find(c, p.wanted) != nil })
}

// interchangeable reports whether it makes no difference which of two routes gets a request.
func (p *planner) interchangeable(a, b *routeVersion) bool {
	return a == b || a.config == b.config && a.Proxies() && serviceID(a.Route) == serviceID(b.Route) &&
		lo.FromPtrOr(a.StripPath, true) == lo.FromPtrOr(b.StripPath, true) && len(p.routeTable(a))+len(p.routeTable(b)) == 0
}
