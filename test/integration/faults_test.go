package integration

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

func TestARestartedKongIsConfiguredAgain(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	_, kong := w.startWithFake()
	kong.Restart()
	awaitConfig(t, kong, keyAuth)
	requireAlwaysProtected(t, kong)
}

func unavailable(response http.ResponseWriter, _ *http.Request) bool {
	response.WriteHeader(http.StatusServiceUnavailable)
	return true
}

func TestKongDownAtTheStartAndLater(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	kong := kongfake.Start(t, kongfake.Options{})
	kong.Intercept(unavailable)
	controller := w.start("--kong-admin-url=" + kong.URL)
	controller.awaitLog(t, "Cannot configure the Kong node")
	assert.False(t, controller.Ready())
	kong.Intercept(nil)
	controller.AwaitReady(t)

	kong.Intercept(unavailable)
	w.apply(ingress("returns", "orders"))
	Eventually(t, func(t *assert.CollectT) { assert.Equal(t, 1.0, controller.Metric(t, "kongrant_gateways_out_of_sync")) })
	kong.Intercept(nil)
	awaitConfig(t, kong, "/returns")
	requireAlwaysProtected(t, kong)
}

// stallPushes holds each push to a stand-in until release, and closes arrived at the first.
func stallPushes(t *testing.T, kong *kongfake.Kong) (arrived <-chan struct{}, release func()) {
	first, released := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(first) })
	kong.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		if request.Method == http.MethodPost {
			announce()
			<-released
		}
		return false
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return first, release
}

func TestAControllerKilledMidPush(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	first, kong := w.startWithFake()
	arrived, release := stallPushes(t, kong)
	w.apply(ingress("returns", "orders"))
	<-arrived
	first.Kill()
	release()

	w.apply(ingress("refunds", "orders"))
	w.start("--kong-admin-url=" + kong.URL)
	awaitConfig(t, kong, "/returns", "/refunds")
	requireAlwaysProtected(t, kong)
}

func TestASlowGatewayDelaysNoOther(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	slow := kongfake.Start(t, kongfake.Options{})
	arrived, release := stallPushes(t, slow)
	_, quick := w.startWithFake("--kong-admin-url="+slow.URL, "--proxy-timeout-seconds=600")
	<-arrived
	w.apply(ingress("returns", "orders"))
	awaitConfig(t, quick, "/returns")
	assert.Empty(t, slow.Running())
	release()
	awaitConfig(t, slow, "/returns")
}

func TestEverySidecarPushesAndOnlyTheLeaderWrites(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	leader, _ := w.startWithFake("POD_NAMESPACE=$platform", "--publish-status-address=192.0.2.1")
	w.awaitAddress("192.0.2.1")
	follower, kong := w.startWithFake("POD_NAMESPACE=$platform", "--publish-status-address=192.0.2.2")
	w.apply(ingress("returns", "orders"), consumer("spare", ""), credential("spare", "s"))
	awaitConfig(t, kong, "/returns")
	w.awaitCondition("KongConsumer", "$partners", "spare", "Programmed", "True/Programmed")
	assert.NotContains(t, follower.Log(t), "Leading")
	w.awaitAddress("192.0.2.1")

	leader.Stop(t)
	w.awaitAddress("192.0.2.2")
}

func TestLateCRDsAndAnAPIServerRestart(t *testing.T) {
	needsRole(t, "base", "chart")
	t.Parallel()
	const grants = "referencegrants.gateway.networking.k8s.io"
	w := worldIn(t, testenv.StartCluster(t, testenv.ClusterOptions{WithoutCRDs: []string{"gateway.networking.k8s.io"}}))
	w.apply(plugin("$platform", "auth", "key-auth", "{}"), globalPlugin("cors", "{}"), service("orders", "$platform:auth"), ingress("orders", "orders"))
	_, kong := w.startWithFake("POD_NAMESPACE=$platform")
	awaitConfig(t, kong, blocked)
	w.cluster.InstallCRDs(t, grants)
	w.apply(shopGrant)
	awaitConfig(t, kong, keyAuth, "!"+blocked, "!.invalid") // A stage of a push has hosts that end so.
	earlier, good := len(kong.Accepted()), kong.Running()

	w.cluster.StopAPIServer(t)
	kong.Restart()
	awaitConfig(t, kong, string(good))
	w.cluster.RestartAPIServer(t)
	Eventually(t, func(t *assert.CollectT) {
		assert.NoError(t, w.cluster.TryApply(w.t.Context(), w.expand(ingress("returns", "orders"))))
	})
	awaitConfig(t, kong, "/returns")
	for _, config := range kong.Accepted()[earlier:] {
		assert.Contains(t, string(config), keyAuth)
		assert.Contains(t, string(config), "cors")
	}

	w.delete(shopGrant)
	awaitConfig(t, kong, blocked)
}
