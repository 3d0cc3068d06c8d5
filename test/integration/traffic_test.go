package integration

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/testenv"
)

func TestGrantRevokeAndRestoreAsCallersOfARealKongSeeThem(t *testing.T) {
	for name, database := range map[string]bool{"DB-less": false, "PostgreSQL": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			var options testenv.KongOptions
			if database && testenv.KongBin() != "" {
				options.Postgres, options.Env = testenv.StartPostgres(t), map[string]string{"KONG_WORKER_STATE_UPDATE_FREQUENCY": "1", "KONG_DB_UPDATE_FREQUENCY": "1"}
			}
			grantRevokeAndRestore(w, testenv.StartKong(t, options))
		})
	}
}

func grantRevokeAndRestore(w *world, kong *testenv.Kong) {
	t := w.t
	var unprotected atomic.Int32
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/open" && request.Header.Get("X-Consumer-Username") == "" {
			unprotected.Add(1)
		}
	}))
	defer backend.Close()
	port := backend.Listener.Addr().(*net.TCPAddr).Port
	expect := func(path, key string, want int) {
		t.Helper()
		Eventually(t, func(t *assert.CollectT) {
			status, _, err := Get(kong.ProxyURL+path, "apikey", key)
			require.NoError(t, err)
			assert.Equal(t, want, status, "%s with key %q", path, key)
		})
	}
	// An anonymous caller keeps trying from before the routes exist until the end.
	ctx, stop := context.WithCancel(t.Context())
	var prober sync.WaitGroup
	prober.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			_, _, _ = Get(fmt.Sprint(kong.ProxyURL, "/orders/", i))
			time.Sleep(5 * time.Millisecond)
		}
	})
	defer prober.Wait()
	defer stop()

	w.start("--kong-admin-url=" + kong.AdminURL).AwaitReady(t)
	expect("/orders", "", http.StatusNotFound)
	w.apply(plugin("$platform", "auth", "key-auth", "{}"), plugin("$platform", "tier", "rate-limiting", "{year: 1, policy: local}"),
		shopGrant, partnersGrant, credential("acme", "acme-key"), credential("other", "other-key"), consumer("acme", "$platform:tier"), consumer("other", ""),
		serviceOnPort("orders", "$platform:auth", port), ingress("orders", "orders"))
	granted := func() {
		t.Helper()
		expect("/orders", "", http.StatusUnauthorized)
		expect("/orders", "acme-key", http.StatusTooManyRequests)
		expect("/orders", "other-key", http.StatusOK)
	}
	granted()

	w.delete(partnersGrant)
	w.apply(serviceOnPort("open", "", port), ingress("open", "open"))
	expect("/open", "", http.StatusOK)
	expect("/orders", "acme-key", http.StatusForbidden)

	w.delete(shopGrant)
	expect("/orders", "", http.StatusInternalServerError)
	expect("/orders", "other-key", http.StatusInternalServerError)
	expect("/open", "", http.StatusOK)

	w.apply(shopGrant, partnersGrant)
	granted()

	kong.Restart(t)
	granted()
	assert.Zero(t, unprotected.Load(), "anonymous requests that reached the backend")
}
