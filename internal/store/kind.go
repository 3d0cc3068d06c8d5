package store

import (
	"reflect"
	"slices"
	"unique"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind describes a kind of object that the store can hold.
type Kind struct {
	// GroupVersionKind has the version whose Go type holds the objects, and which tags cite.
	schema.GroupVersionKind
	// Versions lists every version that decodes into that type, the preferred one first.
	Versions   []string
	Namespaced bool
	// New returns an empty object of the kind's Go type.
	New func() Object
	// Operator marks Kong Operator's own kinds, which a controller handles only when told to.
	Operator bool
	// ReadsStatusID marks the kinds whose status.id is an input of the translation.
	ReadsStatusID bool

	// matters tells which objects count although nothing refers to them. Nil means all.
	matters func(Object) bool
}

var (
	kinds       []*Kind
	kindsByName = map[schema.GroupKind]*Kind{}
	kindsByType = map[reflect.Type]*Kind{}
)

// Kinds returns every kind that a translation reads.
func Kinds() []*Kind { return slices.Clone(kinds) }

// KindNamed returns the registered kind, or nil.
func KindNamed(name schema.GroupKind) *Kind { return kindsByName[name] }

// KindOfRef returns the registered kind of the object that a Ref names, or nil.
func KindOfRef(ref Ref) *Kind { return kindsByName[schema.GroupKind{Group: ref.Group, Kind: ref.Kind}] }

// KindOf returns the registered kind of a typed object, or nil.
func KindOf(object Object) *Kind { return kindsByType[reflect.TypeOf(object)] }

// Ref names an object of this kind.
func (k *Kind) Ref(namespace, name string) Ref {
	if !k.Namespaced {
		namespace = ""
	}
	return Ref{Group: k.Group, Kind: k.Kind, Namespace: namespace, Name: name}
}

// Entry wraps an object of this kind, which nobody may change afterwards. defect is usually nil.
func (k *Kind) Entry(object Object, defect *Defect) *Entry {
	namespace := unique.Make(object.GetNamespace())
	return &Entry{
		Ref: k.Ref(namespace.Value(), object.GetName()), Type: k, Object: object, Defect: defect,
		namespace: namespace, created: object.GetCreationTimestamp().Time,
	}
}

// Matters reports whether a translation reads the object even if nothing refers to it.
func (k *Kind) Matters(object Object) bool { return k.matters == nil || k.matters(object) }

// Typed is a Kind whose lookups return T.
type Typed[T Object] struct{ *Kind }

type scope bool

const (
	namespaced    scope = true
	clusterScoped scope = false
)

func define[S any, T pointerTo[S]](scope scope, group, kind string, versions ...string) Typed[T] {
	k := &Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: group, Version: versions[0], Kind: kind},
		Versions:         versions,
		Namespaced:       bool(scope),
		New:              func() Object { return T(new(S)) },
	}
	kinds = append(kinds, k)
	kindsByName[k.GroupKind()] = k
	kindsByType[reflect.TypeFor[T]()] = k
	return Typed[T]{k}
}

// onDemand marks a kind whose objects count only when referred to, or when they pass the test.
func (t Typed[T]) onDemand(matters func(Object) bool) Typed[T] {
	t.matters = matters
	return t
}

func never(Object) bool { return false }

// Item gives an entry of this kind its type. A nil entry gives the zero Item.
func (t Typed[T]) Item(entry *Entry) Item[T] {
	if entry == nil {
		return Item[T]{}
	}
	return Item[T]{entry, entry.Object.(T)} //nolint:forcetypeassert // A table holds one type.
}
