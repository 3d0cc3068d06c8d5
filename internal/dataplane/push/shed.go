package push

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// load is about how many bytes of a configuration would go with an object.
type load struct {
	owner        *store.Entry
	size, growth int
	// edited says that the object is not as the gateway last accepted it.
	edited bool
	routes []*kongstate.Route
}

const (
	// instanceSize is a plugin entity without its config.
	instanceSize = 400
	// A config past bulkyConfig is charged to its plugin, and a smaller one to those who use it, so
	// that a shared plugin is not set aside for being popular.
	bulkyConfig = 16 << 10
)

func sizeOf(entities ...any) int { return len(lo.Must(json.Marshal(entities, lenient))) }

func weigh(state *kongstate.KongState) map[store.Ref]*load {
	loads := map[store.Ref]*load{}
	charge := func(owner *store.Entry, size int) *load {
		if owner == nil {
			return &load{}
		}
		if loads[owner.Ref] == nil {
			loads[owner.Ref] = &load{owner: owner}
		}
		loads[owner.Ref].size += size
		return loads[owner.Ref]
	}
	// A service goes when its routes go. It is charged to the oldest.
	users := map[string]*store.Entry{}
	for _, route := range state.Routes {
		add(&charge(route.Source, sizeOf(&route.Route)).routes, route)
		if service := route.Backend; service != nil && users[*service.ID] == nil {
			users[*service.ID] = route.Source
			charge(route.Source, sizeOf(&service.Service, lo.FromPtr(service.Upstream).Upstream, lo.FromPtr(service.Upstream).Targets))
		}
	}
	for _, instance := range state.Plugins {
		user := instance.Plugin.Source
		switch {
		case len(instance.Plugin.Config) > bulkyConfig:
		case instance.Consumer != nil:
			user = instance.Consumer.Source
		case instance.Route != nil:
			user = instance.Route.Source
		case instance.Service != nil:
			user = users[*instance.Service.ID]
		}
		charge(user, instanceSize+len(instance.Plugin.Config))
		charge(instance.Plugin.Source, 0)
	}
	for _, upstream := range state.Upstreams {
		if upstream.Source != nil {
			charge(upstream.Source, sizeOf(&upstream.Upstream, upstream.Targets))
		}
	}
	for _, consumer := range state.Consumers {
		charge(consumer.Source, sizeOf(&consumer.Consumer, &consumer.Credentials))
	}
	for _, certificate := range state.Certificates {
		charge(certificate.Source, sizeOf(&certificate.Certificate))
	}
	for _, ca := range state.CACertificates {
		charge(ca.Source, sizeOf(&ca.CACertificate))
	}
	for _, vault := range state.Vaults {
		charge(vault.Source, sizeOf(&vault.Vault))
	}
	return loads
}

// compareLoads returns the objects of the next state, the newest first.
func compareLoads(last, next *Config) []*load {
	before, loads := weigh(last.KongState), lo.Values(weigh(next.KongState))
	for _, l := range loads {
		old := cmp.Or(before[l.owner.Ref], &load{})
		l.growth, l.edited = l.size-old.size, old.owner == nil || !last.recovered && !sameVersion(old.owner, l.owner)
		// A revocation adds the plugin that blocks a route. That must not count against its object.
		if !l.edited && slices.ContainsFunc(l.routes, func(r *kongstate.Route) bool { return r.Blocked != nil }) {
			l.growth = 0
		}
	}
	slices.SortFunc(loads, func(a, b *load) int { return store.CompareAge(b.owner, a.owner) })
	return loads
}

// shed sets an object aside. Its new routes are left out. Those that the gateway has are blocked,
// and left out only if all is true or blocking has not helped.
func (v *rejectionSet) shed(l *load, last *Config, all bool, message string) {
	v.reject(l.owner.Ref, message)
	v.rejections[l.owner.Ref].Shed = lo.FilterMap(l.routes, func(r *kongstate.Route, _ int) (string, bool) {
		old := last.routes()[*r.Name]
		return *r.Name, all || old == nil || isParked(old) || r.Blocked != nil && r.Blocked.Reason == findings.RejectedByKong
	})
}

// traceSize chooses what to set aside when a configuration is too large: what grew most, and among
// like amounts the newest.
func (g *Gateway) traceSize(ctx context.Context, n *node, size int, goal *Config) ([]Rejection, error) {
	limit, err := g.measureLimit(ctx, n, size)
	if err != nil {
		return nil, err
	}
	message := fmt.Sprintf("the configuration is over the gateway's limit of about %d bytes, which nginx_admin_client_max_body_size raises", limit)
	if limit == size {
		// The request fits and Kong's storage does not, which cannot be measured without pushing.
		limit = size * 9 / 10
		if last := g.running.last; !last.recovered && last != nothing && last.body().Len() < size {
			limit = (last.body().Len() + size) / 2
		}
		message = "the configuration does not fit the gateway's storage, which lmdb_map_size raises"
	}
	loads, excess := compareLoads(g.running.last, goal), size-limit
	grown := lo.Filter(loads, func(l *load, _ int) bool { return l.growth > 0 })
	magnitude := func(l *load) int { return bits.Len(uint(l.growth >> 12)) } //nolint:gosec // It is positive.
	slices.SortStableFunc(grown, func(a, b *load) int { return cmp.Compare(magnitude(b), magnitude(a)) })
	v := newRejectionSet(goal.KongState)
	for _, l := range grown {
		if excess > 0 {
			v.shed(l, g.running.last, false, message)
			excess -= l.growth
		}
	}
	if len(grown) > 0 {
		return v.list(), nil
	}
	// Only a revocation has grown, and it must land: the newest consumers and routes make room.
	for _, l := range loads {
		if excess > 0 && (len(l.routes) > 0 || l.owner.Type == store.KongConsumers.Kind) {
			v.shed(l, g.running.last, true, message)
			excess -= l.size
		}
	}
	return v.list(), nil
}

// measureLimit returns about the largest request that the gateway reads, up to size. It sends bodies
// that no parser accepts.
func (g *Gateway) measureLimit(ctx context.Context, n *node, size int) (int, error) {
	junk := strings.Repeat("]", 64<<10)
	fits, tooLarge := 0, size+1
	for length := size; fits < size && tooLarge-fits > 256; length = (fits + tooLarge) / 2 {
		reply, err := g.send(ctx, n, "", append(slices.Repeat(render.Text{junk}, length/len(junk)), junk[:length%len(junk)]))
		if err != nil {
			return 0, err
		}
		if reply.status == http.StatusRequestEntityTooLarge {
			tooLarge = length
		} else {
			fits = length
		}
	}
	return fits, nil
}

// traceChanges is the last resort, for a fault that shows only when Kong stores a configuration. If
// the gateway takes its running one again, the newer half of what was edited since is set aside.
func (g *Gateway) traceChanges(ctx context.Context, n *node, goal *Config) ([]Rejection, error) {
	last := g.running.last
	if last == nothing || last.recovered {
		return nil, nil
	}
	reply, err := g.offer(ctx, n, last, goal)
	if err != nil || !reply.accepted() {
		return nil, err
	}
	if g.running.hash, err = g.hash(ctx); err != nil {
		return nil, err
	}
	edited := lo.Filter(compareLoads(last, goal), func(l *load, _ int) bool { return l.edited || l.growth > 0 })
	v := newRejectionSet(goal.KongState)
	for _, l := range edited[:(len(edited)+1)/2] {
		v.shed(l, last, false, "Kong named no cause, and has refused the configuration since this object changed; see Kong's error log")
	}
	return v.list(), nil
}
