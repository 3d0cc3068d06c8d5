package reload

import (
	"context"
	"net/http"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/samber/lo"
)

// worker is one worker process of Kong, and a connection to it.
type worker struct {
	client *adminapi.Client
	// shows is the marker that the worker showed last, if any.
	shows string
	// counted is the number of the latest push whose marker the worker has shown, and loaded that of the latest push loaded.
	counted, loaded int
}

// progress returns the latest push that the worker has loaded. Seeing a marker need not prove its own
// stage: a worker that is finishing an earlier push makes its balancers from the latest push stored. But
// each new marker shows a further reload, which began after the marker before was stored.
func (w *worker) progress(loadedByAll, settled int, pending []pushed) int {
	w.loaded = max(w.loaded, loadedByAll)
	if shown, found := lo.Find(pending, func(push pushed) bool { return w.shows != "" && push.marker == w.shows }); found {
		if shown.number > w.counted {
			w.loaded = min(max(w.loaded+1, w.counted), shown.number)
			w.counted = shown.number
		}
		for _, push := range pending {
			if push.certain || push.number <= settled+1 {
				w.loaded = max(w.loaded, min(push.number, shown.number))
			}
		}
	}
	return w.loaded
}

// workerPool keeps a connection to each worker that it can reach.
type workerPool struct {
	client *adminapi.Client
	byID   map[int]*worker
	count  int
	// attempts counts the connections that reached no further worker, in a search that began at a time and a push.
	attempts int
	searched time.Time
	push     int
}

// nginx hands new connections to one worker, and moves on to the next after 16.
const connectionsPerWorker = 32

// ask has each worker show its marker. all is false if some cannot be asked.
func (p *workerPool) ask(ctx context.Context, push int) (workers []*worker, all bool, err error) {
	// A busy worker takes no connection, so the search goes on from time to time.
	if push != p.push || time.Since(p.searched) > checkPeriod {
		p.attempts, p.push, p.searched = 0, push, time.Now()
	}
	for id, worker := range p.byID {
		// A connection that was closed is opened again, perhaps to another worker.
		if now, err := worker.client.Worker(ctx); err != nil || now.ID != id {
			worker.client.Close()
			delete(p.byID, id)
			p.attempts = 0
		}
	}
	err = p.connect(ctx)
	for _, worker := range p.byID {
		if err == nil {
			worker.shows, _, err = worker.client.Balancer(ctx, rollout.MarkerName)
		}
	}
	// A 404 only says that the node holds no stage any more.
	if markerGone := len(p.byID) > 0 && adminapi.HasStatus(err, http.StatusNotFound); adminapi.IsAnswer(err) && !markerGone {
		return nil, false, nil
	}
	return lo.Values(p.byID), len(p.byID) == p.count, err
}

func (p *workerPool) connect(ctx context.Context) error {
	for p.count = max(p.count, 1); len(p.byID) < p.count && p.attempts < p.count*connectionsPerWorker; {
		client, err := p.client.SingleConnection()
		if err != nil {
			return err
		}
		reached, err := client.Worker(ctx)
		if err == nil && p.byID[reached.ID] == nil {
			p.byID[reached.ID] = &worker{client: client}
			p.count = reached.Count
			continue
		}
		client.Close()
		if err != nil {
			return err
		}
		p.count = reached.Count
		p.attempts++
	}
	return nil
}

func (p *workerPool) close() {
	for _, worker := range p.byID {
		worker.client.Close()
	}
}
