package store

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
)

// Only returns a view in which All yields none but the given entries. Lookups by name, grants and
// the record of reads are those of the whole snapshot.
func (s *Snapshot) Only(entries []*Entry) *Snapshot {
	only := lo.GroupBy(slices.SortedFunc(slices.Values(entries), CompareAge), func(e *Entry) *Kind { return e.Type })
	return &Snapshot{store: s.store, whole: s.Whole(), only: only}
}

// Whole returns the snapshot that a view was made from, or the snapshot itself.
func (s *Snapshot) Whole() *Snapshot { return cmp.Or(s.whole, s) }

// Listed returns the entries that All yields. The slice is shared.
func (k *Kind) Listed(s *Snapshot) []*Entry {
	if s.whole != nil {
		return s.only[k]
	}
	return s.store.tables[k].listed
}
