package push

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/kong/go-database-reconciler/pkg/utils"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

func (g *Gateway) filterTags() []string {
	return lo.CoalesceSliceOrEmpty(g.admin.options.FilterTags, []string{DefaultFilterTag})
}

func (g *Gateway) database(n *node) (Database, error) {
	version, err := utils.ParseKongVersion(n.Version)
	if err != nil {
		return Database{}, fmt.Errorf("reading Kong's version: %w", err)
	}
	return Database{
		Client: g.admin.Client, Tags: g.filterTags(), Concurrency: g.admin.options.Concurrency, Version: version, Enterprise: n.enterprise(),
		KonnectControlPlane: n.controlPlane,
	}, nil
}

// propagation is how long a change in the database may take to reach the workers of every node,
// which are taken to have this node's settings.
func (n *node) propagation() time.Duration {
	c := n.Configuration
	return reloadMargin + time.Duration((c.Poll+c.Propagation+c.Rebuild)*float64(time.Second))
}

// reconcile writes a configuration to a database, and returns how long the workers may take to follow.
func (g *Gateway) reconcile(ctx context.Context, n *node, config, goal *Config) (time.Duration, error) {
	database, err := g.database(n)
	if err != nil {
		return 0, err
	}
	if err := g.checkPlugins(ctx, goal); err != nil {
		return 0, err
	}
	start := time.Now()
	_, err = database.sync(ctx, config.KongState, goal.KongState, false)
	if errors.Is(err, errLateWrite) {
		err = errors.Join(err, g.noteLateWrite(ctx))
	}
	if err != nil {
		// Some of it may have been written.
		g.running = running{}
	}
	// Each worker has to read about as much as we did.
	return n.propagation() + min(time.Since(start), time.Minute), err
}

// Preview returns what Apply would change, and changes nothing.
func (g *Gateway) Preview(ctx context.Context, config *Config) ([]Change, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	n, err := g.identity(ctx)
	if err != nil {
		return nil, err
	}
	database, err := g.database(n)
	if err != nil {
		return nil, err
	}
	if n.dbless() {
		if hash, err := g.hash(ctx); err != nil || hash == hashOf(config.body()) {
			return nil, err
		}
		database.Tags = nil // A push replaces everything.
	}
	if err := g.checkPlugins(ctx, config); err != nil {
		return nil, err
	}
	return database.sync(ctx, config.KongState, config.KongState, true)
}

// checkPlugins has Kong check each new version of a plugin before anything is written.
func (g *Gateway) checkPlugins(ctx context.Context, config *Config) error {
	type version struct{ pluginType, config string }
	accepted := map[version]bool{}
	if last := g.running.last; last != nil {
		for _, instance := range lo.UniqBy(last.Plugins, func(i *kongstate.Instance) *kongstate.Plugin { return i.Plugin }) {
			accepted[version{instance.Plugin.Type, string(instance.Plugin.Config)}] = true
		}
	}
	var faults []fault
	for _, instance := range lo.UniqBy(config.Plugins, func(i *kongstate.Instance) *kongstate.Plugin { return i.Plugin }) {
		plugin := instance.Plugin
		key := version{plugin.Type, string(plugin.Config)}
		if accepted[key] {
			continue
		}
		found, err := g.validateConfig(ctx, plugin)
		// Whatever else the gateway dislikes shows when the plugin is written.
		if _, answered := errors.AsType[*statusError](err); err != nil && !answered {
			return err
		}
		accepted[key] = len(found) == 0
		for _, f := range found {
			faults = append(faults, fault{"plugin", plugin.Type, lo.FromSlicePtr(kongstate.Tags(plugin.Source)), f.field, f.message})
		}
	}
	if len(faults) > 0 {
		return &RejectedError{Status: http.StatusBadRequest, Rejections: blame(config.KongState, faults)}
	}
	return nil
}
