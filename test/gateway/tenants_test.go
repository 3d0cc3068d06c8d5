package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
)

var teapot = document("configuration.konghq.com/v1", "KongPlugin", "teapot", "plugin: request-termination, config: {status_code: 418}")

const guarded = ", annotations: {konghq.com/plugins: teapot}"

// neighbour is a second namespace, whose Service app answers as "neighbour".
func neighbour(t *testing.T) string {
	return strings.ReplaceAll(service("app", serve(t, "neighbour", nil)), "metadata: {", "metadata: {namespace: neighbour, ")
}

func (r *rig) testUnmatchablePaths(t *testing.T) {
	manifests := teapot + plainGateway + neighbour(t) + ingress("any, namespace: neighbour", "*.test", "/", "app")
	want := map[string]string{}
	for i, path := range []string{"/~(", "/~/(a", "/b/../a", "/a/100%"} {
		host := fmt.Sprintf("host%d.test", i)
		manifests += ingress(fmt.Sprint("bad", i, guarded), host, path, "two") + ingress(fmt.Sprint("wide", i), host, "/a", "one") +
			ingress(fmt.Sprint("other", i, ", namespace: neighbour"), host, "/a/b", "app")
		want["GET http://"+host+"/a/x"], want["GET http://"+host+"/a/b"], want["GET http://"+host+"/c"] = "500", "neighbour", "neighbour"
	}
	r.apply(t, manifests,
		ingress("plain", "plain.test", "/~/(a", "two"), ingress("plain-wide", "plain.test", "/", "one"),
		ingress("start"+guarded, "start.test", "/~/a/(b", "two"), ingress("start-wide", "start.test", "/", "one"),
		ingress("start-same", "start.test", "/a", "one"),
		route("HTTPRoute", "bad"+guarded, "route.test", "{matches: [{path: {type: RegularExpression, value: '/a/(b'}}], "+toTwo+"}"),
		route("HTTPRoute", "wide", "route.test", "{"+toOne+"}"), route("HTTPRoute", "apart", "route.test", "{matches: [{path: {value: /c}}], "+toOne+"}"))
	r.expect(t, want)
	r.expect(t, map[string]string{
		"GET http://plain.test/a": "one", "GET http://start.test/a/b": "500", "GET http://start.test/c": "one",
		"GET http://route.test/a/b": "500", "GET http://route.test/c": "one",
	})
}

func (r *rig) testIsolationBesideIngresses(t *testing.T) {
	others := neighbour(t) + teapot + gatewayWith("{name: http, port: 80, protocol: HTTP}", "{name: own, port: 80, protocol: HTTP, hostname: own.test}") +
		object("HTTPRoute", "own", "parentRefs: [{name: kong, sectionName: own}], rules: [{matches: [{path: {value: /own}}], "+toOne+"}]") +
		ingress("named", "own.test", "/named", "one") + ingress("guarded"+guarded, "", "/any/guarded", "two") + ingress("wild", "*.test", "/any/wild", "two")
	for i, path := range []string{"/any", "/own/deep", "/named/deep"} {
		others += ingress(fmt.Sprint("any", i, ", namespace: neighbour"), "", path, "app")
	}
	wide := object("HTTPRoute", "wide", "parentRefs: [{name: kong, sectionName: http}], rules: [{"+toTwo+"}, {matches: [{path: {value: /any/x}}], "+toTwo+"}]")
	var found []findings.Finding
	for _, manifests := range []string{others, others + wide} {
		found = r.apply(t, manifests)
		r.expect(t, map[string]string{
			"GET http://own.test/any": "neighbour", "GET http://own.test/any/x": "neighbour", "GET http://own.test/any/guarded": "418",
			"GET http://own.test/any/wild": "two", "GET http://own.test/own/deep/x": "one", "GET http://own.test/named/deep/x": "one",
			"GET http://own.test/": "404", "GET http://other.test/any": "neighbour",
		})
	}
	if r.flavor == kongrant.Expressions {
		r.expect(t, map[string]string{"GET http://other.test/": "two"})
		return
	}
	// A traditional router keeps the wide HTTPRoute from own.test only with a route that would keep the older Ingresses from it too.
	r.expect(t, map[string]string{"GET http://other.test/": "404"})
	assert.True(t, slices.ContainsFunc(found, func(f findings.Finding) bool { return f.Name == "wide" && f.Severity == findings.Error }), found)
	r.apply(t, others, strings.Replace(wide, "name: wide", "name: wide, creationTimestamp: '2020-01-01T00:00:00Z'", 1))
	r.expect(t, map[string]string{"GET http://other.test/": "two", "GET http://own.test/": "404", "GET http://own.test/own": "one"})
}

// A route that another namespace adds must not split a limit between two routes.
func (r *rig) testLimitStaysOneCounter(t *testing.T) {
	open := gatewayWith("{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}")
	r.apply(t, open, neighbour(t), plugin("limit", "rate-limiting", "{year: 2, policy: local}"),
		ingress("login, creationTimestamp: '2020-01-01T00:00:00Z'"+naming("limit"), "limited.test", "/login", "one"),
		object("HTTPRoute", "canary, namespace: neighbour", "parentRefs: [{name: kong, namespace: default}], "+
			"rules: [{matches: [{method: POST, headers: [{name: x-canary, value: '1'}]}], backendRefs: [{name: app, port: 80}]}]"))
	for _, want := range []string{"one", "429"} {
		r.expect(t, map[string]string{"POST http://limited.test/login": want, "POST http://limited.test/login x-canary:1": want})
	}
}

func (r *rig) testWideOverflows(t *testing.T) {
	const criteria = ", annotations: {konghq.com/methods: GET, konghq.com/headers.x: v}"
	if r.flavor == kongrant.Traditional {
		t.Skip("that router does not overflow, and puts more kinds of criteria first, as documented")
	}
	r.apply(t, neighbour(t), ingress("old, namespace: neighbour, creationTimestamp: '2020-01-01T00:00:00Z'", "old.apps.test", "/app", "app"),
		ingress("overlaps"+criteria, "*.apps.test", "/", "one"), ingress("apart"+criteria, "*.apps.test", "/apart", "two"))
	r.expect(t, map[string]string{"GET http://old.apps.test/app x:v": "neighbour", "GET http://new.apps.test/apart x:v": "two"})
}
