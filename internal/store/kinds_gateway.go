package store

import (
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Gateway API's kinds, and the Namespaces whose labels its listeners select.
var (
	GatewayClasses     = define[gatewayv1.GatewayClass](clusterScoped, gatewayv1.GroupName, "GatewayClass", "v1", "v1beta1")
	Gateways           = define[gatewayv1.Gateway](namespaced, gatewayv1.GroupName, "Gateway", "v1", "v1beta1")
	ListenerSets       = define[gatewayv1.ListenerSet](namespaced, gatewayv1.GroupName, "ListenerSet", "v1")
	HTTPRoutes         = define[gatewayv1.HTTPRoute](namespaced, gatewayv1.GroupName, "HTTPRoute", "v1", "v1beta1")
	GRPCRoutes         = define[gatewayv1.GRPCRoute](namespaced, gatewayv1.GroupName, "GRPCRoute", "v1", "v1alpha2")
	TCPRoutes          = define[gatewayv1.TCPRoute](namespaced, gatewayv1.GroupName, "TCPRoute", "v1", "v1alpha2")
	UDPRoutes          = define[gatewayv1.UDPRoute](namespaced, gatewayv1.GroupName, "UDPRoute", "v1", "v1alpha2")
	TLSRoutes          = define[gatewayv1.TLSRoute](namespaced, gatewayv1.GroupName, "TLSRoute", "v1", "v1alpha3", "v1alpha2")
	BackendTLSPolicies = define[gatewayv1.BackendTLSPolicy](namespaced, gatewayv1.GroupName, "BackendTLSPolicy", "v1", "v1alpha3")
	Namespaces         = define[corev1.Namespace](clusterScoped, "", "Namespace", "v1").onDemand(never)
)
