// Package order decides when a change that a watch has delivered may be translated.
//
// Each kind has its own watch, so a later write can arrive before an earlier write of another kind,
// and resourceVersions of two kinds cannot be compared. A Sequencer therefore holds a change back
// until lists that began after the change arrived show every related object to be at least as new.
// Changes that wait for each other are admitted together. What can only close is admitted at once.
//
// The package does no I/O, and one goroutine owns a Sequencer.
package order

import (
	"slices"
	"time"

	"github.com/kongrant/kongrant/internal/store"
)

const (
	// closeAfter is how long a change is held whole. Then its closing part takes effect without the rest.
	closeAfter = 2 * time.Second
	// patience is how long each step of a verification waits for what is not required, once the rest is done.
	patience = 3 * time.Second
)

// Options are the settings that decide which objects bear on each other.
type Options struct {
	IngressClass string
	// Settings are the ConfigMaps that flags name. They bear on every route.
	Settings []store.Ref
	// GlobalBindingNamespaces may bind a plugin to every request.
	GlobalBindingNamespaces []string
	// SkipsUnresolved says that a route is served without a plugin that is missing or not granted.
	SkipsUnresolved bool
}

// Selection is some objects of one kind. An empty Namespace or Name stands for all.
type Selection struct {
	Kind            *store.Kind
	Namespace, Name string
}

// Cluster makes a Sequencer's requests. It repeats a request until it succeeds, and calls done later,
// on the Sequencer's goroutine.
type Cluster interface {
	// Confirm calls done once Observe has had every change to the selection that was made before this call.
	Confirm(selection Selection, done func())
	// IsBroken reports whether a kind has one watch for all namespaces, and that watch is known to be broken.
	IsBroken(kind *store.Kind) bool
	// Fetch reads one Secret or ConfigMap. The entry is nil if there is none.
	Fetch(object Selection, done func(*store.Entry))
}

// Admitted is the version of an object that translations are to use.
type Admitted struct {
	// Entry is nil for an object that is gone or Unread.
	Entry *store.Entry
	// Unread marks a Secret or ConfigMap that exists and whose data is not in use.
	Unread bool
}

// Progress is the outcome of Advance.
type Progress struct {
	// Changes must be applied as one.
	Changes map[store.Ref]Admitted
	// Consistent is false until the first lists, which were taken at different moments, are known to fit together.
	Consistent bool
	// Overdue lists the objects whose changes have been held for longer than closeAfter.
	Overdue []store.Ref
	// Deadline, unless zero, is when Advance must be called again even if nothing happens.
	Deadline time.Time
}

// Sequencer stands between the watches and the store.
type Sequencer struct {
	graph
	cluster Cluster

	// serial numbers changes in the order of their arrival.
	serial  int
	held    []*node
	batches []*batch
	changes map[store.Ref]Admitted

	// started is false until every kind is listed. Until then nothing is held, and nothing may be translated.
	started bool
	// firstLists is the check that Start begins, and is nil once that has passed.
	firstLists *firstLists
}

// hold is the state of an object whose newest version is not admitted.
type hold struct {
	since   time.Time
	overdue bool
	// first and noticed are the serials of the oldest and newest change. seen is that of node.seen, which
	// lags behind noticed while a Secret's data is on its way.
	first, noticed, seen int
	verifying, verified  *version
	// lastBatch is the serial of the last batch that verified a version. It is 0 until then.
	lastBatch int
	// deleted says that a held change was a deletion.
	deleted bool
}

// version is one state of an object, on its way through a batch.
type version struct {
	node   *node
	entry  *store.Entry
	serial int
	batch  *batch
	// coexisted says that nothing related has changed since before the object's previous verification. This
	// version, which is no older than that, was then in force together with them all, even if it has been replaced.
	coexisted bool
}

// New returns a Sequencer that knows no objects.
func New(cluster Cluster, options Options) *Sequencer {
	s := &Sequencer{
		graph:   graph{options: options, nodes: map[Selection]*node{}, routes: map[string][]*node{}, callers: map[string][]*node{}, byMatch: matchIndex{}},
		cluster: cluster, changes: map[store.Ref]Admitted{},
	}
	for _, ref := range options.Settings {
		s.setRole(s.node(Selection{store.KindOfRef(ref), ref.Namespace, ref.Name}), gatewayWide)
	}
	s.loadAll(s.gatewayWide)
	return s
}

// Observe takes an event of a watch. A nil entry is a deletion. Of kinds that are FetchedOnDemand, it takes the metadata.
func (s *Sequencer) Observe(ref store.Ref, entry *store.Entry) {
	kind := store.KindOfRef(ref)
	if kind == nil || kind == store.EndpointSlices.Kind {
		s.changes[ref] = Admitted{Entry: entry}
		return
	}
	n := s.node(Selection{kind, ref.Namespace, ref.Name})
	switch entry = unlessDeleted(entry); {
	case FetchedOnDemand(kind):
		s.observeMetadata(n, entry)
	case !equivalent(n.seen, entry):
		s.receive(n, entry, s.notice(n))
	case n.hold == nil:
		n.seen = entry
		s.publish(n, entry)
	default:
		n.seen = entry
	}
	s.prune(n)
}

// unlessDeleted keeps a finalizer from holding a deleted object in effect.
func unlessDeleted(entry *store.Entry) *store.Entry {
	if entry == nil || entry.Object.GetDeletionTimestamp() != nil {
		return nil
	}
	return entry
}

// notice records that an object has changed, and returns the change's serial.
func (s *Sequencer) notice(n *node) int {
	s.serial++
	if n.hold == nil {
		n.hold = &hold{since: time.Now(), first: s.serial}
	}
	if !n.inHeld {
		n.inHeld = true
		s.held = append(s.held, n)
	}
	n.hold.noticed = s.serial
	return s.serial
}

// receive takes the version that a noticed change has made.
func (s *Sequencer) receive(n *node, entry *store.Entry, serial int) {
	// Others may be waiting for a held version, so its successor is verified whatever its direction.
	// A fetch may have skipped such a version.
	previous, wasHeld := n.seen, n.hold.first < serial || n.data != nil && entry != nil && entry.Object.GetResourceVersion() != n.data.resourceVersion
	n.seen, n.hold.seen = entry, serial
	n.hold.deleted = n.hold.deleted || entry == nil
	s.loadAll(s.link(n, entry))
	switch {
	case !s.started, !wasHeld && (s.isHarmless(n) || s.onlyCloses(n, previous)):
		s.admit(n, entry, serial)
	case !equivalent(previous, entry) && (s.onlyCloses(n, previous) || s.revokes(n)):
		s.substitute(n, s.closingPart(n, n.admitted))
	case n.hold.overdue:
		s.close(n)
	}
}

// admit makes a version the one that translations use.
func (s *Sequencer) admit(n *node, entry *store.Entry, serial int) {
	if serial == n.hold.seen {
		entry = n.seen // The same, but for a newer status.
	}
	s.publish(n, entry)
	n.admittedSerial = serial
	if serial == n.hold.noticed {
		n.hold = nil
	} else {
		n.hold.since, n.hold.overdue, n.hold.verified = time.Now(), false, nil
	}
	s.loadAll(s.relink(n))
	s.prune(n)
}

// substitute admits a stand-in for a held object. No older version may follow, since that would open it again.
func (s *Sequencer) substitute(n *node, entry *store.Entry) {
	n.hold.verifying, n.hold.verified = nil, nil
	s.publish(n, entry)
}

func (s *Sequencer) publish(n *node, entry *store.Entry) {
	n.admitted = entry
	s.changes[n.ref()] = Admitted{Entry: entry, Unread: entry == nil && n.data != nil && n.data.resourceVersion != ""}
}

// Advance starts the requests that held changes need, and returns what has been admitted since the last call.
func (s *Sequencer) Advance() Progress {
	for _, n := range s.held {
		if n.hold != nil && !n.hold.overdue && time.Since(n.hold.since) >= closeAfter {
			n.hold.overdue = true
			s.close(n)
		}
	}
	for moved := true; moved; {
		s.plan()
		verified := s.verify()
		moved = s.admitVerified() || verified
		moved = s.checkFirstLists() || moved
	}
	s.held = slices.DeleteFunc(s.held, func(n *node) bool {
		n.inHeld = n.hold != nil
		return !n.inHeld
	})

	progress := Progress{Changes: s.changes, Consistent: s.started && s.firstLists == nil}
	s.changes = map[store.Ref]Admitted{}
	wakeAt := func(deadline time.Time) {
		if progress.Deadline.IsZero() || deadline.Before(progress.Deadline) {
			progress.Deadline = deadline
		}
	}
	for _, n := range s.held {
		if n.hold.overdue {
			progress.Overdue = append(progress.Overdue, n.ref())
		} else {
			wakeAt(n.hold.since.Add(closeAfter))
		}
	}
	for _, b := range s.batches {
		if !b.patientUntil.IsZero() {
			wakeAt(b.patientUntil)
		}
	}
	if s.firstLists != nil && s.firstLists.patient {
		wakeAt(s.firstLists.confirmed.Add(startPatience))
	}
	return progress
}
