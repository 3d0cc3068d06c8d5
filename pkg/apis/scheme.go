// Package apis holds Go types for Kong Operator's kinds, in its sub-packages. They read the same
// manifests as the operator. The CRDs in deploy/crds are generated from them.
package apis

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	configurationv1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1"
	configurationv1alpha1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	configurationv1beta1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1beta1"
	konnectv1alpha1 "github.com/kongrant/kongrant/pkg/apis/konnect/v1alpha1"
	konnectv1alpha2 "github.com/kongrant/kongrant/pkg/apis/konnect/v1alpha2"
)

// AddToScheme registers every type. Kong's published module has other types for some of the same
// kinds, and one scheme cannot hold both.
func AddToScheme(scheme *runtime.Scheme) error {
	add := func(group, version string, types ...runtime.Object) {
		groupVersion := schema.GroupVersion{Group: group, Version: version}
		scheme.AddKnownTypes(groupVersion, types...)
		metav1.AddToGroupVersion(scheme, groupVersion)
	}
	add("configuration.konghq.com", "v1",
		&configurationv1.KongClusterPlugin{}, &configurationv1.KongClusterPluginList{},
		&configurationv1.KongConsumer{}, &configurationv1.KongConsumerList{},
		&configurationv1.KongPlugin{}, &configurationv1.KongPluginList{},
	)
	add("configuration.konghq.com", "v1alpha1",
		&configurationv1alpha1.KongCACertificate{}, &configurationv1alpha1.KongCACertificateList{},
		&configurationv1alpha1.KongCertificate{}, &configurationv1alpha1.KongCertificateList{},
		&configurationv1alpha1.KongCredentialACL{}, &configurationv1alpha1.KongCredentialACLList{},
		&configurationv1alpha1.KongCredentialAPIKey{}, &configurationv1alpha1.KongCredentialAPIKeyList{},
		&configurationv1alpha1.KongCredentialBasicAuth{}, &configurationv1alpha1.KongCredentialBasicAuthList{},
		&configurationv1alpha1.KongCredentialHMAC{}, &configurationv1alpha1.KongCredentialHMACList{},
		&configurationv1alpha1.KongCredentialJWT{}, &configurationv1alpha1.KongCredentialJWTList{},
		&configurationv1alpha1.KongPluginBinding{}, &configurationv1alpha1.KongPluginBindingList{},
		&configurationv1alpha1.KongReferenceGrant{}, &configurationv1alpha1.KongReferenceGrantList{},
		&configurationv1alpha1.KongRoute{}, &configurationv1alpha1.KongRouteList{},
		&configurationv1alpha1.KongSNI{}, &configurationv1alpha1.KongSNIList{},
		&configurationv1alpha1.KongService{}, &configurationv1alpha1.KongServiceList{},
		&configurationv1alpha1.KongTarget{}, &configurationv1alpha1.KongTargetList{},
		&configurationv1alpha1.KongUpstream{}, &configurationv1alpha1.KongUpstreamList{},
		&configurationv1alpha1.KongVault{}, &configurationv1alpha1.KongVaultList{},
	)
	add("configuration.konghq.com", "v1beta1",
		&configurationv1beta1.KongConsumerGroup{}, &configurationv1beta1.KongConsumerGroupList{},
	)
	add("konnect.konghq.com", "v1alpha1",
		&konnectv1alpha1.KonnectAPIAuthConfiguration{}, &konnectv1alpha1.KonnectAPIAuthConfigurationList{},
		&konnectv1alpha1.KonnectConfigStore{}, &konnectv1alpha1.KonnectConfigStoreList{},
		&konnectv1alpha1.KonnectGatewayControlPlane{}, &konnectv1alpha1.KonnectGatewayControlPlaneList{},
	)
	add("konnect.konghq.com", "v1alpha2",
		&konnectv1alpha2.KonnectGatewayControlPlane{}, &konnectv1alpha2.KonnectGatewayControlPlaneList{},
	)
	return nil
}
