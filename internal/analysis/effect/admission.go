package effect

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// asDeclared puts back the instances that confinement has replaced, and leaves out those that it has
// added. What those do is told by each route's Admission.
func asDeclared(instances []*kongstate.Instance) []*kongstate.Instance {
	declared := make([]*kongstate.Instance, 0, len(instances))
	for _, instance := range instances {
		if original := instance.CopyOf; !instance.Confines {
			declared = append(declared, instance)
		} else if original != nil && original.Scope == instance.Scope {
			restored := *original
			restored.Withheld = instance.Withheld
			declared = append(declared, &restored)
		}
	}
	return declared
}

// Admissions returns a row for each consumer that a grant admits to some route. The row refers to what the
// grant names. For a grant of a whole kind, one consumer of each namespace has a row for each object.
func Admissions(state *kongstate.KongState) (rows []*kongstate.Reference) {
	targets := map[*kongstate.Audience]map[store.Ref]bool{}
	for _, route := range state.Routes {
		for _, requirement := range route.Admission {
			for _, audience := range requirement.Audiences {
				if audience.Grants != nil {
					lazy.Map(targets, audience)[targetOf(audience, requirement)] = true
				}
			}
		}
	}
	consumers := lo.GroupByMap(state.Consumers, func(c *kongstate.Consumer) (string, *store.Entry) { return c.Source.Namespace, c.Source })
	for audience, refs := range targets {
		for namespace, grants := range audience.Grants {
			admitted := consumers[namespace]
			if audience.Target.Name == "" {
				admitted = admitted[:min(1, len(admitted))]
			}
			for _, target := range slices.SortedFunc(maps.Keys(refs), CompareRefs) {
				for _, consumer := range admitted {
					rows = append(rows, &kongstate.Reference{From: consumer, To: target, Grant: grants[0]})
				}
			}
		}
	}
	return rows
}

// targetOf returns the object by which a grant admits to a requirement.
func targetOf(audience *kongstate.Audience, requirement kongstate.Requirement) store.Ref {
	switch plugin := requirement.Plugin.Source.Ref; {
	case audience.Target.Name != "":
		return audience.Target
	case audience.Target.Kind == plugin.Kind && audience.Target.Namespace == plugin.Namespace:
		return plugin
	}
	return requirement.Declarer.Ref
}
