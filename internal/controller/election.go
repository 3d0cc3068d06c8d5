package controller

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	ctrlelection "sigs.k8s.io/controller-runtime/pkg/leaderelection"
)

const (
	// Kubernetes' own controllers use the same three times.
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second

	// headStart is longer than another replica takes to see a Lease expire and to ask for it.
	headStart = 5 * retryPeriod
)

// term is an unbroken time of leadership.
type term struct {
	// ends is renewDeadline after the last renewal was sent, and so before another replica can lead.
	// It is nil without an election.
	ends atomic.Pointer[time.Time]
}

// isOver asks the wall clock too, since the monotonic clock stands still while a machine is suspended.
func (t *term) isOver() bool {
	ends, now := t.ends.Load(), time.Now()
	return ends != nil && (now.After(*ends) || now.Round(0).After(*ends))
}

// candidacy says how a replica competes. Among sidecars the Lease goes to a replica whose Kong serves, so
// that another replica's lead tells a new pod that it has a serving peer.
type candidacy = int32

const (
	// ineligible neither takes nor renews the Lease.
	ineligible candidacy = iota - 1
	// waiting, the zero value, gives the other replicas a head start.
	delayed
	eligible
)

// leadership is the elector's lock, which notes until when this replica is sure to lead.
type leadership struct {
	resourcelock.Interface
	term      atomic.Pointer[term]
	candidacy atomic.Int32
	// holding is set from the taking of the Lease until the elector gives it up. Only the elector uses it.
	holding bool
	// heldByOther says that the Lease was another replica's when the elector last read it.
	heldByOther bool
	onTerm      func(context.Context)
}

// current returns the term that this replica is in at this moment, or nil.
func (l *leadership) current() *term {
	if t := l.term.Load(); t != nil && !t.isOver() {
		return t
	}
	return nil
}

func (l *leadership) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil {
		if l.heldByOther = record.HolderIdentity != l.Identity(); l.heldByOther {
			l.term.Store(nil)
		}
	}
	return record, raw, err
}

func (l *leadership) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *leadership) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *leadership) write(ctx context.Context, record resourcelock.LeaderElectionRecord,
	send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	if record.HolderIdentity != l.Identity() {
		l.term.Store(nil)
		if l.heldByOther {
			return nil // An elector that was frozen during a renewal would release its successor's Lease.
		}
		return send(ctx, record)
	}
	if !l.holding {
		// If another replica takes the Lease meanwhile, the write conflicts.
		since := time.Now()
		if err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
			now := l.candidacy.Load()
			return now == eligible || now == delayed && time.Since(since) > headStart, nil
		}); err != nil {
			return err
		}
	} else if l.candidacy.Load() == ineligible {
		return errors.New("this replica's Kong is down, and new pods must not wait for it")
	}
	ends := time.Now().Add(renewDeadline)
	if err := send(ctx, record); err != nil {
		return err
	}
	l.holding, l.heldByOther = true, false
	switch t := l.term.Load(); {
	case t == nil:
		t = &term{}
		t.ends.Store(&ends)
		l.term.Store(t)
		l.onTerm(ctx)
	case t.isOver():
		// Another replica may have led since. The next renewal starts a term, when the watches have caught up.
		l.term.Store(nil)
	default:
		t.ends.Store(&ends)
	}
	return nil
}

// newElection returns the job that competes for the Lease. A replica that loses it competes again,
// where the manager's own election would exit: a sidecar must go on serving its Kong while the API
// server is away.
func (c *Controller) newElection() (func(context.Context), error) {
	var writingStatus sync.Mutex
	lead := func(ctx context.Context) {
		writingStatus.Lock()
		defer writingStatus.Unlock()
		c.log.Info("Leading")
		c.status.Run(ctx)
	}
	lease := c.options.ElectionLease
	if lease.Namespace == "" {
		c.leadership.term.Store(&term{})
		return lead, nil
	}
	lock, err := ctrlelection.NewResourceLock(rest.CopyConfig(c.options.Cluster), c.manager, ctrlelection.Options{
		LeaderElection: true, LeaderElectionID: lease.Name, LeaderElectionNamespace: lease.Namespace, RenewDeadline: renewDeadline,
	})
	if err != nil {
		return nil, err
	}
	c.leadership.Interface = lock
	c.leadership.onTerm = func(ctx context.Context) { c.post(ctx, func(l *loop) { l.startLeading(ctx) }) }
	if c.discovers() {
		c.leadership.candidacy.Store(eligible)
	}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &c.leadership, Name: lease.Name, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: lead, OnStoppedLeading: func() {
			c.leadership.term.Store(nil)
			c.leadership.holding = false
		}},
	})
	return func(ctx context.Context) {
		for ctx.Err() == nil {
			elector.Run(ctx)
		}
	}, err
}
