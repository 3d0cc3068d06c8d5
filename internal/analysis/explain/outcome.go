package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

func (e *explainer) outcome(route *kongstate.Route) Outcome {
	everyone := e.Chain(route)
	outcome := Outcome{Backends: effect.RefsOf(effect.Backends(route)), Admits: e.admissions(route), Notes: e.caveats(everyone)}
	for _, consumer := range e.chosen {
		if note := e.refusal(route, consumer); note != "" {
			outcome.Notes = append(outcome.Notes, note)
		}
	}
	outcome.Reported = lo.Filter(e.options.Reported, func(f findings.Finding, _ int) bool {
		return f.Severity == findings.Error && f.Object() == route.Source.WithoutGroup()
	})
	outcome.Incomplete = e.options.hides(store.KongClusterPlugins.Kind, store.KongPlugins.Kind, store.KongPluginBindings.Kind)
	if effect.Blocked(route) {
		outcome.Blocked, outcome.Reported = route.Blocked, nil
	} else if route.Blocked != nil && len(outcome.Reported) == 0 {
		outcome.Notes = append(outcome.Notes, "It is unknown whether the route is open, and what else runs: "+route.Blocked.Message+".")
	}
	for _, row := range e.Declared(route) {
		if row.Problem != nil && route.Blocked == nil && !kongstate.IsPlugin(row.To) {
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("It does not use %s: %s.", row.To, row.Problem.Message))
		}
	}
	refusedBy, as := e.Anonymous(everyone)
	if refusedBy != nil {
		outcome.RefusesAnonymous = refusedBy.Plugin.Type
	} else if as != nil {
		outcome.AnonymousAs = &as.Source.Ref
	}

	idle := idleList{places: map[idleKey]int{}, named: map[idleKey]bool{}, seen: map[*kongstate.Plugin]bool{}}
	places := map[string]int{}
	callers := e.chosen
	if callers == nil {
		refused := func(consumer *kongstate.Consumer) bool { return !route.Admission.Admits(consumer) }
		callers = append([]*kongstate.Consumer{nil}, effect.SortConsumers(slices.DeleteFunc(slices.Concat(e.Paired(route), e.gatewayWide), refused))...)
	}
	for _, consumer := range callers {
		plugins := e.focus(e.ChainFor(everyone, route, consumer))
		idle.addChain(plugins, consumer == nil || e.chosen != nil)
		place := lazy.Get(places, signature(plugins), func() int {
			outcome.Chains = append(outcome.Chains, Chain{Plugins: e.steps(plugins)})
			return len(outcome.Chains) - 1
		})
		if consumer != nil && (place > 0 || e.chosen != nil) {
			outcome.Chains[place].Consumers = append(outcome.Chains[place].Consumers, consumer.Source.Ref)
		}
	}
	e.addDeclared(&idle, route)
	outcome.NotRunning, e.work = idle.entries, e.work+len(callers)+len(idle.named)
	return outcome
}

// focus keeps of a chain what the question is about.
func (e *explainer) focus(plugins chain.Chain) chain.Chain {
	if e.only != "" {
		plugins.Runs = lo.Filter(plugins.Runs, func(i *kongstate.Instance, _ int) bool { return i.Plugin.Type == e.only })
		plugins.Idle = lo.Filter(plugins.Idle, func(i chain.Idle, _ int) bool { return i.Plugin.Type == e.only })
	}
	return plugins
}

// signature is equal for the chains of one route that are explained in the same words.
func signature(plugins chain.Chain) string {
	var key []byte
	add := func(i *kongstate.Instance) {
		key = fmt.Appendf(key, "%p %p %p %p %t %p;", i.Plugin, i.Route, i.Service, i.Group, i.HasCaller(), lo.FromPtr(i.Caller).Grant)
	}
	for _, instance := range plugins.Runs {
		add(instance)
	}
	for _, idle := range plugins.Idle {
		if idle.Cause == chain.Outranked {
			add(idle.Instance)
		}
	}
	return string(key)
}

func (e *explainer) steps(plugins chain.Chain) []Step {
	return lo.Map(plugins.Runs, func(instance *kongstate.Instance, _ int) Step {
		plugin := instance.Plugin
		config := lazy.Get(e.settings, plugin, func() []effect.Setting { return effect.Settings(plugin) })
		step := Step{Origin: originOf(instance), Grants: effect.Grants(effect.Links(instance)), Config: config}
		step.NamedBy = lo.Reject(namersOf(instance), func(ref store.Ref, _ int) bool {
			return instance.Consumer != nil && ref == instance.Consumer.Source.Ref
		})
		if priority, known := kongspec.Priority(plugin.Type); known {
			step.Priority = &priority
		}
		for _, idle := range plugins.Idle {
			if idle.Cause == chain.Outranked && idle.Rival == instance {
				step.Outranks = append(step.Outranks, originOf(idle.Instance))
			}
		}
		return step
	})
}

func originOf(instance *kongstate.Instance) Origin {
	return Origin{instance.Plugin.Type, instance.Plugin.Source.Ref, effect.ScopeName(instance.Scope)}
}

func namersOf(instance *kongstate.Instance) []store.Ref {
	return lo.Uniq(lo.Map(effect.Links(instance), func(row *kongstate.Reference, _ int) store.Ref { return row.From.Ref }))
}

// caveats says where the chains rest on something that the objects do not show.
func (e *explainer) caveats(everyone chain.Chain) (notes []string) {
	for _, instance := range everyone.Runs {
		plugin := instance.Plugin
		if _, known := kongspec.Priority(plugin.Type); !known {
			notes = append(notes, plugin.Type+" is not bundled with Kong: its place in the order is unknown, and it is taken to identify callers.")
		}
		if plugin.Ordering != nil {
			notes = append(notes, plugin.Source.String()+" has an ordering, which changes the order shown.")
		}
	}
	checks := lo.Filter(everyone.Types(), func(pluginType string, _ int) bool { return kongspec.MayIdentify(pluginType) })
	for _, consumer := range e.chosen {
		if len(checks) > 0 && lo.EveryBy(checks, func(pluginType string) bool { return lacksCredential(consumer, pluginType) }) {
			notes = append(notes, fmt.Sprintf("%s has no credential for %s.", consumer.Source.Ref, strings.Join(checks, " or ")))
		}
	}
	return notes
}

func lacksCredential(consumer *kongstate.Consumer, pluginType string) bool {
	count, takesOne := consumer.Credentials.Counts()[pluginType]
	return takesOne && count == 0 || pluginType == "ldap-auth"
}
