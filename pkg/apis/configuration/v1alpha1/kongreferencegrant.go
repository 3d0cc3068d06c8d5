package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// KongReferenceGrant lets objects in other namespaces refer to objects in its own.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=kong
type KongReferenceGrant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongReferenceGrantSpec `json:"spec"`
}

// KongReferenceGrantList is a list of KongReferenceGrants.
//
// +kubebuilder:object:root=true
type KongReferenceGrantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongReferenceGrant `json:"items"`
}

// KongReferenceGrantSpec lets each entry of From refer to each entry of To.
type KongReferenceGrantSpec struct {
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	From []GrantFrom `json:"from"`
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	To []GrantTo `json:"to"`
}

// GrantFrom is a class of referrers.
type GrantFrom struct {
	// Group is an API group; the core group is spelled "core".
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MinLength=1
	Group gatewayv1.Group `json:"group"`
	Kind  gatewayv1.Kind  `json:"kind"`
	// Namespace is empty for cluster-scoped referrers. It never means all namespaces.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
}

// GrantTo is a class of targets in the grant's namespace.
type GrantTo struct {
	// Group is an API group; the core group is spelled "core".
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MinLength=1
	Group gatewayv1.Group `json:"group"`
	Kind  gatewayv1.Kind  `json:"kind"`
	// Name limits the grant to one object.
	// +optional
	Name *gatewayv1.ObjectName `json:"name,omitempty"`
}

// AsReferenceGrant returns the same entries in Gateway API's type.
func (s KongReferenceGrantSpec) AsReferenceGrant() gatewayv1.ReferenceGrantSpec {
	var spec gatewayv1.ReferenceGrantSpec
	for _, from := range s.From {
		spec.From = append(spec.From, gatewayv1.ReferenceGrantFrom{Group: from.Group, Kind: from.Kind, Namespace: gatewayv1.Namespace(from.Namespace)})
	}
	for _, to := range s.To {
		spec.To = append(spec.To, gatewayv1.ReferenceGrantTo(to))
	}
	return spec
}
