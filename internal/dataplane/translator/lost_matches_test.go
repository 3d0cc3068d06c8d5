package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

func ingressOn(name, annotations, host, path string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {%s}}, spec: {ingressClassName: kong,
  rules: [{host: %q, http: {paths: [{path: %q, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}]}}`, name, annotations, host, path)
}

func withParents(route, parents string) string {
	return strings.Replace(route, "parentRefs: [{name: kong}]", "parentRefs: ["+parents+"]", 1)
}

// The seeded tests of test/invariants find requests that get through. These cases are too rare or too
// large for them, or show that nothing more is closed than must be.
func TestWhatALostMatchCloses(t *testing.T) {
	const admin = "{path: {value: /admin}}"
	wide, elsewhere := gatewayRoute("HTTPRoute", "wide", "", ""), ingressOn("elsewhere", "", "b.test", "/")
	manyAliases := strings.Join(lo.Times(300, func(i int) string { return fmt.Sprintf("h%d.test", i) }), ",")
	for name, c := range map[string]struct {
		documents []string
		serving   string
	}{
		"a GRPCRoute's annotation": {[]string{
			gatewayRoute("GRPCRoute", "wide", "", "{method: {service: shop.Cart}}"),
			gatewayRoute("GRPCRoute", "bad", limited+", konghq.com/headers.x: '~*('", "{method: {service: shop.Cart}}"),
		}, ""},
		"too many aliases": {[]string{elsewhere, ingressOn("bad", limited+", konghq.com/host-aliases: '"+manyAliases+"'", "a.test", "/admin")}, ""},
		"a misspelt alias": {[]string{
			wide, elsewhere, ingressOn("bad", limited+", konghq.com/host-aliases: 'a.test c.test'", "a.test", "/admin"),
		}, "wide elsewhere"},
		"a URL for a host":   {[]string{wide, elsewhere, ingressOn("bad", limited, "https://b.test/", "/admin")}, "wide"},
		"a missing listener": {[]string{wide, withParents(gatewayRoute("HTTPRoute", "bad", limited, admin), "{name: kong, sectionName: https}")}, ""},
		"and no plugins":     {[]string{wide, withParents(gatewayRoute("HTTPRoute", "bad", "", admin), "{name: kong, sectionName: https}")}, "wide"},
		"and another parent": {[]string{
			wide, withParents(gatewayRoute("HTTPRoute", "app", limited, admin), "{name: kong, sectionName: https}, {name: kong}"),
		}, "wide app"},
		"and the same plugin": {[]string{
			ingressOn("wide", limited, "a.test", "/"), withParents(gatewayRoute("HTTPRoute", "bad", limited, admin), "{name: kong, port: 1}"),
		}, "wide"},
		"a filter that is not supported": {[]string{
			wide, strings.Replace(
				gatewayRoute("HTTPRoute", "bad", "", "{queryParams: [{name: q, value: v}]}"), "backendRefs:",
				"filters: [{type: ExternalAuth, externalAuth: {}}], backendRefs:", 1),
		}, ""},
		"a redirect": {[]string{
			wide, strings.Replace(gatewayRoute("HTTPRoute", "bad", "", "{queryParams: [{name: q, value: v}]}"),
				"backendRefs: [{name: app, port: 80}]", "filters: [{type: RequestRedirect, requestRedirect: {port: 81}}]", 1),
		}, "wide"},
		"a match that another namespace has for HTTP only": {[]string{
			wide, ingressOn("bad", limited, "a.test", "/admin"), ingressOn("older, namespace: blog", "konghq.com/protocols: http", "a.test", "/admin"),
		}, ""},
		"a match that another namespace has": {[]string{
			wide, ingressOn("bad", limited, "a.test", "/admin"), ingressOn("older, namespace: blog", "", "a.test", "/admin"),
		}, "wide"},
		"a KongRoute for connections": {[]string{
			kongService("open", "", "protocol: tcp"), kongRoute("wide", "", "open", "protocols: [tcp], destinations: [{port: 9000}]"),
			kongRoute("apart", "", "open", "protocols: [tcp], destinations: [{port: 9001}]"),
			kongRoute("bad", limited, "open", "protocols: [tcp], destinations: [{port: 9000}], sources: [{ip: nonsense}]"),
			kongRoute("skips", limited, "open", "protocols: [tcp], destinations: [{port: 9002}]"),
		}, "apart"},
	} {
		t.Run(name, func(t *testing.T) {
			result := translateYAML(t, trustsShop, append(c.documents, openGateway, limitPlugin("one", "{minute: 5}"))...)
			assert.ElementsMatch(t, strings.Fields(c.serving), serving(result), result.Findings)
		})
	}
}

func TestHostThatIsNotOwnedFallsToNoOwnedWildcard(t *testing.T) {
	result := translateYAML(t, owned, openGateway, limitPlugin("one", "{minute: 5}"), owners("shop: ['a.*']"),
		ingressOn("bad", limited, "a.test", "/admin"), ingressOn("wide", "", "a.*", "/"))
	require.Len(t, result.State.Routes, 1)
	assert.Empty(t, serving(result))
}

func TestMatchesThatRankingCannotHoldBackAreClosed(t *testing.T) {
	documents := []string{openGateway, limitPlugin("one", "{minute: 5}"), gatewayRoute("HTTPRoute", "admin", limited, "{path: {value: /admin}}")}
	for i := range 40 {
		documents = append(documents, gatewayRoute("HTTPRoute", fmt.Sprint("wide", i), "", fmt.Sprintf("{headers: [{name: x-%d, value: v}]}", i)))
	}
	result := translateYAML(t, translator.Options{}, documents...)
	routes := router.New(result.State.Routes, kongspec.TraditionalCompatible)
	for i := range 40 {
		picked := routes.Match(lo.Must(router.NewRequest("GET", "http://a.test/admin/x", []string{fmt.Sprintf("x-%d: v", i)})))[0]
		assert.True(t, picked.Source.Name == "admin" || !picked.Proxies(), *picked.Name)
	}
}

func TestBlockThatKongCannotEnforceIsReported(t *testing.T) {
	const cache = `{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, plugin: proxy-cache,
  metadata: {name: cache, labels: {global: "true"}, annotations: {kubernetes.io/ingress.class: kong}}}`
	var options translator.Options
	options.Target.Plugins = map[string]kongspec.PluginTraits{"proxy-cache": {}, "request-termination": {}}
	result := translateYAML(t, options, cache, limitedApp("api"))
	assert.Equal(t, "api", namesWith(result, findings.NotBlocked))
	assert.NotContains(t, string(render.DBLess(result.State)), "pre-function")

	options.Target.Plugins["pre-function"] = kongspec.PluginTraits{}
	result = translateYAML(t, options, cache, limitedApp("api"))
	assert.Empty(t, namesWith(result, findings.NotBlocked))
	assert.Contains(t, string(render.DBLess(result.State)), "pre-function")
}
