package push

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/panics"
)

const (
	// Workers load a configuration in less time than Kong took to accept it. These allow for slow workers.
	reloadFactor = 3
	reloadMargin = time.Second
	busyAttempts = 6
)

// write stores one configuration: the goal, or a stage on the way to the goal.
func (n *Node) write(ctx context.Context, config, goal *rollout.Config) error {
	if last := n.stored.last.Config(); last != nil && slices.Equal(last.Body(), config.Body()) {
		n.watch.Substitute(config.Entities)
		n.stored.last = config.Entities
		return nil
	}
	panics.Precompute(config.Prepare)
	if n.Info().DBLess {
		return n.writeDBLess(ctx, config, goal)
	}
	return n.writeDatabase(ctx, config, goal)
}

// checkNewPlugins has Kong check each new version of a plugin before anything is written.
func (n *Node) checkNewPlugins(ctx context.Context, goal *rollout.Config) error {
	pluginsOf := func(e *rollout.Entities) []*kongstate.Plugin {
		return lo.Uniq(lo.Map(e.Plugins, func(i *kongstate.Instance, _ int) *kongstate.Plugin { return i.Plugin }))
	}
	accepted := lo.KeyBy(pluginsOf(cmp.Or(n.stored.last, rollout.Empty)), adminapi.ConfigKey)
	changed := slices.DeleteFunc(pluginsOf(goal.Entities), func(plugin *kongstate.Plugin) bool { return accepted[adminapi.ConfigKey(plugin)] != nil })
	return blame(n.CheckPlugins(ctx, changed), goal)
}

// blame turns a refusal into a *rejection.Error, and leaves any other error as it is.
func blame(err error, goal *rollout.Config) error {
	if refusal, refused := errors.AsType[*adminapi.RefusalError](err); refused {
		return &rejection.Error{Status: refusal.Status, Rejections: rejection.Blame(goal.State, refusal.Faults)}
	}
	return err
}

func (n *Node) writeDBLess(ctx context.Context, config, goal *rollout.Config) error {
	start := time.Now()
	reply, err := n.post(ctx, config, goal)
	if err == nil && reply.Status == http.StatusInternalServerError {
		// The error may have had nothing to do with the configuration.
		reply, err = n.post(ctx, config, goal)
	}
	var rejections []rejection.Rejection
	switch {
	case err != nil:
	case reply.Accepted():
		if canWaitBehind(config, n.stored.last.Config()) {
			n.endpoints.spend(start, time.Since(start))
		} else {
			n.endpoints.bringAlong(start, time.Since(start))
		}
		n.record(config.Entities, reloadMargin+reloadFactor*time.Since(start))
		n.stored.hash, err = n.Hash(ctx)
		return err
	case reply.Status == http.StatusRequestEntityTooLarge && n.watch.IsLoading() && rejection.HasFurtherObjects(config, goal):
		// A stage keeps outgoing routes until Kong has loaded the push before, and shedding would only add
		// to those. A newer goal would need the same wait, so none cuts the wait short. Apply then plans anew.
		return n.watch.AwaitLast(ctx, n.stored.hash)
	case reply.Status == http.StatusRequestEntityTooLarge:
		rejections, err = rejection.Shed(ctx, n.Client, n.stored.last, config, goal)
	case reply.Status == http.StatusBadRequest || reply.Status == http.StatusInternalServerError:
		if rejections = rejection.Blame(goal.State, reply.EntityFaults()); len(rejections) == 0 {
			rejections, err = n.traceUnnamedFault(ctx, goal)
		}
	default:
		err = reply.Unexpected()
	}
	if err != nil {
		return err
	}
	return &rejection.Error{Status: reply.Status, Rejections: rejections}
}

// post sends a configuration, and waits while Kong is busy with someone else's.
func (n *Node) post(ctx context.Context, config, goal *rollout.Config) (adminapi.Reply, error) {
	for attempt := 1; ; attempt++ {
		reply, err := n.PostConfig(ctx, config.Body())
		if err != nil || reply.Status != http.StatusTooManyRequests || attempt == busyAttempts {
			return reply, err
		}
		if err := pause(ctx, reply.RetryAfter, goal); err != nil {
			return reply, err
		}
		if hash, err := n.Hash(ctx); err != nil || hash != n.stored.hash {
			// What was safe to push over the old configuration may not be over the new.
			return reply, err
		}
	}
}

func (n *Node) traceUnnamedFault(ctx context.Context, goal *rollout.Config) ([]rejection.Rejection, error) {
	last := n.stored.last
	if rejections, err := rejection.Bisect(ctx, n.Client, last, goal); !errors.Is(err, rejection.ErrNotReproduced) {
		return rejections, err
	}
	if last.Config() == nil {
		return nil, nil
	}
	// The changes are at fault only if Kong still takes the configuration without them.
	reply, err := n.post(ctx, last.Config(), goal)
	if err != nil || !reply.Accepted() {
		return nil, err
	}
	n.stored.hash, err = n.Hash(ctx)
	return rejection.BlameChanges(last, goal), err
}
