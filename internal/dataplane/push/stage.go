package push

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// staging builds a stage: the next state with all its plugins and all its revocations, except that
//   - a held route is parked on a match that no request has, and new credentials are left out;
//   - the old route that a held one replaces keeps serving, if it has the same plugins;
//   - otherwise a stand-in with no service answers 503, so that no wider route gets the requests;
//   - a leaving route is parked with its plugins.
type staging struct {
	*gap
	state kongstate.KongState
	// secret is a host name that nobody can guess.
	secret string

	// routes holds by name what takes the place of a next route, and added what comes on top.
	routes map[string]*kongstate.Route
	added  []*kongstate.Route
	// carried holds the old services that the next state lacks.
	carried map[string]*kongstate.Service
	// matches holds the keys of the matches that need no stand-in.
	matches map[string]bool
}

func (g *gap) stage() *Config {
	s := &staging{
		gap: g, state: *g.next.KongState, secret: strings.ToLower(rand.Text()[:16]) + ".invalid",
		routes: map[string]*kongstate.Route{}, carried: map[string]*kongstate.Service{}, matches: map[string]bool{},
	}
	s.state.Plugins, s.state.Upstreams = slices.Clone(s.state.Plugins), slices.Clone(s.state.Upstreams)
	s.state.Consumers = lo.Map(s.state.Consumers, func(c *kongstate.Consumer, _ int) *kongstate.Consumer {
		return lo.CoalesceOrEmpty(g.withheld[c], c)
	})
	if len(g.held) > 0 {
		s.hold()
	}
	for _, old := range g.leaving {
		s.carry(s.parked(old), nil)
	}
	s.assemble()
	if len(s.carried) > 0 {
		// Services may share an upstream.
		s.state.Upstreams = lo.UniqBy(s.state.Upstreams, func(u *kongstate.Upstream) string { return *u.Name })
	}

	marker := "kongrant-" + strings.ToLower(rand.Text()) + ".invalid"
	if !g.database {
		for _, name := range lo.Compact([]string{lo.CoalesceOrEmpty(g.pending, nothing).marker, marker}) {
			s.state.Upstreams = append(s.state.Upstreams, &kongstate.Upstream{Upstream: kong.Upstream{Name: &name, Tags: ownTags}})
		}
	}
	// A copy, so that the stage does not keep the states that it was made from.
	stage := newConfig(new(s.state), g.next.renderer)
	stage.marker = marker
	return stage
}

var ownTags = kong.StringSlice(ownTag)

func isOurs(route *kongstate.Route) bool {
	return slices.ContainsFunc(route.Tags, func(tag *string) bool { return *tag == ownTag })
}

func isParked(route *kongstate.Route) bool { return route.Proxies() && isOurs(route) }

func (s *staging) parked(route *kongstate.Route) *kongstate.Route {
	entity := kong.Route{ID: route.ID, Name: route.Name, Protocols: route.Protocols, StripPath: new(false), Tags: ownTags}
	switch {
	case !route.IsStream():
		entity.Hosts = []*string{&s.secret}
	case slices.Contains(lo.FromSlicePtr(route.Protocols), "tls_passthrough"):
		entity.SNIs = []*string{&s.secret}
	default:
		// No connection is ever made to the broadcast address at port 1.
		entity.Destinations = []*kong.CIDRPort{{IP: new("255.255.255.255"), Port: new(1)}}
	}
	return &kongstate.Route{Route: entity, Source: route.Source, Backend: route.Backend}
}

// succession is where a held route may take over from an old one.
type succession struct {
	source store.Ref
	path   string
}

func (s *staging) hold() {
	successors := map[succession][]*kongstate.Route{}
	for _, route := range s.held {
		s.routes[*route.Name] = s.parked(route)
		for _, path := range lo.CoalesceSliceOrEmpty(lo.FromSlicePtr(route.Paths), []string{""}) {
			key := succession{route.Source.Ref, path}
			successors[key] = append(successors[key], route)
		}
	}
	for _, route := range s.changed {
		if s.routes[*route.Name] == nil {
			s.matches[matchKey(route)] = true
		}
	}
	var vacated []*kongstate.Route
	for _, old := range s.last.Routes {
		if isParked(old) || s.next.routes()[*old.Name] != nil && s.routes[*old.Name] == nil {
			continue
		}
		if old.Source == nil || !s.keep(old, successors[succession{old.Source.Ref, lo.FromPtr(lo.FirstOrEmpty(old.Paths))}]) {
			vacated = append(vacated, old)
		}
	}
	heldHosts, changedHosts := countHosts(s.held), countHosts(s.changed)
	for _, old := range vacated {
		if heldHosts.overlapping(old) > 0 {
			s.close(old)
		}
	}
	for _, route := range s.held {
		// Its requests may go where they went before, but not to another new route.
		if s.last == nothing || changedHosts.overlapping(route) > 1 {
			s.close(route)
		}
	}
}

// keep lets an old route serve on until its successor is ready, if that delays no revocation.
func (s *staging) keep(old *kongstate.Route, successors []*kongstate.Route) bool {
	successor, found := lo.Find(successors, func(r *kongstate.Route) bool { return includes(&r.Route, &old.Route) })
	if !found || !old.Proxies() || s.renamed(old) {
		return false
	}
	service, current := old.Backend, s.next.services()[*old.Backend.Name]
	// A backend in another namespace may have lost its grant.
	if service.Source == nil || slices.ContainsFunc(append(slices.Clone(service.Backends), service.Source),
		func(backend *store.Entry) bool { return backend.Namespace != old.Source.Namespace }) {
		return false
	}
	plugins := s.next.attachments(*successor.ID, *successor.Backend.ID)
	if !sameKeys(plugins, s.last.attachments(*old.ID, *service.ID)) {
		return false
	}
	if current != nil && (current.Broken != nil || !sameKeys(s.next.attachments(*current.ID), s.last.attachments(*service.ID))) ||
		current == nil && (service.Upstream == nil || service.ClientCert != nil || service.ClientCertificate != nil || len(service.CACertificates) > 0) {
		return false
	}
	if namesake := s.next.routes()[*old.Name]; namesake != nil {
		if namesake != successor || *namesake.ID != *old.ID {
			return false
		}
		delete(s.routes, *old.Name)
	}
	s.carry(new(*old), plugins)
	s.matches[matchKey(old)] = true
	return true
}

// attachment is an instance without the ids of its route and service.
type attachment struct {
	source             store.Ref
	pluginType, caller string
	onRoute, onService bool
}

func attachmentOf(i *kongstate.Instance) attachment {
	return attachment{i.Plugin.Source.Ref, i.Plugin.Type, slotOf(i).caller, i.Route != nil, i.Service != nil}
}

func (x *index) attachments(ids ...string) map[attachment]*kongstate.Plugin {
	plugins := map[attachment]*kongstate.Plugin{}
	for _, id := range ids {
		for _, instance := range x.byTraffic()[id] {
			plugins[attachmentOf(instance)] = instance.Plugin
		}
	}
	return plugins
}

func sameKeys(a, b map[attachment]*kongstate.Plugin) bool {
	return maps.EqualFunc(a, b, func(_, _ *kongstate.Plugin) bool { return true })
}

// carry adds an old route, and whatever of its service and plugins the next state lacks. A route
// that serves is given the present versions of its plugins.
func (s *staging) carry(route *kongstate.Route, present map[attachment]*kongstate.Plugin) {
	name, serves := *route.Name, !isParked(route)
	if service := route.Backend; s.next.services()[*service.Name] == nil && s.carried[*service.Name] == nil {
		bare := &kongstate.Service{Service: service.Service, Source: service.Source}
		bare.ClientCertificate, bare.CACertificates = nil, nil
		if serves {
			bare.Upstream = service.Upstream
			s.state.Upstreams = append(s.state.Upstreams, service.Upstream)
		}
		s.carried[*service.Name] = bare
		s.carryPlugins(*service.ID, present)
	}
	switch {
	case s.routes[name] != nil:
	case s.next.routes()[name] == nil:
		s.routes[name], s.added = route, append(s.added, route)
		s.carryPlugins(*route.ID, present)
	case serves:
		s.routes[name] = route
	}
}

func (s *staging) carryPlugins(id string, present map[attachment]*kongstate.Plugin) {
	for _, old := range s.last.byTraffic()[id] {
		gone := old.Consumer != nil && s.next.consumers()[*old.Consumer.ID] == nil ||
			old.Service != nil && s.next.services()[*old.Service.Name] == nil && s.carried[*old.Service.Name] == nil ||
			old.Group != nil && len(s.next.byCaller()[*old.Group.ID]) == 0
		if !gone {
			s.state.Plugins = append(s.state.Plugins, &kongstate.Instance{Plugin: lo.CoalesceOrEmpty(present[attachmentOf(old)], old.Plugin), Scope: old.Scope})
		}
	}
}

func matchKey(route *kongstate.Route) string {
	return string(lo.Must(json.Marshal(matchOf(&route.Route), json.Deterministic(true), lenient)))
}

// close puts a stand-in on a route's match. It has an id of its own, since a plugin such as
// aws-lambda would answer on the route's without those of the service.
func (s *staging) close(route *kongstate.Route) {
	key := matchKey(route)
	if s.matches[key] {
		return
	}
	s.matches[key] = true
	standIn := &kongstate.Route{Route: matchOf(&route.Route), Source: route.Source}
	standIn.MakeRemovable() // The route may be one that another controller left in Kong.
	id := standInID(key)
	standIn.ID, standIn.Name, standIn.Tags = &id, new(standInPrefix+id), ownTags
	s.added = append(s.added, standIn)
}

const standInPrefix = "closed~"

// standInID sorts early, because Kong adds routes in the order of their ids.
func standInID(matchKey string) string {
	return "0000" + (*kongstate.StableID("stand-in", matchKey))[4:]
}

// assemble gives the stage its own services, each with the routes that it has there.
func (s *staging) assemble() {
	services := lo.Map(s.next.Services, func(service *kongstate.Service, _ int) *kongstate.Service { return new(*service) })
	for _, name := range slices.Sorted(maps.Keys(s.carried)) {
		services = append(services, s.carried[name])
	}
	byName := lo.KeyBy(services, func(service *kongstate.Service) string { return *service.Name })
	for _, service := range services {
		service.Routes = nil
	}
	routes := lo.Map(s.next.Routes, func(r *kongstate.Route, _ int) *kongstate.Route { return lo.CoalesceOrEmpty(s.routes[*r.Name], r) })
	s.state.Services, s.state.Routes = services, slices.Concat(routes, s.added)
	for _, route := range s.state.Routes {
		if route.Proxies() {
			service := byName[*route.Backend.Name]
			service.Routes = append(service.Routes, route)
		}
	}
}

// hostCount says how many routes of a set name each host. Those with no host or a wildcard are under "".
type hostCount struct {
	byHost map[string]int
	total  int
}

func plainHosts(route *kongstate.Route) []string {
	hosts := lo.FromSlicePtr(route.Hosts)
	if len(hosts) == 0 || slices.ContainsFunc(hosts, func(host string) bool { return strings.ContainsAny(host, "*:") }) {
		return []string{""}
	}
	return hosts
}

func countHosts(routes []*kongstate.Route) hostCount {
	return hostCount{lo.CountValues(lo.FlatMap(routes, func(r *kongstate.Route, _ int) []string { return plainHosts(r) })), len(routes)}
}

// overlapping returns the most routes of the set that one request to a route could match.
func (c hostCount) overlapping(route *kongstate.Route) int {
	hosts := plainHosts(route)
	if hosts[0] == "" {
		return c.total
	}
	return c.byHost[""] + lo.Max(lo.Map(hosts, func(host string, _ int) int { return c.byHost[host] }))
}
