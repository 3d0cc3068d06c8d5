// Package push brings a Kong node to a translated configuration, stage by stage, and goes on without the
// objects that Kong rejects. Packages adminapi, rollout, reload and rejection each do one part of that.
package push

import (
	"context"
	"errors"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/panics"
)

// Node is one Kong node or, through that node, its database. Its own methods are for one
// goroutine, and need Inspect to have succeeded.
type Node struct {
	*adminapi.Client
	// watch has the history of the pushes. That of a database goes on when stored is forgotten.
	watch  *reload.Watch
	stored stored
	// endpoints is spent only on a DB-less node.
	endpoints endpointBudget
	// nextComparison is when a database is next searched for drift.
	nextComparison time.Time
}

// stored is what is known of the configuration that a node has stored.
type stored struct {
	// last is nil if that is unknown.
	last *rollout.Entities
	hash string
	// quietUntil ends the wait for the workers after someone else's rollout, which was found unfinished.
	quietUntil time.Time
}

// NewNode sends no request.
func NewNode(client *adminapi.Client) *Node {
	return &Node{Client: client, watch: reload.NewWatch(client, nil)}
}

// Close stops asking what the workers have loaded, and drops the idle connections.
func (n *Node) Close() {
	n.watch.Close()
	n.Client.Close()
}

// Forget drops what is known of the stored configuration, so that the next Apply reads it.
func (n *Node) Forget() {
	n.stored = stored{}
	n.ForgetDatabase()
}

// Apply brings the node to a configuration. If the node has that already, Apply costs one GET /status
// and pushes nothing, so calling it again is the way to notice and repair a restart. A refusal is a
// *rejection.Error. If Kong has failed to load this or an earlier push, the error is a *reload.NotLoadedError.
func (n *Node) Apply(ctx context.Context, goal *rollout.Config) (err error) {
	for range conflictAttempts {
		// What is safe to write has to be planned anew from what the other writer has left.
		if err = n.apply(ctx, goal); !errors.Is(err, adminapi.ErrConflict) {
			break
		}
	}
	return err
}

func (n *Node) apply(ctx context.Context, goal *rollout.Config) error {
	if n.Info().DBLess && n.stored.last != nil && n.stored.last != rollout.Empty {
		// Most changes need no stage, so rendering need not wait for the plan.
		panics.Precompute(func() { goal.Body() })
	}
	if err := n.batchEndpoints(ctx, goal); err != nil {
		return err
	}
	if err := n.refresh(ctx, goal); err != nil {
		return err
	}
	if time.Now().Before(n.stored.quietUntil) && n.stored.last != goal.Entities {
		if !n.Info().DBLess {
			if err := n.closeEarly(ctx, goal); err != nil {
				return err
			}
		}
		// The routers may need entities that no stored route refers to any more.
		if err := pause(ctx, time.Until(n.stored.quietUntil), goal); err != nil {
			return err
		}
	}
	for n.stored.last != goal.Entities {
		if err := n.step(ctx, goal); err != nil {
			return err
		}
	}
	return n.watch.Failure()
}

// step pushes what is safe to push now and, unless that is the goal, waits until the workers have loaded more.
func (n *Node) step(ctx context.Context, goal *rollout.Config) error {
	loaded := n.watch.Progress()
	origin := n.watch.Origin()
	origin.Database, origin.Flavor = !n.Info().DBLess, n.Info().Target.Flavor
	stage := goal.StageFrom(origin)
	if stage == nil {
		return n.write(ctx, goal, goal)
	}
	// The workers may have caught up since, but the stage was planned for these.
	loading := len(origin.Configs) > 1 || !origin.FirstLoaded
	switch last := n.stored.last.Config(); {
	case loading && n.Info().DBLess && last.IsStage() && !last.HasLiveRoutes() && !stage.HasLiveRoutes():
		// A new pod is ready from its first push on. It has nothing to close yet, so no change is worth delaying its routes.
	case loading && n.Info().DBLess && last.IsStage() && canWaitBehind(stage, last):
		// The next stage will bring the pods along.
	case !stage.Repeats(last):
		if err := n.write(ctx, stage, goal); err != nil {
			return err
		}
	case !loading:
		return errors.New("no safe order was found for the change; this is a fault in kongrant")
	}
	return n.watch.AwaitProgress(ctx, n.stored.hash, loaded, goal.Superseded())
}

// Confirm waits until a DB-less node has loaded what Apply has pushed, or has failed to. Apply
// does not wait, so that the next change is not held up.
func (n *Node) Confirm(ctx context.Context) error { return n.watch.AwaitVerdict(ctx, n.stored.hash) }

// Preview returns what Apply would change, and changes nothing.
func (n *Node) Preview(ctx context.Context, goal *rollout.Config) ([]adminapi.Change, error) {
	if n.Info().DBLess {
		if hash, err := n.Hash(ctx); err != nil || hash == adminapi.HashOf(goal.Body()) {
			return nil, err
		}
	}
	if err := n.checkNewPlugins(ctx, goal); err != nil {
		return nil, err
	}
	return n.Diff(ctx, goal.State)
}

// pause waits, unless the context ends or the goal is superseded first.
func pause(ctx context.Context, duration time.Duration, goal *rollout.Config) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-goal.Superseded():
		return reload.ErrSuperseded
	case <-time.After(duration):
		return nil
	}
}
