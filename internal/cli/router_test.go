package cli_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/test/testenv"
)

func TestCheckFindsTheRouterInTheCluster(t *testing.T) {
	cluster := testenv.StartCluster(t, testenv.ClusterOptions{})
	deploy := func(kind, namespace, name, variable, value string) {
		cluster.Apply(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {namespace: %s, name: %s}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, env: [{name: %s, value: %q}]}]}}}}`, kind, namespace, name, variable, value))
	}
	check := func(flags string) outcome { return run(t, "check --kubeconfig "+cluster.KubeconfigPath+flags, "") }
	// Only the expressions router matches a query.
	cluster.Apply(t, `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong, annotations: {konghq.com/gatewayclass-unmanaged: "true"}},
  spec: {controllerName: konghq.com/kic-gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: kong},
  spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: search}, spec: {parentRefs: [{name: kong}],
  rules: [{matches: [{queryParams: [{name: q, value: a}]}], filters: [{type: RequestRedirect, requestRedirect: {hostname: a.test}}]}]}}`)

	assumed := check("")
	assert.Contains(t, assumed.stderr, "taken to be traditional_compatible")
	assert.Contains(t, assumed.stdout, "UnsupportedValue")

	deploy("DaemonSet", "edge", "gateway", "KONG_ROUTER_FLAVOR", "expressions")
	found := check("")
	assert.Contains(t, found.stderr, "is expressions, as in DaemonSet edge/gateway")
	assert.NotContains(t, found.stdout, "UnsupportedValue")
	assert.Contains(t, check(" --router-flavor traditional").stdout, "UnsupportedValue")

	deploy("Deployment", "inner", "gateway", "KONG_PROXY_LISTEN", "0.0.0.0:8000")
	assert.Contains(t, check("").stderr, "Deployment inner/gateway and DaemonSet edge/gateway differ")

	deploy("Deployment", "edge", "controller", "CONTROLLER_INGRESS_CLASS", "kong")
	assert.Contains(t, check("").stderr, "is expressions")
}
