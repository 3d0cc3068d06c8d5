package controller

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
)

// writer is the gateway through which one database is written.
type writer struct {
	admin *adminapi.Client
	// failing lets another gateway of the database take over, which sets replaced.
	failing, replaced atomic.Bool
}

// writers has one writer for each database. Two would race to create the same entities.
type writers struct {
	mu   sync.Mutex
	list []*writer
}

// choose returns the writer of a gateway's database. If there is none that works, it is that gateway.
func (w *writers) choose(ctx context.Context, admin *adminapi.Client) (*writer, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.list = slices.DeleteFunc(w.list, func(other *writer) bool { return other.replaced.Load() })
	others := make([]*adminapi.Client, len(w.list))
	for i, other := range w.list {
		others[i] = other.admin
	}
	matches, err := admin.CompareDatabases(ctx, others)
	if err != nil {
		return nil, err
	}
	for i, other := range w.list {
		if matches[i] == adminapi.SameDatabase && !other.failing.Load() {
			return other, nil
		}
	}
	for i, other := range w.list {
		// A writer that cannot be reached may be on this database. When it is back, it has to choose again.
		if matches[i] != adminapi.OtherDatabase {
			other.replaced.Store(true)
		}
	}
	chosen := &writer{admin: admin}
	w.list = append(w.list, chosen)
	return chosen, nil
}
