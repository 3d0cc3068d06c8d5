package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	resourcelock "sigs.k8s.io/controller-runtime/pkg/leaderelection"
)

// Kubernetes' own controllers use the same times.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// newElection returns the job that competes for the Lease. A replica that loses it competes again,
// where the manager's own election would exit: a sidecar must go on serving its Kong while the API
// server is away.
func (c *Controller) newElection() (func(context.Context), error) {
	var term sync.Mutex
	lead := func(ctx context.Context) {
		term.Lock()
		defer term.Unlock()
		c.log.Info("Leading")
		c.leading.Store(true)
		defer c.leading.Store(false)
		c.post(ctx, (*loop).wakeGateways)
		c.status.Run(ctx)
	}
	lease := c.options.ElectionLease
	if lease.Namespace == "" {
		return lead, nil
	}
	lock, err := resourcelock.NewResourceLock(rest.CopyConfig(c.options.Cluster), c.manager, resourcelock.Options{
		LeaderElection: true, LeaderElectionID: lease.Name, LeaderElectionNamespace: lease.Namespace, RenewDeadline: renewDeadline,
	})
	if err != nil {
		return nil, err
	}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, Name: lease.Name, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: lead, OnStoppedLeading: func() {}},
	})
	return func(ctx context.Context) {
		for ctx.Err() == nil {
			elector.Run(ctx)
		}
	}, err
}
