package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const managedBefore = "diff --from cross-namespace --from managed-gateways"

func TestDiffCoversManagedGateways(t *testing.T) {
	t.Chdir("../../examples")
	const unprotected = `{apiVersion: v1, kind: Service, metadata: {name: open, namespace: shop}, spec: {ports: [{port: 80}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: storefront, namespace: shop},
  spec: {parentRefs: [{name: edge}], hostnames: [www.shop.test], rules: [{backendRefs: [{name: open, port: 80}]}]}}`
	got := run(t, managedBefore+" -f - --fail-on protection-lost", unprotected)
	assert.Equal(t, 1, got.status, got.stderr)
	assert.Contains(t, got.stdout, "on www.shop.test/ (HTTPRoute shop/storefront) in Gateway shop/edge")

	for _, flag := range []string{"", " --gateway-to-reconcile shop/edge"} {
		assert.Contains(t, run(t, managedBefore+" --delete gateway/shop/edge"+flag, "").stdout, "1 route stops serving", flag)
	}
}

func TestAMisspeltGatewayDoesNotSelectTheSharedKong(t *testing.T) {
	t.Chdir("../../examples")
	const files = " -f cross-namespace -f managed-gateways"
	for _, command := range []string{"translate" + files, "check" + files, "explain http://shop.test/" + files, managedBefore + " --delete kongplugin/shop/auth"} {
		got := run(t, command+" --gateway-to-reconcile shop/egde", "")
		assert.Equal(t, 2, got.status, command)
		assert.Empty(t, got.stdout, command)
		assert.Contains(t, got.stderr, "there is no Gateway shop/egde; the managed ones are shop/edge", command)
	}
}

func TestExplainSaysThatAShareLacksAConsumer(t *testing.T) {
	t.Chdir("../../examples")
	got := run(t, "explain http://www.shop.test/ -f cross-namespace -f managed-gateways -f - --gateway-to-reconcile shop/edge --consumer lab/intern",
		`{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: intern,
  metadata: {name: intern, namespace: lab, annotations: {kubernetes.io/ingress.class: kong}}}`)
	assert.Contains(t, got.stderr, "KongConsumer lab/intern is unknown to this Gateway's Kong: no route there admits it")
}
