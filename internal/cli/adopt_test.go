package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const adoptFlags = " -f - --policy kong/policy"

func teamRoute(namespace, host, path, plugins string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: api, namespace: %[1]s, annotations: {konghq.com/plugins: %[4]q}},
  spec: {ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: api, namespace: %[1]s}, spec: {ingressClassName: kong,
  rules: [{host: %[2]s, http: {paths: [{path: %[3]s, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}}]}}
---
`, namespace, host, path, plugins)
}

func teamPlugin(namespace, name, rest string) string {
	return fmt.Sprintf("{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: %s, namespace: %s}, plugin: %s}\n---\n",
		name, namespace, rest)
}

func teamConsumer(namespace, group string) string {
	return fmt.Sprintf(`{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: %[1]s, credentials: [key, group],
  metadata: {name: app, namespace: %[1]s, annotations: {kubernetes.io/ingress.class: kong}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: %[1]s, labels: {konghq.com/credential: key-auth}}, stringData: {key: hidden-%[1]s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: group, namespace: %[1]s, labels: {konghq.com/credential: acl}}, stringData: {group: %[2]s}}
---
`, namespace, group)
}

// adopted returns the command's output, having checked that the boundary then adds and takes nothing.
func adopted(t *testing.T, input string) string {
	t.Helper()
	got := run(t, "adopt"+adoptFlags, input)
	require.Zero(t, got.status, got.stderr)
	assert.NotContains(t, got.stdout, "hidden")
	today := run(t, "translate -f - --trusted-namespaces=*", input)
	assert.Equal(t, today.stdout, run(t, "translate"+adoptFlags, input+"\n---\n"+got.stdout).stdout)
	return got.stdout
}

func TestAdoptKeepsTrafficWithTheLeast(t *testing.T) {
	output := adopted(t, teamRoute("shop", "shop.test", "/", "auth, staff")+teamPlugin("shop", "auth", "key-auth")+
		teamPlugin("shop", "staff", "acl, config: {allow: [staff]}")+teamConsumer("partners", "staff")+
		teamRoute("web", "shop.test", "/web", "limit")+teamPlugin("web", "limit", `rate-limiting, config: {redis: {password: "{vault://team/redis}"}}`)+
		teamPlugin("web", "unused", "pre-function")+
		teamRoute("lab", "lab.test", "/", "script")+teamPlugin("lab", "script", "pre-function")+
		teamRoute("typo", "typo.test", "/", "shop:auth"))
	assert.Contains(t, output, `
    trusted:
      # KongPlugin script, without trust: plugin pre-function runs Lua in Kong; only a trusted namespace may do that
      - "lab"
    namespaces:
      "web":
        vaults:
          # KongPlugin limit reads it
          - team
`)
	assert.Equal(t, 2, strings.Count(output, "kind: ReferenceGrant"), output)
	assert.NotContains(t, output, "typo", "what is denied today stays so")
}

func TestAdoptAdmitsNobodyWhomAnACLKeepsOutToday(t *testing.T) {
	input := teamRoute("shop", "shop.test", "/", "auth, staff") + teamPlugin("shop", "auth", "key-auth") +
		teamPlugin("shop", "staff", "acl, config: {allow: [staff]}") + teamConsumer("lab", "interns")
	assert.True(t, strings.HasSuffix(adopted(t, input), "policy.yaml: |\n    {}\n"))
}

func TestAdoptStaysReadableForAHundredTeams(t *testing.T) {
	var input strings.Builder
	for i := range 100 {
		team := fmt.Sprint("team-", i)
		input.WriteString(teamRoute(team, team+".test", "/", "auth") + teamPlugin(team, "auth", "key-auth") + teamConsumer(team, "staff"))
	}
	assert.Less(t, strings.Count(adopted(t, input.String()), "\n"), 250)
}

func TestAdoptRestoresTheBoundaryGoldens(t *testing.T) {
	for _, name := range []string{"boundary-the-gateway-itself", "matches-taken"} {
		input, err := os.ReadFile(filepath.Join("../../test/golden/cases", name, "in.yaml"))
		require.NoError(t, err)
		adopted(t, string(input))
	}
}

func TestAdoptReplacesNoPolicy(t *testing.T) {
	got := run(t, "adopt"+adoptFlags, "{apiVersion: v1, kind: ConfigMap, metadata: {name: policy, namespace: kong}, data: {policy.yaml: '{}'}}")
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "ConfigMap kong/policy exists")
	assert.Contains(t, run(t, "adopt -f -", teamPlugin("shop", "auth", "key-auth")).stderr, "give --policy")
}

func TestAdoptGrantsTheServiceThatAPluginProxiesTo(t *testing.T) {
	output := adopted(t, teamRoute("shop", "shop.test", "/", "model")+
		teamPlugin("shop", "model", "ai-proxy, config: {model: {options: {upstream_url: 'http://llm.models.svc/v1'}}}"))
	assert.Contains(t, output, "namespace: models")
	assert.NotContains(t, output, "trusted:")
}
