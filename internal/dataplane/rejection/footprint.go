package rejection

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// footprint is about how many bytes of a configuration would go with an object.
type footprint struct {
	owner        *store.Entry
	size, growth int
	// isNew says that the node does not serve the object yet, and edited that the node serves no or another version.
	isNew, edited bool
	// setAside marks a plugin on its last accepted version, or an object with routes that a rejection blocks.
	setAside bool
	routes   []*kongstate.Route
}

// footprints holds the footprint of each object.
type footprints map[store.Ref]*footprint

const (
	// instanceSize is a plugin entity without its config.
	instanceSize = 400
	bulkyConfig  = 16 << 10
)

func sizeOf(entities ...any) int { return len(lo.Must(json.Marshal(entities, render.Lenient))) }

func (all footprints) charge(owner *store.Entry, size int) *footprint {
	if owner == nil {
		return &footprint{} // A stage's own entities, and those read back from a node, may have no object.
	}
	f := lazy.Get(all, owner.Ref, func() *footprint { return &footprint{owner: owner} })
	f.size += size
	return f
}

func (all footprints) total() int {
	return lo.SumBy(lo.Values(all), func(f *footprint) int { return f.size })
}

// measure charges each entity of a state to the object whose removal would remove the entity.
func measure(state, running *rollout.Entities) footprints {
	all := footprints{}
	// A service goes when its routes go, and is charged to the oldest route.
	users := map[string]*store.Entry{}
	for _, route := range state.Routes {
		f := all.charge(route.Source, sizeOf(&route.Route))
		f.routes = append(f.routes, route)
		f.setAside = f.setAside || route.Blocked != nil && route.Blocked.Reason == findings.RejectedByKong
		// A service that lost its name to another has no id, and is not rendered.
		if route.Backend != nil && route.Backend.ID != nil && users[*route.Backend.ID] == nil {
			users[*route.Backend.ID] = route.Source
		}
	}
	charged := map[*kongstate.Upstream]bool{}
	for _, service := range state.Services {
		users[*service.ID] = cmp.Or(users[*service.ID], service.Source)
		all.charge(users[*service.ID], sizeOf(&service.Service))
		if upstream := service.Upstream; upstream != nil && !charged[upstream] {
			charged[upstream] = true
			all.charge(users[*service.ID], sizeOf(&upstream.Upstream, upstream.Targets))
		}
	}
	all.chargePlugins(state.Plugins, running, users)
	for _, upstream := range state.Upstreams {
		if upstream.Source != nil {
			all.charge(upstream.Source, sizeOf(&upstream.Upstream, upstream.Targets))
		}
	}
	for _, consumer := range state.Consumers {
		all.charge(consumer.Source, sizeOf(&consumer.Consumer, &consumer.Credentials))
	}
	if config := state.Config(); config != nil {
		all.chargeOtherKinds(config.State)
	}
	return all
}

// chargeOtherKinds charges the entities that are not read back from Kong.
func (all footprints) chargeOtherKinds(state *kongstate.KongState) {
	for _, group := range state.ConsumerGroups {
		all.charge(group.Source, sizeOf(&group.ConsumerGroup))
	}
	for _, certificate := range state.Certificates {
		all.charge(certificate.Source, sizeOf(&certificate.Certificate))
	}
	for _, sni := range state.SNIs {
		all.charge(sni.Source, sizeOf(sni.Name, sni.Certificate.ID, sni.Tags))
	}
	for _, ca := range state.CACertificates {
		all.charge(ca.Source, sizeOf(&ca.CACertificate))
	}
	for _, vault := range state.Vaults {
		all.charge(vault.Source, sizeOf(&vault.Vault))
	}
	for _, entity := range state.CustomEntities {
		all.charge(entity.Source, sizeOf(entity.Type, entity.Fields, entity.Parent.Handles()))
	}
	if license := state.License; license != nil && license.Source != nil {
		all.charge(license.Source, sizeOf(&license.License))
	}
}

// chargePlugins charges each instance to an object that uses it, so that a shared plugin is not set
// aside for being popular. A bulky plugin pays itself for its own namespace's use, and for an edit
// that made the plugin larger.
func (all footprints) chargePlugins(instances []*kongstate.Instance, running *rollout.Entities, serviceUsers map[string]*store.Entry) {
	runningSize := map[store.Ref]int{}
	for _, instance := range running.Plugins {
		runningSize[instance.Plugin.Source.Ref] = len(instance.Plugin.Config)
	}
	type pluginInNamespace struct {
		plugin    *kongstate.Plugin
		namespace string
	}
	type pluginOnScope struct {
		plugin *kongstate.Plugin
		scope  kongstate.Scope
	}
	counted := map[pluginOnScope]bool{}
	counts := map[pluginInNamespace]int{}
	count := func(plugin *kongstate.Plugin, user *store.Entry, scope kongstate.Scope) {
		if key := (pluginOnScope{plugin, scope}); user != nil && !counted[key] {
			counted[key] = true
			counts[pluginInNamespace{plugin, user.Namespace}]++
		}
	}
	for _, i := range instances {
		traffic, caller := usersOf(i, serviceUsers)
		count(i.Plugin, traffic, kongstate.Scope{Service: i.Service, Route: i.Route})
		count(i.Plugin, caller, kongstate.Scope{Consumer: i.Consumer, Group: i.Group})
	}
	for _, i := range instances {
		plugin := i.Plugin
		traffic, caller := usersOf(i, serviceUsers)
		payer := cmp.Or(caller, traffic, plugin.Source)
		// Of traffic × callers, the namespace that brings the larger factor pays.
		if traffic != nil && counts[pluginInNamespace{plugin, traffic.Namespace}] > counts[pluginInNamespace{plugin, payer.Namespace}] {
			payer = traffic
		}
		before, runs := runningSize[plugin.Source.Ref]
		if len(plugin.Config) > bulkyConfig && (payer.Namespace == plugin.Source.Namespace || runs && before < len(plugin.Config)) {
			payer = plugin.Source
		}
		all.charge(payer, instanceSize+len(plugin.Config))
		if f := all.charge(plugin.Source, 0); plugin.Outdated {
			f.setAside = true
		}
	}
}

// usersOf returns the objects that an instance's route or service, and its consumer or group, go with.
func usersOf(i *kongstate.Instance, serviceUsers map[string]*store.Entry) (traffic, caller *store.Entry) {
	if i.Route != nil {
		traffic = i.Route.Source
	} else if i.Service != nil {
		traffic = serviceUsers[*i.Service.ID]
	}
	if i.Consumer != nil {
		caller = i.Consumer.Source
	} else if i.Group != nil {
		caller = i.Group.Source
	}
	return traffic, caller
}

// compareFootprints returns the objects of the next state, the newest first.
func compareFootprints(last *rollout.Entities, next *rollout.Config) []*footprint {
	before := measure(last, last)
	list := slices.Collect(maps.Values(measure(next.Entities, last)))
	for _, f := range list {
		old := cmp.Or(before[f.owner.Ref], &footprint{})
		f.growth = f.size - old.size
		f.isNew = old.owner == nil || len(f.routes) > 0 && len(newRoutes(f, last)) == len(f.routes)
		f.edited = f.isNew || last.Config() != nil && !sameVersion(old.owner, f.owner)
		// A revocation adds the plugin that blocks a route. That must not count against its object.
		if !f.edited && slices.ContainsFunc(f.routes, func(r *kongstate.Route) bool { return r.Blocked != nil }) {
			f.growth = 0
		}
	}
	slices.SortFunc(list, func(a, b *footprint) int { return store.CompareAge(b.owner, a.owner) })
	return list
}

// newRoutes names an object's routes that the node does not serve yet.
func newRoutes(f *footprint, last *rollout.Entities) []string {
	return slices.DeleteFunc(f.routeNames(), last.Serves)
}
