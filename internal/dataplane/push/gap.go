package push

import (
	"bytes"
	"reflect"
	"slices"
	"weak"

	"github.com/go-json-experiment/json"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// A worker of Kong does not load a configuration in one step. Credentials count as soon as they are
// stored; then the router is changed in place; only then are the plugins read and swapped. So for a
// while new routes and credentials meet the old plugins and, if another push follows closely, old
// routes meet that push's plugins. This file finds what a change would expose that way, and
// stage.go builds a configuration to go through first.

// origin is the situation that a change starts from.
type origin struct {
	last, proven, pending *Config
	// database says that workers rebuild their router and their plugins each in its own time.
	database bool
	// atomicRouter says that the router is swapped together with the plugins.
	atomicRouter bool
}

type originKey struct {
	last, proven, pending  uint64
	database, atomicRouter bool
}

func (g *Gateway) origin(n *node) origin {
	r := g.running
	return origin{r.last, r.proven, r.pending, !n.dbless(), n.dbless() && n.Configuration.Flavor == kongspec.Traditional}
}

// stageFrom returns the configuration that has to be live before this one, or nil.
func (c *Config) stageFrom(o origin) *Config {
	key := originKey{o.last.serial, o.proven.serial, lo.CoalesceOrEmpty(o.pending, nothing).serial, o.database, o.atomicRouter}
	c.mu.Lock()
	defer c.mu.Unlock()
	if shared, known := c.stages[key]; known && shared == nil {
		return nil
	} else if known {
		if stage := shared.Value(); stage != nil {
			return stage
		}
	}
	found := findGap(o, c)
	if len(found.held)+len(found.withheld)+len(found.leaving) == 0 {
		c.stages[key] = nil
		return nil
	}
	stage := found.stage()
	c.stages[key] = new(weak.Make(stage))
	return stage
}

// gap is what a direct push would leave without its plugins.
type gap struct {
	origin
	next *Config
	// changed holds the routes that take requests to a service in a way they did not before, and held
	// those among them whose plugins are not running yet.
	changed, held []*kongstate.Route
	// withheld holds the consumers with new credentials and new plugins, each without those credentials.
	withheld map[*kongstate.Consumer]*kongstate.Consumer
	// leaving holds the old routes that a router may still have when their plugins are gone.
	leaving []*kongstate.Route

	// These remember verdicts, so that routes do not each pay for what they share.
	trafficReady map[string]bool
	samePlugins  map[[2]*kongstate.Plugin]bool
}

func findGap(o origin, next *Config) *gap {
	g := &gap{
		origin: o, next: next, withheld: map[*kongstate.Consumer]*kongstate.Consumer{},
		trafficReady: map[string]bool{}, samePlugins: map[[2]*kongstate.Plugin]bool{},
	}
	kept := g.findRoutes()
	if (o.database || o.last != o.proven) && (kept < len(o.last.Routes) || len(g.changed) > 0) {
		g.findLeaving()
	}
	// Without routes a credential opens nothing. A database may hold others' routes.
	if o.database || len(o.last.Routes) > 0 {
		g.findConsumers()
	}
	return g
}

// findRoutes returns how many of the old routes remain.
func (g *gap) findRoutes() (kept int) {
	before := g.last.routes()
	for _, route := range g.next.Routes {
		old := before[*route.Name]
		if old != nil {
			kept++
		}
		if !route.Proxies() || old != nil && sameWay(old, route) && sameMatch(&old.Route, &route.Route) {
			continue
		}
		g.changed = append(g.changed, route)
		if !g.atomicRouter && !(g.ready(*route.ID) && g.ready(*route.Backend.ID) && g.ready(global)) { //nolint:staticcheck // Reads better.
			g.held = append(g.held, route)
		}
	}
	return kept
}

// sameWay reports whether Kong looks up the plugins of an old route and a proxying one by the same ids.
func sameWay(old, route *kongstate.Route) bool {
	return old.Proxies() && *old.ID == *route.ID && *old.Backend.ID == *route.Backend.ID
}

func (g *gap) findLeaving() {
	for _, old := range g.last.Routes {
		route := g.next.routes()[*old.Name]
		// A route that is blocked now has a plugin that closes it on an old router too.
		if !old.Proxies() || old.Source == nil || route != nil && (!route.Proxies() || sameWay(old, route)) {
			continue
		}
		if settled := g.proven.routes()[*old.Name]; settled != nil && isParked(settled) && isParked(old) {
			continue
		}
		losesOwn := route == nil && len(g.last.byTraffic()[*old.ID]) > 0
		losesServices := g.next.services()[*old.Backend.Name] == nil && len(g.last.byTraffic()[*old.Backend.ID]) > 0
		if (losesOwn || losesServices) && !g.renamed(old) {
			g.leaving = append(g.leaving, old)
		}
	}
}

// renamed reports whether an old route or its service lives on under another name, with the id that
// its object chose. The old one cannot stand beside it.
func (g *gap) renamed(old *kongstate.Route) bool {
	return g.next.routes()[*old.Name] == nil && lo.HasKey(g.next.ids(), *old.ID) ||
		g.next.services()[*old.Backend.Name] == nil && lo.HasKey(g.next.ids(), *old.Backend.ID)
}

func (g *gap) findConsumers() {
	before := g.last.consumers()
	for _, consumer := range g.next.Consumers {
		var old kongstate.Credentials
		if known := before[*consumer.ID]; known != nil {
			old = known.Credentials
		}
		known, anyNew := knownCredentials(consumer.Credentials, old)
		if !anyNew {
			continue
		}
		ready := g.running(g.next.byCaller()[*consumer.ID]) &&
			lo.EveryBy(consumer.Groups, func(group *kongstate.ConsumerGroup) bool { return g.running(g.next.byCaller()[*group.ID]) })
		if !ready {
			reduced := *consumer
			reduced.Credentials = known
			g.withheld[consumer] = &reduced
		}
	}
}

// knownCredentials leaves out the credentials that are new. ACL groups stay, since one may be a ban.
func knownCredentials(now, old kongstate.Credentials) (_ kongstate.Credentials, anyNew bool) {
	now.BasicAuths = keepKnown(now.BasicAuths, old.BasicAuths, &anyNew, func(c *kong.BasicAuth) *string { return c.Username })
	now.HMACAuths = keepKnown(now.HMACAuths, old.HMACAuths, &anyNew, func(c *kong.HMACAuth) *string { return c.Username })
	now.JWTs = keepKnown(now.JWTs, old.JWTs, &anyNew, func(c *kong.JWTAuth) *string { return c.Key })
	now.KeyAuths = keepKnown(now.KeyAuths, old.KeyAuths, &anyNew, func(c *kong.KeyAuth) *string { return c.Key })
	now.MTLSAuths = keepKnown(now.MTLSAuths, old.MTLSAuths, &anyNew, func(c *kong.MTLSAuth) *string { return c.SubjectName })
	now.OAuth2s = keepKnown(now.OAuth2s, old.OAuth2s, &anyNew, func(c *kong.Oauth2Credential) *string { return c.ClientID })
	return now, anyNew
}

func keepKnown[T any](now, old []T, anyNew *bool, key func(T) *string) []T {
	if slices.EqualFunc(now, old, func(a, b T) bool { return same(key(a), key(b)) }) {
		return now
	}
	known := lo.KeyBy(old, func(c T) string { return lo.FromPtr(key(c)) })
	kept := lo.Filter(now, func(c T, _ int) bool { return lo.HasKey(known, lo.FromPtr(key(c))) })
	*anyNew = *anyNew || len(kept) < len(now)
	return kept
}

// ready reports whether the plugins under one key of byTraffic are all running.
func (g *gap) ready(key string) bool {
	ready, known := g.trafficReady[key]
	if !known {
		ready = g.running(g.next.byTraffic()[key])
		g.trafficReady[key] = ready
	}
	return ready
}

// running reports whether every worker has these instances, however far it has got.
func (g *gap) running(instances []*kongstate.Instance) bool {
	return lo.EveryBy(instances, func(i *kongstate.Instance) bool {
		return g.has(g.last, i) && (g.proven == g.last || g.has(g.proven, i))
	})
}

func (g *gap) has(config *Config, instance *kongstate.Instance) bool {
	old, plugin := config.bySlot()[slotOf(instance)], instance.Plugin
	if old == nil || !config.recovered {
		return old != nil && bytes.Equal(old.Config, plugin.Config) && slices.Equal(old.Protocols, plugin.Protocols)
	}
	pair := [2]*kongstate.Plugin{old, plugin}
	if _, known := g.samePlugins[pair]; !known {
		var filled, declared any
		// Without a config, declared stays nil.
		_, _ = json.Unmarshal(old.Config, &filled, lenient), json.Unmarshal(plugin.Config, &declared, lenient)
		g.samePlugins[pair] = old.Source.Ref == plugin.Source.Ref && lo.Every(old.Protocols, plugin.Protocols) && (declared == nil || agrees(filled, declared))
	}
	return g.samePlugins[pair]
}

// agrees reports whether a JSON value is a declared one with defaults filled in.
func agrees(filled, declared any) bool {
	fields, isObject := declared.(map[string]any)
	if !isObject {
		return reflect.DeepEqual(filled, declared)
	}
	all, _ := filled.(map[string]any)
	return lo.EveryBy(lo.Keys(fields), func(name string) bool { return agrees(all[name], fields[name]) })
}
