// Package push brings Kong gateways to a translated state through their Admin API. It never lets a
// route or credential go live ahead of its plugins, and it traces Kong's refusals to objects.
//
// The loop around it, in the controller and in the sync command, is:
//
//	quarantine.Amend(&options, objects)
//	err := gateway.Apply(ctx, push.NewConfig(translator.Translate(objects, options)))
//	if rejected, ok := errors.AsType[*push.RejectedError](err); ok && quarantine.Add(rejected, objects) {
//		// Go round again at once.
//	}
package push

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/wake"
)

// Gateway is one Kong node, or one Kong database. Its methods may be called side by side.
type Gateway struct {
	admin *admin
	node  atomic.Pointer[node]
	// watch holds the history of the pushes. That of a database goes on when running is forgotten.
	watch atomic.Pointer[loadWatch]

	mu      sync.Mutex
	running running
}

// running is what we know of the configuration on a gateway.
type running struct {
	// last is what the gateway has stored, and nil if that is unknown.
	last *Config
	hash string
	// seen is when last was written or read.
	seen time.Time
	// quietUntil ends the wait for the workers after someone else's rollout, which was found unfinished.
	quietUntil time.Time
}

// NewGateway prepares a client for an Admin API. It sends no request.
func NewGateway(url string, options ClientOptions) (*Gateway, error) {
	admin, err := newAdmin(url, options)
	if err != nil {
		return nil, err
	}
	g := &Gateway{admin: admin}
	g.startHistory(nil)
	return g, nil
}

// startHistory forgets all pushes. loaded is what every worker runs, or nil if that is unknown.
func (g *Gateway) startHistory(loaded *Config) {
	watch := &loadWatch{admin: g.admin, history: newHistory(loaded), witnesses: map[string]pushed{}, pushed: wake.New()}
	if old := g.watch.Swap(watch); old != nil {
		old.close()
	}
}

// record adds a configuration that the gateway has stored to the history.
func (g *Gateway) record(n *node, config *Config, lag time.Duration) {
	watch := g.watch.Load()
	push := watch.history.add(config, lag, !n.dbless())
	if n.dbless() {
		watch.follow(push, cmp.Or(g.running.last, nothing))
	}
	g.running.last, g.running.seen = config, time.Now()
}

// String returns the gateway's URL, without any password.
func (g *Gateway) String() string { return g.admin.url.Redacted() }

// Close stops asking what the workers have loaded, and drops the idle connections.
func (g *Gateway) Close() {
	g.watch.Load().close()
	g.admin.transport.CloseIdleConnections()
}

// Hash identifies the running configuration. It is "" if the gateway is empty. A database has no
// hash, and gives "database" if it holds a route of ours.
func (g *Gateway) Hash(ctx context.Context) (string, error) {
	n, err := g.identity(ctx)
	if err != nil {
		return "", err
	}
	if n.dbless() {
		return g.hash(ctx)
	}
	routes, err := get[page[struct{}]](ctx, g.admin, "/routes?"+g.selection(n, 1).Encode())
	if len(routes.Data) == 0 {
		return "", err
	}
	return "database", nil
}

func (g *Gateway) hash(ctx context.Context) (string, error) {
	status, err := getNode[struct {
		Hash string `json:"configuration_hash"`
	}](ctx, g.admin, "/status")
	if strings.Trim(status.Hash, "0") == "" {
		return "", err
	}
	return status.Hash, err
}

// Apply brings the gateway to a configuration. If it has that already, Apply costs one GET /status
// and pushes nothing, so calling it again is the way to notice and repair a restart.
// A refusal is a *RejectedError. If Kong has failed to load this or an earlier push, the error is a *NotLoadedError.
func (g *Gateway) Apply(ctx context.Context, config *Config) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	n, err := g.identity(ctx)
	if err != nil {
		return err
	}
	if n.dbless() && g.running.last != nil && g.running.last != nothing {
		// Most changes need no stage, so rendering need not wait for the verdict.
		panics.Precompute(func() { config.body() })
	}
	if n, err = g.observe(ctx, n, config); err != nil {
		return err
	}
	if wait := time.Until(g.running.quietUntil); wait > 0 && g.running.last != config {
		// Its routers may need entities that no route refers to any more.
		if err := pause(ctx, wait, config); err != nil {
			return err
		}
	}
	for g.running.last != config {
		if err := g.step(ctx, n, config); err != nil && !errors.Is(err, errStageOutdated) {
			return err
		}
	}
	_, err = g.watch.Load().verdict()
	return err
}

// step pushes what is safe to push now and, unless that is the goal, waits until the workers have loaded more.
func (g *Gateway) step(ctx context.Context, n *node, goal *Config) error {
	history := g.watch.Load().history
	if !n.dbless() {
		history.markLoaded(history.settled())
	}
	before, _ := history.snapshot()
	o := history.origin()
	o.database, o.flavor = !n.dbless(), n.Configuration.Flavor
	stage := goal.stageFrom(o)
	if stage == nil {
		return g.write(ctx, n, goal, goal)
	}
	switch last := g.running.last; {
	case g.isLoading() && n.dbless() && last.isStage && !last.hasLiveRoutes() && !stage.hasLiveRoutes():
		// A new pod is ready from its first push on. It has nothing to close yet, so no change is worth delaying its routes.
	case !last.isStage || !slices.Equal(last.content(), stage.content()):
		if err := g.write(ctx, n, stage, goal); err != nil {
			return err
		}
	case len(o.configs) == 1 && o.firstLoaded:
		return errors.New("no safe order was found for the change; this is a fault in kongrant")
	}
	return g.awaitLoad(ctx, n, goal, before.number)
}

// checkPeriod is how soon a wait notices that the gateway has restarted.
const checkPeriod = time.Second

var errReplaced = errors.New("the gateway was restarted, or configured by someone else, during the push")

// awaitLoad waits until every worker has loaded a push after the one with a number.
func (g *Gateway) awaitLoad(ctx context.Context, n *node, goal *Config, after int) error {
	watch := g.watch.Load()
	return g.await(ctx, n, goal, func() (done bool, _ error) {
		if loaded, _ := watch.history.snapshot(); loaded.number > after {
			return true, nil
		}
		_, err := watch.verdict()
		return false, err
	})
}

// isLoading reports whether some worker may not run the last push yet.
func (g *Gateway) isLoading() bool {
	_, pending := g.watch.Load().history.snapshot()
	return len(pending) > 0
}

// awaitWorkers waits until every worker runs the last push or, with a database, is presumed to.
func (g *Gateway) awaitWorkers(ctx context.Context, n *node) error {
	_, pending := g.watch.Load().history.snapshot()
	if len(pending) == 0 {
		return nil
	}
	return g.awaitLoad(ctx, n, nothing, pending[len(pending)-1].number-1)
}

// Confirm waits until a DB-less gateway has loaded what Apply has pushed, or has failed to. Apply
// does not, so that the next change is not held up.
func (g *Gateway) Confirm(ctx context.Context) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	n, err := g.identity(ctx)
	if err != nil {
		return err
	}
	return g.await(ctx, n, nothing, func() (done bool, _ error) {
		inDoubt, err := g.watch.Load().verdict()
		return !inDoubt, err
	})
}

func (g *Gateway) await(ctx context.Context, n *node, goal *Config, check func() (done bool, _ error)) error {
	history := g.watch.Load().history
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		wait := checkPeriod
		if _, pending := history.snapshot(); !n.dbless() {
			wait = time.Until(pending[0].settles)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-goal.superseded:
			return ErrSuperseded
		case <-history.advanced:
		case <-time.After(wait):
			if !n.dbless() {
				// The nodes around a database do not say when they have caught up.
				history.markLoaded(history.settled())
			} else if hash, err := g.hash(ctx); err != nil || hash != g.running.hash {
				return cmp.Or(err, errReplaced)
			}
		}
	}
}

// A database has no hash, so only a full comparison finds what others have changed in it.
const driftInterval = 10 * time.Minute

// observe brings g.running up to date. Whoever else has configured the gateway, or restarted it,
// has changed what is safe to push.
func (g *Gateway) observe(ctx context.Context, n *node, next *Config) (_ *node, err error) {
	r, hash := &g.running, ""
	if n.dbless() {
		if hash, err = g.hash(ctx); err != nil {
			return nil, err
		}
	}
	stale := time.Since(r.seen) > driftInterval
	if n.dbless() {
		stale = hash != r.hash || hash == "" && r.last != nothing
	}
	if r.last != nil && stale {
		*r = running{}
		if n, err = g.inspect(ctx); err != nil {
			return nil, err
		}
	}
	switch {
	case r.last != nil && !r.last.recovered:
	case hash != "" && hash == hashOf(next.body()):
		*r = running{hash: hash}
		g.startHistory(nil)
		g.record(n, next, reloadMargin)
	case r.last == nil:
		if _, err := g.read(ctx, n); err != nil {
			return nil, err
		}
	}
	return n, g.readUpstreams(ctx, r.last, next)
}

// write stores one configuration: the goal, or a stage on the way to it.
func (g *Gateway) write(ctx context.Context, n *node, config, goal *Config) (err error) {
	r := &g.running
	if r.last != nothing && !r.last.recovered && slices.Equal(r.last.body(), config.body()) {
		g.watch.Load().history.substitute(config)
		r.last = config
		return nil
	}
	panics.Precompute(config.prepare)
	var lag time.Duration
	if n.dbless() {
		lag, err = g.post(ctx, n, config, goal)
	} else {
		lag, err = g.reconcile(ctx, n, config, goal)
	}
	if err != nil {
		return err
	}
	g.record(n, config, lag)
	if n.dbless() {
		r.hash, err = g.hash(ctx)
	}
	return err
}

// pause waits, unless the context ends or the goal is superseded first.
func pause(ctx context.Context, duration time.Duration, goal *Config) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-goal.superseded:
		return ErrSuperseded
	case <-time.After(duration):
		return nil
	}
}
