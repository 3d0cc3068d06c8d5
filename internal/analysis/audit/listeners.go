package audit

import (
	"fmt"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// auditListeners finds the listeners of our Gateways on which any namespace can claim traffic.
func (a *auditor) auditListeners() {
	for _, status := range a.Statuses.Gateways {
		for i, listener := range store.Gateways.Item(status.Object).Value.Spec.Listeners {
			namespaces := lo.FromPtr(lo.FromPtr(listener.AllowedRoutes).Namespaces)
			from, selector := lo.FromPtr(namespaces.From), namespaces.Selector
			selectsAll := from == gatewayv1.NamespacesFromSelector && selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
			hasHosts := listener.Protocol != gatewayv1.TCPProtocolType && listener.Protocol != gatewayv1.UDPProtocolType
			if from != gatewayv1.NamespacesFromAll && !selectsAll || hasHosts && a.options.HostnameOwnership.Name != "" {
				continue
			}
			var orOwners string
			if hasHosts {
				orOwners = ", or give hostnames owners with --hostname-ownership"
			}
			a.report(status.Object, findings.Warning, findings.Warningf(findings.OpenListener, "listener %s takes routes from every namespace", listener.Name).
				At(fmt.Sprintf("spec.listeners[%d].allowedRoutes.namespaces.from", i)).
				WithHint("select the namespaces by label%s", orOwners))
		}
	}
}
