package bench

import (
	"fmt"
	"strings"
	"testing"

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
  hostnames: [HOST], rules: [{matches: [{path: {value: /APP}}], backendRefs: [{name: APP, port: 80}]}]}}
`

// BenchmarkHTTPRoutes is the controller's translation, statuses included, with a host for each route or one for all.
func BenchmarkHTTPRoutes(b *testing.B) {
	for _, host := range []string{"APP.test", "shared.test"} {
		for _, routes := range []int{500, 5000} {
			text := []string{sharedGateway}
			for i := range routes {
				text = append(text, strings.ReplaceAll(strings.Replace(routedApp, "HOST", host, 1), "APP", fmt.Sprint("app", i)))
			}
			for _, flavor := range []kongspec.RouterFlavor{kongspec.TraditionalCompatible, kongspec.Expressions} {
				b.Run(fmt.Sprintf("%s/%s/%d", host, flavor, routes), func(b *testing.B) {
					set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(strings.Join(text, "")), "shop")
					if err != nil {
						b.Fatal(err)
					}
					objects, options := store.New(set.Entries...), translator.Options{Target: kongspec.Target{Flavor: flavor}}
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
