// Package v1alpha2 holds the kinds of konnect.konghq.com/v1alpha2 that entities refer to.
//
// +kubebuilder:object:generate=true
// +groupName=konnect.konghq.com
package v1alpha2
