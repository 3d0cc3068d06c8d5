package entities

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	"github.com/kongrant/kongrant/pkg/findings"
)

// MaxMatches bounds a route's hosts times its paths, each pair of which has to be settled.
const MaxMatches = 10_000

type matchSettings struct {
	edition kongspec.Edition
	flavor  kongspec.RouterFlavor
}

// readMatch returns a route that has only what it matches. Beside an error, that is a stand-in.
func readMatch(object *store.Entry, settings matchSettings) checked[kong.Route] {
	spec := &store.KongRoutes.Item(object).Value.Spec
	route := kong.Route{
		Protocols: canonical(spec.Protocols, strings.ToLower), Hosts: canonical(spec.Hosts, strings.ToLower),
		Methods: canonical(spec.Methods, strings.ToUpper), SNIs: canonical(spec.SNIs, strings.ToLower),
		Headers: spec.Headers, Sources: endpoints(spec.Sources), Destinations: endpoints(spec.Destinations),
	}
	if pairs := len(spec.Hosts) * len(spec.Paths); pairs > MaxMatches {
		route.Paths = []*string{new("~/")}
		return checked[kong.Route]{standIn(route), fmt.Errorf("its hosts and paths make %d pairs, and the limit is %d", pairs, MaxMatches)}
	}
	var badPath error
	route.Paths = canonical(spec.Paths, func(text string) string {
		path, err := kongspec.RoutePath(text, settings.flavor)
		if err != nil {
			badPath = cmp.Or(badPath, fmt.Errorf("path %q: %w", text, err))
			return "~" + kongspec.WidestStart(strings.TrimLeft(text, "~^"))
		}
		return path
	})
	if err := cmp.Or(badPath, kongspec.CheckMatch(&route, kongspec.Target{Edition: settings.edition, Flavor: settings.flavor})); err != nil {
		return checked[kong.Route]{standIn(route), err}
	}
	return checked[kong.Route]{entity: route}
}

// standIn widens an invalid match to the requests that it may have been meant for.
func standIn(route kong.Route) kong.Route {
	if len(route.Hosts)+len(route.Paths)+len(route.Methods)+len(route.Headers) > 0 {
		route.Protocols, route.Sources, route.Destinations = nil, nil, nil
	}
	for _, host := range route.Hosts {
		if !kongspec.IsRouteHost(*host) {
			route.Hosts = append(route.Hosts, lo.ToSlicePtr(annotations.MeantHosts(*host))...)
		}
	}
	if !lo.EveryBy(lo.FromSlicePtr(route.Methods), kongspec.IsMethod) {
		// With none at all it would rank lower.
		route.Methods = append(route.Methods, kong.StringSlice(kongspec.CommonMethods...)...)
	}
	return route
}

func canonical(values []string, form func(string) string) []*string {
	if len(values) == 0 {
		return nil
	}
	return lo.ToSlicePtr(lo.Uniq(lo.Map(values, func(value string, _ int) string { return form(value) })))
}

func endpoints(list []v1alpha1.Endpoint) (converted []*kong.CIDRPort) {
	for _, end := range list {
		converted = append(converted, &kong.CIDRPort{IP: end.IP, Port: end.Port})
	}
	return converted
}

func (t *target) addRoutes() {
	for object := range each(t, store.KongRoutes) {
		spec := &object.Value.Spec
		excluded := t.admit(object.Entry)
		match := store.DeriveWith(object.Entry, matchSettings{t.in.Options.Target.Edition, t.in.Options.Target.Flavor}, readMatch)
		route := &kongstate.Route{Route: match.entity, Match: kongstate.MatchOfKongPaths(match.entity.Paths), Source: object.Entry, Field: "spec"}
		route.AddProblem(t.in.Validate(object.Entry))
		t.configureRoute(route, spec)
		if match.err != nil && object.Defect == nil {
			t.in.Report(object.Entry, findings.Errorf(findings.UnsupportedValue, "Kong cannot match it").SoLeftOut(": "+match.err.Error()).At("spec"))
		}
		omitted := match.err != nil || excluded != nil || route.Backend == nil && spec.ControlPlaneRef == nil && !t.emitsWithoutService(object)
		leftOut := *route
		if object.Defect != nil {
			// What cannot be read may be any part of the match.
			leftOut.LeftOut = &kongstate.LeftOut{Lost: annotations.AnyCriteria, AnyHost: len(route.Hosts)+len(route.SNIs) == 0}
			route.Claim = kongstate.Widened
		}
		if omitted || object.Defect != nil {
			t.declared.Traffic.AddLeftOut(leftOut)
		}
		if !omitted {
			t.declared.Traffic.Routes = append(t.declared.Traffic.Routes, route)
			t.chooseID(object.Entry, spec.ID)
			t.reportOn(object.Entry).entityProblem = &route.Problem
		}
	}
}

func (t *target) configureRoute(route *kongstate.Route, spec *v1alpha1.KongRouteSpec) {
	var problem *findings.Finding
	route.Name, problem = t.entityName(route.Source, spec.Name)
	route.AddProblem(problem)
	if spec.ServiceRef != nil {
		route.Backend, problem = entityOf(t, store.KongServices, t.services, route.Source, lo.FromPtr(spec.ServiceRef.NamespacedRef), "spec.serviceRef")
		route.AddProblem(problem)
		route.Guarded = problem != nil // The service may have plugins.
	}
	if len(route.Protocols) == 0 && t.in.InControlPlane && !t.in.Options.Operator.SelfManaged {
		route.Protocols = []*string{new("https")} // Konnect's default, which the route has under Kong Operator.
	}
	route.Tags = kongstate.Tags(route.Source)
	route.PreserveHost, route.StripPath = spec.PreserveHost, spec.StripPath
	route.RequestBuffering, route.ResponseBuffering = spec.RequestBuffering, spec.ResponseBuffering
	if route.IsGRPC() {
		// Kong cannot strip a gRPC path, which is the method's name.
		route.StripPath = new(false)
	}
	settings := kong.Route{HTTPSRedirectStatusCode: spec.HTTPSRedirectStatusCode, PathHandling: spec.PathHandling, RegexPriority: spec.RegexPriority}
	if err := kongspec.CheckRouteSettings(&settings); err != nil {
		route.AddProblem(t.invalid(route.Source, "spec", "%v", err))
		return
	}
	route.HTTPSRedirectStatusCode, route.PathHandling, route.RegexPriority = spec.HTTPSRedirectStatusCode, spec.PathHandling, spec.RegexPriority
}

// emitsWithoutService reports whether a route with no controlPlaneRef and no service here is emitted. Blocked,
// it keeps its requests from a wider route; but it must not get into a gateway that way.
func (t *target) emitsWithoutService(route store.Item[*v1alpha1.KongRoute]) bool {
	if t.name != SelfManaged {
		return lookUp(t.Placement, store.ControlPlanes, route.Entry, common.Ref{Namespace: t.name.Namespace, Name: t.name.Name}) != nil
	}
	// Beside control planes, it may well be meant for one of them.
	return route.Value.Spec.ServiceRef == nil || store.ControlPlanes.Count(t.in.Snapshot) == 0
}
