package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/test/testenv"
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

// asOwner runs a command that must succeed on the whole cluster, and returns its output.
func (w *world) asOwner(command string) string {
	w.t.Helper()
	var stdout, stderr strings.Builder
	args := strings.Fields(w.expand(command + " --cluster --ingress-class $class --gateway-api-controller-name test/$class"))
	args = append(args, "--kubeconfig", w.cluster.KubeconfigPath)
	require.LessOrEqual(w.t, cli.Run(w.t.Context(), args, nil, &stdout, &stderr), 1, stderr.String())
	return stdout.String()
}

func TestAdoptKeepsAClustersTraffic(t *testing.T) {
	w := worldIn(t, testenv.StartCluster(t, testenv.ClusterOptions{}))
	w.apply(shop, consumer("alice", ""), credential("alice", "secret-of-alice"),
		plugin("$shop", "script", "pre-function", "{access: [return]}"), service("cart", "script"), ingress("cart", "cart"))
	today := w.asOwner("translate --trusted-namespaces=*")
	require.Contains(t, today, "secret-of-alice")
	require.NotEqual(t, today, w.asOwner("translate"))

	adoption := w.asOwner("adopt --policy $platform/policy")
	assert.Contains(t, adoption, w.expand(`- "$shop"`))
	assert.Contains(t, adoption, w.expand("namespace: $partners"))
	assert.NotContains(t, adoption, "secret-of-alice")
	w.apply(adoption)
	assert.Equal(t, today, w.asOwner("translate --policy $platform/policy"))
}

func TestAPolicyThatNamesNoNamespaceOfTheCluster(t *testing.T) {
	const flag = " --policy=$platform/policy"
	policy := `{apiVersion: v1, kind: ConfigMap, metadata: {name: policy, namespace: $platform},
	  data: {policy.yaml: "{trusted: [$platform], namespaces: {'*': {maxRoutes: 9}, $partners: {maxRoutes: 99}}}"}}`
	w := newWorld(t)
	w.apply(shop, policy)
	said := w.asOwner("check" + flag)
	assert.Contains(t, said, w.expand("names namespace $partners, which does not exist"))
	assert.Equal(t, 1, strings.Count(said, "InvalidPolicy"), said)

	_, said = w.developer()("check"+flag, "")
	assert.NotContains(t, said, "does not exist", "a developer cannot list namespaces")
	var files strings.Builder
	input := strings.NewReader(w.expand(policy, "{apiVersion: v1, kind: Namespace, metadata: {name: $platform}}"))
	require.Zero(t, cli.Run(t.Context(), strings.Fields(w.expand("check -f -"+flag)), input, &files, &files), files.String())
	assert.NotContains(t, files.String(), "InvalidPolicy", "files are not the whole cluster")

	w.apply(credential("alice", "key"))
	assert.NotContains(t, w.asOwner("check"+flag), "InvalidPolicy")
}
