// Package v1alpha1 holds the kinds of configuration.konghq.com/v1alpha1 that Kong's published Go
// module lacks, or in which it lacks fields.
//
// +kubebuilder:object:generate=true
// +groupName=configuration.konghq.com
package v1alpha1
