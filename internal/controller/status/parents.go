package status

import (
	"reflect"
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/store"
)

// entryList is a list in a status that controllers share. Each has an entry for each of its Gateways.
type entryList[T any] struct {
	field string
	// limit is the most entries that the API server takes.
	limit int
	parts func(*T) (gatewayv1.GatewayController, gatewayv1.ParentReference, *[]metav1.Condition)
}

var (
	routeParents = entryList[gatewayv1.RouteParentStatus]{
		"Parents", 32,
		func(e *gatewayv1.RouteParentStatus) (gatewayv1.GatewayController, gatewayv1.ParentReference, *[]metav1.Condition) {
			return e.ControllerName, e.ParentRef, &e.Conditions
		},
	}
	policyAncestors = entryList[gatewayv1.PolicyAncestorStatus]{
		"Ancestors", 16,
		func(e *gatewayv1.PolicyAncestorStatus) (gatewayv1.GatewayController, gatewayv1.ParentReference, *[]metav1.Condition) {
			return e.ControllerName, e.AncestorRef, &e.Conditions
		},
	}
)

func routeStatuses(report Report, emit func(Update)) {
	routeParents.updates(report, report.Statuses.Routes, emit)
}

func policyStatuses(report Report, emit func(Update)) {
	policyAncestors.updates(report, report.Statuses.Policies, emit)
}

func (l entryList[T]) updates(report Report, statuses []gatewayapi.Status[[]T], emit func(Update)) {
	for _, status := range statuses {
		set := func(object store.Object) {
			present := statusField[[]T](object, l.field)
			*present = l.merge(*present, status.Desired, func(entry *T) bool {
				controller, ref, _ := l.parts(entry)
				return controller == report.Statuses.Controller && answersFor(report, object, ref) || isAbandoned(report, object, controller, ref)
			})
		}
		urgent := len(status.Desired) == 0 || len(report.About[status.Object]) > 0
		emit(Update{Object: status.Object, Set: set, Basis: status.Desired, Urgent: urgent, Partial: true})
	}
}

// answersFor is false for a Gateway that is left to another installation with the same controller name.
func answersFor(report Report, object store.Object, ref gatewayv1.ParentReference) bool {
	name := types.NamespacedName{Namespace: string(lo.FromPtrOr(ref.Namespace, gatewayv1.Namespace(object.GetNamespace()))), Name: string(ref.Name)}
	if lo.FromPtr(ref.Kind) == "ListenerSet" {
		// A share knows only its own Gateway's.
		isOthers, known := report.Statuses.OtherListenerSets[name]
		return !isOthers && (known || !report.OwnGateway) && report.Watches(store.ListenerSets.Kind, name.Namespace)
	}
	only := report.Statuses.OnlyGateway
	return (only.Name == "" || only == name) && report.Watches(store.Gateways.Kind, name.Namespace)
}

// merge replaces our entries by the wanted ones. Entries that stay keep their order.
func (l entryList[T]) merge(present, wanted []T, isOurs func(*T) bool) []T {
	merged, missing := present[:0], slices.Clone(wanted)
	for _, entry := range present {
		if isOurs(&entry) {
			_, ref, conditions := l.parts(&entry)
			i := slices.IndexFunc(missing, func(other T) bool {
				_, otherRef, _ := l.parts(&other)
				return reflect.DeepEqual(ref, otherRef)
			})
			if i < 0 {
				continue
			}
			_, _, wantedConditions := l.parts(&missing[i])
			mergeConditions(conditions, *wantedConditions)
			missing = slices.Delete(missing, i, i+1)
		}
		merged = append(merged, entry)
	}
	for _, entry := range lo.Slice(missing, 0, l.limit-len(merged)) {
		_, _, conditions := l.parts(&entry)
		untimed := *conditions
		*conditions = nil
		mergeConditions(conditions, untimed)
		merged = append(merged, entry)
	}
	return merged
}
