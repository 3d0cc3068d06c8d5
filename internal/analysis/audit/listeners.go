package audit

import (
	"fmt"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// auditListeners finds the listeners of our Gateways on which any namespace can claim traffic.
func (a *auditor) auditListeners() {
	for _, status := range a.Statuses.Gateways {
		spec := &store.Gateways.Item(status.Object).Value.Spec
		for i, listener := range spec.Listeners {
			a.auditListener(status.Object, i, listener)
		}
		if allowed := lo.FromPtr(lo.FromPtr(spec.AllowedListeners).Namespaces); selectsAll(allowed.From, allowed.Selector) {
			a.warn(status.Object, findings.OpenListener, "every namespace can add listeners and ports to it").
				At("spec.allowedListeners.namespaces.from").WithHint("select the namespaces by label")
		}
	}
	for _, status := range a.Statuses.ListenerSets {
		for i, listener := range store.ListenerSets.Item(status.Object).Value.Spec.Listeners {
			a.auditListener(status.Object, i, gatewayv1.Listener(listener))
		}
	}
}

func (a *auditor) auditListener(owner *store.Entry, index int, listener gatewayv1.Listener) {
	allowed := lo.FromPtr(lo.FromPtr(listener.AllowedRoutes).Namespaces)
	hasHosts := listener.Protocol != gatewayv1.TCPProtocolType && listener.Protocol != gatewayv1.UDPProtocolType
	if !selectsAll(allowed.From, allowed.Selector) || hasHosts && a.options.HostnameOwnership.Name != "" {
		return
	}
	var orOwners string
	if hasHosts {
		orOwners = ", or give hostnames owners with --hostname-ownership"
	}
	a.warn(owner, findings.OpenListener, "listener %s takes routes from every namespace", listener.Name).
		At(fmt.Sprintf("spec.listeners[%d].allowedRoutes.namespaces.from", index)).WithHint("select the namespaces by label%s", orOwners)
}

func selectsAll(from *gatewayv1.FromNamespaces, selector *metav1.LabelSelector) bool {
	return lo.FromPtr(from) == gatewayv1.NamespacesFromAll ||
		lo.FromPtr(from) == gatewayv1.NamespacesFromSelector && selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}
