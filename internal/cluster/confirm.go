package cluster

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/store"
)

// stallAfter is how long a watch that is known to be behind may stay silent before it is replaced.
const stallAfter = time.Second

var (
	errStalled  = errors.New("the watch is open but has not delivered what a list shows")
	errRestored = errors.New("the API server has gone back to an earlier state")
)

// confirm returns once the watcher has delivered every change to a selection that was made before the call.
// It lists the selection's metadata, and compares resourceVersions only within the kind.
func (w *watcher) confirm(ctx context.Context, selection order.Selection) error {
	w.mu.Lock()
	source, listed, absent, before := w.source, w.listed, w.absent, w.position
	w.mu.Unlock()
	if !listed {
		return nil // The role may not list the kind, which then counts as empty or stops every push.
	} else if absent {
		return w.client.confirmStillAbsent(ctx, w.Kind)
	}

	source.Query, source.metadataOnly = w.narrowed(selection), true
	count, newest := 0, ""
	listedAt, err := source.list(ctx, func(entry *store.Entry) {
		if count++; !atLeast(newest, entry.Object.GetResourceVersion()) {
			newest = entry.Object.GetResourceVersion()
		}
	})
	if err != nil {
		return err
	}
	if listedAt != before && atLeast(before, listedAt) {
		w.restart(ctx, errRestored)
		return errRestored
	}
	for {
		w.mu.Lock()
		// A watch that has reached the newest listed version has every listed object, so equal counts leave no deletion unseen.
		current := atLeast(w.position, listedAt) || (count == 0 || atLeast(w.position, newest)) && w.countLocked(selection) == count
		moved := w.moved
		w.mu.Unlock()
		if current {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-moved:
		case <-time.After(stallAfter):
			w.restart(ctx, errStalled)
		}
	}
}

func atLeast(resourceVersion, other string) bool {
	comparison, err := resourceversion.CompareResourceVersion(resourceVersion, other)
	return err == nil && comparison >= 0
}

// narrowed returns the part of the watcher's query that is in the selection.
func (w *watcher) narrowed(selection order.Selection) Query {
	query := w.Query
	if selection.Name != "" {
		query = Named(w.Kind, selection.Namespace, selection.Name)
	} else if selection.Namespace != "" {
		query.Namespace = selection.Namespace
	}
	query.Labels, query.metadataOnly = w.Labels, false
	return query
}

// count returns how many delivered objects are in the selection.
func (w *watcher) count(selection order.Selection) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.countLocked(selection)
}

func (w *watcher) countLocked(selection order.Selection) (count int) {
	switch names := w.resourceVersions[selection.Namespace]; {
	case selection.Name != "" && names[selection.Name] != "":
		return 1
	case selection.Name != "":
		return 0
	case selection.Namespace != "":
		return len(names)
	}
	for _, names := range w.resourceVersions {
		count += len(names)
	}
	return count
}

// restart replaces an open watch by a new list. A watcher that has none is already on its way to a list.
func (w *watcher) restart(ctx context.Context, cause error) {
	w.mu.Lock()
	watching, relist := w.watching, w.relist
	w.watching = false
	w.mu.Unlock()
	if watching {
		w.fail(ctx, cause)
		relist()
	}
}

// isBroken reports whether changes may be passing the watcher by.
func (w *watcher) isBroken() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.listed && (w.failure != nil || !w.watching && !w.absent)
}
