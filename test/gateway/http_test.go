package gateway

import (
	"fmt"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/pkg/kongrant"
	"github.com/kongrant/kongrant/test/testenv"
)

func (r *rig) testValues(t *testing.T) {
	const awkward = `:$(1+1)"#\d{vault://env/x}net.port=1`
	r.apply(t, plainGateway, route("HTTPRoute", "app", "",
		"{matches: [{path: {value: /a.b+(c)}}, {path: {type: Exact, value: /net.port=1}}, {path: {type: RegularExpression, value: '/n/\\d+$'}}], "+toOne+"}",
		fmt.Sprintf("{matches: [{headers: [{name: X-A, value: %q}]}, {headers: [{name: X-A, value: '~*.'}]}], %s}", awkward, toOne),
		"{matches: [{headers: [{name: X-B, value: Case}]}, {headers: [{name: X-C, type: RegularExpression, value: '^V[0-9]$'}]}], "+toOne+"}",
		"{matches: [{path: {value: /query}, queryParams: [{name: q, value: 'a b'}]}], "+toOne+"}",
		fmt.Sprintf(`{matches: [{path: {value: /modify}}], %s, filters: [
			{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Set, value: %q}], add: [{name: X-Add, value: new}], remove: [X-Remove]}},
			{type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: Backend, value: '$(x)'}], add: [{name: X-New, value: v}], remove: [Got-Url]}}]}`,
			toOne, awkward),
		"{"+toTwo+"}"))
	expressions := r.flavor == kongrant.Expressions
	r.expect(t, map[string]string{
		"GET http://h.test/a.b+(c)": "one", "GET http://h.test/a.b+(c)/d": "one", "GET http://h.test/axbbc": "two", "GET http://h.test/net.port=1": "one",
		"GET http://h.test/n/12": "one", "GET http://h.test/x/n/12": "two",
		"GET http://h.test/ X-A:" + awkward: "one", "GET http://h.test/ X-A:~*.": "one", "GET http://h.test/ X-A:other": "two",
		"GET http://h.test/ X-B:Case": "one", "GET http://h.test/ X-B:case": lo.Ternary(expressions, "two", "one"),
		"GET http://h.test/ X-C:V1": "one", "GET http://h.test/ X-C:V12": "two",
		// Where the query cannot be matched, the rule's path is blocked rather than left to the wider rule.
		"GET http://h.test/query?q=a%20b": lo.Ternary(expressions, "one", "500"), "GET http://h.test/query": lo.Ternary(expressions, "two", "500"),
	})
	for _, sent := range [][]string{nil, {"x-set:old", "x-add:old", "x-remove:old"}} {
		got := r.send(t, "GET http://h.test/modify", sent...)
		assert.Equal(t, []string{awkward}, got.Values("Got-X-Set"))
		assert.Equal(t, lo.Ternary(sent == nil, []string{"new"}, []string{"old", "new"}), got.Values("Got-X-Add"))
		assert.Equal(t, []string{"", "$(x)", "v", ""}, []string{got.Get("Got-X-Remove"), got.Get("Backend"), got.Get("X-New"), got.Get("Got-Url")})
	}
}

func filtered(path, filter, backends string) string {
	return fmt.Sprintf("{matches: [{path: {value: %s}}], filters: [%s], %s}", path, filter, backends)
}

func newPrefix(text string) string {
	return fmt.Sprintf("path: {type: ReplacePrefixMatch, replacePrefixMatch: %q}", text)
}

func (r *rig) testRewrites(t *testing.T) {
	rewrite := func(path, settings string) string {
		return filtered(path, "{type: URLRewrite, urlRewrite: {"+settings+"}}", toOne)
	}
	r.apply(t, plainGateway, route("HTTPRoute", "app", "h.test",
		rewrite("/", newPrefix("/root")), rewrite("/old", newPrefix("/new/")), rewrite("/strip", newPrefix("/")),
		rewrite("/full", "hostname: inner.test, path: {type: ReplaceFullPath, replaceFullPath: '/$(1+1)'}"),
		"{matches: [{path: {value: /old/kept}}], "+toOne+"}"))
	for path, want := range map[string]string{
		"/": "h.test/root/", "/x/y": "h.test/root/x/y", "/oldx": "h.test/root/oldx",
		"/old": "h.test/new", "/old/": "h.test/new/", "/old/a%20b?q=1": "h.test/new/a%20b?q=1", "/old/kept/x": "h.test/old/kept/x",
		"/strip": "h.test/", "/strip/x": "h.test/x", "/full/x": "inner.test/$(1+1)",
	} {
		assert.Equal(t, want, r.send(t, "GET http://h.test"+path).Get("Got-Url"), path)
	}
}

func (r *rig) testRedirects(t *testing.T) {
	redirect := func(path, settings string) string {
		return filtered(path, "{type: RequestRedirect, requestRedirect: {"+settings+"}}", "backendRefs: []")
	}
	r.apply(t, plainGateway, route("HTTPRoute", "app", "",
		redirect("/host", "hostname: new.test"), redirect("/fixed", "hostname: new.test, scheme: https, port: 8443, statusCode: 301"),
		redirect("/scheme", "scheme: https"), redirect("/old", newPrefix("/new")), redirect("/strip", newPrefix("/")),
		redirect("/full", "port: 81, path: {type: ReplaceFullPath, replaceFullPath: /there}")))
	for path, want := range map[string]string{
		"/host/x?q=1": "302 http://new.test/host/x?q=1", "/fixed/x?q=1": "301 https://new.test:8443/fixed/x?q=1", "/fixed": "301 https://new.test:8443/fixed",
		"/scheme/a%20b": "302 https://h.test/scheme/a%20b", "/old/a%20b%0D%0Ac": "302 http://h.test/new/a%20b%0D%0Ac", "/old": "302 http://h.test/new",
		"/strip": "302 http://h.test/", "/strip/x": "302 http://h.test/x", "/full/x": "302 http://h.test:81/there",
	} {
		got := r.send(t, "GET http://h.test"+path)
		assert.Equal(t, want, got.outcome()+" "+got.Get("Location"), path)
	}
}

func (r *rig) testWeights(t *testing.T) {
	// Service many has three pods, and still only its own weight.
	many := service("many", serve(t, "many", nil))
	for i := range 2 {
		many += document("discovery.k8s.io/v1", "EndpointSlice", fmt.Sprintf("more%d, labels: {kubernetes.io/service-name: many}", i),
			"addressType: IPv4, ports: [{port: "+serve(t, "many", nil)+"}], endpoints: [{addresses: [127.0.0.1]}]")
	}
	// The share must not displace the route's own function.
	function := document("configuration.konghq.com/v1", "KongPlugin", "own",
		`plugin: post-function, config: {header_filter: ["kong.response.set_header('Own', 'ran')"]}`)
	r.apply(t, plainGateway, many, function, document("v1", "Service", "idle", "spec: {ports: [{port: 80}]}"),
		route("HTTPRoute", "app, annotations: {konghq.com/plugins: own}", "", `{backendRefs: [{name: one, port: 80}, {name: many, port: 80},
			{name: two, port: 80, weight: 0}, {name: one, namespace: other, port: 80}, {name: idle, port: 80}]}`))
	const requests = 800
	counts := map[string]int{}
	for range requests {
		got := r.send(t, "GET http://h.test/")
		counts[got.outcome()+" "+got.Get("Own")]++
	}
	assert.Len(t, counts, 4)
	for _, outcome := range []string{"one ran", "many ran", "500 ran", "503 ran"} {
		assert.InDelta(t, requests/4, counts[outcome], 70, "%s in %v", outcome, counts) // Over five standard deviations.
	}
}

func (r *rig) testTimeouts(t *testing.T) {
	r.apply(t, plainGateway, route("HTTPRoute", "app", "", "{matches: [{path: {value: /slow}}], timeouts: {request: 100ms}, "+toOne+"}", "{"+toOne+"}"))
	r.expect(t, map[string]string{"GET http://h.test/slow": "504", "GET http://h.test/": "one"})
}

func (r *rig) testGRPC(t *testing.T) {
	var manifests string
	to := map[string]string{}
	for _, name := range []string{"method", "service", "any-service"} {
		port := serve(t, name, nil)
		manifests += document("v1", "Service", name,
			fmt.Sprintf("spec: {type: ExternalName, externalName: %s, ports: [{port: %s, appProtocol: kubernetes.io/h2c}]}", testenv.BackendHost, port))
		to[name] = fmt.Sprintf("backendRefs: [{name: %s, port: %s}]", name, port)
	}
	r.apply(t, plainGateway, manifests, route("GRPCRoute", "app", "h.test",
		"{matches: [{method: {method: Get}, headers: [{name: x, value: v}]}], "+to["any-service"]+"}",
		"{matches: [{method: {service: shop.Cart}}], "+to["service"]+"}",
		"{matches: [{method: {service: shop.Cart, method: Add}}], "+to["method"]+"}",
		"{matches: [{method: {service: shop.Gone}}], backendRefs: [{name: gone, port: 80}]}"))
	const grpc = "content-type:application/grpc"
	r.expect(t, map[string]string{
		"POST https://h.test/shop.Cart/Add " + grpc: "method", "POST https://h.test/shop.Cart/AddAll " + grpc: "service",
		"POST https://h.test/shop.Cart/Get x:v " + grpc: "service", "POST https://h.test/shopxCart/Get x:v " + grpc: "any-service",
	})
	assert.Equal(t, "12", r.send(t, "POST https://h.test/shopxCart/Add", grpc).Get("Grpc-Status"), "UNIMPLEMENTED")
	assert.Equal(t, "14", r.send(t, "POST https://h.test/shop.Gone/Get", grpc).Get("Grpc-Status"), "UNAVAILABLE")
}
