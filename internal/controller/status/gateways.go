package status

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"
)

const maxGatewayAddresses = 16

// gatewayStatuses writes the status of our GatewayClasses and Gateways.
func gatewayStatuses(report Report, emit func(Update)) {
	for _, class := range report.Statuses.Classes {
		set := func(object store.Object) {
			status := &object.(*gatewayv1.GatewayClass).Status //nolint:forcetypeassert // It is listed as one.
			mergeConditions(&status.Conditions, class.Desired.Conditions)
			status.SupportedFeatures = class.Desired.SupportedFeatures
		}
		emit(Update{Object: class.Object, Set: set, Urgent: true})
	}
	for _, gateway := range report.Statuses.Gateways {
		set := func(object store.Object) {
			setGatewayStatus(&object.(*gatewayv1.Gateway).Status, gateway.Desired, report) //nolint:forcetypeassert // It is listed as one.
		}
		// Every route that comes or goes changes a listener's count.
		emit(Update{Object: gateway.Object, Set: set, Urgent: true, Paced: true})
	}
}

func setGatewayStatus(status *gatewayv1.GatewayStatus, desired gatewayv1.GatewayStatus, report Report) {
	merge := func(present *[]metav1.Condition, wanted []metav1.Condition) {
		mergeConditions(present, lo.Map(wanted, func(c metav1.Condition, _ int) metav1.Condition {
			if report.Accepted || c.Type != programmed || c.Status != metav1.ConditionTrue {
				return c
			}
			return notYetProgrammed(*present, c.ObservedGeneration)
		}))
	}
	merge(&status.Conditions, desired.Conditions)

	before := lo.KeyBy(status.Listeners, func(l gatewayv1.ListenerStatus) gatewayv1.SectionName { return l.Name })
	status.Listeners = nil
	for _, listener := range desired.Listeners {
		conditions := before[listener.Name].Conditions
		merge(&conditions, listener.Conditions)
		listener.Conditions = conditions
		if len(listener.SupportedKinds) == 0 {
			listener.SupportedKinds = nil // As it is read back.
		}
		status.Listeners = append(status.Listeners, listener)
	}

	if !meta.IsStatusConditionTrue(status.Conditions, string(gatewayv1.GatewayConditionAccepted)) {
		status.Addresses = nil
	} else if report.Addresses != nil {
		status.Addresses = gatewayAddresses(report.Addresses)
	}
}

// notYetProgrammed is the condition until Kong takes a configuration. What it took earlier still runs.
func notYetProgrammed(present []metav1.Condition, generation int64) metav1.Condition {
	if meta.IsStatusConditionTrue(present, programmed) {
		return *meta.FindStatusCondition(present, programmed)
	}
	return metav1.Condition{
		Type: programmed, Status: metav1.ConditionUnknown, Reason: string(gatewayv1.GatewayReasonPending),
		Message: "Kong has not taken the configuration yet", ObservedGeneration: generation,
	}
}

func gatewayAddresses(values []string) (addresses []gatewayv1.GatewayStatusAddress) {
	for _, value := range lo.Slice(values, 0, maxGatewayAddresses) {
		kind := gatewayv1.IPAddressType
		if _, err := netip.ParseAddr(value); err != nil {
			kind = gatewayv1.HostnameAddressType
		}
		addresses = append(addresses, gatewayv1.GatewayStatusAddress{Type: &kind, Value: value})
	}
	return addresses
}

// mergeConditions keeps the time of each condition whose status stays, and the conditions of other
// controllers, whose types have a domain.
func mergeConditions(present *[]metav1.Condition, wanted []metav1.Condition) {
	*present = slices.DeleteFunc(*present, func(c metav1.Condition) bool {
		return !strings.Contains(c.Type, "/") && meta.FindStatusCondition(wanted, c.Type) == nil
	})
	for _, c := range wanted {
		meta.SetStatusCondition(present, c)
	}
}
