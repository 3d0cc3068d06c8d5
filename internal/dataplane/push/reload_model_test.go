package push_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// This is a model of how a worker of Kong 3.9 goes from one configuration to another.

// outcome is what becomes of a request.
type outcome struct {
	// backend is a Service's name, or the type of the plugin that answers. It is "" if the request fails.
	backend string
	// guards lists the KongPlugins that have run, and filters the other plugins. Each is followed by a space.
	guards, filters string
}

func (o outcome) ranAllOf(other outcome) bool {
	return lo.Every(strings.Fields(o.guards), strings.Fields(other.guards))
}

// stored is a configuration in the forms that a worker keeps it in.
type stored struct {
	*kongstate.KongState
	// matchers holds, for each probe, the router's entries that match it.
	matchers [][]*matcher
	routes   map[string]*kongstate.Route
	services map[string]*kongstate.Service
	// plugins is keyed by the ids of a route and a service, either of which may be "".
	plugins     map[[2]string][]*kongstate.Plugin
	targets     map[string][]string
	readsHeader bool
	// verdicts remembers what the plugins do, under the same keys.
	verdicts map[[2]string]outcome
	// order holds the place of each route's entries among that route's.
	order map[string]int
}

// matcher is an entry of the router: a route, or the part of one whose paths share a priority.
type matcher struct {
	id       string
	part     int
	route    *kongstate.Route
	priority uint64
	header   bool
}

// matchedProbes holds, for the text of each match, which probes it matches.
var matchedProbes sync.Map

func newStored(state *kongstate.KongState, flavor kongspec.RouterFlavor) *stored {
	s := &stored{
		KongState: state, matchers: make([][]*matcher, len(probes)), plugins: map[[2]string][]*kongstate.Plugin{}, targets: map[string][]string{},
		routes:   lo.KeyBy(state.Routes, func(r *kongstate.Route) string { return *r.ID }),
		services: lo.KeyBy(state.Services, func(s *kongstate.Service) string { return *s.ID }), order: map[string]int{},
		verdicts: map[[2]string]outcome{},
	}
	for _, instance := range state.Plugins {
		key := [2]string{lo.FromPtr(lo.FromPtr(instance.Route).ID), lo.FromPtr(lo.FromPtr(instance.Service).ID)}
		s.plugins[key] = append(s.plugins[key], instance.Plugin)
	}
	for _, upstream := range state.Upstreams {
		s.targets[*upstream.Name] = []string{}
		for _, target := range upstream.Targets {
			s.targets[*upstream.Name] = append(s.targets[*upstream.Name], *target.Target)
		}
	}
	for _, route := range state.Routes {
		for _, claim := range router.Claims(route, flavor) {
			m := &matcher{fmt.Sprint(*route.ID, "#", claim.Part), claim.Part, route, claim.Priority, strings.Contains(claim.Match, "canary")}
			s.readsHeader, s.order[m.id] = s.readsHeader || m.header, claim.Part
			for i, matches := range probesMatching(route, claim, flavor) {
				if matches {
					s.matchers[i] = append(s.matchers[i], m)
				}
			}
		}
	}
	return s
}

// regexComment is a part of the traditional router's syntax that Go lacks.
var regexComment = regexp.MustCompile(`\(\?#.*?\)`)

func probesMatching(route *kongstate.Route, claim router.Claim, flavor kongspec.RouterFlavor) []bool {
	key := fmt.Sprint(claim.Match, lo.FromSlicePtr(route.Hosts))
	if known, found := matchedProbes.Load(key); found {
		return known.([]bool)
	}
	alone := &kongstate.Route{Route: route.Route}
	if claim.Path != "" {
		alone.Paths = []*string{new(regexComment.ReplaceAllString(claim.Path, ""))}
	}
	only := router.New([]*kongstate.Route{alone}, flavor)
	matches := lo.Map(probes, func(p probe, _ int) bool {
		var headers []string
		if p.header {
			headers = []string{"x-canary: on"}
		}
		return len(only.Match(lo.Must(router.NewRequest("GET", "http://"+p.host+p.path, headers)))) > 0
	})
	matchedProbes.Store(key, matches)
	return matches
}

func best(matchers []*matcher) *matcher {
	if len(matchers) == 0 {
		return nil
	}
	return slices.MaxFunc(matchers, func(a, b *matcher) int { return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.id, b.id)) })
}

// serve returns what a route does with a request, given a service, a plugin table and an upstream's targets.
func serve(route *kongstate.Route, service *kongstate.Service, plugins *stored, targets []string) outcome {
	key := [2]string{*route.ID}
	if service != nil {
		key[1] = *service.ID
	}
	o, known := plugins.verdicts[key]
	if !known {
		o = plugins.run(key[0], key[1])
		plugins.verdicts[key] = o
	}
	switch {
	case o.backend != passed:
		return o
	case service == nil || len(targets) == 0:
		return outcome{}
	}
	o.backend = backendAt(targets[0])
	return o
}

// passed is the backend of a request that no plugin has answered.
const passed = "passed"

func (s *stored) run(routeID, serviceID string) (o outcome) {
	byType := map[string]*kongstate.Plugin{}
	for _, key := range [][2]string{{"", serviceID}, {routeID, ""}, {routeID, serviceID}} {
		for _, plugin := range s.plugins[key] {
			byType[plugin.Type] = plugin
		}
	}
	for _, pluginType := range slices.Sorted(maps.Keys(byType)) {
		if plugin := byType[pluginType]; plugin.IsGenerated() {
			config := plugin.Config.Clone()
			lo.Must0(config.Canonicalize())
			o.filters += string(config) + " "
		} else {
			o.guards += plugin.Source.Name + " "
		}
	}
	switch {
	case strings.Contains(o.filters, "moved.test"):
		o.backend = "redirect"
	case byType["pre-function"] != nil:
		return outcome{}
	case byType["aws-lambda"] != nil:
		o.backend = "lambda"
	case byType["request-termination"] != nil:
		return outcome{}
	default:
		o.backend = passed
	}
	return o
}

// backendAt names the Service with an endpoint. Where all have one host, the port has to do.
func backendAt(target string) string {
	host, port, _ := strings.Cut(target, ":")
	if place, isEndpoint := strings.CutPrefix(host, "192.0.2."); isEndpoint {
		return serviceNames[place[0]-'0']
	}
	return port
}

// settledOutcome is what a worker does that has loaded all of a configuration.
func (s *stored) settledOutcome(probe int) (outcome, []string) {
	winner := best(s.matchers[probe])
	if winner == nil {
		return outcome{}, nil
	}
	service := s.serviceOf(winner.route)
	targets := s.targets[hostOf(service)]
	return serve(winner.route, service, s, targets), targets
}

func (s *stored) serviceOf(route *kongstate.Route) *kongstate.Service {
	if !route.Proxies() {
		return nil
	}
	return s.services[*route.Backend.ID]
}

func hostOf(service *kongstate.Service) string {
	if service == nil {
		return ""
	}
	return *service.Host
}

// kongModel is a node whose workers have all loaded the first of its configurations.
type kongModel struct {
	database bool
	flavor   kongspec.RouterFlavor
	configs  []*stored
}

// eachOutcome visits all that a worker can do with a probe, now that the last configuration is stored.
func (k *kongModel) eachOutcome(probe int, visit func(o outcome, how func() string)) {
	last := len(k.configs) - 1
	for from := range k.configs {
		for to := from; to <= last; to++ {
			for _, winner := range k.winners(probe, from, to) {
				if winner.matcher == nil {
					visit(outcome{}, func() string { return fmt.Sprintf("no route between configurations %d and %d", from, to) })
					continue
				}
				k.eachWayToServe(winner, from, visit)
			}
		}
	}
}

// found is an entry of the router, and the configuration that it is from.
type found struct {
	*matcher
	config int
	// midway says that the router has only some of that configuration's entries.
	midway bool
}

func (k *kongModel) eachWayToServe(winner found, from int, visit func(outcome, func() string)) {
	route, last := winner.route, len(k.configs)-1
	// Without a database, a worker reads the plugins after the routes, and swaps them last. With one, in any order.
	firstPlugins, lastPlugins, firstTargets := from, last, winner.config
	services := []*kongstate.Service{k.configs[winner.config].serviceOf(route)}
	switch {
	case k.database:
		// A pass writes the targets before the routes and plugins, but deletes old ones after them.
		firstPlugins, firstTargets = 0, max(winner.config-1, 0)
		for _, config := range k.configs[winner.config:] {
			if service := config.serviceOf(route); service != nil && lo.FromPtrOr(service.Enabled, true) {
				services = append(services, service)
			}
		}
	case winner.config == 0, winner.midway && from == 0:
		lastPlugins = 0
	}
	for _, service := range lo.Uniq(services) {
		for plugins := firstPlugins; plugins <= lastPlugins; plugins++ {
			for targets := firstTargets; targets <= last; targets++ {
				host := hostOf(service)
				if targets < plugins-1 || targets < plugins && !k.database || k.writtenLater(service, targets) {
					continue
				}
				visit(serve(route, service, k.configs[plugins], k.configs[targets].targets[host]), func() string {
					return fmt.Sprintf("route %s of configuration %d, plugins of %d, upstream %s of %d", *route.Name, winner.config, plugins, host, targets)
				})
			}
		}
	}
}

// writtenLater reports whether a version of a service is stored only when the targets of a configuration are long gone.
func (k *kongModel) writtenLater(service *kongstate.Service, targets int) bool {
	return service != nil && slices.IndexFunc(k.configs, func(c *stored) bool { return c.services[*service.ID] == service }) > targets+1
}

// winners returns the entries that can get a probe while a router goes from one configuration to another.
func (k *kongModel) winners(probe, from, to int) (winners []found) {
	old, next := k.configs[from], k.configs[to]
	if from == to {
		return []found{{best(old.matchers[probe]), from, false}}
	}
	if k.flavor == kongspec.Traditional && !k.database {
		return nil // It is built anew, and swapped together with the plugins.
	}
	winners = []found{{best(next.matchers[probe]), to, false}}
	if len(old.order) == 0 && !k.database {
		return winners // It reads no field of a request until it is complete.
	}
	ids := lo.Uniq(lo.Map(slices.Concat(old.matchers[probe], next.matchers[probe]), func(m *matcher, _ int) string { return m.id }))
	for changed := range 1 << len(ids) {
		isChanged := func(id string) bool { return changed>>slices.Index(ids, id)&1 == 1 }
		if !k.isPossible(ids, isChanged, next) {
			continue
		}
		fromOld := lo.Reject(old.matchers[probe], func(m *matcher, _ int) bool { return isChanged(m.id) })
		fromNext := lo.Filter(next.matchers[probe], func(m *matcher, _ int) bool {
			return isChanged(m.id) && (!m.header || old.readsHeader || k.flavor == kongspec.Traditional)
		})
		if winner := best(slices.Concat(fromOld, fromNext)); slices.Contains(fromOld, winner) {
			winners = append(winners, found{winner, from, true})
		} else {
			winners = append(winners, found{winner, to, true})
		}
	}
	return lo.Uniq(winners)
}

// isPossible reports whether a router can have changed just some of its entries. It takes routes in any
// order, but the parts of each in theirs, and removes entries last. A database deletes routes last too.
func (k *kongModel) isPossible(ids []string, isChanged func(string) bool, next *stored) bool {
	for _, done := range lo.Filter(ids, func(id string, _ int) bool { return isChanged(id) }) {
		route, _, _ := strings.Cut(done, "#")
		part, remains := next.order[done]
		for _, waiting := range lo.Reject(ids, func(id string, _ int) bool { return isChanged(id) }) {
			otherPart, isWritten := next.order[waiting]
			sameRoute := strings.HasPrefix(waiting, route)
			switch {
			case !isWritten:
			case remains && sameRoute && otherPart < part:
				return false
			case !remains && (!k.database || sameRoute || next.routes[route] == nil):
				return false
			}
		}
	}
	return true
}
