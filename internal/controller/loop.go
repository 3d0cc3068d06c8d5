package controller

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/internal/wake"
)

// loop is the state that only the loop's goroutine touches. There is no timer between a change and
// its translation: what arrives during a translation is merged into the next.
type loop struct {
	*Controller
	// shared is the Kong that the flags name.
	shared  *pool
	pushers sync.WaitGroup
	// serial numbers the last translation.
	serial int
	// settings are the last good ones. No node need have accepted them, so a replica on standby has them too.
	settings settings.Settings

	konnect konnectAccess
	// license is the last one from Konnect, or "".
	license string

	graceEnded     wake.Signal
	loggedObstacle string
}

func (c *Controller) runLoop(ctx context.Context) {
	l := &loop{Controller: c, graceEnded: wake.New()}
	l.shared = l.newPool()
	defer l.pushers.Wait()
	// After a panic the context goes on.
	defer l.shared.setNodes(ctx, nil)
	review := time.NewTicker(rejection.RetryAfter)
	defer review.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case task := <-c.tasks:
			task(l)
		case <-c.mirror.Arrived():
		case <-l.graceEnded:
		case <-review.C:
			l.shared.markStale((*target).dependsOnTime)
		}
		for range len(c.tasks) {
			(<-c.tasks)(l)
		}
		if described := l.shared.described; described != nil {
			l.workingClient.Store(described.workingClient())
		}
		l.setReadiness(l.sync(ctx))
	}
}

// sync takes in the cluster's changes and translates if they matter. The error is what stands in the way.
func (l *loop) sync(ctx context.Context) error {
	l.mirror.Update(func(changed *store.Entry) {
		l.shared.noteChange(changed)
		l.konnect.noteChange(changed)
	})
	if err := l.mirror.Incomplete(); err != nil {
		return err
	}
	return cmp.Or(l.findKonnect(ctx), l.shared.sync())
}

func (l *loop) setLicense(payload string) {
	l.license = payload
	l.shared.markStale(func(*target) bool { return true })
}

func (l *loop) startLeading() { l.shared.wakeNodes() }
