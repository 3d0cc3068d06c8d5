package status

import (
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// upstreamPolicyStatuses gives each KongUpstreamPolicy an ancestor for each routed Service or facade that names it.
func upstreamPolicyStatuses(report Report, emit func(Update)) {
	users := map[*store.Entry][]*store.Entry{}
	for _, service := range report.State.Services {
		switch {
		case service.Policy == nil || !report.Accepted:
		case namesPolicy(service.Facade, service.Policy):
			users[service.Policy] = append(users[service.Policy], service.Facade)
		default:
			users[service.Policy] = append(users[service.Policy], service.Backends...)
		}
	}
	for _, policy := range lo.Union(report.UpstreamPolicies, lo.Keys(users)) {
		ancestors := lo.Uniq(users[policy])
		slices.SortFunc(ancestors, store.CompareAge)
		wanted := lo.Map(ancestors, func(user *store.Entry, _ int) gatewayv1.PolicyAncestorStatus {
			return ancestorStatus(report, policy, user)
		})
		emit(Update{Object: policy, Urgent: len(report.About[policy]) > 0, Partial: true, Set: func(object store.Object) {
			present := statusField[[]gatewayv1.PolicyAncestorStatus](object, policyAncestors.field)
			*present = policyAncestors.merge(*present, wanted, func(entry *gatewayv1.PolicyAncestorStatus) bool {
				// One that still names the policy, and is not routed here, may be another installation's.
				kind := store.Services.Kind
				if string(lo.FromPtr(entry.AncestorRef.Kind)) == store.KongServiceFacades.Kind.Kind {
					kind = store.KongServiceFacades.Kind
				}
				user := report.Get(kind.Ref(policy.Namespace, string(entry.AncestorRef.Name)))
				isOwn := entry.ControllerName == report.Statuses.Controller
				if namesPolicy(user, policy) {
					return isOwn && slices.Contains(ancestors, user)
				}
				// A share no longer knows of a policy that it has ceased to use.
				return isOwn || entry.ControllerName == stage.ManagedGatewayController && report.isManaged != nil
			})
		}})
	}
}

func namesPolicy(user, policy *store.Entry) bool {
	return user != nil && annotations.ParseService(user.Annotations()).UpstreamPolicy == policy.Name
}

func ancestorStatus(report Report, policy, user *store.Entry) gatewayv1.PolicyAncestorStatus {
	conditions := []metav1.Condition{{Type: "Accepted", Reason: "Accepted"}, {Type: programmed, Reason: programmed}}
	cause, invalid := lo.Find(report.About[policy], func(f *findings.Finding) bool { return f.Severity == findings.Error })
	for i := range conditions {
		c := &conditions[i]
		if c.Status, c.ObservedGeneration = metav1.ConditionTrue, policy.Object.GetGeneration(); invalid {
			c.Status, c.Reason, c.Message = metav1.ConditionFalse, "Invalid", lo.Ellipsis(cause.Message, maxMessageLength)
		}
	}
	return gatewayv1.PolicyAncestorStatus{AncestorRef: gatewayapi.RefTo(user.Ref), ControllerName: report.Statuses.Controller, Conditions: conditions}
}
