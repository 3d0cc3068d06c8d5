package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kongrant/kongrant/internal/controller/status"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

// converge brings the node to an offer, less what Kong rejects.
func (node *kongNode) converge(ctx context.Context, next *offer) error {
	input, setAside := next.input, next.setAside.Clone()
	objects := sync.OnceValue(input.objects)
	return push.Convergence{
		SetAside: &setAside, Objects: objects,
		Apply: func(ctx context.Context, _ *rollout.Config) error { return node.apply(ctx, next.translation) },
		Translate: func(refusal *rejection.Error) (*rollout.Config, error) {
			if refusal == nil {
				// Kong has taken a push, so the next may as well have the cluster's latest objects.
				node.controller.post(ctx, func(*loop) { node.target.stale = true })
				return nil, reload.ErrSuperseded
			}
			node.log.Info("Setting aside what Kong has refused", "reason", refusal.Error())
			retry := &offer{translation: input.translate(objects(), &setAside, next.config), epoch: next.epoch, isRetry: true}
			if !node.offered.CompareAndSwap(next, retry) {
				retry.config.Supersede()
			}
			node.controller.post(ctx, func(*loop) { node.target.reject(refusal, objects()) })
			next = retry
			return retry.config, nil
		},
	}.Run(ctx, next.config)
}

func (node *kongNode) apply(ctx context.Context, tr *translation) error {
	if err := node.checkFitToStart(ctx, tr); err != nil {
		return err
	}
	began, c := time.Now(), node.controller
	err := node.kong.Apply(ctx, tr.config)
	if err == nil && node.applied == tr || errors.Is(err, reload.ErrSuperseded) {
		return err
	}
	outcome := "failed"
	if _, refused := errors.AsType[*rejection.Error](err); refused {
		outcome = "rejected"
	} else if err == nil {
		outcome = "accepted"
		node.applied = tr
		node.log.V(1).Info("The Kong node is up to date", "took", time.Since(began))
		c.metrics.lastAccepted.Store(time.Now().UnixNano())
		c.post(ctx, func(*loop) { node.pool.accept(node, tr) })
	}
	c.metrics.kic.pushed(node.kong.Client, tr, time.Since(began), err)
	c.metrics.pushes.WithLabelValues(outcome).Observe(time.Since(began).Seconds())
	return err
}

// input is what a translation is made from, and is kept to make it again without what Kong rejects.
type input struct {
	// serial orders translations.
	serial  int
	options translator.Options
	objects func() *store.Store
}

// translation is one result on its way to the nodes of a target.
type translation struct {
	input
	// setAside is a copy, and effective has the options that would give the same result again.
	setAside  rejection.SetAside
	effective translator.Options
	report    status.Report
	config    *rollout.Config
}

// translate takes a store that holds the same as in.objects(). previous may be nil.
func (in input) translate(objects *store.Store, setAside *rejection.SetAside, previous *rollout.Config) *translation {
	options := setAside.Exclude(in.options, objects)
	result := translator.Translate(objects, options)
	options.Accepted = result.Memory
	return &translation{in, setAside.Clone(), options, status.NewReport(result, objects), previous.Next(result.State)}
}
