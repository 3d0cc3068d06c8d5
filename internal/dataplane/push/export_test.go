package push

import (
	"context"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/rollout"
)

// AwaitWorkers waits until every worker runs the last push or, with a database, is presumed to.
func (n *Node) AwaitWorkers(ctx context.Context) error { return n.watch.AwaitLast(ctx, n.stored.hash) }

// ReadBack returns what a new controller plans its first push from.
func (n *Node) ReadBack(ctx context.Context, goal *rollout.Config) (*rollout.Entities, error) {
	if _, err := n.Inspect(ctx); err != nil {
		return nil, err
	}
	if _, err := n.Read(ctx); err != nil {
		return nil, err
	}
	stored := n.stored.last
	return stored, n.refresh(ctx, goal)
}

// SpendOnEndpoints acts as if a push that only followed pods had begun now and taken so long.
func (n *Node) SpendOnEndpoints(took time.Duration) { n.endpoints.spend(time.Now(), took) }

var CanWaitBehind = canWaitBehind
