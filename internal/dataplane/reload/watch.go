package reload

import (
	"cmp"
	"context"
	"maps"
	mathrand "math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/wake"
)

// The Admin API gives one sign of how far a DB-less worker has got. The worker drops the balancers of all
// upstreams when it starts to load a configuration, and makes them again after it has swapped its plugins.

// NotLoadedError says that Kong accepted a configuration and then failed to load it. Pushes
// go on, and end with this error for as long as the fault lasts.
type NotLoadedError struct {
	// Upstream names an upstream that a worker has no balancer for. It is "" if a worker has not loaded a stage.
	Upstream string
}

func (e *NotLoadedError) Error() string {
	symptom := "a worker still runs an earlier one"
	if e.Upstream != "" {
		symptom = "upstream " + e.Upstream + " has no balancer"
	}
	return "Kong accepted a configuration but has not loaded it: " + symptom + "; see Kong's error log, and restart Kong if this lasts"
}

// Patience is the time after which a configuration has failed to load, beyond loadFactor times as long
// as it was presumed to take. Tests shorten it.
var Patience = 12 * time.Second

const loadFactor = 3

// Watch keeps the History of a node's pushes. It asks a DB-less node, beside the pushes, which of them its
// workers have loaded, and sends requests only while some push is in doubt.
type Watch struct {
	client *adminapi.Client
	*History
	// database is as of the last push. Only the caller's goroutine uses it.
	database bool

	mu sync.Mutex
	// stop is nil while nothing is asked.
	stop context.CancelFunc
	// unchecked holds the upstreams whose balancers are yet to be seen, each with the push that it speaks for.
	unchecked map[string]pushed
	failure   error
	pushed    wake.Signal
}

// NewWatch starts from the entities that every worker runs, or from nil if those are unknown.
func NewWatch(client *adminapi.Client, loaded *rollout.Entities) *Watch {
	return &Watch{client: client, History: NewHistory(loaded), unchecked: map[string]pushed{}, pushed: wake.New()}
}

// Record notes that the node has stored a configuration, which its workers may take lag to load.
func (w *Watch) Record(config *rollout.Entities, lag time.Duration, database bool) {
	previous := w.last().config
	w.database = database
	w.Add(config, lag, database)
	if !database {
		w.follow(w.last(), cmp.Or(previous, rollout.Empty))
	}
}

// Progress returns the number of the latest push that every worker has loaded or, with a database, is presumed to have.
func (w *Watch) Progress() int {
	if w.database {
		// The nodes around a database do not say when they have caught up.
		w.MarkLoaded(w.settled())
	}
	first, _ := w.snapshot()
	return first.number
}

// sampleSize is how many upstreams are asked about after any push. A request makes a missing balancer,
// so only upstreams with no traffic show a failure, and each push picks others.
const sampleSize = 3

// follow starts watching a push.
func (w *Watch) follow(push pushed, previous *rollout.Entities) {
	w.mu.Lock()
	defer w.mu.Unlock()
	upstreams := push.config.Upstreams
	push.config = nil // The entry in unchecked may outlast the configuration by far.
	for _, upstream := range upstreams {
		// Settings are what Kong has been seen to accept and then stumble over.
		if old := previous.Upstream(*upstream.Name); hasSettings(upstream) && (old == nil || !reflect.DeepEqual(old.Upstream, upstream.Upstream)) {
			w.unchecked[*upstream.Name] = push
		}
	}
	for range min(sampleSize, len(upstreams)) {
		name := *upstreams[mathrand.IntN(len(upstreams))].Name //nolint:gosec // Any will do.
		if _, known := w.unchecked[name]; !known && push.marker == "" {
			w.unchecked[name] = push
		}
	}
	if w.stop == nil {
		var ctx context.Context
		ctx, w.stop = context.WithCancel(context.Background())
		go func() {
			if err := panics.Catch(func() error { w.run(ctx); return nil }); err != nil {
				w.publish(ctx, err, true)
			}
		}()
	}
	w.pushed.Send()
}

func hasSettings(upstream *kongstate.Upstream) bool {
	return upstream.Healthchecks != nil || upstream.Algorithm != nil || upstream.HashOn != nil || upstream.Slots != nil
}

// Close stops asking.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stop != nil {
		w.stop()
		w.stop = nil
	}
}

// verdict returns whether anything is in doubt, and a *NotLoadedError if something is overdue.
func (w *Watch) verdict() (inDoubt bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stop != nil, w.failure
}

func (w *Watch) run(ctx context.Context) {
	workers := &workerPool{client: w.client, byID: map[int]*worker{}}
	defer workers.close()
	for since := time.Now(); ; {
		if w.publish(ctx, cmp.Or(w.checkUpstreams(ctx), w.askWorkers(ctx, workers)), false) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-w.pushed:
			since = time.Now()
		// Kong logs an error for each question that comes too early.
		case <-time.After(min(20*time.Millisecond+time.Since(since)/4, time.Second)):
		}
	}
}

// publish records the result of a round, and reports whether that round was the last.
func (w *Watch) publish(ctx context.Context, failure error, giveUp bool) (done bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return true
	}
	_, pending := w.snapshot()
	if done = giveUp || len(pending)+len(w.unchecked) == 0; done {
		w.stop()
		w.stop = nil
	}
	if w.failure = failure; done || failure != nil {
		w.advanced.Send()
	}
	return done
}

// checkUpstreams checks, on any one worker, the pushes that should be loaded by now. A configuration
// that is no stage has no marker, so it counts as loaded when its time is up and a balancer is there.
func (w *Watch) checkUpstreams(ctx context.Context) error {
	settled := w.settled()
	loaded, _ := w.snapshot()
	w.mu.Lock()
	due := lo.PickBy(w.unchecked, func(_ string, push pushed) bool { return push.number <= max(settled, loaded.number) })
	w.mu.Unlock()

	var missing []string
	for _, name := range slices.Sorted(maps.Keys(due)) {
		if _, exists, err := w.client.Balancer(ctx, name); exists || adminapi.IsAnswer(err) {
			// A 404 means that the upstream is gone, and another status that the question is not allowed.
			w.mu.Lock()
			if w.unchecked[name].number == due[name].number {
				delete(w.unchecked, name)
			}
			w.mu.Unlock()
		} else if err != nil {
			return nil // The next push reports a node that does not answer.
		} else if missing = append(missing, name); len(missing) == sampleSize {
			break
		}
	}
	if len(missing) == 0 || len(missing) < min(len(due), sampleSize) || time.Now().After(due[missing[0]].overdue) {
		_, pending := w.snapshot()
		for _, push := range pending {
			if push.marker == "" && push.number <= settled {
				w.MarkLoaded(push.number)
			}
		}
	}
	for _, name := range missing {
		if time.Now().After(due[name].overdue) {
			return &NotLoadedError{Upstream: name}
		}
	}
	return nil
}

// askWorkers finds the latest stage that every worker has loaded.
func (w *Watch) askWorkers(ctx context.Context, pool *workerPool) error {
	loaded, pending := w.snapshot()
	if len(pending) == 0 || pending[len(pending)-1].marker == "" {
		return nil
	}
	settled := w.settled()
	workers, all, err := pool.ask(ctx, pending[len(pending)-1].number)
	// A stage may have been stored while the workers were asked.
	_, pending = w.snapshot()
	least := pending[len(pending)-1].number
	switch {
	case err != nil:
		workers, least = nil, loaded.number
	case !all:
		least = max(settled, loaded.number)
	}
	for _, worker := range workers {
		least = min(least, worker.progress(loaded.number, settled, pending))
	}
	if all && len(workers) > 0 {
		w.markShown(least)
	}
	w.MarkLoaded(least)
	if next, late := lo.Find(pending, func(push pushed) bool { return push.number > least }); late && time.Now().After(next.overdue) {
		return &NotLoadedError{}
	}
	return nil
}
