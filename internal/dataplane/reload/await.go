package reload

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// ErrSuperseded ends a wait when the configuration that it is for has been superseded. The node is in a
// safe state, and the newer configuration should be applied at once.
var ErrSuperseded = errors.New("a newer configuration is waiting")

// ErrReplaced says that a DB-less node no longer has the hash that it had.
var ErrReplaced = errors.New("the Kong node was restarted, or configured by someone else, during the push")

// checkPeriod is how soon a wait notices that the node has restarted.
const checkPeriod = time.Second

// IsLoading reports whether some worker may not run the last push yet.
func (w *Watch) IsLoading() bool {
	_, pending := w.snapshot()
	return len(pending) > 0
}

// Failure returns a *NotLoadedError if a push is overdue.
func (w *Watch) Failure() error {
	_, err := w.verdict()
	return err
}

// AwaitProgress waits until every worker has loaded a push after the numbered push. hash is what a DB-less node should show.
func (w *Watch) AwaitProgress(ctx context.Context, hash string, after int, superseded <-chan struct{}) error {
	return w.await(ctx, hash, superseded, func() (done bool, _ error) {
		if w.Progress() > after {
			return true, nil
		}
		return false, w.Failure()
	})
}

// AwaitLast waits until every worker runs the last push or, with a database, is presumed to.
func (w *Watch) AwaitLast(ctx context.Context, hash string) error {
	return w.AwaitProgress(ctx, hash, w.last().number-1, nil)
}

// AwaitVerdict waits until a DB-less node is known to have loaded all pushes, or to have failed.
func (w *Watch) AwaitVerdict(ctx context.Context, hash string) error {
	return w.await(ctx, hash, nil, func() (done bool, _ error) {
		inDoubt, err := w.verdict()
		return !inDoubt, err
	})
}

func (w *Watch) await(ctx context.Context, hash string, superseded <-chan struct{}, check func() (done bool, _ error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		wait := checkPeriod
		if _, pending := w.snapshot(); w.database {
			wait = time.Until(pending[0].settles)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-superseded:
			return ErrSuperseded
		case <-w.advanced:
		case <-time.After(wait):
			if w.database {
				continue
			}
			if now, err := w.client.Hash(ctx); err != nil || now != hash {
				return cmp.Or(err, ErrReplaced)
			}
		}
	}
}
