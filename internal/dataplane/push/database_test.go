package push_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/testenv"
)

func TestDatabase(t *testing.T) {
	kong := testenv.StartKong(t, testenv.KongOptions{Postgres: testenv.StartPostgres(t), Env: map[string]string{
		"KONG_DB_UPDATE_FREQUENCY": "0.1", "KONG_WORKER_STATE_UPDATE_FREQUENCY": "0.1",
	}})
	startBackend(t)
	admin := func(method, endpoint, body string) int {
		status, _ := request(method, kong.AdminURL+endpoint, body)
		return status
	}
	require.Equal(t, http.StatusCreated, admin(http.MethodPost, "/services", `{"name":"theirs","host":"localhost"}`))
	tap, call := newTap(t, kong.AdminURL), caller{t, kong.ProxyURL}
	api := ingress("api", "api", "", "/api")
	c := newController(t, tap.URL, auth, sharedAuth, grant, service("open", ""), service("api", "platform:auth"), api,
		consumer("ann", "", "key-auth", "key: hunter2"), consumer("bob", "", "basic-auth", "username: bob, password: old"),
		plugin("basic", "basic-auth", ""), ingress("basic", "open", "basic", "/basic"))
	sync := func() { c.sync() }

	changes, err := c.node.Preview(t.Context(), c.config())
	require.NoError(t, err)
	assert.Contains(t, changes, adminapi.Change{Action: "create", Kind: "key-auth", Name: "from Secret shop/ann"})
	assert.NotContains(t, fmt.Sprint(changes), "nter2")
	assert.Empty(t, tap.writes())
	assert.True(t, lo.Must(c.node.IsEmpty(t.Context())))

	assert.Zero(t, call.during("/api", "", sync, 401)[200], "a new route")
	call.await("/api", "hunter2", 200)
	assert.False(t, lo.Must(c.node.IsEmpty(t.Context())))
	tap.writes()
	c.connect(tap.URL)
	c.recover()
	c.sync()
	assert.Empty(t, tap.writes(), "a restarted controller finds nothing to change")

	// A new password
	c.put(consumer("bob", "", "basic-auth", "username: bob, password: new"))
	c.sync()
	login := func(password string) int {
		status, _ := request(http.MethodGet, kong.ProxyURL+"/basic", "", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("bob:"+password)))
		return status
	}
	assert.Eventually(t, func() bool { return login("new") == 200 && login("old") == 401 }, patience, patience/1000)

	// Bad plugins, and names and ids that belong to others, beside a revocation
	require.Equal(t, http.StatusCreated, admin(http.MethodPost, "/consumers", `{"username":"cy"}`))
	c.put(consumer("cy", "", "key-auth", "key: c"), consumer("di", "", "key-auth", "key: d"), ingress("a", "open", "patched, minus", "/x"),
		limit("minus", -1), secret("s", "", `list: '["hunter2"]'`),
		plugin("patched", "ip-restriction", "configPatches: [{path: /allow, valueFrom: {secretKeyRef: {name: s, key: list}}}]"))
	c.config()
	diID := *c.result.State.Consumers[3].ID
	require.Equal(t, http.StatusOK, admin(http.MethodPut, "/consumers/"+diID, `{"username":"not-di"}`))
	c.remove(grant)
	var refusals []*rejection.Error
	assert.Zero(t, call.during("/api", "", func() { refusals = c.sync() }, 500)[200], "a revocation")
	assert.Equal(t, []string{"minus", "patched", "cy", "di"}, rejectedNames(refusals...))
	assert.Len(t, refusals, 2)
	assert.NotContains(t, fmt.Sprint(c.result.Findings), "hunter2")
	assert.Equal(t, http.StatusOK, admin(http.MethodGet, "/consumers/not-di", ""))
	assert.Equal(t, http.StatusNotFound, admin(http.MethodGet, "/key-auths/d", ""))

	c.put(grant)
	assert.Zero(t, call.during("/api", "", sync, 401)[200], "a grant's return")

	// A route goes before its plugins, and a service that others use holds nothing up.
	require.Equal(t, http.StatusCreated, admin(http.MethodPost, "/services/"+*c.route("api").Backend.Name+"/routes", `{"name":"theirs","paths":["/t"]}`))
	c.remove(api, consumer("ann", "", "key-auth", "key: hunter2"))
	assert.Zero(t, call.during("/api", "", sync, 404)[200], "a deletion")
	assert.Equal(t, http.StatusNotFound, admin(http.MethodGet, "/consumers/ann", ""))
	assert.Equal(t, http.StatusOK, admin(http.MethodGet, "/services/theirs", ""))
	assert.Equal(t, http.StatusOK, admin(http.MethodGet, "/routes/theirs", ""))
}

// The golden cases have every kind of entity. After each is written over the one before, with no reading
// in between, neither a search for drift nor a new process must find anything to change.
func TestWritingOnlyDifferencesLeavesNoDrift(t *testing.T) {
	kong := startTwoWorkers(t, true, kongspec.TraditionalCompatible)
	writer, reader := newController(t, kong.AdminURL), newController(t, kong.AdminURL)
	inputs := lo.Must(filepath.Glob("../../../test/golden/cases/*/in.yaml"))
	require.NotEmpty(t, inputs)
	writer.options.Schemas = writer.node.Info().Schemas
	for _, input := range inputs {
		objects := store.New(lo.Must(manifest.Load([]string{input}, nil, "default")).Entries...)
		state := translator.Translate(objects, writer.options).State
		for _, upstream := range state.Upstreams {
			if upstream.Healthchecks != nil && upstream.Healthchecks.Active != nil {
				upstream.Targets = nil // Kong would call them.
			}
		}
		_, err := writer.node.WriteDatabase(t.Context(), state, adminapi.WriteOptions{})
		if refusal, refused := errors.AsType[*adminapi.RefusalError](err); refused {
			t.Errorf("%s: %v", input, refusal.Faults)
			continue
		}
		require.NoError(t, err, input)
		writer.node.SearchForDrift()
		var searching, drifted bool
		require.Eventually(t, func() bool {
			searching, drifted, err = writer.node.Drift()
			return !searching
		}, patience, 10*time.Millisecond)
		require.NoError(t, err, input)
		assert.False(t, drifted, input)
		// A new process cannot tell whether a secret that Kong has drawn or hashed is the one that was meant.
		assert.Empty(t, lo.Reject(lo.Must(reader.node.Diff(t.Context(), state)), func(change adminapi.Change, _ int) bool {
			return change.Action == "update" && change.Kind == "oauth2-cred"
		}), input)
	}
}
