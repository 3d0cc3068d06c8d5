package boundary

import (
	"iter"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// routeIndex finds the routes that bear on a caller, so that no caller costs a pass over every route.
// It holds only routes that can identify a consumer.
type routeIndex struct {
	instances   *chain.Index
	all         []*kongstate.Route
	byNamespace map[string][]*kongstate.Route
	byAnonymous map[*kongstate.Consumer][]*kongstate.Route
	// byAudience has each route under the audiences of its first requirement, or under nil if it has none.
	byAudience  map[*kongstate.Audience][]*kongstate.Route
	audiencesOf map[string][]*kongstate.Audience
	// byHome holds, for some types, the routes by the namespace of the plugin of that type which they run.
	byHome map[homeKey]map[string][]*kongstate.Route
}

// homeKey is a type of plugin on the routes of one audience or, with everywhere, on all.
type homeKey struct {
	pluginType string
	audience   *kongstate.Audience
	everywhere bool
}

func newRouteIndex(instances *chain.Index, authenticated []*authentication) routeIndex {
	x := routeIndex{
		instances: instances, byNamespace: map[string][]*kongstate.Route{}, byAnonymous: map[*kongstate.Consumer][]*kongstate.Route{},
		byAudience: map[*kongstate.Audience][]*kongstate.Route{}, audiencesOf: map[string][]*kongstate.Audience{},
		byHome: map[homeKey]map[string][]*kongstate.Route{},
	}
	for _, auth := range authenticated {
		x.all = append(x.all, auth.routes...)
		for _, route := range auth.routes {
			x.byNamespace[route.Source.Namespace] = append(x.byNamespace[route.Source.Namespace], route)
		}
		for _, consumer := range anonymousOf(auth.admission) {
			x.byAnonymous[consumer] = append(x.byAnonymous[consumer], auth.routes...)
		}
		if len(auth.admission) == 0 {
			x.byAudience[nil] = append(x.byAudience[nil], auth.routes...)
			continue
		}
		for _, audience := range auth.admission[0].Audiences {
			if x.byAudience[audience] == nil {
				for namespace := range audience.Namespaces {
					x.audiencesOf[namespace] = append(x.audiencesOf[namespace], audience)
				}
			}
			x.byAudience[audience] = append(x.byAudience[audience], auth.routes...)
		}
	}
	return x
}

// routeSource picks among the routes of an audience or, with everywhere, among all.
type routeSource func(audience *kongstate.Audience, everywhere bool) []*kongstate.Route

func (x routeIndex) routesOf(audience *kongstate.Audience, everywhere bool) []*kongstate.Route {
	if everywhere {
		return x.all
	}
	return x.byAudience[audience]
}

// contestable picks the routes that run a plugin of the same type, but for those whose plugin has the same owner.
func (x routeIndex) contestable(plugin *kongstate.Plugin) routeSource {
	return func(audience *kongstate.Audience, everywhere bool) (routes []*kongstate.Route) {
		homes := x.homes(homeKey{plugin.Type, audience, everywhere})
		for _, home := range slices.Sorted(slices.Values(lo.Keys(homes))) {
			if home == "" || home != homeOf(plugin) {
				routes = append(routes, homes[home]...)
			}
		}
		return routes
	}
}

// homes puts a route under "" if it runs a KongClusterPlugin, or if its Service has a plugin of yet another namespace.
func (x routeIndex) homes(key homeKey) map[string][]*kongstate.Route {
	if x.byHome[key] == nil {
		x.byHome[key] = map[string][]*kongstate.Route{}
		for _, route := range x.routesOf(key.audience, key.everywhere) {
			running := x.instances.OnRoute(key.pluginType, route)
			if running == nil {
				continue
			}
			home := homeOf(running.Plugin)
			if running.Route != nil && route.Backend != nil {
				if below := x.instances.OnService(key.pluginType, route.Backend); below != nil && below.Service != nil && homeOf(below.Plugin) != home {
					home = ""
				}
			}
			x.byHome[key][home] = append(x.byHome[key][home], route)
		}
	}
	return x.byHome[key]
}

// admitting yields the routes of a source that admit a caller. A group's members may be of any namespace.
func (x routeIndex) admitting(caller placementKey, source routeSource) iter.Seq[*kongstate.Route] {
	return func(yield func(*kongstate.Route) bool) {
		lists := [][]*kongstate.Route{source(nil, caller.group), x.byAnonymous[caller.anonymous]}
		for _, audience := range x.audiencesOf[caller.namespace] {
			lists = append(lists, source(audience, false))
		}
		seen := map[*kongstate.Route]bool{}
		for _, list := range lists {
			for _, route := range list {
				admitted := caller.group || route.Admission.AdmitsNamespace(caller.namespace) || caller.anonymous != nil && route.Admission.Admits(caller.anonymous)
				if admitted && !seen[route] {
					if seen[route] = true; !yield(route) {
						return
					}
				}
			}
		}
	}
}

// mayConsent returns a new list of the routes that could have consented to a plugin which a namespace attaches.
func (x routeIndex) mayConsent(namespace string, plugin *kongstate.Plugin) []*kongstate.Route {
	routes := slices.Clone(x.byNamespace[namespace])
	if home := homeOf(plugin); home != "" {
		routes = slices.Concat(routes, x.byNamespace[home], x.homes(homeKey{pluginType: plugin.Type, everywhere: true})[home])
	}
	return lo.Uniq(routes)
}
