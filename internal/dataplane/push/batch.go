package push

import (
	"context"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/rollout"
)

// Kong is busy for about twice as long as its POST takes, so one push in six times that is a third of its time.
const postsPerInterval = 6

// endpointBudget spaces the pushes that only follow pods. After a quiet spell two go at once: a rolling
// update's first new pod and its first old one.
type endpointBudget struct{ next time.Time }

func (b *endpointBudget) spend(start time.Time, took time.Duration) {
	if b.next = b.next.Add(postsPerInterval * took); b.next.Before(start) {
		b.next = start
	}
}

// bringAlong notes a push for another change. It has the pods that were waiting too, so their next turn is a whole interval later.
func (b *endpointBudget) bringAlong(start time.Time, took time.Duration) {
	if later := start.Add(postsPerInterval * took); b.next.After(start) && later.After(b.next) {
		b.next = later
	}
}

// batchEndpoints holds back a goal that only follows pods, while a DB-less Kong has been reloading for
// those too often. Any newer goal ends the wait, and only one that can wait too takes it up again.
func (n *Node) batchEndpoints(ctx context.Context, goal *rollout.Config) error {
	for time.Until(n.endpoints.next) > 0 && n.stored.last != goal.Entities && canWaitBehind(goal, n.stored.last.Config()) {
		if err := pause(ctx, min(time.Until(n.endpoints.next), time.Second), goal); err != nil {
			return err
		}
		// A node that has restarted must not wait.
		if hash, err := n.Hash(ctx); err != nil || hash != n.stored.hash {
			return err
		}
	}
	return nil
}
