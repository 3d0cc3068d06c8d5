package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConfigOfBundledPluginsIsCheckedWithoutAKong(t *testing.T) {
	for _, c := range []struct{ flags, plugin, want string }{
		{"", "rate-limiting\nconfig:\n  minute: 5\n  minuet: 5", "<stdin>:7: warning SuspectConfig: KongPlugin default/a\n  config.minuet is not a field"},
		{"", "rate-limiting\nconfig: {minute: '5'}", "config.minute must be a number, not a string"},
		{"", "rate-limiting\nconfig: {minute: 5, policy: reddis}", `config.policy must be one of "cluster", "local", "redis"`},
		{"", "rate-limiting\nconfig: {policy: local}", "at least one of config.second"},
		{"", "request-termination\nconfig: {status_code: 5000}", "config.status_code must be between 100 and 599"},
		{"", "rate-limting", "did you mean rate-limiting?"},
		{" --trusted-namespaces=*", "rate-limiting\nconfig: {minute: 5, policy: redis, redis_host: redis, redis_password: '{vault://env/a}'}", "No findings."},
		{"", "opa\nconfig: {opa_host: opa}", "No findings."},
		{" --kong-edition=enterprise", "key-auth\nconfig: {identity_realms: []}", "No findings."},
	} {
		got := run(t, "check -f -"+c.flags, "apiVersion: configuration.konghq.com/v1\nkind: KongPlugin\nmetadata: {name: a}\nplugin: "+c.plugin)
		assert.Contains(t, got.stdout, c.want)
		assert.Contains(t, got.stderr, "give --schemas")
		assert.Zero(t, got.status, "another Kong may accept %s", c.plugin)
	}
}

// Files do not say which object a change adds, and a pull request shows only the findings in its own lines.
func TestAWarningAboutSharingLandsOnTheNewObject(t *testing.T) {
	const team = `---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: api, namespace: %[1]s, creationTimestamp: %[2]s}, spec: {ingressClassName: kong,
  rules: [{host: api.test, http: {paths: [{path: /%[1]s, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}}]}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: %[1]s, credentials: [acl],
  metadata: {name: app, namespace: %[1]s, creationTimestamp: %[2]s, annotations: {kubernetes.io/ingress.class: kong}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: acl, namespace: %[1]s, labels: {konghq.com/credential: acl}}, stringData: {group: staff}}
`
	for age, onBoth := range map[string]bool{"null": true, `"2020-01-01T00:00:00Z"`: false} {
		got := run(t, "check --trusted-namespaces=* -f -", fmt.Sprintf(team, "blog", "null")+fmt.Sprintf(team, "shop", age))
		for _, finding := range []string{"SharedHost: Ingress ", "SharedACLGroup: KongConsumer "} {
			assert.Contains(t, got.stdout, finding+"blog/")
			assert.Equal(t, onBoth, strings.Contains(got.stdout, finding+"shop/"), got.stdout)
		}
	}
}

func TestAMisspeltPluginGetsTheNameThatIsGranted(t *testing.T) {
	for written, hint := range map[string]string{
		"platform:auht": "did you mean platform:auth?", "platform:fre": "did you mean platform:free?", "platfrom:auth": "did you mean platform:auth?",
		"free": "did you mean platform:free?", "platform:gold": "add a ReferenceGrant in namespace platform",
	} {
		service := "{apiVersion: v1, kind: Service, metadata: {name: new, namespace: shop, annotations: {konghq.com/plugins: '" + written + "'}}}"
		assert.Contains(t, run(t, "check -f ../../examples/many-teams -f -", service).stdout, "hint: "+hint, written)
	}
}
