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

// ingressAddresses publishes the proxy's addresses on each Ingress, TCPIngress and UDPIngress that has a route in Kong.
func ingressAddresses(report Report, emit func(Update)) {
	if !report.Accepted {
		return
	}
	setters := map[*store.Kind]func(store.Object){
		store.Ingresses.Kind: setAddresses(report.Addresses), store.TCPIngresses.Kind: setAddresses(report.Addresses),
		store.UDPIngresses.Kind: setAddresses(report.UDPAddresses),
	}
	seen := map[*store.Entry]bool{}
	for _, route := range report.State.Routes {
		if set := setters[route.Source.Type]; set != nil && !seen[route.Source] {
			seen[route.Source] = true
			update := Update{Object: route.Source, Set: set}
			if route.Source.Type != store.UDPIngresses.Kind {
				update.Basis = true // The checklist starts anew when Addresses changes.
			}
			emit(update)
		}
	}
}

// setAddresses returns nil while the addresses are unknown.
func setAddresses(addresses []string) func(store.Object) {
	if addresses == nil {
		return nil
	}
	var ofIngress []networkingv1.IngressLoadBalancerIngress
	var ofStream []corev1.LoadBalancerIngress
	for _, address := range addresses {
		point := corev1.LoadBalancerIngress{Hostname: address}
		if _, err := netip.ParseAddr(address); err == nil {
			point = corev1.LoadBalancerIngress{IP: address}
		}
		ofIngress, ofStream = append(ofIngress, networkingv1.IngressLoadBalancerIngress{IP: point.IP, Hostname: point.Hostname}), append(ofStream, point)
	}
	return func(object store.Object) {
		if ingress, is := object.(*networkingv1.Ingress); is {
			ingress.Status.LoadBalancer.Ingress = ofIngress
		} else {
			statusField[corev1.LoadBalancerStatus](object, "LoadBalancer").Ingress = ofStream
		}
	}
}
