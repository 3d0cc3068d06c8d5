package pluginschema_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/test/testenv"
)

// shape is as much of a served schema as it takes to make up values.
type shape struct {
	Type       string
	Fields     []map[string]*shape
	Shorthands []map[string]*shape `json:"shorthand_fields"`
	Elements   *shape
	Values     *shape
	OneOf      []any `json:"one_of"`
}

var (
	texts = []any{
		"", "a", "GET", "/a", "/a//b", "a:b", "a.test", "*.a.test", "a*b*", "10.0.0.0/8", "200-299", "http://127.0.0.1/a", "me@a.test", "Host", "é", "return 1",
		"{vault://env/a}",
	}
	numbers  = []any{-1, 0, 0.5, 1, 2, 200, 301, 65536, 1e10}
	anything = slices.Concat(texts[:2], []any{nil, nil, nil, true, false, 1, []any{}, map[string]any{}, []any{"a"}, []any{nil}, map[string]any{"odd": 1}})
)

var (
	// declarative matches Kong's words for the rules that a served schema shows.
	declarative = regexp.MustCompile(`unknown field|expected (an?|one of)\b|required field missing|should be between|length must be|failed conditional`)
	// shorthand matches the bundled plugins' older field names, whose effect a served schema does not show.
	shorthand = regexp.MustCompile(`"(redis_\w+|endpoint|cookie_\w+)":|"name":"acme"`)
)

// mutate returns a value that differs from old in one place, and that mostly has the right type.
func mutate(random *rand.Rand, s *shape, old any) any {
	pick := func(values []any) any { return values[random.IntN(len(values))] }
	members, _ := old.(map[string]any)
	items, _ := old.([]any)
	switch fields := lo.Assign(slices.Concat(s.Fields, s.Shorthands)...); {
	case random.IntN(12) == 0:
		return pick(anything)
	case len(s.OneOf) > 0:
		return pick(s.OneOf)
	case len(fields) > 0:
		name := slices.Sorted(maps.Keys(fields))[random.IntN(len(fields))]
		return lo.Assign(members, map[string]any{name: mutate(random, fields[name], members[name])})
	case s.Values != nil:
		key := lo.Ternary(random.IntN(2) == 0, "a", pick(texts).(string))
		return lo.Assign(members, map[string]any{key: mutate(random, s.Values, members[key])})
	case s.Elements != nil:
		first := lo.FirstOrEmpty(items)
		return []any{mutate(random, s.Elements, first), first}[:1+random.IntN(1+min(len(items), 1))]
	case s.Type == "string":
		return pick(texts)
	case s.Type == "boolean":
		return random.IntN(2) == 0
	}
	return pick(numbers)
}

// A random walk over each plugin's configs, along the edge of what Kong accepts.
func TestAgreesWithKong(t *testing.T) {
	const steps = 80
	kong := testenv.StartKong(t, testenv.KongOptions{})
	read := func(response *http.Response, err error) (int, []byte) {
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode, lo.Must(io.ReadAll(response.Body))
	}
	var enabled struct {
		Plugins []string `json:"enabled_plugins"`
	}
	_, body := read(http.Get(kong.AdminURL + "/plugins/enabled")) //nolint:bodyclose // read does.
	require.NoError(t, json.Unmarshal(body, &enabled))
	require.Greater(t, len(enabled.Plugins), 40)

	var accepted, refused, caught int
	for _, name := range enabled.Plugins {
		_, served := read(http.Get(kong.AdminURL + "/schemas/plugins/" + name)) //nolint:bodyclose // read does.
		schema, err := pluginschema.Parse(served)
		require.NoError(t, err, name)
		known, _ := kongspec.Target{}.Plugin(name)
		known.NoConsumerGroup = schema.Traits().NoConsumerGroup // Open-source Kong has no groups.
		assert.Equal(t, known, schema.Traits(), name)

		var root shape
		require.NoError(t, json.Unmarshal(served, &root))
		random := rand.New(rand.NewPCG(1, uint64(len(name))))
		next := func(config any) any {
			changed, _ := mutate(random, lo.Assign(root.Fields...)["config"], config).(map[string]any)
			return lo.Assign(changed)
		}
		faults := func(config any) []pluginschema.Fault { return schema.Check(lo.Must(json.Marshal(config)), nil) }
		var config any // The last one that Kong accepted.
		for range steps {
			candidate := next(config)
			for i := 0; config == nil && i < 200 && len(faults(candidate)) > 0; i++ {
				// Climb toward a config with all that is required.
				if other := next(candidate); len(faults(other)) < len(faults(candidate)) {
					candidate = other
				}
			}
			plugin := lo.Must(json.Marshal(map[string]any{"name": name, "config": candidate}))
			status, verdict := read(http.Post(kong.AdminURL+"/schemas/plugins/validate", "application/json", bytes.NewReader(plugin))) //nolint:bodyclose // read does.
			switch found := faults(candidate); {
			case status == http.StatusOK:
				assert.Empty(t, found, "Kong accepts %s", plugin)
				accepted, config = accepted+1, candidate
			case len(found) > 0:
				refused, caught = refused+1, caught+1
			default:
				if refused++; !shorthand.Match(plugin) {
					assert.NotRegexp(t, declarative, string(verdict), "only Kong refuses %s", plugin)
				}
			}
		}
	}
	t.Logf("Kong accepted %d configs and refused %d, of which %d were caught", accepted, refused, caught)
	require.Greater(t, accepted, refused/3, "too few valid configs to show a false error")
}
