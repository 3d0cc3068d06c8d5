package store

import (
	"iter"
	"sync"
)

type read struct {
	kind *Kind
	key  objectKey
}

// Reads is the set of on-demand objects that a translation looked for, found or not. It tells a
// controller which changes it can ignore, and whose Secret data it must keep.
type Reads struct {
	list []read
	// set is built on first use, to keep that work out of the translation.
	set func() map[read]bool
}

// Reads returns what has been looked up so far.
func (s *Snapshot) Reads() Reads {
	list := s.Whole().reads
	return Reads{list, sync.OnceValue(func() map[read]bool {
		set := make(map[read]bool, len(list))
		for _, r := range list {
			set[r] = true
		}
		return set
	})}
}

// Of yields the objects of one kind that were looked for, some more than once.
func (r Reads) Of(kind *Kind) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for _, read := range r.list {
			if read.kind == kind && !yield(kind.Ref(read.key.namespace, read.key.name)) {
				return
			}
		}
	}
}

// Concern reports whether adding or removing the entry could change the translation.
func (r Reads) Concern(entry *Entry) bool {
	if entry.Defect != nil || entry.Type.Matters(entry.Object) {
		return true
	}
	if service, ok := serviceOf(entry); ok {
		return r.set()[read{Services.Kind, service}]
	}
	return r.set()[read{entry.Type, objectKey{entry.Namespace, entry.Name}}]
}
