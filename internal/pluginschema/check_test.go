package pluginschema_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/pluginschema"
)

var quota = lo.Must(pluginschema.Parse(lo.Must(os.ReadFile("testdata/quota.json"))))

func messages(schema *pluginschema.Schema, config string, secretPaths ...string) string {
	faults := schema.Check(lo.Must(yaml.YAMLToJSON([]byte("{"+config+"}"))), secretPaths)
	return strings.Join(lo.Map(faults, func(f pluginschema.Fault, _ int) string { return f.Message }), "; ")
}

func TestCheck(t *testing.T) {
	for config, want := range map[string]string{
		`minute: 5, hour: null, extra: [1], note: text`:        "",
		`minute: 5, tags: [a-b, c, c], tiers: [], store: {}`:   "",
		`minute: 5, store: {password: "{vault://env/secret}"}`: "",
		`minute: 5, policy: remote, store_host: db`:            "",
		`per_minute: 5`: "",

		``:                             "at least one of config.minute, config.hour must be set",
		`minutes: 5`:                   "config.minutes is not a field of this plugin (did you mean minute?)",
		`minute: "5", hour: 0`:         "config.minute must be a number, not a string; config.hour must be between 1 and +Inf",
		`minute: 0`:                    "config.minute must be greater than 0",
		`minute: 5, policy: null`:      "config.policy must not be null",
		`minute: 5, policy: near`:      `config.policy must be one of "local", "remote"`,
		`minute: 5, policy: remote`:    "config.store.host is required, given the value of config.policy",
		`minute: 5, store_host: 1`:     "config.store_host must be a string, not a number",
		`store_host: db`:               "at least one of config.minute, config.hour must be set",
		`minute: 5, note: ""`:          "config.note must not be empty",
		`minute: 5, id: x, path: /a//`: "config.id must be a UUID; config.path is invalid: no empty segments",
		`minute: 5, tags: [a, B]`:      "config.tags[1] must match the Lua pattern ^[%l-]+$",
		`minute: 5, tags: [a, b, c]`:   "config.tags must have a length of at most 2",
		`minute: 5, store: {user: u}`:  "all or none of config.store.user, config.store.password must be set",
		`minute: 5, note: /, path: /`:  "the values of config.note, config.path must differ",
		`hour: 5, tags: [a]`:           "config.hour cannot be set together with config.tiers, config.tags",

		`minute: 5, tiers: {gold: {}, excessive: {limit: 1.5}}`: "the key of config.tiers[excessive] must have a length of at most 8; " +
			"config.tiers[excessive].limit must be a whole number; config.tiers[gold].limit is required",
		`minute: 5, note: a, id: 00000000-0000-4000-8000-00000000000A`: "at most one of config.note, config.id may be set",
		`minute: 5, policy: "{vault://env/policy}"`:                    `config.policy must be one of "local", "remote"`,
	} {
		assert.Equal(t, want, messages(quota, config), config)
	}
}

func TestNothingFromASecretIsQuoted(t *testing.T) {
	const config = `minuet: hunter2, policy: hunter2, tiers: {hunter2: {hunter2: 1, limit: 1}}`
	require.Equal(t, `config.* is not a field of this plugin; config.policy must be one of "local", "remote"; config.tiers[*].* is not a field of this plugin`,
		messages(quota, config, ""))
	require.Equal(t, `config.minuet is not a field of this plugin (did you mean minute?); config.policy must be one of "local", "remote"; `+
		`config.tiers[*].* is not a field of this plugin`, messages(quota, config, "/policy", "/tiers"))
}

func TestLuaPatterns(t *testing.T) {
	for _, c := range []struct{ pattern, matching, other string }{
		{`^%u+$`, "GET", "GET\n"},
		{`^[^*]*%*?[^*]*$`, "a*b", "*a*"},
		{`^(%d-)%.[]a-c%-]$`, "12.]", "12.d"},
		{`^a|b{2}$`, "a|b{2}", "bb"},
		{`^*a^$b`, "*a^$b", "ab"},
		{`^..$`, "é", "éé"},
		{`^%S%W$`, "a ", "ab"},
	} {
		schema, err := pluginschema.Parse([]byte(`{"fields": [{"config": {"type": "record", "fields": [{"a": {"type": "string", "match": "` + c.pattern + `"}}]}}]}`))
		require.NoError(t, err)
		assert.Empty(t, messages(schema, "a: "+string(lo.Must(json.Marshal(c.matching)))), c.pattern)
		assert.Contains(t, messages(schema, "a: "+string(lo.Must(json.Marshal(c.other)))), "must match", c.pattern)
	}
}

func TestCatalog(t *testing.T) {
	catalog, err := pluginschema.ReadCatalog([]byte(`{"version": 1, "edition": "community", "plugins": {"odd": {"fields": 1}, "quota": ` +
		string(lo.Must(os.ReadFile("testdata/quota.json"))) + "}}"))
	require.NoError(t, err)
	require.Equal(t, map[string]kongspec.PluginTraits{"odd": {}, "quota": {NoConsumer: true, HTTPOnly: true}}, pluginschema.ParseAll(catalog.Plugins).Traits())

	for text, want := range map[string]string{
		`version: 1`:                         "not JSON",
		`{"version": "3.9.3"}`:               "not written by",
		`{"version": 2, "plugins": []}`:      "it has version 2",
		`{"version": 1}`:                     "no field plugins",
		`{"version": 1, "plugins": {"a":1}}`: "its edition",
	} {
		_, err := pluginschema.ReadCatalog([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}
