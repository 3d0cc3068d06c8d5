package cluster

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/internal/wake"
)

// Mirror is a cluster's objects, with their changes in an order that opens nothing early: see package order.
// One goroutine owns a Mirror and moves it forward with Update; Read and Latest are for any other.
type Mirror struct {
	client *Client
	scope  Scope

	inbox struct {
		sync.Mutex
		update
	}
	arrived, statusChanged wake.Signal

	// mu is held by the owner while it writes, and by others while they read.
	mu      sync.RWMutex
	objects *store.Store
	// restated holds the objects whose status has changed since their entry, still in the store, was made.
	restated map[*store.Entry]store.Object
	// newlyRestated has those of them that TakeRestated has yet to return.
	newlyRestated map[*store.Entry]bool
	unread        map[store.Ref]bool

	incomplete error
	unlisted   map[*store.Kind]bool
	history    history
}

// NewMirror returns an empty mirror, which Run fills.
func NewMirror(client *Client, scope Scope) *Mirror {
	m := &Mirror{
		client: client, scope: scope, arrived: wake.New(), statusChanged: wake.New(), incomplete: ErrNotListed,
		objects: store.New(), restated: map[*store.Entry]store.Object{}, newlyRestated: map[*store.Entry]bool{}, unread: map[store.Ref]bool{},
	}
	m.inbox.update = update{changes: map[store.Ref]order.Admitted{}, incomplete: ErrNotListed}
	return m
}

// Run watches every kind until ctx ends.
func (m *Mirror) Run(ctx context.Context) { newWatches(m.client, m.scope, m.receive).run(ctx) }

func (m *Mirror) receive(next update) {
	m.inbox.Lock()
	defer m.inbox.Unlock()
	if len(next.changes) > 0 || next.incomplete != nil || m.inbox.incomplete != nil {
		m.arrived.Send()
	}
	maps.Copy(m.inbox.changes, next.changes)
	m.inbox.incomplete, m.inbox.unlisted = next.incomplete, next.unlisted
}

// Arrived signals that Update has work to do.
func (m *Mirror) Arrived() <-chan struct{} { return m.arrived }

// StatusChanged signals a change to nothing but an object's status.
func (m *Mirror) StatusChanged() <-chan struct{} { return m.statusChanged }

// TakeRestated returns the entries that have had such a change since the last call. It is for any goroutine.
func (m *Mirror) TakeRestated() []*store.Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	entries := slices.Collect(maps.Keys(m.newlyRestated))
	m.newlyRestated = map[*store.Entry]bool{}
	return entries
}

// Update takes in all that has arrived, and calls changed with each entry that comes or goes.
func (m *Mirror) Update(changed func(*store.Entry)) {
	m.inbox.Lock()
	changes := m.inbox.changes
	m.inbox.changes, m.incomplete, m.unlisted = map[store.Ref]order.Admitted{}, m.inbox.incomplete, m.inbox.unlisted
	m.inbox.Unlock()

	m.mu.Lock()
	defer m.mu.Unlock()
	for ref, next := range changes {
		m.set(ref, next.Entry, func(entry *store.Entry) {
			m.history.add(entry)
			changed(entry)
		})
		if next.Unread {
			m.unread[ref] = true
		} else {
			delete(m.unread, ref)
		}
	}
	m.objects.Snapshot() // With the indexes settled, readers can take snapshots side by side.
}

// set keeps the old entry, and all that was derived from it, if only the status differs.
func (m *Mirror) set(ref store.Ref, entry *store.Entry, changed func(*store.Entry)) {
	old := m.objects.Get(ref)
	if old != nil && entry != nil && reflect.DeepEqual(old.Defect, entry.Defect) && old.StatusID() == entry.StatusID() {
		if restated := store.WithStatusOf(old.Object, entry.Object); reflect.DeepEqual(restated, entry.Object) {
			if store.StatusOf(restated).IsValid() {
				m.restated[old], m.newlyRestated[old] = restated, true
				m.statusChanged.Send()
			}
			return
		}
	}
	if old != nil {
		delete(m.restated, old)
		delete(m.newlyRestated, old)
		m.objects.Delete(ref)
		changed(old)
	}
	if entry != nil && entry.Object.GetDeletionTimestamp() == nil {
		m.objects.Put(entry)
		changed(entry)
	}
}

// Incomplete returns why the store may lack objects that a translation must not go without.
func (m *Mirror) Incomplete() error { return m.incomplete }

// Unlisted reports whether some objects of a kind have never been listed.
func (m *Mirror) Unlisted(kind *store.Kind) bool { return m.unlisted[kind] }

// Unread reports whether a Secret or ConfigMap exists and is not in the store. It may be called within Read.
func (m *Mirror) Unread(ref store.Ref) bool { return m.unread[ref] }

// Watches reports whether the scope includes the objects of a kind in a namespace. It is for any goroutine.
func (m *Mirror) Watches(kind *store.Kind, namespace string) bool {
	return !slices.Contains(m.scope.Without, kind.Kind) && (len(m.scope.Namespaces) == 0 || slices.Contains(m.scope.Namespaces, namespace))
}

// Read lends out the store, which read must neither change nor keep. Changes wait until it returns.
func (m *Mirror) Read(read func(*store.Store)) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	read(m.objects)
}

// Preserve is for the owner. It returns a function, for any goroutine, that makes a store of the objects as they are now.
func (m *Mirror) Preserve() func() *store.Store {
	if m.history.listed == nil {
		m.history.listed = slices.Collect(m.objects.Entries())
	}
	return m.history.replay
}

// Latest returns an entry's object with its present status, or nil if the entry is out of date.
// The caller must not change it.
func (m *Mirror) Latest(entry *store.Entry) store.Object {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if restated := m.restated[entry]; restated != nil || m.objects.Get(entry.Ref) != entry {
		return restated
	}
	return entry.Object
}

// Get returns the present version of an object, or nil.
func (m *Mirror) Get(ref store.Ref) (entry *store.Entry) {
	m.Read(func(objects *store.Store) { entry = objects.Get(ref) })
	return entry
}
