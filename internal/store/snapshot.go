package store

import (
	"iter"
	"maps"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kongrant/kongrant/pkg/grants"
)

// Snapshot is one translation's read-only view of a Store. It records what is looked up.
type Snapshot struct {
	store *Store
	reads []read
	// whole and only are set in a view that Only made.
	whole *Snapshot
	only  map[*Kind][]*Entry
}

// Defective returns the entries that could not be read whole, unsupported ones too, in no order.
func (s *Snapshot) Defective() iter.Seq[*Entry] { return maps.Values(s.store.defective) }

// All yields the objects of this kind that matter by themselves, oldest first.
func (t Typed[T]) All(s *Snapshot) iter.Seq[Item[T]] {
	return func(yield func(Item[T]) bool) {
		for _, entry := range t.Listed(s) {
			if !yield(t.Item(entry)) {
				return
			}
		}
	}
}

// Count returns how many objects All yields.
func (k *Kind) Count(s *Snapshot) int { return len(k.Listed(s)) }

// Beside finds an object in the referrer's own namespace, or a cluster-scoped one.
func (t Typed[T]) Beside(s *Snapshot, referrer *Entry, name string) Item[T] {
	return t.Item(s.find(t.Kind, referrer.Namespace, name))
}

// ForAdministrator finds an object named by someone who speaks for the whole cluster, in a flag or
// in a cluster-scoped object. A namespaced referrer must use Beside or Follow.
func (t Typed[T]) ForAdministrator(s *Snapshot, namespace, name string) Item[T] {
	return t.Item(s.find(t.Kind, namespace, name))
}

// Link is a reference from a stored object to one that may be in another namespace.
type Link struct {
	From            *Entry
	Namespace, Name string
	// GatewayAPI marks the references that only a ReferenceGrant can permit.
	GatewayAPI bool
}

// Access is the outcome of following a Link.
type Access struct {
	grants.Reference
	Denied bool
	// Grant permitted the reference. It is nil within one namespace.
	Grant *grants.Grant
}

// Follow finds a link's target if it is in the referrer's namespace or a grant permits it. A denial
// looks the same whether or not the target exists.
func (t Typed[T]) Follow(s *Snapshot, link Link) (Item[T], Access) {
	access := Access{Reference: grants.Reference{From: link.From.Ref, To: t.Ref(link.Namespace, link.Name), GatewayAPI: link.GatewayAPI}}
	if link.Namespace != link.From.Namespace {
		question := access.Reference
		if t.Kind == KongPlugins.Kind {
			if plugin := KongPlugins.Item(s.store.tables[t.Kind].byName[objectKey{link.Namespace, link.Name}]); plugin.Entry != nil {
				question.PluginType = plugin.Value.PluginName
			}
		}
		if access.Grant = s.store.grants.index.Permitting(question); access.Grant == nil {
			access.Denied = true
			return Item[T]{}, access
		}
	}
	return t.Item(s.find(t.Kind, link.Namespace, link.Name)), access
}

// EndpointSlicesOf returns the slices of a Service that was looked up, oldest first.
func (s *Snapshot) EndpointSlicesOf(service *Entry) []Item[*discoveryv1.EndpointSlice] {
	entries := s.store.slices[objectKey{service.Namespace, service.Name}]
	items := make([]Item[*discoveryv1.EndpointSlice], len(entries))
	for i, entry := range entries {
		items[i] = EndpointSlices.Item(entry)
	}
	slices.SortFunc(items, func(a, b Item[*discoveryv1.EndpointSlice]) int { return CompareAge(a.Entry, b.Entry) })
	return items
}

func (s *Snapshot) find(kind *Kind, namespace, name string) *Entry {
	if !kind.Namespaced {
		namespace = ""
	}
	key := objectKey{namespace, name}
	if kind.matters != nil {
		whole := s.Whole()
		whole.reads = append(whole.reads, read{kind, key})
	}
	entry := s.store.tables[kind].byName[key]
	if entry == nil {
		s.Missed(kind.Ref(namespace, name))
	}
	return entry
}

// Missed notes that an object was looked for in vain. Only a caller with an index of its own needs it.
func (s *Snapshot) Missed(object Ref) {
	if s.store.OnMiss != nil {
		s.store.OnMiss(object)
	}
}

func groupKind(ref Ref) schema.GroupKind { return schema.GroupKind{Group: ref.Group, Kind: ref.Kind} }
