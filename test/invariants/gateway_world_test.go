package invariants

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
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
	for _, flavor := range allFlavors {
		t.Run(string(flavor), func(t *testing.T) { eachSeed(t, count, func(t *testing.T, g generator) { check(t, g, flavor) }) })
	}
}

func (w world) translateFor(t *testing.T, flavor kongspec.RouterFlavor) *translator.Result {
	t.Helper()
	return translateEntries(w.entries(t), flavor)
}

func translateEntries(entries []*store.Entry, flavor kongspec.RouterFlavor) *translator.Result {
	var options translator.Options
	options.Target.Flavor = flavor
	return translator.Translate(store.New(entries...), options)
}

// withWideRoutes adds the listeners and Ingresses that are hardest to keep apart from other namespaces.
func (g generator) withWideRoutes(w world) world {
	if g.chance(20) {
		w[1].body = strings.Replace(w[1].body, "listeners: [",
			"listeners: [{name: wild, port: 80, protocol: HTTP, hostname: '*.test', allowedRoutes: {namespaces: {from: All}}}, ", 1)
	}
	if g.chance(15) {
		w[1].body = strings.Replace(w[1].body, "name: http, ", "name: http, hostname: shared.test, ", 1)
	}
	for _, namespace := range namespaces {
		if g.chance(30) {
			added := g.annotatedIngress(namespace, "z")
			added.created = 1 + g.IntN(9)
			w = append(w, added)
		}
	}
	return w
}

// annotatedIngress has two paths, and may have a wide host and further criteria.
func (g generator) annotatedIngress(namespace, name string) object {
	ingress := object{kind: "Ingress", namespace: namespace, name: name, plugins: g.list(), annotations: map[string]string{}}
	if g.chance(40) {
		ingress.annotations["konghq.com/methods"] = "GET"
	}
	if g.chance(40) {
		ingress.annotations["konghq.com/headers.x-env"] = "v"
	}
	ingress.body = strings.Replace(ingressBody(pick(g, "shared.test", "a.test", "b.test", "*.test", ""), "/x/z", pick(g, "Prefix", "Exact"), "x"),
		"paths: [", "paths: [{path: /y/z, pathType: Prefix, backend: {service: {name: x, port: {number: 80}}}}, ", 1)
	return ingress
}

// sampleRequests covers the hosts, paths and criteria that routes are given.
var sampleRequests = sync.OnceValue(func() (requests []router.Request) {
	for _, site := range []string{"http://shared.test", "https://shared.test", "http://a.test", "http://b.test", "http://other.example"} {
		for _, path := range []string{"/", "/x", "/x/z", "/y/z"} {
			for _, sent := range lo.CrossJoin2([]string{"GET", "POST"}, []string{"x-env: v", "x-other: v"}) {
				requests = append(requests, lo.Must(router.NewRequest(sent.A, site+path, []string{sent.B})))
			}
		}
	}
	return requests
})

// entitiesOfTenants lists the rendered routes and plugin instances that are neither a Gateway's nor the added objects'.
func entitiesOfTenants(state *kongstate.KongState) (lines []string) {
	c := output{Config: string(render.DBLess(state))}.config()
	entities := slices.Concat(c.Routes, c.Plugins)
	for _, service := range c.Services {
		for _, route := range service.Routes {
			route.Service = service.Name
			entities = append(entities, route)
		}
	}
	for _, e := range entities {
		if line := quoted(e); !strings.Contains(line, newcomer) && e.tag("kind") != "Gateway" {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}
