package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/pkg/findings"
)

var owned = translator.Options{HostnameOwnership: types.NamespacedName{Namespace: "shop", Name: "owners"}}

func owners(text string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: owners}, data: {ownership.yaml: %q}}", text)
}

func TestFaultyOwnershipKeepsTheLastGoodVersion(t *testing.T) {
	const good = "blog: [blog.test]\nshop: [api.test]\n"
	apps := strings.Join([]string{limitedApp("api"), limitedApp("blog"), limitPlugin("one", "{minute: 5}")}, "\n---\n")
	for cause, configMap := range map[string]string{
		"line 3: invalid YAML: did not find expected alphabetic or numeric character; put": owners(good + "new: [*.new.test]\nlast: []"),
		"line 4: invalid YAML: unknown anchor":                                             owners(good + "new:\n- *new\nlast: []"),
		"line 3: invalid YAML":                                                             owners(good + "  new: [new.test]\nlast: []"),
		`line 4: "https://new.test", listed for new`:                                       owners(good + "new:\n- https://new.test"),
		"line 3: namespace new needs a list":                                               owners(good + "new: new.test"),
		`line 3: mapping key "shop" already defined`:                                       owners(good + "shop: [new.test]"),
		"line 3: a second document":                                                        owners(good + "---\nnew: [new.test]"),
		"line 1: it is not a map":                                                          owners("- api.test"),
		"it is empty":                                                                      owners("# nothing\n"),
		"it has no readable key ownership.yaml":                                            strings.Replace(owners(good), "ownership.yaml", "ownership.yml", 1),
		"it does not exist":                                                                "",
	} {
		t.Run(cause, func(t *testing.T) {
			first := translateYAML(t, owned, apps, configMap)
			require.ErrorIs(t, first.Check(), stage.ErrNoSettings)
			assert.ErrorContains(t, first.Check(), cause)
			assert.Empty(t, first.State.Routes)
			assert.Equal(t, "owners", namesWith(first, findings.InvalidOwnership))
			assert.Empty(t, namesWith(first, findings.HostnameNotOwned))

			options := owned
			options.Accepted = translateYAML(t, owned, apps, owners(good)).Memory
			for range 2 {
				later := translateYAML(t, options, apps, configMap)
				require.NoError(t, later.Check())
				assert.Equal(t, []string{"api"}, serving(later))
				assert.Equal(t, "owners", namesWith(later, findings.InvalidOwnership))
				options.Accepted = later.Memory
			}
		})
	}
}

func TestOwnershipAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string][]string{
		"---\nshop: [api.test]\n---\n":              {"api"},
		"\ufeffshop:\r\n  - API.test\r\nidle:\r\n":  {"api"},
		"blog: &all ['*.test']\nshop: *all":         {"api"},
		"<<: {shop: [&one api.test]}\nblog: [*one]": {"api"},
		"{}": nil,
	} {
		result := translateYAML(t, owned, limitedApp("api"), limitPlugin("one", "{minute: 5}"), owners(text))
		require.NoError(t, result.Check(), text)
		assert.ElementsMatch(t, want, serving(result), text)
	}
}
