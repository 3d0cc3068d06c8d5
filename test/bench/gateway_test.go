package bench

import (
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/kongrant/kongrant/test/testenv"
)

// mode is a way to run Kong.
type mode struct {
	database bool
	settings map[string]string
	// cycle is the longest period of a timer, in Kong or in the peer, on which a change waits.
	cycle time.Duration
}

var allModes = map[string]mode{
	"dbless":   {cycle: 3 * time.Second},
	"database": {database: true, cycle: 5 * time.Second},
	"database-short": {database: true, cycle: 3 * time.Second, settings: map[string]string{
		"KONG_DB_UPDATE_FREQUENCY": "0.25", "KONG_WORKER_STATE_UPDATE_FREQUENCY": "0.25",
	}},
}

const workerCount, connectionsPerWorker = 2, 25

// gateway is a real Kong, with connections to each of its workers.
type gateway struct {
	*testenv.Kong
	mode
	// workers is keyed by process id.
	workers  map[int][]*http.Client
	patience time.Duration
}

// requireIsolation keeps requests off any real network, and has those for the fleet's pods refused at once.
func requireIsolation(t *testing.T) {
	t.Helper()
	names := lo.FilterMap(lo.Must(net.Interfaces()), func(i net.Interface, _ int) (string, bool) { return i.Name, i.Flags&net.FlagUp != 0 })
	require.ElementsMatch(t, []string{"lo", "pods"}, names, "the test must run under test/conformance/isolate, as make bench does")
	output, err := exec.Command("ip", "route", "replace", "local", "198.18.0.0/15", "dev", "lo").CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func startGateway(t *testing.T, m mode, patience time.Duration) *gateway {
	t.Helper()
	proxy, admin := testenv.FreeAddr(t), testenv.FreeAddr(t)
	options := testenv.KongOptions{Env: lo.Assign(m.settings, map[string]string{
		// As in Kong's defaults, so that new connections are spread over the workers.
		"KONG_PROXY_LISTEN": proxy + " reuseport", "KONG_ADMIN_LISTEN": admin + " reuseport",
		"KONG_NGINX_WORKER_PROCESSES": strconv.Itoa(workerCount), "KONG_PROXY_ACCESS_LOG": "off", "KONG_LMDB_MAP_SIZE": "4096m",
		"KONG_NGINX_ADMIN_CLIENT_MAX_BODY_SIZE": "0", "KONG_NGINX_ADMIN_CLIENT_BODY_BUFFER_SIZE": "128m",
		// Every answer names its worker, and a connection stays with that worker.
		"KONG_NGINX_PROXY_ADD_HEADER":        "X-Worker $pid always",
		"KONG_NGINX_HTTP_KEEPALIVE_REQUESTS": "100000000", "KONG_NGINX_HTTP_KEEPALIVE_TIMEOUT": "1h", "KONG_NGINX_HTTP_KEEPALIVE_TIME": "24h",
	})}
	if m.database {
		options.Postgres = testenv.StartPostgres(t)
	}
	g := &gateway{Kong: testenv.StartKong(t, options), mode: m, workers: map[int][]*http.Client{}, patience: patience}
	g.ProxyURL, g.AdminURL = "http://"+proxy, "http://"+admin
	g.connect(t)
	return g
}

// connect opens a connection to each worker.
func (g *gateway) connect(t *testing.T) {
	t.Helper()
	for attempt, kept := 0, 0; kept < workerCount*connectionsPerWorker; attempt++ {
		require.Less(t, attempt, 2000, "some worker of Kong takes no connection")
		client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: 1}, Timeout: g.patience}
		got, err := g.send(client, request{host: probeHost, path: "/"})
		require.NoError(t, err)
		if len(g.workers[got.worker]) < connectionsPerWorker {
			g.workers[got.worker], kept = append(g.workers[got.worker], client), kept+1
			t.Cleanup(client.CloseIdleConnections)
		} else {
			client.CloseIdleConnections()
		}
	}
	g.awaitRest(t)
}

type request struct{ host, path, key string }

type answer struct {
	status, worker int
	body           string
}

func (g *gateway) send(client *http.Client, r request) (answer, error) {
	outgoing := lo.Must(http.NewRequest(http.MethodGet, g.ProxyURL+r.path, nil))
	if outgoing.Host = r.host; r.key != "" {
		outgoing.Header.Set("Apikey", r.key)
	}
	response, err := client.Do(outgoing)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{}, err
	}
	worker, err := strconv.Atoi(response.Header.Get("X-Worker"))
	return answer{response.StatusCode, worker, string(body)}, err
}

// onEachWorker runs a function for some connections to each worker, all side by side, and gives it the way to send a request there.
func (g *gateway) onEachWorker(t *testing.T, connections int, run func(connection int, send func(request) (answer, error)) error) {
	t.Helper()
	var senders errgroup.Group
	for pid, clients := range g.workers {
		for i, client := range clients[:connections] {
			senders.Go(func() error {
				return run(i, func(r request) (answer, error) {
					got, err := g.send(client, r)
					if err == nil && got.worker != pid {
						return got, errors.New("the connection to a worker was lost")
					}
					return got, err
				})
			})
		}
	}
	require.NoError(t, senders.Wait())
}

func (g *gateway) pids() []int { return slices.Collect(maps.Keys(g.workers)) }

// awaitRest waits until Kong has finished with the last change.
func (g *gateway) awaitRest(t *testing.T) {
	t.Helper()
	const period, atRest = 300 * time.Millisecond, 0.1
	for deadline := time.Now().Add(g.patience); cores(t, period, g.pids()...) > atRest; {
		require.True(t, time.Now().Before(deadline), "Kong is still busy after %s", g.patience)
	}
}

// memoryMiB counts what the workers share once.
func (g *gateway) memoryMiB(t *testing.T) float64 {
	t.Helper()
	return lo.SumBy(g.pids(), func(pid int) float64 {
		memory, err := lo.Must(procfs.NewProc(pid)).ProcSMapsRollup()
		require.NoError(t, err)
		return float64(memory.Pss) / (1 << 20)
	})
}
