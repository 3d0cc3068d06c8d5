// Package render writes a KongState as Kong's DB-less configuration and as decK content.
package render

import (
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// The entities of a declarative configuration. They refer to each other by strings, because an
// {"id": …} reference makes Kong validate the whole configuration twice.

type service struct {
	*kong.Service
	ClientCertificate *string       `json:"client_certificate,omitempty"`
	Routes            []*kong.Route `json:"routes,omitempty"`
}

func newService(s *kongstate.Service) service {
	entity := service{Service: &s.Service, ClientCertificate: clientCertificate(s)}
	for _, route := range s.Routes {
		if route.Proxies() {
			entity.Routes = append(entity.Routes, &route.Route)
		}
	}
	return entity
}

func clientCertificate(s *kongstate.Service) *string {
	if s.ClientCert == nil {
		return nil
	}
	return s.ClientCert.ID
}

type upstream struct {
	*kong.Upstream
	Targets []kong.Target `json:"targets,omitempty"`
}

func newUpstream(u *kongstate.Upstream) upstream { return upstream{&u.Upstream, u.Targets} }

type consumer struct {
	*kong.Consumer
	*kongstate.Credentials
}

func newConsumer(c *kongstate.Consumer) consumer { return consumer{&c.Consumer, &c.Credentials} }

type plugin struct {
	ID            string               `json:"id"`
	Name          string               `json:"name"`
	InstanceName  string               `json:"instance_name,omitzero"`
	Service       string               `json:"service,omitzero"`
	Route         string               `json:"route,omitzero"`
	Consumer      string               `json:"consumer,omitzero"`
	ConsumerGroup string               `json:"consumer_group,omitzero"`
	Enabled       *bool                `json:"enabled,omitzero"`
	Protocols     []string             `json:"protocols,omitempty"`
	Ordering      *kong.PluginOrdering `json:"ordering,omitzero"`
	Config        jsontext.Value       `json:"config,omitzero"`
	Tags          []*string            `json:"tags"`
}

func newPlugin(i *kongstate.Instance) plugin {
	handles := i.Handles()
	entity := plugin{
		ID: i.ID(), Name: i.Plugin.Type, InstanceName: i.Name,
		Service: handles.Service, Route: handles.Route, Consumer: handles.Consumer, ConsumerGroup: handles.Group,
		Protocols: i.Plugin.Protocols, Ordering: i.Plugin.Ordering, Config: i.Plugin.Config, Tags: i.Tags(),
	}
	if i.Plugin.Disabled {
		entity.Enabled = new(false)
	}
	return entity
}

// hashInstance lets a large config end its batch, which would otherwise need a buffer for hundreds of copies.
func hashInstance(i *kongstate.Instance) uint64 {
	const largeConfig = 16 << 10
	sum := hash(i.Plugin.Type) ^ hash(i.Handles())
	if len(i.Plugin.Config) > largeConfig {
		sum -= sum % batchSize
	}
	return sum
}

// sni stands at the top level: nested under its certificate, it makes Kong refuse valid configurations.
type sni struct {
	Name        string    `json:"name"`
	Certificate string    `json:"certificate"`
	Tags        []*string `json:"tags,omitempty"`
}

type membership struct {
	Consumer string `json:"consumer"`
	Group    string `json:"consumer_group"`
}

var (
	services = collection[*kongstate.Service, service]{"services", newService, func(s *kongstate.Service) uint64 { return hash(*s.Name) }, SameService}
	routes   = collection[*kongstate.Route, *kong.Route]{
		"routes", func(r *kongstate.Route) *kong.Route { return &r.Route }, func(r *kongstate.Route) uint64 { return hash(*r.Name) }, SameRoute,
	}
	upstreams = collection[*kongstate.Upstream, upstream]{"upstreams", newUpstream, func(u *kongstate.Upstream) uint64 { return hash(*u.Name) }, SameUpstream}
	consumers = collection[*kongstate.Consumer, consumer]{"consumers", newConsumer, func(c *kongstate.Consumer) uint64 { return hash(*c.ID) }, SameConsumer}
	groups    = collection[*kongstate.ConsumerGroup, *kong.ConsumerGroup]{
		section: "consumer_groups", entity: func(g *kongstate.ConsumerGroup) *kong.ConsumerGroup { return &g.ConsumerGroup },
		hash: func(g *kongstate.ConsumerGroup) uint64 { return hash(*g.Name) },
	}
	memberships = collection[membership, membership]{
		section: "consumer_group_consumers", entity: func(m membership) membership { return m }, hash: hash[membership],
	}
	plugins      = collection[*kongstate.Instance, plugin]{"plugins", newPlugin, hashInstance, SameInstance}
	certificates = collection[*kongstate.Certificate, *kong.Certificate]{
		section: "certificates", entity: func(c *kongstate.Certificate) *kong.Certificate { return &c.Certificate },
		hash: func(c *kongstate.Certificate) uint64 { return hash(*c.ID) },
	}
	snis = collection[*kongstate.SNI, sni]{
		section: "snis", entity: func(s *kongstate.SNI) sni { return sni{s.Name, *s.Certificate.ID, s.Tags} },
		hash: func(s *kongstate.SNI) uint64 { return hash(s.Name) },
	}
	authorities = collection[*kongstate.CACertificate, *kong.CACertificate]{
		section: "ca_certificates", entity: func(c *kongstate.CACertificate) *kong.CACertificate { return &c.CACertificate },
		hash: func(c *kongstate.CACertificate) uint64 { return hash(*c.ID) },
	}
	vaults = collection[*kongstate.Vault, *kong.Vault]{
		section: "vaults", entity: func(v *kongstate.Vault) *kong.Vault { return &v.Vault }, hash: func(v *kongstate.Vault) uint64 { return hash(*v.Prefix) },
	}
	licenses = collection[*kongstate.License, *kong.License]{
		section: "licenses", entity: func(l *kongstate.License) *kong.License { return &l.License }, hash: func(*kongstate.License) uint64 { return 0 },
	}
)

// sections lists the collections of a configuration, in the order in which they are written.
func sections(state *kongstate.KongState) []iter.Seq[*batch] {
	var members []membership
	for _, c := range state.Consumers {
		for _, group := range c.Groups {
			members = append(members, membership{c.FriendlyName(), *group.Name})
		}
	}
	unserved := lo.Reject(state.Routes, func(r *kongstate.Route, _ int) bool { return r.Proxies() })
	return append([]iter.Seq[*batch]{
		services.batches(state.Services), routes.batches(unserved), upstreams.batches(state.Upstreams),
		consumers.batches(state.Consumers), groups.batches(state.ConsumerGroups), memberships.batches(members),
		plugins.batches(state.Plugins), certificates.batches(state.Certificates), snis.batches(state.SNIs),
		authorities.batches(state.CACertificates), vaults.batches(state.Vaults), licenses.batches(lo.Compact([]*kongstate.License{state.License})),
	}, customSections(state)...)
}

func convert[From, To any](list []From, one func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = one(item)
	}
	return converted
}
