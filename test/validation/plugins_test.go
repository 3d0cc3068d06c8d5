package validation

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/pkg/kongrant"
)

// shape is as much of a served schema as it takes to make up values.
type shape struct {
	Type       string
	Fields     []map[string]*shape
	Shorthands []map[string]*shape `json:"shorthand_fields"`
	Elements   *shape
	Values     *shape
	OneOf      []any `json:"one_of"`
	IsRegex    bool  `json:"is_regex"`
}

var (
	texts = []string{
		"", "a", "GET", "/a", "/a//b", "a:b", "a.test", "*.a.test", "a*b*", "10.0.0.0/8", "200-299", "http://127.0.0.1/a", "me@a.test", "Host", "é", "return 1",
		"{vault://env/a}",
	}
	numbers  = []any{-1, 0, 0.5, 1, 2, 200, 301, 65536, 1e10}
	anything = []any{"", "a", nil, nil, nil, true, false, 1, []any{}, object{}, []any{"a"}, []any{nil}, object{"odd": 1}}
)

var (
	// declarative matches Kong's words for the rules that a served schema shows.
	declarative = regexp.MustCompile(`unknown field|expected (an?|one of)\b|required field missing|should be between|length must be|failed conditional`)
	// shorthand matches the bundled plugins' older field names, whose effect a served schema does not show.
	shorthand = regexp.MustCompile(`"(redis_\w+|endpoint|cookie_\w+)":|"name":"acme"`)
)

// mutate returns a value that differs from old in one place, and that mostly has the right type.
func (g generator) mutate(s *shape, old any) any {
	members, _ := old.(object)
	items, _ := old.([]any)
	switch fields := lo.Assign(slices.Concat(s.Fields, s.Shorthands)...); {
	case g.oneIn(12):
		return pick(g, anything...)
	case len(s.OneOf) > 0:
		return pick(g, s.OneOf...)
	case len(fields) > 0:
		name := pick(g, slices.Sorted(maps.Keys(fields))...)
		return lo.Assign(members, object{name: g.mutate(fields[name], members[name])})
	case s.Values != nil:
		key := pick(g, "a", pick(g, texts...))
		return lo.Assign(members, object{key: g.mutate(s.Values, members[key])})
	case s.Elements != nil:
		first := lo.FirstOrEmpty(items)
		return []any{g.mutate(s.Elements, first), first}[:1+g.IntN(1+min(len(items), 1))]
	case s.IsRegex:
		return g.regex()
	case s.Type == "string":
		return pick(g, pick(g, texts...), pick(g, texts...), pick(g, g.text(), g.host(), g.path(), g.address()+g.word("/8 /33 /024"), g.spoil("http://a.test")))
	case s.Type == "boolean":
		return g.oneIn(2)
	}
	return pick(g, numbers...)
}

// servedPlugin is one type of plugin, with Kong's schema as we read it and as the generator does.
type servedPlugin struct {
	name   string
	schema *pluginschema.Schema
	config *shape
}

func servedPlugins(t *testing.T, kong realKong) []servedPlugin {
	var enabled struct {
		Plugins []string `json:"enabled_plugins"`
	}
	_, body := kong.call(t, http.MethodGet, "/plugins/enabled", nil)
	require.NoError(t, json.Unmarshal(body, &enabled))
	require.Greater(t, len(enabled.Plugins), 40)
	slices.Sort(enabled.Plugins)
	return lo.Map(enabled.Plugins, func(name string, _ int) servedPlugin {
		_, served := kong.call(t, http.MethodGet, "/schemas/plugins/"+name, nil)
		schema, err := pluginschema.Parse(served)
		require.NoError(t, err, name)
		var root shape
		require.NoError(t, json.Unmarshal(served, &root))
		return servedPlugin{name, schema, lo.Assign(root.Fields...)["config"]}
	})
}

func (p servedPlugin) faults(config any) []pluginschema.Fault {
	return p.schema.Check(lo.Must(json.Marshal(config)), nil)
}

// next changes the last config that Kong accepted. Without one, it climbs toward all that is required.
func (p servedPlugin) next(g generator, accepted object) object {
	step := func(config object) object {
		changed, _ := g.mutate(p.config, config).(object)
		return lo.Assign(changed)
	}
	candidate := step(accepted)
	for i := 0; accepted == nil && i < 200 && len(p.faults(candidate)) > 0; i++ {
		if other := step(candidate); len(p.faults(other)) < len(p.faults(candidate)) {
			candidate = other
		}
	}
	return candidate
}

// A random walk over each plugin's configs, along the edge of what Kong accepts.
func TestPluginConfigsGetKongsVerdict(t *testing.T) {
	const steps = 80
	kong := startKong(t, kongrant.TraditionalCompatible)
	plugins := servedPlugins(t, kong)
	bundled, _ := pluginschema.Bundled()
	for _, plugin := range plugins {
		known, _ := kongspec.Target{}.Plugin(plugin.name)
		known.NoConsumerGroup = plugin.schema.Traits().NoConsumerGroup // Open-source Kong has no groups.
		assert.Equal(t, known, plugin.schema.Traits(), plugin.name)
	}
	eachSeed(t, func(t *testing.T, g generator) {
		var routes []object
		var refused, caught int
		for _, plugin := range plugins {
			var accepted object
			for range steps {
				candidate := plugin.next(g, accepted)
				entity := object{"name": plugin.name, "config": candidate}
				if len(plugin.faults(candidate)) == 0 && bundled[plugin.name] != nil {
					assert.Empty(t, bundled[plugin.name].Check(lo.Must(json.Marshal(candidate)), nil), "only the bundled fields refuse %s", shown(entity))
				}
				switch verdict, found := kong.validate(t, "plugins", entity), plugin.faults(candidate); {
				case verdict == nil:
					if len(found) > 0 {
						// An older name of a session's field replaces the newer, so Kong overlooks a fault in that.
						assert.True(t, plugin.name == "session" && shorthand.MatchString(shown(entity)), "only we refuse %s: %v", shown(entity), found)
						continue
					}
					accepted = candidate
					// These two call out of their own accord. The others wait for a request, which never comes.
					if plugin.name != "acme" && plugin.name != "opentelemetry" {
						routes = append(routes, object{"paths": []string{"/"}, "plugins": []object{entity}})
					}
				case len(found) > 0:
					refused++
					caught++
				default:
					if refused++; !shorthand.MatchString(shown(entity)) {
						assert.NotRegexp(t, declarative, verdict.Error(), "only Kong refuses %s", shown(entity))
					}
				}
			}
		}
		t.Logf("Kong accepted %d configs and refused %d, of which %d were caught", len(routes), refused, caught)
		require.Greater(t, len(routes), refused/3, "too few valid configs to show a false error")
		require.NoError(t, kong.load(t, lo.Must(json.Marshal(object{"_format_version": "3.0", "routes": routes}))))
	})
}
