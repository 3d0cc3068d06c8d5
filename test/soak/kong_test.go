package soak

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// These are the readiness probe's settings in deploy/base/kong.yaml.
const (
	probePeriod      = 5 * time.Second
	successThreshold = 3
)

// kongNode is a real Kong, or without KONG_BIN the stand-in, behind a proxy that notes what it accepts.
type kongNode struct {
	adminURL, proxyURL, statusURL string
	restartProcess                func()
	running                       atomic.Pointer[string]
	// epoch is odd from when Kong is stopped until its readiness probe has passed.
	epoch atomic.Int64
}

func startKong(t *testing.T) *kongNode {
	k := &kongNode{}
	k.running.Store(new("{}"))
	if testenv.KongBin() == "" {
		t.Log("KONG_BIN is not set, so no requests are sent")
		fake := kongfake.Start(t, kongfake.Options{})
		k.adminURL, k.restartProcess = fake.URL, fake.Restart
	} else {
		kong := testenv.StartKong(t, testenv.KongOptions{Env: map[string]string{"KONG_NGINX_WORKER_PROCESSES": "2"}})
		k.adminURL, k.proxyURL, k.statusURL = kong.AdminURL, kong.ProxyURL, kong.StatusURL
		k.restartProcess = func() { kong.Restart(t) }
	}
	target := lo.Must(url.Parse(k.adminURL))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // A cut-off body is one that Kong will refuse.
		request.Body = io.NopCloser(bytes.NewReader(body))
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ErrorLog = log.New(io.Discard, "", 0)
		proxy.ModifyResponse = func(response *http.Response) error {
			if request.URL.Path == "/config" && response.StatusCode == http.StatusCreated {
				k.running.Store(new(string(body)))
			}
			return nil
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	k.adminURL = server.URL
	return k
}

// awaitFreshTranslation waits until Kong runs what the command makes of the cluster.
func (k *kongNode) awaitFreshTranslation(t *testing.T, cluster *testenv.Cluster) {
	t.Helper()
	var fresh, findings bytes.Buffer
	status := cli.Run(t.Context(), []string{"translate", "--cluster", "--kubeconfig", cluster.KubeconfigPath}, nil, &fresh, &findings)
	require.LessOrEqual(t, status, 1, "%s", &findings)
	integration.Eventually(t, func(t *assert.CollectT) { assert.JSONEq(t, fresh.String(), *k.running.Load()) })
}

// restart replaces Kong, as a rollout replaces a pod, and returns when a kubelet would call it ready.
func (k *kongNode) restart(t *testing.T) {
	t.Helper()
	k.epoch.Add(1)
	defer k.epoch.Add(1)
	k.restartProcess()
	if k.statusURL == "" {
		return
	}
	// The first probe comes at the worst moment: as soon as it can pass.
	integration.Eventually(t, func(t *assert.CollectT) {
		status, _, _ := integration.Get(k.statusURL + "/status/ready")
		assert.Equal(t, http.StatusOK, status)
	})
	time.Sleep((successThreshold - 1) * probePeriod)
}
