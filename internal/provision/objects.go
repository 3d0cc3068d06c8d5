package provision

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"net/netip"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/managed"
)

const (
	// nameValue is not "kong", which the Services of deploy/base select.
	nameLabel, nameValue = "app.kubernetes.io/name", "managed-kong"
	controllerName       = "kongrant"
	// kongLabel holds the Name of an object's Kong.
	kongLabel         = "kongrant.io/kong"
	namespaceLabel    = "kongrant.io/gateway-namespace"
	gatewayAnnotation = "kongrant.io/gateway"

	adminSuffix = "-admin"
	// AdminPortName names the Admin API in a Kong's EndpointSlices.
	AdminPortName = "admin-tls"
)

// Name returns that of a Gateway's Deployment and Service. Its hash is too long for anyone to find a second Gateway that has it.
func Name(gateway types.NamespacedName) string {
	const hashLength = 12
	sum := sha256.Sum256([]byte(gateway.String()))
	readable := strings.ReplaceAll("kong-"+gateway.Namespace+"-"+gateway.Name, ".", "-")
	readable = readable[:min(len(readable), validation.DNS1035LabelMaxLength-len(adminSuffix)-hashLength-1)]
	return readable + "-" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:hashLength])
}

// Services returns the names of the Services that lead to a Gateway's Kong.
func Services(gateway types.NamespacedName) []string {
	return []string{Name(gateway), Name(gateway) + adminSuffix}
}

// deployment makes the objects of one Kong.
type deployment struct {
	*managed.Kong
	gateway types.NamespacedName
	key     client.ObjectKey
}

func (d deployment) selector() map[string]string {
	return map[string]string{nameLabel: nameValue, kongLabel: d.key.Name}
}

func (d deployment) metadata(name string) metav1.ObjectMeta {
	labels := lo.Assign(d.Labels, d.selector(), map[string]string{"app.kubernetes.io/managed-by": controllerName, namespaceLabel: d.gateway.Namespace})
	if validation.IsValidLabelValue(d.gateway.Name) == nil {
		labels[gatewayv1.GatewayNameLabelKey] = d.gateway.Name
	}
	return metav1.ObjectMeta{
		Namespace: d.key.Namespace, Name: name, Labels: labels, Annotations: lo.Assign(d.Annotations, map[string]string{gatewayAnnotation: d.gateway.String()}),
	}
}

// portName is how a Service refers to a pod's port. While pods are replaced, each port so leads only to those that have it.
func portName(socket gatewayapi.Socket) string {
	return fmt.Sprintf("%s-%d", strings.ToLower(string(socket.Protocol)), socket.Port)
}

func transport(socket gatewayapi.Socket) corev1.Protocol {
	return lo.Ternary(socket.IsUDP(), corev1.ProtocolUDP, corev1.ProtocolTCP)
}

func (d deployment) proxyService() *corev1.Service {
	parameters := d.Parameters.Service
	service := &corev1.Service{ObjectMeta: d.metadata(d.key.Name), Spec: corev1.ServiceSpec{
		Type: d.ServiceType(), Selector: d.selector(), ExternalTrafficPolicy: parameters.ExternalTrafficPolicy,
		LoadBalancerClass: parameters.LoadBalancerClass, LoadBalancerSourceRanges: parameters.LoadBalancerSourceRanges,
	}}
	// The class has the last word.
	service.Annotations = lo.Assign(service.Annotations, parameters.Annotations)
	for _, socket := range d.Sockets {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: portName(socket), Protocol: transport(socket), Port: socket.Port, TargetPort: intstr.FromString(portName(socket)),
		})
	}
	addresses := lo.Map(d.Addresses, func(address netip.Addr, _ int) string { return address.String() })
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		service.Spec.LoadBalancerIP = lo.FirstOrEmpty(addresses)
	} else {
		service.Spec.ExternalIPs = addresses
	}
	return service
}

// adminService has the pods in its EndpointSlices, where the controller finds them.
func (d deployment) adminService() *corev1.Service {
	service := &corev1.Service{ObjectMeta: d.metadata(d.key.Name + adminSuffix), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: d.selector(),
		Ports: []corev1.ServicePort{{Name: AdminPortName, Protocol: corev1.ProtocolTCP, Port: usualAdminPort, TargetPort: intstr.FromString(AdminPortName)}},
	}}
	// An annotation that publishes a Service, as in DNS, is meant for the other one.
	service.Annotations = lo.PickByKeys(service.Annotations, []string{gatewayAnnotation})
	return service
}

func (d deployment) disruptionBudget() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: d.metadata(d.key.Name), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: d.selector()}, MaxUnavailable: new(intstr.FromInt32(1)), UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}}
}

func (d deployment) networkPolicy() *networkingv1.NetworkPolicy {
	port := func(protocol corev1.Protocol, name string) networkingv1.NetworkPolicyPort {
		return networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromString(name))}
	}
	return &networkingv1.NetworkPolicy{ObjectMeta: d.metadata(d.key.Name), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: d.selector()}, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{
			{Ports: lo.Map(d.Sockets, func(socket gatewayapi.Socket, _ int) networkingv1.NetworkPolicyPort {
				return port(transport(socket), portName(socket))
			})},
			{
				Ports: []networkingv1.NetworkPolicyPort{port(corev1.ProtocolTCP, AdminPortName)},
				From:  []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: controllerName}}}},
			},
		},
	}}
}
