package adminapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/internal/store"
)

// runningReads is how often a DB-less node is read before its changes count as too frequent.
const runningReads = 5

// ReadRunning reads every entity of a node, whoever wrote it. It sends only GET requests.
func (c *Client) ReadRunning(ctx context.Context) (*kongstate.Running, error) {
	for range runningReads {
		running, err := c.readRunning(ctx)
		// A read that spans two configurations is still of use, unless it has entities that do not fit together.
		if !errors.Is(err, errTorn) {
			return running, err
		}
	}
	return nil, errTorn
}

var errTorn = errors.New("its routes keep changing while they are read; try again")

// runningReader keys entities by id.
type runningReader struct {
	*reader
	running      *kongstate.Running
	certificates map[string]*kongstate.Certificate
}

func (c *Client) readRunning(ctx context.Context) (*kongstate.Running, error) {
	r := runningReader{
		reader: newReader(c, nil), certificates: map[string]*kongstate.Certificate{},
		running: &kongstate.Running{FilterTags: c.ownTags(), PluginSchemas: c.Info().Schemas, PluginTags: map[*kongstate.Instance][]*string{}},
	}
	r.readEntitySchemas(ctx)
	r.readTLS(ctx)
	r.readRoutes(ctx)
	r.readConsumers(ctx)
	each(ctx, r.reader, "/plugins", r.addInstance)
	each(ctx, r.reader, "/vaults", func(vault *kong.Vault) {
		add(&r.running.Vaults, &kongstate.Vault{Vault: *vault, Source: r.source(vault.Tags, "vault", vault.Prefix)})
	})
	return r.running, r.err
}

// source returns the object that the tags name, or else a stand-in that has the entity's first name.
func (r runningReader) source(tags []*string, entity string, names ...*string) *store.Entry {
	if owner := r.owner(tags); owner != nil {
		return owner
	}
	return &store.Entry{Ref: store.Ref{Kind: "Kong " + entity, Name: lo.FromPtr(cmp.Or(names...))}}
}

func (r runningReader) readEntitySchemas(ctx context.Context) {
	served := map[string]jsontext.Value{}
	for _, name := range []string{"routes", "services", "upstreams"} {
		if schema, err := get[jsontext.Value](ctx, r.client, r.client.workspace+"/schemas/"+name); err == nil {
			served[name] = schema
		} else if !HasStatus(err, http.StatusNotFound) {
			r.err = err
		}
	}
	r.running.EntitySchemas = pluginschema.ParseAll(served)
}

// find returns the entity that another refers to, or nil for no id.
func find[T any](r runningReader, byID map[string]*T, id string) *T {
	if id != "" && byID[id] == nil {
		r.err = cmp.Or(r.err, errTorn)
	}
	return byID[id]
}

func (r runningReader) readTLS(ctx context.Context) {
	each(ctx, r.reader, "/certificates", func(entity *kong.Certificate) {
		r.certificates[*entity.ID] = &kongstate.Certificate{Certificate: *entity, Source: r.source(entity.Tags, "certificate", entity.ID)}
	})
	each(ctx, r.reader, "/snis", func(sni *kong.SNI) {
		if certificate := find(r, r.certificates, lo.FromPtr(lo.FromPtr(sni.Certificate).ID)); certificate != nil {
			add(&r.running.SNIs, &kongstate.SNI{Name: lo.FromPtr(sni.Name), Certificate: certificate, Source: certificate.Source, Tags: certificate.Tags})
		}
	})
	each(ctx, r.reader, "/ca_certificates", func(ca *kong.CACertificate) {
		add(&r.running.CACertificates, &kongstate.CACertificate{CACertificate: *ca, Source: r.source(ca.Tags, "CA certificate", ca.ID)})
	})
}

func (r runningReader) readRoutes(ctx context.Context) {
	var names []string
	each(ctx, r.reader, "/upstreams", func(upstream *kong.Upstream) { add(&names, lo.FromPtr(upstream.Name)) })
	each(ctx, r.reader, "/services", func(entity *kong.Service) {
		entity.Name = cmp.Or(entity.Name, entity.ID)
		r.services[*entity.ID] = &kongstate.Service{
			Service: *entity, Source: r.source(entity.Tags, "service", entity.Name),
			ClientCert: find(r, r.certificates, lo.FromPtr(lo.FromPtr(entity.ClientCertificate).ID)),
		}
		add(&r.running.Services, r.services[*entity.ID])
	})
	each(ctx, r.reader, "/routes", func(entity *kong.Route) {
		entity.Name = cmp.Or(entity.Name, entity.ID)
		r.routes[*entity.ID] = &kongstate.Route{
			Route: *entity, Source: r.source(entity.Tags, "route", entity.Name), Backend: find(r, r.services, lo.FromPtr(lo.FromPtr(entity.Service).ID)),
		}
		add(&r.running.Routes, r.routes[*entity.ID])
	})
	upstreams, err := askEach(ctx, r.client, names, r.client.ReadUpstream)
	r.running.Upstreams, r.err = lo.Compact(upstreams), cmp.Or(r.err, err)
	byName := lo.KeyBy(r.running.Upstreams, func(upstream *kongstate.Upstream) string { return lo.FromPtr(upstream.Name) })
	for _, service := range r.running.Services {
		service.Upstream = byName[lo.FromPtr(service.Host)]
	}
}

func (r runningReader) readConsumers(ctx context.Context) {
	r.readCallers(ctx)
	r.running.Consumers = r.Consumers
	for _, consumer := range r.Consumers {
		consumer.Source = r.source(consumer.Tags, "consumer", consumer.Username, consumer.CustomID, consumer.ID)
	}
	for id, group := range r.groups {
		group.Source = r.source(group.Tags, "consumer group", group.Name)
		each(ctx, r.reader, "/consumer_groups/"+id+"/consumers", func(member *kong.Consumer) {
			if consumer := find(r, r.consumers, *member.ID); consumer != nil {
				add(&consumer.Groups, group)
			}
		})
	}
}

func (r runningReader) addInstance(entity *listedPlugin) {
	instance := &kongstate.Instance{
		Plugin: entity.plugin(r.source(entity.Tags, "plugin", lo.EmptyableToPtr(entity.InstanceName), &entity.Name)),
		Scope: kongstate.Scope{
			Service: find(r, r.services, entity.Service.ID), Route: find(r, r.routes, entity.Route.ID),
			Consumer: find(r, r.consumers, entity.Consumer.ID), Group: find(r, r.groups, entity.Group.ID),
		},
	}
	add(&r.running.Plugins, instance)
	r.running.PluginTags[instance] = entity.Tags
}
