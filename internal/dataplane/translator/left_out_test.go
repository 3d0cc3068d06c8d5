package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

const limited = "konghq.com/plugins: limit"

func kongObject(kind, name, annotations, spec string) string {
	return fmt.Sprintf(`{apiVersion: configuration.konghq.com/v1alpha1, kind: %s,
  metadata: {name: %s, annotations: {kubernetes.io/ingress.class: kong, %s}}, spec: {%s}}`, kind, name, annotations, spec)
}

func kongService(name, annotations, spec string) string {
	return kongObject("KongService", name, annotations, "controlPlaneRef: {type: kic}, host: app.test, "+spec)
}

func kongRoute(name, annotations, service, match string) string {
	return kongObject("KongRoute", name, annotations, "serviceRef: {type: namespacedRef, namespacedRef: {name: "+service+"}}, "+match)
}

// serving names the objects whose routes reach a backend.
func serving(result *translator.Result) []string {
	return lo.Uniq(lo.FilterMap(result.State.Routes, func(r *kongstate.Route, _ int) (string, bool) { return r.Source.Name, r.Proxies() }))
}

func TestInvalidKongRouteBlocksItsFallbacks(t *testing.T) {
	common := strings.Join([]string{
		limitPlugin("one", "{minute: 5}"), kongService("open", "", ""), kongService("guarded", limited, ""),
		kongRoute("wide", "", "open", "hosts: [a.test], paths: [/]"), kongRoute("apart", "", "open", "hosts: [a.test], paths: [/shop]"),
		kongRoute("elsewhere", "", "open", "hosts: [b.test], paths: [/]"),
		kongService("open, namespace: other", "", ""), kongRoute("neighbour, namespace: other", "", "open", "paths: [/]"),
	}, "\n---\n")
	const badPath = "hosts: [a.test], paths: ['~/admin/(']"
	binding := kongObject("KongPluginBinding", "limit", "",
		"controlPlaneRef: {type: kic}, pluginRef: {name: limit}, targets: {routeRef: {group: configuration.konghq.com, kind: KongRoute, name: bad}}")
	many := strings.Join(lo.Times(101, func(i int) string { return fmt.Sprint("/p", i) }), ", ")
	for name, c := range map[string]struct{ manifest, serving string }{
		"no plugins":       {kongRoute("bad", "", "open", badPath), "apart wide"},
		"its own plugin":   {kongRoute("bad", limited, "open", badPath), "apart"},
		"service's plugin": {kongRoute("bad", "", "guarded", badPath), "apart"},
		"bound plugin":     {kongRoute("bad", "", "open", badPath) + "\n---\n" + binding, "apart"},
		"method":           {kongRoute("bad", limited, "open", "hosts: [a.test], paths: [/admin], methods: ['GET,POST']"), "apart"},
		"protocols":        {kongRoute("bad", limited, "open", "hosts: [a.test], paths: [/admin], protocols: [tcp, http]"), "apart"},
		"one host of two":  {kongRoute("bad", limited, "open", "hosts: [a.test, 'a b', ''], paths: [/admin]"), "apart"},
		"no plain start":   {kongRoute("bad", limited, "open", "hosts: [a.test], paths: [/admin/../shop, '']"), ""},
		"too many pairs": {
			kongRoute("bad", limited, "open", "hosts: [a.test, "+strings.ReplaceAll(many, "/", "")+"], paths: ["+many+"]"), "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := translateYAML(t, translator.Options{}, common, c.manifest)
			assert.ElementsMatch(t, strings.Fields("elsewhere neighbour "+c.serving), serving(result))
			assert.Len(t, result.State.Routes, 4)
			assert.Len(t, result.State.Services, 3)
		})
	}
}

func TestBlockedIngressHandsNoRequestsToItsNeighbours(t *testing.T) {
	ingress := func(name, annotations, pathType, path string) string {
		return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {%s}}, spec: {ingressClassName: kong,
  rules: [{host: a.test, http: {paths: [{path: %q, pathType: %s, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`, name, annotations, path, pathType)
	}
	const specific, badMethods = "ImplementationSpecific", "konghq.com/methods: 'GET;POST'"
	common := strings.Join([]string{
		limitPlugin("one", "{minute: 5}"), "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}",
		ingress("everything", "", specific, "/~/.*"), ingress("start", "", specific, "/~/adm"), ingress("under", "", "Prefix", "/admin/logs"),
		ingress("reads", "konghq.com/methods: GET", "Prefix", "/"), ingress("root", "", "Prefix", "/"),
		ingress("shorter", "", "Prefix", "/a"), ingress("longer", "", "Prefix", "/administrator"), ingress("apart", "", specific, "/~/shop/.*"),
	}, "\n---\n")
	for name, c := range map[string]struct{ manifest, serving string }{
		"unmatchable path": {ingress("admin", limited, specific, "/~/admin/(?!public)"), "reads"},
		"lost criterion":   {ingress("admin", limited+", "+badMethods, "Prefix", "/admin"), ""},
		"no plugins":       {ingress("admin", badMethods, "Prefix", "/admin"), "everything start under reads"},
	} {
		t.Run(name, func(t *testing.T) {
			result := translateYAML(t, translator.Options{}, common, c.manifest)
			assert.ElementsMatch(t, strings.Fields("root shorter longer apart "+c.serving), serving(result))
		})
	}
}

const openGateway = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong},
  spec: {controllerName: konghq.com/kic-gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: kong},
  spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80}]}}`

func gatewayRoute(kind, name, annotations, matches string) string {
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: %s, metadata: {name: %s, annotations: {%s}},
  spec: {parentRefs: [{name: kong}], hostnames: [a.test], rules: [{matches: [%s], backendRefs: [{name: app, port: 80}]}]}}`, kind, name, annotations, matches)
}

func TestInvalidGRPCMatchBlocksItsFallbacks(t *testing.T) {
	for annotations, want := range map[string][]string{"": {"wide"}, limited: nil} {
		assert.ElementsMatch(t, want, serving(translateYAML(t, translator.Options{}, openGateway, limitPlugin("one", "{minute: 5}"),
			gatewayRoute("GRPCRoute", "wide", "", "{method: {service: shop.Cart}}"),
			gatewayRoute("GRPCRoute", "bad", annotations, "{method: {type: RegularExpression, service: shop.Cart, method: 'Empty('}}"))))
	}
}

func TestMatchThatKongRejectsBlocksItsFallbacks(t *testing.T) {
	for _, flavor := range []kongspec.RouterFlavor{kongspec.TraditionalCompatible, kongspec.Expressions} {
		for annotations, want := range map[string][]string{"": {"apart", "wide"}, limited: {"apart"}} {
			var options translator.Options
			options.Target.Flavor = flavor
			translate := func() *translator.Result {
				return translateYAML(t, options, openGateway, limitPlugin("one", "{minute: 5}"),
					gatewayRoute("HTTPRoute", "wide", "", "{headers: [{name: x, value: v}]}"), gatewayRoute("HTTPRoute", "apart", "", "{path: {value: /shop}}"),
					gatewayRoute("HTTPRoute", "bad", annotations, "{path: {value: /admin}}, {path: {value: /root}}"))
			}
			// Among them are the parts that ranking splits off.
			parts := lo.Filter(translate().State.Routes, func(r *kongstate.Route, _ int) bool { return r.Source.Name == "bad" })
			require.Greater(t, len(parts), 1)
			for _, part := range parts {
				options.Rejected = map[store.Ref]kongstate.Rejection{part.Source.Ref: {LeftOut: []string{*part.Name}}}
				assert.ElementsMatch(t, want, serving(translate()), "%s: %s is left out", flavor, *part.Name)
			}
		}
	}
}

func TestKongServicesShareAPoolOnlyWithTheSameTrust(t *testing.T) {
	result := translateYAML(t, translator.Options{},
		kongService("a", "", "protocol: https, port: 443"), kongService("same", "", "protocol: https, port: 443"),
		kongService("verifies", "", "protocol: https, port: 443, tls_verify: true"),
		kongService("other-port", "", "protocol: https, port: 8443, tls_verify: true"))
	setApart := lo.SliceToMap(result.State.Services, func(s *kongstate.Service) (string, bool) { return s.Source.Name, s.ClientCert != nil })
	assert.Equal(t, map[string]bool{"a": false, "same": false, "verifies": true, "other-port": false}, setApart)
	assert.Len(t, result.State.Certificates, 1)
}
