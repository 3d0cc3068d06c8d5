package status

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/store"
)

// classStatuses writes the status of our GatewayClasses.
func classStatuses(report Report, emit func(Update)) {
	for _, class := range slices.Concat(report.Managed.Classes, lo.Ternary(report.OwnGateway, nil, report.Statuses.Classes)) {
		if isOperatorsClass(store.GatewayClasses.Item(class.Object).Value) {
			continue
		}
		set := func(object store.Object) {
			status := &object.(*gatewayv1.GatewayClass).Status //nolint:forcetypeassert // It is listed as one.
			mergeConditions(&status.Conditions,
				append(slices.Clip(class.Desired.Conditions), supportedVersion(report.GatewayAPI, class.Object.Object.GetGeneration())))
			if status.SupportedFeatures = nil; report.GatewayAPI.MayListFeatures() {
				status.SupportedFeatures = class.Desired.SupportedFeatures
			}
		}
		emit(Update{Object: class.Object, Set: set, Urgent: true})
	}
}

func supportedVersion(release cluster.GatewayAPIRelease, generation int64) metav1.Condition {
	c := metav1.Condition{
		Type: string(gatewayv1.GatewayClassConditionStatusSupportedVersion), Status: metav1.ConditionTrue,
		Reason: string(gatewayv1.GatewayClassReasonSupportedVersion), ObservedGeneration: generation,
	}
	if err := release.Check(); err != nil {
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, string(gatewayv1.GatewayClassReasonUnsupportedVersion), err.Error()
	} else if release == "" {
		c.Status, c.Reason = metav1.ConditionFalse, string(gatewayv1.GatewayClassReasonUnsupportedVersion)
		c.Message = "the release is unknown: the role cannot list the GatewayClass CRD, or that has no bundle-version"
	}
	return c
}

// Kong Operator starts a controller for each of its Gateways, under the operator's own controller name, and
// writes the status of the Gateway and its class itself.
const operatorGroup = "gateway-operator.konghq.com"

func mayBeOperators(class *gatewayv1.GatewayClass) bool {
	return class.Annotations["konghq.com/gatewayclass-unmanaged"] == "" && !strings.HasPrefix(string(class.Spec.ControllerName), "kongrant.io/")
}

func isOperatorsClass(class *gatewayv1.GatewayClass) bool {
	return mayBeOperators(class) && (class.Spec.ControllerName == "konghq.com/gateway-operator" || lo.FromPtr(class.Spec.ParametersRef).Group == operatorGroup)
}

func isOperatorsGateway(report Report, gateway *gatewayv1.Gateway) bool {
	for _, status := range report.Statuses.Classes {
		if class := store.GatewayClasses.Item(status.Object).Value; class.Name == string(gateway.Spec.GatewayClassName) {
			return isOperatorsClass(class) || mayBeOperators(class) && meta.FindStatusCondition(gateway.Status.Conditions, "DataPlaneReady") != nil
		}
	}
	return false
}
