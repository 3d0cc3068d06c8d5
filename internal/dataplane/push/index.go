package push

import (
	"maps"
	"slices"
	"sync"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// index finds the entities of a state. Each table is built when first needed.
type index struct {
	*kongstate.KongState
	// recovered marks a state that was read from a gateway: it is partial, and has defaults filled in.
	recovered bool

	// routes, services and upstreams are keyed by name, the others by id.
	routes, routeByID     func() map[string]*kongstate.Route
	services, serviceByID func() map[string]*kongstate.Service
	upstreams             func() map[string]*kongstate.Upstream
	consumers             func() map[string]*kongstate.Consumer
	certificates          func() map[string]*kongstate.Certificate
	// backends holds, by the name of each upstream that was made for a service, a service with its backends.
	// It adds to upstreamBackends, which a stage sets for the upstreams that are not where they belong.
	backends         func() map[string]*kongstate.Service
	upstreamBackends map[string]*kongstate.Service
	// The tables of instances leave out disabled ones. byTraffic is keyed by the id of an instance's
	// route, else by that of its service, and byCaller by that of its consumer or group.
	bySlot              func() map[slot]*kongstate.Plugin
	byTraffic, byCaller func() map[string][]*kongstate.Instance
}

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

func newIndex(state *kongstate.KongState) *index {
	enabled := func() []*kongstate.Instance {
		return lo.Reject(state.Plugins, func(i *kongstate.Instance, _ int) bool { return i.Plugin.Disabled })
	}
	grouped := func(key func(slot) string) func() map[string][]*kongstate.Instance {
		return sync.OnceValue(func() map[string][]*kongstate.Instance {
			return lo.GroupBy(enabled(), func(i *kongstate.Instance) string { return key(slotOf(i)) })
		})
	}
	x := &index{
		KongState:    state,
		routes:       keyed(state.Routes, func(r *kongstate.Route) string { return *r.Name }),
		routeByID:    keyed(state.Routes, func(r *kongstate.Route) string { return *r.ID }),
		services:     keyed(state.Services, func(s *kongstate.Service) string { return *s.Name }),
		serviceByID:  keyed(state.Services, func(s *kongstate.Service) string { return *s.ID }),
		upstreams:    keyed(state.Upstreams, func(u *kongstate.Upstream) string { return *u.Name }),
		consumers:    keyed(state.Consumers, func(c *kongstate.Consumer) string { return *c.ID }),
		certificates: keyed(state.Certificates, func(c *kongstate.Certificate) string { return *c.ID }),
		bySlot: sync.OnceValue(func() map[slot]*kongstate.Plugin {
			return lo.SliceToMap(enabled(), func(i *kongstate.Instance) (slot, *kongstate.Plugin) { return slotOf(i), i.Plugin })
		}),
		byTraffic: grouped(func(s slot) string { return lo.CoalesceOrEmpty(s.route, s.service, s.caller, global) }),
		byCaller:  grouped(func(s slot) string { return s.caller }),
	}
	x.backends = sync.OnceValue(func() map[string]*kongstate.Service {
		backends := map[string]*kongstate.Service{}
		for _, service := range state.Services {
			if service.Host != nil && !namesItsHost(service) && (x.recovered || x.upstreams()[*service.Host] != nil) {
				backends[*service.Host] = service
			}
		}
		return lo.Assign(backends, x.upstreamBackends)
	})
	return x
}

func keyed[T any](list []T, key func(T) string) func() map[string]T {
	return sync.OnceValue(func() map[string]T { return lo.KeyBy(list, key) })
}

func (x *index) hasLiveRoutes() bool { return !lo.EveryBy(x.Routes, isParked) }

// prepare builds the tables that every next push looks at, while Kong is busy with this one.
func (x *index) prepare() {
	x.routeByID()
	x.consumers()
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
	return sameTexts(a.Hosts, b.Hosts) && sameTexts(a.Paths, b.Paths) && sameCriteria(a, b)
}

var defaultProtocols = kong.StringSlice("http", "https")

// sameCriteria compares what routes match besides hosts and paths.
func sameCriteria(a, b *kong.Route) bool {
	protocols := func(r *kong.Route) []*string { return lo.CoalesceSliceOrEmpty(r.Protocols, defaultProtocols) }
	sameEnd := func(x, y *kong.CIDRPort) bool { return same(x.IP, y.IP) && same(x.Port, y.Port) }
	return sameTexts(protocols(a), protocols(b)) && sameTexts(a.Methods, b.Methods) && sameTexts(a.SNIs, b.SNIs) &&
		maps.EqualFunc(a.Headers, b.Headers, slices.Equal) &&
		slices.EqualFunc(a.Sources, b.Sources, sameEnd) && slices.EqualFunc(a.Destinations, b.Destinations, sameEnd) &&
		same(a.RegexPriority, b.RegexPriority) && same(a.Expression, b.Expression) && same(a.Priority, b.Priority)
}

func same[T comparable](a, b *T) bool { return a == b || lo.FromPtr(a) == lo.FromPtr(b) }

func sameTexts(a, b []*string) bool { return slices.EqualFunc(a, b, same) }
