package store

import (
	"slices"

	"github.com/samber/lo"
)

// Only returns a view in which All yields none but the given entries. Lookups by name, grants and
// the record of reads are those of the whole snapshot.
func (s *Snapshot) Only(entries []*Entry) *Snapshot {
	only := lo.GroupBy(slices.SortedFunc(slices.Values(entries), CompareAge), func(e *Entry) *Kind { return e.Type })
	return &Snapshot{store: s.store, lookups: s.lookups, only: only}
}

// Whole returns the snapshot that a view was made from. A part stays a part.
func (s *Snapshot) Whole() *Snapshot {
	if s.isPart() {
		return s
	}
	return &Snapshot{store: s.store, lookups: s.lookups}
}

// Listed returns the entries that All yields. The slice is shared.
func (k *Kind) Listed(s *Snapshot) []*Entry {
	if s.only != nil {
		return s.only[k]
	}
	return s.store.tables[k].listed
}
