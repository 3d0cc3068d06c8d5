package push

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// awaitLive waits until every worker runs the plugins of the stage that was just written.
func (g *Gateway) awaitLive(ctx context.Context, n *node, goal *Config) error {
	r := &g.running
	wait := func(duration time.Duration) error { return pause(ctx, duration, goal) }
	err := g.await(ctx, n, r.last, r.settles, wait)
	if err == nil {
		r.proven, r.pending = r.last, nil
		return nil
	}
	// Under a stream of changes no wait is ever finished, and new routes must go live all the same.
	giveUp := func(time.Duration) error { return ErrSuperseded }
	if errors.Is(err, ErrSuperseded) && r.pending != nil && r.pending != r.last && g.await(ctx, n, r.pending, r.pendingSettles, giveUp) == nil {
		r.proven, r.pending, r.pendingSettles = r.pending, r.last, r.settles
	}
	return err
}

// nginx hands new connections to one worker, and moves on to the next after 16.
const connectionsPerWorker = 32

// await asks each worker whether it has loaded a stage. Those that cannot be asked are given until
// settles: the nodes around a database, and workers that no connection reaches.
func (g *Gateway) await(ctx context.Context, n *node, stage *Config, settles time.Time, wait func(time.Duration) error) error {
	if n.dbless() {
		if all, err := g.askWorkers(ctx, stage.marker, wait); all || err != nil {
			return err
		}
	}
	if remaining := time.Until(settles); remaining > 0 {
		return wait(remaining)
	}
	return nil
}

func (g *Gateway) askWorkers(ctx context.Context, marker string, wait func(time.Duration) error) (all bool, err error) {
	// A connection stays with one worker, so this client must have no more than one.
	line, err := newAdmin(g.admin.url.String(), g.admin.options)
	if err != nil {
		return false, err
	}
	line.transport.MaxConnsPerHost = 1
	defer line.transport.CloseIdleConnections()
	live, workers := map[int]bool{}, 1
	for attempt := 0; len(live) < workers && attempt < workers*connectionsPerWorker; attempt++ {
		line.transport.CloseIdleConnections()
		timers, err := getNode[struct {
			Worker struct {
				ID    int `json:"id"`
				Count int `json:"count"`
			} `json:"worker"`
		}](ctx, line, "/timers")
		if err == nil && !live[timers.Worker.ID] {
			err = awaitBalancer(ctx, line, marker, wait)
		}
		if _, refused := errors.AsType[*statusError](err); refused {
			return false, nil
		} else if err != nil {
			return false, err
		}
		live[timers.Worker.ID], workers = true, timers.Worker.Count
	}
	return len(live) == workers, nil
}

const longestReload = 2 * time.Minute

// awaitBalancer polls for the one sign of a finished reload that the Admin API gives: a worker
// makes its balancers right after it has swapped its plugins.
func awaitBalancer(ctx context.Context, line *admin, upstream string, wait func(time.Duration) error) error {
	for start := time.Now(); time.Since(start) < longestReload; {
		health, err := getNode[struct {
			Balancer *struct{} `json:"data"`
		}](ctx, line, "/upstreams/"+upstream+"/health?balancer_health=1")
		if hasStatus(err, http.StatusNotFound) {
			return errReplaced
		}
		if err != nil || health.Balancer != nil {
			return err
		}
		// Kong logs an error for each question that comes too early.
		if err := wait(min(20*time.Millisecond+time.Since(start)/4, time.Second)); err != nil {
			return err
		}
	}
	return errors.New("a worker of Kong has not loaded the configuration after " + longestReload.String() + "; see Kong's error log")
}

var errReplaced = errors.New("the gateway was restarted, or configured by someone else, during the push")
