package push

import (
	"context"
	"testing"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Rollout is a Gateway's history and planner, for a test that plays Kong's part and keeps its own time.
type Rollout struct {
	history  *history
	database bool
	flavor   kongspec.RouterFlavor
}

// NewRollout starts with an empty gateway.
func NewRollout(database bool, flavor kongspec.RouterFlavor) *Rollout {
	return &Rollout{newHistory(nothing), database, flavor}
}

// Push plans and records the next push toward a goal, and returns its number.
func (r *Rollout) Push(goal *Config) (_ *Config, number int) {
	o := r.history.origin()
	o.database, o.flavor = r.database, r.flavor
	next := goal
	if stage := goal.stageFrom(o); stage != nil {
		next = stage
	}
	return next, r.history.add(next, 0, r.database).number
}

// MarkLoaded says that every worker has loaded the push with a number.
func (r *Rollout) MarkLoaded(number int) { r.history.markLoaded(number) }

// Restart forgets the history, and reads a gateway back as a new controller does. What it has read is push 1.
func (r *Rollout) Restart(ctx context.Context, g *Gateway, goal *Config) error {
	if _, err := g.Survey(ctx); err != nil {
		return err
	}
	r.history = newHistory(nil)
	r.history.add(g.running.last, 0, r.database)
	return g.readUpstreams(ctx, g.running.last, goal)
}

// State returns the entities of a configuration.
func (c *Config) State() *kongstate.KongState { return c.KongState }

// SetLoadPatience shortens the time after which a configuration has failed to load, until the test ends.
func SetLoadPatience(t *testing.T, patience time.Duration) {
	usual := loadPatience
	loadPatience = patience
	t.Cleanup(func() { loadPatience = usual })
}

// AwaitWorkers waits until every worker runs the last push or, with a database, is presumed to.
func (g *Gateway) AwaitWorkers(ctx context.Context) error { return g.awaitWorkers(ctx, g.node.Load()) }
