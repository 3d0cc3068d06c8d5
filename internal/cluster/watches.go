package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/internal/wake"
)

// notHelmRelease keeps what is most often large out of a wide list of Secrets.
const notHelmRelease = "type!=helm.sh/release.v1"

// ErrNotListed is what Incomplete wraps while the first lists are under way.
var ErrNotListed = errors.New("it is not listed yet")

// update is what the watches hand to a Mirror.
type update struct {
	changes map[store.Ref]order.Admitted
	// incomplete is why the changes so far may lack objects that a translation must not go without.
	incomplete error
	unlisted   map[*store.Kind]bool
}

// watches puts the events of all kinds through an order.Sequencer, on a goroutine of its own, and makes that Sequencer's requests.
type watches struct {
	client  *Client
	scope   Scope
	all     []*watcher
	byKind  map[*store.Kind][]*watcher
	publish func(update)
	log     logr.Logger

	queue struct {
		sync.Mutex
		tasks []func()
	}
	queued wake.Signal

	sequencer              *order.Sequencer
	confirmations, fetches *requests
	// unlisted is as of the changes that the sequencer has had.
	unlisted map[*watcher]error
	// mustStart says that a kind has had its first list since the sequencer was last started.
	mustStart bool
	overdue   bool
	failures  rate.Sometimes
}

func newWatches(client *Client, scope Scope, publish func(update)) *watches {
	s := &watches{
		client: client, scope: scope, publish: publish, queued: wake.New(), failures: rate.Sometimes{Interval: 10 * time.Second},
		byKind: map[*store.Kind][]*watcher{}, unlisted: map[*watcher]error{},
	}
	for _, query := range scope.queries() {
		var w *watcher
		w = client.newWatcher(query, func(changes []change) {
			listed, failure := w.listed, w.failure
			s.post(func() { s.observe(w, changes, listed, failure) })
		})
		s.all, s.byKind[query.Kind], s.unlisted[w] = append(s.all, w), append(s.byKind[query.Kind], w), ErrNotListed
	}
	newRequests := func() *requests {
		return &requests{
			size: s.count, canSpan: len(scope.Namespaces) == 0, post: s.post,
			wishes: map[order.Selection]*wish{}, slots: make(chan struct{}, parallelRequests),
		}
	}
	s.confirmations, s.fetches = newRequests(), newRequests()
	s.confirmations.list = s.confirm
	s.fetches.list, s.fetches.needsEntries = s.fetch, true
	s.sequencer = order.New(s, scope.Order)
	return s
}

func (s *watches) post(task func()) {
	s.queue.Lock()
	defer s.queue.Unlock()
	s.queue.tasks = append(s.queue.tasks, task)
	s.queued.Send()
}

func (s *watches) run(ctx context.Context) {
	s.log = logr.FromContextOrDiscard(ctx)
	var work sync.WaitGroup
	defer work.Wait()
	for _, w := range s.all {
		work.Go(func() { w.run(ctx) })
	}
	deadline := time.NewTimer(0)
	defer deadline.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.queued:
		case <-deadline.C:
		}
		s.queue.Lock()
		tasks := s.queue.tasks
		s.queue.tasks = nil
		s.queue.Unlock()
		for _, task := range tasks {
			task()
		}
		if next := s.advance(); next.IsZero() {
			deadline.Stop()
		} else {
			deadline.Reset(time.Until(next))
		}
		s.confirmations.start(ctx, &work)
		s.fetches.start(ctx, &work)
	}
}

func (s *watches) observe(w *watcher, changes []change, listed bool, failure error) {
	if !listed {
		s.unlisted[w] = failure
	} else if s.unlisted[w] != nil {
		delete(s.unlisted, w)
		s.mustStart = true
	}
	for _, change := range changes {
		s.sequencer.Observe(change.ref, change.entry)
	}
}

// advance publishes what the sequencer admits, and returns when it must be called again.
func (s *watches) advance() time.Time {
	incomplete := s.missingKind()
	if incomplete == nil && s.mustStart {
		s.mustStart = false
		s.sequencer.Start()
	}
	progress := s.sequencer.Advance()
	if incomplete == nil && !progress.Consistent {
		incomplete = fmt.Errorf("waiting for the Secrets in use, and for a second reading of each kind: %w", ErrNotListed)
	}
	unlisted := map[*store.Kind]bool{}
	for w := range s.unlisted {
		unlisted[w.Kind] = true
	}
	s.publish(update{progress.Changes, incomplete, unlisted})

	s.client.metrics.overdue.Set(float64(len(progress.Overdue)))
	if overdue := len(progress.Overdue) > 0; overdue && !s.overdue {
		s.log.Info("Changes are held until what bears on them can be read", "count", len(progress.Overdue), "oldest", progress.Overdue[0].String())
	} else if s.overdue && !overdue {
		s.log.Info("No change is held any longer")
	}
	s.overdue = len(progress.Overdue) > 0
	return progress.Deadline
}

// missingKind returns why a kind that a translation must not go without has not been listed.
func (s *watches) missingKind() error {
	if len(s.unlisted) == 0 {
		return nil
	}
	hasGateways := s.count(order.Selection{Kind: store.GatewayClasses.Kind}) > 0 && s.count(order.Selection{Kind: store.Gateways.Kind}) > 0
	for _, w := range s.all {
		err := s.unlisted[w]
		if err != nil && (!apierrors.IsForbidden(err) || s.scope.needs(w.Kind, hasGateways) && !s.isLeftOut(w.Namespace)) {
			return fmt.Errorf("waiting for kind %s: %w", w.Kind.Kind, err)
		}
	}
	return nil
}

// isLeftOut reports whether a namespace is watched only for its publish Service, and shows no route and no consumer.
// A role need give no more there than the rights to find Kong.
func (s *watches) isLeftOut(namespace string) bool {
	return namespace != "" && namespace == s.scope.OptionalNamespace && !slices.ContainsFunc(s.all, func(w *watcher) bool {
		findsKong := w.Kind == store.Services.Kind || w.Kind == store.EndpointSlices.Kind
		return w.Namespace == namespace && !findsKong && w.count(order.Selection{}) > 0
	})
}

// covering returns the watchers that deliver part of a selection.
func (s *watches) covering(selection order.Selection) []*watcher {
	return lo.Filter(s.byKind[selection.Kind], func(w *watcher, _ int) bool {
		return w.Namespace == "" || selection.Namespace == "" || w.Namespace == selection.Namespace
	})
}

func (s *watches) count(selection order.Selection) int {
	return lo.SumBy(s.covering(selection), func(w *watcher) int { return w.count(selection) })
}

// Confirm implements order.Cluster.
func (s *watches) Confirm(selection order.Selection, done func()) {
	if len(s.covering(selection)) == 0 {
		s.post(done)
		return
	}
	s.confirmations.add(selection, func(*store.Entry) { done() })
}

// IsBroken implements order.Cluster.
func (s *watches) IsBroken(kind *store.Kind) bool {
	watchers := s.byKind[kind]
	return len(watchers) == 1 && watchers[0].Namespace == "" && watchers[0].isBroken()
}

// Fetch implements order.Cluster.
func (s *watches) Fetch(object order.Selection, done func(*store.Entry)) { s.fetches.add(object, done) }

func (s *watches) confirm(ctx context.Context, selection order.Selection, _ []order.Selection) (map[order.Selection]*store.Entry, error) {
	var lists errgroup.Group
	lists.SetLimit(parallelRequests)
	for _, w := range s.covering(selection) {
		lists.Go(func() error { return w.confirm(ctx, selection) })
	}
	return nil, s.logFailure(ctx, selection, lists.Wait())
}

// fetch lists, because Kong's chart does not allow get on Secrets.
func (s *watches) fetch(ctx context.Context, selection order.Selection, members []order.Selection) (map[order.Selection]*store.Entry, error) {
	query := s.covering(selection)[0].narrowed(selection)
	if selection.Name == "" && selection.Kind == store.Secrets.Kind {
		query.Fields = notHelmRelease
	}
	entries := make(map[order.Selection]*store.Entry, len(members))
	for _, member := range members {
		entries[member] = nil
	}
	source, err := s.client.open(ctx, query)
	if err == nil {
		_, err = source.list(ctx, func(entry *store.Entry) {
			member := order.Selection{Kind: selection.Kind, Namespace: entry.Namespace, Name: entry.Name}
			if _, wanted := entries[member]; wanted {
				entries[member] = entry
			}
		})
	}
	return entries, s.logFailure(ctx, selection, err)
}

// logFailure logs at most one failure in ten seconds, and returns the error.
func (s *watches) logFailure(ctx context.Context, selection order.Selection, err error) error {
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		s.failures.Do(func() {
			s.log.Error(fmt.Errorf("list kind %s: %w", selection.Kind.Kind, err), "Cannot read what a change depends on; will try again",
				"namespace", selection.Namespace, "name", selection.Name)
		})
	}
	return err
}
