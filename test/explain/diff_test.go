package explain

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
)

// TestDiffMissesNoLoss takes objects out of random clusters, and holds diff, which looks only at the
// callers that can differ, against the chain of every consumer on every route.
func TestDiffMissesNoLoss(t *testing.T) {
	losses := 0
	seeds.Each(t, 40, func(t *testing.T, seed uint64) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), backendPort: "80", marks: map[string]string{}}
		g.cluster(seed)
		set, err := manifest.Load([]string{"-"}, strings.NewReader(g.String()), "default")
		require.NoError(t, err)
		options := translator.Options{Offline: true, SkipUnresolved: seed%2 == 0}
		whole := translator.Translate(store.New(set.Entries...), options)
		require.Empty(t, diff.Compare(whole, translator.Translate(store.New(set.Entries...), options), "", nil))
		for range 10 {
			gone := lo.Times(3, func(int) *store.Entry { return pick(g.Rand, set.Entries...) })
			part := translator.Translate(store.New(lo.Without(set.Entries, gone...)...), options)
			losses += requireLossesReported(t, whole, part) + requireLossesReported(t, part, whole)
		}
	})
	require.Greater(t, losses, 100)
}

func requireLossesReported(t *testing.T, before, after *translator.Result) (losses int) {
	t.Helper()
	changes := diff.Compare(before, after, "", nil)
	old, now := effect.Of(before).Gateway(store.Ref{}), effect.Of(after).Gateway(store.Ref{})
	routes := lo.KeyBy(after.State.Routes, effect.Describe)
	callers := lo.KeyBy(after.State.Consumers, func(consumer *kongstate.Consumer) store.Ref { return consumer.Source.Ref })
	for _, route := range before.State.Routes {
		twin := routes[effect.Describe(route)]
		if twin == nil || twin.PriorityCopy || !route.Proxies() || !twin.Proxies() {
			continue
		}
		for _, consumer := range append([]*kongstate.Consumer{nil}, before.State.Consumers...) {
			var same *kongstate.Consumer
			if consumer != nil {
				if same = callers[consumer.Source.Ref]; same == nil {
					continue
				}
			}
			kept := now.ChainFor(now.Chain(twin), twin, same)
			for _, pluginType := range old.ChainFor(old.Chain(route), route, consumer).Types() {
				if !kongspec.Protects(pluginType) || kept.Of(pluginType) != nil {
					continue
				}
				losses++
				require.True(t, slices.ContainsFunc(changes, func(c *diff.Change) bool {
					// With its authentication, a route loses the callers' own plugins too.
					about := c.Subject == pluginType || consumer != nil && kongspec.Authenticates(c.Subject)
					return c.ProtectionLost && about && (len(c.Routes) == 0 || slices.Contains(c.Routes, effect.Describe(twin)))
				}), "%s on %s for %+v", pluginType, *route.Name, lo.FromPtr(consumer).Source)
			}
		}
	}
	return losses
}
