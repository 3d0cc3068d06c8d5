package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// The scopes of a binding.
const (
	OnlyTargets          = "OnlyTargets"
	GlobalInControlPlane = "GlobalInControlPlane"
)

// KongPluginBinding runs a plugin for the requests that have all of its targets.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongPluginBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongPluginBindingSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongPluginBindingList is a list of KongPluginBinding objects.
//
// +kubebuilder:object:root=true
type KongPluginBindingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongPluginBinding `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongPluginBinding) OwnTags() []string { return o.Spec.Tags }

// KongPluginBindingSpec is what a KongPluginBinding declares.
type KongPluginBindingSpec struct {
	common.Entity   `json:",inline"`
	ControlPlaneRef *common.ControlPlaneRef `json:"controlPlaneRef,omitempty"`
	PluginRef       PluginRef               `json:"pluginRef"`
	// +kubebuilder:validation:Enum=OnlyTargets;GlobalInControlPlane
	// +kubebuilder:default=OnlyTargets
	Scope   string          `json:"scope,omitempty"`
	Targets *BindingTargets `json:"targets,omitempty"`
}

// PluginRef names a plugin.
type PluginRef struct {
	common.Ref `json:",inline"`
	// +kubebuilder:validation:Enum=KongPlugin;KongClusterPlugin
	// +kubebuilder:default=KongPlugin
	Kind string `json:"kind,omitempty"`
}

// BindingTargets are objects in the binding's namespace.
type BindingTargets struct {
	RouteRef         *TargetRef       `json:"routeRef,omitempty"`
	ServiceRef       *TargetRef       `json:"serviceRef,omitempty"`
	ConsumerRef      *common.LocalRef `json:"consumerRef,omitempty"`
	ConsumerGroupRef *common.LocalRef `json:"consumerGroupRef,omitempty"`
}

// TargetRef names a route or a service.
type TargetRef struct {
	// Group is empty or "core" for a Service.
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}
