package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// keyHolder is a consumer with a key, in the ACL group staff.
func keyHolder(namespace, name string) string {
	return strings.NewReplacer("$NS", namespace, "$NAME", name).Replace(`---
{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: $NAME, credentials: [key, group],
  metadata: {name: $NAME, namespace: $NS, annotations: {kubernetes.io/ingress.class: kong}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: $NS, labels: {konghq.com/credential: key-auth}}, stringData: {key: $NAME}}
---
{apiVersion: v1, kind: Secret, metadata: {name: group, namespace: $NS, labels: {konghq.com/credential: acl}}, stringData: {group: staff}}
`)
}

func TestAGrantToAnACLIsAnAdmission(t *testing.T) {
	before := inFile(t, plugin("shop/auth", "key-auth")+plugin("shop/staff", "acl, config: {allow: [staff]}")+service("shop/api", "auth")+
		ingress("shop/api", "staff", "shop.test")+keyHolder("blog", "ed"))
	toAuth := inFile(t, run(t, "grant --admit blog:kongplugin/shop/auth -f "+before, "").stdout)
	input := " -f " + before + " -f " + toAuth
	require.Contains(t, run(t, "explain ingress/shop/api --consumer blog/ed"+input, "").stdout, "of namespace blog to KongPlugin shop/staff.")
	require.Contains(t, run(t, "check"+input, "").stdout, "--admit blog:KongPlugin/shop/staff")

	toACL := inFile(t, run(t, "grant --admit blog:kongplugin/shop/staff"+input, "").stdout)
	require.Equal(t, []string{"!shop opened route"}, changesOf(t, run(t, "diff -o json --from "+before+" --from "+toAuth+" -f "+toACL, "")))
	require.Equal(t, "No findings.\n", run(t, "check -f "+toACL+input, "").stdout)
}

func TestAdoptAdmitsTheCallersOfARouteOnASharedHost(t *testing.T) {
	got := run(t, "adopt --policy kong/policy -f -", service("blog/api", "")+ingress("blog/api", "", "shared.test")+keyHolder("blog", "ed")+
		plugin("shop/auth", "key-auth")+service("shop/api", "auth")+ingress("shop/api", "", "shared.test/shop"))
	require.Zero(t, got.status, got.stderr)
	require.NotContains(t, got.stdout, "It changes no route")
	requireInOrder(t, got.stdout, "kind: Ingress")
	requireInOrder(t, got.stdout, "kind: KongConsumer namespace: blog", "name: auth")
}

func TestAPolicyCannotBeSlippedPast(t *testing.T) {
	check := func(policy string) string {
		return run(t, "check --policy kong/policy -f -", plugin("shop/auth", "key-auth, config: {run_on_preflight: false}")+service("shop/api", "auth")+
			ingress("shop/api", "", "shop.test")+
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: policy, namespace: kong}, data: {policy.yaml: '"+policy+"'}}").stdout
	}
	require.Contains(t, check("require: [{anyOf: [key-auth]}]"), "PluginRequired")
	require.Contains(t, check("namespaces: {shop: {refusePlugins: [aws_lambda]}}"), "misspelt type of plugin (did you mean aws-lambda?)")
	require.NotContains(t, check("namespaces: {shop: {refusePlugins: [aws-lambda, opa, our-own]}}"), "error")
}
