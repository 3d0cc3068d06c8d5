// Package v1alpha1 holds the kinds of konnect.konghq.com/v1alpha1 that entities refer to.
//
// +kubebuilder:object:generate=true
// +groupName=konnect.konghq.com
package v1alpha1
