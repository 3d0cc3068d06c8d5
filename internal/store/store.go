package store

import (
	"iter"
	"maps"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
)

// Store collects objects. It is not safe for concurrent use, and a change ends the life of every
// Snapshot taken before it. Snapshots of an unchanged Store may be read side by side.
type Store struct {
	tables map[*Kind]*table
	// slices holds each Service's EndpointSlices.
	slices    map[objectKey][]*Entry
	defective map[Ref]*Entry
	// grants is nil when a grant has changed since the last Snapshot.
	grants *grantSet
	files  files
}

type objectKey struct{ namespace, name string }

type table struct {
	byName map[objectKey]*Entry
	// listed holds the entries that matter by themselves, oldest first once settled.
	listed []*Entry
	// removed holds what is still in listed and no longer in byName.
	removed map[*Entry]bool
	settled bool
}

// New returns a store that holds the entries.
func New(entries ...*Entry) *Store {
	s := &Store{tables: map[*Kind]*table{}, slices: map[objectKey][]*Entry{}, defective: map[Ref]*Entry{}}
	s.files.byIndex = map[*Index]map[Topic][]*Entry{}
	for _, kind := range kinds {
		s.tables[kind] = &table{byName: map[objectKey]*Entry{}, removed: map[*Entry]bool{}}
	}
	for _, entry := range entries {
		s.Put(entry)
	}
	return s
}

// Put adds an entry and returns the one that it replaces, if any.
func (s *Store) Put(entry *Entry) (old *Entry) {
	if entry.IsUnsupported() {
		// It may share its Ref with a real object, which it must not displace.
		old, s.defective[entry.Ref] = s.defective[entry.Ref], entry
		return old
	}
	old = s.Delete(entry.Ref)
	if entry.Object.GetDeletionTimestamp() != nil {
		// A finalizer must not keep a deleted grant or plugin in effect.
		return old
	}
	if entry.Defect != nil {
		s.defective[entry.Ref] = entry
	}
	t := s.tables[entry.Type]
	t.byName[objectKey{entry.Namespace, entry.Name}] = entry
	if t.removed[entry] {
		delete(t.removed, entry)
	} else if entry.Type.Matters(entry.Object) {
		t.listed, t.settled = append(t.listed, entry), false
	}
	if service, ok := serviceOf(entry); ok {
		s.slices[service] = append(s.slices[service], entry)
	}
	if entry.Type.IsGrant() {
		s.grants = nil
	}
	s.files.add(entry)
	return old
}

// Delete removes an object and returns its entry, if it had one.
func (s *Store) Delete(ref Ref) *Entry {
	entry := s.Get(ref)
	if entry == nil {
		if KindOfRef(ref) == nil {
			entry = s.defective[ref]
			delete(s.defective, ref)
		}
		return entry
	}
	if entry.Defect != nil {
		delete(s.defective, ref)
	}
	t := s.tables[entry.Type]
	delete(t.byName, objectKey{ref.Namespace, ref.Name})
	if entry.Type.Matters(entry.Object) {
		t.removed[entry], t.settled = true, false
	}
	if service, ok := serviceOf(entry); ok {
		if s.slices[service] = slices.DeleteFunc(s.slices[service], func(e *Entry) bool { return e == entry }); len(s.slices[service]) == 0 {
			delete(s.slices, service)
		}
	}
	if entry.Type.IsGrant() {
		s.grants = nil
	}
	s.files.remove(entry)
	return entry
}

// Get returns an object's entry, or nil. It is for the store's owner: a translation has only a
// Snapshot, and so cannot skip a grant this way.
func (s *Store) Get(ref Ref) *Entry {
	if t := s.tables[KindOfRef(ref)]; t != nil {
		return t.byName[objectKey{ref.Namespace, ref.Name}]
	}
	return nil
}

// Entries yields every entry, in no particular order.
func (s *Store) Entries() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, t := range s.tables {
			for entry := range maps.Values(t.byName) {
				if !yield(entry) {
					return
				}
			}
		}
		for _, entry := range s.defective {
			if entry.IsUnsupported() && !yield(entry) {
				return
			}
		}
	}
}

// Snapshot brings the indexes up to date and returns a view for one translation.
func (s *Store) Snapshot() *Snapshot {
	for _, t := range s.tables {
		t.settle()
	}
	if s.grants == nil {
		s.grants = newGrantSet(s.tables[ReferenceGrants.Kind].listed, s.tables[KongReferenceGrants.Kind].listed)
	}
	return &Snapshot{store: s, lookups: &lookups{}}
}

func (t *table) settle() {
	if t.settled {
		return
	}
	if len(t.removed) > 0 {
		t.listed = slices.DeleteFunc(t.listed, func(e *Entry) bool { return t.removed[e] })
		clear(t.removed)
	}
	slices.SortFunc(t.listed, CompareAge)
	t.settled = true
}

// serviceOf returns the Service that an EndpointSlice belongs to.
func serviceOf(entry *Entry) (objectKey, bool) {
	if entry.Type != EndpointSlices.Kind {
		return objectKey{}, false
	}
	return objectKey{entry.Namespace, entry.Object.GetLabels()[discoveryv1.LabelServiceName]}, true
}
