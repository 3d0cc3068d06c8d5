package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

const (
	// objectsPerRequest is about how many listed objects cost the API server as much as one more request.
	objectsPerRequest = 50
	// Up to fewNames objects of a namespace are read one by one, so that an object that cannot be read holds up no other.
	fewNames = 4
	// maxRequests is the most names of a namespace, or namespaces, that are read one by one.
	maxRequests = 64
	// parallelRequests bounds the requests that are younger than slowRequest. Older ones make way, so that they starve nobody.
	parallelRequests, slowRequest = 16, 250 * time.Millisecond
	// smallRequestTimeout applies to what cannot be large.
	smallRequestTimeout   = 15 * time.Second
	firstRetry, lastRetry = 100 * time.Millisecond, 3 * time.Second
)

// requests turns many wishes to read into few lists, and repeats those that fail. A wish is met only by
// a list that starts after it, so the wishes made during one list share the next.
type requests struct {
	// list runs on a goroutine of its own. It returns the entries, if any, for the members that it covers.
	list func(ctx context.Context, selection order.Selection, members []order.Selection) (map[order.Selection]*store.Entry, error)
	// size is how many objects a list would yield, and canSpan whether one list can cover all namespaces.
	size    func(order.Selection) int
	canSpan bool
	// needsEntries says that a wide list settles only the members that it yields.
	needsEntries bool
	// post runs a function on the goroutine that calls add and start.
	post func(func())

	wishes map[order.Selection]*wish
	// startable holds the selections that have waiters, and no list under way or pause to sit out.
	startable []order.Selection
	slots     chan struct{}
}

type wish struct {
	waiters  []func(*store.Entry)
	failures int
}

func (r *requests) add(selection order.Selection, done func(*store.Entry)) {
	if r.wishes[selection] == nil {
		r.wishes[selection] = &wish{}
		r.startable = append(r.startable, selection)
	}
	r.wishes[selection].waiters = append(r.wishes[selection].waiters, done)
}

// start makes the lists for all that has been added.
func (r *requests) start(ctx context.Context, work *sync.WaitGroup) {
	for selection, members := range r.merge(r.startable) {
		waiters := make([][]func(*store.Entry), len(members))
		for i, member := range members {
			waiters[i], r.wishes[member].waiters = r.wishes[member].waiters, nil
		}
		work.Go(func() {
			entries, err := r.run(ctx, selection, members)
			r.post(func() {
				for i, member := range members {
					unsettled := r.needsEntries && member != selection && entries[member] == nil
					r.finish(member, waiters[i], entries[member], err != nil || unsettled)
				}
			})
		})
	}
	r.startable = nil
}

func (r *requests) run(ctx context.Context, selection order.Selection, members []order.Selection) (map[order.Selection]*store.Entry, error) {
	select {
	case r.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	release := sync.OnceFunc(func() { <-r.slots })
	defer release()
	defer time.AfterFunc(slowRequest, release).Stop()
	if selection.Name != "" || !selection.Kind.Namespaced {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, smallRequestTimeout)
		defer cancel()
	}
	return r.list(ctx, selection, members)
}

func (r *requests) finish(selection order.Selection, waiters []func(*store.Entry), entry *store.Entry, failed bool) {
	next := r.wishes[selection]
	if failed {
		next.waiters = append(waiters, next.waiters...)
		next.failures++
		time.AfterFunc(min(firstRetry<<min(next.failures-1, 10), lastRetry), func() {
			r.post(func() { r.startable = append(r.startable, selection) })
		})
		return
	}
	if next.failures = 0; len(next.waiters) > 0 {
		r.startable = append(r.startable, selection)
	} else {
		delete(r.wishes, selection)
	}
	for _, done := range waiters {
		done(entry)
	}
}

// merge returns the lists to make, each with the selections that it covers.
func (r *requests) merge(selections []order.Selection) map[order.Selection][]order.Selection {
	byKind := map[*store.Kind]map[string][]order.Selection{}
	for _, selection := range selections {
		byNamespace := lazy.Map(byKind, selection.Kind)
		byNamespace[selection.Namespace] = append(byNamespace[selection.Namespace], selection)
	}
	lists := map[order.Selection][]order.Selection{}
	for kind, byNamespace := range byKind {
		for namespace, members := range byNamespace {
			whole := order.Selection{Kind: kind, Namespace: namespace}
			// Every other attempt that follows a failure is narrower, in case one object or namespace is the cause.
			narrow := r.wishes[members[0]].failures%2 == 1
			switch {
			case !narrow && r.canSpan && len(byNamespace) > maxRequests:
				whole.Namespace = ""
			case !narrow && len(members) > fewNames && len(members)*objectsPerRequest > r.size(whole):
			case len(members) > maxRequests && (!narrow || !r.needsEntries):
			default:
				for _, member := range members {
					lists[member] = append(lists[member], member)
				}
				continue
			}
			lists[whole] = append(lists[whole], members...)
		}
	}
	return lists
}
