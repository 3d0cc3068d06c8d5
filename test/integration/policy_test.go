package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePolicyIsWatched(t *testing.T) {
	const flag = "--policy=$platform/policy"
	policy := func(text string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: policy, namespace: $platform}, data: {policy.yaml: %q}}", text)
	}
	w := newWorld(t)
	w.apply(shop, policy("{}"))
	first, kong := w.startWithFake(flag)
	assert.NotContains(t, string(kong.Running()), "request-termination")

	w.apply(policy("require: [{anyOf: [hmac-auth]}]"))
	awaitConfig(t, kong, "request-termination")
	w.apply(policy("requires: []"))
	Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, w.events(t, "$platform"), "ConfigMap/policy InvalidPolicy")
	})
	w.apply(ingress("second", "orders"))
	Eventually(t, func(t *assert.CollectT) { assert.Contains(t, w.events(t, "$shop"), "Ingress/second PluginRequired") })
	first.Stop(t)

	second := w.start(flag, "--kong-admin-url="+kong.URL)
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, second.Log(t), "policy.yaml: line 1:") })
	assert.False(t, second.Ready())

	w.apply(policy("{trusted: [$shop], require: [{anyOf: [hmac-auth]}]}"))
	second.AwaitReady(t)
	Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, string(kong.Running()), "request-termination") })
}
