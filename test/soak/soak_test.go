// Package soak runs the controller through a long series of changes and restarts: `make soak`.
package soak

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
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

var (
	duration = flag.Duration("duration", 0, "how long the changes go on")
	seed     = flag.Uint64("seed", 1, "seed of the changes")
	restarts = flag.Int("restarts", 0, "how often the API server restarts while only keys change")
)

const (
	changeInterval  = 100 * time.Millisecond
	requestInterval = 5 * time.Millisecond
	// rounds cuts the run into parts, between which Kong or the API server restarts.
	rounds = 8
)

func TestSoak(t *testing.T) {
	if *duration == 0 {
		t.Skip("run with make soak")
	}
	cluster, backend, gateway := testenv.StartCluster(t, testenv.ClusterOptions{}), startBackend(t), startGateway(t)
	all := lo.Times(tenants, func(number int) tenant { return tenant{number, backend.port} })
	for _, n := range all {
		cluster.Apply(t, n.everything())
	}
	controller := integration.StartController(t, cluster, "--kong-admin-url="+gateway.adminURL).AwaitReady(t)
	stopRequests := gateway.sendRequests(t)

	random, changes := rand.New(rand.NewPCG(*seed, 0)), 0
	var goroutines, memory []float64
	for round := range rounds {
		for end, ticks := time.Now().Add(*duration/rounds), time.Tick(changeInterval); time.Now().Before(end); <-ticks {
			all[random.IntN(tenants)].change(t, cluster, random)
			changes++
		}
		goroutines = append(goroutines, controller.Metric(t, "go_goroutines"))
		memory = append(memory, controller.Metric(t, "process_resident_memory_bytes")/(1<<20))
		if round%2 == 0 {
			gateway.restart()
		} else {
			cluster.RestartAPIServer(t)
		}
	}
	for _, n := range all {
		cluster.Apply(t, n.forgetHistory())
	}

	gateway.awaitFreshTranslation(t, cluster)
	requests := stopRequests()

	t.Logf("%d changes; %d requests, of which %d reached the backend; goroutines %v; resident MiB %.0f",
		changes, requests, backend.served.Load(), goroutines, memory)
	assert.Zero(t, backend.anonymous.Load(), "anonymous requests reached the backend")
	assert.Equal(t, requests > 0, backend.served.Load() > 0, "requests with a key must get through, or the check above shows nothing")
	require.Positive(t, goroutines[0]*memory[0], "the controller does not report its goroutines and memory")
	// Both swing with restarts and collections; a leak would raise their least values.
	assert.LessOrEqual(t, lo.Min(goroutines[rounds/2:]), lo.Max(goroutines[:2])+5, "goroutines grow")
	assert.LessOrEqual(t, lo.Min(memory[rounds/2:]), lo.Max(memory[:2])*1.1, "memory grows")
}

type backend struct {
	port              string
	served, anonymous atomic.Int64
}

func startBackend(t *testing.T) *backend {
	b := &backend{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if b.served.Add(1); request.Header.Get("apikey") == "" {
			b.anonymous.Add(1)
		}
	}))
	t.Cleanup(server.Close)
	b.port = lo.Must(url.Parse(server.URL)).Port()
	return b
}

// gateway is a real Kong, or without KONG_BIN the stand-in, behind a proxy that notes what it accepts.
type gateway struct {
	adminURL, proxyURL string
	restart            func()
	running            atomic.Pointer[string]
}

func startGateway(t *testing.T) *gateway {
	g := &gateway{}
	g.running.Store(new("{}"))
	if testenv.KongBin() == "" {
		t.Log("KONG_BIN is not set, so no requests are sent")
		fake := kongfake.Start(t, kongfake.Options{})
		g.adminURL, g.restart = fake.URL, fake.Restart
	} else {
		kong := testenv.StartKong(t, testenv.KongOptions{})
		g.adminURL, g.proxyURL, g.restart = kong.AdminURL, kong.ProxyURL, func() { kong.Restart(t) }
	}
	target := lo.Must(url.Parse(g.adminURL))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // A cut-off body is one that Kong will refuse.
		request.Body = io.NopCloser(bytes.NewReader(body))
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ErrorLog = log.New(io.Discard, "", 0)
		proxy.ModifyResponse = func(response *http.Response) error {
			if request.URL.Path == "/config" && response.StatusCode == http.StatusCreated {
				g.running.Store(new(string(body)))
			}
			return nil
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	g.adminURL = server.URL
	return g
}

// awaitFreshTranslation waits until the gateway runs what the command makes of the cluster.
func (g *gateway) awaitFreshTranslation(t *testing.T, cluster *testenv.Cluster) {
	t.Helper()
	var fresh, findings bytes.Buffer
	status := cli.Run(t.Context(), []string{"translate", "--cluster", "--kubeconfig", cluster.KubeconfigPath}, nil, &fresh, &findings)
	require.LessOrEqual(t, status, 1, "%s", &findings)
	integration.Eventually(t, func(t *assert.CollectT) { assert.JSONEq(t, fresh.String(), *g.running.Load()) })
}

// sendRequests tries every route, mostly without a key, until it is told to stop.
func (g *gateway) sendRequests(t *testing.T) (stop func() (sent int)) {
	ctx, cancel := context.WithCancel(t.Context())
	var sender sync.WaitGroup
	sent := 0
	sender.Go(func() {
		random := rand.New(rand.NewPCG(*seed, 1))
		for ticks := time.Tick(requestInterval); g.proxyURL != "" && ctx.Err() == nil; <-ticks {
			namespace := tenant{number: random.IntN(tenants)}.namespace()
			request := lo.Must(http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint(g.proxyURL, "/r", random.IntN(routesPerTenant)), nil))
			request.Host = namespace + ".test"
			if random.IntN(10) == 0 {
				request.Header.Set("apikey", namespace+"-0")
			}
			// It fails while Kong restarts.
			if response, err := http.DefaultClient.Do(request); err == nil {
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
				sent++
			}
		}
	})
	return func() int {
		cancel()
		sender.Wait()
		return sent
	}
}
