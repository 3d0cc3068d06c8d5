package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

const (
	// absentPeriod is how often discovery is asked for a kind that has no CRD.
	absentPeriod = 5 * time.Second
	// forbiddenPause is added once a refusal has outlasted those of an API server that is starting.
	forbiddenPause, briefRefusals = 12 * time.Second, 6
	// steadyAfter is how long a silent watch must last to count as working.
	steadyAfter = time.Second
)

// watchBackoff stops well short of client-go's minute, for which revocations would wait after every outage.
var watchBackoff = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 10, Cap: 4 * time.Second}

var errClosedAtOnce = errors.New("the API server closed the watch at once")

// change is a new version of an object, or with a nil entry its end.
type change struct {
	ref   store.Ref
	entry *store.Entry
}

// item carries an entry through a Reflector, which takes only API objects.
type item struct {
	store.Object
	entry *store.Entry
}

// watcher runs a Reflector for one Query, as that Reflector's ListerWatcher and store. A list that
// fails changes nothing: what was last seen stays.
type watcher struct {
	Query
	client *Client
	// deliver takes changes, a whole list at once. It is also called, with none, after a first list fails.
	deliver func([]change)
	log     logr.Logger

	mu     sync.Mutex
	source source
	// resourceVersions holds what has been delivered, by namespace and name, and position is how far that goes.
	resourceVersions map[string]map[string]string
	position         string
	// moved is closed and replaced when position changes.
	moved chan struct{}

	listed, absent, watching bool
	// failure is why the view may be stale, or why there is none yet.
	failure  error
	refusals int
	relist   context.CancelFunc
}

func (c *Client) newWatcher(query Query, deliver func([]change)) *watcher {
	return &watcher{Query: query, client: c, deliver: deliver, moved: make(chan struct{})}
}

func (w *watcher) run(ctx context.Context) {
	w.log = logr.FromContextOrDiscard(ctx).WithValues("kind", w.Kind.Kind, "namespace", w.Namespace)
	// The kind's series exist before its first failure.
	w.client.metrics.stale.WithLabelValues(w.Kind.Kind)
	w.client.metrics.errors.WithLabelValues(w.Kind.Kind)
	// The watcher logs a failure once, where a Reflector would log every attempt.
	ctx = logr.NewContext(ctx, logr.Discard())
	for ctx.Err() == nil {
		life, end := context.WithCancel(ctx)
		w.mu.Lock()
		w.relist = end
		w.mu.Unlock()
		lists := &cache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}
		cache.NewReflectorWithOptions(withoutWatchList{lists}, nil, w, cache.ReflectorOptions{Name: w.Kind.Kind, Backoff: new(watchBackoff)}).RunWithContext(life)
		end()
	}
}

// withoutWatchList makes a Reflector call list. A streamed list need only be as new as the last event.
type withoutWatchList struct{ *cache.ListWatch }

func (withoutWatchList) IsWatchListSemanticsUnSupported() bool { return true }

// list ignores the Reflector's options, which would allow a stale answer.
func (w *watcher) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	list := &metainternalversion.List{}
	source, err := w.awaitCRD(ctx)
	if err == nil {
		list.ResourceVersion, err = source.list(ctx, func(entry *store.Entry) { list.Items = append(list.Items, item{entry.Object, entry}) })
	}
	if err != nil {
		if w.fail(ctx, err) > briefRefusals {
			sleep(ctx, forbiddenPause)
		}
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.source = source
	return list, nil
}

// awaitCRD delivers an empty list if the cluster does not serve the kind, and then waits until it does.
func (w *watcher) awaitCRD(ctx context.Context) (source, error) {
	for absent := false; ; absent = true {
		source, err := w.client.open(ctx, w.Query)
		if !errors.Is(err, errNotServed) {
			return source, err
		}
		if !absent {
			if err := w.client.confirmAbsent(ctx, w.Kind); err != nil {
				return source, err
			}
			w.replace(nil, "", true)
			w.recovered()
		}
		// Absent kinds wake together, to share one answer from discovery.
		if !sleep(ctx, time.Until(time.Now().Truncate(absentPeriod).Add(absentPeriod))) {
			return source, ctx.Err()
		}
	}
}

func (w *watcher) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	// A proxy that has lost its API server may keep the connection open and silent for good.
	limited, cancel := context.WithTimeout(ctx, time.Duration(*options.TimeoutSeconds)*time.Second+requestTimeout)
	w.setWatching(true)
	events, err := w.source.watch(limited, options)
	if err != nil {
		cancel()
		w.ended(ctx, true, err)
		return nil, err
	}
	forwarded := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(forwarded)
	go func() {
		defer close(forwarded)
		defer cancel()
		defer events.Stop()
		w.forward(ctx, events, forwarded, proxy.StopChan())
	}()
	return proxy, nil
}

// forward passes events on to the Reflector, which tells nobody how a watch has fared.
func (w *watcher) forward(ctx context.Context, events watch.Interface, to chan<- watch.Event, stopped <-chan struct{}) {
	steady := time.After(steadyAfter)
	for {
		select {
		case <-stopped:
			return
		case <-steady:
		case event, open := <-events.ResultChan():
			if !open {
				w.ended(ctx, steady != nil, errClosedAtOnce)
				return
			}
			if event.Type == watch.Error {
				err := apierrors.FromObject(event.Object)
				w.ended(ctx, !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err), err)
			}
			select {
			case to <- event:
			case <-stopped:
			}
			if event.Type == watch.Error {
				return
			}
		}
		if steady != nil {
			steady = nil
			w.recovered()
		}
	}
}

// ended records the end of a watch, unless the watcher itself has ended it.
func (w *watcher) ended(ctx context.Context, failed bool, cause error) {
	if ctx.Err() != nil {
		return
	}
	if w.setWatching(false); failed {
		w.fail(ctx, cause)
	}
}

func (w *watcher) setWatching(watching bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watching = watching
}

// fail records why a list or watch has failed, and returns how many in a row have been forbidden.
func (w *watcher) fail(ctx context.Context, err error) (refusals int) {
	if ctx.Err() != nil {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusals++; !apierrors.IsForbidden(err) {
		w.refusals = 0
	}
	previous := w.failure
	w.failure = err
	switch {
	case w.listed && previous == nil:
		w.log.Error(err, "Cannot watch a kind; its objects stay as last seen, and changes that depend on them wait")
		w.client.metrics.stale.WithLabelValues(w.Kind.Kind).Inc()
		fallthrough
	case w.listed:
		w.client.metrics.errors.WithLabelValues(w.Kind.Kind).Inc()
	case previous == nil || previous.Error() != err.Error():
		w.log.Info("Cannot list a kind; will try again", "reason", err.Error())
		w.deliver(nil)
	}
	return w.refusals
}

func (w *watcher) recovered() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil {
		w.log.Info("Watching a kind again")
		w.client.metrics.stale.WithLabelValues(w.Kind.Kind).Dec()
	}
	w.failure, w.refusals = nil, 0
}

// Replace delivers what differs from the last list and the events since.
func (w *watcher) Replace(items []any, resourceVersion string) error {
	w.replace(items, resourceVersion, false)
	return nil
}

func (w *watcher) replace(items []any, resourceVersion string, absent bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var changes []change
	previous := w.resourceVersions
	w.resourceVersions = map[string]map[string]string{}
	for _, listed := range items {
		entry := listed.(item).entry
		if w.record(entry); previous[entry.Namespace][entry.Name] != entry.Object.GetResourceVersion() {
			changes = append(changes, change{entry.Ref, entry})
		}
		delete(previous[entry.Namespace], entry.Name)
	}
	for namespace, names := range previous {
		for name := range names {
			changes = append(changes, change{ref: w.Kind.Ref(namespace, name)})
		}
	}
	if !w.listed {
		w.listed, w.failure = true, nil
	}
	w.absent = absent
	w.advance(resourceVersion, changes...)
}

func (w *watcher) record(entry *store.Entry) {
	lazy.Map(w.resourceVersions, entry.Namespace)[entry.Name] = entry.Object.GetResourceVersion()
}

func (w *watcher) advance(position string, changes ...change) {
	w.deliver(changes)
	w.position = position
	close(w.moved)
	w.moved = make(chan struct{})
}

// Add delivers a new object.
func (w *watcher) Add(object any) error { return w.Update(object) }

// Update delivers a new version.
func (w *watcher) Update(object any) error {
	entry := object.(item).entry
	w.mu.Lock()
	defer w.mu.Unlock()
	w.record(entry)
	w.advance(entry.Object.GetResourceVersion(), change{entry.Ref, entry})
	return nil
}

// Delete delivers the end of an object.
func (w *watcher) Delete(object any) error {
	entry := object.(item).entry
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.resourceVersions[entry.Namespace], entry.Name); len(w.resourceVersions[entry.Namespace]) == 0 {
		delete(w.resourceVersions, entry.Namespace)
	}
	w.advance(entry.Object.GetResourceVersion(), change{ref: entry.Ref})
	return nil
}

// Resync is never called, since there is no resync period.
func (w *watcher) Resync() error { return nil }

// Follow calls update with all the objects of a small Query, status included, whenever an object
// changes. It returns when ctx ends.
func (c *Client) Follow(ctx context.Context, query Query, update func([]*store.Entry)) {
	entries := map[store.Ref]*store.Entry{}
	var w *watcher
	w = c.newWatcher(query, func(changes []change) {
		for _, change := range changes {
			if entries[change.ref] = change.entry; change.entry == nil {
				delete(entries, change.ref)
			}
		}
		if w.listed {
			update(slices.SortedFunc(maps.Values(entries), store.CompareAge))
		}
	})
	w.run(ctx)
}

func sleep(ctx context.Context, duration time.Duration) (woke bool) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
