package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
)

func TestRevokingAGrantBlocksTheRouteAndTellsItsOwner(t *testing.T) {
	w := newWorld(t)
	w.apply(shop...)
	controller, kong := w.startWithFake("--publish-status-address=192.0.2.1,gateway.example")
	requireAlwaysProtected(t, kong)
	w.awaitCondition("KongPlugin", "$platform", "auth", "Programmed", "True/Programmed")
	Eventually(t, func(t *assert.CollectT) {
		var stored networkingv1.Ingress
		require.NoError(t, w.cluster.Client.Get(w.t.Context(), w.key("$shop", "orders"), &stored))
		assert.Equal(t, []networkingv1.IngressLoadBalancerIngress{{IP: "192.0.2.1"}, {Hostname: "gateway.example"}}, stored.Status.LoadBalancer.Ingress)
	})

	w.delete(shopGrant)
	awaitConfig(t, kong, blocked, "!"+keyAuth)
	Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, w.events(t, "$shop"), "Service/orders RefNotPermitted")
		assert.Equal(t, 1.0, controller.Metric(t, "kongrant_denied_references"))
		assert.Positive(t, controller.Metric(t, "kongrant_blocked_routes"))
	})

	w.apply(shopGrant)
	awaitConfig(t, kong, keyAuth, "!"+blocked)
	controller.Stop(t)
}
