package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// KongService is a Kong service.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongServiceSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongServiceList is a list of KongService objects.
//
// +kubebuilder:object:root=true
type KongServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongService `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongService) OwnTags() []string { return o.Spec.Tags }

// KongServiceSpec is what a KongService declares.
type KongServiceSpec struct {
	common.Entity        `json:",inline"`
	ControlPlaneRef      *common.ControlPlaneRef `json:"controlPlaneRef,omitempty"`
	ClientCertificateRef *common.Ref             `json:"clientCertificateRef,omitempty"`
	CACertificateRefs    []common.Ref            `json:"caCertificateRefs,omitempty"`

	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// URL stands for Protocol, Host, Port and Path.
	URL            string  `json:"url,omitempty"`
	Protocol       *string `json:"protocol,omitempty"`
	Host           string  `json:"host,omitempty"`
	Port           *int    `json:"port,omitempty"`
	Path           *string `json:"path,omitempty"`
	Enabled        *bool   `json:"enabled,omitempty"`
	Retries        *int    `json:"retries,omitempty"`
	ConnectTimeout *int    `json:"connect_timeout,omitempty"`
	ReadTimeout    *int    `json:"read_timeout,omitempty"`
	WriteTimeout   *int    `json:"write_timeout,omitempty"`
	TLSVerify      *bool   `json:"tls_verify,omitempty"`
	TLSVerifyDepth *int    `json:"tls_verify_depth,omitempty"`
}
