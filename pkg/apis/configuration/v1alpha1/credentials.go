package v1alpha1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// CredentialOwner holds the fields of every kind of credential.
type CredentialOwner struct {
	common.Entity `json:",inline"`
	ConsumerRef   common.LocalRef `json:"consumerRef"`
}

// Credential is a credential of any kind, as a Secret would hold it.
//
// +kubebuilder:object:generate=false
type Credential struct {
	// Type is the name of the plugin that reads it.
	Consumer, Type string
	Values         map[string]string
}

// CredentialObject is an object of one of the credential kinds.
//
// +kubebuilder:object:generate=false
type CredentialObject interface{ Credential() Credential }

// KongCredentialACL puts a consumer in an ACL group.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongCredentialACL struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongCredentialACLSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongCredentialACLList is a list of KongCredentialACL objects.
//
// +kubebuilder:object:root=true
type KongCredentialACLList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongCredentialACL `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongCredentialACL) OwnTags() []string { return o.Spec.Tags }

// KongCredentialACLSpec is what a KongCredentialACL declares.
type KongCredentialACLSpec struct {
	CredentialOwner `json:",inline"`
	Group           string `json:"group"`
}

// Credential implements CredentialObject.
func (o *KongCredentialACL) Credential() Credential {
	s := &o.Spec
	return Credential{Consumer: s.ConsumerRef.Name, Type: "acl", Values: map[string]string{"group": s.Group}}
}

// KongCredentialAPIKey is a key-auth credential.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongCredentialAPIKey struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongCredentialAPIKeySpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongCredentialAPIKeyList is a list of KongCredentialAPIKey objects.
//
// +kubebuilder:object:root=true
type KongCredentialAPIKeyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongCredentialAPIKey `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongCredentialAPIKey) OwnTags() []string { return o.Spec.Tags }

// KongCredentialAPIKeySpec is what a KongCredentialAPIKey declares.
type KongCredentialAPIKeySpec struct {
	CredentialOwner `json:",inline"`
	Key             string `json:"key"`
}

// Credential implements CredentialObject.
func (o *KongCredentialAPIKey) Credential() Credential {
	s := &o.Spec
	return Credential{Consumer: s.ConsumerRef.Name, Type: "key-auth", Values: map[string]string{"key": s.Key}}
}

// KongCredentialBasicAuth is a basic-auth credential.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongCredentialBasicAuth struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongCredentialBasicAuthSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongCredentialBasicAuthList is a list of KongCredentialBasicAuth objects.
//
// +kubebuilder:object:root=true
type KongCredentialBasicAuthList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongCredentialBasicAuth `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongCredentialBasicAuth) OwnTags() []string { return o.Spec.Tags }

// KongCredentialBasicAuthSpec is what a KongCredentialBasicAuth declares.
type KongCredentialBasicAuthSpec struct {
	CredentialOwner `json:",inline"`
	Username        string `json:"username"`
	Password        string `json:"password"`
}

// Credential implements CredentialObject.
func (o *KongCredentialBasicAuth) Credential() Credential {
	s := &o.Spec
	return Credential{Consumer: s.ConsumerRef.Name, Type: "basic-auth", Values: map[string]string{"username": s.Username, "password": s.Password}}
}

// KongCredentialHMAC is an hmac-auth credential.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongCredentialHMAC struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongCredentialHMACSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongCredentialHMACList is a list of KongCredentialHMAC objects.
//
// +kubebuilder:object:root=true
type KongCredentialHMACList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongCredentialHMAC `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongCredentialHMAC) OwnTags() []string { return o.Spec.Tags }

// KongCredentialHMACSpec is what a KongCredentialHMAC declares.
type KongCredentialHMACSpec struct {
	CredentialOwner `json:",inline"`
	ID              string `json:"id,omitempty"`
	Username        string `json:"username"`
	Secret          string `json:"secret,omitempty"`
}

// Credential implements CredentialObject.
func (o *KongCredentialHMAC) Credential() Credential {
	s := &o.Spec
	return Credential{Consumer: s.ConsumerRef.Name, Type: "hmac-auth", Values: map[string]string{"id": s.ID, "username": s.Username, "secret": s.Secret}}
}

// KongCredentialJWT is a jwt credential.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongCredentialJWT struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongCredentialJWTSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongCredentialJWTList is a list of KongCredentialJWT objects.
//
// +kubebuilder:object:root=true
type KongCredentialJWTList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongCredentialJWT `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongCredentialJWT) OwnTags() []string { return o.Spec.Tags }

// KongCredentialJWTSpec is what a KongCredentialJWT declares.
type KongCredentialJWTSpec struct {
	CredentialOwner `json:",inline"`
	ID              string `json:"id,omitempty"`
	Algorithm       string `json:"algorithm,omitempty"`
	Key             string `json:"key,omitempty"`
	RSAPublicKey    string `json:"rsa_public_key,omitempty"`
	Secret          string `json:"secret,omitempty"`
}

// Credential implements CredentialObject.
func (o *KongCredentialJWT) Credential() Credential {
	s := &o.Spec
	return Credential{Consumer: s.ConsumerRef.Name, Type: "jwt", Values: map[string]string{
		"id": s.ID, "algorithm": cmp.Or(s.Algorithm, "HS256"), "key": s.Key, "rsa_public_key": s.RSAPublicKey, "secret": s.Secret,
	}}
}
