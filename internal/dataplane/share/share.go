// Package share finds what the Kong of one managed Gateway gets: its routes, what those use, and the
// consumers that are admitted to them. It looks everything up in an index, so the work depends on the size
// of the share, and a change to an object that was not looked up leaves the share as it is.
package share

import (
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// View returns the part of a snapshot that lists a Gateway, its class and its routes. AddCallers completes it.
func View(snapshot *store.Snapshot, gateway types.NamespacedName) *store.Snapshot {
	part := snapshot.Part(index)
	// Vaults and bindings wait for AddCallers, for package entities takes them in together.
	listed := lo.Reject(part.Filed(store.Topic{Heading: forAll}), func(entry *store.Entry, _ int) bool { return comesLate(entry) })
	if object := store.Gateways.ForAdministrator(part, gateway.Namespace, gateway.Name); object.Entry != nil {
		listed = append(listed, object.Entry)
		if class := ClassOf(part, object.Entry); class != nil {
			listed = append(listed, class)
		}
		for _, child := range part.Filed(store.Topic{Heading: children, Ref: object.Ref}) {
			listed = append(append(listed, child), part.Filed(store.Topic{Heading: children, Ref: child.Ref})...)
		}
	}
	return part.With(listed)
}

func comesLate(entry *store.Entry) bool {
	return entry.Type == store.KongVaults.Kind || entry.Type.Operator
}

// IsManaged reports whether a GatewayClass gives each of its Gateways a Kong.
func IsManaged(class *store.Entry) bool {
	return class != nil && store.GatewayClasses.Item(class).Value.Spec.ControllerName == stage.ManagedGatewayController
}

// ClassOf returns a Gateway's class if that is a managed one, or else nil. The Gateway may be nil.
func ClassOf(snapshot *store.Snapshot, gateway *store.Entry) *store.Entry {
	if gateway == nil {
		return nil
	}
	class := store.GatewayClasses.GetLocal(snapshot, gateway, string(store.Gateways.Item(gateway).Value.Spec.GatewayClassName)).Entry
	if !IsManaged(class) {
		return nil
	}
	return class
}

// Gateways returns the managed Gateways, oldest first.
func Gateways(snapshot *store.Snapshot) []*store.Entry {
	return onlyManaged(snapshot, store.Gateways.Listed(snapshot))
}

// GatewaysIn returns the managed Gateways of a namespace, oldest first. The snapshot must come from View.
func GatewaysIn(view *store.Snapshot, namespace string) []*store.Entry {
	return onlyManaged(view, view.Filed(topic(gateways, namespace, "")))
}

func onlyManaged(snapshot *store.Snapshot, gateways []*store.Entry) []*store.Entry {
	return lo.Filter(gateways, func(gateway *store.Entry, _ int) bool { return ClassOf(snapshot, gateway) != nil })
}

// GatewayBehind returns the managed Gateway that a parent is, or that it adds listeners to, or else nil.
func GatewayBehind(objects *store.Store, parent store.Ref) *store.Entry {
	entry := objects.Get(parent)
	if entry != nil && entry.Type == store.ListenerSets.Kind {
		parents, _ := parentsOf(entry)
		entry = objects.Get(parents[0])
	}
	if entry == nil || entry.Type != store.Gateways.Kind {
		return nil
	}
	if !IsManaged(objects.Get(store.GatewayClasses.Ref("", string(store.Gateways.Item(entry).Value.Spec.GatewayClassName)))) {
		return nil
	}
	return entry
}

// GatewaysOf returns the managed Gateways that a route or a ListenerSet names, and whether it names nothing else.
func GatewaysOf(objects *store.Store, child *store.Entry) (managed []*store.Entry, nothingElse bool) {
	parents, _ := parentsOf(child)
	behind := lo.Map(parents, func(parent store.Ref, _ int) *store.Entry { return GatewayBehind(objects, parent) })
	return lo.Uniq(lo.Compact(behind)), len(behind) > 0 && !slices.Contains(behind, nil)
}
