package rollout

import (
	"slices"
	"strings"

	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// A configuration confines only the consumers that it knows of: a route has no acl while every
// credential is admitted, and keeps a user's group while every member counts. So a namespace's first
// credential, or its first member of a group, waits until no worker has a route that would let it in.

// holding says that a namespace has a member of a user's ACL group or, with no group, a credential.
// With byName any consumer counts as one.
type holding struct {
	namespace, group string
	byName           bool
}

// aclView is what an Entities has to do with confinement.
type aclView struct {
	holdings map[holding]bool
	// groups holds the groups of ours that an acl allows.
	groups map[string]bool
	// byName says that a plugin knows consumers by their names alone.
	byName bool
}

func isOwnGroup(group string) bool { return strings.HasPrefix(group, kongstate.OwnGroupPrefix) }

func viewACLs(e *Entities) aclView {
	view := aclView{holdings: map[holding]bool{}, groups: map[string]bool{}}
	for _, consumer := range e.Consumers {
		if consumer.Source == nil {
			continue
		}
		view.holdings[holding{consumer.Source.Namespace, "", true}] = true
		if consumer.Credentials.CanAuthenticate() {
			view.holdings[holding{consumer.Source.Namespace, "", false}] = true
		}
		for _, membership := range consumer.Credentials.ACLs {
			view.holdings[holding{consumer.Source.Namespace, *membership.Group, false}] = true
		}
	}
	for _, instance := range e.Plugins {
		view.byName = view.byName || kongspec.MapsToConsumers(instance.Plugin.Type, instance.Plugin.Config)
		if plugin := instance.Plugin; plugin.Type == kongstate.ACL && plugin.IsGenerated() {
			for _, group := range plugin.ACLLists().Allow {
				view.groups[group] = isOwnGroup(group)
			}
		}
	}
	return view
}

// mustWait reports whether a worker may have a route that knows nothing of a holding, and would let it in.
func (p *planner) mustWait(h holding) bool {
	return p.goal.config.State.HasBoundary && slices.ContainsFunc(p.Configs, func(config *Entities) bool {
		if config.acls().holdings[h] {
			return false
		}
		return p.Unsure && len(p.goal.acls().groups) > 0 || slices.ContainsFunc(p.openRoutes(config)[h.group], func(route *kongstate.Route) bool {
			return h.group != "" || config.isReadBack() || !route.Admission.AdmitsNamespace(h.namespace)
		})
	})
}

// openRoutes returns the routes of an old configuration by the groups whose every member they let through,
// or under "" if they let every credential through. It leaves out those whose acl the goal has unchanged.
func (p *planner) openRoutes(config *Entities) map[string][]*kongstate.Route {
	if open, known := p.open[config]; known {
		return open
	}
	open := map[string][]*kongstate.Route{}
	for _, route := range config.Routes {
		acl, authenticates := p.aclOf(config, route)
		if !authenticates {
			continue
		}
		if kept := p.goal.routeByID()[*route.ID]; kept != nil && serviceID(kept) == serviceID(route) && sameObjectAs(kept, route) {
			if next, _ := p.aclOf(p.goal, kept); acl == nil && next == nil || acl != nil && next != nil && p.sameSettings(config.isReadBack(), acl, next) {
				continue
			}
		}
		groups := []string{""}
		if acl != nil && len(acl.ACLLists().Allow) > 0 {
			groups = acl.ACLLists().Allow
		}
		for _, group := range groups {
			open[group] = append(open[group], route)
		}
	}
	p.open[config] = open
	return open
}

func sameObjectAs(a, b *kongstate.Route) bool { return b.Source != nil && a.Source.Ref == b.Source.Ref }

// aclOf returns the acl that a route runs, or nil, and whether the route can identify a consumer.
func (p *planner) aclOf(config *Entities, route *kongstate.Route) (acl *kongstate.Plugin, authenticates bool) {
	service := serviceID(route)
	for _, plugins := range []table{p.table(config, global, ""), p.serviceTable(config, service), p.table(config, *route.ID, service)} {
		for slot := range plugins {
			authenticates = authenticates || slot.caller == "" && kongspec.MayIdentify(slot.pluginType)
		}
		for _, onService := range []bool{false, true} {
			if instance := plugins[tableSlot{kongstate.ACL, "", onService}]; instance != nil {
				acl = instance.Plugin
			}
		}
	}
	return acl, authenticates
}

// stagedMemberships returns the groups that a consumer has in the next push, and whether a user's group must wait.
func (p *planner) stagedMemberships(consumer, old *kongstate.Consumer, guarded func() bool) (memberships []*kong.ACLGroup, waits bool) {
	has := func(list []*kong.ACLGroup, group string) bool {
		return slices.ContainsFunc(list, func(membership *kong.ACLGroup) bool { return *membership.Group == group })
	}
	memberships = consumer.Credentials.ACLs
	if slices.EqualFunc(memberships, old.Credentials.ACLs, func(a, b *kong.ACLGroup) bool { return *a.Group == *b.Group }) {
		return memberships, false
	}
	memberships = slices.DeleteFunc(slices.Clone(memberships), func(membership *kong.ACLGroup) bool {
		switch group := *membership.Group; {
		case has(old.Credentials.ACLs, group):
			return false
		case isOwnGroup(group):
			// It would admit the consumer before the copies that keep its plugins from lifting others'.
			return (old.Credentials.CanAuthenticate() || old != noConsumer && p.namesAuthenticate()) && p.isAllowed(group) && !guarded()
		case p.mustWait(holding{consumer.Source.Namespace, group, false}):
			waits = true
			return true
		}
		return false
	})
	// An acl that is on its way out would refuse those who leave its groups first.
	for _, membership := range old.Credentials.ACLs {
		if group := *membership.Group; isOwnGroup(group) && !p.goal.acls().groups[group] && p.isAllowed(group) && !has(memberships, group) &&
			old.Source != nil && old.Source.Ref == consumer.Source.Ref {
			memberships = append(memberships, &kong.ACLGroup{Group: membership.Group, Tags: consumer.Tags})
		}
	}
	return memberships, waits
}

// isAllowed reports whether a worker may have an acl that allows a group of ours.
func (p *planner) isAllowed(group string) bool {
	return slices.ContainsFunc(p.Configs, func(config *Entities) bool { return config.acls().groups[group] })
}
