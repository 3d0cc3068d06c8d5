package store

import (
	"slices"
	"sync"
)

// Topic is a heading under which an Index files entries.
type Topic struct {
	Heading string
	Ref
}

// Index lets a translation find its part of a large store without going through all of it.
type Index struct {
	// Topics must read nothing but the entry.
	Topics func(*Entry) []Topic
}

// files holds, for each Index that has been used, the entries of each topic, oldest first.
type files struct {
	// mu is for the snapshots that are read side by side, of which the first builds the index.
	mu      sync.Mutex
	byIndex map[*Index]map[Topic][]*Entry
}

func (s *Store) filesOf(index *Index) map[Topic][]*Entry {
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	if s.files.byIndex[index] == nil {
		filed := map[Topic][]*Entry{}
		for entry := range s.Entries() {
			for _, topic := range index.topicsOf(entry) {
				filed[topic] = append(filed[topic], entry)
			}
		}
		for _, entries := range filed {
			slices.SortFunc(entries, CompareAge)
		}
		s.files.byIndex[index] = filed
	}
	return s.files.byIndex[index]
}

func (x *Index) topicsOf(entry *Entry) []Topic {
	if entry.IsUnsupported() {
		return nil
	}
	return x.Topics(entry)
}

func (f *files) add(entry *Entry) {
	for index, filed := range f.byIndex {
		for _, topic := range index.topicsOf(entry) {
			place, _ := slices.BinarySearchFunc(filed[topic], entry, CompareAge)
			filed[topic] = slices.Insert(filed[topic], place, entry)
		}
	}
}

func (f *files) remove(entry *Entry) {
	for index, filed := range f.byIndex {
		for _, topic := range index.topicsOf(entry) {
			if filed[topic] = slices.DeleteFunc(filed[topic], func(e *Entry) bool { return e == entry }); len(filed[topic]) == 0 {
				delete(filed, topic)
			}
		}
	}
}

// Part returns a view that lists only what is added with With. It records every lookup, so its Reads
// concern no object that the translation has not asked for, by name or by topic.
func (s *Snapshot) Part(index *Index) *Snapshot {
	return &Snapshot{store: s.store, lookups: &lookups{index: index}, only: map[*Kind][]*Entry{}}
}

func (s *Snapshot) isPart() bool { return s.lookups.index != nil }

// With returns a part that lists some more entries.
func (s *Snapshot) With(entries []*Entry) *Snapshot {
	entries = slices.Clone(entries)
	for _, listed := range s.only {
		entries = append(entries, listed...)
	}
	slices.SortFunc(entries, CompareAge)
	return s.Only(slices.Compact(entries))
}

// Filed returns the entries of a topic in a part's index, oldest first. The slice is shared.
func (s *Snapshot) Filed(topic Topic) []*Entry {
	s.lookups.topics = append(s.lookups.topics, topicRead{topic, nil})
	return slices.Clip(s.store.filesOf(s.lookups.index)[topic])
}

// FirstFiled returns the oldest entry of a topic that passes a test, or nil. Newer ones do not count as read.
func (s *Snapshot) FirstFiled(topic Topic, test func(*Entry) bool) (first *Entry) {
	entries := s.store.filesOf(s.lookups.index)[topic]
	if i := slices.IndexFunc(entries, test); i >= 0 {
		first = entries[i]
	}
	s.lookups.topics = append(s.lookups.topics, topicRead{topic, first})
	return first
}

// topicRead says that a topic was read up to an entry, or with nil to its end.
type topicRead struct {
	Topic
	last *Entry
}

// crossing is a question to the grants in one namespace about another.
type crossing struct{ from, to string }

// concernOfPart returns Reads.Concern for the objects that a part has not looked up by name.
func concernOfPart(done lookups) func(*Entry) bool {
	lastRead := make(map[Topic]*Entry, len(done.topics))
	for _, read := range done.topics {
		if last, known := lastRead[read.Topic]; !known || last != nil && (read.last == nil || CompareAge(read.last, last) > 0) {
			lastRead[read.Topic] = read.last
		}
	}
	crossed := map[crossing]bool{}
	for _, c := range done.crossings {
		crossed[c] = true
	}
	index := done.index
	return func(entry *Entry) bool {
		if entry.Type.IsGrant() {
			for _, from := range Derive(entry, ReadGrant).From {
				if crossed[crossing{from.Namespace, entry.Namespace}] {
					return true
				}
			}
		}
		return slices.ContainsFunc(index.topicsOf(entry), func(topic Topic) bool {
			last, read := lastRead[topic]
			return read && (last == nil || CompareAge(entry, last) <= 0)
		})
	}
}
