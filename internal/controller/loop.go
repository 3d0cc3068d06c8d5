package controller

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/rejection"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/store"
)

// grace is how long a first configuration waits for nodes that may know what ran before.
const grace = 2 * time.Second

// loop is the state that only the loop's goroutine touches. There is no timer between a change and
// its translation: what arrives during a translation is merged into the next.
type loop struct {
	*Controller
	nodes   map[address]*kongNode
	pushers sync.WaitGroup
	targets []*target
	// described is the target that status, metrics and Read show: the oldest, or nil before any node has answered.
	described *target
	// serial numbers the last translation, and publishedSerial the last that went to the status writer.
	serial, publishedSerial int

	graceEnds      time.Time
	graceTimer     *time.Timer
	configured     bool
	loggedObstacle string
}

func (c *Controller) runLoop(ctx context.Context) {
	l := &loop{Controller: c, nodes: map[address]*kongNode{}, graceTimer: time.NewTimer(0), graceEnds: time.Now().Add(grace)}
	defer l.pushers.Wait()
	defer func() {
		// After a panic the context goes on.
		for _, node := range l.nodes {
			node.stop()
		}
	}()
	review := time.NewTicker(rejection.RetryAfter)
	defer review.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case task := <-c.tasks:
			task(l)
		case <-c.mirror.Arrived():
		case <-l.graceTimer.C:
		case <-review.C:
			for _, target := range l.targets {
				target.stale = target.stale || target.dependsOnTime()
			}
		}
		for range len(c.tasks) {
			(<-c.tasks)(l)
		}
		if l.described != nil {
			l.workingClient.Store(l.described.workingClient())
		}
		l.setReadiness(l.sync())
	}
}

// sync takes in the cluster's changes and translates if they matter. The error is what stands in the way.
func (l *loop) sync() error {
	l.mirror.Update(func(changed *store.Entry) {
		for _, target := range l.targets {
			target.stale = target.stale || target.isAffectedBy(changed)
		}
	})
	if err := l.mirror.Incomplete(); err != nil {
		return err
	}
	if left := time.Until(l.graceEnds); left > 0 && lo.SomeBy(lo.Values(l.nodes), func(node *kongNode) bool { return !node.probed }) {
		l.graceTimer.Reset(left)
		return nil
	}
	var obstacle error
	for _, target := range l.targets {
		if target.stale {
			obstacle = cmp.Or(l.translate(target), obstacle)
		}
	}
	if l.described != nil && l.described.latest != nil {
		l.describe(l.described.latest)
	}
	return obstacle
}

func (l *loop) translate(target *target) error {
	lastGood := target.memory.Settings
	if latest := l.latest.Load(); latest != nil {
		// No node need have accepted the settings, so a replica on standby has them too.
		lastGood = latest.report.Memory.Settings
	}
	l.serial++
	began := time.Now()
	err := panics.Catch(func() error { return target.translate(l.mirror, l.options.Translation, lastGood, l.serial) })
	l.metrics.translations.WithLabelValues().Observe(time.Since(began).Seconds())
	if panics.Stack(err) != "" {
		// The target keeps its last configuration, and stays stale, so the next change is translated again.
		l.metrics.panics.Inc()
	}
	return err
}
