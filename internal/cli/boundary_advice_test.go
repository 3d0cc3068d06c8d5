package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const manyTeams = " -f ../../examples/many-teams"

func policyFile(t *testing.T, policy string) string {
	t.Helper()
	return " --policy kong/policy -f " +
		inFile(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: policy, namespace: kong}, data: {policy.yaml: '"+policy+"'}}")
}

func TestExplainSaysWhereConsumersAreAdmitted(t *testing.T) {
	requireRun(t, "explain referencegrant/shop/partners"+manyTeams, 0, "Route shop.test/", "namespace partners (ReferenceGrant shop/partners)")
	requireRun(t, "explain kongconsumer/lab/intern"+manyTeams, 0, "admitted to: Ingress lab/api.", "refused on routes of Ingress blog/api, Ingress shop/api")
}

func TestExplainSaysThatAnACLRefuses(t *testing.T) {
	explain := func(config string) string {
		return run(t, "explain ingress/shop/api --consumer shop/ed -f -", plugin("shop/auth", "key-auth")+plugin("shop/acl", "acl, config: "+config)+
			service("shop/api", "auth, acl")+ingress("shop/api", "", "shop.test")+keyHolder("shop", "ed")).stdout
	}
	require.Contains(t, explain("{allow: [vip]}"), "is in no group that KongPlugin shop/acl allows, and gets 403")
	require.Contains(t, explain("{deny: [staff]}"), "is in a group that KongPlugin shop/acl denies, and gets 403")
	require.NotContains(t, explain("{allow: [staff]}"), "403")
}

func TestNoAdviceRestsOnWhatAnErrorLeavesOut(t *testing.T) {
	for reason, input := range map[string]string{
		"InvalidPolicy":    policyFile(t, "trustd: [platform]"),
		"HostnameNotOwned": " -f " + inFile(t, service("kong/api", "")+ingress("kong/solver", "", "shop.test/challenge")),
	} {
		got := requireRun(t, "check"+manyTeams+input, 1, reason)
		require.NotRegexp(t, "UnusedGrant|NotAdmitted", got.stdout)
	}
}

func TestGrantSaysWhyAnAdmissionIsOfNoUse(t *testing.T) {
	requireRun(t, "grant --admit lab:ingress/shop/api"+manyTeams, 2, "Service shop/api declares the authentication", "lab:Service/shop/api")
	got := requireRun(t, "grant --admit lba:service/shop/api"+manyTeams, 0, "The input has no consumer in namespace lba")
	require.NotContains(t, got.stdout, "# For")
}

func TestPluginRequiredSaysWhyAnExemptionDoesNotApply(t *testing.T) {
	check := "check" + policyFile(t, "require: [{anyOf: [key-auth], except: [{paths: [/healthz]}]}]") + " -f "
	prefix := service("shop/api", "") + ingress("shop/api", "", "shop.test/healthz")
	stripped := strings.NewReplacer("Prefix", "Exact", "annotations: {", "annotations: {konghq.com/strip-path: 'true', ").Replace(prefix)
	for objects, want := range map[string]string{
		prefix: "does not apply: the route matches longer paths too",
		strings.Replace(prefix, "Prefix", "ImplementationSpecific", 1): "does not apply: the route matches longer paths too",
		stripped: "does not apply: the route strips",
		strings.Replace(prefix, "healthz", "other", 1): "can add to require[0].except",
	} {
		requireRun(t, check+inFile(t, objects), 1, "PluginRequired", want)
	}
}

func TestAdoptSaysWhatTrustLifts(t *testing.T) {
	objects := plugin("shop/lua", "pre-function") + shopApp("lua")
	requireRun(t, "adopt --policy kong/policy -f "+inFile(t, objects), 0, "lifts the policy's require and budgets", "do not call each other", "trusted:")
}
