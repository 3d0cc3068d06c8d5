package gatewayapi

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/features"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Socket is a port on which the Kong of a managed Gateway listens.
type Socket struct {
	Port     int32
	Protocol gatewayv1.ProtocolType
}

// IsUDP reports whether the port is one of UDP's. Any other is one of TCP's.
func (s Socket) IsUDP() bool { return s.Protocol == gatewayv1.UDPProtocolType }

// Sockets returns those of the accepted listeners, sorted.
func (s *Set) Sockets() []Socket {
	sockets := lo.UniqMap(s.acceptedListeners(), func(l *Listener, _ int) Socket { return Socket{l.spec.Port, l.spec.Protocol} })
	return slices.SortedFunc(slices.Values(sockets), func(a, b Socket) int { return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol)) })
}

// ManagedClassStatus returns the status of a managed class. problem is what is wrong with its parameters, or nil.
func ManagedClassStatus(class *store.Entry, problem *findings.Finding) Status[gatewayv1.GatewayClassStatus] {
	supported := supportedFeatures(kongspec.Expressions,
		features.SupportGatewayStaticAddresses, features.SupportGatewayInfrastructure,
		features.SupportHTTPRouteParentRefPort, features.SupportHTTPRouteDestinationPortMatching,
		features.SupportTCPRoute, features.SupportUDPRoute, features.SupportTLSRoute, features.SupportTLSRouteModeTerminate, features.SupportTLSRouteModeMixed)
	return Status[gatewayv1.GatewayClassStatus]{class, gatewayv1.GatewayClassStatus{
		Conditions: []metav1.Condition{verdict(class, accepted, withReason(findings.InvalidParameters, problem))}, SupportedFeatures: supported,
	}}
}
