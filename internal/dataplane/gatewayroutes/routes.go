// Package gatewayroutes translates HTTPRoutes, GRPCRoutes, TLSRoutes, TCPRoutes and UDPRoutes into
// services and routes, for the hosts and ports that package gatewayapi admits them to.
package gatewayroutes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/routesettings"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Values that many entities point at, and none changes.
var yes, no = true, false

type translation struct {
	in           *stage.Input
	certificates *tls.Registry
	gateways     *gatewayapi.Set
	traffic      kongstate.Traffic

	byDestination map[destination][]*kongstate.Service
}

// Prepare derives ahead what Translate would from a route object.
func Prepare(object *store.Entry, flavor kongspec.RouterFlavor) {
	store.DeriveWith(object, flavor, readRoute)
}

// Translate attaches each route object to its Gateways, and returns the traffic of both.
func Translate(in *stage.Input, certificates *tls.Registry, gateways *gatewayapi.Set) kongstate.Traffic {
	t := &translation{in: in, certificates: certificates, gateways: gateways, byDestination: map[destination][]*kongstate.Service{}}
	attached := slices.Concat(
		attach(t, store.HTTPRoutes), attach(t, store.GRPCRoutes), attach(t, store.TLSRoutes), attach(t, store.TCPRoutes), attach(t, store.UDPRoutes))
	gateways.SeparateKinds()
	for _, a := range attached {
		t.translateRoute(a, store.DeriveWith(a.Route, in.Options.Target.Flavor, readRoute))
	}
	t.shareUpstreams()
	t.traffic.Routes = append(t.traffic.Routes, gateways.CatchAllRoutes()...)
	t.traffic.SNIs = gateways.SNIs
	return t.traffic
}

func attach[T store.Object](t *translation, kind store.Typed[T]) (attached []*gatewayapi.Attachment) {
	for object := range kind.All(t.in.Snapshot) {
		plan := store.DeriveWith(object.Entry, t.in.Options.Target.Flavor, readRoute)
		if a := t.gateways.Attach(object.Entry, plan.parents, plan.hostnames); a != nil {
			attached = append(attached, a)
		} else if object.Defect != nil && len(plan.parents) == 0 {
			// What cannot be read may be its parents.
			for _, service := range plan.services {
				t.addLostHosts(gatewayapi.Unattached(object.Entry, plan.hostnames), service, nil)
			}
		}
	}
	return attached
}

func (t *translation) translateRoute(a *gatewayapi.Attachment, plan *routePlan) {
	for _, problem := range plan.problems {
		switch reported := t.in.Report(a.Route, problem); {
		case problem.Reason == findings.InvalidKind:
			a.UnresolvedRefs = cmp.Or(a.UnresolvedRefs, reported)
		case plan.anyUsable:
			a.PartiallyInvalid = cmp.Or(a.PartiallyInvalid, reported)
		default:
			a.NotAccepted = cmp.Or(a.NotAccepted, reported)
		}
	}
	t.in.ReportAll(a.Route, plan.repeats)
	t.in.ReportAll(a.Route, plan.unused)
	a.Unused = plan.unused
	hosts := plan.groupsOf(a.Hosts, t.in.Options.Target.Flavor)
	for _, service := range plan.services {
		// A route that no listener serves still has its references checked, for its status.
		backends := t.resolveBackends(a, service)
		t.addLostHosts(a, service, backends)
		if hosts == nil {
			continue
		}
		if isStreamRoute(a.Route) {
			t.addStreamRoutes(a, service, backends)
			continue
		}
		t.addHTTPRoutes(a, plan, service, hosts, backends)
	}
}

func (t *translation) addHTTPRoutes(a *gatewayapi.Attachment, plan *routePlan, service *servicePlan, groups []hostGroup, backends []backend) {
	targets := map[string]ruleTarget{}
	for _, group := range service.routes {
		for _, hosts := range groups {
			// A GRPCRoute's services are named after its hosts too.
			label, serviceName, routeName := "", service.name, group.name
			if a.Route.Type == store.GRPCRoutes.Kind && hosts.label != "" {
				label, serviceName = hosts.label, plan.serviceName(hosts.label, service.place)
			}
			if !lo.HasKey(targets, label) && group.filters.redirect == nil {
				targets[label] = t.newTarget(a, service, serviceName, backends)
			}
			if hosts.label != plan.firstLabel || hosts.part > 0 {
				routeName = plan.routeName(hosts.label, group.place, hosts.part)
			}
			t.addHTTPRoute(a, group, hosts, routeName, targets[label], backends)
		}
	}
}

var grpcProtocols = []*string{new("grpc"), new("grpcs")}

func (t *translation) addHTTPRoute(a *gatewayapi.Attachment, group *matchGroup, hosts hostGroup, name *entityName, target ruleTarget, backends []backend) {
	route := &kongstate.Route{
		Route: kong.Route{
			ID: name.id, Name: &name.name, Paths: group.paths, StripPath: &no, PreserveHost: &yes,
		},
		Source: a.Route, Field: group.field, Filters: group.filters.plugins, ExtensionRefs: group.filters.extensions,
		Guarded: group.guarded || slices.ContainsFunc(backends, backend.hidesPlugins),
	}
	isGRPC := a.Route.Type == store.GRPCRoutes.Kind
	if isGRPC {
		route.Protocols, route.PreserveHost = grpcProtocols, nil
	}
	settings := routesettings.Apply(t.in, route)
	route.Hosts, route.Tags = hosts.names, group.tags
	lost := group.lost
	if group.method != nil && !settings.IsGRPC() {
		route.Methods = []*string{group.method}
	} else if group.method != nil || isGRPC && !settings.IsGRPC() && (route.Methods != nil || *route.StripPath) {
		route.AddProblem(t.in.Report(a.Route, unsupported(group.field, "a gRPC route can neither match on HTTP methods nor strip its path")))
		route.Methods, route.StripPath = nil, &no
		lost.Methods++
	}
	if lo.FromPtr(route.RegexPriority) < 0 {
		route.RegexPriority = nil // Kong's default router would read it as the highest of all.
	}
	route.SetMatch(&group.matches, hosts.schemes)
	route.Isolated, route.Port = a.Isolated, hosts.port
	refusesTLS := route.Schemes == kongstate.Plain && t.in.Options.Target.Flavor == kongspec.Traditional
	route.Guard = guard(refusesTLS, route.Port)
	if route.LeftOut = group.leftOut; route.LeftOut == nil {
		route.AddProblem(t.in.Report(a.Route, group.problem))
	}

	switch {
	case group.filters.redirect != nil:
		t.redirect(route, &group.filters, a)
	case target.service != nil:
		route.Backend, route.Script = target.service, target.script
		t.keepServerName(route, target.policy, group.filters.host)
	default:
		route.NoBackend = target.noBackend
		if hidden, found := lo.Find(backends, backend.hidesPlugins); found {
			route.AddProblem(hidden.problem) // The rule's own plugin must not answer without those of that backend.
		}
	}
	if group.filters.onResponse != "" {
		script := lo.FromPtr(route.Script)
		script.OnResponse, route.Script = group.filters.onResponse, &script
	}
	if refusesTLS {
		route.Schemes, route.RefusesTLS = kongstate.AnyScheme, true
		route.BarredFromTLS = !lo.EveryBy(kongstate.OrAnything(hosts.names), func(host *string) bool { return t.gateways.WouldAdmitToHTTPS(a.Route, *host) })
	}
	if lo.HasKey(t.in.Options.Rejected, a.Route.Ref) {
		route.Filters, route.Script, route.Guard = nil, nil, "" // One of them may be what Kong refused.
	}
	routesettings.Add(&t.traffic, route, settings, lost)
}

// guard returns Lua for what the router cannot check. The traditional one ignores the scheme, and the expressions
// router takes a port in the Host header for the one that the client has dialled.
func guard(refusesTLS bool, port int) string {
	const notFound = ` then return kong.response.exit(404, { message = "no Route matched with those values" }) end`
	switch {
	case refusesTLS:
		return `if kong.request.get_scheme() == "https"` + notFound
	case port != 0:
		return "if kong.request.get_port() ~= " + strconv.Itoa(port) + notFound
	}
	return ""
}

// keepServerName protects a policy's hostname: Kong sends and verifies the name in the Host header.
func (t *translation) keepServerName(route *kongstate.Route, policy *gatewayapi.TLSPolicy, newHost string) {
	if policy == nil {
		return
	}
	// A request that can only be for that name keeps its header, to which Kong would add the pod's port.
	if len(route.Hosts) != 1 || *route.Hosts[0] != policy.Hostname {
		route.PreserveHost = &no
	}
	if newHost != "" && !strings.EqualFold(newHost, policy.Hostname) {
		route.AddProblem(t.in.Report(route.Source, unsupported(route.Field+".filters",
			"Kong cannot send a Host header other than the hostname of a BackendTLSPolicy")))
	}
}

var everySource = []*kong.CIDRPort{{IP: new("0.0.0.0/0")}, {IP: new("::/0")}}

// addStreamRoutes makes a route for each port and server name, so that each can go to its oldest claimant.
func (t *translation) addStreamRoutes(a *gatewayapi.Attachment, plan *servicePlan, backends []backend) {
	target := t.newTarget(a, plan, plan.name, backends)
	name, part := plan.name.name+".0", 0
	add := func(passesThrough bool, host string, port int) {
		protocol := streamProtocol(a.Route)
		if passesThrough {
			protocol = "tls_passthrough"
		}
		route := &kongstate.Route{
			Route:  kong.Route{Name: new(partName(name, part)), Protocols: []*string{&protocol}, Tags: kongstate.Tags(a.Route)},
			Source: a.Route, Field: plan.field, Backend: target.service, NoBackend: target.noBackend, Claim: kongstate.Yields,
			Guarded: slices.ContainsFunc(backends, backend.hidesPlugins),
		}
		if port != 0 {
			route.Destinations = []*kong.CIDRPort{{Port: &port}}
		}
		if host != "" {
			route.SNIs = []*string{&host}
		}
		if !kongspec.IsWide(host) && t.in.Options.Target.Flavor != kongspec.Traditional {
			// Kong ranks all server names alike. One more criterion puts this one before wildcards.
			route.Sources = everySource
		}
		route.AddProblem(t.in.Validate(a.Route))
		if part++; port != 0 || host != "" {
			t.traffic.Routes = append(t.traffic.Routes, route)
		}
	}
	for _, host := range a.Hosts {
		if a.Listeners == nil {
			add(a.Route.Type == store.TLSRoutes.Kind, host.Name, t.assumedPort(a, plan))
		}
		for _, l := range a.Listeners {
			if l.Serves(host.Name) {
				add(l.PassesThrough(), host.Name, l.Port())
			}
		}
	}
}

func streamProtocol(route *store.Entry) string {
	return strings.ToLower(strings.TrimSuffix(route.Kind, "Route"))
}

// assumedPort stands in for the listener's port when the input has no Gateway.
func (t *translation) assumedPort(a *gatewayapi.Attachment, plan *servicePlan) int {
	if a.Route.Type == store.TLSRoutes.Kind || len(plan.backends) == 0 {
		return 0
	}
	return lo.Clamp(int(lo.FromPtr(plan.backends[0].port)), 0, 65535)
}
