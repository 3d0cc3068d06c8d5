package push

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/samber/lo"
)

// worker is one worker process of Kong, and a connection to it.
type worker struct {
	line *admin
	// shows is the marker that it showed last, if any.
	shows string
	// counted is the number of the latest push whose marker it has shown, and loaded that of the latest it has loaded.
	counted, loaded int
}

// progress returns the latest push that the worker has loaded. Seeing a marker need not prove its own
// stage: a worker that is finishing an earlier push makes its balancers from the latest one stored. But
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
	admin *admin
	byID  map[int]*worker
	count int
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
		if now, err := p.identify(ctx, worker.line); err != nil || now != id {
			worker.line.transport.CloseIdleConnections()
			delete(p.byID, id)
			p.attempts = 0
		}
	}
	err = p.connect(ctx)
	for _, worker := range p.byID {
		if err == nil {
			var balancer *balancerHealth
			balancer, err = getBalancer(ctx, worker.line, markerName)
			worker.shows = lo.FirstOrEmpty(lo.FromPtr(balancer).Details.Hosts).Host
		}
	}
	if _, refused := errors.AsType[*statusError](err); refused && !p.markerGone(err) {
		return nil, false, nil
	}
	return lo.Values(p.byID), len(p.byID) == p.count, err
}

// markerGone reports whether a refusal only says that the gateway holds no stage any more.
func (p *workerPool) markerGone(err error) bool {
	return len(p.byID) > 0 && hasStatus(err, http.StatusNotFound)
}

func (p *workerPool) connect(ctx context.Context) error {
	for p.count = max(p.count, 1); len(p.byID) < p.count && p.attempts < p.count*connectionsPerWorker; {
		// A connection stays with one worker, so this client must have no more than one.
		line, err := newAdmin(p.admin.url.String(), p.admin.options)
		if err != nil {
			return err
		}
		line.transport.MaxConnsPerHost = 1
		id, err := p.identify(ctx, line)
		if err == nil && p.byID[id] == nil {
			p.byID[id] = &worker{line: line}
			continue
		}
		line.transport.CloseIdleConnections()
		if err != nil {
			return err
		}
		p.attempts++
	}
	return nil
}

func (p *workerPool) identify(ctx context.Context, line *admin) (int, error) {
	timers, err := getNode[struct {
		Worker struct {
			ID    int `json:"id"`
			Count int `json:"count"`
		} `json:"worker"`
	}](ctx, line, "/timers")
	if err == nil {
		p.count = timers.Worker.Count
	}
	return timers.Worker.ID, err
}

func (p *workerPool) close() {
	for _, worker := range p.byID {
		worker.line.transport.CloseIdleConnections()
	}
}

type balancerHealth struct {
	Details struct {
		Hosts []struct {
			Host string `json:"host"`
		} `json:"hosts"`
	} `json:"details"`
}

// getBalancer returns nil if the worker that answers has no balancer for an upstream.
func getBalancer(ctx context.Context, line *admin, upstream string) (*balancerHealth, error) {
	health, err := getNode[struct {
		Balancer *balancerHealth `json:"data"`
	}](ctx, line, "/upstreams/"+url.PathEscape(upstream)+"/health?balancer_health=1")
	return health.Balancer, err
}
