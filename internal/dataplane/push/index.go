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

	// routes and services are keyed by name, consumers by id.
	routes    func() map[string]*kongstate.Route
	services  func() map[string]*kongstate.Service
	consumers func() map[string]*kongstate.Consumer
	// ids holds those of the routes and services.
	ids func() map[string]struct{}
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
	return &index{
		KongState: state,
		routes:    keyed(state.Routes, func(r *kongstate.Route) string { return *r.Name }),
		services:  keyed(state.Services, func(s *kongstate.Service) string { return *s.Name }),
		consumers: keyed(state.Consumers, func(c *kongstate.Consumer) string { return *c.ID }),
		ids: sync.OnceValue(func() map[string]struct{} {
			return lo.Keyify(append(lo.Map(state.Routes, func(r *kongstate.Route, _ int) string { return *r.ID }),
				lo.Map(state.Services, func(s *kongstate.Service, _ int) string { return *s.ID })...))
		}),
		bySlot: sync.OnceValue(func() map[slot]*kongstate.Plugin {
			return lo.SliceToMap(enabled(), func(i *kongstate.Instance) (slot, *kongstate.Plugin) { return slotOf(i), i.Plugin })
		}),
		byTraffic: grouped(func(s slot) string { return lo.CoalesceOrEmpty(s.route, s.service, s.caller, global) }),
		byCaller:  grouped(func(s slot) string { return s.caller }),
	}
}

func keyed[T any](list []T, key func(T) string) func() map[string]T {
	return sync.OnceValue(func() map[string]T { return lo.KeyBy(list, key) })
}

// prepare builds the tables that every next push looks at, while Kong is busy with this one.
func (x *index) prepare() {
	x.routes()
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

// includes reports whether one route's match is plainly part of another's.
func includes(wide, narrow *kong.Route) bool {
	within := func(all, some []*string) bool {
		return len(all) == 0 || len(some) > 0 && lo.Every(lo.FromSlicePtr(all), lo.FromSlicePtr(some))
	}
	return within(wide.Hosts, narrow.Hosts) && within(wide.Paths, narrow.Paths) && sameCriteria(wide, narrow)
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
