package store

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
)

// byAddress files a Service under its cluster IPs, and a slice under the addresses of the pods that Kubernetes put there.
// Other slices may name outside addresses, which are nobody's.
var byAddress = &Index{Topics: func(entry *Entry) (topics []Topic) {
	add := func(addresses ...string) {
		for _, address := range addresses {
			if ip, err := netip.ParseAddr(address); err == nil {
				topics = append(topics, Topic{Heading: ip.String()})
			}
		}
	}
	switch object := entry.Object.(type) {
	case *corev1.Service:
		add(object.Spec.ClusterIP)
		add(object.Spec.ClusterIPs...)
	case *discoveryv1.EndpointSlice:
		if object.Labels[discoveryv1.LabelManagedBy] == "endpointslice-controller.k8s.io" {
			for _, endpoint := range object.Endpoints {
				add(endpoint.Addresses...)
			}
		}
	}
	return topics
}}

// NamespacesAt returns the namespaces that have a Service at an IP address, or a pod of one.
func (s *Snapshot) NamespacesAt(ip netip.Addr) (namespaces []string) {
	topic := Topic{Heading: ip.String()}
	s.lookups.addresses = append(s.lookups.addresses, topic)
	for _, entry := range s.store.filesOf(byAddress)[topic] {
		namespaces = append(namespaces, entry.Namespace)
	}
	return namespaces
}
