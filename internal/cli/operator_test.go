package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/testenv"
)

func TestRequestsFollowBindingsAndStayOutOfOthersUpstreams(t *testing.T) {
	t.Parallel()
	kong := testenv.StartKong(t, testenv.KongOptions{Hosts: []string{"pay.test"}})
	port := func(name string) string {
		backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			host, _, _ := strings.Cut(r.Host, ":")
			fmt.Fprint(w, name, " as ", host, r.Header.Get("X-Tier")) //nolint:gosec // Only the test reads it.
		}))
		t.Cleanup(backend.Close)
		return backend.URL[strings.LastIndex(backend.URL, ":")+1:]
	}
	manifests := strings.NewReplacer("$shop", port("shop"), "$rival", port("rival")).Replace(string(lo.Must(os.ReadFile("testdata/operator/traffic.yaml"))))
	got := run(t, "sync -f - --allow-errors --trusted-namespaces=rival --kong-admin-url="+kong.AdminURL, manifests)
	require.Contains(t, got.stdout, "synced", got.stderr)
	for _, c := range []struct {
		path, key string
		status    int
		body      string
	}{
		{"/pay", "", http.StatusUnauthorized, "No API key"},
		{"/pay", "key-1", http.StatusOK, "shop as pay.testgold"},
		{"/refund", "key-1", http.StatusOK, "shop as pay.test$"},
		{"/rival", "", http.StatusOK, "rival as 127.0.0.1"},
		{"/borrowed", "", http.StatusInternalServerError, "not available"},
	} {
		integration.Eventually(t, func(t *assert.CollectT) {
			status, body, err := integration.Get(kong.ProxyURL+c.path, "apikey", c.key)
			require.NoError(t, err)
			assert.Equal(t, c.status, status, c.path)
			assert.Regexp(t, c.body, body)
		})
	}
}

func TestADatabaseTakesOperatorKinds(t *testing.T) {
	t.Parallel()
	kong := testenv.StartKong(t, testenv.KongOptions{Postgres: testenv.StartPostgres(t), Env: map[string]string{
		"KONG_DB_UPDATE_FREQUENCY": "0.1", "KONG_WORKER_STATE_UPDATE_FREQUENCY": "0.1",
	}})
	// Each case replaces the one before it.
	for _, name := range []string{"certificates", "upstreams", "names", "credentials", "fields", "routes"} {
		line := "sync --allow-errors --kong-admin-url=" + kong.AdminURL + " -f ../../test/golden/cases/operator-" + name + "/in.yaml"
		got := run(t, line, "")
		require.Contains(t, got.stdout, "synced", "%s: %s", name, got.stderr)
		require.NotContains(t, got.stderr, "RejectedByKong", name)
		again := run(t, line, "").stdout
		assert.Equal(t, kong.AdminURL+": up to date\n", again, name)
	}
}
