package store

import (
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	konnectv1alpha1 "github.com/kongrant/kongrant/pkg/apis/konnect/v1alpha1"
	konnectv1alpha2 "github.com/kongrant/kongrant/pkg/apis/konnect/v1alpha2"
)

// KonnectGroup is the API group of the kinds that describe Konnect itself.
const KonnectGroup = "konnect.konghq.com"

// Kong Operator's entities.
var (
	KongServices       = defineEntity[v1alpha1.KongService]("KongService")
	KongRoutes         = defineEntity[v1alpha1.KongRoute]("KongRoute")
	KongUpstreams      = defineEntity[v1alpha1.KongUpstream]("KongUpstream")
	KongTargets        = defineEntity[v1alpha1.KongTarget]("KongTarget")
	KongCertificates   = defineEntity[v1alpha1.KongCertificate]("KongCertificate")
	KongCACertificates = defineEntity[v1alpha1.KongCACertificate]("KongCACertificate")
	KongSNIs           = defineEntity[v1alpha1.KongSNI]("KongSNI")
	KongPluginBindings = defineEntity[v1alpha1.KongPluginBinding]("KongPluginBinding")

	// KongCredentials are the kinds whose objects are a v1alpha1.CredentialObject.
	KongCredentials = []*Kind{
		defineEntity[v1alpha1.KongCredentialACL]("KongCredentialACL").Kind,
		defineEntity[v1alpha1.KongCredentialAPIKey]("KongCredentialAPIKey").Kind,
		defineEntity[v1alpha1.KongCredentialBasicAuth]("KongCredentialBasicAuth").Kind,
		defineEntity[v1alpha1.KongCredentialHMAC]("KongCredentialHMAC").Kind,
		defineEntity[v1alpha1.KongCredentialJWT]("KongCredentialJWT").Kind,
	}
)

// What Kong Operator's entities refer to in Konnect.
var (
	ControlPlanes      = defineKonnect[konnectv1alpha2.KonnectGatewayControlPlane]("KonnectGatewayControlPlane", "v1alpha2", "v1alpha1")
	AuthConfigurations = defineKonnect[konnectv1alpha1.KonnectAPIAuthConfiguration]("KonnectAPIAuthConfiguration", "v1alpha1")
	ConfigStores       = defineKonnect[konnectv1alpha1.KonnectConfigStore]("KonnectConfigStore", "v1alpha1")
)

type pointerTo[S any] interface {
	*S
	Object
}

func defineEntity[S any, T pointerTo[S]](kind string) Typed[T] {
	t := define[S, T](namespaced, KongGroup, kind, "v1alpha1")
	t.Operator = true
	return t
}

func defineKonnect[S any, T pointerTo[S]](kind string, versions ...string) Typed[T] {
	t := define[S, T](namespaced, KonnectGroup, kind, versions...)
	t.Operator, t.ReadsStatusID = true, true
	return t
}
