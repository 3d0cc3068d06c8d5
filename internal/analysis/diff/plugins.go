package diff

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// caller is what one consumer gets on each side. With no consumer, it is what all others get.
type caller struct {
	consumer      *kongstate.Consumer
	before, after chain.Chain
	gone          bool
}

// swap is the instance of one type that runs on each side, or nil.
type swap struct{ before, after *kongstate.Instance }

func (c caller) swap(pluginType string) swap {
	return swap{c.before.Of(pluginType), c.after.Of(pluginType)}
}

func (c caller) types() []string { return append(c.before.Types(), c.after.Types()...) }

// alike reports whether two instances do the same to a request, wherever they come from.
func alike(a, b *kongstate.Instance) bool {
	if a == nil || b == nil {
		return a == b
	}
	return bytes.Equal(a.Plugin.Config, b.Plugin.Config) && reflect.DeepEqual(a.Plugin.Ordering, b.Plugin.Ordering)
}

// protects leaves out the plugins that only carry out a route's own settings.
func protects(instance *kongstate.Instance) bool {
	return kongspec.Protects(instance.Plugin.Type) && !isGenerated(instance)
}

// isGenerated is false for a plugin in a running Kong that names no object.
func isGenerated(instance *kongstate.Instance) bool {
	return instance.Plugin.IsGenerated() && instance.Plugin.Source.Type != nil
}

// isPaired reports whether an instance is for particular callers on particular traffic.
func isPaired(instance *kongstate.Instance) bool {
	return instance != nil && instance.HasCaller() && instance.HasTraffic()
}

func sourceOf(instance *kongstate.Instance) *store.Ref {
	if instance == nil {
		return nil
	}
	return &instance.Plugin.Source.Ref
}

func sameSource(a, b *kongstate.Instance) bool {
	return lo.FromPtr(sourceOf(a)) == lo.FromPtr(sourceOf(b))
}

func (s swap) change() Change {
	change := Change{Kind: Changed, Subject: cmp.Or(s.before, s.after).Plugin.Type, Before: sourceOf(s.before), After: sourceOf(s.after)}
	switch {
	case s.after == nil:
		change.Kind, change.ProtectionLost = Lost, protects(s.before)
	case s.before == nil:
		change.Kind = Gained
	default:
		if change.Edits = effect.Edits(s.before.Plugin, s.after.Plugin); protects(s.before) {
			change.Direction = directionOf(change.Subject, change.Edits)
			change.ProtectionLost, change.Unjudged = change.Direction == Weaker, change.Direction == ""
		}
		if !reflect.DeepEqual(s.before.Plugin.Ordering, s.after.Plugin.Ordering) {
			change.Detail = "its ordering differs"
			if change.Direction == Stronger {
				change.Direction, change.Unjudged = "", true
			}
		}
	}
	return change
}

func (c *Change) cite(instance *kongstate.Instance) {
	if instance != nil {
		c.Grants = append(c.Grants, effect.Grants(effect.Links(instance))...)
	}
}

// comparePlugins compares two open routes, for everyone and for each consumer paired with either.
func (c *comparison) comparePlugins(old, now *kongstate.Route) {
	everyone := caller{before: c.before.Chain(old), after: c.after.Chain(now)}
	paired := c.after.Paired(now)
	for _, consumer := range c.before.Paired(old) {
		// A consumer that is gone stays in the list, since its leaving may be what widens a plugin.
		paired = append(paired, cmp.Or(c.after.consumers[consumer.Source.Ref], consumer))
	}
	callers := lo.Map(effect.SortConsumers(paired), func(consumer *kongstate.Consumer, _ int) caller {
		was, is := c.before.consumers[consumer.Source.Ref], c.after.consumers[consumer.Source.Ref]
		return caller{consumer, c.before.ChainFor(everyone.before, old, was), c.after.ChainFor(everyone.after, now, is), is == nil}
	})
	for _, change := range compareChains(everyone, callers, swap.isPaired) {
		// A route that opens is reported with what every caller gets.
		if change.Kind != Gained || change.Callers.Count > 0 || !effect.Blocked(old) || effect.Blocked(now) {
			c.addPlugin(now, change)
		}
	}
	c.compareAdmission(old, now)
	c.checkAnonymous(now, everyone)
	c.checkOverrides(now, everyone)
}

func (c *comparison) addPlugin(route *kongstate.Route, change *Change) {
	if effect.Blocked(route) {
		change.Detail = "the route is blocked for now"
	}
	c.addOn(route, *change)
}

func (s swap) isPaired() bool { return isPaired(s.before) || isPaired(s.after) }

// compareChains reports what changes for everyone, and those changes for particular callers that count.
func compareChains(everyone caller, callers []caller, counts func(swap) bool) (changes []*Change) {
	types := everyone.types()
	for _, caller := range callers {
		types = append(types, caller.types()...)
	}
	for _, pluginType := range lo.Uniq(types) {
		common := everyone.swap(pluginType)
		if !alike(common.before, common.after) {
			changes = append(changes, new(changeForAll(common, callers)))
		}
		var particular callerChanges
		for _, caller := range callers {
			own := caller.swap(pluginType)
			usual := alike(own.before, common.before) && alike(own.after, common.after)
			if !usual && !alike(own.before, own.after) && !caller.gone && counts(own) {
				particular.add(caller.consumer, own, "")
			}
		}
		changes = append(changes, particular.changes...)
	}
	return changes
}

// changeForAll describes a change for all callers, less those for whom something else happens.
func changeForAll(common swap, callers []caller) Change {
	change := common.change()
	change.cite(common.after)
	for _, caller := range callers {
		switch own := caller.swap(change.Subject); {
		case common.after == nil && sameSource(own.after, common.before):
			change.Kind = Narrowed
			change.Callers.add(caller.consumer)
			change.cite(own.after)
		case common.before == nil && sameSource(own.before, common.after):
			change.Kind = Widened
			change.Callers.add(caller.consumer)
		case !alike(own.before, common.before) || !alike(own.after, common.after):
			change.Except.add(caller.consumer)
		}
	}
	return change
}

// callerChanges gathers the consumers to whom the same thing happens.
type callerChanges struct {
	changes []*Change
	byKey   map[callerKey]*Change
}

type callerKey struct {
	before, after *kongstate.Plugin
	namespace     string
	overrides     bool
}

func (l *callerChanges) add(consumer *kongstate.Consumer, own swap, namespace string) {
	key := callerKey{before: lo.FromPtr(own.before).Plugin, after: lo.FromPtr(own.after).Plugin, namespace: namespace}
	// A caller that leaves the plugin which the traffic chose for it, for one of its own.
	key.overrides = own.before != nil && own.before.HasTraffic() && own.after != nil && own.after.HasCaller() && !own.after.HasTraffic() &&
		own.before.Traffic != nil && hadNoSay(own.after, own.before.Traffic.From.Namespace)
	change := l.byKey[key]
	if change == nil {
		change = new(own.change())
		if change.Namespace = namespace; key.overrides {
			change.Kind, change.ProtectionLost, change.Unjudged = Overridden, protects(own.before), false
		} else if change.Direction == Weaker && (!own.before.HasCaller() || !sameSource(own.before, own.after)) {
			// Giving a caller another tier is how tiers are used.
			change.Direction, change.ProtectionLost, change.Unjudged = "", false, true
		}
		lazy.Set(&l.byKey, key, change)
		l.changes = append(l.changes, change)
	}
	change.Callers.add(consumer)
	change.cite(own.after)
}

// checkAnonymous reports an authentication plugin that stays, and starts to let everyone through.
func (c *comparison) checkAnonymous(route *kongstate.Route, everyone caller) {
	guard, _ := c.before.Anonymous(everyone.before)
	if refusedBy, _ := c.after.Anonymous(everyone.after); guard != nil && refusedBy == nil && slices.ContainsFunc(everyone.after.Types(), kongspec.Authenticates) {
		c.addOn(route, Change{Kind: Opened, Subject: "route", ProtectionLost: true, Detail: "to anonymous callers, whom " + guard.Plugin.Type + " refused"})
	}
}
