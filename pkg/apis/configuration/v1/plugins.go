package v1

import (
	"github.com/kong/go-kong/kong"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// KongPlugin is the settings of a plugin.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong;kong-ingress-controller,shortName=kp
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
// +kubebuilder:printcolumn:name="Plugin-Type",type=string,JSONPath=`.plugin`
// +kubebuilder:validation:XValidation:rule="!has(self.configFrom) || !has(self.config)",message="configFrom cannot be used together with config"
// +kubebuilder:validation:XValidation:rule="!has(self.configFrom) || !has(self.configPatches)",message="configFrom cannot be used together with configPatches"
// +kubebuilder:validation:XValidation:rule="self.plugin == oldSelf.plugin",message="field plugin is immutable"
type KongPlugin struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// PluginName is the type of plugin.
	PluginName string `json:"plugin"`
	// +kubebuilder:validation:Type=object
	// +optional
	Config        apiextensionsv1.JSON `json:"config,omitzero"`
	ConfigFrom    *ConfigSource        `json:"configFrom,omitempty"`
	ConfigPatches []ConfigPatch        `json:"configPatches,omitempty"`
	Disabled      bool                 `json:"disabled,omitempty"`
	InstanceName  string               `json:"instance_name,omitempty"`
	Ordering      *kong.PluginOrdering `json:"ordering,omitempty"`
	// +kubebuilder:validation:items:Enum=http;https;grpc;grpcs;tcp;tls;udp;ws;wss
	Protocols []string `json:"protocols,omitempty"`
	Tags      []string `json:"tags,omitempty"`
	// ConsumerRef and RunOn have no effect on Kong 3.
	ConsumerRef string `json:"consumerRef,omitempty"`
	RunOn       string `json:"run_on,omitempty"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongPluginList is a list of KongPlugin objects.
//
// +kubebuilder:object:root=true
type KongPluginList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongPlugin `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongPlugin) OwnTags() []string { return o.Tags }

// KongClusterPlugin is the settings of a plugin that every namespace may use.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong;kong-ingress-controller,shortName=kcp,scope=Cluster
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
// +kubebuilder:printcolumn:name="Plugin-Type",type=string,JSONPath=`.plugin`
// +kubebuilder:validation:XValidation:rule="!has(self.configFrom) || !has(self.config)",message="configFrom cannot be used together with config"
// +kubebuilder:validation:XValidation:rule="!has(self.configFrom) || !has(self.configPatches)",message="configFrom cannot be used together with configPatches"
// +kubebuilder:validation:XValidation:rule="self.plugin == oldSelf.plugin",message="field plugin is immutable"
type KongClusterPlugin struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// PluginName is the type of plugin.
	PluginName string `json:"plugin"`
	// +kubebuilder:validation:Type=object
	// +optional
	Config        apiextensionsv1.JSON    `json:"config,omitzero"`
	ConfigFrom    *NamespacedConfigSource `json:"configFrom,omitempty"`
	ConfigPatches []NamespacedConfigPatch `json:"configPatches,omitempty"`
	Disabled      bool                    `json:"disabled,omitempty"`
	InstanceName  string                  `json:"instance_name,omitempty"`
	Ordering      *kong.PluginOrdering    `json:"ordering,omitempty"`
	// +kubebuilder:validation:items:Enum=http;https;grpc;grpcs;tcp;tls;udp;ws;wss
	Protocols []string `json:"protocols,omitempty"`
	Tags      []string `json:"tags,omitempty"`
	// ConsumerRef and RunOn have no effect on Kong 3.
	ConsumerRef string `json:"consumerRef,omitempty"`
	RunOn       string `json:"run_on,omitempty"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongClusterPluginList is a list of KongClusterPlugin objects.
//
// +kubebuilder:object:root=true
type KongClusterPluginList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongClusterPlugin `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongClusterPlugin) OwnTags() []string { return o.Tags }
