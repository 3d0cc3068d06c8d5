package order

import (
	"slices"
	"time"

	"github.com/kongrant/kongrant/internal/store"
)

// maxBatches bounds the work for many changes of one kind and namespace that arrive at once. Up to it, each change has a batch.
const maxBatches = 16

const slowStep = 250 * time.Millisecond

// batch is versions of one kind and namespace that are verified and admitted together.
type batch struct {
	kind      *store.Kind
	namespace string
	versions  []*version
	// serial is that of the last change to arrive before the batch was made.
	serial int

	step      step
	stepBegan time.Time
	// pending holds the reads of this step that have not ended.
	pending map[Selection]need
	objects needs[*node]
	// blockers are the changes to those objects that were held when the last read ended.
	blockers []blocker

	// patientUntil is set while the batch waits only for what is not required.
	patientUntil time.Time
	sawBroken    bool
}

// step is how far a batch has come. Collections are read first, since they may reveal objects. Reading those by name afterwards
// also shows that they were all in force, unchanged, at the moment when a collection lacked some other object.
type step int

const (
	readingCollections step = iota
	readingObjects
	// rereading follows only if reading the objects was slow, which leaves time for a change and its undoing to pass unseen.
	rereading
	verified
)

// blocker is a change that may have been made before a batch's, and so must be admitted no later.
type blocker struct {
	node   *node
	serial int
	need   need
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

// isUnread reports whether any version that is admitted will have had its objects read after now.
func (h *hold) isUnread() bool {
	return h.verified == nil && (h.verifying == nil || h.verifying.batch.step == readingCollections)
}

// plan starts to verify each held version that is not in a batch yet. An object has one verification at a time.
func (s *Sequencer) plan() {
	s.batches = slices.DeleteFunc(s.batches, func(b *batch) bool { return !slices.ContainsFunc(b.versions, (*version).isLive) })
	var groups needs[Selection]
	members := map[Selection][]*node{}
	for _, n := range s.held {
		if h := n.hold; h != nil && h.verifying == nil && h.seen > n.admittedSerial && (h.verified == nil || h.seen > h.verified.serial) {
			group := Selection{Kind: n.Kind, Namespace: n.Namespace}
			groups.add(group, required)
			members[group] = append(members[group], n)
		}
	}
	for _, group := range groups.members {
		for nodes := range slices.Chunk(members[group], (len(members[group])+maxBatches-1)/maxBatches) {
			b := &batch{kind: group.Kind, namespace: group.Namespace, serial: s.serial}
			for _, n := range nodes {
				n.hold.verifying = &version{node: n, entry: n.seen, serial: n.hold.seen, batch: b}
				b.versions = append(b.versions, n.hold.verifying)
			}
			s.batches = append(s.batches, b)
			s.readCollections(b)
		}
	}
}

func (b *batch) begin(next step) {
	b.step, b.stepBegan, b.pending, b.patientUntil = next, time.Now(), map[Selection]need{}, time.Time{}
}

func (s *Sequencer) readCollections(b *batch) {
	r := s.relatedTo(b)
	b.begin(readingCollections)
	b.objects = r.objects
	for _, kind := range r.kinds.members {
		if s.cluster.IsBroken(kind) {
			r.addCollections("", required, kind)
		}
	}
	for _, collection := range r.collections.members {
		s.confirm(b, collection, r.collections.of[collection])
	}
}

func (s *Sequencer) readObjects(b *batch) {
	b.begin(readingObjects)
	b.objects = s.relatedTo(b).objects
	for _, n := range b.objects.members {
		// Every KongClusterPlugin has just been listed.
		if n.Kind != nil && (n.Kind != store.KongClusterPlugins.Kind || n.hold != nil) {
			s.confirm(b, n.Selection, b.objects.of[n])
		}
	}
}

func (s *Sequencer) confirm(b *batch, selection Selection, level need) {
	pending := b.pending
	pending[selection] = level
	s.cluster.Confirm(selection, func() { delete(pending, selection) })
}

// verify moves on the batches whose reads have ended, and reports whether there were any.
func (s *Sequencer) verify() (moved bool) {
	ready := s.ready(required)
	for _, b := range s.batches {
		moved = s.stopWaiting(b, ready) || moved
		if b.step == verified || len(b.pending) > 0 {
			continue
		}
		switch moved = true; {
		case b.step == readingCollections:
			s.readObjects(b)
		case b.step == readingObjects && time.Since(b.stepBegan) > slowStep:
			b.begin(rereading)
			for _, n := range b.nodes() {
				s.confirm(b, n.Selection, required)
			}
		default:
			b.finishReading()
		}
	}
	return moved
}

func (b *batch) finishReading() {
	b.begin(verified)
	own := setOf(b.nodes())
	lastRelatedChange := 0
	for _, n := range b.objects.members {
		if own[n] {
			continue
		}
		lastRelatedChange = max(lastRelatedChange, n.admittedSerial)
		// An overdue change has closed what it can, and is not worth an optional wait.
		if level := b.objects.of[n]; n.hold != nil && (level != optional || !n.hold.overdue) {
			b.blockers = append(b.blockers, blocker{n, n.hold.noticed, level})
			lastRelatedChange = max(lastRelatedChange, n.hold.noticed)
		}
	}
	for _, v := range b.versions {
		if h := v.node.hold; v.isLive() {
			// A list cannot tell an absent object from one that has come and gone.
			v.coexisted = len(own) == 1 && !h.deleted && h.lastBatch > 0 && lastRelatedChange <= h.lastBatch
			h.verifying, h.verified, h.lastBatch = nil, v, b.serial
		}
	}
}

// ready returns the largest set of verified batches that wait for nothing but each other, counting only needs up to a level.
func (s *Sequencer) ready(weakest need) map[*batch]bool {
	ready := map[*batch]bool{}
	for _, b := range s.batches {
		ready[b] = b.step == verified
	}
	for shrunk := true; shrunk; {
		shrunk = false
		for _, b := range s.batches {
			if ready[b] && b.isBlocked(ready, weakest) {
				ready[b], shrunk = false, true
			}
		}
	}
	return ready
}

func (s *Sequencer) admitVerified() (admitted bool) {
	ready := s.ready(optional)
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

func (b *batch) isBlocked(ready map[*batch]bool, weakest need) bool {
	for _, v := range b.versions {
		h := v.node.hold
		if h == nil {
			continue
		}
		// A version that was replaced may have relied on an object that came and went unseen. Only an object
		// that changes faster than it can be verified is let through so.
		needed := h.noticed
		if h.overdue && v.coexisted {
			needed = v.serial
		}
		if !(blocker{node: v.node, serial: needed}).isCleared(ready) {
			return true
		}
	}
	return slices.ContainsFunc(b.blockers, func(other blocker) bool { return other.need <= weakest && !other.isCleared(ready) })
}

func (b blocker) isCleared(ready map[*batch]bool) bool {
	if b.node.admittedSerial >= b.serial {
		return true
	}
	next := b.node.hold.verified
	return next != nil && next.serial >= b.serial && ready[next.batch]
}
