package status

import (
	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"
)

// listenerSetStatuses writes the status of the ListenerSets that name our Gateways.
func listenerSetStatuses(report Report, emit func(Update)) {
	asGateways := func(entries []gatewayv1.ListenerEntryStatus) []gatewayv1.ListenerStatus {
		return lo.Map(entries, func(l gatewayv1.ListenerEntryStatus, _ int) gatewayv1.ListenerStatus {
			return gatewayv1.ListenerStatus(l)
		})
	}
	for _, listenerSet := range report.Statuses.ListenerSets {
		set := func(object store.Object) {
			status := &object.(*gatewayv1.ListenerSet).Status //nolint:forcetypeassert // It is listed as one.
			mergeProgress(&status.Conditions, listenerSet.Desired.Conditions, report.Accepted)
			listeners := mergeListeners(asGateways(status.Listeners), asGateways(listenerSet.Desired.Listeners), report.Accepted)
			status.Listeners = nil
			for _, l := range listeners {
				status.Listeners = append(status.Listeners, gatewayv1.ListenerEntryStatus(l))
			}
		}
		emit(Update{Object: listenerSet.Object, Set: set, Urgent: len(report.About[listenerSet.Object]) > 0, Paced: true})
	}
}
