package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/pkg/findings"
)

var withPolicy = translator.Options{Policy: types.NamespacedName{Namespace: "kong", Name: "policy"}, Offline: true}

func policyOf(text string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: policy, namespace: kong}, data: {policy.yaml: %q}}", text)
}

func underPolicy(t *testing.T, text string, documents ...string) *translator.Result {
	t.Helper()
	result := translateYAML(t, withPolicy, append(documents, policyOf(text))...)
	require.NoError(t, result.Check())
	return result
}

const plainService = `{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {ports: [{port: 80}]}}`

func ingressAt(name, annotations, host, pathType, path string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {%s}}, spec: {ingressClassName: kong,
  rules: [{host: %q, http: {paths: [{path: %q, pathType: %s, backend: {service: {name: api, port: {number: 80}}}}]}}]}}`,
		name, annotations, host, path, pathType)
}

func TestRequiredPluginsAndTheirExemptions(t *testing.T) {
	const policy = `require:
- anyOf: [key-auth, jwt]
  except:
  - paths: [/healthz, /.well-known/acme-challenge/*]
  - {namespaces: [shop], hosts: ["*.Public.test"]}
  - {namespaces: [other], hosts: [other.test]}`
	const challenge = "/.well-known/acme-challenge/"
	at := func(annotations, pathType, path string) []string {
		return []string{plainService, ingressAt("app", annotations, "a.test", pathType, path)}
	}
	on := func(host, annotations string) []string {
		return []string{plainService, ingressAt("app", annotations, host, "Prefix", "/")}
	}
	with := func(plugin string) []string { return append(at(limited, "Prefix", "/"), plugin) }
	httpRoute := func(rule string) []string {
		return []string{plainService, `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: app}, spec: {parentRefs: [{name: kong}],
  rules: [{backendRefs: [{name: api, port: 80}], ` + rule + `}]}}`}
	}
	for served, cases := range map[bool]map[string][]string{
		true: {
			"its own": with(pluginOfType("jwt", "{}")),
			"a global one": append(at("", "Prefix", "/"), `{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, plugin: key-auth,
  metadata: {name: auth, labels: {global: "true"}, annotations: {kubernetes.io/ingress.class: kong}}}`),
			"a health check":     at("", "Exact", "/healthz"),
			"a solver":           at("", "ImplementationSpecific", challenge+"to-ken_1"),
			"an exact solver":    at("", "Exact", challenge+"token"),
			"the whole folder":   at("", "Prefix", challenge),
			"a solver HTTPRoute": httpRoute("matches: [{path: {type: Exact, value: " + challenge + "token}}]"),
			"an exempt host":     on("www.public.test", ""),
		},
		false: {
			"none":                  at("", "Prefix", "/"),
			"another type":          with(pluginOfType("cors", "{}")),
			"anonymous":             with(pluginOfType("key-auth", "{anonymous: guest}")),
			"disabled":              with(pluginOfType("key-auth", "{}, disabled: true")),
			"below a health check":  at("", "Prefix", "/healthz"),
			"beside the folder":     at("", "ImplementationSpecific", strings.TrimSuffix(challenge, "/")),
			"an alternative":        at("", "ImplementationSpecific", "/~/healthz$|/admin"),
			"an optional slash":     at("", "ImplementationSpecific", `/~/\.well-known/acme-challenge/?.*`),
			"stripped":              at(`konghq.com/strip-path: "true"`, "Prefix", challenge),
			"rewritten":             at("konghq.com/rewrite: /admin", "Exact", "/healthz"),
			"transformed":           append(at(limited, "Exact", "/healthz"), pluginOfType("request-transformer", "{replace: {uri: /admin}}")),
			"a Service's path":      {strings.Replace(plainService, "api}", "api, annotations: {konghq.com/path: /admin}}", 1), at("", "Exact", "/healthz")[1]},
			"a second match":        httpRoute("matches: [{path: {type: Exact, value: /healthz}}, {path: {value: /admin}}]"),
			"an alias":              on("www.public.test", "konghq.com/host-aliases: a.test"),
			"no host":               on("", ""),
			"another's exemption":   on("other.test", ""),
			"KongRoutes strip path": {kongService("api", "", ""), kongRoute("app", "", "api", `paths: ["~/healthz$"]`)},
		},
	} {
		for name, documents := range cases {
			result := underPolicy(t, policy, documents...)
			require.NotEmpty(t, result.State.Routes, name)
			assert.Equal(t, served, len(serving(result)) > 0, "%s: %v", name, result.Findings)
			assert.Equal(t, served, namesWith(result, findings.PluginRequired) == "", name)
			assert.NotEmpty(t, serving(underPolicy(t, "trusted: [shop]\n"+policy, documents...)), name)
		}
	}
}

func TestAPluginNarrowedToACallerMeetsNoRequirement(t *testing.T) {
	const policy = "require: [{anyOf: [rate-limiting]}]"
	assert.NotEmpty(t, serving(underPolicy(t, policy, limitedApp("app"), limitPlugin("a", "{minute: 1}"))))
	assert.Empty(t, serving(underPolicy(t, policy, limitedApp("app"), limitPlugin("a", "{minute: 1}"), limitedConsumer("ann", "ann", 2020))))
}

func TestPluginTypesAndVaultsByNamespace(t *testing.T) {
	secret := limitPlugin("a", `{redis: {password: "{vault://team/redis}"}}`)
	for policy, want := range map[string]findings.Reason{
		"namespaces: {shop: {vaults: [team]}}":                                          "",
		"namespaces: {'*': {vaults: [team], allowPlugins: [rate-limiting]}}":            "",
		"{trusted: [shop], namespaces: {'*': {allowPlugins: []}}}":                      "",
		"namespaces: {shop: {vaults: [env]}, blog: {vaults: [team]}}":                   findings.VaultNotAllowed,
		"namespaces: {'*': {allowPlugins: []}, shop: {vaults: [team]}}":                 findings.PluginNotAllowed,
		"namespaces: {shop: {allowPlugins: [cors]}}":                                    findings.PluginNotAllowed,
		"namespaces: {shop: {refusePlugins: [rate-limiting]}, '*': {vaults: [team]}}\n": findings.PluginNotAllowed,
	} {
		result := underPolicy(t, policy, limitedApp("app"), secret)
		assert.Equal(t, want == "", len(serving(result)) == 1, policy)
		assert.Equal(t, want != "", namesWith(result, want) == "limit", policy)
	}

	lent := []string{
		plainService, ingressAt("app", `konghq.com/plugins: "blog:cors"`, "a.test", "Prefix", "/"),
		`{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: cors, namespace: blog}, plugin: cors}`,
		`{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: shop, namespace: blog}, spec: {
  from: [{group: networking.k8s.io, kind: Ingress, namespace: shop}], to: [{group: configuration.konghq.com, kind: KongPlugin}]}}`,
	}
	const refusal = "namespaces: {shop: {refusePlugins: [cors]}}"
	assert.Empty(t, serving(underPolicy(t, refusal, lent...)))
	assert.NotEmpty(t, serving(underPolicy(t, refusal+"\ntrusted: [blog]", lent...)))
}

func TestBudgets(t *testing.T) {
	limit := limitPlugin("a", "{minute: 1}")
	// With no timestamps, names give the order.
	routes := underPolicy(t, "namespaces: {'*': {maxRoutes: 2}}", plainService, limit,
		ingressAt("a-wide", "", "a.test", "Prefix", "/"), ingressAt("b", "", "b.test", "Prefix", "/"), ingressAt("c", limited, "a.test", "Prefix", "/admin"))
	assert.Equal(t, "c", namesWith(routes, findings.OverBudget))
	assert.Len(t, routes.State.Routes, 2)
	assert.Equal(t, []string{"b"}, serving(routes), "the wider route must not serve the protected one's requests")

	plugins := underPolicy(t, "namespaces: {'*': {maxPlugins: 1}}", limitedApp("a"), limitedApp("b"), limit)
	assert.Equal(t, "b", namesWith(plugins, findings.OverBudget))
	assert.Equal(t, []string{"a"}, serving(plugins))

	callers := []string{limitedApp("a"), limitedApp("b"), limit, limitedConsumer("new", "new", 2021), limitedConsumer("old", "old", 2020)}
	assert.Empty(t, namesWith(underPolicy(t, "namespaces: {'*': {maxPlugins: 2}}", callers...), findings.OverBudget))
	consumers := underPolicy(t, "namespaces: {'*': {maxConsumers: 1}}", callers...)
	assert.Equal(t, "new", namesWith(consumers, findings.OverBudget))
	assert.Len(t, consumers.State.Consumers, 1)
}

func TestARouteOverBudgetIsNotAccepted(t *testing.T) {
	result := underPolicy(t, "namespaces: {'*': {maxRoutes: 0}}", goldenInput(t, "gateway-extensionref-missing"))
	assert.Contains(t, strings.Join(statusLines(result), "\n"), "api Accepted=False/OverBudget")
}

func TestAFaultyPolicyKeepsTheLastGoodVersion(t *testing.T) {
	app := []string{plainService, ingressAt("app", "", "a.test", "Prefix", "/")}
	for _, documents := range [][]string{app, append(app, policyOf("requires: []"))} {
		options := withPolicy
		first := translateYAML(t, options, documents...)
		require.ErrorIs(t, first.Check(), stage.ErrNoSettings)
		assert.Empty(t, first.State.Routes)

		options.Accepted = underPolicy(t, "require: [{anyOf: [jwt]}]", app...).Memory
		later := translateYAML(t, options, documents...)
		require.NoError(t, later.Check())
		assert.Equal(t, "policy", namesWith(later, findings.InvalidPolicy))
		assert.Equal(t, "app", namesWith(later, findings.PluginRequired))
	}
}
