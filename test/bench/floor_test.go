package bench

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

// floor is Kong's own share of a change: one POST /config, or the bare writes to a database. Its
// translation is ready when the clock starts, and it has no stages, so it lets requests past new plugins.
func floor(t *testing.T, w *workload, g *gateway, p *probe) (prepare func(edit) (send func())) {
	return floorOf(t, w.Entries(), translator.Options{}, g, p)
}

func floorOf(t *testing.T, entries []*store.Entry, options translator.Options, g *gateway, p *probe) (prepare func(edit) (send func())) {
	client, err := adminapi.New(g.AdminURL, adminapi.Options{Timeout: g.patience})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	info, err := client.Inspect(t.Context())
	require.NoError(t, err)
	renderer := new(render.Renderer)
	options.Kong = info.Target
	return func(edit) func() {
		own, err := manifest.Load([]string{"-"}, strings.NewReader(p.manifests()), "probe")
		require.NoError(t, err)
		state := translator.Translate(store.New(slices.Concat(entries, own.Entries)...), options).State
		if g.database {
			return func() {
				_, err := client.WriteDatabase(t.Context(), state, adminapi.WriteOptions{})
				require.NoError(t, err)
			}
		}
		body := renderer.Render(state)
		return func() {
			reply, err := client.PostConfig(t.Context(), body)
			require.NoError(t, err)
			require.True(t, reply.Accepted(), "Kong answered %d", reply.Status)
		}
	}
}
