package diff

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
)

// compareOwnPlugins compares the instances that follow a consumer to every route. They are reported
// once, in the consumer's namespace, and on a route only where they displace its protection.
func (c *comparison) compareOwnPlugins() {
	consumers := c.after.GatewayWideCallers()
	for _, old := range c.before.GatewayWideCallers() {
		consumers = append(consumers, c.after.consumers[old.Source.Ref])
	}
	var all callerChanges
	for _, consumer := range effect.SortConsumers(lo.Compact(consumers)) {
		own := caller{consumer: consumer, after: c.after.Instances.Own(consumer)}
		if old := c.before.consumers[consumer.Source.Ref]; old != nil {
			own.before = c.before.Instances.Own(old)
		}
		for _, pluginType := range lo.Uniq(own.types()) {
			swap := own.swap(pluginType)
			if alike(swap.before, swap.after) {
				continue
			}
			all.add(consumer, swap, consumer.Source.Namespace)
			if swap.after != nil && kongspec.Protects(pluginType) {
				c.overriders[pluginType] = append(c.overriders[pluginType], overrider{consumer, swap.after})
			}
		}
	}
	for _, change := range all.changes {
		c.add(*change)
	}
}

// overrider is a consumer with a new or edited plugin of its own.
type overrider struct {
	consumer *kongstate.Consumer
	instance *kongstate.Instance
}

type overrideKey struct {
	plugin    *kongstate.Plugin
	namespace string
	// admission names the groups that the route admits.
	admission string
	// route is set if some consumers are out of reach there.
	route *kongstate.Route
}

// hadNoSay reports whether a namespace had no say in a caller's instance.
func hadNoSay(instance *kongstate.Instance, namespace string) bool {
	return instance.Plugin.Source.Namespace != namespace && !lo.SomeBy(effect.Links(instance), func(row *kongstate.Reference) bool {
		return row.From.Namespace == namespace
	})
}

// checkOverrides reports the protections of a route that other namespaces' callers now replace.
func (c *comparison) checkOverrides(route *kongstate.Route, everyone caller) {
	for _, guard := range everyone.after.Runs {
		pluginType := guard.Plugin.Type
		if len(c.overriders[pluginType]) == 0 || everyone.before.Of(pluginType) == nil || !everyone.after.Identifies(pluginType) ||
			guard.Route != nil && guard.Service != nil {
			continue
		}
		// What is paired with the route outranks a caller's own plugin.
		paired := lo.Keyify(lo.Filter(c.after.Paired(route), func(consumer *kongstate.Consumer, _ int) bool {
			return isPaired(c.after.ChainFor(everyone.after, route, consumer).Of(pluginType))
		}))
		key := overrideKey{plugin: guard.Plugin, namespace: route.Source.Namespace}
		for _, requirement := range route.Admission {
			key.admission += fmt.Sprint(requirement.Groups(), requirement.Anonymous)
		}
		if len(paired) > 0 {
			key.route = route
		}
		if change := lazy.Get(c.overrides, key, func() *Change { return c.overridesOf(guard, route, paired) }); change != nil {
			change.Routes = append(change.Routes, effect.Describe(route))
		}
	}
}

// overridesOf starts the change for one plugin in one namespace, or returns nil if no caller from outside replaces it.
func (c *comparison) overridesOf(guard *kongstate.Instance, route *kongstate.Route, paired map[*kongstate.Consumer]struct{}) *Change {
	namespace := route.Source.Namespace
	change := &Change{Kind: Overridden, Namespace: namespace, Subject: guard.Plugin.Type, ProtectionLost: true, Before: sourceOf(guard)}
	for _, o := range c.overriders[change.Subject] {
		if route.Admission.Admits(o.consumer) && hadNoSay(o.instance, namespace) && !alike(o.instance, guard) && !lo.HasKey(paired, o.consumer) {
			if change.Callers.add(o.consumer); change.Callers.Count <= MaxNames {
				change.cite(o.instance)
			}
		}
	}
	if change.Callers.Count == 0 {
		return nil
	}
	c.changes = append(c.changes, change)
	return change
}
