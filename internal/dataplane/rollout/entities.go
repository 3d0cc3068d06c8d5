package rollout

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// Entities is the part of a configuration that decides what becomes of requests, whether it was
// translated or read back from Kong. Each table is built when first needed.
type Entities struct {
	Services  []*kongstate.Service
	Routes    []*kongstate.Route
	Upstreams []*kongstate.Upstream
	Consumers []*kongstate.Consumer
	Plugins   []*kongstate.Instance

	// config is the whole configuration, or nil if the entities were read back.
	config *Config
	// serial stands for the Entities where a pointer would keep them alive.
	serial uint64
	// leftovers marks the instances that a stage has only for old routers.
	leftovers map[slot]bool

	// routes, services and upstreams are keyed by name, the others by id.
	routes, routeByID     func() map[string]*kongstate.Route
	services, serviceByID func() map[string]*kongstate.Service
	upstreams             func() map[string]*kongstate.Upstream
	consumers             func() map[string]*kongstate.Consumer
	// backends holds, by the name of each upstream that was made for a service, a service with its backends.
	// The table adds to upstreamBackends, which is set for the upstreams that are not where they belong.
	backends         func() map[string]*kongstate.Service
	upstreamBackends map[string]*kongstate.Service
	acls             func() aclView
	// The tables of instances leave out disabled instances. byTraffic is keyed by the id of an instance's
	// route, else by that of its service, and byCaller by that of its consumer or group.
	bySlot              func() map[slot]*kongstate.Plugin
	byTraffic, byCaller func() map[string][]*kongstate.Instance
}

// Empty is what a node has before its first push.
var Empty = ReadBack(adminapi.Contents{})

// ReadBack returns the entities that were found in Kong.
func ReadBack(contents adminapi.Contents) *Entities {
	e := index(&Entities{Services: contents.Services, Routes: withoutIdleServices(contents), Consumers: contents.Consumers, Plugins: contents.Plugins})
	// The backends of an upstream that no service has are unknown.
	e.upstreamBackends = map[string]*kongstate.Service{}
	for _, upstream := range contents.Upstreams {
		e.upstreamBackends[lo.FromPtr(upstream.Name)] = &kongstate.Service{}
	}
	for _, service := range e.Services {
		delete(e.upstreamBackends, lo.FromPtr(service.Host))
	}
	return e
}

// withoutIdleServices returns the routes as kongrant would have written them. Kong Ingress Controller gives a rule that
// redirects a service which no request reaches, so taking that away changes nothing and needs no stage.
func withoutIdleServices(contents adminapi.Contents) []*kongstate.Route {
	redirects, hasPlugins := map[*kongstate.Route]bool{}, map[*kongstate.Service]bool{}
	for _, i := range contents.Plugins {
		if i.Service != nil && !isClosing(i) {
			hasPlugins[i.Service] = true
		} else if i.Plugin.Type == "redirect" && i.Plugin.IsGenerated() && !i.Plugin.Disabled {
			redirects[i.Route] = true
		}
	}
	return lo.Map(contents.Routes, func(route *kongstate.Route, _ int) *kongstate.Route {
		if redirects[route] && route.Proxies() && !isDisabled(route) && !hasPlugins[route.Backend] {
			route = new(*route)
			route.Backend = nil
		}
		return route
	})
}

func entitiesOf(state *kongstate.KongState) *Entities {
	return index(&Entities{Services: state.Services, Routes: state.Routes, Upstreams: state.Upstreams, Consumers: state.Consumers, Plugins: state.Plugins})
}

// Config returns the configuration that the entities are from, or nil if they were read back.
func (e *Entities) Config() *Config { return e.config }

func (e *Entities) isReadBack() bool { return e.config == nil }

// ServicesLackingUpstreams returns the services that were read back and that a goal does not plainly
// have too. The caller sets their Upstream, so that a stage can compare their targets and keep them.
func (e *Entities) ServicesLackingUpstreams(goal *Config) []*kongstate.Service {
	if !e.isReadBack() {
		return nil
	}
	return lo.Filter(e.Services, func(service *kongstate.Service, _ int) bool {
		own := goal.serviceByID()[*service.ID]
		return service.Upstream == nil && service.Host != nil && !namesItsHost(service) &&
			(own == nil || !same(own.Host, service.Host) || !SameBackends(service, own))
	})
}

// SharesBackends reports whether an upstream stands for the same backends here and in a goal.
func (e *Entities) SharesBackends(goal *Config, upstream string) bool {
	old, next := e.backends()[upstream], goal.backends()[upstream]
	return old != nil && next != nil && SameBackends(old, next)
}

// Serves reports whether a route with a name is in the router.
func (e *Entities) Serves(name string) bool {
	return e.routes()[name] != nil && !isDisabled(e.routes()[name])
}

// Upstream returns the upstream with a name, or nil.
func (e *Entities) Upstream(name string) *kongstate.Upstream { return e.upstreams()[name] }

// slot is the key under which a worker of Kong looks a plugin up.
type slot struct{ pluginType, service, route, caller string }

func slotOf(i *kongstate.Instance) slot {
	s := slot{pluginType: i.Plugin.Type}
	if i.Service != nil {
		s.service = *i.Service.ID
	}
	if i.Route != nil {
		s.route = *i.Route.ID
	}
	if i.Consumer != nil {
		s.caller = *i.Consumer.ID
	} else if i.Group != nil {
		s.caller = *i.Group.ID
	}
	return s
}

// global is the key in byTraffic of the instances that run for every request.
const global = "global"

var serials atomic.Uint64

func index(e *Entities) *Entities {
	enabled := func() []*kongstate.Instance {
		return lo.Reject(e.Plugins, func(i *kongstate.Instance, _ int) bool { return i.Plugin.Disabled })
	}
	grouped := func(key func(slot) string) func() map[string][]*kongstate.Instance {
		return sync.OnceValue(func() map[string][]*kongstate.Instance {
			return lo.GroupBy(enabled(), func(i *kongstate.Instance) string { return key(slotOf(i)) })
		})
	}
	e.serial = serials.Add(1)
	e.routes = keyed(e.Routes, func(r *kongstate.Route) string { return *r.Name })
	e.routeByID = keyed(e.Routes, func(r *kongstate.Route) string { return *r.ID })
	e.services = keyed(e.Services, func(s *kongstate.Service) string { return *s.Name })
	e.serviceByID = keyed(e.Services, func(s *kongstate.Service) string { return *s.ID })
	e.upstreams = keyed(e.Upstreams, func(u *kongstate.Upstream) string { return *u.Name })
	e.consumers = keyed(e.Consumers, func(c *kongstate.Consumer) string { return *c.ID })
	e.acls = sync.OnceValue(func() aclView { return viewACLs(e) })
	e.bySlot = sync.OnceValue(func() map[slot]*kongstate.Plugin {
		return lo.SliceToMap(enabled(), func(i *kongstate.Instance) (slot, *kongstate.Plugin) { return slotOf(i), i.Plugin })
	})
	e.byTraffic = grouped(func(s slot) string { return cmp.Or(s.route, s.service, s.caller, global) })
	e.byCaller = grouped(func(s slot) string { return s.caller })
	e.backends = sync.OnceValue(func() map[string]*kongstate.Service {
		backends := map[string]*kongstate.Service{}
		for _, service := range e.Services {
			if service.Host != nil && !namesItsHost(service) && (e.isReadBack() || e.upstreams()[*service.Host] != nil) {
				backends[*service.Host] = service
			}
		}
		return lo.Assign(backends, e.upstreamBackends)
	})
	return e
}

func keyed[T any](list []T, key func(T) string) func() map[string]T {
	return sync.OnceValue(func() map[string]T { return lo.KeyBy(list, key) })
}

// HasLiveRoutes reports whether any route is in the router.
func (e *Entities) HasLiveRoutes() bool { return !lo.EveryBy(e.Routes, isDisabled) }

// LiveRoutes returns the routes that are in the router.
func (e *Entities) LiveRoutes() []*kongstate.Route {
	return slices.DeleteFunc(slices.Clone(e.Routes), isDisabled)
}

// Prepare builds the tables that every next push looks at, while Kong is busy with this push.
func (e *Entities) Prepare() {
	e.routeByID()
	e.consumers()
}

// matchOf returns a route with only the fields that choose its requests.
func matchOf(r *kong.Route) kong.Route {
	return kong.Route{
		Protocols: r.Protocols, Hosts: r.Hosts, Paths: r.Paths, Methods: r.Methods, Headers: r.Headers, SNIs: r.SNIs,
		Sources: r.Sources, Destinations: r.Destinations, RegexPriority: r.RegexPriority, Expression: r.Expression, Priority: r.Priority,
		StripPath: new(false), // Kong refuses its own default on gRPC routes.
	}
}

func sameMatch(a, b *kong.Route) bool {
	protocols := func(r *kong.Route) []*string { return lo.CoalesceSliceOrEmpty(r.Protocols, defaultProtocols) }
	sameEnd := func(x, y *kong.CIDRPort) bool { return same(x.IP, y.IP) && same(x.Port, y.Port) }
	return sameTexts(a.Hosts, b.Hosts) && sameTexts(a.Paths, b.Paths) && sameTexts(protocols(a), protocols(b)) &&
		sameTexts(a.Methods, b.Methods) && sameTexts(a.SNIs, b.SNIs) && maps.EqualFunc(a.Headers, b.Headers, slices.Equal) &&
		slices.EqualFunc(a.Sources, b.Sources, sameEnd) && slices.EqualFunc(a.Destinations, b.Destinations, sameEnd) &&
		same(a.RegexPriority, b.RegexPriority) && same(a.Expression, b.Expression) && same(a.Priority, b.Priority)
}

var defaultProtocols = kong.StringSlice("http", "https")

func same[T comparable](a, b *T) bool { return a == b || lo.FromPtr(a) == lo.FromPtr(b) }

func sameTexts(a, b []*string) bool { return slices.EqualFunc(a, b, same) }

// SameRouting reports whether two translations differ in nothing that the planner looks back at, as
// when an endpoint has moved. Either can then stand for both.
func SameRouting(a, b *Entities) bool {
	isGoal := func(e *Entities) bool { return !e.isReadBack() && !e.config.IsStage() }
	return isGoal(a) && isGoal(b) && slices.EqualFunc(a.Routes, b.Routes, func(x, y *kongstate.Route) bool {
		return *x.ID == *y.ID && unchanged(x, y)
	}) && slices.EqualFunc(a.Plugins, b.Plugins, func(x, y *kongstate.Instance) bool {
		return slotOf(x) == slotOf(y) && x.Plugin.Source.Ref == y.Plugin.Source.Ref && x.Plugin.Disabled == y.Plugin.Disabled && sameBytes(x.Plugin, y.Plugin)
	})
}
