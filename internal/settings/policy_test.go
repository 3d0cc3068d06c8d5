package settings_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/settings"
)

func TestAMalformedPolicyNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                            "it is empty; write {}",
		"[a]":                                  "line 1: a map is expected",
		"trusted: []\nrequired: []":            `line 2: "required" is not a field here; there are namespaces, require, trusted`,
		"trusted: []\ntrusted: [a]":            "line 2: trusted is given twice",
		"trusted: a":                           "line 1: a list is expected",
		"trusted:\n- team-*":                   `line 2: "team-*" is not the name of a namespace`,
		"namespaces:\n  *: {}":                 "put quotes around a name that starts with *",
		"namespaces:\n  a:\n  maxRoutes: 1":    "line 2: a has no value",
		"namespaces:\n  Shop: {}":              `line 2: "Shop" is not the name of a namespace`,
		"namespaces:\n  a: {maxRoutes: -1}":    `line 2: "-1" is not a whole number`,
		"namespaces:\n  a: {maxRoutes: [1]}":   `line 2: "" is not a whole number`,
		"namespaces:\n  a: {vaults: ['*']}":    `line 2: "*" is not the prefix of a vault`,
		"require:\n- anyOf: []":                "line 2: a requirement needs anyOf",
		"require:\n- anyOf: ['key-auth, jwt']": "is not a type of plugin",
		"{}\n---\n{}":                          "a second document starts",

		"require:\n- anyOf: [jwt]\n  except: [{}]":               "line 3: an exemption needs namespaces, hosts or paths",
		"require:\n- anyOf: [jwt]\n  except: [{path: /a}]":       `line 3: "path" is not a field here`,
		"require:\n- anyOf: [jwt]\n  except: [{paths: [/a*]}]":   `line 3: "/a*" is not a path`,
		"require:\n- anyOf: [jwt]\n  except: [{hosts: [a/b.c]}]": `line 3: "a/b.c" is not a hostname`,
	} {
		_, err := settings.ParsePolicy([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestANamespaceOverridesTheOthersFieldByField(t *testing.T) {
	policy, err := settings.ParsePolicy([]byte("\ufeff---\r\nnamespaces:\r\n  shop: &big {maxRoutes: 9, refusePlugins: []}\r\n  blog: *big\r\n" +
		"  '*': {maxRoutes: 1, maxConsumers: 0, refusePlugins: [cors]}\r\n"))
	require.NoError(t, err)
	assert.Equal(t, settings.Limits{MaxRoutes: new(9), MaxConsumers: new(0), RefusePlugins: []string{}}, policy.LimitsOf("blog"))
	assert.Equal(t, settings.Limits{MaxRoutes: new(1), MaxConsumers: new(0), RefusePlugins: []string{"cors"}}, policy.LimitsOf("lab"))
}
