package kongstate

import (
	"cmp"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/store"
)

// InternalTag marks the entities that no object asked for.
const InternalTag = "kongrant-internal"

// OwnerOf returns the object that an entity's tags name, or a nil kind. The first tag of each sort counts,
// since an object's own tags come after.
func OwnerOf(tags []string) (*store.Kind, store.Ref, types.UID) {
	value := func(prefix string) string {
		tag, _ := lo.Find(tags, func(tag string) bool { return strings.HasPrefix(tag, prefix) })
		return strings.TrimPrefix(tag, prefix)
	}
	// A kind of the core group has no group tag, so one that follows must be the object's own.
	kind := cmp.Or(store.KindNamed(schema.GroupKind{Kind: value("k8s-kind:")}),
		store.KindNamed(schema.GroupKind{Group: value("k8s-group:"), Kind: value("k8s-kind:")}))
	if kind == nil {
		return nil, store.Ref{}, ""
	}
	return kind, kind.Ref(value("k8s-namespace:"), value("k8s-name:")), types.UID(value("k8s-uid:"))
}
