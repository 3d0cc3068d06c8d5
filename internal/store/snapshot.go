package store

import (
	"iter"
	"maps"
	"slices"

	"github.com/kongrant/kongrant/pkg/grants"
)

// Snapshot is one translation's read-only view of a Store. It records what is looked up.
type Snapshot struct {
	store   *Store
	lookups *lookups
	// only is set in a view that Only made.
	only map[*Kind][]*Entry
}

// Defective returns the entries that could not be read whole, unsupported ones too, in no order. A part has those that it lists.
func (s *Snapshot) Defective() iter.Seq[*Entry] {
	if !s.isPart() {
		return maps.Values(s.store.defective)
	}
	return slices.Values(slices.DeleteFunc(slices.Concat(slices.Collect(maps.Values(s.only))...), func(entry *Entry) bool { return entry.Defect == nil }))
}

// All yields the objects of this kind that matter by themselves, oldest first.
func (t Typed[T]) All(s *Snapshot) iter.Seq[Item[T]] { return t.Items(t.Listed(s)) }

// Items gives entries of this kind their type.
func (t Typed[T]) Items(entries []*Entry) iter.Seq[Item[T]] {
	return func(yield func(Item[T]) bool) {
		for _, entry := range entries {
			if !yield(t.Item(entry)) {
				return
			}
		}
	}
}

// Count returns how many objects All yields.
func (k *Kind) Count(s *Snapshot) int { return len(k.Listed(s)) }

// GetLocal finds an object in the referrer's own namespace, or a cluster-scoped one.
func (t Typed[T]) GetLocal(s *Snapshot, referrer *Entry, name string) Item[T] {
	return t.Item(s.find(t.Kind, referrer.Namespace, name))
}

// ForAdministrator finds an object named by someone who speaks for the whole cluster, in a flag or
// in a cluster-scoped object. A namespaced referrer must use GetLocal or Follow.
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
		if s.isPart() {
			s.lookups.crossings = append(s.lookups.crossings, crossing{link.From.Namespace, link.Namespace})
		}
		if t.Kind == KongPlugins.Kind {
			if plugin := KongPlugins.Item(s.store.tables[t.Kind].byName[objectKey{link.Namespace, link.Name}]); plugin.Entry != nil {
				question.PluginType = plugin.Value.PluginName
			}
			if s.isPart() {
				s.find(t.Kind, link.Namespace, link.Name) // Its type can turn a denial into a permission.
			}
		}
		if access.Grant = s.store.grants.index.Permitting(question); access.Grant == nil {
			access.Denied = true
			return Item[T]{}, access
		}
	}
	return t.Item(s.find(t.Kind, link.Namespace, link.Name)), access
}

// EndpointSlicesOf returns the slices of a Service that was looked up, in no order. The list is shared.
func (s *Snapshot) EndpointSlicesOf(service *Entry) []*Entry {
	return s.store.slices[objectKey{service.Namespace, service.Name}]
}

func (s *Snapshot) find(kind *Kind, namespace, name string) *Entry {
	if !kind.Namespaced {
		namespace = ""
	}
	entry := s.store.tables[kind].byName[objectKey{namespace, name}]
	if entry == nil {
		s.Missed(kind.Ref(namespace, name))
	} else if kind.matters != nil || s.isPart() {
		s.lookups.found = append(s.lookups.found, entry)
	}
	return entry
}
