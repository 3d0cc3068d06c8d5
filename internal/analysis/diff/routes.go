package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

func backendsOf(route *kongstate.Route) []store.Ref { return effect.RefsOf(effect.Backends(route)) }

func (c *comparison) addOn(route *kongstate.Route, change Change) {
	change.Namespace, change.Routes = route.Source.Namespace, []effect.Route{effect.Describe(route)}
	c.add(change)
}

func (c *comparison) addRoute(route *kongstate.Route) {
	c.compareUnread(route, nil, c.after.Declared(route))
	change := Change{Kind: Added, Subject: "route", Detail: c.describePlugins(route), Grants: effect.Grants(c.after.Declared(route))}
	change.Grants = append(change.Grants, c.grantsOf(route.Admission)...)
	if effect.Blocked(route) {
		change.Detail = "it is blocked: " + whyBlocked(route)
	}
	c.addOn(route, change)
	// Against itself, the route differs only in what particular callers get.
	everyone := c.after.Chain(route)
	callers := lo.Map(c.after.Paired(route), func(consumer *kongstate.Consumer, _ int) caller {
		return caller{consumer: consumer, before: everyone, after: c.after.ChainFor(everyone, route, consumer)}
	})
	for _, change := range compareChains(caller{before: everyone, after: everyone}, callers, swap.isPaired) {
		if change.Kind == Overridden || c.isNewTier(route, change) {
			c.addPlugin(route, change)
		}
	}
	c.checkExposure(route, backendsOf(route))
}

// isNewTier reports whether a new route offers some callers a plugin that no old route to its backends did.
func (c *comparison) isNewTier(route *kongstate.Route, change *Change) bool {
	return change.After != nil && slices.ContainsFunc(backendsOf(route), func(backend store.Ref) bool {
		declared, wasServed := c.declaredFor()[backend]
		return wasServed && !declared[*change.After]
	})
}

// findDeclared returns, for each backend that was served, all that its routes and the backend itself referred to.
func (c *comparison) findDeclared() map[store.Ref]map[store.Ref]bool {
	declared := map[store.Ref]map[store.Ref]bool{}
	for _, route := range c.before.State.Routes {
		for _, backend := range backendsOf(route) {
			targets := lazy.Map(declared, backend)
			for _, row := range c.before.Declared(route) {
				targets[row.To] = true
			}
		}
	}
	return declared
}

func (c *comparison) compareRoute(old, now *kongstate.Route) {
	if fields := lo.Without(changedFields(old.Route, now.Route), "name"); len(fields) > 0 {
		c.addOn(now, Change{Kind: Changed, Subject: "route", Detail: strings.Join(fields, ", ")})
	}
	declared, gaveUp := c.after.Declared(now), effect.Blocked(old) && c.gaveUpPlugin(old, now)
	c.compareUnread(now, c.before.Declared(old), declared)
	switch {
	case !effect.Blocked(old) && effect.Blocked(now):
		c.addOn(now, Change{Kind: Blocked, Subject: "route", Outage: true, Detail: whyBlocked(now)})
		return
	case effect.Blocked(old) && !effect.Blocked(now):
		detail := c.describePlugins(now)
		if gaveUp {
			detail += "; it no longer asks for the plugin that it was blocked for"
		}
		c.addOn(now, Change{Kind: Opened, Subject: "route", ProtectionLost: gaveUp, Detail: detail, Grants: effect.Grants(declared)})
		c.checkExposure(now, backendsOf(now))
	case gaveUp:
		c.addOn(now, Change{Kind: Changed, Subject: "route", ProtectionLost: true, Detail: "it stays blocked, and no longer asks for a plugin that failed"})
	}
	c.comparePlugins(old, now)
	if from, to := backendsOf(old), backendsOf(now); !slices.Equal(from, to) {
		c.addOn(now, Change{Kind: Changed, Subject: "backend", Detail: fmt.Sprintf("%s, was %s", names(to), names(from)), Grants: effect.Grants(declared)})
		c.checkExposure(now, lo.Without(to, from...))
	}
}

// compareUnread reports a route that starts or stops using an object which the user may not read.
func (c *comparison) compareUnread(route *kongstate.Route, before, after []*kongstate.Reference) {
	unread := func(rows []*kongstate.Reference) []store.Ref {
		return lo.FilterMap(rows, func(row *kongstate.Reference, _ int) (store.Ref, bool) {
			return row.To, row.Problem != nil && row.Problem.Reason == findings.Unknown
		})
	}
	dropped, added := lo.Difference(unread(before), unread(after))
	for _, ref := range dropped {
		if !slices.ContainsFunc(after, func(row *kongstate.Reference) bool { return row.To == ref }) {
			c.addOn(route, Change{Kind: Unknown, Subject: "route", ProtectionLost: kongstate.IsPlugin(ref), Detail: "it drops " + ref.String()})
		}
	}
	for _, ref := range added {
		c.addOn(route, Change{Kind: Unknown, Subject: "route", Detail: "it depends on " + ref.String()})
	}
}

func names(refs []store.Ref) string {
	return lo.CoalesceOrEmpty(strings.Join(lo.Map(refs, func(ref store.Ref, _ int) string { return ref.String() }), " and "), "none")
}

func whyBlocked(route *kongstate.Route) string {
	return fmt.Sprintf("%s (%s)", route.Blocked.Message, route.Blocked.Reason)
}

func (c *comparison) describePlugins(route *kongstate.Route) string {
	return "every caller gets " + lo.CoalesceOrEmpty(strings.Join(c.after.Chain(route).Types(), ", "), "no plugin")
}

// gaveUpPlugin reports whether a plugin that failed was taken off a route, and no other put in its place.
func (c *comparison) gaveUpPlugin(old, now *kongstate.Route) bool {
	isPlugin := func(row *kongstate.Reference) bool { return kongstate.IsPlugin(row.To) }
	failed := func(row *kongstate.Reference) bool { return isPlugin(row) && row.Problem != nil }
	before, after := c.before.Declared(old), c.after.Declared(now)
	return lo.CountBy(after, failed) < lo.CountBy(before, failed) && lo.CountBy(after, isPlugin) < lo.CountBy(before, isPlugin)
}

// checkExposure reports a new way to a backend that lacks a protection which every old way had, or
// has other settings for one that they all had alike.
func (c *comparison) checkExposure(route *kongstate.Route, backends []store.Ref) {
	if effect.Blocked(route) {
		return
	}
	chain := c.after.Chain(route)
	for _, backend := range backends {
		for _, guard := range c.guards()[backend] {
			if own := chain.Of(guard.Plugin.Type); own == nil || !guard.varies && !alike(guard.Instance, own) {
				change := swap{guard.Instance, own}.change()
				change.Namespace, change.Routes = backend.Namespace, []effect.Route{effect.Describe(route)}
				change.Grants = effect.Grants(c.after.Declared(route))
				c.add(change)
			}
		}
	}
}

// backendGuard is a type of protection that all routes to a backend had, as the first of them had it.
type backendGuard struct {
	*kongstate.Instance
	// varies is set if the others' settings differ.
	varies bool
}

func (c *comparison) findGuards() map[store.Ref][]backendGuard {
	guards := map[store.Ref][]backendGuard{}
	for _, route := range c.before.State.Routes {
		if route.Backend == nil || effect.Blocked(route) {
			continue
		}
		chain := c.before.Chain(route)
		for _, backend := range route.Backend.Backends {
			common, seen := guards[backend.Ref]
			if !seen {
				common = lo.FilterMap(chain.Runs, func(own *kongstate.Instance, _ int) (backendGuard, bool) {
					return backendGuard{Instance: own}, protects(own)
				})
			}
			guards[backend.Ref] = lo.FilterMap(common, func(guard backendGuard, _ int) (backendGuard, bool) {
				own := chain.Of(guard.Plugin.Type)
				return backendGuard{guard.Instance, guard.varies || !alike(guard.Instance, own)}, own != nil
			})
		}
	}
	return guards
}
