package v1alpha2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// KonnectGatewayControlPlane is a control plane in Konnect.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="APIAuthResolvedRef",type=string,JSONPath=`.status.conditions[?(@.type=="APIAuthResolvedRef")].status`
// +kubebuilder:storageversion
type KonnectGatewayControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KonnectGatewayControlPlaneSpec `json:"spec"`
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

// KonnectGatewayControlPlaneSpec has the fields of both versions, so that neither needs converting.
type KonnectGatewayControlPlaneSpec struct {
	Konnect *Konnect `json:"konnect,omitempty"`
	// +kubebuilder:validation:Enum=Origin;Mirror
	Source  string            `json:"source,omitempty"`
	Mirror  *Mirror           `json:"mirror,omitempty"`
	Members []common.LocalRef `json:"members,omitempty"`

	CreateControlPlaneRequest *Creation `json:"createControlPlaneRequest,omitempty"`
	// Version v1alpha1 has these at the top.
	Creation `json:",inline"`
}

// Konnect says how to reach Konnect.
type Konnect struct {
	AuthRef common.Ref `json:"authRef"`
}

// Mirror names a control plane that exists already.
type Mirror struct {
	Konnect common.KonnectID `json:"konnect"`
}

// Creation is what Kong Operator creates a control plane from. It has no effect here.
type Creation struct {
	Name         string            `json:"name,omitempty"`
	Description  string            `json:"description,omitempty"`
	AuthType     string            `json:"auth_type,omitempty"`
	CloudGateway *bool             `json:"cloud_gateway,omitempty"`
	ClusterType  string            `json:"cluster_type,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	ProxyURLs    []ProxyURL        `json:"proxy_urls,omitempty"`
}

// ProxyURL is an address of a control plane's gateways.
type ProxyURL struct {
	Host     string `json:"host"`
	Port     int    `json:"port"`
	Protocol string `json:"protocol"`
}
