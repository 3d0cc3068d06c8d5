package push

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/store"
)

// Recover reads the plugin versions and name holders that a running gateway has accepted.
func (g *Gateway) Recover(ctx context.Context) (kongstate.Memory, error) {
	contents, err := g.Survey(ctx)
	return contents.Memory, err
}

// Contents is what a running gateway holds.
type Contents struct {
	Memory kongstate.Memory
	// Foreign counts the entities that were not made from Kubernetes objects. In a database, only
	// those with the filter tags are looked at.
	Foreign int
	// Owners holds the other entities' objects, of which only names and uids are known.
	Owners map[store.Ref]*store.Entry
}

// Survey reads a running gateway. An Apply that follows need not read it again.
func (g *Gateway) Survey(ctx context.Context) (Contents, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	n, err := g.identity(ctx)
	if err != nil {
		return Contents{}, err
	}
	return g.read(ctx, n)
}

func (g *Gateway) read(ctx context.Context, n *node) (_ Contents, err error) {
	start, hash := time.Now(), ""
	if n.dbless() {
		if hash, err = g.hash(ctx); err != nil {
			return Contents{}, err
		}
		if hash == "" {
			g.running = running{last: nothing}
			g.startHistory(nothing)
			return Contents{}, nil
		}
	}
	r := &reader{
		gateway: g, selection: g.selection(n, 1000), database: !n.dbless(),
		services: map[string]*kongstate.Service{}, routes: map[string]*kongstate.Route{},
		consumers: map[string]*kongstate.Consumer{}, groups: map[string]*kongstate.ConsumerGroup{},
		Contents: Contents{Owners: map[store.Ref]*store.Entry{}, Memory: kongstate.Memory{Plugins: map[store.Ref]*kongstate.Plugin{}}},
	}
	r.readTraffic(ctx)
	r.readCallers(ctx)
	r.readNames(ctx)
	each(ctx, r, "/plugins", r.addPlugin)
	if r.err != nil {
		return Contents{}, r.err
	}
	lag := n.propagation()
	if n.dbless() {
		if after, err := g.hash(ctx); err != nil || after != hash {
			return Contents{}, cmp.Or(err, errReplaced)
		}
		lag = reloadMargin + reloadFactor*time.Since(start)
	}
	if g.running.last == nil || g.running.hash != hash {
		stored := newConfig(new(r.state), new(render.Renderer))
		stored.recovered, stored.upstreamBackends = true, r.unusedUpstreams()
		// Whoever wrote this may have done so a moment ago.
		g.running = running{hash: hash}
		if n.dbless() {
			g.startHistory(nil)
		}
		if r.midRollout {
			g.running.quietUntil = time.Now().Add(lag)
		}
		g.record(n, stored, lag)
	}
	return r.Contents, nil
}

// selection is the query that lists our entities.
func (g *Gateway) selection(n *node, pageSize int) url.Values {
	query := url.Values{"size": {strconv.Itoa(pageSize)}}
	if !n.dbless() {
		query.Set("tags", strings.Join(g.filterTags(), ","))
	}
	return query
}

type page[T any] struct {
	Data   []T    `json:"data"`
	Offset string `json:"offset"`
}

// reader turns a gateway's entities back into as much of a state as staging looks at.
type reader struct {
	Contents
	gateway   *Gateway
	selection url.Values
	database  bool
	state     kongstate.KongState
	// err is the first failure. After it nothing more is read.
	err error
	// upstreams lists the names of all upstreams, and midRollout says that one is the marker of a stage that the history lacks.
	upstreams  []string
	midRollout bool

	// These are keyed by id.
	services  map[string]*kongstate.Service
	routes    map[string]*kongstate.Route
	consumers map[string]*kongstate.Consumer
	groups    map[string]*kongstate.ConsumerGroup
}

// licensed lists the collections that Kong Enterprise forbids while it has no licence, and so holds none of.
var licensed = []string{"/consumer_groups", "/mtls-auths", "/vaults"}

// each visits a collection, which is absent if the gateway lacks its plugin or edition.
func each[T any](ctx context.Context, r *reader, endpoint string, visit func(*T)) {
	for offset := ""; r.err == nil; {
		next, err := get[page[T]](ctx, r.gateway.admin, endpoint+"?"+r.selection.Encode()+lo.Ternary(offset == "", "", "&offset="+url.QueryEscape(offset)))
		if forbidden := hasStatus(err, http.StatusForbidden) && slices.Contains(licensed, endpoint); !forbidden && !hasStatus(err, http.StatusNotFound) {
			r.err = err
		}
		for _, entity := range next.Data {
			visit(&entity)
		}
		if offset = next.Offset; offset == "" {
			return
		}
	}
}

// owner returns a stand-in for the object that an entity was made from, or nil.
func (r *reader) owner(tags []*string) *store.Entry {
	texts := lo.FromSlicePtr(tags)
	kind, ref, uid := ownerOf(texts)
	if kind == nil {
		if !lo.Contains(texts, ownTag) && !lo.SomeBy(texts, func(tag string) bool { return strings.HasPrefix(tag, "k8s-kind:") }) {
			r.Foreign++
		}
		return nil
	}
	if r.Owners[ref] == nil {
		object := kind.New()
		object.SetNamespace(ref.Namespace)
		object.SetName(ref.Name)
		object.SetUID(uid)
		r.Owners[ref] = kind.Entry(object, nil)
	}
	return r.Owners[ref]
}

func (r *reader) hold(kind kongstate.NameKind, name *string, owner *store.Entry) {
	if name != nil && owner != nil {
		r.Memory.Hold(kind, *name, owner.Ref)
	}
}

func (r *reader) readTraffic(ctx context.Context) {
	each(ctx, r, "/services", func(entity *kong.Service) {
		entity.CreatedAt, entity.UpdatedAt = nil, nil
		service := &kongstate.Service{Service: *entity, Source: r.owner(entity.Tags)}
		r.hold(kongstate.ServiceName, entity.Name, service.Source)
		if service.Source != nil && service.Source.Type.Operator {
			r.hold(kongstate.ServiceID, entity.ID, service.Source)
		}
		if entity.Name != nil {
			r.services[*entity.ID], r.state.Services = service, append(r.state.Services, service)
		}
	})
	each(ctx, r, "/routes", func(entity *kong.Route) {
		route := &kongstate.Route{Route: *entity, Source: r.owner(entity.Tags)}
		route.CreatedAt, route.UpdatedAt, route.Service = nil, nil, nil
		if entity.Service != nil {
			route.Backend = r.services[*entity.Service.ID]
		}
		r.hold(kongstate.RouteName, entity.Name, route.Source)
		if route.Source != nil && route.Source.Type.Operator {
			r.hold(kongstate.RouteID, entity.ID, route.Source)
		}
		if entity.Name != nil {
			r.routes[*entity.ID], r.state.Routes = route, append(r.state.Routes, route)
		}
	})
}

func (r *reader) readCallers(ctx context.Context) {
	each(ctx, r, "/consumer_groups", func(entity *kong.ConsumerGroup) {
		r.groups[*entity.ID] = &kongstate.ConsumerGroup{ConsumerGroup: *entity, Source: r.owner(entity.Tags)}
		r.hold(kongstate.ConsumerGroupName, entity.Name, r.groups[*entity.ID].Source)
	})
	each(ctx, r, "/consumers", func(entity *kong.Consumer) {
		consumer := &kongstate.Consumer{Consumer: *entity, Source: r.owner(entity.Tags)}
		r.hold(kongstate.Username, entity.Username, consumer.Source)
		r.hold(kongstate.CustomID, entity.CustomID, consumer.Source)
		r.consumers[*entity.ID], r.state.Consumers = consumer, append(r.state.Consumers, consumer)
	})
	of := func(kind kongstate.NameKind, key *string, holder *kong.Consumer, tags []*string) *kongstate.Credentials {
		consumer := cmp.Or(r.consumers[lo.FromPtr(lo.FromPtr(holder).ID)], &kongstate.Consumer{})
		r.hold(kind, key, consumer.Source)
		if own, _, _ := ownerOf(lo.FromSlicePtr(tags)); own != nil && own.Operator {
			r.hold(kind, key, r.owner(tags))
		}
		return &consumer.Credentials
	}
	each(ctx, r, "/basic-auths", func(c *kong.BasicAuth) { add(&of("basic-auth", c.Username, c.Consumer, c.Tags).BasicAuths, c) })
	each(ctx, r, "/hmac-auths", func(c *kong.HMACAuth) { add(&of("hmac-auth", c.Username, c.Consumer, c.Tags).HMACAuths, c) })
	each(ctx, r, "/jwts", func(c *kong.JWTAuth) { add(&of("jwt", c.Key, c.Consumer, c.Tags).JWTs, c) })
	each(ctx, r, "/key-auths", func(c *kong.KeyAuth) { add(&of("key-auth", c.Key, c.Consumer, c.Tags).KeyAuths, c) })
	each(ctx, r, "/mtls-auths", func(c *kong.MTLSAuth) { add(&of("mtls-auth", c.SubjectName, c.Consumer, c.Tags).MTLSAuths, c) })
	each(ctx, r, "/oauth2", func(c *kong.Oauth2Credential) { add(&of("oauth2", c.ClientID, c.Consumer, c.Tags).OAuth2s, c) })
}

func add[T any](list *[]T, item T) { *list = append(*list, item) }

// readNames reads the entities that matter only for whose they are.
func (r *reader) readNames(ctx context.Context) {
	for _, service := range r.state.Services {
		if service.Source != nil && service.Source.Type.Operator {
			r.hold(kongstate.ServiceHost, service.Host, service.Source) // Unless an upstream has it.
		}
	}
	each(ctx, r, "/vaults", func(vault *kong.Vault) { r.hold(kongstate.VaultPrefix, vault.Prefix, r.owner(vault.Tags)) })
	each(ctx, r, "/ca_certificates", func(ca *kong.CACertificate) { r.hold(kongstate.CACertificateID, ca.ID, r.owner(ca.Tags)) })
	each(ctx, r, "/upstreams", func(upstream *kong.Upstream) {
		name := lo.FromPtr(upstream.Name)
		r.upstreams = append(r.upstreams, name)
		r.midRollout = r.midRollout || hasOwnTag(upstream.Tags) && strings.HasPrefix(name, markerPrefix) && (name != markerName || !r.database)
		if owner := r.owner(upstream.Tags); owner != nil && owner.Type.Operator && upstream.Name != nil {
			r.Memory.HoldUpstream(*upstream.Name, owner.Ref)
		}
	})
	each(ctx, r, "/snis", func(sni *kong.SNI) {
		// Only an SNI that is an object of its own says who asked for it.
		if kind, _, _ := ownerOf(lo.FromSlicePtr(sni.Tags)); kind != nil {
			r.hold(kongstate.ServerName, sni.Name, r.owner(sni.Tags))
		}
	})
	each(ctx, r, "/certificates", func(certificate *kong.Certificate) { r.owner(certificate.Tags) })
}

// unusedUpstreams returns the upstreams that no service has, whose backends are therefore unknown.
func (r *reader) unusedUpstreams() map[string]*kongstate.Service {
	used := lo.Map(r.state.Services, func(service *kongstate.Service, _ int) string { return lo.FromPtr(service.Host) })
	return lo.SliceToMap(lo.Without(r.upstreams, used...), func(name string) (string, *kongstate.Service) { return name, &kongstate.Service{} })
}

type reference struct {
	ID string `json:"id"`
}

type listedPlugin struct {
	Name         string               `json:"name"`
	InstanceName string               `json:"instance_name"`
	Enabled      *bool                `json:"enabled"`
	Protocols    []string             `json:"protocols"`
	Ordering     *kong.PluginOrdering `json:"ordering"`
	Config       jsontext.Value       `json:"config"`
	Tags         []*string            `json:"tags"`
	Service      reference            `json:"service"`
	Route        reference            `json:"route"`
	Consumer     reference            `json:"consumer"`
	Group        reference            `json:"consumer_group"`
}

var instanceSuffix = regexp.MustCompile(`(-[0-9a-f]{9})?(-[0-9a-f]{16})*$`)

func (r *reader) addPlugin(entity *listedPlugin) {
	source := r.owner(entity.Tags)
	if source == nil {
		return
	}
	plugin := &kongstate.Plugin{
		Source: source, Type: entity.Name, Config: entity.Config, Disabled: !lo.FromPtrOr(entity.Enabled, true),
		Protocols: entity.Protocols, Ordering: entity.Ordering,
		// Nothing shows which parts came from a Secret.
		SecretPaths: []string{""},
	}
	if known := r.Memory.Plugins[source.Ref]; known != nil && known.Type == plugin.Type {
		plugin = known
	} else if !plugin.IsGenerated() {
		plugin.InstanceName = instanceSuffix.ReplaceAllString(entity.InstanceName, "")
		// Kong orders fields at random. If the text is not UTF-8, it stays as it came.
		_ = plugin.Config.Format(jsontext.ReorderRawObjects(true))
		r.Memory.Plugins[source.Ref] = plugin
	}
	scope := kongstate.Scope{
		Service: r.services[entity.Service.ID], Route: r.routes[entity.Route.ID], Consumer: r.consumers[entity.Consumer.ID], Group: r.groups[entity.Group.ID],
	}
	instance := &kongstate.Instance{Plugin: plugin, Scope: scope}
	wanted := slot{entity.Name, entity.Service.ID, entity.Route.ID, cmp.Or(entity.Consumer.ID, entity.Group.ID)}
	if slotOf(instance) != wanted {
		return // It is attached to something that is not ours.
	}
	if scope == (kongstate.Scope{}) {
		r.hold(kongstate.GlobalPluginType, &entity.Name, source)
	}
	r.state.Plugins = append(r.state.Plugins, instance)
}

// readUpstreams completes the recovered services that the next configuration does not plainly have
// too, so that a stage can compare their targets and keep them.
func (g *Gateway) readUpstreams(ctx context.Context, last, next *Config) error {
	if !last.recovered {
		return nil
	}
	for _, service := range last.Services {
		if service.Upstream != nil || service.Source == nil || service.Host == nil {
			continue
		}
		if own := next.serviceByID()[*service.ID]; own != nil && same(own.Host, service.Host) && sameBackends(service, own) {
			continue
		}
		if service.Source.Type.Operator {
			continue // An upstream with its host's name is another object's.
		}
		endpoint := "/upstreams/" + url.PathEscape(*service.Host)
		entity, err := get[kong.Upstream](ctx, g.admin, endpoint)
		// Kong answers 400 for a host that is an address.
		if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusBadRequest) {
			continue
		}
		entity.CreatedAt = nil
		upstream := &kongstate.Upstream{Upstream: entity}
		r := &reader{gateway: g, selection: url.Values{"size": {"1000"}}, err: err}
		each(ctx, r, endpoint+"/targets", func(t *kong.Target) {
			add(&upstream.Targets, kong.Target{Target: t.Target, Weight: t.Weight, Tags: t.Tags})
		})
		if r.err != nil {
			return r.err
		}
		service.Upstream = upstream
	}
	return nil
}
