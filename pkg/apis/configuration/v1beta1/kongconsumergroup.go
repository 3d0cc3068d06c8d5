package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// KongConsumerGroup is a set of consumers.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong;kong-ingress-controller,shortName=kcg
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongConsumerGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec KongConsumerGroupSpec `json:"spec,omitzero"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongConsumerGroupList is a list of KongConsumerGroup objects.
//
// +kubebuilder:object:root=true
type KongConsumerGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongConsumerGroup `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongConsumerGroup) OwnTags() []string { return o.Spec.Tags }

// KongConsumerGroupSpec is what a KongConsumerGroup declares.
type KongConsumerGroupSpec struct {
	common.Entity   `json:",inline"`
	ControlPlaneRef *common.ControlPlaneRef `json:"controlPlaneRef,omitempty"`
	// Name is the group's name in a Konnect control plane.
	Name string `json:"name,omitempty"`
}
