package validation

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/test/testenv"
)

var update = flag.Bool("update", false, "rewrite the fields of the bundled plugins from the running Kong")

// TestBundledFieldsAreKongs is also the generator of the file that it checks.
func TestBundledFieldsAreKongs(t *testing.T) {
	const path = "../../internal/pluginschema/bundled.json"
	// Only a Kong with a database offers the choices that need one, such as the rate limits' policy cluster.
	kong := realKong{testenv.StartKong(t, testenv.KongOptions{Postgres: testenv.StartPostgres(t)})}
	var root struct {
		Version string
		Plugins struct {
			Available object `json:"available_on_server"`
		}
	}
	_, body := kong.call(t, http.MethodGet, "/", nil)
	require.NoError(t, json.Unmarshal(body, &root))
	if _, version := pluginschema.Bundled(); !*update && version != root.Version {
		t.Skipf("the bundled fields are those of Kong %s, and this is %s", version, root.Version)
	}
	lines := lo.Map(slices.Sorted(maps.Keys(root.Plugins.Available)), func(name string, _ int) string {
		var served object
		_, body := kong.call(t, http.MethodGet, "/schemas/plugins/"+name, nil)
		require.NoError(t, json.Unmarshal(body, &served))
		// Only config is checked.
		served["fields"] = lo.Filter(served["fields"].([]any), func(field any, _ int) bool { return lo.HasKey(field.(object), "config") })
		return fmt.Sprintf("%q:%s", name, lo.Must(json.Marshal(factsOf(served))))
	})
	text := fmt.Sprintf(`{"version":%d,"kongVersion":%q,"edition":"community","plugins":{`+"\n%s\n}}\n",
		pluginschema.FormatVersion, root.Version, strings.Join(lines, ",\n"))
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	require.Equal(t, text, string(lo.Must(os.ReadFile(path))), "run make plugin-fields")
}

// factsOf keeps of a served field its type, default, choices and range, and those of its parts.
// It drops Kong's descriptions, messages and patterns.
func factsOf(field object) object {
	facts := lo.PickByKeys(field, []string{
		"type", "required", "nilable", "auto", "referenceable", "default", "one_of", "between", "gt", "len_eq", "len_min", "len_max", "uuid",
	})
	// Kong lists some choices in another order at each start.
	if choices, given := field["one_of"].([]any); given {
		slices.SortFunc(choices, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	// Kong makes up the default of a secret when it starts.
	if _, isText := field["default"].(string); isText && field["referenceable"] == true {
		delete(facts, "default")
		facts["auto"] = true
	}
	for _, key := range []string{"elements", "keys", "values"} {
		if part, given := field[key].(object); given {
			facts[key] = factsOf(part)
		}
	}
	for _, key := range []string{"fields", "shorthand_fields"} {
		if members, given := field[key].([]any); given {
			facts[key] = lo.Map(members, func(member any, _ int) map[string]object {
				return lo.MapValues(member.(object), func(part any, _ string) object { return factsOf(part.(object)) })
			})
		}
	}
	if deprecation, _ := field["deprecation"].(object); deprecation["replaced_with"] != nil {
		replacements := lo.Map(deprecation["replaced_with"].([]any), func(r any, _ int) object { return object{"path": r.(object)["path"]} })
		facts["deprecation"] = object{"replaced_with": replacements}
	}
	checks, _ := field["entity_checks"].([]any)
	checks = lo.Filter(checks, func(check any, _ int) bool {
		return len(lo.PickByKeys(check.(object), []string{"at_least_one_of", "only_one_of", "mutually_required", "mutually_exclusive"})) > 0
	})
	if len(checks) > 0 {
		facts["entity_checks"] = checks
	}
	return facts
}
