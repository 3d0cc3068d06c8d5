package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/adrg/strutil/metrics"
	"github.com/samber/lo"
	"golang.org/x/text/unicode/norm"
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
	ourGroup := gvk.Group == KongGroup || gvk.Group == gatewayv1.GroupName
	return nil, ourGroup || Meant(gvk) != nil
}

// Meant returns the kind that was probably meant by a gvk that no kind reads, or nil. One of our
// kinds, misspelt or under a wrong apiVersion, must not pass as an unrelated object.
func Meant(gvk schema.GroupVersionKind) *Kind {
	gvk.Kind = norm.NFKC.String(gvk.Kind) // An input method may have typed full-width letters.
	meant, _ := lo.Find(kinds, func(k *Kind) bool {
		if k.Group == gvk.Group {
			return metrics.NewLevenshtein().Distance(strings.ToLower(k.Kind), strings.ToLower(gvk.Kind)) <= 1
		}
		distinctive := strings.HasPrefix(k.Kind, "Kong") || k.Operator || k == ReferenceGrants.Kind
		return strings.EqualFold(k.Kind, gvk.Kind) && (distinctive || !strings.Contains(gvk.Group, "."))
	})
	return meant
}

// UnknownKind is the defect of an object whose gvk no kind reads.
func UnknownKind(gvk schema.GroupVersionKind) *Defect {
	defect := &Defect{Field: "kind", Message: fmt.Sprintf("kind %s of %s is not supported", gvk.Kind, gvk.GroupVersion())}
	if meant := Meant(gvk); meant != nil {
		defect.Message += fmt.Sprintf(": kongrant reads kind %s of %s", meant.Kind, meant.GroupVersion())
		if meant.Kind == gvk.Kind {
			defect.Field = "apiVersion"
		}
	}
	return defect
}

// Unsupported makes the entry for an object that concerns us and has no Kind.
func Unsupported(object *metav1.PartialObjectMetadata) *Entry {
	gvk := object.GroupVersionKind()
	entry := unsupported.Entry(object, UnknownKind(gvk))
	entry.Group, entry.Kind = gvk.Group, gvk.Kind
	return entry
}

// IsUnsupported reports whether Unsupported made the entry.
func (e *Entry) IsUnsupported() bool { return e.Type == unsupported }
