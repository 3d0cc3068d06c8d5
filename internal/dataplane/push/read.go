package push

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
)

// refresh brings n.stored up to date. Whoever else has configured the node, or restarted it, has
// changed what is safe to push.
func (n *Node) refresh(ctx context.Context, goal *rollout.Config) (err error) {
	var hash string
	stale := !n.Info().DBLess && n.checkForDrift()
	if n.Info().DBLess {
		if hash, err = n.Hash(ctx); err != nil {
			return err
		}
		stale = hash != n.stored.hash || hash == "" && n.stored.last != rollout.Empty
	}
	if n.stored.last != nil && stale {
		n.stored = stored{}
		if _, err = n.Inspect(ctx); err != nil {
			return err
		}
	}
	switch last := n.stored.last; {
	case last != nil && last.Config() != nil:
	case hash != "" && hash == adminapi.HashOf(goal.Body()):
		n.startHistory(nil, hash)
		n.record(goal.Entities, reloadMargin)
	case last == nil:
		if _, err := n.Read(ctx); err != nil {
			return err
		}
	}
	for _, service := range n.stored.last.ServicesLackingUpstreams(goal) {
		if service.Upstream, err = n.ReadUpstream(ctx, *service.Host); err != nil {
			return err
		}
	}
	return nil
}

// Read returns what the node holds. An Apply that follows need not read the node again.
func (n *Node) Read(ctx context.Context) (contents adminapi.Contents, err error) {
	start := time.Now()
	var hash string
	if n.Info().DBLess {
		if hash, err = n.Hash(ctx); err != nil {
			return contents, err
		} else if hash == "" {
			n.startHistory(rollout.Empty, "")
			return contents, nil
		}
	}
	if contents, err = n.ReadContents(ctx); err != nil {
		return contents, err
	}
	found := rollout.ReadBack(contents)
	lag := reloadMargin + n.Info().Propagation + n.Info().RebuildPeriod + rebuildTime(found)
	if n.Info().DBLess {
		if after, err := n.Hash(ctx); err != nil || after != hash {
			return contents, cmp.Or(err, reload.ErrReplaced)
		}
		lag = reloadMargin + reloadFactor*time.Since(start)
	}
	if n.stored.last != nil && n.stored.hash == hash {
		return contents, nil
	}
	if n.stored = (stored{}); n.Info().DBLess {
		n.startHistory(nil, hash)
	}
	// Whoever wrote the entities may have done so a moment ago. The history of a database has this process's own stages.
	if slices.ContainsFunc(contents.Upstreams, func(upstream *kong.Upstream) bool {
		return rollout.IsMarker(upstream) && (n.Info().DBLess || *upstream.Name != rollout.MarkerName)
	}) {
		n.stored.quietUntil = time.Now().Add(lag)
	}
	n.record(found, lag)
	return contents, nil
}

// startHistory forgets all pushes to a DB-less node. loaded is what every worker runs, or nil if that is unknown.
func (n *Node) startHistory(loaded *rollout.Entities, hash string) {
	n.watch.Close()
	n.watch = reload.NewWatch(n.Client, loaded)
	n.stored = stored{last: loaded, hash: hash}
}

// record notes that the node has stored a configuration, which its workers may take lag to load.
func (n *Node) record(config *rollout.Entities, lag time.Duration) {
	n.watch.Record(config, lag, !n.Info().DBLess)
	n.stored.last = config
}
