package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const sharedGateway = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong},
  spec: {controllerName: konghq.com/kic-gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: kong, namespace: kong},
  spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}}
`

const routedApp = `---
{apiVersion: v1, kind: Service, metadata: {name: APP}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: APP, labels: {kubernetes.io/service-name: APP}},
  addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [10.0.0.1]}, {addresses: [10.0.0.2]}]}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: APP}, spec: {parentRefs: [{name: kong, namespace: kong}],
  hostnames: [HOST], rules: [{matches: [{MATCH}], backendRefs: [{name: APP, port: 80}]}]}}
`

// BenchmarkHTTPRoutes is the controller's translation, statuses included, with a host for each route or one for all.
func BenchmarkHTTPRoutes(b *testing.B) {
	for _, host := range []string{"APP.test", "shared.test"} {
		for _, routes := range []int{500, 5000} {
			text := []string{sharedGateway}
			for i := range routes {
				text = append(text, strings.ReplaceAll(strings.NewReplacer("HOST", host, "MATCH", "path: {value: /APP}").Replace(routedApp), "APP", fmt.Sprint("app", i)))
			}
			for _, flavor := range []kongspec.RouterFlavor{kongspec.TraditionalCompatible, kongspec.Expressions} {
				b.Run(fmt.Sprintf("%s/%s/%d", host, flavor, routes), func(b *testing.B) {
					set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(strings.Join(text, "")), "shop")
					if err != nil {
						b.Fatal(err)
					}
					objects, options := store.New(set.Entries...), translator.Options{Target: translator.Target{Kong: kongspec.Target{Flavor: flavor}}}
					if result := translator.Translate(objects, options); len(result.Statuses.Routes) != routes || findings.Any(result.Findings, findings.Warning) {
						b.Fatal(result.Findings)
					}
					b.ReportAllocs()
					for b.Loop() {
						translator.Translate(objects, options)
					}
				})
			}
		}
	}
}

// BenchmarkOverflowingHTTPRoutes has one host, on which every second route overflows Kong's priority and overlaps all others.
func BenchmarkOverflowingHTTPRoutes(b *testing.B) {
	for _, namespaces := range []int{1, 100} {
		for _, routes := range []int{500, 5000} {
			b.Run(fmt.Sprintf("%d-namespaces/%d", namespaces, routes), func(b *testing.B) {
				text := []string{sharedGateway}
				for i := range routes {
					match := lo.Ternary(i < routes/2, "method: GET, headers: [{name: tenant, value: APP}]", "path: {value: /APP}")
					app := strings.NewReplacer("HOST", "shared.test", "MATCH", match, "metadata: {", fmt.Sprintf("metadata: {namespace: team%d, ", i*namespaces/routes))
					text = append(text, strings.ReplaceAll(app.Replace(routedApp), "APP", fmt.Sprint("app", i)))
				}
				set := lo.Must(manifest.Load([]string{manifest.Stdin}, strings.NewReader(strings.Join(text, "")), "shop"))
				objects := store.New(set.Entries...)
				translator.Translate(objects, translator.Options{})
				b.ReportAllocs()
				for b.Loop() {
					translator.Translate(objects, translator.Options{})
				}
			})
		}
	}
}
