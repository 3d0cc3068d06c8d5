package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/kongrant/kongrant/internal/controller/status"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

// input is what a translation was made from, so that it can be made again without what Kong refuses.
type input struct {
	entries    []*store.Entry
	quarantine rejection.SetAside
	accepted   kongstate.Memory
}

func (g *group) input(objects *store.Store, options translator.Options) input {
	return input{slices.Collect(objects.Entries()), g.quarantine.Clone(), options.Accepted}
}

// converge brings the gateway to an offer, less what Kong rejects.
func (g *gateway) converge(ctx context.Context, next *offer) error {
	input := next.input
	quarantine := input.quarantine.Clone()
	objects := sync.OnceValue(func() *store.Store { return store.New(input.entries...) })
	return push.Convergence{
		SetAside: &quarantine, Objects: objects,
		Apply: func(ctx context.Context, _ *rollout.Config) error { return g.apply(ctx, next.translation) },
		Translate: func(refusal *rejection.Error) (*rollout.Config, error) {
			if refusal == nil {
				// Kong has taken a push, so the next may as well have the cluster's latest objects.
				g.controller.post(ctx, func(*loop) { g.group.stale = true })
				return nil, reload.ErrSuperseded
			}
			g.log.Info("Setting aside what Kong has refused", "reason", refusal.Error())
			retry := &offer{translation: next.without(&quarantine, objects()), epoch: next.epoch, isRetry: true}
			if !g.offered.CompareAndSwap(next, retry) {
				retry.config.Supersede()
			}
			g.controller.post(ctx, func(*loop) { g.group.reject(refusal, objects()) })
			next = retry
			return retry.config, nil
		},
	}.Run(ctx, next.config)
}

// without makes a translation again, without the objects in a quarantine.
func (t *translation) without(quarantine *rejection.SetAside, objects *store.Store) *translation {
	again := *t
	again.options.Accepted = t.input.accepted
	again.options = quarantine.Exclude(again.options, objects)
	again.input.quarantine = quarantine.Clone()
	result := translator.Translate(objects, again.options)
	again.options.Accepted = result.Memory

	type objectName struct{ kind, namespace, name string }
	byName := make(map[objectName]*store.Entry, len(t.input.entries))
	for _, entry := range t.input.entries {
		byName[objectName{entry.Kind, entry.Namespace, entry.Name}] = entry
	}
	again.report = status.NewReport(result, func(kind, namespace, name string) *store.Entry { return byName[objectName{kind, namespace, name}] })
	again.config = t.config.Next(result.State)
	return &again
}

func (g *gateway) apply(ctx context.Context, t *translation) error {
	if err := g.checkFitToStart(ctx, t); err != nil {
		return err
	}
	began, c := time.Now(), g.controller
	err := g.admin.Apply(ctx, t.config)
	if err == nil && g.applied == t || errors.Is(err, reload.ErrSuperseded) {
		return err
	}
	outcome := "failed"
	if _, refused := errors.AsType[*rejection.Error](err); refused {
		outcome = "rejected"
	} else if err == nil {
		outcome = "accepted"
		g.applied = t
		g.log.V(1).Info("The gateway is up to date", "took", time.Since(began))
		c.metrics.lastAccepted.Store(time.Now().UnixNano())
		c.post(ctx, func(l *loop) { l.accept(g, t) })
	}
	c.metrics.pushes.WithLabelValues(outcome).Observe(time.Since(began).Seconds())
	return err
}
