package status

import (
	"net/netip"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/store"
)

// AddressesOf returns where clients reach a Service, which may be nowhere yet. It is never nil.
func AddressesOf(service *corev1.Service) []string {
	addresses := service.Spec.ClusterIPs
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		addresses = lo.FlatMap(service.Status.LoadBalancer.Ingress, func(point corev1.LoadBalancerIngress, _ int) []string {
			return []string{point.IP, point.Hostname}
		})
	}
	return lo.Without(lo.Uniq(slices.Concat(addresses, service.Spec.ExternalIPs)), "", corev1.ClusterIPNone)
}

// ingressAddresses publishes the proxy's addresses on each Ingress that has a route in Kong.
func ingressAddresses(report Report, emit func(Update)) {
	var points []networkingv1.IngressLoadBalancerIngress
	for _, address := range report.Addresses {
		if _, err := netip.ParseAddr(address); err == nil {
			points = append(points, networkingv1.IngressLoadBalancerIngress{IP: address})
		} else {
			points = append(points, networkingv1.IngressLoadBalancerIngress{Hostname: address})
		}
	}
	set := func(object store.Object) { object.(*networkingv1.Ingress).Status.LoadBalancer.Ingress = points } //nolint:forcetypeassert // See below.
	if !report.Accepted || report.Addresses == nil {
		return
	}
	seen := map[*store.Entry]bool{}
	for _, route := range report.State.Routes {
		if route.Source.Type == store.Ingresses.Kind && !seen[route.Source] {
			emit(Update{Object: route.Source, Set: set, Basis: true})
		}
		seen[route.Source] = true
	}
}
