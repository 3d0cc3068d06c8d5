package rollout

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// table holds the instances that Kong finds under the id of one route or one service, or globally.
// Its keys leave those ids out, so that tables can be compared.
type table map[tableSlot]*kongstate.Instance

type tableSlot struct {
	pluginType, caller string
	onService          bool
}

type tableKey struct {
	config *Entities
	// id is a key of byTraffic. Instances that name a service other than service do not run.
	id, service string
}

func (p *planner) table(config *Entities, id, service string) table {
	instances := config.byTraffic()[id]
	if len(instances) == 0 {
		return nil
	}
	return lazy.Get(p.tables, tableKey{config, id, service}, func() table {
		found := table{}
		for _, instance := range instances {
			if s := slotOf(instance); s.service == "" || s.service == service {
				found[tableSlot{s.pluginType, s.caller, s.service != ""}] = instance
			}
		}
		return found
	})
}

func (p *planner) routeTable(v *routeVersion) table {
	return p.table(v.config, *v.ID, serviceID(v.Route))
}

func (p *planner) serviceTable(config *Entities, id string) table { return p.table(config, id, id) }

// isLoaded reports whether every worker would give an incoming route its plugins, and no others, under some ids.
func (p *planner) isLoaded(a *incomingRoute, at ids) bool {
	if p.swapsRouter() {
		return true
	}
	plugins := len(p.routeTable(a.routeVersion)) + len(p.serviceTable(p.goal, serviceID(a.Route))) + len(p.table(p.goal, global, ""))
	return (plugins == 0 || !p.Unsure) && p.inEveryPluginTable(a, at)
}

func (p *planner) inEveryPluginTable(a *incomingRoute, at ids) bool {
	return lo.EveryBy(p.Configs, func(config *Entities) bool {
		old := config.routeByID()[at.route]
		known := old != nil && sameMatch(&old.Route, &a.Route.Route)
		// The plugins that were loaded for this very route may have been edited since. To wait for
		// every edit would be to wait for as long as edits come.
		prepared := known && isDisabled(old)
		own := p.table(config, at.route, at.service)
		if known && !old.Proxies() {
			// The route was blocked, and may stay so for a moment longer.
			own = lo.OmitBy(own, func(slot tableSlot, i *kongstate.Instance) bool {
				return isClosing(i) && p.routeTable(a.routeVersion)[slot] == nil
			})
		}
		return p.sameTable(config, own, p.routeTable(a.routeVersion), prepared) && p.sharedTablesLoaded(loadedKey{config, serviceID(a.Route), at.service, prepared})
	})
}

type loadedKey struct {
	config *Entities
	// service is the id in the goal, and at the id in config.
	service, at string
	prepared    bool
}

func (p *planner) sharedTablesLoaded(key loadedKey) bool {
	return lazy.Get(p.loadedTables, key, func() bool {
		old, wanted := p.serviceTable(key.config, key.at), p.serviceTable(p.goal, key.service)
		// A plugin that is being taken off a service may run on its new routes too. A plugin of another service must not.
		stored := key.config.serviceByID()[key.at]
		isSame := stored != nil && SameBackends(stored, p.goal.serviceByID()[key.service])
		return (p.sameTable(key.config, old, wanted, key.prepared) || isSame && p.includes(key.config, old, wanted, key.prepared)) &&
			p.includes(key.config, p.table(key.config, global, ""), p.table(p.goal, global, ""), key.prepared)
	})
}

// includes reports whether a table of an old configuration has each instance of a table of the goal. If
// edits are allowed, the old table may have another version of a KongPlugin, and instances for callers do not count.
func (p *planner) includes(config *Entities, old, wanted table, edits bool) bool {
	for slot, instance := range wanted {
		switch found := old[slot]; {
		case edits && slot.caller != "":
		case found == nil:
			return false
		case edits && !isFilter(instance.Plugin) && found.Plugin.Source.Ref == instance.Plugin.Source.Ref:
		case !p.sameSettings(config.isReadBack(), found.Plugin, instance.Plugin):
			return false
		}
	}
	return true
}

// sameTable is includes, for an old table that has no further plugins.
func (p *planner) sameTable(config *Entities, old, wanted table, edits bool) bool {
	for slot := range old {
		if wanted[slot] == nil && (!edits || slot.caller == "") {
			return false
		}
	}
	return p.includes(config, old, wanted, edits)
}

// pluginSources maps the type of each plugin that runs for every caller, filters aside, to its object.
type pluginSources map[string]store.Ref

// pluginSourcesIn takes the tables of a request, the widest first.
func pluginSourcesIn(tables ...table) pluginSources {
	all := pluginSources{}
	for _, t := range tables {
		for slot, instance := range t {
			if slot.caller == "" && !isFilter(instance.Plugin) {
				all[slot.pluginType] = instance.Plugin.Source.Ref
				if instance.Plugin.IsGenerated() {
					all[slot.pluginType] = store.Ref{} // It confines consumers, whichever object it was made for.
				}
			}
		}
	}
	return all
}

func (p *planner) tablesOf(v *routeVersion) []table {
	return []table{p.table(v.config, global, ""), p.serviceTable(v.config, serviceID(v.Route)), p.routeTable(v)}
}

// samePluginSources reports whether an old route and a route of the goal name the same plugins.
func (p *planner) samePluginSources(old, next *routeVersion) bool {
	return maps.Equal(pluginSourcesIn(p.tablesOf(old)[1:]...), pluginSourcesIn(p.tablesOf(next)[1:]...))
}

// everyWorkerNames is samePluginSources for whichever plugins a worker may have under the old route's ids.
func (p *planner) everyWorkerNames(old, next *routeVersion) bool {
	return lo.EveryBy(p.Configs, func(c *Entities) bool { return p.samePluginSources(&routeVersion{Route: old.Route, config: c}, next) })
}

// differsInConfinement reports whether a route of the goal names the plugins of a route that another controller has left, and only
// one of them confines their consumers. Among our own routes, that would keep those that are shed to make room for the confinement.
func (p *planner) differsInConfinement(old, next *routeVersion) bool {
	tables, had := p.tablesOf(next), pluginSourcesIn(p.tablesOf(old)[1:]...)
	declared := pluginSourcesIn(tables[1:]...)
	if source, found := had[kongstate.ACL]; found && source == (store.Ref{}) && !p.goal.config.State.HasBoundary {
		delete(had, kongstate.ACL)
		delete(declared, kongstate.ACL) // A user's acl is merged into the confinement.
		return maps.Equal(had, declared)
	}
	acl := cmp.Or(tables[2][tableSlot{pluginType: kongstate.ACL}], tables[1][tableSlot{pluginType: kongstate.ACL, onService: true}])
	if acl == nil || !acl.Confines || !old.config.isReadBack() {
		return false
	}
	if delete(declared, kongstate.ACL); acl.CopyOf != nil && acl.CopyOf.HasTraffic() {
		declared[kongstate.ACL] = acl.CopyOf.Plugin.Source.Ref
	}
	return maps.Equal(had, declared)
}

// losesPlugins reports whether a route of the goal lacks a type of plugin that an old route has.
func (p *planner) losesPlugins(old, next *routeVersion) bool {
	return !lo.Every(lo.Keys(pluginSourcesIn(p.tablesOf(next)...)), lo.Keys(pluginSourcesIn(p.tablesOf(old)...)))
}

// gainsBackend reports whether a route of the goal has a plugin that answers in place of its backend, and an old route lacks that.
func (p *planner) gainsBackend(old, next *routeVersion) bool {
	gained := lo.OmitByKeys(lo.Assign(p.tablesOf(next)...), lo.Keys(lo.Assign(p.tablesOf(old)...)))
	return lo.SomeBy(lo.Keys(gained), func(slot tableSlot) bool { return kongspec.ReplacesBackend(slot.pluginType) })
}

// runsPluginsOf reports whether an old route runs the present plugins of a route of the goal, and no other plugin that answers.
func (p *planner) runsPluginsOf(old, next *routeVersion) bool {
	running, wanted := lo.Assign(p.tablesOf(old)...), lo.Assign(p.tablesOf(next)...)
	for slot, instance := range wanted {
		if found := running[slot]; slot.caller == "" && !isFilter(instance.Plugin) &&
			(found == nil || !p.sameSettings(old.config.isReadBack(), found.Plugin, instance.Plugin)) {
			return false
		}
	}
	return !lo.OmitByKeys(running, lo.Keys(wanted)).mayServe()
}

// editedTables returns the keys of byTraffic under which some worker may have other plugins than the goal, aside from filters that do not answer.
func (p *planner) editedTables() map[string]bool {
	edited := map[string]bool{}
	note := func(s slot, plugin *kongstate.Plugin) {
		if s.caller == "" && (!isFilter(plugin) || kongspec.MayAnswer(plugin.Type)) {
			edited[cmp.Or(s.route, s.service, global)] = true
		}
	}
	for _, config := range p.Configs {
		for s, plugin := range p.goal.bySlot() {
			if old := config.bySlot()[s]; old == nil || !p.sameSettings(config.isReadBack(), old, plugin) {
				note(s, plugin)
			}
		}
		for s, old := range config.bySlot() {
			if p.goal.bySlot()[s] == nil {
				note(s, old)
			}
		}
	}
	return edited
}

// isFilter reports whether a plugin was made from a rule's own settings, and so fits only that rule's match.
func isFilter(plugin *kongstate.Plugin) bool { return plugin.IsGenerated() && plugin.Type != "acl" }

// isClosing reports whether an instance is only there to fail a route's requests. An instance that was read back has no mark.
func isClosing(instance *kongstate.Instance) bool {
	return instance.Blocks || instance.Plugin.IsGenerated() && instance.Plugin.Type == kongstate.Termination
}

func (t table) closing() table {
	return lo.PickBy(t, func(_ tableSlot, i *kongstate.Instance) bool { return isClosing(i) })
}

// mayServe reports whether a plugin of the table may serve a request that has no service to go to.
func (t table) mayServe() bool {
	return lo.SomeBy(lo.Values(t), func(i *kongstate.Instance) bool { return !isClosing(i) && kongspec.MayAnswer(i.Plugin.Type) })
}

// mayServeWithoutService reports whether some worker has a plugin under a route's id that may answer by itself.
func (p *planner) mayServeWithoutService(id string) bool {
	return slices.ContainsFunc(p.Configs, func(c *Entities) bool { return p.table(c, id, "").mayServe() })
}

// sameSettings compares a plugin that was pushed with a declared plugin. A plugin that was read back has defaults filled in.
func (p *planner) sameSettings(readBack bool, old, plugin *kongstate.Plugin) bool {
	return sameBytes(old, plugin) || readBack && lazy.Get(p.samePlugins, [2]*kongstate.Plugin{old, plugin}, func() bool {
		var filled, declared any
		// Without a config, declared stays nil.
		_, _ = json.Unmarshal(old.Config, &filled, render.Lenient), json.Unmarshal(plugin.Config, &declared, render.Lenient)
		return old.Source.Ref == plugin.Source.Ref && lo.Every(old.Protocols, plugin.Protocols) &&
			(declared == nil || agrees(filled, declared))
	})
}

func sameBytes(a, b *kongstate.Plugin) bool {
	return bytes.Equal(a.Config, b.Config) && slices.Equal(a.Protocols, b.Protocols)
}

// agrees reports whether a JSON value is a declared value with defaults filled in.
func agrees(filled, declared any) bool {
	fields, isObject := declared.(map[string]any)
	if !isObject {
		return reflect.DeepEqual(filled, declared)
	}
	all, _ := filled.(map[string]any)
	return lo.EveryBy(lo.Keys(fields), func(name string) bool { return agrees(all[name], fields[name]) })
}
