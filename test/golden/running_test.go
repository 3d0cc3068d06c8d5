package golden

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/testenv"
)

// Kong fills in defaults and returns entities in a form of its own, none of which is a change.
func TestDiffFindsNoChangeInAKongThatRunsTheGolden(t *testing.T) {
	community := lo.Filter(cases(t), func(c goldenCase, _ int) bool {
		return c.flag("kong-edition", "community") == "community" && c.flag("schemas", "") == ""
	})
	for flavor, list := range lo.GroupBy(community, func(c goldenCase) string { return c.flag("router-flavor", "traditional_compatible") }) {
		t.Run(flavor, func(t *testing.T) {
			kong := testenv.StartKong(t, testenv.KongOptions{RouterFlavor: flavor})
			for _, c := range list {
				t.Run(c.name, func(t *testing.T) {
					require.NoError(t, kong.PostConfig(t.Context(), c.read(t, "kong.json")))
					assert.Equal(t, "No change in effect.\n", string(c.run(t, "diff", "--kong-admin-url", kong.AdminURL)))
				})
			}
		})
	}
}
