package status

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
)

const maxGatewayAddresses = 16

// gatewayStatuses writes the status of our Gateways.
func gatewayStatuses(report Report, emit func(Update)) {
	for _, gateway := range report.Statuses.Gateways {
		set := func(object store.Object) {
			if present := object.(*gatewayv1.Gateway); !isOperatorsGateway(report, present) { //nolint:forcetypeassert // It is listed as one.
				setGatewayStatus(present, gateway.Desired, report)
			}
		}
		// Every route that comes or goes changes a listener's count.
		emit(Update{Object: gateway.Object, Set: set, Urgent: true, Paced: true})
	}
}

func setGatewayStatus(gateway *gatewayv1.Gateway, desired gatewayv1.GatewayStatus, report Report) {
	status := &gateway.Status
	addresses, problem := addressesFor(gateway, report)
	conditions := slices.Clone(withVerdict(report, desired.Conditions))
	if c := meta.FindStatusCondition(conditions, programmed); problem != "" && c.Status == metav1.ConditionTrue {
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, string(gatewayv1.GatewayReasonAddressNotUsable), problem
	}
	mergeProgress(&status.Conditions, conditions, report.Accepted)
	status.Listeners = mergeListeners(status.Listeners, desired.Listeners, report.Accepted)
	status.AttachedListenerSets = desired.AttachedListenerSets

	if !meta.IsStatusConditionTrue(status.Conditions, string(gatewayv1.GatewayConditionAccepted)) {
		status.Addresses = nil
	} else if addresses != nil {
		status.Addresses = gatewayAddresses(addresses)
	}
}

// addressesFor returns a Gateway's addresses, or nil while they are unknown, and what it asks for in vain.
func addressesFor(gateway *gatewayv1.Gateway, report Report) (addresses []string, problem string) {
	if report.OwnGateway {
		return report.Addresses, "" // Those that it asks for are up to its Service.
	}
	if report.Addresses != nil || report.UDPAddresses != nil {
		addresses = lo.Union(report.Addresses, report.UDPAddresses)
	}
	if names := annotations.PublishServices(gateway.Annotations); len(names) > 0 && len(report.published) > 0 && addresses != nil {
		if unknown, found := lo.Find(names, func(name string) bool { return !lo.HasKey(report.published, name) }); found {
			return addresses, "konghq.com/publish-service names " + lo.Ellipsis(unknown, maxMessageLength) + ", which the controller does not publish"
		}
		addresses = lo.Union(lo.Map(names, func(name string, _ int) []string { return report.published[name] })...)
	}
	for _, wanted := range gateway.Spec.Addresses {
		if len(addresses) > 0 && wanted.Value != "" && !slices.Contains(addresses, wanted.Value) {
			return addresses, "Kong is not published at " + wanted.Value + ", which spec.addresses asks for"
		}
	}
	return addresses, ""
}

func mergeListeners(present, desired []gatewayv1.ListenerStatus, taken bool) (merged []gatewayv1.ListenerStatus) {
	before := lo.KeyBy(present, func(l gatewayv1.ListenerStatus) gatewayv1.SectionName { return l.Name })
	for _, listener := range desired {
		conditions := before[listener.Name].Conditions
		mergeProgress(&conditions, listener.Conditions, taken)
		listener.Conditions = conditions
		if len(listener.SupportedKinds) == 0 {
			listener.SupportedKinds = before[listener.Name].SupportedKinds[:0] // Nil or empty, as it is read back.
		}
		merged = append(merged, listener)
	}
	return merged
}

// mergeProgress is mergeConditions, but nothing new is programmed until Kong has taken the configuration.
func mergeProgress(present *[]metav1.Condition, wanted []metav1.Condition, taken bool) {
	mergeConditions(present, lo.Map(wanted, func(c metav1.Condition, _ int) metav1.Condition {
		if taken || c.Type != programmed || c.Status != metav1.ConditionTrue {
			return c
		}
		if meta.IsStatusConditionTrue(*present, programmed) {
			return *meta.FindStatusCondition(*present, programmed) // What Kong took earlier still runs.
		}
		c.Status, c.Reason, c.Message = metav1.ConditionUnknown, string(gatewayv1.GatewayReasonPending), "Kong has not taken the configuration yet"
		return c
	}))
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
