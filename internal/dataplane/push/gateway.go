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
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kongrant/kongrant/internal/panics"
)

// Gateway is one Kong node, or one Kong database. Its methods may be called side by side.
type Gateway struct {
	admin *admin
	node  atomic.Pointer[node]

	mu      sync.Mutex
	running running
}

// running is what we know of the configuration on a gateway.
type running struct {
	// last is what the gateway has stored, and nil if that is unknown.
	last *Config
	hash string
	// seen is when last was written or read, and settles when every worker is presumed to run it.
	seen, settles time.Time
	// proven is the newest configuration that every worker is known to have loaded.
	proven *Config
	// pending is the oldest stage that is not proven yet. It settles at pendingSettles.
	pending        *Config
	pendingSettles time.Time
}

// NewGateway prepares a client for an Admin API. It sends no request.
func NewGateway(url string, options ClientOptions) (*Gateway, error) {
	admin, err := newAdmin(url, options)
	if err != nil {
		return nil, err
	}
	return &Gateway{admin: admin}, nil
}

// String returns the gateway's URL, without any password.
func (g *Gateway) String() string { return g.admin.url.Redacted() }

// Close drops the idle connections.
func (g *Gateway) Close() { g.admin.transport.CloseIdleConnections() }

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
// A refusal is a *RejectedError.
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
	for {
		if g.running.last == config {
			return nil
		}
		stage := config.stageFrom(g.origin(n))
		if stage == nil {
			return g.write(ctx, n, config, config)
		}
		if err := g.write(ctx, n, stage, config); errors.Is(err, errStageOutdated) {
			continue
		} else if err != nil {
			return err
		}
		if err := g.awaitLive(ctx, n, config); err != nil {
			return err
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
		*r = running{last: next, hash: hash, proven: nothing, settles: time.Now().Add(reloadMargin)}
	case r.last == nil:
		if _, err := g.read(ctx, n); err != nil {
			return nil, err
		}
	}
	// A stage can be asked about, so it is not presumed live.
	if time.Now().After(r.settles) && (r.pending == nil || !n.dbless()) {
		r.proven, r.pending = r.last, nil
	}
	return n, g.readUpstreams(ctx, r.last, next)
}

// write stores one configuration: the goal, or a stage on the way to it.
func (g *Gateway) write(ctx context.Context, n *node, config, goal *Config) (err error) {
	r := &g.running
	if r.last != nothing && !r.last.recovered && slices.Equal(r.last.body(), config.body()) {
		if r.proven == r.last {
			r.proven = config
		}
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
	r.last, r.seen, r.settles = config, time.Now(), time.Now().Add(lag)
	if config.marker == "" {
		r.pending = nil
	} else if r.pending == nil {
		r.pending, r.pendingSettles = config, r.settles
	}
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
