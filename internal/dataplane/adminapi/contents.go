package adminapi

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// Contents is what has been read back from Kong: enough to plan the next push, and too little to
// write again. Kong has filled in defaults, and a Source has only a name and a uid, or is nil.
type Contents struct {
	Services  []*kongstate.Service
	Routes    []*kongstate.Route
	Consumers []*kongstate.Consumer
	Plugins   []*kongstate.Instance
	Upstreams []*kong.Upstream

	// Memory holds the plugin versions and name holders that Kong has accepted.
	Memory kongstate.Memory
	// Foreign counts the entities that were not made from Kubernetes objects, and Owners holds the objects of the others.
	Foreign int
	Owners  map[store.Ref]*store.Entry
	// Forbidden lists the collections that count as empty because Kong answered 403.
	Forbidden []string
}

// ReadContents reads a node's entities. In a database, only those with the filter tags are looked at.
func (c *Client) ReadContents(ctx context.Context) (Contents, error) {
	r := newReader(c, c.ownTags())
	r.readTraffic(ctx)
	r.readCallers(ctx)
	r.readNames(ctx)
	each(ctx, r, "/plugins", r.addPlugin)
	if r.err == nil && c.Info().DBLess {
		r.Memory.License, r.err = c.readLicense(ctx)
	}
	return r.Contents, r.err
}

// ReadUpstream returns the upstream that a service's host names, with its targets, or nil.
func (c *Client) ReadUpstream(ctx context.Context, host string) (*kongstate.Upstream, error) {
	endpoint := "/upstreams/" + url.PathEscape(host)
	entity, err := get[kong.Upstream](ctx, c, c.workspace+endpoint)
	// Kong answers 400 for a host that is an address.
	if HasStatus(err, http.StatusNotFound) || HasStatus(err, http.StatusBadRequest) {
		return nil, nil
	}
	entity.CreatedAt = nil
	upstream := &kongstate.Upstream{Upstream: entity}
	r := &reader{client: c, err: err}
	each(ctx, r, endpoint+"/targets", func(t *kong.Target) {
		add(&upstream.Targets, kong.Target{Target: t.Target, Weight: t.Weight, Tags: t.Tags})
	})
	if r.err != nil {
		return nil, r.err
	}
	return upstream, nil
}

// IsEmpty reports whether a DB-less node has no configuration, or a database no route of ours.
func (c *Client) IsEmpty(ctx context.Context) (bool, error) {
	if c.Info().DBLess {
		hash, err := c.Hash(ctx)
		return err == nil && hash == "", err
	}
	routes, err := get[page[struct{}]](ctx, c, c.workspace+"/routes?"+listQuery(c.ownTags(), 1).Encode())
	return err == nil && len(routes.Data) == 0, err
}

// ownTags selects our entities. A push to a DB-less node replaces all entities.
func (c *Client) ownTags() []string {
	if c.Info().DBLess {
		return nil
	}
	return c.options.FilterTags
}

func listQuery(tags []string, pageSize int) url.Values {
	query := url.Values{"size": {strconv.Itoa(pageSize)}}
	if len(tags) > 0 {
		query.Set("tags", strings.Join(tags, ","))
	}
	return query
}

type page[T any] struct {
	Data   []T    `json:"data"`
	Offset string `json:"offset"`
}

type reader struct {
	Contents
	client *Client
	tags   []string
	// err is the first failure, after which nothing more is read.
	err error
	// knownByPart holds the limits of which Memory may have only a part so far.
	knownByPart map[store.Ref]bool

	// These are keyed by id.
	services  map[string]*kongstate.Service
	routes    map[string]*kongstate.Route
	consumers map[string]*kongstate.Consumer
	groups    map[string]*kongstate.ConsumerGroup
}

func newReader(c *Client, tags []string) *reader {
	return &reader{
		client: c, tags: tags, knownByPart: map[store.Ref]bool{},
		services: map[string]*kongstate.Service{}, routes: map[string]*kongstate.Route{},
		consumers: map[string]*kongstate.Consumer{}, groups: map[string]*kongstate.ConsumerGroup{},
		Contents: Contents{Owners: map[store.Ref]*store.Entry{}, Memory: kongstate.Memory{Plugins: map[store.Ref]*kongstate.Plugin{}}},
	}
}

// licensed lists the collections that Kong Enterprise forbids while it has no licence, and so holds none of.
var licensed = []string{"/consumer_groups", "/mtls-auths", "/vaults"}

// each visits a collection, which is absent if the node lacks its plugin or edition.
func each[T any](ctx context.Context, r *reader, endpoint string, visit func(*T)) {
	for query := listQuery(r.tags, 1000); r.err == nil; {
		next, err := get[page[T]](ctx, r.client, r.client.workspace+endpoint+"?"+query.Encode())
		if HasStatus(err, http.StatusForbidden) && slices.Contains(licensed, endpoint) {
			add(&r.Forbidden, endpoint)
		} else if !HasStatus(err, http.StatusNotFound) {
			r.err = err
		}
		for _, entity := range next.Data {
			visit(&entity)
		}
		if next.Offset == "" {
			return
		}
		query.Set("offset", next.Offset)
	}
}

// owner returns a stub of the object that an entity was made from, or nil.
func (r *reader) owner(tags []*string) *store.Entry {
	texts := lo.FromSlicePtr(tags)
	kind, ref, uid := kongstate.OwnerOf(texts)
	if kind == nil {
		if !lo.Contains(texts, kongstate.InternalTag) && !lo.SomeBy(texts, func(tag string) bool { return strings.HasPrefix(tag, "k8s-kind:") }) {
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

// ifOperator returns nil unless an object is of Kong Operator's kinds, which alone choose ids and upstream names.
func ifOperator(owner *store.Entry) *store.Entry {
	if owner == nil || !owner.Type.Operator {
		return nil
	}
	return owner
}

func (r *reader) readTraffic(ctx context.Context) {
	each(ctx, r, "/services", func(entity *kong.Service) {
		entity.CreatedAt, entity.UpdatedAt = nil, nil
		service := &kongstate.Service{Service: *entity, Source: r.owner(entity.Tags)}
		r.hold(kongstate.ServiceName, entity.Name, service.Source)
		r.hold(kongstate.ServiceID, entity.ID, ifOperator(service.Source))
		r.hold(kongstate.ServiceHost, entity.Host, ifOperator(service.Source)) // Unless an upstream has that name.
		if entity.Name != nil {
			r.services[*entity.ID] = service
			add(&r.Services, service)
		}
	})
	each(ctx, r, "/routes", func(entity *kong.Route) {
		route := &kongstate.Route{Route: *entity, Source: r.owner(entity.Tags)}
		route.CreatedAt, route.UpdatedAt, route.Service = nil, nil, nil
		if entity.Service != nil {
			route.Backend = r.services[*entity.Service.ID]
		}
		r.hold(kongstate.RouteName, entity.Name, route.Source)
		r.hold(kongstate.RouteID, entity.ID, ifOperator(route.Source))
		r.Memory.HoldHosts(route)
		if entity.Name != nil {
			r.routes[*entity.ID] = route
			add(&r.Routes, route)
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
		r.consumers[*entity.ID] = consumer
		add(&r.Consumers, consumer)
	})
	of := func(kind kongstate.NameKind, key *string, holder *kong.Consumer, tags []*string) *kongstate.Credentials {
		consumer := cmp.Or(r.consumers[lo.FromPtr(lo.FromPtr(holder).ID)], &kongstate.Consumer{})
		r.hold(kind, key, consumer.Source)
		if own, _, _ := kongstate.OwnerOf(lo.FromSlicePtr(tags)); own != nil && own.Operator {
			r.hold(kind, key, r.owner(tags))
		}
		return &consumer.Credentials
	}
	each(ctx, r, "/acls", func(c *kong.ACLGroup) {
		if consumer := r.consumers[lo.FromPtr(lo.FromPtr(c.Consumer).ID)]; consumer != nil {
			add(&consumer.Credentials.ACLs, c)
		}
	})
	each(ctx, r, "/basic-auths", func(c *kong.BasicAuth) { add(&of("basic-auth", c.Username, c.Consumer, c.Tags).BasicAuths, c) })
	each(ctx, r, "/hmac-auths", func(c *kong.HMACAuth) { add(&of("hmac-auth", c.Username, c.Consumer, c.Tags).HMACAuths, c) })
	each(ctx, r, "/jwts", func(c *kong.JWTAuth) { add(&of("jwt", c.Key, c.Consumer, c.Tags).JWTs, c) })
	each(ctx, r, "/key-auths", func(c *kong.KeyAuth) { add(&of("key-auth", c.Key, c.Consumer, c.Tags).KeyAuths, c) })
	each(ctx, r, "/mtls-auths", func(c *kong.MTLSAuth) { add(&of("mtls-auth", c.SubjectName, c.Consumer, c.Tags).MTLSAuths, c) })
	if !r.client.isKonnect() { // Konnect has no such collection.
		each(ctx, r, "/oauth2", func(c *kong.Oauth2Credential) { add(&of("oauth2", c.ClientID, c.Consumer, c.Tags).OAuth2s, c) })
	}
}

func add[T any](list *[]T, item T) { *list = append(*list, item) }

// readNames reads the entities that matter only for whose they are.
func (r *reader) readNames(ctx context.Context) {
	each(ctx, r, "/vaults", func(vault *kong.Vault) { r.hold(kongstate.VaultPrefix, vault.Prefix, r.owner(vault.Tags)) })
	each(ctx, r, "/ca_certificates", func(ca *kong.CACertificate) { r.hold(kongstate.CACertificateID, ca.ID, r.owner(ca.Tags)) })
	each(ctx, r, "/upstreams", func(upstream *kong.Upstream) {
		add(&r.Upstreams, upstream)
		if owner := ifOperator(r.owner(upstream.Tags)); owner != nil && upstream.Name != nil {
			r.Memory.HoldUpstream(*upstream.Name, owner.Ref)
		}
	})
	each(ctx, r, "/snis", func(sni *kong.SNI) {
		// Only an SNI that is an object of its own says who asked for it.
		if kind, _, _ := kongstate.OwnerOf(lo.FromSlicePtr(sni.Tags)); kind != nil {
			r.hold(kongstate.ServerName, sni.Name, r.owner(sni.Tags))
		}
	})
	each(ctx, r, "/certificates", func(certificate *kong.Certificate) { r.owner(certificate.Tags) })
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

func (p *listedPlugin) plugin(source *store.Entry) *kongstate.Plugin {
	return &kongstate.Plugin{
		Source: source, Type: p.Name, Config: p.Config, Disabled: !lo.FromPtrOr(p.Enabled, true), Protocols: p.Protocols, Ordering: p.Ordering,
		// Nothing shows which parts came from a Secret.
		SecretPaths: []string{""},
	}
}

var instanceSuffix = regexp.MustCompile(`(-[0-9a-f]{9})?(-[0-9a-f]{16})*$`)

func (r *reader) addPlugin(entity *listedPlugin) {
	source := r.owner(entity.Tags)
	if source == nil {
		return
	}
	plugin := entity.plugin(source)
	// The boundary may have given a caller only a part of a limit on some traffic, so other instances show the limit better.
	mayBePart := kongspec.CountsRequests(plugin.Type) && entity.Consumer.ID+entity.Group.ID != "" && entity.Service.ID+entity.Route.ID != ""
	if known := r.Memory.Plugins[source.Ref]; known != nil && known.Type == plugin.Type && !mayBePart && !r.knownByPart[source.Ref] {
		plugin = known
	} else if !plugin.IsGenerated() {
		plugin.InstanceName = instanceSuffix.ReplaceAllString(entity.InstanceName, "")
		// Kong orders fields at random. If the text is not UTF-8, it stays as it came.
		_ = plugin.Config.Format(jsontext.ReorderRawObjects(true))
		if known == nil || !mayBePart {
			r.Memory.Plugins[source.Ref], r.knownByPart[source.Ref] = plugin, mayBePart
		}
	}
	scope := kongstate.Scope{
		Service: r.services[entity.Service.ID], Route: r.routes[entity.Route.ID], Consumer: r.consumers[entity.Consumer.ID], Group: r.groups[entity.Group.ID],
	}
	if scope.Service == nil && entity.Service.ID != "" || scope.Route == nil && entity.Route.ID != "" ||
		scope.Consumer == nil && entity.Consumer.ID != "" || scope.Group == nil && entity.Group.ID != "" {
		return // The plugin is attached to an entity that is not ours.
	}
	if scope == (kongstate.Scope{}) {
		r.hold(kongstate.GlobalPluginType, &entity.Name, source)
	}
	r.Plugins = append(r.Plugins, &kongstate.Instance{Plugin: plugin, Scope: scope})
}
