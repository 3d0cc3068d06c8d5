package rollout

import (
	"fmt"
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// SameBackends reports whether two services stand for the same destination, whatever its endpoints are just now.
func SameBackends(a, b *kongstate.Service) bool {
	const defaultPort = 80
	switch {
	case lo.FromPtrOr(a.Port, defaultPort) != lo.FromPtrOr(b.Port, defaultPort):
		return false
	case namesItsHost(a) || namesItsHost(b):
		return same(a.Host, b.Host)
	case len(a.Backends) > 0 && len(b.Backends) > 0:
		return slices.EqualFunc(a.Backends, b.Backends, func(x, y *store.Entry) bool { return x.Ref == y.Ref })
	}
	// A service that was read back has the tags of its backend or, if it has several, of its route.
	kind, owner, _ := kongstate.OwnerOf(lo.FromSlicePtr(a.Tags))
	_, other, _ := kongstate.OwnerOf(lo.FromSlicePtr(b.Tags))
	return owner == other && (kind == store.Services.Kind || a.Upstream != nil && b.Upstream != nil && lo.ElementsMatch(addresses(a), addresses(b)))
}

func namesItsHost(service *kongstate.Service) bool {
	return service.Source == nil || service.Source.Type.Operator
}

func addresses(service *kongstate.Service) []string {
	return lo.Map(service.Upstream.Targets, func(t kong.Target, _ int) string { return *t.Target })
}

func temporaryServiceID(service *kongstate.Service) string {
	backends := lo.Map(service.Backends, func(backend *store.Entry, _ int) string { return backend.String() })
	return temporaryID(*service.ID, append(backends, fmt.Sprint(lo.FromPtr(service.Host), lo.FromPtr(service.Port)))...)
}

// isLocal reports whether a route's backends are in its own namespace. Any other may have lost its grant.
func isLocal(route *routeVersion) bool {
	service := route.Backend
	return service.Source != nil && !slices.ContainsFunc(append(slices.Clone(service.Backends), service.Source),
		func(backend *store.Entry) bool { return backend.Namespace != route.Source.Namespace })
}

// isSelfContained reports whether an old service works without anything else of its configuration but its upstream.
func isSelfContained(service *kongstate.Service) bool {
	return service.Upstream != nil && service.ClientCert == nil && service.ClientCertificate == nil && len(service.CACertificates) == 0
}

// replacement returns the goal's service that an old service stands for while its routes go on serving, or nil.
func (p *planner) replacement(old *kongstate.Service) *kongstate.Service {
	return lazy.Get(p.replacements, *old.ID, func() *kongstate.Service { return p.findReplacement(old) })
}

func (p *planner) findReplacement(old *kongstate.Service) *kongstate.Service {
	if own := p.goal.serviceByID()[*old.ID]; own != nil && (SameBackends(old, own) || !p.busyServices[*old.ID] && !p.takenServices[*old.ID] && !p.Database) {
		return own
	}
	var moves []*kongstate.Service
	for _, route := range p.outgoingByService()[*old.ID] {
		if route.config != p.last {
			break
		}
		next := lo.FirstOrEmpty(p.successors(route))
		switch {
		case next == nil || !next.Proxies():
			moves = append(moves, nil)
		case SameBackends(old, next.Backend):
			return next.Backend
		case p.covers(next, route) && p.samePluginSources(route, next) && !p.holdsOthersRequests(next) &&
			lo.EveryBy(p.outgoingByID[*route.ID], func(earlier *routeVersion) bool { return p.runsPluginsOf(earlier, next) }):
			moves = append(moves, next.Backend)
		default:
			moves = append(moves, nil)
		}
	}
	// If all its routes move to one backend with the same plugins, they can do so at once. The old
	// upstream is then out of use when the routes take their new ids, which spares a push.
	if next := moves[0]; next != nil && !p.Database && len(lo.Uniq(moves)) == 1 {
		return next
	}
	return nil
}

// retainService keeps the id of an old service for a route that serves on.
func (p *planner) retainService(old, next *kongstate.Service) *kongstate.Service {
	id, replacement := *old.ID, p.replacement(old)
	switch {
	case replacement != nil && *replacement.ID == id && !p.takenServices[id]:
		return replacement
	case p.services[id] != nil:
		return p.services[id]
	case replacement != nil:
		next = replacement
		p.addService(replacement, id, *old.Name)
	default:
		p.addOldService(old)
	}
	p.takenServices[id] = true
	p.addInstances(p.serviceTable(p.goal, *next.ID), ids{service: id})
	return p.services[id]
}

// serviceFor returns the service of a goal's route under an id, which may be temporary. For "" it returns nil.
func (p *planner) serviceFor(route *kongstate.Route, id string) *kongstate.Service {
	if id == "" {
		return nil
	}
	if id != *route.Backend.ID && p.services[id] == nil {
		p.addService(route.Backend, id, stagedName(*route.Backend.Name, id))
		p.addInstances(p.serviceTable(p.goal, *route.Backend.ID), ids{service: id})
	}
	return p.service(id)
}

// moveOffTakenUpstreams gives the goal's own services the upstreams that they can use.
func (p *planner) moveOffTakenUpstreams() {
	for _, service := range p.goal.Services {
		if id := *service.ID; service.Upstream != nil && p.services[id] == nil && !p.takenServices[id] && p.hostFor(service, id) != *service.Host {
			p.addService(service, id, *service.Name)
		}
	}
}

// upstreamName returns the name under which the stage has the upstream of a goal's service.
func (p *planner) upstreamName(service *kongstate.Service) string {
	if p.takenUpstreams[*service.Host] {
		return *kongstate.StableID(temporaryServiceID(service)) + ".invalid"
	}
	return *service.Host
}

// hostFor returns where a goal's service points, under an id. A node of a database may get a service
// before its upstream's targets, and old targets are deleted last, so there a service in use changes over a pass later.
func (p *planner) hostFor(service *kongstate.Service, id string) string {
	name, users := p.upstreamName(service), p.outgoingByService()[id]
	if !p.Database || len(users) == 0 || p.everyWorkerHas(name, service) {
		return name
	}
	if old := users[0].Backend; SameBackends(old, service) || name != *service.Host {
		return *old.Host
	}
	return name
}

func (p *planner) everyWorkerHas(upstream string, service *kongstate.Service) bool {
	return lo.EveryBy(p.Configs, func(c *Entities) bool {
		return c.backends()[upstream] != nil && SameBackends(c.backends()[upstream], service)
	})
}

// targetsLoaded reports whether an incoming route's requests would find its own backend under a service's id.
// Without a database, a worker changes its targets before its routes.
func (p *planner) targetsLoaded(a *incomingRoute, id string) bool {
	if !p.Database || a.Backend.Upstream == nil {
		return true
	}
	host := p.hostFor(a.Backend, id)
	if p.everyWorkerHas(host, a.Backend) {
		return true
	}
	// A new upstream is empty for a moment, which must not hit requests that its backend serves already.
	return !slices.ContainsFunc(p.Configs, func(c *Entities) bool {
		return c.backends()[host] != nil && !SameBackends(c.backends()[host], a.Backend)
	}) &&
		!p.replaces(a, func(old *routeVersion) bool { return hasSameBackends(old, a.routeVersion) })
}

// keepUpstream keeps the upstream and client certificate of an old route. A worker drops an upstream
// before the routes that use it, and would then take its name for a host in DNS.
func (p *planner) keepUpstream(old *routeVersion) {
	service := old.Backend
	if next := p.liveRoute(*old.ID); service.ClientCert != nil && (next == nil || serviceID(next) != *service.ID) {
		if id := *service.ClientCert.ID; p.goal.config.certificates()[id] == nil {
			p.certificates[id] = service.ClientCert
		}
	}
	name := lo.FromPtr(service.Host)
	upstream := lo.CoalesceOrEmpty(service.Upstream, old.config.upstreams()[name])
	if upstream == nil || p.hasUpstream(name) {
		return
	}
	for _, route := range p.outgoingByService()[*service.ID] {
		for _, next := range p.successors(route) {
			if hasSameBackends(next, old) && next.Backend.Upstream != nil {
				upstream = next.Backend.Upstream // The goal's upstream has today's endpoints.
			}
		}
	}
	p.addUpstream(upstream, name, service)
}
