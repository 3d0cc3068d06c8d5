package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// madeIn moves a document that starts its metadata with a name to a namespace and a year.
func madeIn(namespace string, year int, document string) string {
	return strings.Replace(document, "metadata: {", fmt.Sprintf(`metadata: {namespace: %s, creationTimestamp: "%d-01-01T00:00:00Z", `, namespace, year), 1)
}

func ingressOf(namespace string, year int, annotations, host, path string) string {
	return madeIn(namespace, year, ingressAt(namespace, annotations, host, "Prefix", path))
}

func httpRouteOf(namespace string, year int, gateway, hostnames, match string) string {
	return madeIn(namespace, year, fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: %s}, spec: {
  parentRefs: [{name: %[2]s, namespace: %[2]s}], hostnames: [%s],
  rules: [{matches: [{%s}], backendRefs: [{name: api, port: 80}]}]}}`, namespace, gateway, hostnames, match))
}

func hostGrant(namespace, from, to string) string {
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: host, namespace: %s}, spec: {
  from: [{group: networking.k8s.io, kind: Ingress, namespace: %s}], to: [{group: networking.k8s.io, kind: Ingress, %s}]}}`, namespace, from, to)
}

// onGateways translates with a Service and an open Gateway in each namespace.
func onGateways(t *testing.T, options translator.Options, documents ...string) *translator.Result {
	documents = append(documents, `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong},
  spec: {controllerName: konghq.com/kic-gateway-controller}}`)
	for _, namespace := range []string{"shop", "lab", "blog"} {
		documents = append(documents, madeIn(namespace, 2000, plainService), madeIn(namespace, 2000, `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway,
  metadata: {name: `+namespace+`}, spec: {gatewayClassName: kong,
  listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}}`))
	}
	return translateYAML(t, options, documents...)
}

func TestAHostBelongsToItsOldestNamespace(t *testing.T) {
	const login = "path: {value: /login}"
	shop, lab := ingressOf("shop", 2020, "", "shop.test", "/"), ingressOf("lab", 2021, "", "shop.test", "/login")
	shopRoute := httpRouteOf("shop", 2020, "blog", "shop.test", "")
	for name, c := range map[string]struct {
		documents []string
		refused   string
	}{
		"a path":                   {[]string{shop, lab}, "lab"},
		"two rules, reported once": {[]string{shop, strings.Replace(httpRouteOf("lab", 2021, "lab", "shop.test", login), "rules: [", "rules: [{}, ", 1)}, "lab"},
		"an alias with a port":     {[]string{shop, ingressOf("lab", 2021, "konghq.com/host-aliases: 'Shop.Test:8000'", "lab.test", "/login")}, "lab"},
		"a KongRoute":              {[]string{shop, madeIn("lab", 2021, kongObject("KongRoute", "lab", "", "hosts: [SHOP.test.], paths: [/login]"))}, "lab"},
		"its own Gateway":          {[]string{shopRoute, httpRouteOf("lab", 2021, "lab", "shop.test", login)}, "lab"},
		"the holder's Gateway":     {[]string{shop, httpRouteOf("lab", 2021, "shop", "shop.test", login)}, "lab"},
		"the same Gateway":         {[]string{shopRoute, httpRouteOf("lab", 2021, "blog", "shop.test", login)}, ""},
		"a grant":                  {[]string{shop, lab, hostGrant("shop", "lab", "")}, ""},
		"a grant by name":          {[]string{shop, lab, hostGrant("shop", "lab", "name: shop")}, ""},
		"a grant for another host": {[]string{shop, lab, hostGrant("shop", "lab", "name: other")}, "lab"},
		"a grant to another":       {[]string{shop, lab, hostGrant("shop", "blog", "")}, "lab"},
		"a guest's grant": {
			[]string{shop, lab, ingressOf("blog", 2021, "", "shop.test", "/blog"), hostGrant("shop", "blog", ""), hostGrant("blog", "lab", "")}, "lab",
		},
		"a wildcard holds nothing": {[]string{ingressOf("shop", 2020, "", "*.test", "/"), lab}, ""},
	} {
		result := onGateways(t, translator.Options{}, c.documents...)
		assert.Equal(t, c.refused, namesWith(result, findings.HostnameNotOwned), name)
		onHost := false
		for _, route := range result.State.Routes {
			onHost = onHost || route.Source.Namespace == "lab" && strings.Contains(strings.ToLower(fmt.Sprint(lo.FromSlicePtr(route.Hosts))), "shop.test")
		}
		assert.Equal(t, c.refused == "", onHost, name)
		assert.Empty(t, namesWith(onGateways(t, translator.Options{Trusted: stage.Trust{"lab": true}}, c.documents...), findings.HostnameNotOwned), name)
	}
	refused := onGateways(t, translator.Options{}, shop, httpRouteOf("lab", 2021, "lab", "shop.test", login))
	assert.Contains(t, statusLines(refused), "lab Accepted=False/HostnameNotOwned")
}

func TestACertificateNeedsTheHostToo(t *testing.T) {
	certificate := []string{
		madeIn("lab", 2021, kongObject("KongCertificate", "pair", "", `cert: "{vault://a/cert}", key: "{vault://a/key}"`)),
		madeIn("lab", 2021, kongObject("KongSNI", "name", "", "name: shop.test, certificateRef: {name: pair}")), policyOf("namespaces: {lab: {vaults: [a]}}"),
	}
	assert.Len(t, onGateways(t, withPolicy, certificate...).State.SNIs, 1)
	assert.Empty(t, onGateways(t, withPolicy, append(certificate, ingressOf("shop", 2020, "", "shop.test", "/"))...).State.SNIs)
}

func TestAnEditOfAnOlderObjectTakesNoHeldHost(t *testing.T) {
	shop, edited := ingressOf("shop", 2020, "", "shop.test", "/"), ingressOf("lab", 2010, "", "shop.test", "/login")
	first := onGateways(t, translator.Options{Target: translator.Target{Kong: kongspec.Target{Flavor: kongspec.Expressions}}}, shop)
	var recovered kongstate.Memory
	for _, route := range first.State.Routes {
		assert.NotNil(t, route.Expression)
		recovered.HoldHosts(&kongstate.Route{Route: route.Route, Source: route.Source})
	}
	for _, memory := range []kongstate.Memory{first.Memory, recovered} {
		options := translator.Options{Target: translator.Target{Accepted: memory}}
		assert.Equal(t, []string{"shop"}, serving(onGateways(t, options, shop, edited)))
		assert.Empty(t, serving(onGateways(t, options, ingressOf("shop", 2020, "", "shop.test", "/~("), edited)), "a mistake gives no host away")
		assert.Equal(t, []string{"lab"}, serving(onGateways(t, options, edited)))
	}
}

func TestAWildcardNeverOutranksAHolder(t *testing.T) {
	const methods, more = "konghq.com/methods: GET", "konghq.com/methods: GET, konghq.com/headers.accept: a"
	const lua, compatible = kongspec.Traditional, kongspec.TraditionalCompatible
	for _, year := range []int{2010, 2030} {
		for name, c := range map[string]struct {
			flavor        kongspec.RouterFlavor
			wide, refused string
		}{
			"a wildcard":               {compatible, ingressOf("lab", year, "", "*.test", "/login"), ""},
			"four kinds of criteria":   {compatible, ingressOf("lab", year, more, "*.test", "/login"), "lab"},
			"a wildcard with a method": {lua, ingressOf("lab", year, methods, "*.test", "/login"), "lab"},
			"a wildcard at the end":    {lua, ingressOf("lab", year, methods+", konghq.com/host-aliases: 'shop.*'", "lab.test", "/login"), "lab"},
			"another wildcard":         {lua, ingressOf("lab", year, methods, "*.example", "/login"), ""},
			"no host":                  {lua, ingressOf("lab", year, "", "", "/login"), ""},
			"no host and more":         {lua, ingressOf("lab", year, more, "", "/login"), "lab"},
			"an HTTPRoute":             {lua, httpRouteOf("lab", year, "lab", "'*.test'", "method: GET"), "lab"},
		} {
			documents := []string{ingressOf("shop", 2020, "", "shop.test", "/"), c.wide}
			options := translator.Options{Target: translator.Target{Kong: kongspec.Target{Flavor: c.flavor}}}
			result := onGateways(t, options, documents...)
			assert.Equal(t, c.refused, namesWith(result, findings.HostnameNotOwned), "%s of %d", name, year)
			assert.Equal(t, c.refused == "", len(serving(result)) == 2, "%s of %d", name, year)
			options.Trusted = stage.Trust{"lab": true}
			assert.Empty(t, namesWith(onGateways(t, options, documents...), findings.HostnameNotOwned))
		}
	}
}
