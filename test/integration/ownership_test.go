package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATypoInHostnameOwnershipTakesNoRouteDown(t *testing.T) {
	const flag = "--hostname-ownership=$platform/owners"
	owners := func(text string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: owners, namespace: $platform}, data: {ownership.yaml: %q}}", text)
	}
	good, typo := owners("$shop: ['*']"), owners("$shop: ['*']\nnew: [*.new.test]")
	w := newWorld(t)
	w.apply(shop, good)
	first, kong := w.startWithFake(flag)

	w.apply(typo)
	Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, w.events(t, "$platform"), "ConfigMap/owners InvalidOwnership")
	})
	w.apply(ingress("second", "orders"))
	awaitConfig(t, kong, `"/second`)
	w.delete(typo)
	Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, first.Log(t), "it does not exist; its last good version stays")
	})
	assert.True(t, first.Ready())
	first.Stop(t)

	w.apply(typo, ingress("third", "orders"))
	second := w.start(flag, "--kong-admin-url="+kong.URL)
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, second.Log(t), "ownership.yaml: line 2: invalid YAML") })
	assert.False(t, second.Ready())
	assert.NotContains(t, string(kong.Running()), `"/third`)

	w.apply(good)
	second.AwaitReady(t)
	awaitConfig(t, kong, `"/third`)
	requireAlwaysProtected(t, kong)
}

func TestPluginsThatMayBeAnotherControllersAreLeftAlone(t *testing.T) {
	broken := func(name string) string { return plugin("$shop", name, "not-installed", "{}") }
	theirs := strings.Replace(plugin("$shop", "theirs", "cors", "{}"),
		"namespace: $shop", "namespace: $shop, annotations: {kubernetes.io/ingress.class: other}", 1)
	require.Contains(t, theirs, "other")
	w := newWorld(t)
	w.apply(shop, plugin("$shop", "unused", "cors", "{}"), broken("unused-broken"), theirs, service("more", "theirs"), ingress("more", "more"))
	controller, _ := w.startWithFake()
	w.awaitCondition("KongPlugin", "$platform", "auth", "Programmed", "True/Programmed")
	assert.Zero(t, controller.Metric(t, "kongrant_error_findings"))

	w.apply(broken("used"), service("last", "used"), ingress("last", "last"))
	w.awaitCondition("KongPlugin", "$shop", "used", "Programmed", "False/Invalid")
	Eventually(t, func(t *assert.CollectT) {
		assert.ElementsMatch(t, []string{"KongPlugin/used InvalidPlugin", "Service/last InvalidPlugin", "Ingress/last InvalidPlugin"}, w.events(t, "$shop"))
	})
	for _, name := range []string{"unused", "unused-broken", "theirs"} {
		assert.Empty(t, w.condition(t, "KongPlugin", "$shop", name, "Programmed"), name)
	}
}
