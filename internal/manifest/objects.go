package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kongrant/kongrant/internal/store"
)

var buffers = sync.Pool{New: func() any { return &bytes.Buffer{} }}

// FromObjects reads typed or unstructured objects, and lists of them, exactly as Load would read
// their JSON. It neither changes nor keeps them. typer, which may be nil, names the kind of a typed
// object that does not state its own and is not of a type that the store holds.
func FromObjects(objects []runtime.Object, typer runtime.ObjectTyper, defaultNamespace string, observers ...Observer) ([]*store.Entry, error) {
	r, err := newReader(defaultNamespace, observers...)
	if err != nil {
		return nil, err
	}
	chunks := make([]*chunk, len(objects))
	err = inParallel(len(objects), func(i int) error {
		c := &chunk{file: fmt.Sprintf("objects[%d]", i), inMemory: true}
		chunks[i] = c
		if value := reflect.ValueOf(objects[i]); !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil() {
			return c.errorf(0, "the object is nil")
		}
		if c.implied = kindOfObject(objects[i], typer); c.implied.Kind == "" {
			return c.errorf(0, "the %T has no kind: set its apiVersion and kind", objects[i])
		}
		text := buffers.Get().(*bytes.Buffer) //nolint:forcetypeassert // The pool holds one type.
		defer buffers.Put(text)
		if text.Reset(); json.NewEncoder(text).Encode(objects[i]) != nil {
			// The encoder's own error might quote a value.
			return c.errorf(0, "the %s cannot be written as JSON", c.implied.Kind)
		}
		c.text = bytes.TrimSpace(text.Bytes())
		defer func() { c.text = nil }()
		return r.read(c)
	})
	if err != nil {
		return nil, err
	}
	set, err := withoutClashes(collect(chunks))
	if err != nil {
		return nil, err
	}
	return set.Entries, nil
}

func kindOfObject(object runtime.Object, typer runtime.ObjectTyper) schema.GroupVersionKind {
	if typed, ok := object.(store.Object); ok && store.KindOf(typed) != nil {
		return store.KindOf(typed).GroupVersionKind
	}
	gvk := object.GetObjectKind().GroupVersionKind()
	if gvk.Kind == "" && typer != nil {
		if kinds, _, err := typer.ObjectKinds(object); err == nil {
			return kinds[0]
		}
	}
	return gvk
}
