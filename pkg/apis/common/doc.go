// Package common holds the fields that several kinds share.
//
// +kubebuilder:object:generate=true
package common
