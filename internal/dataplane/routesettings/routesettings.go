// Package routesettings applies the konghq.com annotations of an Ingress, HTTPRoute or GRPCRoute to its routes.
package routesettings

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Of returns what a route object's annotations say. The result is shared.
func Of(object *store.Entry, flavor kongspec.RouterFlavor) *annotations.Route {
	return store.DeriveWith(object, flavor, read)
}

func read(object *store.Entry, flavor kongspec.RouterFlavor) annotations.Route {
	if object.Type != store.Ingresses.Kind {
		return annotations.ParseRoute(object.Annotations(), flavor) // Gateway API bounds a route's rules.
	}
	paths := lo.SumBy(store.Ingresses.Item(object).Value.Spec.Rules, func(rule networkingv1.IngressRule) int { return len(lo.FromPtr(rule.HTTP).Paths) })
	return annotations.ParseRouteOfPaths(object.Annotations(), paths, flavor)
}

// Apply applies what the route's object says in its metadata, over the route's defaults.
// If any of that cannot be applied, the route is blocked.
func Apply(in *stage.Input, route *kongstate.Route) *annotations.Route {
	settings := Of(route.Source, in.Options.Target.Flavor)
	route.AddProblem(in.Validate(route.Source))
	route.AddProblem(in.ReportAll(route.Source, settings.Problems))
	route.Tags = kongstate.Tags(route.Source)
	route.Hosts = append(slices.Clip(route.Hosts), lo.ToSlicePtr(settings.HostAliases)...)
	if settings.IsWebSocket() && in.Options.Target.Edition != kongspec.Enterprise {
		route.AddProblem(in.Report(route.Source, findings.Errorf(findings.EnterpriseOnly, "protocols ws and wss need Kong Enterprise").
			At(annotations.ProtocolsField).WithHint("http and https carry WebSockets too")))
	} else {
		override(&route.Protocols, settings.Protocols)
	}
	override(&route.Methods, settings.Methods)
	override(&route.SNIs, settings.SNIs)
	if settings.Headers != nil {
		route.Headers = settings.Headers
	}
	route.StripPath = cmp.Or(settings.StripPath, route.StripPath)
	route.PreserveHost = cmp.Or(settings.PreserveHost, route.PreserveHost)
	route.RegexPriority = cmp.Or(settings.RegexPriority, route.RegexPriority)
	route.RequestBuffering, route.ResponseBuffering = settings.RequestBuffering, settings.ResponseBuffering
	route.HTTPSRedirectStatusCode, route.PathHandling = settings.RedirectStatus, settings.PathHandling
	return settings
}

// Add adds a route that has been through Apply, and notes as left out what Kong does not get
// of its match. The route may have lost further criteria by itself.
func Add(traffic *kongstate.Traffic, route *kongstate.Route, settings *annotations.Route, lost annotations.Criteria) {
	lost = LostCriteria(route.Source, settings, lost)
	if settings.AliasesLost {
		aliased := *route
		aliased.LeftOut = &kongstate.LeftOut{Lost: lost}
		hosts := settings.MeantAliases
		if hosts != nil {
			hosts = lo.Without(hosts, lo.FromSlicePtr(route.Hosts)...)
		}
		traffic.AddLostHosts(aliased, hosts)
	}
	// With no host of its own, a route that has lost its aliases matches every host.
	if lost != (annotations.Criteria{}) || settings.MatchWidened || settings.AliasesLost && len(route.Hosts) == 0 {
		traffic.AddWidened(route, lost)
	} else {
		traffic.Routes = append(traffic.Routes, route)
	}
}

// LostCriteria counts what Kong does not get of a match, given the criteria that the rule itself has lost.
func LostCriteria(object *store.Entry, settings *annotations.Route, own annotations.Criteria) annotations.Criteria {
	if object.Defect != nil {
		return annotations.AnyCriteria // What cannot be read may be any part of a match.
	}
	return own.Plus(settings.Lost)
}

func override(field *[]*string, values []string) {
	if values != nil {
		*field = lo.ToSlicePtr(values)
	}
}
