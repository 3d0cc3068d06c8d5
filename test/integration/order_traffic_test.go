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

func TestALaggingWatchNeitherLeaksNorFailsARequestOfARealKong(t *testing.T) {
	w := newWorld(t)
	kong := testenv.StartKong(t, testenv.KongOptions{Env: map[string]string{"KONG_NGINX_WORKER_PROCESSES": "2"}})
	var leaked, failed, served atomic.Int32
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if request.Header.Get("X-Consumer-Username") == "" {
			leaked.Add(1)
		}
	}))
	defer backend.Close()
	app := func(name, plugins string) string {
		return serviceOnPort(name, plugins, backend.Listener.Addr().(*net.TCPAddr).Port)
	}
	awaitStatus := func(path string, want int) {
		t.Helper()
		Eventually(t, func(t *assert.CollectT) {
			status, _, _ := Get(kong.ProxyURL + path)
			assert.Equal(t, want, status, path)
		})
	}
	w.apply(append(acme, app("old", "auth"), ingress("moving", "old"), app("hidden", ""))...)
	proxy := w.newProxy()
	w.start("--kong-admin-url="+kong.AdminURL, "--apiserver-host="+proxy.URL).AwaitReady(t)
	awaitStatus("/moving", http.StatusUnauthorized)

	ctx, stop := context.WithTimeout(t.Context(), 3*Patience)
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	callers.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			_, _, _ = Get(kong.ProxyURL + "/hidden")
			if status, _, _ := Get(kong.ProxyURL+"/moving", "apikey", "k1"); status == http.StatusOK {
				served.Add(1)
			} else {
				failed.Add(1)
			}
		}
	})

	proxy.Delay(watchOf("services"))
	w.apply(app("hidden", "auth"), ingress("hidden", "hidden"))
	awaitStatus("/hidden", http.StatusUnauthorized)
	for i := range 3 {
		name := fmt.Sprint("new-", i)
		w.apply(app(name, "auth"), ingress("moving", name))
		Eventually(t, func(t *assert.CollectT) {
			_, routes, err := Get(kong.AdminURL + w.expand("/services/$shop."+name+".http/routes"))
			require.NoError(t, err)
			assert.Contains(t, routes, "/moving")
		})
	}
	assert.Zero(t, leaked.Load(), "anonymous requests that reached the backend")
	assert.Zero(t, failed.Load(), "requests that failed while their route moved")
	assert.Positive(t, served.Load())
}
