package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

func TestOverflowingRoutesCanBeRemoved(t *testing.T) {
	ingress := func(host, pathType, annotations string) string {
		return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: app, annotations: {%s}}, spec: {ingressClassName: kong,
  rules: [{host: %q, http: {paths: [{path: /a.b, pathType: %s, backend: {service: {name: app, port: {number: 80}}}}]}}]}}`, annotations, host, pathType)
	}
	const criteria = "konghq.com/methods: GET, konghq.com/headers.x: v"
	for name, c := range map[string]struct {
		flavor         kongspec.RouterFlavor
		manifest, want string
	}{
		"wildcard":     {"", ingress("*.test", "Prefix", criteria), `[~/a\.b/ ~/a\.b$] 40`},
		"expressions":  {kongspec.Expressions, ingress("*.test", "Prefix", criteria), `[] 0`},
		"no host":      {"", ingress("", "ImplementationSpecific", criteria+", konghq.com/snis: a.test"), `[~/a\.b] 32`},
		"exact path":   {"", ingress("*.test", "Exact", criteria), `[~/a\.b$] 1024`},
		"exact host":   {"", ingress("a.test", "Prefix", criteria), `[/a.b/ ~/a\.b$] 0`},
		"three kinds":  {"", ingress("", "Prefix", criteria), `[/a.b/ ~/a\.b$] 0`},
		"traditional":  {kongspec.Traditional, ingress("*.test", "Prefix", criteria), `[/a.b/ ~/a\.b$] 0`},
		"low priority": {"", ingress("", "Exact", "konghq.com/regex-priority: '-1'"), `[~/a\.b$] 0`},
		"top priority": {"", ingress("", "Exact", "konghq.com/regex-priority: '5000'"), `[~/a\.b$] 4095`},
		"KongRoute with no path": {"", `{apiVersion: configuration.konghq.com/v1alpha1, kind: KongRoute,
  metadata: {name: app, annotations: {kubernetes.io/ingress.class: kong}},
  spec: {controlPlaneRef: {type: kic}, hosts: ["*.test"], methods: [GET], headers: {x: [v]}, snis: [a.test], protocols: [https]}}`, "[~/] 8"},
	} {
		t.Run(name, func(t *testing.T) {
			var options translator.Options
			options.Target.Flavor = c.flavor
			assert.Equal(t, []string{c.want}, lo.Map(translateYAML(t, options, c.manifest).State.Routes, func(r *kongstate.Route, _ int) string {
				return fmt.Sprint(lo.FromSlicePtr(r.Paths), " ", lo.FromPtr(r.RegexPriority))
			}))
		})
	}
}

func TestNewcomerGivesWayToOverflow(t *testing.T) {
	const (
		fourKinds = "path: {value: /app}, method: GET, headers: [{name: x, value: v}]"
		admin     = "path: {value: /app/admin}"
	)
	route := func(namespace, name string, year int, plugins, match string) string {
		return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {namespace: %s, name: %s,
  creationTimestamp: "%d-01-01T00:00:00Z", annotations: {konghq.com/plugins: %q}},
  spec: {parentRefs: [{name: kong, namespace: shop}], hostnames: [a.test], rules: [{matches: [{%s}], backendRefs: [{name: app, port: 80}]}]}}`,
			namespace, name, year, plugins, match)
	}
	const common = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong},
  spec: {controllerName: konghq.com/kic-gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: kong},
  spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: app, namespace: a}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: app, namespace: b}, spec: {ports: [{port: 80}]}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, metadata: {name: auth, annotations: {kubernetes.io/ingress.class: kong}}, plugin: key-auth}`
	for name, c := range map[string]struct {
		routes                    []string
		served, blocked, reported string
	}{
		"a newer route that should win": {
			[]string{route("a", "old", 2020, "", fourKinds), route("b", "new", 2021, "a:denied", admin)}, "old", "", "new",
		},
		"a newer route that should lose": {
			[]string{route("a", "old", 2020, "", admin), route("b", "new", 2021, "", fourKinds)}, "old", "", "new",
		},
		"its wider route has not its plugins": {
			[]string{route("a", "old", 2020, "", admin), route("b", "new", 2021, "auth", fourKinds), route("b", "wide", 2021, "", "path: {value: /}")},
			"old", "wide", "new wide",
		},
		"several that share a path": {
			[]string{
				route("b", "elder", 2018, "", fourKinds), route("a", "peer", 2019, "", strings.Replace(fourKinds, "value: v", "value: p", 1)),
				route("a", "old", 2020, "auth", admin), route("b", "new", 2021, "", strings.Replace(fourKinds, "value: v", "value: w", 1)),
			}, "elder new", "peer", "old peer",
		},
		"one namespace": {
			[]string{route("a", "old", 2020, "", fourKinds), route("a", "new", 2021, "auth", admin)}, "new", "old", "old",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := translateYAML(t, translator.Options{}, append(c.routes, common)...)
			names := func(blocked bool) string {
				return strings.Join(lo.Uniq(lo.FilterMap(result.State.Routes, func(r *kongstate.Route, _ int) (string, bool) {
					return r.Source.Name, r.Blocked != nil == blocked
				})), " ")
			}
			assert.Equal(t, []string{c.served, c.blocked, c.reported}, []string{names(false), names(true), namesWith(result, findings.UnsupportedValue)})
		})
	}
}
