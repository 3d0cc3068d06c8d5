package boundary

import (
	"cmp"
	"slices"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// enforceGlobals takes out each instance that Kong would run in place of an enforced global plugin.
func enforceGlobals(in *stage.Input, instances []*kongstate.Instance) []*kongstate.Instance {
	enforced := map[string]*kongstate.Instance{}
	for _, instance := range instances {
		if plugin := instance.Plugin; plugin.Enforced && !plugin.Disabled && instance.Scope == (kongstate.Scope{}) {
			enforced[plugin.Type] = instance
		}
	}
	if len(enforced) == 0 {
		return instances
	}
	return keepIf(instances, func(instance *kongstate.Instance) bool {
		global := enforced[instance.Plugin.Type]
		if global == nil || global == instance || !competes(instance.Plugin, global.Plugin) {
			return true
		}
		if instance.Plugin != global.Plugin {
			// Any enforced authentication confines a route as its own would, unless it lets everyone in.
			standsIn := kongspec.Authenticates(global.Plugin.Type) && readAuthConfig(global.Plugin).Anonymous == ""
			leaveOut(in, instance, standsIn, findings.Errorf(findings.OverrideNotPermitted, "%s does not run: the gateway enforces its own %s plugin",
				nameOf(instance), global.Plugin.Type).WithHint("remove it, or ask the owner of %s, which has %s", global.Plugin.Source.Ref, annotations.EnforceAdvice))
		}
		return false
	})
}

// limitRoutePlugins takes out each instance of a route that would outrank one of another namespace's Service,
// or get a request past one, without consent.
func limitRoutePlugins(in *stage.Input, instances []*kongstate.Instance) []*kongstate.Instance {
	crosses := func(instance *kongstate.Instance) bool {
		route := instance.Route
		return route != nil && route.Backend != nil && !in.Trusted.Includes(route.Source.Namespace) &&
			slices.ContainsFunc(route.Backend.Backends, func(backend *store.Entry) bool { return backend.Namespace != route.Source.Namespace })
	}
	if !slices.ContainsFunc(instances, crosses) {
		return instances
	}
	// onService holds one instance of each plugin that a service has for some callers, or for all.
	type holder struct {
		plugin     *kongstate.Plugin
		service    *kongstate.Service
		forCallers bool
	}
	onService, seen, configs := map[*kongstate.Service][]*kongstate.Instance{}, map[holder]bool{}, authConfigs{}
	for _, instance := range instances {
		if key := (holder{instance.Plugin, instance.Service, instance.HasCaller()}); instance.Service != nil && instance.Route == nil && !seen[key] {
			seen[key], onService[instance.Service] = true, append(onService[instance.Service], instance)
		}
	}
	return keepIf(instances, func(instance *kongstate.Instance) bool {
		if !crosses(instance) {
			return true
		}
		route := instance.Route
		for _, theirs := range onService[route.Backend] {
			if !competes(instance.Plugin, theirs.Plugin) || theirs.HasCaller() && !instance.HasCaller() {
				continue
			}
			effect, replaces := "would replace", instance.Plugin.Type == theirs.Plugin.Type
			if !replaces {
				if effect = "could get requests past"; !isGuard(theirs.Plugin) || !configs.getsPast(instance.Plugin, theirs.Plugin) {
					continue
				}
			}
			if owner := objector(route.Source.Namespace, instance.Plugin, theirs, route); owner != nil {
				problem := leaveOut(in, instance, false, findings.Errorf(findings.OverrideNotPermitted,
					"%s does not run: it %s the %s plugin of %s", nameOf(instance), effect, theirs.Plugin.Type, owner.Ref).
					WithHint("name a KongPlugin that namespace %s shares for this, or have the gateway's owner trust namespace %s", owner.Namespace, route.Source.Namespace))
				if !replaces && !instance.HasCaller() {
					route.AddProblem(problem) // Nothing of its type runs in its place.
				}
				return false
			}
		}
		return true
	})
}

// objector returns a declarer of the outranked instance that has not consented to a plugin which is
// attached from a namespace, or nil.
func objector(from string, plugin *kongstate.Plugin, outranked *kongstate.Instance, route *kongstate.Route) *store.Entry {
	if outranked == nil || plugin == outranked.Plugin || isOfOneOwner(plugin, outranked.Plugin) {
		return nil
	}
	for _, declarer := range declarersOf(outranked, route) {
		if declarer.Namespace != from && declarer.Namespace != homeOf(plugin) {
			return declarer
		}
	}
	return nil
}

// homeOf returns the namespace of a KongPlugin. Anyone may name a KongClusterPlugin, so one of those is nobody's consent.
func homeOf(plugin *kongstate.Plugin) string { return plugin.Source.Namespace }

func isOfOneOwner(a, b *kongstate.Plugin) bool { return homeOf(a) != "" && homeOf(a) == homeOf(b) }

// competes reports whether two plugins can be candidates for the same request.
func competes(a, b *kongstate.Plugin) bool {
	return !a.Disabled && !b.Disabled && (a.RunsOn(false) && b.RunsOn(false) || a.RunsOn(true) && b.RunsOn(true))
}

func nameOf(instance *kongstate.Instance) string {
	if instance.Plugin.IsGenerated() {
		return "its rewrite or filter"
	}
	return instance.Plugin.Source.String()
}

// leaveOut reports an instance that does not run. Its traffic is blocked if it loses a filter, or a
// decision on who gets in for which nothing stands in.
func leaveOut(in *stage.Input, instance *kongstate.Instance, standsIn bool, finding *findings.Finding) *findings.Finding {
	row, pluginType := instance.Decider(), instance.Plugin.Type
	if row == nil {
		problem := in.Report(instance.Route.Source, finding.At(instance.Route.Field))
		instance.Route.AddProblem(problem)
		return problem
	}
	problem := in.Report(row.From, finding.Naming(row.To).At(row.Field))
	row.Problem = cmp.Or(row.Problem, problem)
	isFilter := row.Rank < 0
	switch {
	case instance.HasCaller() || !isFilter && (standsIn || kongspec.IsLimit(pluginType) || !kongspec.Protects(pluginType)):
	case instance.Route != nil:
		instance.Route.AddProblem(problem)
	default:
		instance.Service.AddProblem(problem)
	}
	return problem
}
