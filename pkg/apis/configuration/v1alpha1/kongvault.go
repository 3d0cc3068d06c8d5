package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// KongVault is a store of secrets that the gateway reads.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong;kong-ingress-controller,shortName=kv,scope=Cluster
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongVault struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongVaultSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongVaultList is a list of KongVault objects.
//
// +kubebuilder:object:root=true
type KongVaultList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongVault `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongVault) OwnTags() []string { return o.Spec.Tags }

// KongVaultSpec is what a KongVault declares.
type KongVaultSpec struct {
	common.Entity   `json:",inline"`
	ControlPlaneRef *common.ControlPlaneRef `json:"controlPlaneRef,omitempty"`
	// ConfigStoreRef supplies config.config_store_id to the backend konnect.
	ConfigStoreRef *ConfigStoreRef `json:"configStoreRef,omitempty"`
	// +kubebuilder:validation:MinLength=1
	Backend string `json:"backend"`
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="field prefix is immutable"
	Prefix      string `json:"prefix"`
	Description string `json:"description,omitempty"`
	// +optional
	Config apiextensionsv1.JSON `json:"config,omitzero"`
}

// ConfigStoreRef names a KonnectConfigStore, with its namespace.
type ConfigStoreRef struct {
	common.Ref `json:",inline"`
	// +kubebuilder:validation:Enum=KonnectConfigStore
	Kind string `json:"kind,omitempty"`
}
