// Package v1 holds the kinds of configuration.konghq.com/v1, with the fields that Kong Operator
// adds to those of Kong's published Go module.
//
// +kubebuilder:object:generate=true
// +groupName=configuration.konghq.com
package v1
