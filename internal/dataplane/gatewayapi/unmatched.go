package gatewayapi

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

var (
	notFound = jsontext.Value(`{"message":"no Route matched with those values","status_code":404}`)
	// Kong answers a gRPC call with NOT_FOUND, where gRPC and Gateway API want UNIMPLEMENTED.
	unimplemented = jsontext.Value(`{"replace":{"headers":["grpc-status:12"]}}`)
)

var catchAll = &kongstate.Match{
	GatewayAPI: true, Paths: []kongstate.PathMatch{{Class: kongstate.CatchAllPath, Forms: []kongstate.PathForm{kongstate.PrefixForm("/")}}},
}

// isolatedHost returns the requests that belong to a listener with a hostname.
func (s *Set) isolatedHost(l *Listener) Host {
	host := Host{Name: l.host, Schemes: l.scheme()}
	if len(l.gateway.ports[l.scheme()]) > 1 {
		host.Port = l.Port()
	}
	host = s.withTLSPort(host)
	if host.Schemes == kongstate.Plain && s.in.Options.Target.Flavor == kongspec.Traditional {
		host.Schemes = kongstate.AnyScheme
	}
	return host
}

// ListenerHosts returns the hostnames of the HTTP and HTTPS listeners that are served, with "" for all.
func (s *Set) ListenerHosts() []string {
	return lo.FilterMap(s.acceptedListeners(), func(l *Listener, _ int) (string, bool) { return l.host, l.scheme() != 0 })
}

// CatchAllRoutes returns the routes for requests that no rule may get. It follows the last call of Attach.
func (s *Set) CatchAllRoutes() (routes []*kongstate.Route) {
	grpc := slices.IndexFunc(s.attachments, func(a *Attachment) bool {
		return a.Route.Type == store.GRPCRoutes.Kind && a.Hosts != nil && a.Listeners != nil
	})
	refusal := func(g *gateway, name, field string) *kongstate.Route {
		route := &kongstate.Route{
			Route:  kong.Route{Name: new(strings.Join([]string{"gateway", g.Namespace, g.Name, name}, ".")), Tags: kongstate.Tags(g.Entry)},
			Source: g.Entry, Field: field, Guarded: true,
			Filters: []*kongstate.Plugin{kongstate.Generated(g.Entry, kongstate.Termination, notFound)},
		}
		if grpc >= 0 {
			route.Filters = append(route.Filters, kongstate.Generated(g.Entry, "response-transformer", unimplemented))
		}
		return route
	}
	if grpc >= 0 {
		// Every router ranks a route with only a method below all that have a host or a path.
		route := refusal(s.attachments[grpc].Listeners[0].gateway, "_grpc", "spec")
		route.Methods = []*string{new("POST")}
		route.Match = &kongstate.Match{GatewayAPI: true}
		routes = append(routes, route)
	}
	for _, g := range s.gateways {
		for _, l := range g.listeners {
			// A route of a wider listener must not get what this listener's own routes leave.
			if !l.needsCatchAll {
				continue
			}
			name, field := string(l.spec.Name), l.field
			if l.owner != g.Entry {
				name, field = strings.Join([]string{"_set", l.owner.Namespace, l.owner.Name, name}, "."), "spec.allowedListeners"
			}
			route := refusal(g, name, field)
			route.Hosts = []*string{&l.host}
			route.SetMatch(catchAll, s.isolatedHost(l).Schemes)
			route.Paths = nil // With a hostname alone, Kong ranks it below every other route on that hostname.
			routes = append(routes, route)
		}
	}
	return routes
}
