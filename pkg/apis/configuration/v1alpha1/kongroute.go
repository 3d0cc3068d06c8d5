package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// KongRoute is a Kong route. With no controlPlaneRef, it belongs to its service's control plane.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongRoute struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongRouteSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongRouteList is a list of KongRoute objects.
//
// +kubebuilder:object:root=true
type KongRouteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongRoute `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongRoute) OwnTags() []string { return o.Spec.Tags }

// KongRouteSpec is what a KongRoute declares.
type KongRouteSpec struct {
	common.Entity   `json:",inline"`
	ControlPlaneRef *common.ControlPlaneRef `json:"controlPlaneRef,omitempty"`
	ServiceRef      *ServiceRef             `json:"serviceRef,omitempty"`

	ID           string              `json:"id,omitempty"`
	Name         string              `json:"name,omitempty"`
	Protocols    []string            `json:"protocols,omitempty"`
	Hosts        []string            `json:"hosts,omitempty"`
	Paths        []string            `json:"paths,omitempty"`
	Methods      []string            `json:"methods,omitempty"`
	Headers      map[string][]string `json:"headers,omitempty"`
	SNIs         []string            `json:"snis,omitempty"`
	Sources      []Endpoint          `json:"sources,omitempty"`
	Destinations []Endpoint          `json:"destinations,omitempty"`

	HTTPSRedirectStatusCode *int    `json:"https_redirect_status_code,omitempty"`
	PathHandling            *string `json:"path_handling,omitempty"`
	PreserveHost            *bool   `json:"preserve_host,omitempty"`
	RegexPriority           *int    `json:"regex_priority,omitempty"`
	RequestBuffering        *bool   `json:"request_buffering,omitempty"`
	ResponseBuffering       *bool   `json:"response_buffering,omitempty"`
	StripPath               *bool   `json:"strip_path,omitempty"`
}

// ServiceRef names a KongService.
type ServiceRef struct {
	// +kubebuilder:validation:Enum=namespacedRef
	Type          string      `json:"type,omitempty"`
	NamespacedRef *common.Ref `json:"namespacedRef,omitempty"`
}

// Endpoint is one end of a connection.
type Endpoint struct {
	// IP is an address or a CIDR range.
	IP   *string `json:"ip,omitempty"`
	Port *int    `json:"port,omitempty"`
}
