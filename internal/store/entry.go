// Package store holds the Kubernetes objects that a translation reads. A Store collects them; a
// Snapshot is the indexed, read-only view, whose lookups across namespaces ask for a grant first.
package store

import (
	"cmp"
	"sync/atomic"
	"time"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kongrant/kongrant/pkg/grants"
)

// Ref names an object.
type Ref = grants.Ref

// Object is a typed Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Entry is one version of one object. Neither changes once stored: an edit makes a new Entry.
type Entry struct {
	Ref
	// Type is the registered kind.
	Type   *Kind
	Object Object
	// Defect is set if the object could not be read whole. Object then holds the parts that could.
	Defect *Defect
	// Newcomer marks an object that a change to files adds. It is newer than all others, with or without a timestamp.
	Newcomer bool

	// namespace keeps one copy of that text for all entries, which lookups then find in the processor's cache.
	namespace unique.Handle[string]
	created   time.Time
	derived   atomic.Pointer[derivation]
}

// Defect is what is wrong with an object's shape, such as a misspelt field or a wrong type.
type Defect struct {
	Field, Message string
}

// Item is an Entry with its object's real type. A lookup that finds nothing returns a nil Entry.
type Item[T Object] struct {
	*Entry
	Value T
}

// Annotations returns the object's annotations.
func (e *Entry) Annotations() map[string]string { return e.Object.GetAnnotations() }

// CompareAge orders entries oldest first, those with no timestamp last, and ties by namespace/name.
func CompareAge(a, b *Entry) int {
	switch aNew, bNew := a.created.IsZero(), b.created.IsZero(); {
	case a.Newcomer && !b.Newcomer:
		return 1
	case b.Newcomer && !a.Newcomer:
		return -1
	case aNew && !bNew:
		return 1
	case bNew && !aNew:
		return -1
	}
	if byTime := a.created.Compare(b.created); byTime != 0 {
		return byTime
	}
	if a.Namespace != b.Namespace {
		return cmp.Compare(a.Namespace, b.Namespace)
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

type derivation struct {
	result any
	next   *derivation
}

// Derive returns compute(e), working it out once for each version of an object. compute must read
// nothing but the entry, V must be a type that only this function yields, and callers share the
// result, so none may change it.
func Derive[V any](e *Entry, compute func(*Entry) V) *V {
	return DeriveWith(e, struct{}{}, func(e *Entry, _ struct{}) V { return compute(e) })
}

// DeriveWith is Derive for a function that also takes settings, of which there are only ever a few.
func DeriveWith[S comparable, V any](e *Entry, settings S, compute func(*Entry, S) V) *V {
	type result struct {
		derivation
		settings S
		value    V
	}
	for d := e.derived.Load(); d != nil; d = d.next {
		if r, ok := d.result.(*result); ok && r.settings == settings {
			return &r.value
		}
	}
	r := &result{settings: settings, value: compute(e, settings)}
	// A concurrent call may overwrite this one, which costs only a second computation.
	r.derivation = derivation{r, e.derived.Load()}
	e.derived.Store(&r.derivation)
	return &r.value
}

// AgesUnknown reports whether nothing tells which of two objects is the newer, as in plain files.
func AgesUnknown(a, b *Entry) bool {
	return a.Newcomer == b.Newcomer && a.Object.GetCreationTimestamp().Time.IsZero() && b.Object.GetCreationTimestamp().Time.IsZero()
}
