package invariants

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

const gatewayGroup = "gateway.networking.k8s.io"

// routedWorld adds a shared Gateway and HTTPRoutes, whose backends and plugins may be anyone's.
func (g generator) routedWorld() world {
	const open = "allowedRoutes: {namespaces: {from: All}}"
	listeners := "{name: http, port: 80, protocol: HTTP, " + open + "}" +
		pick(g, "", ", {name: https, port: 443, protocol: HTTPS, "+open+"}", ", {name: own, port: 80, protocol: HTTP, hostname: b.test, "+open+"}")
	w := world{
		{kind: "GatewayClass", name: "kong", body: "spec: {controllerName: konghq.com/kic-gateway-controller}"},
		{kind: "Gateway", namespace: "edge", name: "kong", body: "spec: {gatewayClassName: kong, listeners: [" + listeners + "]}"},
	}
	for _, namespace := range namespaces {
		for _, name := range []string{"x", "y"} {
			w = append(w, g.httpRoute(namespace, name, usual), g.grant(namespace, "plugins-"+name, "HTTPRoute"))
		}
		from := pick(g, namespaces...)
		w = append(w, object{kind: "ReferenceGrant", namespace: namespace, name: "backends-" + from, body: fmt.Sprintf(
			`spec: {from: [{group: %s, kind: HTTPRoute, namespace: %s}], to: [{group: "", kind: Service}]}`, gatewayGroup, from)})
	}
	for i := range w {
		w[i].created = 1 + g.IntN(9)
	}
	// Two Ingresses of one namespace may have the same match, and then either may get its requests.
	others := lo.Reject(g.world(), func(o object, _ int) bool { return o.kind == "Ingress" && o.name == "y" })
	return w.with(others...)
}

func usual(value string) string { return value }

func (g generator) httpRoute(namespace, name string, mistake func(usual string) string) object {
	value := func(pool ...string) string { return quoted(mistake(pick(g, pool...))) }
	sometimes := func(percent int, text string) string { return lo.Ternary(g.chance(percent), text, "") }
	route := object{kind: "HTTPRoute", namespace: namespace, name: name}
	if g.chance(50) {
		route.plugins = g.list()
	}
	filters := []string{"{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: " + value("x-set") + ", value: " + value("v") + "}]}}"}
	if g.chance(30) {
		route.extension = []string{pick(g, pluginNames...)}
		filters = append(filters, "{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: "+route.extension[0]+"}}")
	}
	backends := lo.Times(pick(g, 1, 1, 1, 2), func(int) string {
		return fmt.Sprintf("{namespace: %s, name: %q, port: 80}", pick(g, namespace, namespace, pick(g, namespaces...)), pick(g, "x", "y"))
	})
	match := "path: {type: " + pick(g, "PathPrefix", "PathPrefix", "Exact", "RegularExpression") + ", value: " + value("/", "/x", "/x/z", "/y") + "}" +
		sometimes(40, ", method: "+pick(g, "GET", "GET", "POST")) + sometimes(40, ", headers: [{name: "+value("x-env")+", value: "+value("v")+"}]")
	route.body = fmt.Sprintf(
		"spec: {parentRefs: [{namespace: edge, name: kong%s}], hostnames: [%s], rules: [{matches: [{%s}], filters: [%s], backendRefs: [%s]}]}",
		sometimes(25, ", sectionName: "+pick(g, "http", "http", "https")), sometimes(90, value("shared.test", "shared.test", "b.test", "*.test")),
		match, strings.Join(filters, ", "), strings.Join(backends, ", "))
	return route
}

// newTenant has no grant from anyone.
func (g generator) newTenant(mistake func(usual string) string) world {
	return world{service(newcomer, "x", nil), g.httpRoute(newcomer, newcomer+"1", mistake), g.httpRoute(newcomer, newcomer+"2", mistake)}
}

func eachFlavor(t *testing.T, count int, check func(*testing.T, generator, kongspec.RouterFlavor)) {
	t.Helper()
	for _, flavor := range []kongspec.RouterFlavor{kongspec.TraditionalCompatible, kongspec.Expressions} {
		t.Run(string(flavor), func(t *testing.T) { eachSeed(t, count, func(t *testing.T, g generator) { check(t, g, flavor) }) })
	}
}

func (w world) translateFor(t *testing.T, flavor kongspec.RouterFlavor) *translator.Result {
	t.Helper()
	var options translator.Options
	options.Target.Flavor = flavor
	return translator.Translate(store.New(w.entries(t)...), options)
}

// outcomes says what becomes of sample requests. Ranking may copy or renumber another namespace's
// routes, so their entities cannot be compared.
func outcomes(state *kongstate.KongState, flavor kongspec.RouterFlavor) map[string]string {
	describe := func(route *kongstate.Route) string {
		var plugins []string
		for _, i := range state.Plugins {
			if i.Route == route || i.Service != nil && i.Service == route.Backend {
				plugins = append(plugins, fmt.Sprint(i.Plugin.Type, i.Plugin.Source.Ref, i.Handles().Consumer))
			}
		}
		slices.Sort(plugins)
		return fmt.Sprint(route.Source.Ref, " ", route.Field, " proxies:", route.Proxies(), plugins)
	}
	routes, all := router.New(state.Routes, flavor), map[string]string{}
	for _, site := range []string{"http://shared.test", "https://shared.test", "http://a.test", "http://b.test", "http://other.example"} {
		for _, path := range []string{"/", "/x", "/x/z", "/y/z"} {
			for _, sent := range lo.CrossJoin2([]string{"GET", "POST"}, []string{"x-env: v", "x-other: v"}) {
				outcome := "404"
				matched := routes.Match(lo.Must(router.NewRequest(sent.A, site+path, []string{sent.B})))
				if len(matched) > 0 && matched[0].Source.Kind != "Gateway" {
					outcome = describe(matched[0])
				}
				all[fmt.Sprint(site, path, sent)] = outcome
			}
		}
	}
	return all
}
