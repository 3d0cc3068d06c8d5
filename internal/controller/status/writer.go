package status

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/provision"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/internal/wake"

	"github.com/kongrant/kongrant/internal/panics"
)

const (
	// gather is the least time for which changes are merged before a round of writes.
	gather = 250 * time.Millisecond
	// idleShare keeps the comparing of statuses to a small share of the time in a large, busy cluster.
	idleShare = 20
	// roundLength is how long a round of writes goes on when a newer report is waiting.
	roundLength = 2 * time.Second
	// recheck is the wait after a failure, or after someone's change to a status, so that two
	// controllers that disagree do so slowly.
	recheck        = 10 * time.Second
	parallelWrites = 4
)

// Options says what a Writer writes.
type Options struct {
	Status bool
	// DeploysKongs says that the status for managed Gateways is this controller's to write.
	DeploysKongs bool
	// Events is nil to write none.
	Events corev1client.EventsGetter
	// ElectionID is the name of the leader's Lease.
	ElectionID string
	// Service and UDPService are those whose addresses are published. They have no name if fixed addresses are.
	Service, UDPService types.NamespacedName
	// Limiter paces all writes.
	Limiter flowcontrol.RateLimiter
}

// Writer brings status and Events in line with the latest Report, apart from the sync path.
type Writer struct {
	options Options
	client  *cluster.Client
	mirror  *cluster.Mirror

	mu sync.Mutex
	// reports has that of each managed Gateway, and with no name the shared Kong's.
	reports                 map[types.NamespacedName]Report
	observations            map[types.NamespacedName]provision.Observation
	addresses, udpAddresses []string
	release                 cluster.GatewayAPIRelease
	news                    wake.Signal

	written writtenEvents
	pacer   pacer
	checked checklist
	backlog backlog
}

// NewWriter returns a Writer that writes nothing until Run.
func NewWriter(client *cluster.Client, mirror *cluster.Mirror, options Options) *Writer {
	return &Writer{
		options: options, client: client, mirror: mirror, news: wake.New(),
		written: writtenEvents{events: map[string]writtenEvent{}}, pacer: pacer{recent: map[store.Ref]*rate.Limiter{}},
		reports: map[types.NamespacedName]Report{}, observations: map[types.NamespacedName]provision.Observation{},
		backlog: backlog{covered: map[types.NamespacedName][]*store.Entry{}, due: map[*store.Entry]bool{}},
	}
}

// Publish replaces the report of a managed Gateway, or with no name the shared Kong's. It never waits.
func (w *Writer) Publish(gateway types.NamespacedName, report Report) {
	report.gateway, report.emitted = gateway, &emitted{}
	w.change(func() { w.reports[gateway] = report })
}

// renew has a report count as new. The caller holds mu.
func (w *Writer) renew(gateway types.NamespacedName) {
	if report, exists := w.reports[gateway]; exists {
		report.emitted = &emitted{}
		w.reports[gateway] = report
	}
}

// SetAddresses replaces the proxy's addresses.
func (w *Writer) SetAddresses(addresses []string) { w.changeAll(func() { w.addresses = addresses }) }

// SetUDPAddresses replaces the proxy's addresses for UDP.
func (w *Writer) SetUDPAddresses(addresses []string) {
	w.changeAll(func() { w.udpAddresses = addresses })
}

// SetGatewayAPIRelease replaces the release of the cluster's CRDs.
func (w *Writer) SetGatewayAPIRelease(release cluster.GatewayAPIRelease) {
	w.changeAll(func() { w.release = release })
}

func (w *Writer) change(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.news.Send()
}

// changeAll is for what bears on every report.
func (w *Writer) changeAll(change func()) {
	w.change(func() {
		change()
		for gateway := range w.reports {
			w.renew(gateway)
		}
	})
}

// write is one request to the API server.
type write struct {
	about  store.Ref
	urgent bool
	send   func(context.Context) error
}

// Run writes until ctx ends. Only the leader runs it.
func (w *Writer) Run(ctx context.Context) {
	pause := gather
	// Another leader may have written since the last term.
	restated := time.After(0)
	next, due := time.NewTimer(0), time.Now()
	defer next.Stop()
	schedule := func(wait time.Duration) {
		if at := time.Now().Add(wait); due.IsZero() || at.Before(due) {
			due = at
			next.Reset(wait)
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.news:
			schedule(pause)
		case <-w.mirror.StatusChanged():
			if restated == nil {
				restated = time.After(recheck)
			}
		case <-restated:
			if restated = nil; w.options.Status {
				w.backlog.add(w.mirror.TakeRestated())
				schedule(0)
			}
		case <-next.C:
			began := time.Now()
			var writes []write
			if err := panics.Catch(func() error { writes = w.plan(); return nil }); err != nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot work out statuses and Events; please report this", "stack", panics.Stack(err))
			}
			due, pause = time.Time{}, min(max(gather, idleShare*time.Since(began)), roundLength)
			if conflicts, failures := w.send(ctx, writes); conflicts || w.pacer.holding {
				schedule(pause)
			} else if failures {
				schedule(recheck)
			}
			if wait, exists := w.written.nextRenewal(); exists {
				schedule(max(wait, recheck))
			}
		}
	}
}

func (w *Writer) plan() (writes []write) {
	reports := w.latestReports()
	if len(reports) == 0 {
		return nil
	}
	if w.options.Status {
		writes = w.planStatus(reports)
	}
	if w.options.Events != nil {
		writes = append(writes, w.planEvents(forEvents(reports))...)
	}
	return slices.Concat(lo.FilterReject(writes, func(w write, _ int) bool { return w.urgent }))
}

func (w *Writer) planStatus(reports []Report) (writes []write) {
	w.pacer.startRound()
	w.checked.startRound(reports[0])
	w.backlog.take(reports)
	updates, uncovered := w.backlog.updates(reports)
	for _, object := range uncovered {
		delete(w.checked.right, object)
	}
	w.backlog.due = map[*store.Entry]bool{}
	for _, update := range updates {
		if w.checked.isRight(update, w.mirror.Latest(update.Object)) {
			continue
		}
		// It stays due until a round finds it right, whatever becomes of the write.
		w.backlog.due[update.Object] = true
		if update.Paced && !w.pacer.admits(update.Object.Ref) {
			continue
		}
		// It is worked out again when its turn comes, so that a long queue holds no copies.
		writes = append(writes, write{update.Object.Ref, update.Urgent, func(ctx context.Context) error {
			if object := desired(update, w.mirror.Latest(update.Object)); object != nil {
				return w.client.WriteStatus(ctx, object)
			}
			return nil
		}})
	}
	return writes
}

// desired returns the object with its new status, or nil if there is nothing to write.
func desired(update Update, latest store.Object) store.Object {
	if latest == nil {
		return nil
	}
	object := latest.DeepCopyObject().(store.Object) //nolint:forcetypeassert // A copy has the same type.
	if update.Set(object); cluster.SameStatus(object, latest) {
		return nil
	}
	return object
}

func (w *Writer) send(ctx context.Context, writes []write) (conflicts, failures bool) {
	var (
		requests   errgroup.Group
		conflicted atomic.Bool
		// forbidden holds the kinds that are not worth another request in this round.
		forbidden sync.Map
	)
	requests.SetLimit(parallelWrites)
	began := time.Now()
	for _, write := range writes {
		if len(w.news) > 0 && time.Since(began) > roundLength {
			break
		}
		place := store.Ref{Kind: write.about.Kind, Namespace: write.about.Namespace}
		if _, skip := forbidden.Load(place); skip {
			continue
		}
		if w.options.Limiter.Wait(ctx) != nil {
			break
		}
		requests.Go(func() error {
			switch err := panics.Catch(func() error { return write.send(ctx) }); {
			case apierrors.IsConflict(err):
				conflicted.Store(true)
			case err != nil && !apierrors.IsNotFound(err):
				if apierrors.IsForbidden(err) {
					forbidden.Store(place, true)
				}
				return fmt.Errorf("%s: %w", write.about, err)
			}
			return nil
		})
	}
	err := requests.Wait()
	if err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot write a status or an Event; will try again")
	}
	return conflicted.Load(), err != nil
}
