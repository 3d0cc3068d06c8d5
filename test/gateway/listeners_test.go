package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
)

const fromAll = "allowedRoutes: {namespaces: {from: All}}"

func certificate(t *testing.T, metadata, host string) string {
	pair := newKeyPair(t, host)
	return document("v1", "Secret", metadata, fmt.Sprintf("stringData: {tls.crt: %q, tls.key: %q}", pair.chain, pair.key))
}

func bothSchemes(t *testing.T) string {
	return certificate(t, "default", "default.test") + gatewayWith("{name: http, port: 80, protocol: HTTP, "+fromAll+"}",
		"{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: default}]}, "+fromAll+"}")
}

// routeOn makes an HTTPRoute for one listener of the Gateway.
func routeOn(listener, metadata, hostnames string, rules ...string) string {
	return strings.Replace(route("HTTPRoute", metadata, hostnames, rules...), "{name: kong}", "{name: kong, namespace: default, sectionName: "+listener+"}", 1)
}

func (r *rig) servicesIn(namespace string) string {
	return strings.ReplaceAll(r.services, "metadata: {", "metadata: {namespace: "+namespace+", ")
}

func at(path, backends string) string {
	return "{matches: [{path: {value: " + path + "}}], " + backends + "}"
}

func errorsIn(all []findings.Finding) []findings.Finding {
	return lo.Filter(all, func(f findings.Finding, _ int) bool { return f.Severity == findings.Error })
}

func (r *rig) testRedirectToHTTPS(t *testing.T) {
	const toHTTPS = "{filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301}}]}"
	// The redirect is the older by its name, or the newer.
	for _, redirect := range []string{"a-redirect", "z-redirect"} {
		for _, c := range []struct{ redirectHosts, appNamespace, appHosts string }{
			{"h.test", "default", "h.test"},
			{"", "default", "h.test"},
			{"", "default", ""},
			{"h.test", "default", ""},
			{"", "neighbour", "h.test"},
			{"h.test", "neighbour", "h.test"},
		} {
			for _, path := range []string{"/", "/app"} {
				name := fmt.Sprint(redirect, c, path)
				found := r.apply(t, bothSchemes(t), r.servicesIn("neighbour"), routeOn("http", redirect, c.redirectHosts, toHTTPS),
					routeOn("https", "app, namespace: "+c.appNamespace, c.appHosts, at(path, toOne)))
				assert.Empty(t, errorsIn(found), name)
				got := r.send(t, "GET http://h.test/app/x?q=1")
				assert.Equal(t, "301 https://h.test/app/x?q=1", got.outcome()+" "+got.Get("Location"), name)
				assert.Equal(t, "one", r.send(t, "GET https://h.test/app/x").outcome(), name)
				assert.Equal(t, lo.Ternary(path == "/", "one", "404"), r.send(t, "GET https://h.test/other").outcome(), name)
			}
		}
	}
	// A route on both listeners loses its plain requests to an older redirect.
	r.apply(t, bothSchemes(t), routeOn("http", "a-redirect", "h.test", toHTTPS), route("HTTPRoute", "app", "h.test", "{"+toOne+"}"))
	r.expect(t, map[string]string{"GET http://h.test/x": "301", "GET https://h.test/x": "one"})
}

func (r *rig) testHTTPOnlyRoutes(t *testing.T) {
	onTraditional := func(there, elsewhere string) string {
		return lo.Ternary(r.flavor == kongrant.Traditional, there, elsewhere)
	}
	found := r.apply(t, bothSchemes(t), r.servicesIn("neighbour"),
		routeOn("http", "redirect", "", "{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}"),
		routeOn("https", "app, namespace: neighbour", "h.test", "{"+toOne+"}"),
		routeOn("http", "challenge", "h.test", "{matches: [{path: {type: Exact, value: /.well-known/acme-challenge/t}}], "+toTwo+"}"),
		routeOn("http", "plain", "plain.test", "{"+toTwo+"}"))
	assert.Empty(t, errorsIn(found))
	r.expect(t, map[string]string{
		"GET http://h.test/.well-known/acme-challenge/t": "two", "GET https://h.test/.well-known/acme-challenge/t": onTraditional("404", "one"),
		"GET http://h.test/x": "302", "GET https://h.test/x": "one", "GET http://plain.test/": "two", "GET https://plain.test/": "404",
		"GET http://other.test/": "302", "GET https://other.test/": "404",
	})

	r.apply(t, bothSchemes(t), routeOn("http", "plain", "h.test", "{"+toTwo+"}"), routeOn("https", "app", "h.test", at("/shop", toOne)))
	r.expect(t, map[string]string{
		"GET http://h.test/": "two", "GET http://h.test/shop": onTraditional("426", "two"), "GET https://h.test/shop": "one", "GET https://h.test/": "404",
	})

	// With one match for both, HTTPS keeps it on the traditional router, whichever is older.
	found = r.apply(t, bothSchemes(t), routeOn("http", "a-plain", "h.test", "{"+toTwo+"}"), routeOn("https", "app", "h.test", "{"+toOne+"}"))
	assert.Len(t, errorsIn(found), len(onTraditional("1", "")))
	r.expect(t, map[string]string{"GET http://h.test/": onTraditional("426", "two"), "GET https://h.test/": "one"})
}

func (r *rig) testListenerPorts(t *testing.T) {
	if r.flavor != kongrant.Expressions {
		t.Skip("a Gateway's own Kong has the expressions router")
	}
	r.managed = types.NamespacedName{Namespace: "default", Name: "kong"}
	defer func() { r.managed = types.NamespacedName{} }()
	outer, inner := portOf(r.ProxyURL), portOf(r.inner)
	gateway := gatewayWith("{name: outer, protocol: HTTP, port: "+outer+"}", "{name: inner, protocol: HTTP, port: "+inner+"}")
	found := r.apply(t, strings.Replace(gateway, stage.DefaultGatewayController, stage.ManagedGatewayController, 1),
		routeOn("outer", "public", "", "{"+toOne+"}"), routeOn("inner", "admin", "", "{"+toTwo+"}"),
		route("HTTPRoute", "both", "", at("/both", toOne)))
	assert.Empty(t, errorsIn(found))
	r.expect(t, map[string]string{
		"GET http://outer.test/": "one", "GET http://outer.test:" + outer + "/": "one", "GET http://inner.test:" + inner + "/": "two",
		"GET http://inner.test:" + inner + "/both": "one", "GET http://outer.test:1/both": "one",
		// This one dials the outer port, and only names the inner in its Host header.
		"GET http://outer.test:" + inner + "/": "404",
	})
}

func (r *rig) testListenerSets(t *testing.T) {
	gateway := strings.Replace(bothSchemes(t), "gatewayClassName: kong,", "gatewayClassName: kong, allowedListeners: {namespaces: {from: All}},", 1)
	set := object("ListenerSet", "shop, namespace: neighbour", `parentRef: {name: kong, namespace: default},
		listeners: [{name: https, port: 443, protocol: HTTPS, hostname: shop.test, tls: {certificateRefs: [{name: shop}]}}]`)
	shop := object("HTTPRoute", "shop, namespace: neighbour", "parentRefs: [{kind: ListenerSet, name: shop}], rules: ["+at("/cart", toTwo)+"]")
	found := r.apply(t, gateway, set, shop, certificate(t, "shop, namespace: neighbour", "shop.test"), r.servicesIn("neighbour"),
		routeOn("https", "anywhere", "", "{"+toOne+"}"))
	assert.Empty(t, errorsIn(found))
	r.client.CloseIdleConnections()
	r.expect(t, map[string]string{"GET https://shop.test/cart": "two", "GET https://shop.test/": "404", "GET https://other.test/cart": "one"})
	assert.Equal(t, []string{"shop.test"}, r.send(t, "GET https://shop.test/cart").tls.PeerCertificates[0].DNSNames)
}
