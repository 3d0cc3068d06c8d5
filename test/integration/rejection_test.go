package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"

	"github.com/kongrant/kongrant/test/kongfake"
)

// refusedLimit is a rate limit that only Kong finds fault with.
const refusedLimit = "{minute: 0}"

func TestARejectedObjectIsSetAsideUntilItChanges(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	controller, kong := w.startWithFake()

	w.apply(plugin("$shop", "limit", "rate-limiting", refusedLimit), service("cart", "limit"), ingress("cart", "cart"))
	w.awaitCondition("KongPlugin", "$shop", "limit", "Programmed", "False/Invalid")
	awaitConfig(t, kong, "/cart", blocked, `!"minute":0`)
	assert.Equal(t, 1.0, controller.Metric(t, "kongrant_objects_set_aside"))
	assert.Contains(t, controller.Log(t), `level=INFO msg="Setting aside what Kong has refused"`)
	assert.NotContains(t, controller.Log(t), "Cannot configure the Kong node")

	w.delete(shopGrant)
	awaitConfig(t, kong, "!"+keyAuth)

	w.apply(shopGrant, plugin("$shop", "limit", "rate-limiting", "{minute: 7}"))
	awaitConfig(t, kong, `"minute":7`, "!"+blocked)
	w.awaitCondition("KongPlugin", "$shop", "limit", "Programmed", "True/Programmed")
}

func TestARejectionEndsWhenItsSecretChanges(t *testing.T) {
	w := newWorld(t)
	w.apply(limitSecret("{minute: 0, error_message: hidden}"), limitFromSecret, credential("acme", "k"), consumer("acme", "limit"))
	controller, kong := w.startWithFake()
	w.awaitCondition("KongPlugin", "$partners", "limit", "Programmed", "False/Invalid")
	assert.Equal(t, 1.0, controller.Metric(t, `kongrant_push_duration_seconds_count{outcome="rejected"}`))

	w.apply(limitSecret("{minute: 7}"))
	awaitConfig(t, kong, `"minute":7`)
	assert.NotContains(t, controller.Log(t), "hidden")
}

func TestABadEditToASharedPluginOutlivesARestart(t *testing.T) {
	w := newWorld(t)
	w.apply(shop, plugin("$platform", "limit", "rate-limiting", "{minute: 3}"), service("orders", "$platform:auth,$platform:limit"))
	first, kong := w.startWithFake()
	w.apply(plugin("$platform", "limit", "rate-limiting", refusedLimit))
	w.awaitCondition("KongPlugin", "$platform", "limit", "Programmed", "False/Invalid")
	first.Kill()

	w.apply(ingress("returns", "orders"))
	fresh := kongfake.Start(t, kongfake.Options{})
	w.start("--kong-admin-url=" + fresh.URL + "," + kong.URL)
	for _, gateway := range []*kongfake.Kong{kong, fresh} {
		awaitConfig(t, gateway, "/returns", `"minute":3`, "!"+blocked)
	}
	requireAlwaysProtected(t, kong)

	w.delete(plugin("$platform", "limit", "rate-limiting", "{}"))
	awaitConfig(t, kong, blocked, `!"minute":3`)
}

func TestABrokenGlobalPluginKeepsOnlyEmptyGatewaysUnconfigured(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(shop)
	controller, kong := w.startWithFake()
	w.apply(globalPlugin("no-such-plugin", "{}"))
	w.awaitCondition("KongClusterPlugin", "", "$class", "Programmed", "False/Invalid")
	w.apply(ingress("returns", "orders"))
	awaitConfig(t, kong, "/returns", "!"+blocked)

	kong.Restart()
	controller.awaitLog(t, "it stays unconfigured while a global plugin is broken")
	assert.Empty(t, kong.Running())

	w.delete(globalPlugin("no-such-plugin", "{}"))
	w.apply(globalPlugin("cors", "{}"))
	awaitConfig(t, kong, "/returns", "cors")
}

func TestRefusalsThatAreNobodysFaultAreRetried(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			w := newWorld(t)
			w.apply(shop)
			_, kong := w.startWithFake()
			var refused atomic.Bool
			kong.Intercept(func(response http.ResponseWriter, request *http.Request) bool {
				refuse := request.Method == http.MethodPost && !refused.Swap(true)
				if refuse {
					response.WriteHeader(status)
				}
				return refuse
			})
			w.apply(ingress("returns", "orders"))
			awaitConfig(t, kong, "/returns", "!"+blocked)
			requireAlwaysProtected(t, kong)
		})
	}
}

func TestAnObjectTooLargeForKongHoldsUpNoRevocation(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	kong := kongfake.Start(t, kongfake.Options{MaxBodySize: 20_000})
	w.start("--kong-admin-url=" + kong.URL).AwaitReady(t)
	w.apply(plugin("$shop", "large", "cors", "{origins: ["+strings.Repeat("x", 30_000)+"]}"), service("cart", "large"), ingress("cart", "cart"))
	w.awaitCondition("KongPlugin", "$shop", "large", "Programmed", "False/Invalid")
	w.delete(shopGrant)
	awaitConfig(t, kong, blocked, "!"+keyAuth)
}

func TestAnObjectTooDeepToReadStopsNobodyElse(t *testing.T) {
	w := newWorld(t)
	w.apply(shop, service("cart", "deep"), ingress("cart", "cart"))
	// With the object's own two levels, this is as deep as the API server allows. A list adds two more.
	const depth = 9998
	object := fmt.Sprintf(`{"apiVersion": "configuration.konghq.com/v1", "kind": "KongPlugin", "metadata": {"name": "deep"},
		"plugin": "cors", "config": {"origins": %s%s}}`, strings.Repeat("[", depth), strings.Repeat("]", depth))
	raw := lo.Must(kubernetes.NewForConfig(w.cluster.Config)).RESTClient()
	_, err := raw.Post().AbsPath("/apis/configuration.konghq.com/v1").Namespace(w.expand("$shop")).Resource("kongplugins").Body([]byte(object)).DoRaw(t.Context())
	require.NoError(t, err)

	_, kong := w.startWithFake()
	awaitConfig(t, kong, keyAuth, "/cart", blocked, "!cors")
	Eventually(t, func(t *assert.CollectT) { assert.Contains(t, w.events(t, "$shop"), "KongPlugin/deep InvalidPlugin") })
}
