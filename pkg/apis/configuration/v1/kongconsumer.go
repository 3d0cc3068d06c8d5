package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// KongConsumer is a caller of the gateway.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong;kong-ingress-controller,shortName=kc
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
// +kubebuilder:printcolumn:name="Username",type=string,JSONPath=`.username`
// +kubebuilder:validation:XValidation:rule="has(self.username) || has(self.custom_id)",message="a consumer needs a username or a custom_id"
type KongConsumer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Username string `json:"username,omitempty"`
	CustomID string `json:"custom_id,omitempty"`
	// Credentials names Secrets in the consumer's namespace.
	// +listType=set
	Credentials []string `json:"credentials,omitempty"`
	// +listType=set
	ConsumerGroups []string `json:"consumerGroups,omitempty"`

	// +optional
	Spec KongConsumerSpec `json:"spec,omitzero"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongConsumerList is a list of KongConsumer objects.
//
// +kubebuilder:object:root=true
type KongConsumerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongConsumer `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongConsumer) OwnTags() []string { return o.Spec.Tags }

// KongConsumerSpec is what a KongConsumer declares.
type KongConsumerSpec struct {
	common.Entity   `json:",inline"`
	ControlPlaneRef *common.ControlPlaneRef `json:"controlPlaneRef,omitempty"`
}
