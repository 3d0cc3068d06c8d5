package cluster

import "github.com/kongrant/kongrant/internal/store"

// maxHistory bounds the replaced objects that a history keeps alive.
const maxHistory = 1024

// history is a listing of a store with the changes since, so that a large cluster is not listed for every change.
// It only appends, so a copy stays as it was.
type history struct {
	listed, changes []*store.Entry
}

// add takes an entry that has come or gone.
func (h *history) add(entry *store.Entry) {
	if h.listed == nil || len(h.changes) == maxHistory {
		*h = history{}
		return
	}
	h.changes = append(h.changes, entry)
}

func (h history) replay() *store.Store {
	objects := store.New(h.listed...)
	for _, entry := range h.changes {
		if objects.Get(entry.Ref) == entry {
			objects.Delete(entry.Ref)
		} else {
			objects.Put(entry)
		}
	}
	return objects
}
