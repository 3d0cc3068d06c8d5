package status

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/share"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/provision"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Observe replaces the state of a managed Gateway's Kong. It must come before that Gateway's first report.
func (w *Writer) Observe(gateway types.NamespacedName, seen provision.Observation) {
	w.change(func() {
		w.observations[gateway] = seen
		w.renew(gateway)
	})
}

// Forget drops all that is known of a managed Gateway.
func (w *Writer) Forget(gateway types.NamespacedName) {
	w.change(func() {
		delete(w.reports, gateway)
		delete(w.observations, gateway)
	})
}

// latestReports returns each Kong's report, completed. The shared Kong's is the first.
func (w *Writer) latestReports() (reports []Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	byName := func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	for _, gateway := range slices.SortedFunc(maps.Keys(w.reports), byName) {
		report := w.reports[gateway]
		report.Addresses, report.Watches = w.addresses, w.mirror.Watches
		report.UDPAddresses, report.Get, report.ElectionID = w.udpAddresses, w.mirror.Get, w.options.ElectionID
		report.GatewayAPI = w.release
		report.published = map[string][]string{w.options.UDPService.String(): w.udpAddresses, w.options.Service.String(): w.addresses}
		delete(report.published, types.NamespacedName{}.String())
		if w.options.DeploysKongs {
			report.isManaged = w.isManaged
		}
		if seen, exists := w.observations[gateway]; exists {
			report.seen, report.Addresses, report.UDPAddresses = &seen, AddressesOf(seen.Service), nil
			report.Accepted = report.Accepted && seen.Serves(report.Managed.Kong)
		}
		reports = append(reports, report)
	}
	return reports
}

func (w *Writer) isManaged(parent store.Ref) (is bool) {
	w.mirror.Read(func(objects *store.Store) { is = share.GatewayBehind(objects, parent) != nil })
	return is
}

// isAbandoned reports whether an entry in a status is for a managed Gateway whose reports no longer cover the object.
func isAbandoned(report Report, object store.Object, controller gatewayv1.GatewayController, ref gatewayv1.ParentReference) bool {
	parent := gatewayapi.Parent(object.GetNamespace(), ref)
	if controller != stage.ManagedGatewayController || report.isManaged == nil || !report.Watches(store.Gateways.Kind, parent.Namespace) {
		return false
	}
	named, isRoute := share.ParentRefs(object)
	isNamed := slices.ContainsFunc(named, func(other gatewayv1.ParentReference) bool {
		return gatewayapi.Parent(object.GetNamespace(), other) == parent
	})
	return isRoute && !isNamed || !report.isManaged(parent)
}

// withVerdict returns the conditions of an accepted Gateway as the state of its own Kong has them.
func withVerdict(report Report, conditions []metav1.Condition) []metav1.Condition {
	if report.seen == nil || report.Managed.Kong == nil || !meta.IsStatusConditionTrue(conditions, programmed) {
		return conditions
	}
	conditions = slices.Clone(conditions)
	condition := meta.FindStatusCondition(conditions, programmed)
	reason, message := report.seen.Verdict(report.Managed.Kong, report.Addresses)
	condition.Reason, condition.Message = string(reason), lo.Ellipsis(message, maxMessageLength)
	if reason != gatewayv1.GatewayReasonProgrammed {
		condition.Status = metav1.ConditionFalse
	}
	return conditions
}

// undeployedGateways tells the owners of managed Gateways that nobody deploys their Kongs. It leaves a
// Gateway alone once that has been accepted or refused, for then some other installation does.
func undeployedGateways(report Report, emit func(Update)) {
	if report.isManaged != nil || report.Statuses.OnlyGateway.Name != "" {
		return
	}
	set := func(object store.Object) {
		conditions := conditionsOf(object)
		accepted := meta.FindStatusCondition(*conditions, string(gatewayv1.GatewayConditionAccepted))
		if accepted == nil || accepted.Status == metav1.ConditionUnknown {
			meta.SetStatusCondition(conditions, metav1.Condition{
				Type: programmed, Status: metav1.ConditionFalse, Reason: string(gatewayv1.GatewayReasonNoResources), ObservedGeneration: object.GetGeneration(),
				Message: "the controller may not deploy its Kong: the overlay managed-gateways gives it the rights, and sets --managed-gateways-namespace",
			})
		}
	}
	for _, gateway := range report.Managed.Gateways {
		emit(Update{Object: gateway, Set: set, Urgent: true})
	}
}

// forEvents returns one report with the findings and the routes of all.
func forEvents(reports []Report) Report {
	all := reports[0]
	if len(reports) == 1 {
		return all
	}
	result, target, state := *all.Result, *all.TargetResult, *all.State
	all.Result, result.TargetResult, target.State, all.About = &result, &target, &state, maps.Clone(all.About)
	state.Routes, state.Services = slices.Clip(state.Routes), slices.Clip(state.Services)
	for _, report := range reports[1:] {
		state.Routes, state.Services = append(state.Routes, report.State.Routes...), append(state.Services, report.State.Services...)
		for object, list := range report.About {
			all.About[object] = lo.UniqBy(slices.Concat(all.About[object], list), func(finding *findings.Finding) string { return finding.Message })
		}
	}
	return all
}
