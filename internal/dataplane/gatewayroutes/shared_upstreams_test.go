package gatewayroutes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

const gatewayAndServices = `---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, spec: {controllerName: konghq.com/kic-gateway-controller},
  metadata: {name: kong, annotations: {konghq.com/gatewayclass-unmanaged: 'true'}}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: main},
  spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}, {name: admin, port: 81}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: checked, annotations: {konghq.com/upstream-policy: checks}}, spec: {ports: [{port: 80}]}}
---
{apiVersion: configuration.konghq.com/v1beta1, kind: KongUpstreamPolicy, metadata: {name: checks},
  spec: {healthchecks: {passive: {unhealthy: {httpFailures: 3}}}}}
`

func TestManyRoutesToOnePortShareItsUpstream(t *testing.T) {
	const web, admin, checked = "{name: web, port: 80}", "{name: web, port: 81}", "{name: checked, port: 80}"
	for _, c := range []struct {
		routes    map[string]int
		upstreams int
	}{
		{map[string]int{web: 7}, 7},
		{map[string]int{web: 8}, 1},
		{map[string]int{web: 8, admin: 2}, 3},
		{map[string]int{web: 8, admin: 8}, 2},
		{map[string]int{web + ", " + admin: 8}, 8},
		{map[string]int{checked: 8}, 8},
	} {
		documents, number := gatewayAndServices, 0
		for backends, count := range c.routes {
			for range count {
				number++
				documents += fmt.Sprintf(`---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: r%d},
  spec: {parentRefs: [{name: main}], hostnames: [r%[1]d.test], rules: [{backendRefs: [%s]}]}}
`, number, backends)
			}
		}
		set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(documents), "shop")
		require.NoError(t, err)
		state := translator.Translate(store.New(set.Entries...), translator.Options{}).State
		assert.Len(t, state.Upstreams, c.upstreams, c.routes)
		assert.Len(t, state.Services, number)
		for _, service := range state.Services {
			assert.Nil(t, service.Problem)
			assert.Contains(t, state.Upstreams, service.Upstream)
			assert.Equal(t, *service.Upstream.Name, *service.Host)
		}
	}
}
