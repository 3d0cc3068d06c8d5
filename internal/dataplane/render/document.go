// Package render writes a KongState as Kong's DB-less configuration and as decK content.
package render

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"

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
	entity := service{Service: &s.Service}
	if s.ClientCert != nil {
		entity.ClientCertificate = s.ClientCert.ID
	}
	for _, route := range s.Routes {
		if route.Proxies() {
			entity.Routes = append(entity.Routes, &route.Route)
		}
	}
	return entity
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
		Protocols: i.Plugin.Protocols, Ordering: i.Plugin.Ordering, Config: i.Plugin.Config, Tags: kongstate.Tags(i.Plugin.Source),
	}
	if i.Plugin.Disabled {
		entity.Enabled = new(false)
	}
	return entity
}

// sni stands at the top level: nested under its certificate, it makes Kong refuse valid configurations.
type sni struct {
	Name        string `json:"name"`
	Certificate string `json:"certificate"`
}

type membership struct {
	Consumer string `json:"consumer"`
	Group    string `json:"consumer_group"`
}

type document struct {
	FormatVersion  string                `json:"_format_version"`
	Services       []service             `json:"services,omitempty"`
	Routes         []*kong.Route         `json:"routes,omitempty"`
	Upstreams      []upstream            `json:"upstreams,omitempty"`
	Consumers      []consumer            `json:"consumers,omitempty"`
	ConsumerGroups []*kong.ConsumerGroup `json:"consumer_groups,omitempty"`
	Memberships    []membership          `json:"consumer_group_consumers,omitempty"`
	Plugins        []plugin              `json:"plugins,omitempty"`
	Certificates   []*kong.Certificate   `json:"certificates,omitempty"`
	SNIs           []sni                 `json:"snis,omitempty"`
	CACertificates []*kong.CACertificate `json:"ca_certificates,omitempty"`
	Vaults         []*kong.Vault         `json:"vaults,omitempty"`
}

func newDocument(state *kongstate.KongState) *document {
	d := &document{
		FormatVersion:  "3.0",
		Services:       convert(state.Services, newService),
		Upstreams:      convert(state.Upstreams, newUpstream),
		Consumers:      convert(state.Consumers, newConsumer),
		Plugins:        convert(state.Plugins, newPlugin),
		ConsumerGroups: convert(state.ConsumerGroups, func(g *kongstate.ConsumerGroup) *kong.ConsumerGroup { return &g.ConsumerGroup }),
		Certificates:   convert(state.Certificates, func(c *kongstate.Certificate) *kong.Certificate { return &c.Certificate }),
		SNIs:           convert(state.SNIs, func(s *kongstate.SNI) sni { return sni{s.Name, *s.Certificate.ID} }),
		CACertificates: convert(state.CACertificates, func(c *kongstate.CACertificate) *kong.CACertificate { return &c.CACertificate }),
		Vaults:         convert(state.Vaults, func(v *kongstate.Vault) *kong.Vault { return &v.Vault }),
	}
	for _, route := range state.Routes {
		if !route.Proxies() {
			d.Routes = append(d.Routes, &route.Route)
		}
	}
	for _, c := range state.Consumers {
		for _, group := range c.Groups {
			d.Memberships = append(d.Memberships, membership{c.FriendlyName(), *group.Name})
		}
	}
	return d
}

func convert[From, To any](list []From, one func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = one(item)
	}
	return converted
}
