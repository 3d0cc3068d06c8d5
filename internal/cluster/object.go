package cluster

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// decode gives an object that does not fit its Go type a Defect, so that it cannot stop the list
// of its kind. It fails only on metadata, which the API server has checked.
func (q Query) decode(raw jsontext.Value) (*store.Entry, error) {
	entry, err := q.decodeFields(raw)
	if err == nil && bytes.IndexByte(raw, cutMark) >= 0 {
		entry.Defect = &store.Defect{Message: fmt.Sprintf("it is nested deeper than the limit of %d levels", limits.Depth)}
	}
	return entry, err
}

func (q Query) decodeFields(raw jsontext.Value) (*store.Entry, error) {
	if !q.metadataOnly {
		if object := q.Kind.New(); json.Unmarshal(raw, object, lenient) == nil {
			return q.entry(object), nil
		}
	}
	metadata := &metav1.PartialObjectMetadata{}
	if err := json.Unmarshal(raw, metadata, lenient); err != nil {
		return nil, fmt.Errorf("read a %s: %w", q.Kind.Kind, err)
	}
	if q.metadataOnly {
		return q.entry(metadata), nil
	}
	// The file reader keeps what it can and names the field at fault.
	object, defect := q.Kind.New(), &store.Defect{Message: "it cannot be read"}
	whole := &runtime.Unknown{Raw: raw, ContentType: runtime.ContentTypeJSON}
	whole.SetGroupVersionKind(q.Kind.GroupVersionKind)
	if entries, err := manifest.FromObjects([]runtime.Object{whole}, nil, metav1.NamespaceDefault); err == nil && len(entries) == 1 {
		object, defect = entries[0].Object, entries[0].Defect
	}
	reflect.ValueOf(object).Elem().FieldByName("ObjectMeta").Set(reflect.ValueOf(metadata.ObjectMeta))
	entry := q.entry(object)
	entry.Defect = defect
	return entry, nil
}

// entry drops the large fields that no translation reads.
func (q Query) entry(decoded runtime.Object) *store.Entry {
	object := decoded.(store.Object) //nolint:forcetypeassert // Every item of a list or watch has metadata.
	object.GetObjectKind().SetGroupVersionKind(q.Kind.GroupVersionKind)
	object.SetManagedFields(nil)
	annotations := object.GetAnnotations()
	if delete(annotations, corev1.LastAppliedConfigAnnotation); len(annotations) == 0 {
		object.SetAnnotations(nil)
	}
	return q.Kind.Entry(object, nil)
}

// SameStatus compares the status of two objects of one kind.
func SameStatus(a, b store.Object) bool {
	return reflect.DeepEqual(store.StatusOf(a).Addr().Interface(), store.StatusOf(b).Addr().Interface())
}
