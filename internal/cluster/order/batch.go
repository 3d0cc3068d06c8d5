package order

import (
	"slices"
	"time"

	"github.com/kongrant/kongrant/internal/store"
)

// maxBatches bounds the work for many changes of one kind and namespace that arrive at once. Up to it, each change has a batch.
const maxBatches = 16

// batch is versions of one kind and namespace that are verified and admitted together.
type batch struct {
	kind      *store.Kind
	namespace string
	versions  []*version
	// serial is that of the last change to arrive before the batch was made.
	serial int
	since  time.Time
	// patient is false once the batch has stopped waiting for what is optional.
	patient bool

	step    step
	pending *pending
	// objects are those being read, and blockers their changes that were held when the reads ended.
	objects  needs[*node]
	blockers []blocker
}

// step is how far a batch has come. Collections are read first, since they may reveal objects. Reading those by name afterwards
// also shows that they were all in force, unchanged, at the moment when a collection lacked some other object.
type step int

const (
	readingCollections step = iota
	readingObjects
	verified
)

// pending counts the reads of one step that have not ended.
type pending struct{ required, optional int }

// add returns what to call when a read ends.
func (p *pending) add(optional bool) (done func()) {
	count := &p.required
	if optional {
		count = &p.optional
	}
	*count++
	return func() { *count-- }
}

// blocker is a change that may have been made before a batch's, and so must be admitted no later.
type blocker struct {
	node     *node
	serial   int
	optional bool
}

func (b *batch) nodes() (nodes []*node) {
	for _, v := range b.versions {
		if v.isLive() {
			nodes = append(nodes, v.node)
		}
	}
	return nodes
}

// isLive is false for a version that has been admitted or replaced.
func (v *version) isLive() bool {
	return v.node.hold != nil && (v.node.hold.verifying == v || v.node.hold.verified == v)
}

// plan starts to verify each held version that is not in a batch yet. An object has one verification at a time.
func (s *Sequencer) plan() {
	s.batches = slices.DeleteFunc(s.batches, func(b *batch) bool { return !slices.ContainsFunc(b.versions, (*version).isLive) })
	var groups needs[Selection]
	members := map[Selection][]*node{}
	for _, n := range s.held {
		if h := n.hold; h != nil && h.verifying == nil && h.seen > n.admittedSerial && (h.verified == nil || h.seen > h.verified.serial) {
			group := Selection{Kind: n.Kind, Namespace: n.Namespace}
			groups.add(group, false)
			members[group] = append(members[group], n)
		}
	}
	for _, group := range groups.members {
		for nodes := range slices.Chunk(members[group], (len(members[group])+maxBatches-1)/maxBatches) {
			b := &batch{kind: group.Kind, namespace: group.Namespace, serial: s.serial, since: time.Now()}
			for _, n := range nodes {
				n.hold.verifying = &version{n, n.seen, n.hold.seen, b}
				b.versions = append(b.versions, n.hold.verifying)
				if n.hold.since.Before(b.since) {
					b.since = n.hold.since
				}
			}
			s.batches = append(s.batches, b)
			s.readCollections(b)
		}
	}
}

func (s *Sequencer) readCollections(b *batch) {
	r := s.relatedTo(b)
	b.pending, b.patient = &pending{}, time.Since(b.since) < patience
	for _, collection := range r.collections.members {
		s.confirm(b, collection, r.collections.optional[collection])
	}
	for _, kind := range r.kinds.members {
		s.cluster.ConfirmIfBroken(kind, b.pending.add(false))
	}
}

func (s *Sequencer) readObjects(b *batch) {
	b.step, b.pending, b.objects = readingObjects, &pending{}, s.relatedTo(b).objects
	for _, n := range b.objects.members {
		// Every KongClusterPlugin has just been listed.
		if n.Kind != nil && (n.Kind != store.KongClusterPlugins.Kind || n.hold != nil) {
			s.confirm(b, n.Selection, b.objects.optional[n])
		}
	}
}

func (s *Sequencer) confirm(b *batch, selection Selection, optional bool) {
	if b.patient || !optional {
		s.cluster.Confirm(selection, b.pending.add(optional))
	}
}

// verify moves on the batches whose reads have ended, and reports whether there were any.
func (s *Sequencer) verify() (moved bool) {
	for _, b := range s.batches {
		b.patient = time.Since(b.since) < patience
		if b.step == verified || b.pending.required > 0 || b.patient && b.pending.optional > 0 {
			continue
		}
		if moved = true; b.step == readingCollections {
			s.readObjects(b)
			continue
		}
		for _, v := range b.versions {
			if h := v.node.hold; v.isLive() {
				h.verifying, h.verified = nil, v
				h.verifications++
			}
		}
		own := setOf(b.nodes())
		for _, n := range b.objects.members {
			// An overdue change has closed what it can, and need not hold up other namespaces.
			if optional := b.objects.optional[n]; n.hold != nil && !own[n] && (!optional || !n.hold.overdue) {
				b.blockers = append(b.blockers, blocker{n, n.hold.noticed, optional})
			}
		}
		b.step, b.objects = verified, needs[*node]{}
	}
	return moved
}

// admitVerified admits the largest set of verified batches that wait for nothing but each other.
func (s *Sequencer) admitVerified() (admitted bool) {
	ready := map[*batch]bool{}
	for _, b := range s.batches {
		ready[b] = b.step == verified
	}
	for shrunk := true; shrunk; {
		shrunk = false
		for _, b := range s.batches {
			if ready[b] && b.isBlocked(ready) {
				ready[b], shrunk = false, true
			}
		}
	}
	for _, b := range s.batches {
		for _, v := range b.versions {
			if ready[b] && v.isLive() {
				s.admit(v.node, v.entry, v.serial)
				admitted = true
			}
		}
	}
	return admitted
}

func (b *batch) isBlocked(ready map[*batch]bool) bool {
	for _, v := range b.versions {
		h := v.node.hold
		if h == nil {
			continue
		}
		// A version that was replaced may have relied on an object that came and went unseen. Only an object
		// that changes faster than it can be verified is let through so, once two rounds of reads have shown none.
		needed := h.noticed
		if h.overdue && h.verifications > 1 {
			needed = v.serial
		}
		if !(blocker{node: v.node, serial: needed}).isCleared(ready) {
			return true
		}
	}
	return slices.ContainsFunc(b.blockers, func(other blocker) bool { return (b.patient || !other.optional) && !other.isCleared(ready) })
}

func (b blocker) isCleared(ready map[*batch]bool) bool {
	if b.node.admittedSerial >= b.serial {
		return true
	}
	next := b.node.hold.verified
	return next != nil && next.serial >= b.serial && ready[next.batch]
}
