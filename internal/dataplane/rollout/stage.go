package rollout

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// draft holds the entities that a stage has beside the goal's, or in their place. Of the goal's, the
// stage also leaves out those whose id or name is taken, with their plugins.
type draft struct {
	// routes and services are keyed by id, upstreams by name.
	routes       map[string]*kongstate.Route
	services     map[string]*kongstate.Service
	upstreams    map[string]*kongstate.Upstream
	certificates map[string]*kongstate.Certificate
	instances    map[slot]*kongstate.Instance
	// upstreamBackends holds a service with the backends of each of upstreams.
	upstreamBackends map[string]*kongstate.Service
	// leftovers marks the instances that are only there for old routers.
	leftovers map[slot]bool
	// withheld marks further instances of the goal that the stage leaves out.
	withheld map[slot]bool
}

func newDraft() draft {
	return draft{
		routes: map[string]*kongstate.Route{}, services: map[string]*kongstate.Service{}, upstreams: map[string]*kongstate.Upstream{},
		certificates: map[string]*kongstate.Certificate{}, instances: map[slot]*kongstate.Instance{},
		upstreamBackends: map[string]*kongstate.Service{}, leftovers: map[slot]bool{}, withheld: map[slot]bool{},
	}
}

var internalTags = kong.StringSlice(kongstate.InternalTag)

func hasInternalTag(tags []*string) bool {
	return slices.ContainsFunc(tags, func(tag *string) bool { return *tag == kongstate.InternalTag })
}

func withInternalTag(tags []*string) []*string {
	if hasInternalTag(tags) {
		return tags
	}
	return slices.Concat(tags, internalTags)
}

const stagedSuffix = "~staged-"

// stagedName names an entity that stands for a declared entity under another id.
func stagedName(name, id string) string { return DeclaredName(name) + stagedSuffix + id[len(id)-12:] }

// DeclaredName undoes stagedName.
func DeclaredName(name string) string {
	if i := strings.LastIndex(name, stagedSuffix); i >= 0 {
		return name[:i]
	}
	return name
}

// route returns what the stage has under an id so far, or nil.
func (p *planner) route(id string) *kongstate.Route {
	if p.routes[id] != nil || p.takenRoutes[id] {
		return p.routes[id]
	}
	return p.goal.routeByID()[id]
}

func (p *planner) liveRoute(id string) *kongstate.Route {
	if route := p.route(id); route != nil && !isDisabled(route) {
		return route
	}
	return nil
}

func (p *planner) service(id string) *kongstate.Service {
	if p.services[id] != nil || p.takenServices[id] {
		return p.services[id]
	}
	return p.goal.serviceByID()[id]
}

func (p *planner) hasUpstream(name string) bool {
	return p.upstreams[name] != nil || !p.takenUpstreams[name] && p.goal.upstreams()[name] != nil
}

func (p *planner) hasInstance(s slot) bool {
	return p.instances[s] != nil || !p.isTaken(s) && p.goal.bySlot()[s] != nil
}

func (p *planner) isTaken(s slot) bool {
	return p.takenRoutes[s.route] || p.takenServices[s.service] || p.withheld[s]
}

func (p *planner) hasCaller(instance *kongstate.Instance) bool {
	if instance.Group != nil {
		return slices.ContainsFunc(p.goal.config.State.ConsumerGroups, func(group *kongstate.ConsumerGroup) bool { return *group.ID == *instance.Group.ID })
	}
	return instance.Consumer == nil || p.goal.consumers()[*instance.Consumer.ID] != nil
}

// addRoute adds a copy of a route under an id. With a nil service, the copy answers 503 unless a plugin answers.
func (p *planner) addRoute(route *kongstate.Route, id string, service *kongstate.Service) {
	staged := &kongstate.Route{Route: route.Route, Source: route.Source, Backend: service, Admission: route.Admission}
	staged.ID, staged.Tags = &id, withInternalTag(route.Tags)
	if own := p.goal.routeByID()[id]; own != nil {
		staged.Name = own.Name
	} else if id != *route.ID || p.goal.routes()[*route.Name] != nil {
		staged.Name = new(stagedName(*route.Name, id))
	}
	p.routes[id] = staged
}

// addPlaceholder closes the part of a route that has a claim. A placeholder has an id of its own, so that no
// plugin answers there. The id is low, so that any route with the same match wins.
func (p *planner) addPlaceholder(c *claim) (id string) {
	placeholder := &kongstate.Route{Route: matchOf(&c.route.Route.Route), Condition: c.route.Condition, Source: c.route.Source}
	if c.Part > 0 {
		paths := lo.FilterMap(c.route.claims, func(other *claim, _ int) (string, bool) { return other.Path, other.Part == c.Part })
		placeholder.Paths = kong.StringSlice(lo.Uniq(paths)...)
	}
	if p.Flavor != kongspec.Traditional {
		placeholder.MakeRemovable() // The route may have been left in Kong by another controller.
	}
	id = reservedID("stand-in", matchKey(placeholder))
	placeholder.ID, placeholder.Name, placeholder.Tags = &id, new(stagedName(*c.route.Name, id)), withInternalTag(c.route.Tags)
	p.routes[id] = placeholder
	return id
}

// reservedID returns an id of the kind that no object may choose.
func reservedID(parts ...string) string { return "0000" + (*kongstate.StableID(parts...))[4:] }

func matchKey(route *kongstate.Route) string {
	return string(lo.Must(json.Marshal(matchOf(&route.Route), json.Deterministic(true), render.Lenient)))
}

// disabledPrefix starts the names of disabled services. Kong keeps their routes out of the router, but
// loads the plugins of those routes. No object may choose such a name.
const disabledPrefix = "closed~"

func isDisabled(route *kongstate.Route) bool {
	return route.Proxies() && strings.HasPrefix(*route.Backend.Name, disabledPrefix)
}

// disabledService needs a protocol of the route's kind, or Kong takes the route to have no service.
func (p *planner) disabledService(route *kongstate.Route) *kongstate.Service {
	protocol := "http"
	if route.IsStream() {
		protocol = "tcp"
	}
	id := reservedID(disabledPrefix, protocol)
	if p.services[id] == nil {
		p.services[id] = &kongstate.Service{Source: route.Source, Service: kong.Service{
			ID: &id, Name: new(disabledPrefix + protocol), Protocol: &protocol, Host: new("parked.invalid"), Enabled: new(false), Tags: internalTags,
		}}
	}
	return p.services[id]
}

// addService adds a copy of a goal's service under an id.
func (p *planner) addService(service *kongstate.Service, id, name string) {
	staged := new(*service)
	if service.Upstream != nil {
		staged.Host = new(p.hostFor(service, id))
		if own := p.upstreamName(service); own != *service.Host {
			p.addUpstream(service.Upstream, own, service)
		}
		staged.Upstream = renamed(service.Upstream, *staged.Host)
	}
	p.putService(staged, id, name)
}

// addOldService adds a service that the goal lacks, without its certificates, which may be gone too.
func (p *planner) addOldService(old *kongstate.Service) {
	staged := new(*old)
	staged.ClientCert, staged.ClientCertificate, staged.CACertificates = nil, nil, nil
	p.putService(staged, *old.ID, *old.Name)
}

func (p *planner) putService(staged *kongstate.Service, id, name string) {
	if own := p.goal.serviceByID()[id]; own != nil {
		name = *own.Name
	} else if p.goal.services()[name] != nil {
		name = stagedName(name, id)
	}
	staged.ID, staged.Name, staged.Tags = &id, &name, withInternalTag(staged.Tags)
	p.services[id] = staged
}

func renamed(upstream *kongstate.Upstream, name string) *kongstate.Upstream {
	staged := new(*upstream)
	if name != *upstream.Name {
		staged.ID, staged.Name = nil, &name
	}
	return staged
}

func (p *planner) addUpstream(upstream *kongstate.Upstream, name string, backends *kongstate.Service) {
	staged := renamed(upstream, name)
	staged.Tags = withInternalTag(upstream.Tags)
	if certificate := staged.ClientCertificate; certificate != nil && p.goal.config.certificates()[*certificate.ID] == nil {
		staged.ClientCertificate = nil
	}
	p.upstreams[name], p.upstreamBackends[name] = staged, backends
}

func (p *planner) addInstances(plugins table, at ids) {
	for _, instance := range plugins {
		p.addInstance(instance, at)
	}
}

// addInstance adds a copy of an instance, for the route and service with some ids. The copy has no
// instance_name, since those are unique.
func (p *planner) addInstance(instance *kongstate.Instance, at ids) {
	staged := &kongstate.Instance{Plugin: instance.Plugin, Scope: instance.Scope, Binding: instance.Binding, Blocks: instance.Blocks}
	if staged.Route != nil {
		staged.Route = p.route(at.route)
	}
	if staged.Service != nil {
		staged.Service = p.service(at.service)
	}
	if staged.Consumer != nil {
		staged.Consumer = p.goal.consumers()[*staged.Consumer.ID]
	}
	if p.instances[slotOf(staged)] == nil {
		p.instances[slotOf(staged)] = staged
	}
}

// finish returns the stage, or nil if it would be the goal.
func (p *planner) finish() *Config {
	state, next := *p.goal.config.State, p.goal
	if len(p.routes)+len(p.services)+len(p.upstreams)+len(p.certificates)+len(p.instances)+len(p.withheld)+len(p.takenServices)+len(p.takenUpstreams) > 0 {
		p.assemble(&state)
		next = entitiesOf(&state)
	}
	if consumers := p.withholdCredentials(next); consumers != nil {
		state.SetConsumers(consumers)
	} else if next == p.goal {
		return nil
	}
	stage := newStage(&state, p.goal.config.renderer, p.Database)
	stage.upstreamBackends, stage.leftovers = p.upstreamBackends, p.leftovers
	for name, service := range p.goal.backends() {
		if p.upstreams[name] == nil && !p.takenUpstreams[name] && p.service(*service.ID) != service {
			stage.upstreamBackends[name] = service
		}
	}
	return stage
}

// assemble turns a copy of the goal's state into the stage's.
func (p *planner) assemble(state *kongstate.KongState) {
	state.Upstreams = merge(state.Upstreams, p.upstreams, p.takenUpstreams, func(u *kongstate.Upstream) string { return *u.Name })
	state.Certificates = merge(state.Certificates, p.certificates, nil, func(c *kongstate.Certificate) string { return *c.ID })
	state.Routes = merge(state.Routes, p.routes, p.takenRoutes, func(r *kongstate.Route) string { return *r.ID })
	state.Services = merge(state.Services, p.services, p.takenServices, func(s *kongstate.Service) string { return *s.ID })

	// The stage gets its own services, each with the routes that it has there.
	services := make(map[string]*kongstate.Service, len(state.Services))
	for i, service := range state.Services {
		state.Services[i] = new(*service)
		state.Services[i].Routes, services[*service.ID] = nil, state.Services[i]
	}
	for i, route := range state.Routes {
		if route.Proxies() {
			service := services[*route.Backend.ID]
			state.Routes[i] = new(*route)
			state.Routes[i].Backend, service.Routes = service, append(service.Routes, state.Routes[i])
		}
	}

	added := maps.Clone(p.instances)
	state.Plugins = lo.Filter(state.Plugins, func(instance *kongstate.Instance, _ int) bool {
		s := slotOf(instance)
		if p.isTaken(s) || instance.Plugin.Disabled && added[s] != nil {
			return false
		}
		delete(added, s)
		return true
	})
	for _, s := range slices.SortedFunc(maps.Keys(added), compareSlots) {
		state.Plugins = append(state.Plugins, added[s])
	}
}

func compareSlots(a, b slot) int {
	return cmp.Or(cmp.Compare(a.route, b.route), cmp.Compare(a.service, b.service), cmp.Compare(a.caller, b.caller), cmp.Compare(a.pluginType, b.pluginType))
}

// merge keeps the goal's order, so that most entities need not be rendered again.
func merge[T any](goal []*T, staged map[string]*T, taken map[string]bool, key func(*T) string) []*T {
	merged, added := make([]*T, 0, len(goal)+len(staged)), maps.Clone(staged)
	for _, entity := range goal {
		if own := added[key(entity)]; own != nil {
			merged = append(merged, own)
			delete(added, key(entity))
		} else if !taken[key(entity)] {
			merged = append(merged, entity)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		merged = append(merged, added[name])
	}
	return merged
}
