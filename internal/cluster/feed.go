package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kongrant/kongrant/internal/store"
)

// How long a feed waits before it asks again.
const (
	afterFailure = time.Second
	afterAbsent  = 5 * time.Second
	// afterForbidden is reached by doubling, since an API server that is starting forbids everything for a moment.
	afterForbidden = 15 * time.Second
)

// change is a new version of an object, or with a nil entry its end.
type change struct {
	ref   store.Ref
	entry *store.Entry
}

// feed lists and watches one Query. A list that fails changes nothing: what was last seen stays.
type feed struct {
	Query
	client *Client
	// deliver takes changes, a whole list at once. After a list it is called even with none.
	deliver func([]change)
	// fail is told why a list failed.
	fail func(error)

	// versions lets a second list yield only what differs from the first.
	versions map[types.NamespacedName]string
	absent   bool
	// backoff is the last pause after a refusal, since the last list.
	backoff time.Duration
}

func (f *feed) run(ctx context.Context) {
	log := logr.FromContextOrDiscard(ctx).WithValues("kind", f.Kind.Kind, "namespace", f.Namespace)
	var reported string
	for {
		pause := wait.Jitter(afterFailure, 0.5)
		switch err := f.follow(ctx); {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errNotServed):
			// Absent kinds wake together, to share one answer from discovery.
			pause = time.Until(time.Now().Truncate(afterAbsent).Add(afterAbsent))
		case apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			pause /= 10
		default:
			if apierrors.IsForbidden(err) {
				f.backoff = min(max(2*f.backoff, afterFailure), afterForbidden)
				pause = f.backoff
			}
			if f.fail(err); err.Error() != reported {
				reported = err.Error()
				log.Info("Cannot watch a kind; will try again", "reason", reported)
			}
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

// follow lists, then watches until it has to list again.
func (f *feed) follow(ctx context.Context) error {
	source, err := f.client.open(ctx, f.Query)
	if errors.Is(err, errNotServed) {
		f.backoff = 0
	}
	if errors.Is(err, errNotServed) && !f.absent {
		if err := f.client.confirmAbsent(ctx, f.Kind); err != nil {
			return err
		}
		f.absent = true
		f.replace(nil, nil)
	}
	if err != nil {
		return err
	}
	var changes []change
	listed := make(map[types.NamespacedName]string, len(f.versions))
	version, err := source.list(ctx, func(entry *store.Entry) {
		name := nameOf(entry.Ref)
		if listed[name] = entry.Object.GetResourceVersion(); listed[name] != f.versions[name] {
			changes = append(changes, change{entry.Ref, entry})
		}
	})
	if err != nil {
		return err
	}
	f.absent, f.backoff = false, 0
	f.replace(listed, changes)

	for {
		began := time.Now()
		err := source.watch(ctx, version, func(event watch.EventType, entry *store.Entry) {
			switch version = entry.Object.GetResourceVersion(); event {
			case watch.Added, watch.Modified:
				f.versions[nameOf(entry.Ref)] = version
				f.deliver([]change{{entry.Ref, entry}})
			case watch.Deleted:
				delete(f.versions, nameOf(entry.Ref))
				f.deliver([]change{{ref: entry.Ref}})
			}
		})
		if err != nil {
			return err
		}
		if !sleep(ctx, afterFailure-time.Since(began)) {
			return ctx.Err()
		}
	}
}

func (f *feed) replace(listed map[types.NamespacedName]string, changes []change) {
	for name := range f.versions {
		if _, stays := listed[name]; !stays {
			changes = append(changes, change{ref: f.Kind.Ref(name.Namespace, name.Name)})
		}
	}
	f.versions = listed
	f.deliver(changes)
}

// Follow calls update with all the objects of a small Query, status included, whenever one
// changes. It returns when ctx ends.
func (c *Client) Follow(ctx context.Context, query Query, update func([]*store.Entry)) {
	entries := map[store.Ref]*store.Entry{}
	f := feed{Query: query, client: c, fail: func(error) {}, deliver: func(changes []change) {
		for _, change := range changes {
			if entries[change.ref] = change.entry; change.entry == nil {
				delete(entries, change.ref)
			}
		}
		update(slices.SortedFunc(maps.Values(entries), store.CompareAge))
	}}
	f.run(ctx)
}

func nameOf(ref store.Ref) types.NamespacedName {
	return types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
}

func sleep(ctx context.Context, duration time.Duration) (woke bool) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
