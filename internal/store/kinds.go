package store

import (
	kongv1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1"
	kongv1alpha1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1alpha1"
	kongv1beta1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1beta1"
	incubator "github.com/kong/kubernetes-configuration/v2/api/incubator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	apisv1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1"
	apisv1alpha1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	apisv1beta1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1beta1"
	"github.com/kongrant/kongrant/pkg/grants"
)

// KongGroup is the API group of Kong's configuration kinds.
const KongGroup = "configuration.konghq.com"

// Kubernetes' own kinds.
var (
	Services       = define[corev1.Service](namespaced, "", "Service", "v1").onDemand(declaresPlugins)
	Secrets        = define[corev1.Secret](namespaced, "", "Secret", "v1").onDemand(isCACertificate)
	ConfigMaps     = define[corev1.ConfigMap](namespaced, "", "ConfigMap", "v1").onDemand(isCACertificate)
	EndpointSlices = define[discoveryv1.EndpointSlice](namespaced, discoveryv1.GroupName, "EndpointSlice", "v1").onDemand(never)
	Ingresses      = define[networkingv1.Ingress](namespaced, networkingv1.GroupName, "Ingress", "v1")
	IngressClasses = define[networkingv1.IngressClass](clusterScoped, networkingv1.GroupName, "IngressClass", "v1")
)

// The two kinds of grant.
var (
	ReferenceGrants     = define[gatewayv1.ReferenceGrant](namespaced, gatewayv1.GroupName, grants.ReferenceGrant, "v1", "v1beta1", "v1alpha2")
	KongReferenceGrants = define[apisv1alpha1.KongReferenceGrant](namespaced, KongGroup, grants.KongReferenceGrant, "v1alpha1")
)

// Kong Ingress Controller's kinds.
var (
	KongPlugins            = define[apisv1.KongPlugin](namespaced, KongGroup, "KongPlugin", "v1")
	KongClusterPlugins     = define[apisv1.KongClusterPlugin](clusterScoped, KongGroup, "KongClusterPlugin", "v1")
	KongConsumers          = define[apisv1.KongConsumer](namespaced, KongGroup, "KongConsumer", "v1")
	KongConsumerGroups     = define[apisv1beta1.KongConsumerGroup](namespaced, KongGroup, "KongConsumerGroup", "v1beta1")
	KongUpstreamPolicies   = define[kongv1beta1.KongUpstreamPolicy](namespaced, KongGroup, "KongUpstreamPolicy", "v1beta1")
	KongVaults             = define[apisv1alpha1.KongVault](clusterScoped, KongGroup, "KongVault", "v1alpha1")
	IngressClassParameters = define[kongv1alpha1.IngressClassParameters](namespaced, KongGroup, "IngressClassParameters", "v1alpha1").onDemand(never)
	TCPIngresses           = define[kongv1beta1.TCPIngress](namespaced, KongGroup, "TCPIngress", "v1beta1")
	UDPIngresses           = define[kongv1beta1.UDPIngress](namespaced, KongGroup, "UDPIngress", "v1beta1")
	KongIngresses          = define[kongv1.KongIngress](namespaced, KongGroup, "KongIngress", "v1").onDemand(never)
	KongCustomEntities     = define[kongv1alpha1.KongCustomEntity](namespaced, KongGroup, "KongCustomEntity", "v1alpha1")
	KongServiceFacades     = define[incubator.KongServiceFacade](namespaced, incubator.GroupVersion.Group, "KongServiceFacade", "v1alpha1")
	KongLicenses           = defineLicense()
)

// defineLicense gives an object from a file the default that the CRD gives one in a cluster.
func defineLicense() Typed[*kongv1alpha1.KongLicense] {
	t := define[kongv1alpha1.KongLicense](clusterScoped, KongGroup, "KongLicense", "v1alpha1")
	t.New = func() Object { return &kongv1alpha1.KongLicense{Enabled: true} }
	return t
}

// IsIngress reports whether the kind is Ingress, TCPIngress or UDPIngress.
func (k *Kind) IsIngress() bool {
	return k == Ingresses.Kind || k == TCPIngresses.Kind || k == UDPIngresses.Kind
}

// IsGrant reports whether the kind is ReferenceGrant or KongReferenceGrant.
func (k *Kind) IsGrant() bool { return k == ReferenceGrants.Kind || k == KongReferenceGrants.Kind }

func declaresPlugins(object Object) bool { return annotations.HasPlugins(object.GetAnnotations()) }

func isCACertificate(object Object) bool { return annotations.IsCACertificate(object.GetLabels()) }
