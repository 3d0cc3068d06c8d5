// Package chain says which plugin instances Kong runs for a request: of each type, the one with the
// narrowest scope that fits. The stages, the audit, explain and diff all ask here.
package chain

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Chain is what becomes of each instance whose scope fits a request.
type Chain struct {
	// Runs has one instance per type, in Kong's order. Types of unknown priority come last.
	Runs []*kongstate.Instance
	Idle []Idle
}

// Idle is an instance that does not run although its scope fits.
type Idle struct {
	*kongstate.Instance
	Cause Cause
	// Rival is the instance that takes its place, if the cause is one.
	Rival *kongstate.Instance
}

// Cause is why an instance does not run.
type Cause string

// The causes.
const (
	Outranked     Cause = "Outranked"
	Conflict      Cause = "Conflict"
	Disabled      Cause = "Disabled"
	OtherProtocol Cause = "OtherProtocol"
	// RouteBlocked is an instance that a blocked route has lost, or whose turn comes after the route has answered.
	RouteBlocked Cause = "Blocked"
	// Unidentified is a caller's instance whose turn comes before any plugin has identified the caller.
	Unidentified Cause = "Unidentified"
)

// Of returns the instance of a type that runs, or nil.
func (c Chain) Of(pluginType string) *kongstate.Instance {
	instance, _ := lo.Find(c.Runs, func(i *kongstate.Instance) bool { return i.Plugin.Type == pluginType })
	return instance
}

// Types lists the types that run, in order.
func (c Chain) Types() []string {
	return lo.Map(c.Runs, func(i *kongstate.Instance, _ int) string { return i.Plugin.Type })
}

// Identifies reports whether the consumer can be known by the turn of a type of plugin.
func (c Chain) Identifies(pluginType string) bool {
	turn, turnKnown := kongspec.Priority(pluginType)
	return slices.ContainsFunc(c.Runs, func(i *kongstate.Instance) bool {
		priority, known := kongspec.Priority(i.Plugin.Type)
		return !i.HasCaller() && i.Plugin.Type != pluginType && kongspec.MayIdentify(i.Plugin.Type) && (!known || !turnKnown || priority > turn)
	})
}

// ForEveryone returns what runs on a route, blocked or open, for a caller who has no plugins.
func (x *Index) ForEveryone(route *kongstate.Route, blocked bool) Chain {
	return x.choose(scopesOf(route, blocked, nil), route.IsStream(), blocked, nil)
}

// ForConsumer returns what runs for a consumer, given what runs on the route for everyone.
func (x *Index) ForConsumer(everyone Chain, route *kongstate.Route, blocked bool, consumer *kongstate.Consumer) Chain {
	return x.choose(scopesOf(route, blocked, consumer), route.IsStream(), blocked, everyone.Identifies)
}

// Own returns the instances that follow a consumer to every HTTP route that identifies it.
func (x *Index) Own(consumer *kongstate.Consumer) Chain {
	scopes := append([]kongstate.Scope{{Consumer: consumer}}, groupScopes(consumer, nil, nil)...)
	return x.choose(scopes, false, false, func(string) bool { return true })
}

// choose takes the first instance of each type that can run. Kong merges no configs.
func (x *Index) choose(scopes []kongstate.Scope, stream, blocked bool, identifies func(pluginType string) bool) (chain Chain) {
	for _, scope := range scopes {
		for _, instance := range x.scopes()[scope] {
			plugin := instance.Plugin
			switch winner := chain.Of(plugin.Type); {
			case instance.Blocks && !blocked:
			case instance.Withheld && blocked:
				chain.Idle = append(chain.Idle, Idle{instance, RouteBlocked, nil})
			case plugin.Disabled:
				chain.Idle = append(chain.Idle, Idle{instance, Disabled, nil})
			case !plugin.RunsOn(stream):
				chain.Idle = append(chain.Idle, Idle{instance, OtherProtocol, nil})
			case instance.HasCaller() && !identifies(plugin.Type):
				chain.Idle = append(chain.Idle, Idle{instance, Unidentified, nil})
			case winner != nil:
				chain.Idle = append(chain.Idle, Idle{instance, Outranked, winner})
			default:
				chain.Runs = append(chain.Runs, instance)
			}
			for _, loser := range instance.Displaced {
				cause := Conflict
				if loser.Plugin.Disabled {
					cause = Disabled
				}
				chain.Idle = append(chain.Idle, Idle{loser, cause, instance})
			}
		}
	}
	chain.stopAtBlock()
	slices.SortFunc(chain.Runs, func(a, b *kongstate.Instance) int { return CompareTypes(a.Plugin.Type, b.Plugin.Type) })
	return chain
}

// stopAtBlock takes out what Kong skips once a pre-function has answered for a blocked route.
func (c *Chain) stopAtBlock() {
	first := c.Of(kongstate.PreFunction)
	if first == nil || !first.Blocks {
		return
	}
	c.Runs = slices.DeleteFunc(c.Runs, func(i *kongstate.Instance) bool {
		skipped := i != first && !kongspec.ActsOnResponses(i.Plugin.Type)
		if skipped && !i.Blocks {
			c.Idle = append(c.Idle, Idle{i, RouteBlocked, nil})
		}
		return skipped
	})
}

// CompareTypes orders types of plugin as Kong runs them.
func CompareTypes(a, b string) int {
	rank := func(pluginType string) int {
		if priority, known := kongspec.Priority(pluginType); known {
			return priority
		}
		return math.MinInt
	}
	return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a, b))
}

// scopesOf lists the scopes that fit a request, in Kong's order of precedence.
func scopesOf(route *kongstate.Route, blocked bool, consumer *kongstate.Consumer) []kongstate.Scope {
	scopes := make([]kongstate.Scope, 0, 8)
	add := func(fits bool, more ...kongstate.Scope) {
		if fits {
			scopes = append(scopes, more...)
		}
	}
	service := route.Backend
	served := service != nil && !blocked // A blocked route has no service in Kong.
	identified := consumer != nil
	add(served && identified, kongstate.Scope{Route: route, Service: service, Consumer: consumer})
	add(served, groupScopes(consumer, route, service)...)
	add(identified, kongstate.Scope{Route: route, Consumer: consumer})
	add(served && identified, kongstate.Scope{Service: service, Consumer: consumer})
	add(true, groupScopes(consumer, route, nil)...)
	add(served, groupScopes(consumer, nil, service)...)
	add(served, kongstate.Scope{Route: route, Service: service})
	add(identified, kongstate.Scope{Consumer: consumer})
	add(true, groupScopes(consumer, nil, nil)...)
	add(true, kongstate.Scope{Route: route})
	add(served, kongstate.Scope{Service: service})
	return append(scopes, kongstate.Scope{})
}

// groupScopes has the groups in the order of their names, as Kong Enterprise documents it.
func groupScopes(consumer *kongstate.Consumer, route *kongstate.Route, service *kongstate.Service) []kongstate.Scope {
	if consumer == nil {
		return nil
	}
	scopes := lo.Map(consumer.Groups, func(group *kongstate.ConsumerGroup, _ int) kongstate.Scope {
		return kongstate.Scope{Route: route, Service: service, Group: group}
	})
	slices.SortFunc(scopes, func(a, b kongstate.Scope) int { return cmp.Compare(*a.Group.Name, *b.Group.Name) })
	return scopes
}
