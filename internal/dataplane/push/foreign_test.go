package push_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"

	"github.com/blang/semver/v4"
	"github.com/kong/go-database-reconciler/pkg/diff"
	"github.com/kong/go-database-reconciler/pkg/dump"
	"github.com/kong/go-database-reconciler/pkg/file"
	"github.com/kong/go-database-reconciler/pkg/state"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// newKonnectController returns a controller for a stand-in that stores entities one by one.
func newKonnectController(t *testing.T, adminURL string, documents ...string) *controller {
	node := push.NewNode(lo.Must(adminapi.NewKonnect("test", adminURL+"/v2/control-planes/test/core-entities", "token", adminapi.Options{})))
	t.Cleanup(node.Close)
	c := &controller{T: t, node: node, objects: store.New()}
	c.options.Kong = lo.Must(node.Inspect(t.Context())).Target
	c.put(documents...)
	return c
}

func TestAnotherOwnersMTLSCredentialStays(t *testing.T) {
	konnect := kongfake.StartKonnect(t, "test", "token")
	c := newKonnectController(t, konnect.URL, consumer("ann", "", "mtls-auth", "subject_name: ours"))
	c.sync()
	require.Len(t, konnect.Entities("mtls-auths"), 1)
	konnect.Put("mtls-auths", kongfake.Entity{"id": "theirs", "subject_name": "theirs", "consumer": kongfake.Entity{"id": *c.result.State.Consumers[0].ID}})

	c.put(consumer("ann", "", "key-auth", "key: k"))
	c.sync()
	assert.Equal(t, []any{"theirs"}, lo.Map(konnect.Entities("mtls-auths"), func(e kongfake.Entity, _ int) any { return e["subject_name"] }))
}

// deckSync does what `deck node sync` does with a file.
func deckSync(t *testing.T, adminURL, text string) {
	path := filepath.Join(t.TempDir(), "kong.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	content, client := lo.Must(file.GetContentFromFiles([]string{path}, false)), lo.Must(kong.NewClient(&adminURL, nil))
	selection := dump.Config{SelectorTags: lo.FromPtr(content.Info).SelectorTags}
	current := lo.Must(state.Get(lo.Must(dump.Get(t.Context(), client, selection))))
	target := lo.Must(file.Get(t.Context(), content, file.RenderConfig{CurrentState: current, KongVersion: semver.MustParse("3.9.3")}, selection, client))
	syncer := lo.Must(diff.NewSyncer(diff.SyncerOpts{CurrentState: current, TargetState: lo.Must(state.Get(target)), KongClient: client}))
	_, errs, _ := syncer.Solve(t.Context(), 1, false, true)
	require.Empty(t, errs)
}

func TestDeckFileLeavesOthersEntitiesAlone(t *testing.T) {
	adminURL := testenv.StartKong(t, testenv.KongOptions{Postgres: testenv.StartPostgres(t)}).AdminURL
	status, _ := request(http.MethodPost, adminURL+"/services", `{"name":"theirs","host":"localhost"}`)
	require.Equal(t, http.StatusCreated, status)
	c := newController(t, adminURL, auth, service("api", "auth"), ingress("api", "api", "", "/api"), consumer("ann", "", "key-auth", "key: a"))
	config := c.config()
	var text strings.Builder
	require.NoError(t, render.WriteDeck(&text, c.result.State, []string{adminapi.DefaultFilterTag}))
	deckSync(t, adminURL, text.String())

	status, _ = request(http.MethodGet, adminURL+"/services/theirs", "")
	assert.Equal(t, http.StatusOK, status)
	changes, err := c.node.Preview(t.Context(), config)
	require.NoError(t, err)
	assert.Empty(t, changes, "a controller takes the entities for its own")
}
