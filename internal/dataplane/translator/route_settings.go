package translator

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// Values that many entities point at, and none changes.
var (
	yes, no  = true, false
	rootPath = "/"
)

func routeSettings(object *store.Entry, flavor kongspec.RouterFlavor) annotations.Route {
	if object.Type != store.Ingresses.Kind {
		return annotations.ParseRoute(object.Annotations(), flavor) // Gateway API bounds a route's rules.
	}
	paths := lo.SumBy(store.Ingresses.Item(object).Value.Spec.Rules, func(rule networkingv1.IngressRule) int { return len(lo.FromPtr(rule.HTTP).Paths) })
	return annotations.ParseRouteOfPaths(object.Annotations(), paths, flavor)
}

// configureRoute applies what the route's object says in its metadata, over the route's defaults.
// If any of that cannot be applied, the route is blocked.
func (t *translation) configureRoute(route *kongstate.Route) *annotations.Route {
	settings := store.DeriveWith(route.Source, t.Options.Target.Flavor, routeSettings)
	route.Block(t.Adopt(route.Source))
	route.Block(t.ReportAll(route.Source, settings.Problems))
	route.Tags = kongstate.Tags(route.Source)
	route.Hosts = append(slices.Clip(route.Hosts), lo.ToSlicePtr(settings.HostAliases)...)
	override(&route.Protocols, settings.Protocols)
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

// addConfigured adds a route that has been through configureRoute, with a gap for what Kong does not get
// of its match. The route may have lost further criteria by itself.
func (t *translation) addConfigured(route *kongstate.Route, settings *annotations.Route, lost annotations.Criteria) {
	lost = lostCriteria(route.Source, settings, lost)
	if settings.AliasesLost {
		aliased := *route
		aliased.Gap = &kongstate.Gap{Lost: lost}
		hosts := settings.MeantAliases
		if hosts != nil {
			hosts = lo.Without(hosts, lo.FromSlicePtr(route.Hosts)...)
		}
		t.AddLostHosts(aliased, hosts)
	}
	// With no host of its own, a route that has lost its aliases matches every host.
	if lost != (annotations.Criteria{}) || settings.MatchWidened || settings.AliasesLost && len(route.Hosts) == 0 {
		t.AddWidened(route, lost)
	} else {
		t.AddRoute(route)
	}
}

func lostCriteria(object *store.Entry, settings *annotations.Route, own annotations.Criteria) annotations.Criteria {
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
