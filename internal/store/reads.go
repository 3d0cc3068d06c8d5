package store

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/samber/lo"
)

// lookups is what a Snapshot has been asked for.
type lookups struct {
	// found holds only the kinds whose objects do not all matter by themselves, unless the view is a part.
	found  []*Entry
	missed []Ref
	// addresses holds those that NamespacesAt was asked about.
	addresses []Topic

	// These are set only for a part.
	index     *Index
	topics    []topicRead
	crossings []crossing
}

// Reads is what a translation looked for. It tells a controller which changes it can ignore, and
// whose Secret data it must fetch and keep.
type Reads struct {
	// Missed lists the objects that were looked for in vain, some more than once.
	Missed []Ref
	// sought is built on first use, to keep that work out of the translation.
	// It holds hashes, in order. A collision would only cost a translation.
	sought    func() []uint64
	addresses map[Topic]struct{}
	// ofPart is set if the view was a part.
	ofPart func(*Entry) bool
}

var readSeed = maphash.MakeSeed()

func hashRead(kind *Kind, key objectKey) uint64 {
	return maphash.Comparable(readSeed, lo.T2(kind, key))
}

// Reads returns what has been looked up so far.
func (s *Snapshot) Reads() Reads {
	done := *s.lookups
	reads := Reads{Missed: slices.Clip(done.missed), addresses: lo.Keyify(done.addresses), sought: sync.OnceValue(func() []uint64 {
		sought := make([]uint64, 0, len(done.found)+len(done.missed))
		for _, entry := range done.found {
			sought = append(sought, hashRead(entry.Type, objectKey{entry.Namespace, entry.Name}))
		}
		for _, ref := range done.missed {
			sought = append(sought, hashRead(KindOfRef(ref), objectKey{ref.Namespace, ref.Name}))
		}
		slices.Sort(sought)
		return sought
	})}
	if s.isPart() {
		reads.ofPart = concernOfPart(done)
	}
	return reads
}

// Missed notes that an object was looked for in vain. Only a caller with an index of its own needs it.
func (s *Snapshot) Missed(object Ref) { s.lookups.missed = append(s.lookups.missed, object) }

// Branch returns the same view for another goroutine. Once that is done, merge counts its lookups as s's.
func (s *Snapshot) Branch() (branch *Snapshot, merge func()) {
	branch = &Snapshot{s.store, &lookups{index: s.lookups.index}, s.only}
	return branch, func() {
		s.lookups.found = append(s.lookups.found, branch.lookups.found...)
		s.lookups.missed = append(s.lookups.missed, branch.lookups.missed...)
		s.lookups.addresses = append(s.lookups.addresses, branch.lookups.addresses...)
		s.lookups.topics = append(s.lookups.topics, branch.lookups.topics...)
		s.lookups.crossings = append(s.lookups.crossings, branch.lookups.crossings...)
	}
}

// Concern reports whether adding or removing the entry could change the translation.
func (r Reads) Concern(entry *Entry) bool {
	if r.ofPart != nil && r.ofPart(entry) || r.ofPart == nil && (entry.Defect != nil || entry.Type.Matters(entry.Object)) {
		return true
	}
	if len(r.addresses) > 0 && slices.ContainsFunc(byAddress.topicsOf(entry), func(address Topic) bool { return lo.HasKey(r.addresses, address) }) {
		return true
	}
	read := hashRead(entry.Type, objectKey{entry.Namespace, entry.Name})
	if service, ok := serviceOf(entry); ok {
		read = hashRead(Services.Kind, service)
	}
	_, sought := slices.BinarySearch(r.sought(), read)
	return sought
}
