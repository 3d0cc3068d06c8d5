package rows

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
)

// Encoder takes one state after another apart, and encodes only the entities that differ from the last one's.
type Encoder struct {
	Tagging
	// SkipCACertificates gives those no rows.
	SkipCACertificates bool
	size               int
	services           encoded[string, *kongstate.Service]
	routes             encoded[string, *kongstate.Route]
	upstreams          encoded[string, *kongstate.Upstream]
	consumers          encoded[string, *kongstate.Consumer]
	plugins            encoded[[5]string, *kongstate.Instance]
	groups             encoded[string, *kongstate.ConsumerGroup]
	certificates       encoded[string, *kongstate.Certificate]
	caCertificates     encoded[string, *kongstate.CACertificate]
	snis               encoded[string, *kongstate.SNI]
	vaults             encoded[string, *kongstate.Vault]
}

// encoded holds the rows of the last state's entities of one type.
type encoded[K comparable, Entity any] map[K]encodedEntity[Entity]

type encodedEntity[Entity any] struct {
	entity Entity
	rows   []*Row
}

func (e *encoded[K, Entity]) update(table Table, list []Entity, key func(Entity) K, same func(a, b Entity) bool, encode func(Entity) []*Row) {
	next := make(encoded[K, Entity], len(list))
	for _, entity := range list {
		k := key(entity)
		last, known := (*e)[k]
		if !known || !same(last.entity, entity) {
			last.rows = encode(entity)
		}
		next[k] = encodedEntity[Entity]{entity, last.rows}
		for _, row := range last.rows {
			table[row.Key] = row
		}
	}
	*e = next
}

// Encode returns the rows of a state, which nobody may change afterwards.
func (e *Encoder) Encode(state *kongstate.KongState) Table {
	table := make(Table, e.size)
	e.services.update(table, state.Services, func(s *kongstate.Service) string { return *s.ID }, render.SameService, e.service)
	e.routes.update(table, state.Routes, func(r *kongstate.Route) string { return *r.ID }, sameRoute, e.route)
	e.upstreams.update(table, state.Upstreams, func(u *kongstate.Upstream) string { return *u.Name }, render.SameUpstream, e.upstream)
	e.consumers.update(table, state.Consumers, func(c *kongstate.Consumer) string { return *c.ID }, sameConsumer, e.consumer)
	e.plugins.update(table, state.Plugins, pluginKey, render.SameInstance, e.plugin)
	e.groups.update(table, state.ConsumerGroups, func(g *kongstate.ConsumerGroup) string { return *g.ID },
		func(a, b *kongstate.ConsumerGroup) bool { return reflect.DeepEqual(a.ConsumerGroup, b.ConsumerGroup) },
		func(g *kongstate.ConsumerGroup) []*Row { return e.one(Group, fieldsOf(&g.ConsumerGroup)) })
	e.certificates.update(table, state.Certificates, func(c *kongstate.Certificate) string { return *c.ID },
		func(a, b *kongstate.Certificate) bool { return reflect.DeepEqual(a.Certificate, b.Certificate) },
		func(c *kongstate.Certificate) []*Row { return e.one(Certificate, fieldsOf(&c.Certificate)) })
	e.caCertificates.update(table, lo.Ternary(e.SkipCACertificates, nil, state.CACertificates), func(c *kongstate.CACertificate) string { return *c.ID },
		func(a, b *kongstate.CACertificate) bool { return reflect.DeepEqual(a.CACertificate, b.CACertificate) },
		func(c *kongstate.CACertificate) []*Row { return e.one(CACertificate, fieldsOf(&c.CACertificate)) })
	e.snis.update(table, state.SNIs, func(s *kongstate.SNI) string { return s.Name + " " + *s.Certificate.ID },
		func(a, b *kongstate.SNI) bool { return reflect.DeepEqual(a.Tags, b.Tags) },
		func(s *kongstate.SNI) []*Row {
			return e.one(SNI, fieldsOf(kong.SNI{Name: &s.Name, Tags: s.Tags}).refer("certificate", s.Certificate.ID))
		})
	e.vaults.update(table, state.Vaults, func(v *kongstate.Vault) string { return *v.Prefix },
		func(a, b *kongstate.Vault) bool { return reflect.DeepEqual(a.Vault, b.Vault) },
		func(v *kongstate.Vault) []*Row { return e.one(Vault, fieldsOf(&v.Vault)) })
	e.size = len(table)
	return table
}

func (e *Encoder) row(kind *Kind, parent string, f fields) *Row {
	row := newRow(kind, parent, f)
	if kind != Membership {
		f["tags"] = encode(e.Apply(decode[[]string](f["tags"])))
	}
	row.Body = string(encode(f))
	return row
}

func (e *Encoder) one(kind *Kind, f fields) []*Row { return []*Row{e.row(kind, "", f)} }

func (e *Encoder) service(s *kongstate.Service) []*Row {
	return e.one(Service, fieldsOf(&s.Service).refer("client_certificate", lo.FromPtr(s.ClientCert).ID))
}

func serviceID(r *kongstate.Route) *string {
	if !r.Proxies() {
		return nil
	}
	return r.Backend.ID
}

func sameRoute(a, b *kongstate.Route) bool {
	return render.SameRoute(a, b) && lo.FromPtr(serviceID(a)) == lo.FromPtr(serviceID(b))
}

func (e *Encoder) route(r *kongstate.Route) []*Row {
	return e.one(Route, fieldsOf(&r.Route).refer("service", serviceID(r)))
}

// defaultWeight is sent, since Kong leaves a target's other fields as they are when it is replaced.
const defaultWeight = 100

func (e *Encoder) upstream(u *kongstate.Upstream) []*Row {
	list := e.one(Upstream, fieldsOf(&u.Upstream))
	for _, target := range u.Targets {
		target.Weight = cmp.Or(target.Weight, new(defaultWeight))
		list = append(list, e.row(Target, *u.Name, fieldsOf(target)))
	}
	return list
}

func sameConsumer(a, b *kongstate.Consumer) bool {
	return render.SameConsumer(a, b) && slices.EqualFunc(a.Groups, b.Groups, func(x, y *kongstate.ConsumerGroup) bool { return *x.ID == *y.ID })
}

func (e *Encoder) consumer(c *kongstate.Consumer) []*Row {
	list, held := e.one(Consumer, fieldsOf(&c.Consumer)), &c.Credentials
	for _, group := range c.Groups {
		list = append(list, e.row(Membership, *group.ID, membership(*c.ID)))
	}
	for kind, entities := range map[*Kind][]fields{
		ACL: allFields(held.ACLs), BasicAuth: allFields(held.BasicAuths), HMACAuth: allFields(held.HMACAuths), JWT: allFields(held.JWTs),
		KeyAuth: allFields(held.KeyAuths), MTLSAuth: allFields(held.MTLSAuths), OAuth2: allFields(held.OAuth2s),
	} {
		for _, f := range entities {
			// An id follows its Secret through a change of key, and would pass on the old key's counters.
			delete(f, "id")
			list = append(list, e.row(kind, *c.ID, f))
		}
	}
	return list
}

func membership(consumerID string) fields { return fields{Membership.identity: encode(consumerID)} }

func allFields[Entity any](list []Entity) []fields {
	return lo.Map(list, func(entity Entity, _ int) fields { return fieldsOf(entity) })
}

// pluginKey holds the ids of scopeFields, and the type.
func pluginKey(i *kongstate.Instance) (key [5]string) {
	if i.Service != nil {
		key[0] = *i.Service.ID
	}
	if i.Route != nil {
		key[1] = *i.Route.ID
	}
	if i.Consumer != nil {
		key[2] = *i.Consumer.ID
	}
	if i.Group != nil {
		key[3] = *i.Group.ID
	}
	key[4] = i.Plugin.Type
	return key
}

func (e *Encoder) plugin(i *kongstate.Instance) []*Row {
	f := fieldsOf(kong.Plugin{
		ID: new(i.ID()), Name: &i.Plugin.Type, InstanceName: lo.EmptyableToPtr(i.Name), Enabled: new(!i.Plugin.Disabled),
		Protocols: kong.StringSlice(i.Plugin.Protocols...), Ordering: i.Plugin.Ordering, Tags: i.Tags(),
	})
	if len(i.Plugin.Config) > 0 {
		f["config"] = i.Plugin.Config
	}
	key := pluginKey(i)
	for place, name := range scopeFields {
		f.refer(name, lo.EmptyableToPtr(key[place]))
	}
	return e.one(Plugin, f)
}
