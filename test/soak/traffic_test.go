package soak

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/integration"
)

const (
	// podAddress belongs to the network namespace that `make soak` makes: an EndpointSlice cannot hold a loopback address.
	podAddress      = "192.0.2.1"
	podsPerBackend  = 2
	senders         = 4
	requestInterval = 20 * time.Millisecond
)

// Each request has a connection of its own, so that every worker gets some.
var httpClient = &http.Client{Timeout: integration.Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// traffic sends requests all through the run, and counts those that go wrong.
type traffic struct {
	sent, toBystanders, reachedChangers, reachedLateRoute atomic.Int64
	// leaks reached a protected backend with no consumer, or with a stranger. failures are bystanders' requests with a wrong answer.
	leaks, failures tally
}

func (tr *traffic) String() string {
	return fmt.Sprintf("%d requests, %d of them to bystanders; %d leaks; %d failed requests of bystanders",
		tr.sent.Load(), tr.toBystanders.Load(), tr.leaks.count(), tr.failures.count())
}

// backends holds ports: that of the ExternalName Services, and those of the pods of each of a bystander's Services.
type backends struct {
	external string
	pods     map[string][]string
}

func (tr *traffic) startBackends(t *testing.T) backends {
	start := func(address, name string, protected bool) string {
		listener, err := net.Listen("tcp", address+":0")
		require.NoError(t, err, "run this test with make soak, which gives it a network of its own")
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if protected && r.Header.Get("X-Consumer-Id") == "" {
				tr.leaks.add(fmt.Sprintf("%s%s reached %s", r.Header.Get("X-Forwarded-Host"), r.URL.Path, name))
			}
			_, _ = io.WriteString(w, name)
		})
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: integration.Patience}}
		server.Start()
		t.Cleanup(server.Close)
		return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	all := backends{external: start("127.0.0.1", "external", true), pods: map[string][]string{}}
	for _, r := range bystanderRules {
		all.pods[r.name] = lo.Times(podsPerBackend, func(int) string { return start(podAddress, r.name, r.protected) })
	}
	return all
}

func (tr *traffic) start(t *testing.T, kong *kongNode, others []bystander) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for sender := range uint64(senders) {
		running.Go(func() {
			random := rand.New(rand.NewPCG(*seed, 1+sender))
			for ticks := time.Tick(requestInterval); kong.proxyURL != "" && ctx.Err() == nil; <-ticks {
				tr.sent.Add(1)
				switch random.IntN(4) {
				case 0:
					tr.callChanger(t.Context(), kong, random)
				case 1:
					// These few have their rules reordered.
					tr.callBystander(t.Context(), kong, others[random.IntN(5)], random)
				default:
					tr.callBystander(t.Context(), kong, others[random.IntN(len(others))], random)
				}
			}
		})
	}
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// callChanger may be refused in any way.
func (tr *traffic) callChanger(ctx context.Context, kong *kongNode, random *rand.Rand) {
	namespace := tenant{number: random.IntN(tenants)}.namespace()
	r, reached := request{host: namespace + ".test", path: fmt.Sprint("/r", random.IntN(routesPerTenant))}, &tr.reachedChangers
	if random.IntN(2) == 0 {
		namespace, r.host, reached = "late", "late.test", &tr.reachedLateRoute
	}
	// The stranger's key is always valid, and admitted at no changer's route.
	strangersKey := tenant{number: tenants}.namespace() + "-0"
	r.key = []string{"", "", namespace + "-0", strangersKey}[random.IntN(4)]
	if r.send(ctx, kong).status != http.StatusOK {
		return
	}
	if reached.Add(1); r.key == strangersKey {
		tr.leaks.add(fmt.Sprintf("%+v was served", r))
	}
}

func (tr *traffic) callBystander(ctx context.Context, kong *kongNode, b bystander, random *rand.Rand) {
	r, want := b.call(bystanderRules[random.IntN(len(bystanderRules))], random.IntN(2) == 0)
	epoch := kong.epoch.Load()
	got := r.send(ctx, kong)
	// A Service sends nothing to a pod that is not ready. But other probes than ours pass sooner, so
	// a starting Kong may only lack routes; it may not fail those that it has.
	starting := epoch%2 == 1 || epoch != kong.epoch.Load()
	if starting && (got.status == 0 || got.status == http.StatusNotFound) {
		return
	}
	tr.toBystanders.Add(1)
	if got != want {
		tr.failures.add(fmt.Sprintf("%+v got %+v (Kong starting: %t)", r, got, starting))
	}
}

// call returns a request for one of the bystander's rules, and the right answer.
func (b bystander) call(r rule, withKey bool) (request, answer) {
	call := request{host: b.namespace() + ".test", path: r.path}
	if withKey {
		call.key = b.namespace() + "-0"
	} else if r.protected {
		return call, answer{status: http.StatusUnauthorized}
	}
	return call, answer{http.StatusOK, r.name}
}

// awaitServed waits for the first configuration, on whichever workers get the requests.
func awaitServed(t *testing.T, kong *kongNode, others []bystander) {
	t.Helper()
	if kong.proxyURL == "" {
		return
	}
	integration.Eventually(t, func(c *assert.CollectT) {
		for _, b := range others {
			for _, r := range bystanderRules {
				call, want := b.call(r, true)
				require.Equal(c, want, call.send(t.Context(), kong), "%+v", call)
			}
		}
	})
	time.Sleep((successThreshold - 1) * probePeriod)
}

type request struct{ host, path, key string }

// answer has status 0 if there was none. text is the backend's name, or why the request failed.
type answer struct {
	status int
	text   string
}

func (r request) send(ctx context.Context, kong *kongNode) answer {
	outgoing := lo.Must(http.NewRequestWithContext(ctx, http.MethodGet, kong.proxyURL+r.path, nil))
	outgoing.Host = r.host
	if r.key != "" {
		outgoing.Header.Set("apikey", r.key)
	}
	response, err := httpClient.Do(outgoing)
	if err != nil {
		return answer{text: err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return answer{text: err.Error()}
	case response.StatusCode == http.StatusUnauthorized:
		return answer{status: response.StatusCode}
	}
	return answer{response.StatusCode, strings.Join(strings.Fields(string(body)), " ")}
}

// tally collects descriptions of what went wrong.
type tally struct {
	mu    sync.Mutex
	lines []string
}

func (t *tally) add(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines, time.Now().Format("15:04:05.000 ")+line)
}

func (t *tally) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.lines)
}

// summary returns the first few.
func (t *tally) summary() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(lo.Slice(t.lines, 0, 40), "\n")
}
