package push

import (
	"context"
	"errors"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
)

const (
	// A database has no hash, so only a full comparison finds what others have changed in it.
	driftInterval = 10 * time.Minute
	// driftRetry follows a comparison that failed, as one may when an entity is deleted under it.
	driftRetry = 30 * time.Second

	// conflictAttempts is how often a database is read and written when someone else's writes get in the way.
	conflictAttempts = 3

	// rebuildPerEntity is twice what a worker was measured to take for each route and plugin in a rebuild.
	rebuildPerEntity = 100 * time.Microsecond
	// A worker reads plugins in pages of this size, and gives up between two if any plugin has changed.
	pluginPage = 50_000
)

// Recheck has the database compared with what was last written, beside the writes that follow.
func (n *Node) Recheck() { n.nextComparison = time.Now() }

// checkForDrift starts a comparison if one is due, and reports whether an earlier one has found a change by others.
func (n *Node) checkForDrift() bool {
	searching, drifted, err := n.Drift()
	switch now := time.Now(); {
	case n.nextComparison.IsZero():
		n.nextComparison = now.Add(driftInterval)
	case err != nil:
		n.nextComparison = now.Add(driftRetry)
	case !searching && !drifted && !now.Before(n.nextComparison):
		n.nextComparison = now.Add(driftInterval)
		n.SearchForDrift()
	}
	return drifted
}

func (n *Node) writeDatabase(ctx context.Context, config, goal *rollout.Config) error {
	if err := n.checkNewPlugins(ctx, goal); err != nil {
		return err
	}
	var options adminapi.WriteOptions
	if config.IsStage() && lo.EveryBy(n.watch.Origin().Configs, func(e *rollout.Entities) bool { return len(e.Routes)+len(e.Services) == 0 }) {
		options = adminapi.WriteOptions{PluginsFirst: true, LiveRoutes: config.LiveRoutes()}
	}
	written, err := n.WriteDatabase(ctx, config.State, options)
	rebuild := rebuildTime(config.Entities) + written.Slowest
	if !written.Plugins.IsZero() && len(config.Plugins) > pluginPage {
		n.watch.Postpone(n.Info().RebuildPeriod+rebuild, n.Info().Propagation+n.Info().RebuildPeriod+reloadMargin+rebuild)
	}
	if err != nil {
		n.stored = stored{} // Some entities may have been written.
		return blame(err, goal)
	}
	if options.PluginsFirst && !written.Plugins.IsZero() {
		// What came after the plugins need not be waited for: no node has an earlier version of it, and no route uses it yet.
		written.Routing, written.Other = time.Time{}, time.Time{}
	}
	lagOf := func(write time.Time, loading time.Duration) time.Duration {
		return max(time.Until(write.Add(n.Info().Propagation+loading+reloadMargin)), 0)
	}
	loading := n.Info().RebuildPeriod + rebuild
	n.record(config.Entities, max(lagOf(written.Plugins, loading), lagOf(written.Routing, loading), lagOf(written.Other, written.Slowest)))
	return nil
}

// rebuildTime is how long a worker may take to rebuild its router and its plugins, once it has begun.
func rebuildTime(e *rollout.Entities) time.Duration {
	return time.Duration(len(e.Routes)+len(e.Plugins)) * rebuildPerEntity
}

// closeEarly deletes the credentials and moves the endpoints that a goal does, while all else has to wait.
func (n *Node) closeEarly(ctx context.Context, goal *rollout.Config) error {
	_, err := n.WriteDatabase(ctx, goal.State, adminapi.WriteOptions{
		ClosingOnly: func(upstream string) bool { return n.stored.last.SharesBackends(goal, upstream) },
	})
	if errors.As(err, new(*adminapi.RefusalError)) || errors.Is(err, adminapi.ErrConflict) {
		return nil // The write that follows meets it again.
	}
	return err
}
