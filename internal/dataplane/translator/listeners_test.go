package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

func gatewayObject(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: gateway.networking.k8s.io/v1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec)
}

func withListeners(listeners ...string) string {
	return gatewayObject("GatewayClass", "kong", "controllerName: konghq.com/kic-gateway-controller") + "\n---\n" +
		gatewayObject("Gateway", "kong", "gatewayClassName: kong, listeners: [{"+strings.Join(listeners, "}, {")+"}]")
}

// onOwnKong translates the objects with their Gateway's class made a managed one.
func onOwnKong(t *testing.T, objects ...string) *translator.Result {
	t.Helper()
	managed := strings.Replace(strings.Join(objects, "\n---\n"), stage.DefaultGatewayController, stage.ManagedGatewayController, 1)
	return translateYAML(t, translator.Options{Gateway: types.NamespacedName{Namespace: "shop", Name: "kong"}}, managed)
}

func linesWith(result *translator.Result, text string) []string {
	return lo.FilterMap(statusLines(result), func(line string, _ int) (string, bool) {
		return strings.Fields(strings.TrimPrefix(line, "listener "))[0], strings.Contains(line, text)
	})
}

func TestHTTPSAndTLSShareAPortOnlyBeforeASharedKong(t *testing.T) {
	gateway := withListeners("name: web, port: 443, protocol: HTTPS, hostname: web.test",
		"name: db, port: 443, protocol: TLS, hostname: db.test, tls: {mode: Passthrough}")
	assert.Empty(t, linesWith(translateYAML(t, translator.Options{}, gateway), "Conflicted"))
	assert.Equal(t, []string{"web", "db"}, linesWith(onOwnKong(t, gateway), "Conflicted=True/ProtocolConflict"))
}

func TestStatusNamesTheRetrySettingsThatHaveNoEffect(t *testing.T) {
	const redirect = "filters: [{type: RequestRedirect, requestRedirect: {hostname: b.test}}]"
	result := onOwnKong(t, withListeners("name: http, port: 80, protocol: HTTP"),
		gatewayObject("HTTPRoute", "a", "parentRefs: [{name: kong}], hostnames: [a.test], rules: [{retry: {codes: [503], backoff: 1s}, "+redirect+"}]"),
		gatewayObject("HTTPRoute", "b", "parentRefs: [{name: kong}], hostnames: [b.test], rules: [{retry: {attempts: 2}, "+redirect+"}]"))
	messages := map[string]string{}
	for _, route := range result.Statuses.Routes {
		messages[route.Object.Name] = route.Desired[0].Conditions[0].Message
	}
	assert.Empty(t, linesWith(result, "=False"))
	assert.Regexp(t, "^retry.codes has no effect: .*; retry.backoff has no effect", messages["a"])
	assert.Empty(t, messages["b"])
}

func TestOverlappingTLSConfig(t *testing.T) {
	gateway := withListeners("name: a, port: 443, protocol: HTTPS, hostname: foo.example.com", "name: b, port: 443, protocol: HTTPS, hostname: foo.example.org",
		"name: c, port: 443, protocol: HTTPS, hostname: '*.example.com'", "name: d, port: 8443, protocol: HTTPS, hostname: bar.example.com",
		"name: e, port: 80, protocol: HTTP, hostname: foo.example.com", "name: f, port: 80, protocol: HTTP")
	assert.Equal(t, []string{"a", "c"}, linesWith(translateYAML(t, translator.Options{}, gateway), "OverlappingTLSConfig=True/OverlappingHostnames"))
}

func TestTheOlderKindOfRouteKeepsAHost(t *testing.T) {
	route := func(kind, name, host string, year int) string {
		return gatewayObject(kind, fmt.Sprintf("%s, creationTimestamp: '%d-01-01T00:00:00Z'", name, year),
			"parentRefs: [{name: kong}], hostnames: ['"+host+"'], rules: [{}]")
	}
	objects := []string{
		withListeners("name: http, port: 80, protocol: HTTP"), route("GRPCRoute", "first", "*.a.test", 2001), route("HTTPRoute", "second", "x.a.test", 2002),
		route("HTTPRoute", "third", "b.test", 2003), route("GRPCRoute", "fourth", "b.test", 2004), route("GRPCRoute", "fifth", "x.a.test", 2005),
	}
	assert.Equal(t, []string{"second", "fourth"}, linesWith(onOwnKong(t, objects...), "Accepted=False/HostnameConflict"))
	assert.Empty(t, linesWith(translateYAML(t, translator.Options{}, objects...), "Accepted=False"))
}

func TestAListenerSetHasOnlyTheHostsGivenToItsNamespace(t *testing.T) {
	const given = "{apiVersion: v1, kind: ConfigMap, metadata: {name: owners, namespace: kong}, data: {ownership.yaml: '{shop: [shop.test], blog: [blog.test]}'}}"
	options := translator.Options{HostnameOwnership: types.NamespacedName{Namespace: "kong", Name: "owners"}}
	result := translateYAML(t, options, goldenInput(t, "gateway-listener-sets"), given)
	assert.Equal(t, []string{"twin", "blog", "default", "borrowed"}, linesWith(result, "Accepted=False/HostnameNotOwned"))
	assert.ElementsMatch(t, []string{"blog.test", "shop.test"}, lo.Map(result.State.Routes, func(r *kongstate.Route, _ int) string { return *r.Hosts[0] }))
}

func TestAnHTTPOnlyRouteTakesNoHTTPSRequestsThatItCouldNotAskFor(t *testing.T) {
	route := func(namespace string, year int, listener, path string) string {
		return gatewayObject("HTTPRoute", fmt.Sprintf("x, namespace: %s, creationTimestamp: '%d-01-01T00:00:00Z'", namespace, year),
			"parentRefs: [{name: kong, namespace: shop, sectionName: "+listener+"}], hostnames: [a.test], rules: [{matches: [{path: {value: "+path+"}}], "+
				"filters: [{type: RequestRedirect, requestRedirect: {hostname: b.test}}]}]")
	}
	for from, want := range map[string][]string{"All": {"shop", "other"}, "Same": {"shop"}} {
		result := translateYAML(t, translator.Options{Target: translator.Target{Kong: kongspec.Target{Flavor: kongspec.Traditional}}},
			withListeners("name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}",
				"name: https, port: 443, protocol: HTTPS, allowedRoutes: {namespaces: {from: "+from+"}}"),
			route("shop", 2001, "https", "/"), route("other", 2002, "http", "/login"))
		assert.Equal(t, want, lo.Map(result.State.Routes, func(r *kongstate.Route, _ int) string { return r.Source.Namespace }), from)
	}
}

func TestARouteIsInNoConflictWithItself(t *testing.T) {
	gateway := withListeners("name: http, port: 80, protocol: HTTP", "name: all, port: 9443, protocol: TLS, tls: {mode: Passthrough}")
	second := gatewayObject("Gateway", "second", "gatewayClassName: kong, listeners: [{name: all, port: 9443, protocol: TLS, tls: {mode: Passthrough}}]")
	for _, flavor := range []kongspec.RouterFlavor{kongspec.TraditionalCompatible, kongspec.Expressions} {
		result := translateYAML(t, translator.Options{Target: translator.Target{Kong: kongspec.Target{Flavor: flavor}}}, gateway, second,
			gatewayObject("HTTPRoute", "query", "parentRefs: [{name: kong}], hostnames: [a.test], rules: [{matches: [{queryParams: [{name: a-b, value: c}]}]}, {}]"),
			gatewayObject("HTTPRoute", "twice", "parentRefs: [{name: kong}], hostnames: [b.test], rules: [{matches: [{path: {value: /a}}, {path: {value: /a/}}]}]"),
			gatewayObject("TLSRoute", "stream", "parentRefs: [{name: kong}, {name: second}], hostnames: [c.test], rules: [{}]"))
		assert.Empty(t, namesWith(result, findings.Conflict), flavor)
	}
}
