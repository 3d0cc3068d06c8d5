package share

import (
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// MarkBindings sets Elsewhere on the bindings whose target is, or may be, another Kong's to answer for.
func MarkBindings(in *stage.Input, objects *store.Store, bindings []*kongstate.Binding) {
	if len(bindings) == 0 || len(Gateways(in.Snapshot)) == 0 {
		return
	}
	own := refsOf(boundRoutes(in.Snapshot))
	for _, binding := range bindings {
		if binding.Route.Name == "" {
			binding.Elsewhere = true // Any Gateway's route may use a Service.
		} else if in.Options.OwnGateway {
			binding.Elsewhere = !slices.Contains(own, binding.Route)
		} else if route := objects.Get(binding.Route); route != nil {
			managed, _ := GatewaysOf(objects, route)
			binding.Elsewhere = len(managed) > 0
		}
	}
}

// boundRoutes returns the listed routes of the kinds that a binding can name.
func boundRoutes(snapshot *store.Snapshot) []*store.Entry {
	return slices.Concat(store.HTTPRoutes.Listed(snapshot), store.GRPCRoutes.Listed(snapshot))
}

// IsOnlyForManaged reports whether an entry is a route that the shared Kong's translation has nothing to do with.
func IsOnlyForManaged(objects *store.Store, entry *store.Entry) bool {
	if entry.Defect != nil || entry.Type == store.ListenerSets.Kind {
		return false
	}
	_, nothingElse := GatewaysOf(objects, entry)
	// That translation tells a binding when its route does not exist.
	return nothingElse && len(objects.Snapshot().Part(index).Filed(topic(attached, entry.Namespace, entry.Name))) == 0
}
