package admission

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

func settingsMap(id, ownership, policy string) string {
	return object("v1", "ConfigMap", id, "", fmt.Sprintf("data: {ownership.yaml: %q, policy.yaml: %q}", ownership, policy))
}

func clusterUnder(t *testing.T, policy string, documents ...string) Cluster {
	name := types.NamespacedName{Namespace: "kong", Name: "settings"}
	options := translator.Options{HostnameOwnership: name, Policy: name}
	objects := store.New(load(t, append(documents, settingsMap("kong/settings", "shop: ['*']", policy))...)...)
	return Cluster{Objects: objects, Result: translator.Translate(objects, options), Options: options}
}

func TestMalformedSettingsAreDenied(t *testing.T) {
	cluster := clusterUnder(t, "{}")
	for document, want := range map[string]string{
		settingsMap("kong/settings", "{}", "trusted: []\nrequires: []"): `InvalidPolicy: policy.yaml: line 2: "requires" is not a field`,
		settingsMap("kong/settings", "shop: a.test", "{}"):              "InvalidOwnership: ownership.yaml: line 1:",
		object("v1", "ConfigMap", "kong/settings", "", ""):              "it has no readable key policy.yaml",
	} {
		response := apply(t, cluster, document)
		require.False(t, response.Allowed, document)
		assert.Contains(t, response.Result.Message, want)
	}
	assert.True(t, apply(t, cluster, settingsMap("kong/settings", "{}", "trusted: [shop]")).Allowed)
	assert.True(t, apply(t, cluster, settingsMap("other/settings", "[", "[")).Allowed)
}

func TestReviewsFollowThePolicy(t *testing.T) {
	const (
		policy = "{trusted: [platform], require: [{anyOf: [key-auth]}], namespaces: {shop: {refusePlugins: [cors]}}}"
		global = `{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, plugin: key-auth,
  metadata: {name: auth, labels: {global: "true"}, annotations: {kubernetes.io/ingress.class: kong}}}`
	)
	cluster := clusterUnder(t, policy, service("shop/api", ""))
	ofType := func(id, pluginType string) string {
		return object("configuration.konghq.com/v1", "KongPlugin", id, "", "plugin: "+pluginType)
	}
	assert.False(t, apply(t, cluster, ofType("shop/a", "cors")).Allowed)
	assert.False(t, apply(t, cluster, ofType("shop/a", "pre-function")).Allowed)
	assert.True(t, apply(t, cluster, ofType("platform/a", "pre-function")).Allowed)

	route := object("networking.k8s.io/v1", "Ingress", "shop/app", "",
		"spec: {ingressClassName: kong, defaultBackend: {service: {name: api, port: {number: 80}}}}")
	assert.Contains(t, fmt.Sprint(apply(t, cluster, route).Warnings), "PluginRequired")
	assert.Empty(t, apply(t, clusterUnder(t, policy, service("shop/api", ""), global), route).Warnings)
}
