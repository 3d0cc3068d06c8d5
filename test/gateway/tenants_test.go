package gateway

import (
	"fmt"
	"strings"
	"testing"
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
