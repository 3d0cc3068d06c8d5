package boundary

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/test/testenv"
)

// shopsPods has a Service with the cluster IP 192.0.2.1, and an endpoint that its manager put at 192.0.2.2.
func shopsPods(manager string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: api, namespace: shop}, spec: {clusterIP: 192.0.2.1, ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [192.0.2.2]}],
  metadata: {name: api, namespace: shop, labels: {kubernetes.io/service-name: api, endpointslice.kubernetes.io/managed-by: %s}}}
`, manager)
}

const kubernetes = "endpointslice-controller.k8s.io"

func appAt(name, host string) string {
	return strings.Replace(app(name, "", ""), "externalName: "+testenv.BackendHost, "externalName: "+host, 1)
}

// These read the configuration, since a request that got through would leave the machine.
func TestNoWayAroundAServicesPlugins(t *testing.T) {
	model := func(host string) string {
		return plugin("lab/model", "ai-proxy", "model: {options: {upstream_url: 'http://"+host+"/admin'}}") + app("lab/api", "", "model")
	}
	for name, c := range map[string]struct {
		manifests string
		blocked   bool
	}{
		"a cluster IP":                  {appAt("lab/api", "192.0.2.1") + shopsPods(kubernetes), true},
		"a pod's address":               {appAt("lab/api", "192.0.2.2") + shopsPods(kubernetes), true},
		"a pod's name":                  {appAt("lab/api", "192-0-2-2.lab.pod.cluster.local") + shopsPods(kubernetes), true},
		"another address":               {appAt("lab/api", "192.0.2.3") + shopsPods(kubernetes), false},
		"an outside address, in common": {appAt("lab/api", "192.0.2.2") + shopsPods("shop"), false},
		"one's own pod":                 {appAt("shop/direct", "192.0.2.2") + shopsPods(kubernetes), false},
		"with trust":                    {appAt("lab/api", "192.0.2.2") + shopsPods(kubernetes) + trustingLab, false},
		"a plugin that proxies":         {model("api.shop.svc"), true},
		"the same, by address":          {model("192.0.2.1") + shopsPods(kubernetes), true},
		"the same, under a grant":       {model("api.shop.svc") + grant("KongPlugin/lab", "Service/shop/api"), false},
		"the same, at home":             {model("api.lab.svc"), false},
	} {
		result := translate(t, c.manifests)
		require.Len(t, result.State.Routes, 1, name)
		assert.Equal(t, c.blocked, result.State.Routes[0].Blocked != nil, "%s: %v", name, result.Findings)
	}
}

func TestAPodThatTakesABackendsAddressIsNoticed(t *testing.T) {
	pods, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(shopsPods(kubernetes)), "default")
	require.NoError(t, err)
	reads := translate(t, appAt("lab/api", "192.0.2.2")).Reads
	for _, entry := range pods.Entries {
		assert.Equal(t, entry.Kind == "EndpointSlice", reads.Concern(entry), entry.Kind)
	}
}
