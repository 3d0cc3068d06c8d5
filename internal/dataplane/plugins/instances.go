package plugins

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Instances is the plugin entities of one target, before any route is blocked.
type Instances struct {
	All []*kongstate.Instance
	// BrokenGlobals lists the global plugins that should run and cannot.
	BrokenGlobals []*kongstate.Plugin
}

// Instantiate makes the instances of global plugins, filters, annotations, bindings and scripts.
func Instantiate(in *stage.Input, catalog *Catalog, state *kongstate.KongState, resolved Resolved, related []*kongstate.Relations) Instances {
	// Most attachments become one instance.
	table := &instanceTable{Index: chain.NewIndex(make([]*kongstate.Instance, 0, len(resolved.Attachments))), in: in, charged: map[kongstate.RelationKey]int{}}
	brokenGlobals := table.addGlobals(catalog)
	for _, route := range state.Routes {
		for _, plugin := range route.Filters {
			table.offer(&kongstate.Instance{Plugin: plugin, Scope: kongstate.Scope{Route: route}})
		}
	}
	for _, set := range related {
		table.combine(set, resolved.declarers[set.RelationKey])
	}
	addBindings(table, state, resolved.bindings)
	table.warnOfNarrowing(related)
	table.warnOfOverrides()
	table.warnOfGenerated()
	table.addScripts(state.Routes)
	nameInstances(table.All())
	return Instances{All: table.All(), BrokenGlobals: brokenGlobals}
}

// instanceTable holds at most one instance of a type for each scope.
type instanceTable struct {
	*chain.Index
	in *stage.Input
	// charged counts the bytes of each plugin's config that each namespace has asked for.
	charged map[kongstate.RelationKey]int
}

// offer adds an instance, or settles its conflict with the one in its slot. A conflict blocks
// nothing, because it can come from a caller in another namespace leaving.
func (t *instanceTable) offer(instance *kongstate.Instance) {
	if !t.charge(instance) {
		return
	}
	holder := t.Put(instance)
	if holder == nil {
		return
	}
	winner, loser := instance, holder
	if !beats(instance, holder) {
		winner, loser = holder, instance
		t.Put(winner)
	}
	if loser.Plugin == winner.Plugin {
		winner.Displaced = append(winner.Displaced, loser.Displaced...)
		return
	}
	winner.Displaced = append(append(winner.Displaced, loser.Displaced...), loser)
	if row := loser.Decider(); row != nil {
		rival := winner.Plugin.Source.String()
		if winner.Plugin.IsGenerated() {
			rival = "the one made from the route's own settings"
		}
		t.in.Report(row.From, findings.Errorf(findings.Conflict, "%s does not run: it is a second %s plugin for the same requests, after %s",
			row.To, loser.Plugin.Type, rival).Naming(winner.Plugin.Source.Ref).At(row.Field))
	}
}

// nameInstances fills in the instance names. Kong wants those unique across all types,
// so each gets a suffix for its scope; the oldest plugin keeps the short one where two collide.
func nameInstances(instances []*kongstate.Instance) {
	named := lo.Filter(instances, func(i *kongstate.Instance, _ int) bool { return i.Plugin.InstanceName != "" })
	slices.SortStableFunc(named, func(x, y *kongstate.Instance) int { return store.CompareAge(x.Plugin.Source, y.Plugin.Source) })
	used := make(map[string]bool, len(named))
	for _, instance := range named {
		instance.Name = instance.Plugin.InstanceName
		scope := scopeText(instance.Handles())
		if scope != "" {
			instance.Name += "-" + kongstate.Fingerprint(scope)[:9]
		}
		for used[instance.Name] {
			instance.Name += "-" + kongstate.Fingerprint(instance.Plugin.Source.String(), scope)[:16]
		}
		used[instance.Name] = true
	}
}

// scopeText is the text whose hash Kong Ingress Controller puts in instance names.
func scopeText(h kongstate.Handles) (text string) {
	for _, part := range [][2]string{{"_service-", h.Service}, {"_route-", h.Route}, {"_consumer-", h.Consumer}, {"_group-", h.Group}} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	return text
}

func beats(i, rival *kongstate.Instance) bool {
	if i.Plugin.Disabled != rival.Plugin.Disabled {
		return rival.Plugin.Disabled
	}
	rank := func(instance *kongstate.Instance) int {
		if instance.Plugin.IsGenerated() {
			return math.MinInt
		}
		return instance.Decider().Rank
	}
	return rank(i) < rank(rival)
}
