package common

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Ref names an object whose kind the field implies.
type Ref struct {
	Name string `json:"name"`
	// Namespace defaults to the referrer's. Another one needs a grant.
	Namespace string `json:"namespace,omitempty"`
}

// LocalRef names an object in the referrer's namespace.
type LocalRef struct {
	Name string `json:"name"`
}

// The types of ControlPlaneRef.
const (
	SelfManaged          = "kic"
	KonnectNamespacedRef = "konnectNamespacedRef"
)

// ControlPlaneRef says which gateway an entity is for.
type ControlPlaneRef struct {
	// +kubebuilder:validation:Enum=kic;konnectNamespacedRef
	// +kubebuilder:default=kic
	Type                 string `json:"type,omitempty"`
	KonnectNamespacedRef *Ref   `json:"konnectNamespacedRef,omitempty"`
}

// IsKonnect reports whether the reference, which may be nil, points away from the self-managed gateway.
func (r *ControlPlaneRef) IsKonnect() bool {
	return r != nil && (r.KonnectNamespacedRef != nil || r.Type != "" && r.Type != SelfManaged)
}

// Entity holds the fields of every kind that becomes a Kong entity.
type Entity struct {
	Tags []string `json:"tags,omitempty"`
	// Adopt asks Kong Operator to take over an entity in Konnect. It has no effect here.
	Adopt *Adopt `json:"adopt,omitempty"`
}

// Tagged is an object with a field for its entities' tags.
//
// +kubebuilder:object:generate=false
type Tagged interface{ OwnTags() []string }

// Adopt names an entity that exists in Konnect.
type Adopt struct {
	From    string     `json:"from"`
	Mode    string     `json:"mode,omitempty"`
	Konnect *KonnectID `json:"konnect,omitempty"`
}

// KonnectID is the id of something in Konnect.
type KonnectID struct {
	ID string `json:"id"`
}

// Status is the status of an entity.
type Status struct {
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Konnect is written by Kong Operator.
	Konnect *apiextensionsv1.JSON `json:"konnect,omitempty"`
}

// KonnectStatus is the status of something that exists in Konnect only. Kong Operator writes
// all but its conditions.
type KonnectStatus struct {
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	ID         string             `json:"id,omitempty"`

	// These are here so that writing the conditions keeps them.
	ClusterType        string                `json:"clusterType,omitempty"`
	ControlPlaneID     *apiextensionsv1.JSON `json:"controlPlaneID,omitempty"`
	Endpoints          *apiextensionsv1.JSON `json:"konnectEndpoints,omitempty"`
	ObservedGeneration int64                 `json:"observedGeneration,omitempty"`
	OrganizationID     string                `json:"organizationID,omitempty"`
	ServerURL          string                `json:"serverURL,omitempty"`
}
