package integration

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// database is the Admin API of a Kong with a database.
type database struct {
	t *testing.T
	http.Handler
}

// withDatabases runs a test against stand-ins, and against real Kongs with PostgreSQL.
func withDatabases(t *testing.T, test func(w *world, newDatabase func() database)) {
	t.Parallel()
	t.Run("stand-in", func(t *testing.T) { test(newWorld(t), func() database { return fakeDatabase(t) }) })
	t.Run("real Kong", func(t *testing.T) {
		if os.Getenv("KONG_BIN") == "" {
			t.Skip("KONG_BIN is not set, so there is no real Kong to test against")
		}
		test(newWorld(t), func() database {
			kong := testenv.StartKong(t, testenv.KongOptions{Postgres: testenv.StartPostgres(t), Env: map[string]string{
				"KONG_NGINX_WORKER_PROCESSES": "2", "KONG_DB_UPDATE_FREQUENCY": "0.5", "KONG_WORKER_STATE_UPDATE_FREQUENCY": "0.5",
			}})
			return database{t, httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(kong.AdminURL)))}
		})
	})
}

// fakeDatabase presents the stand-in for Konnect as a Kong.
func fakeDatabase(t *testing.T) database {
	entities := lo.Must(url.Parse(kongfake.StartKonnect(t, "test", "token").URL + "/v2/control-planes/test/core-entities"))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(response http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(response, `{"version": "3.9.3", "configuration": {"database": "postgres"},
			"plugins": {"available_on_server": {"key-auth": {}, "request-termination": {}}}}`)
	})
	mux.Handle("/", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(entities)
		r.Out.Header.Set("Authorization", "Bearer token")
	}})
	return database{t, mux}
}

func (d database) list(collection string) string {
	response := httptest.NewRecorder()
	d.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/"+collection, nil))
	return response.Body.String()
}

// await waits until a collection holds a text, or lacks it if it starts with "!".
func (d database) await(collection, text string) {
	d.t.Helper()
	unwanted, negated := strings.CutPrefix(text, "!")
	Eventually(d.t, func(t *assert.CollectT) {
		assert.Equal(t, !negated, strings.Contains(d.list(collection), unwanted), "%s in %s", text, collection)
	})
}

// adminAddress is one way to a database.
type adminAddress struct {
	url string
	// writes counts the writes of configuration, which leaves out kongrant's own upstreams.
	writes atomic.Int32
	// intercept sees each request first, and reports whether it has answered.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func isConfigurationWrite(request *http.Request) bool {
	return request.Method != http.MethodGet && !strings.HasPrefix(request.URL.Path, "/schemas") && !strings.HasPrefix(request.URL.Path, "/upstreams/kongrant-")
}

func (d database) address() *adminAddress {
	a := &adminAddress{}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if intercept := a.intercept.Load(); intercept != nil && (*intercept)(response, request) {
			return
		}
		if isConfigurationWrite(request) {
			a.writes.Add(1)
		}
		d.ServeHTTP(response, request)
	}))
	d.t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func TestEachDatabaseHasOneWriterAtATime(t *testing.T) {
	withDatabases(t, func(w *world, newDatabase func() database) {
		t, shared, other := w.t, newDatabase(), newDatabase()
		writer, spare := shared.address(), shared.address()
		w.apply(shop)
		controller := w.start(fmt.Sprintf("--kong-admin-url=%s,%s,%s", writer.url, spare.url, other.address().url))
		shared.await("routes", "/orders")
		other.await("routes", "/orders")
		Eventually(t, func(t *assert.CollectT) { assert.Zero(t, controller.Metric(t, "kongrant_gateways_out_of_sync")) })
		if writer.writes.Load() == 0 {
			writer, spare = spare, writer
		}
		assert.Zero(t, spare.writes.Load())
		assert.Zero(t, controller.Metric(t, "kongrant_objects_set_aside"))
		assert.NotContains(t, shared.list("upstreams")+other.list("upstreams"), "kongrant-")

		writer.intercept.Store(new(unavailable))
		w.apply(ingress("returns", "orders"))
		shared.await("routes", "/returns")

		writes := writer.writes.Load()
		writer.intercept.Store(nil)
		Eventually(t, func(t *assert.CollectT) { assert.Zero(t, controller.Metric(t, "kongrant_gateways_out_of_sync")) })
		w.delete(shopGrant)
		shared.await("plugins", "!key-auth")
		other.await("plugins", "!key-auth")
		assert.Equal(t, writes, writer.writes.Load())
	})
}

func TestSyncWritesEachDatabaseOnce(t *testing.T) {
	withDatabases(t, func(w *world, newDatabase func() database) {
		t, shared, other := w.t, newDatabase(), newDatabase()
		broken, writer, spare := shared.address(), shared.address(), shared.address()
		broken.intercept.Store(new(func(response http.ResponseWriter, request *http.Request) bool {
			return isConfigurationWrite(request) && broken.writes.Load() > 0 && unavailable(response, request)
		}))
		spare.intercept.Store(new(func(_ http.ResponseWriter, request *http.Request) bool {
			// Every address is read at the start, but only a comparison lists key sets.
			assert.False(t, isConfigurationWrite(request) || request.URL.Path == "/key-sets", "only one address compares and writes")
			return false
		}))
		input := filepath.Join(t.TempDir(), "shop.yaml")
		require.NoError(t, os.WriteFile(input, []byte(w.expand(shop)), 0o600))
		var stdout, stderr strings.Builder
		status := cli.Run(context.Background(), []string{
			"sync", "-f", input, w.expand("--ingress-class=$class"),
			fmt.Sprintf("--kong-admin-url=%s,%s,%s,%s", broken.url, other.address().url, writer.url, spare.url),
		}, nil, &stdout, &stderr)
		require.Zero(t, status, stderr.String())
		assert.Contains(t, stderr.String(), broken.url)
		assert.Contains(t, stdout.String(), writer.url+": synced\n")
		assert.Contains(t, stdout.String(), spare.url+": up to date\n")
		assert.Contains(t, shared.list("routes"), "/orders")
		assert.Contains(t, other.list("routes"), "/orders")
	})
}
