package policy

import (
	"maps"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// budget is one of a namespace's limits, with what each object asks of it.
type budget struct {
	in            *stage.Input
	noun, setting string
	limit         func(settings.Limits) *int
	costs         map[*store.Entry]int
}

func (b *budget) charge(object *store.Entry) {
	if b.limit(b.in.LimitsOf(object.Namespace)) != nil {
		b.costs[object]++
	}
}

// refusals takes objects oldest first, and reports those that do not fit whole into what is left.
func (b *budget) refusals(effect string) map[*store.Entry]*findings.Finding {
	refused, spent := map[*store.Entry]*findings.Finding{}, map[string]int{}
	for _, object := range slices.SortedFunc(maps.Keys(b.costs), store.CompareAge) {
		limit := *b.limit(b.in.LimitsOf(object.Namespace))
		if spent[object.Namespace]+b.costs[object] <= limit {
			spent[object.Namespace] += b.costs[object]
			continue
		}
		refused[object] = b.in.Report(object, findings.Errorf(findings.OverBudget,
			"it would take namespace %s past the limit of %d %s that the cluster's policy sets, so %s", object.Namespace, limit, b.noun, effect).
			WithHint("it needs %d; the cluster's owner can raise namespaces.%s.%s in ConfigMap %s", b.costs[object], object.Namespace, b.setting, b.in.Options.Policy))
	}
	return refused
}

// LimitRoutes marks as left out the routes of the objects that are over budget.
func LimitRoutes(in *stage.Input, routes []*kongstate.Route) {
	if in.Settings.Policy == nil {
		return
	}
	b := budget{in, "routes", "maxRoutes", func(l settings.Limits) *int { return l.MaxRoutes }, map[*store.Entry]int{}}
	for _, route := range routes {
		if route.LeftOut == nil && !route.IsListenersCatchAll() {
			b.charge(route.Source)
		}
	}
	refused := b.refusals("it is left out")
	for _, route := range routes {
		if route.LeftOut == nil && refused[route.Source] != nil {
			route.LeftOut = &kongstate.LeftOut{}
		}
	}
}

// LimitConsumers returns the consumers that are within budget.
func LimitConsumers(in *stage.Input, consumers []*kongstate.Consumer) []*kongstate.Consumer {
	if in.Settings.Policy == nil {
		return consumers
	}
	b := budget{in, "consumers", "maxConsumers", func(l settings.Limits) *int { return l.MaxConsumers }, map[*store.Entry]int{}}
	for _, consumer := range consumers {
		b.charge(consumer.Source)
	}
	refused := b.refusals("it is left out")
	return slices.DeleteFunc(consumers, func(consumer *kongstate.Consumer) bool { return refused[consumer.Source] != nil })
}

// LimitPlugins returns the instances that are within budget, and blocks the traffic that loses one.
func LimitPlugins(in *stage.Input, instances []*kongstate.Instance) []*kongstate.Instance {
	if in.Settings.Policy == nil {
		return instances
	}
	b := budget{in, "plugin instances", "maxPlugins", func(l settings.Limits) *int { return l.MaxPlugins }, map[*store.Entry]int{}}
	// A caller's plugin counts once, or other namespaces' routes could use up the caller's budget.
	counted := map[*kongstate.Reference]bool{}
	for _, instance := range instances {
		if payer := payerOf(instance); payer != nil && !counted[instance.Decider()] {
			counted[instance.Decider()] = instance.HasCaller()
			b.charge(payer)
		}
	}
	refused := b.refusals("its plugins do not run")
	return slices.DeleteFunc(instances, func(instance *kongstate.Instance) bool {
		refusal := refused[payerOf(instance)]
		if refusal == nil {
			return false
		}
		if row := instance.Decider(); refused[row.From] == refusal {
			row.Problem = refusal
		}
		instance.BlockTraffic(refusal)
		return true
	})
}

// payerOf returns the object that asks for an instance, or nil for a generated or gateway-wide one.
func payerOf(instance *kongstate.Instance) *store.Entry {
	row := instance.Decider()
	switch {
	case row == nil || instance.Scope == kongstate.Scope{}:
		return nil
	case !instance.HasCaller() && instance.Service != nil && instance.Service.Source.Namespace != row.From.Namespace:
		// Each rule that leads to another namespace's Service gets its own copy of that Service's plugins.
		return instance.Service.Source
	}
	return row.From
}
