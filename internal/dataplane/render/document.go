// Package render writes a KongState as Kong's DB-less configuration and as decK content.
package render

import (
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
		Protocols: i.Plugin.Protocols, Ordering: i.Plugin.Ordering, Config: i.Plugin.Config, Tags: i.Tags(),
	}
	if i.Plugin.Disabled {
		entity.Enabled = new(false)
	}
	return entity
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

// sections lists the collections of a configuration, in the order in which they are written.
func sections(state *kongstate.KongState) []section {
	var memberships []membership
	for _, c := range state.Consumers {
		for _, group := range c.Groups {
			memberships = append(memberships, membership{c.FriendlyName(), *group.Name})
		}
	}
	unserved := lo.Reject(state.Routes, func(r *kongstate.Route, _ int) bool { return r.Proxies() })
	return []section{
		sectionOf("services", state.Services, newService),
		sectionOf("routes", unserved, func(r *kongstate.Route) *kong.Route { return &r.Route }),
		sectionOf("upstreams", state.Upstreams, newUpstream),
		sectionOf("consumers", state.Consumers, newConsumer),
		sectionOf("consumer_groups", state.ConsumerGroups, func(g *kongstate.ConsumerGroup) *kong.ConsumerGroup { return &g.ConsumerGroup }),
		sectionOf("consumer_group_consumers", memberships, func(m membership) membership { return m }),
		sectionOf("plugins", state.Plugins, newPlugin),
		sectionOf("certificates", state.Certificates, func(c *kongstate.Certificate) *kong.Certificate { return &c.Certificate }),
		sectionOf("snis", state.SNIs, func(s *kongstate.SNI) sni { return sni{s.Name, *s.Certificate.ID, s.Tags} }),
		sectionOf("ca_certificates", state.CACertificates, func(c *kongstate.CACertificate) *kong.CACertificate { return &c.CACertificate }),
		sectionOf("vaults", state.Vaults, func(v *kongstate.Vault) *kong.Vault { return &v.Vault }),
	}
}

func convert[From, To any](list []From, one func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = one(item)
	}
	return converted
}
