// Package v1alpha1 holds wire-compatible types for the kinds of configuration.konghq.com/v1alpha1
// that Kong's published Go module lacks.
//
// +kubebuilder:object:generate=true
// +groupName=configuration.konghq.com
package v1alpha1
