package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/internal/wake"
)

// ErrNotListed is what Incomplete wraps while a first list is under way.
var ErrNotListed = errors.New("it is not listed yet")

// Mirror is a cluster's objects. One goroutine owns it and moves it forward with Update, Load and
// Release; Read and Latest are for any other.
type Mirror struct {
	client *Client
	scope  Scope
	feeds  []*feed

	inbox struct {
		sync.Mutex
		changes map[store.Ref]*store.Entry
		// unlisted holds why a feed has yet to deliver its first list.
		unlisted map[*feed]error
	}
	arrived, statusChanged wake.Signal

	// mu is held by the owner while it writes, and by others while they read.
	mu      sync.RWMutex
	objects *store.Store
	// restated holds the objects whose status has changed since their entry, still in the store, was made.
	restated    map[*store.Entry]store.Object
	unsupported map[store.Ref]*store.Entry

	unlisted map[*feed]error
	counts   map[*store.Kind]int
	shelf    shelf
}

// NewMirror returns an empty mirror, which Run fills.
func NewMirror(client *Client, scope Scope) *Mirror {
	m := &Mirror{
		client: client, scope: scope, arrived: wake.New(), statusChanged: wake.New(),
		objects: store.New(), restated: map[*store.Entry]store.Object{}, unsupported: map[store.Ref]*store.Entry{},
		counts: map[*store.Kind]int{}, shelf: newShelf(),
	}
	m.inbox.changes, m.inbox.unlisted = map[store.Ref]*store.Entry{}, map[*feed]error{}
	for _, query := range scope.queries() {
		f := &feed{Query: query, client: client}
		f.deliver = func(changes []change) { m.receive(f, changes, nil) }
		f.fail = func(err error) { m.receive(f, nil, err) }
		m.feeds, m.inbox.unlisted[f] = append(m.feeds, f), ErrNotListed
	}
	m.unlisted = maps.Clone(m.inbox.unlisted)
	return m
}

// Run watches every kind until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	var feeds sync.WaitGroup
	for _, f := range m.feeds {
		feeds.Go(func() { f.run(ctx) })
	}
	feeds.Wait()
}

func (m *Mirror) receive(f *feed, changes []change, failure error) {
	m.inbox.Lock()
	defer m.inbox.Unlock()
	if failure == nil {
		delete(m.inbox.unlisted, f)
	} else if m.inbox.unlisted[f] != nil {
		m.inbox.unlisted[f] = failure
	}
	for _, change := range changes {
		m.inbox.changes[change.ref] = change.entry
	}
	m.arrived.Send()
}

// Arrived signals that Update has work to do.
func (m *Mirror) Arrived() <-chan struct{} { return m.arrived }

// StatusChanged signals a change to nothing but an object's status.
func (m *Mirror) StatusChanged() <-chan struct{} { return m.statusChanged }

// Update takes in all that has arrived, and calls changed with each entry that comes or goes.
// awaited tells, by its metadata, a Secret or ConfigMap that a translation has missed.
func (m *Mirror) Update(changed func(*store.Entry), awaited func(*store.Entry) bool) {
	m.inbox.Lock()
	changes := m.inbox.changes
	m.inbox.changes, m.unlisted = map[store.Ref]*store.Entry{}, maps.Clone(m.inbox.unlisted)
	m.inbox.Unlock()

	m.write(func() {
		for ref, entry := range changes {
			switch kind := store.KindNamed(schema.GroupKind{Group: ref.Group, Kind: ref.Kind}); {
			case kind == nil:
				m.setUnsupported(ref, entry, changed)
			case isBulky(kind) && entry != nil:
				m.shelf.note(entry, awaited)
			case isBulky(kind):
				m.shelf.forget(ref)
				m.set(ref, nil, changed)
			default:
				m.set(ref, entry, changed)
			}
		}
	})
}

func (m *Mirror) write(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	m.objects.Snapshot() // With the indexes settled, readers can take snapshots side by side.
}

// set keeps the old entry, and all that was derived from it, if only the status differs.
func (m *Mirror) set(ref store.Ref, entry *store.Entry, changed func(*store.Entry)) {
	old := m.objects.Get(ref)
	if old != nil && entry != nil && reflect.DeepEqual(old.Defect, entry.Defect) && statusID(old) == statusID(entry) {
		if restated := withStatusOf(old.Object, entry.Object); reflect.DeepEqual(restated, entry.Object) {
			if statusOf(restated).IsValid() {
				m.restated[old] = restated
				m.statusChanged.Send()
			}
			return
		}
	}
	if old != nil {
		delete(m.restated, old)
		m.objects.Delete(ref)
		m.counts[old.Type]--
		changed(old)
	}
	if entry != nil && entry.Object.GetDeletionTimestamp() == nil {
		m.objects.Put(entry)
		m.counts[entry.Type]++
		changed(entry)
	}
}

func (m *Mirror) setUnsupported(ref store.Ref, entry *store.Entry, changed func(*store.Entry)) {
	if old := m.objects.Delete(ref); old != nil {
		delete(m.unsupported, ref)
		changed(old)
	}
	if entry != nil {
		m.unsupported[ref] = asUnsupported(entry)
		m.objects.Put(m.unsupported[ref])
		changed(m.unsupported[ref])
	}
}

// Incomplete returns why the store may lack objects that a translation must not go without.
func (m *Mirror) Incomplete() error {
	hasGateways := m.counts[store.GatewayClasses.Kind] > 0 && m.counts[store.Gateways.Kind] > 0
	for _, f := range m.feeds {
		err := m.unlisted[f]
		if err != nil && (!apierrors.IsForbidden(err) || m.scope.needs(f.Kind, hasGateways)) {
			return fmt.Errorf("waiting for kind %s: %w", f.Kind.Kind, err)
		}
	}
	return nil
}

// Unlisted reports whether some objects of a kind have never been listed.
func (m *Mirror) Unlisted(kind *store.Kind) bool {
	return slices.ContainsFunc(m.feeds, func(f *feed) bool { return f.Kind == kind && m.unlisted[f] != nil })
}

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

// Find returns the entry that a finding is about, or nil. It is for the owner.
func (m *Mirror) Find(kindName, namespace, name string) *store.Entry {
	kind := kindsByName()[kindName]
	if kind == nil {
		return nil
	}
	ref := kind.Ref(namespace, name)
	return cmp.Or(m.objects.Get(ref), m.unsupported[ref])
}

var kindsByName = sync.OnceValue(func() map[string]*store.Kind {
	return lo.KeyBy(slices.Concat(unsupportedKinds, store.Kinds()), func(kind *store.Kind) string { return kind.Kind })
})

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
