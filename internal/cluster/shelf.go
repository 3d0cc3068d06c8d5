package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kongrant/kongrant/internal/store"
)

const (
	// maxRequests is the most names or namespaces that are asked for one by one. Past it, one wider list is cheaper.
	maxRequests      = 64
	parallelRequests = 8
	// notHelmRelease keeps what is most often large out of a wide list of Secrets.
	notHelmRelease = "type!=helm.sh/release.v1"
)

var bulkyKinds = []*store.Kind{store.Secrets.Kind, store.ConfigMaps.Kind}

// shelf tracks the Secrets and ConfigMaps that exist. Each is in held or in unread.
type shelf struct {
	// held maps those in the store to their resourceVersion.
	held   map[store.Ref]string
	unread map[store.Ref]bool
	// due holds those that the next Load must fetch.
	due map[store.Ref]bool
}

func newShelf() shelf {
	return shelf{held: map[store.Ref]string{}, unread: map[store.Ref]bool{}, due: map[store.Ref]bool{}}
}

// note takes in an object's metadata.
func (s *shelf) note(metadata *store.Entry, awaited func(*store.Entry) bool) {
	version, held := s.held[metadata.Ref]
	if !held {
		s.unread[metadata.Ref] = true
	}
	if held && version != metadata.Object.GetResourceVersion() || !held && (metadata.Type.Matters(metadata.Object) || awaited(metadata)) {
		s.due[metadata.Ref] = true
	}
}

func (s *shelf) forget(ref store.Ref) {
	delete(s.held, ref)
	delete(s.unread, ref)
	delete(s.due, ref)
}

// Unread reports whether an object exists and is not in the store. It may be called within Read.
func (m *Mirror) Unread(ref store.Ref) bool { return m.shelf.unread[ref] }

// Want marks what a translation looked for in vain although it exists, for Load to fetch.
// It reports whether any of that is news.
func (m *Mirror) Want(reads store.Reads) (lacking bool) {
	for _, ref := range reads.Missed {
		if m.shelf.unread[ref] && !m.shelf.due[ref] {
			m.shelf.due[ref], lacking = true, true
		}
	}
	return lacking
}

// Load fetches the Secrets and ConfigMaps that are wanted or have changed, and calls changed as
// Update does. Those that it cannot fetch stay as they are, and due. It lists, because Kong's chart
// does not allow get on Secrets.
func (m *Mirror) Load(ctx context.Context, changed func(*store.Entry)) (err error) {
	for _, kind := range bulkyKinds {
		due := lo.Filter(slices.Collect(maps.Keys(m.shelf.due)), func(ref store.Ref, _ int) bool { return ref.Kind == kind.Kind })
		if len(due) > 0 {
			err = cmp.Or(err, m.load(ctx, kind, due, changed))
		}
	}
	return err
}

func (m *Mirror) load(ctx context.Context, kind *store.Kind, due []store.Ref, changed func(*store.Entry)) (err error) {
	got := haul{entries: map[store.Ref]*store.Entry{}, failed: map[string]bool{}}
	if len(due) > maxRequests {
		err = m.fetch(ctx, m.wideQueries(kind, due), &got)
	}
	byName := lo.FilterMap(due, func(ref store.Ref, _ int) (Query, bool) { return m.named(kind, ref), got.isAbsent(ref) })
	err = cmp.Or(err, m.fetch(ctx, byName, &got))
	m.write(func() {
		for _, ref := range due {
			if entry := got.entries[ref]; entry != nil || got.isAbsent(ref) {
				m.shelf.forget(ref)
				if m.set(ref, entry, changed); entry != nil {
					m.shelf.held[ref] = entry.Object.GetResourceVersion()
				}
			}
		}
	})
	return err
}

// haul is what the lists of one kind have yielded.
type haul struct {
	mu      sync.Mutex
	entries map[store.Ref]*store.Entry
	// failed holds the namespaces in which a list has failed.
	failed map[string]bool
}

func (h *haul) isAbsent(ref store.Ref) bool {
	return h.entries[ref] == nil && !h.failed[ref.Namespace] && !h.failed[metav1.NamespaceAll]
}

func (m *Mirror) named(kind *store.Kind, ref store.Ref) Query {
	query := Named(kind, ref.Namespace, ref.Name)
	query.Labels = m.scope.Labels[kind]
	return query
}

// Named selects one object.
func Named(kind *store.Kind, namespace, name string) Query {
	return Query{Kind: kind, Namespace: namespace, Fields: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
}

func (m *Mirror) wideQueries(kind *store.Kind, due []store.Ref) []Query {
	namespaces := lo.UniqMap(due, func(ref store.Ref, _ int) string { return ref.Namespace })
	if len(namespaces) > maxRequests && len(m.scope.Namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	return lo.Map(namespaces, func(namespace string, _ int) Query {
		return Query{Kind: kind, Namespace: namespace, Labels: m.scope.Labels[kind], Fields: lo.Ternary(kind == store.Secrets.Kind, notHelmRelease, "")}
	})
}

// fetch keeps, of all that the queries yield, only what is due.
func (m *Mirror) fetch(ctx context.Context, queries []Query, got *haul) error {
	var requests errgroup.Group
	requests.SetLimit(parallelRequests)
	for _, query := range queries {
		requests.Go(func() error {
			err := m.client.List(ctx, query, func(entry *store.Entry) {
				if m.shelf.due[entry.Ref] {
					got.mu.Lock()
					defer got.mu.Unlock()
					got.entries[entry.Ref] = entry
				}
			})
			if err != nil {
				got.mu.Lock()
				defer got.mu.Unlock()
				got.failed[query.Namespace] = true
			}
			return err
		})
	}
	return requests.Wait()
}

// List reads the objects of a Query from the API server. It is safe for concurrent use.
func (c *Client) List(ctx context.Context, query Query, each func(*store.Entry)) error {
	source, err := c.open(ctx, query)
	if err == nil {
		_, err = source.list(ctx, each)
	}
	if err != nil {
		return fmt.Errorf("list kind %s: %w", query.Kind.Kind, err)
	}
	return nil
}

// Release drops the Secrets and ConfigMaps that are no longer needed.
func (m *Mirror) Release(needed func(*store.Entry) bool) {
	var idle []store.Ref
	for ref := range m.shelf.held {
		if entry := m.objects.Get(ref); entry != nil && !needed(entry) {
			idle = append(idle, ref)
		}
	}
	if len(idle) == 0 {
		return
	}
	m.write(func() {
		for _, ref := range idle {
			m.set(ref, nil, func(*store.Entry) {})
			delete(m.shelf.held, ref)
			m.shelf.unread[ref] = true
		}
	})
}
