package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func fullPath(text string) string {
	return fmt.Sprintf("path: {type: ReplaceFullPath, replaceFullPath: %q}", text)
}

func (r *rig) testNewPathsWithQueries(t *testing.T) {
	rewrite := func(path, settings string) string {
		return filtered(path, "{type: URLRewrite, urlRewrite: {"+settings+"}}", toOne)
	}
	redirect := func(path, settings string) string {
		return filtered(path, "{type: RequestRedirect, requestRedirect: {"+settings+"}}", "backendRefs: []")
	}
	r.apply(t, plainGateway,
		route("HTTPRoute", "rewrites", "h.test", rewrite("/find", fullPath("/search?lang=en#top")), rewrite("/old", newPrefix("/new?v=2")),
			rewrite("/odd", fullPath(`/é 100%//%41?a=$(1)&b=:"&c=&d=x%26y`))),
		route("HTTPRoute", "redirects", "moved.test", redirect("/find", fullPath("/search?lang=en#top")), redirect("/app", fullPath("/#/home")),
			redirect("/old", newPrefix("/new/?v=2")), redirect("/odd", fullPath(`/é "\]]`))))
	for path, want := range map[string]string{
		"/find": "/search?lang=en", "/find?q=1": "/search?lang=en&q=1", "/old/a?q=1": "/new/a?q=1&v=2",
		"/odd": "/%C3%A9%20100%25//%41?a=%24(1)&b=%3A%22&c=&d=x%26y",
	} {
		assert.Equal(t, "h.test"+want, r.send(t, "GET http://h.test"+path).Get("Got-Url"), path)
	}
	for path, want := range map[string]string{
		"/find": "/search?lang=en#top", "/find?q=1": "/search?lang=en&q=1#top", "/app?q=1": "/?q=1#/home", "/old/a": "/new/a?v=2",
		"/odd": "/%C3%A9%20%22%5C%5D%5D",
	} {
		assert.Equal(t, "http://moved.test"+want, r.send(t, "GET http://moved.test"+path).Get("Location"), path)
	}
}

func (r *rig) testRegularExpressions(t *testing.T) {
	r.apply(t, plainGateway, ingress("capture, annotations: {konghq.com/rewrite: /$1}", "capture.test", "/~/api/(.*)", "one"),
		ingress("number", "number.test", `/~/v\d+`, "one"),
		route("HTTPRoute", "either", "either.test", "{matches: [{path: {type: RegularExpression, value: '/a$|^/b'}}], "+toOne+"}"),
		// The Lua router files this expression with the prefix of the same text.
		ingress("elsewhere", "elsewhere.test", "/~/", "one"),
		ingress("root", "h.test", "/", "one"), ingress("deep", "h.test", "/deep", "two"), ingress("other", "h.test", "/other", "two"))
	for path, want := range map[string]string{"/api/orders/7/items": "/orders/7/items", "/api/orders/": "/orders/", "/api/x": "/x"} {
		assert.Equal(t, "capture.test"+want, r.send(t, "GET http://capture.test"+path).Get("Got-Url"), path)
	}
	r.expect(t, map[string]string{
		"GET http://number.test/v1": "one", "GET http://number.test/v1/x": "one", "GET http://number.test/v1x": "404",
		"GET http://either.test/a": "one", "GET http://either.test/b/x": "one", "GET http://either.test/x/b": "404",
		"GET http://h.test/deep/x": "two",
	})
}

func (r *rig) testWhatLeavesARouteServed(t *testing.T) {
	h2c := strings.Replace(service("h2c", serve(t, "h2c", nil)), "{port: 80}", "{port: 80, appProtocol: kubernetes.io/h2c}", 1)
	r.apply(t, h2c, gatewayWith("{name: https, port: 443, protocol: HTTPS, hostname: web.test}",
		"{name: pass, port: 443, protocol: TLS, hostname: db.test, tls: {mode: Passthrough}}"),
		route("HTTPRoute", "web", "web.test", "{backendRefs: [{name: h2c, port: 80}]}"),
		ingress("tagged, annotations: {konghq.com/tags: 'a/b'}", "tagged.test", "/", "one"))
	r.expect(t, map[string]string{"GET https://web.test/": "h2c", "GET http://tagged.test/": "one"})
}
