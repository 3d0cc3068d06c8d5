package store

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// GatewayConfigurations is Kong Operator's kind for the parameters of a GatewayClass.
var GatewayConfigurations = define[GatewayConfiguration](namespaced, "gateway-operator.konghq.com", "GatewayConfiguration",
	"v2beta1", "v1beta1", "v2alpha1", "v1alpha1").onDemand(never)

// GatewayConfiguration keeps its spec as text, for only a small part of that is understood.
type GatewayConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   runtime.RawExtension `json:"spec,omitzero"`
	Status runtime.RawExtension `json:"status,omitzero"`
}

// DeepCopyObject implements runtime.Object.
func (c *GatewayConfiguration) DeepCopyObject() runtime.Object {
	return &GatewayConfiguration{c.TypeMeta, *c.ObjectMeta.DeepCopy(), *c.Spec.DeepCopy(), *c.Status.DeepCopy()} //nolint:staticcheck // It names the part.
}
