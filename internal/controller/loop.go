package controller

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/share"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/internal/wake"
)

// loop is the state that only the loop's goroutine touches. There is no timer between a change and
// its translation: what arrives during a translation is merged into the next.
type loop struct {
	*Controller
	// shared is the Kong that the flags name.
	shared *pool
	// managed has a pool for each managed Gateway, as of the last time that gatewaysChanged was unset.
	managed         map[types.NamespacedName]*pool
	gatewaysChanged bool
	pushers         sync.WaitGroup
	// serial numbers the last translation.
	serial int
	// settings are the last good ones. No node need have accepted them, so a replica on standby has them too.
	settings settings.Settings

	konnect konnectAccess
	// license is the last one from Konnect, or "".
	license string

	waitEnded      wake.Signal
	loggedObstacle string
}

func (c *Controller) runLoop(ctx context.Context) {
	l := &loop{Controller: c, waitEnded: wake.New(), managed: map[types.NamespacedName]*pool{}, gatewaysChanged: true}
	l.shared = l.newPool(types.NamespacedName{}, c.options.Translation)
	defer l.pushers.Wait()
	defer func() {
		// After a panic the context goes on.
		for _, p := range l.pools() {
			for _, node := range p.nodes {
				node.stop()
			}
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
		case <-l.waitEnded:
		case <-review.C:
			for _, p := range l.pools() {
				p.markStale((*target).dependsOnTime)
			}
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
func (l *loop) sync(ctx context.Context) (obstacle error) {
	var changed []*store.Entry
	l.mirror.Update(func(entry *store.Entry) { changed = append(changed, entry) })
	l.mirror.Read(func(objects *store.Store) {
		for _, entry := range changed {
			l.noteChange(objects, entry)
		}
	})
	if err := l.mirror.Incomplete(); err != nil {
		return err
	}
	obstacle = l.findKonnect(ctx)
	l.followGateways(ctx)
	for _, p := range l.pools() {
		obstacle = cmp.Or(obstacle, p.sync())
	}
	return obstacle
}

// noteChange takes an entry that has come or gone.
func (l *loop) noteChange(objects *store.Store, entry *store.Entry) {
	switch entry.Type {
	case store.ControlPlanes.Kind, store.AuthConfigurations.Kind, store.Secrets.Kind, store.ReferenceGrants.Kind, store.KongReferenceGrants.Kind:
		l.konnect.known = false
	case store.Gateways.Kind, store.GatewayClasses.Kind:
		l.gatewaysChanged = true
	}
	isAffected := func(t *target) bool { return t.isAffectedBy(entry) }
	for _, p := range l.managed {
		p.markStale(isAffected)
	}
	l.shared.markStale(func(t *target) bool {
		return isAffected(t) && (len(l.managed) == 0 || !share.IsOnlyForManaged(objects, entry))
	})
}

func (l *loop) setLicense(payload string) {
	l.license = payload
	for _, p := range l.pools() {
		p.markStale(func(*target) bool { return true })
	}
}

// pools has the shared one last, for its translation takes the longest.
func (l *loop) pools() []*pool { return append(lo.Values(l.managed), l.shared) }

func (l *loop) startLeading(ctx context.Context) {
	for _, p := range l.pools() {
		for _, node := range p.nodes {
			if node.standby {
				node.probed = false
				p.startGrace()
				node.woken.Send()
			}
		}
	}
	if l.provisioner != nil {
		l.provisioner.Resync(ctx)
	}
}
