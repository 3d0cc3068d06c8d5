package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// The sources of a certificate.
const (
	Inline     = "inline"
	FromSecret = "secretRef"
)

// KongCertificate is a certificate with its key, and optionally a second pair of another algorithm.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongCertificate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongCertificateSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongCertificateList is a list of KongCertificate objects.
//
// +kubebuilder:object:root=true
type KongCertificateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongCertificate `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongCertificate) OwnTags() []string { return o.Spec.Tags }

// KongCertificateSpec is what a KongCertificate declares.
type KongCertificateSpec struct {
	common.Entity   `json:",inline"`
	ControlPlaneRef *common.ControlPlaneRef `json:"controlPlaneRef,omitempty"`
	// +kubebuilder:validation:Enum=inline;secretRef
	// +kubebuilder:default=inline
	Type         string      `json:"type,omitempty"`
	SecretRef    *common.Ref `json:"secretRef,omitempty"`
	SecretRefAlt *common.Ref `json:"secretRefAlt,omitempty"`
	Cert         string      `json:"cert,omitempty"`
	Key          string      `json:"key,omitempty"`
	CertAlt      string      `json:"cert_alt,omitempty"`
	KeyAlt       string      `json:"key_alt,omitempty"`
}

// KongCACertificate is a certificate authority.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongCACertificate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongCACertificateSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongCACertificateList is a list of KongCACertificate objects.
//
// +kubebuilder:object:root=true
type KongCACertificateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongCACertificate `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongCACertificate) OwnTags() []string { return o.Spec.Tags }

// KongCACertificateSpec is what a KongCACertificate declares.
type KongCACertificateSpec struct {
	common.Entity   `json:",inline"`
	ControlPlaneRef *common.ControlPlaneRef `json:"controlPlaneRef,omitempty"`
	// +kubebuilder:validation:Enum=inline;secretRef
	// +kubebuilder:default=inline
	Type      string      `json:"type,omitempty"`
	SecretRef *common.Ref `json:"secretRef,omitempty"`
	Cert      string      `json:"cert,omitempty"`
}

// KongSNI has a certificate served for a server name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongSNI struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongSNISpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongSNIList is a list of KongSNI objects.
//
// +kubebuilder:object:root=true
type KongSNIList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongSNI `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongSNI) OwnTags() []string { return o.Spec.Tags }

// KongSNISpec is what a KongSNI declares.
type KongSNISpec struct {
	common.Entity  `json:",inline"`
	CertificateRef common.Ref `json:"certificateRef"`
	Name           string     `json:"name"`
}
