package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/apis/konnect/v1alpha2"
)

// KonnectAPIAuthConfiguration is an address of Konnect and a token for it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="APIAuthValid",type=string,JSONPath=`.status.conditions[?(@.type=="APIAuthValid")].status`
type KonnectAPIAuthConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KonnectAPIAuthConfigurationSpec `json:"spec"`
	// +optional
	Status common.KonnectStatus `json:"status,omitzero"`
}

// KonnectAPIAuthConfigurationList is a list of KonnectAPIAuthConfiguration objects.
//
// +kubebuilder:object:root=true
type KonnectAPIAuthConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KonnectAPIAuthConfiguration `json:"items"`
}

// KonnectAPIAuthConfigurationSpec is what a KonnectAPIAuthConfiguration declares.
type KonnectAPIAuthConfigurationSpec struct {
	// +kubebuilder:validation:Enum=token;secretRef
	Type      string      `json:"type"`
	Token     string      `json:"token,omitempty"`
	SecretRef *common.Ref `json:"secretRef,omitempty"`
	// ServerURL is a host or an https URL.
	ServerURL string `json:"serverURL"`
}

// KonnectConfigStore is a store of secrets in Konnect.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="ControlPlaneRefValid",type=string,JSONPath=`.status.conditions[?(@.type=="ControlPlaneRefValid")].status`
type KonnectConfigStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec KonnectConfigStoreSpec `json:"spec,omitzero"`
	// +optional
	Status common.KonnectStatus `json:"status,omitzero"`
}

// KonnectConfigStoreList is a list of KonnectConfigStore objects.
//
// +kubebuilder:object:root=true
type KonnectConfigStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KonnectConfigStore `json:"items"`
}

// KonnectConfigStoreSpec is what a KonnectConfigStore declares.
type KonnectConfigStoreSpec struct {
	ControlPlaneRef StoreControlPlaneRef `json:"controlPlaneRef"`
	APISpec         *StoreCreation       `json:"apiSpec,omitempty"`
}

// StoreControlPlaneRef names a store's control plane.
type StoreControlPlaneRef struct {
	// +kubebuilder:validation:Enum=namespacedRef;konnectID
	Type          string      `json:"type"`
	NamespacedRef *common.Ref `json:"namespacedRef,omitempty"`
	KonnectID     string      `json:"konnectID,omitempty"`
}

// StoreCreation is what Kong Operator creates a store from. It has no effect here.
type StoreCreation struct {
	Name string `json:"name,omitempty"`
}

// KonnectGatewayControlPlane is the older version of v1alpha2.KonnectGatewayControlPlane.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="APIAuthResolvedRef",type=string,JSONPath=`.status.conditions[?(@.type=="APIAuthResolvedRef")].status`
// +kubebuilder:deprecatedversion
type KonnectGatewayControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec v1alpha2.KonnectGatewayControlPlaneSpec `json:"spec"`
	// +optional
	Status common.KonnectStatus `json:"status,omitzero"`
}

// KonnectGatewayControlPlaneList is a list of KonnectGatewayControlPlane objects.
//
// +kubebuilder:object:root=true
type KonnectGatewayControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KonnectGatewayControlPlane `json:"items"`
}
