package store

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// unsupported holds objects that are addressed to a Kong controller but that we cannot translate,
// so that each gets a finding.
var unsupported = &Kind{Namespaced: true}

// Resolve returns the kind that reads objects of gvk. Failing that, concerns tells whether they
// deserve an Unsupported entry; other objects are none of our business.
func Resolve(gvk schema.GroupVersionKind) (kind *Kind, concerns bool) {
	if kind = KindNamed(gvk.GroupKind()); kind != nil && slices.Contains(kind.Versions, gvk.Version) {
		return kind, true
	}
	ourGroup := gvk.Group == KongGroup || gvk.Group == gatewayv1.GroupName || gvk.Kind == "KongServiceFacade"
	// One of our kinds under a wrong apiVersion must not pass as an unrelated object.
	misaddressed := slices.ContainsFunc(kinds, func(k *Kind) bool {
		distinctive := strings.HasPrefix(k.Kind, "Kong") || k.Operator || k == ReferenceGrants.Kind
		return strings.EqualFold(k.Kind, gvk.Kind) && (distinctive || k.Group == gvk.Group || !strings.Contains(gvk.Group, "."))
	})
	return nil, ourGroup || misaddressed
}

// Unsupported makes the entry for an object that concerns us and has no Kind.
func Unsupported(object *metav1.PartialObjectMetadata) *Entry {
	gvk := object.GroupVersionKind()
	defect := &Defect{Field: "kind", Message: fmt.Sprintf("kind %s of %s is not supported", gvk.Kind, object.APIVersion)}
	for _, k := range kinds {
		if strings.EqualFold(k.Kind, gvk.Kind) {
			defect = &Defect{Field: "apiVersion", Message: fmt.Sprintf("%s: kongrant reads kind %s of %s", defect.Message, k.Kind, k.GroupVersion())}
		}
	}
	entry := unsupported.Entry(object, defect)
	entry.Group, entry.Kind = gvk.Group, gvk.Kind
	return entry
}

// IsUnsupported reports whether Unsupported made the entry.
func (e *Entry) IsUnsupported() bool { return e.Type == unsupported }
