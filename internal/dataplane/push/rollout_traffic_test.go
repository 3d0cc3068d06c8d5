package push_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
	"github.com/kongrant/kongrant/test/testenv"
)

func startTwoWorkers(t *testing.T, database bool, flavor kongspec.RouterFlavor) *testenv.Kong {
	options := testenv.KongOptions{RouterFlavor: string(flavor), Env: map[string]string{"KONG_NGINX_WORKER_PROCESSES": "2", "KONG_PROXY_ACCESS_LOG": "off"}}
	if database {
		options.Postgres = testenv.StartPostgres(t)
		options.Env["KONG_DB_UPDATE_FREQUENCY"], options.Env["KONG_WORKER_STATE_UPDATE_FREQUENCY"] = "0.1", "0.1"
	}
	return testenv.StartKong(t, options)
}

// startEchoes serves a backend for each Service, which says what it is and what Kong has added to the request.
func startEchoes(t *testing.T) map[string]int {
	return lo.SliceToMap(serviceNames, func(name string) (string, int) {
		backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Backend", name)
			w.Header().Set("X-Path", r.URL.Path)
			for _, header := range []string{"X-Consumer-Username", "X-Shared", "X-Filter"} {
				w.Header().Set("Got-"+header, r.Header.Get(header))
			}
		}))
		t.Cleanup(backend.Close)
		return name, backend.Listener.Addr().(*net.TCPAddr).Port
	})
}

// send returns what became of a probe, in the terms of visible.
func send(client *http.Client, proxyURL string, p probe) (o outcome, answer string) {
	path := p.path
	if strings.HasSuffix(path, "x") {
		path += strconv.FormatInt(requests.Add(1), 10) // Kong's router remembers its answers.
	}
	r := lo.Must(http.NewRequest(http.MethodGet, proxyURL+path, nil))
	r.Host = p.host
	r.Header.Set("Apikey", "ann")
	if p.header {
		r.Header.Set("X-Canary", "on")
	}
	response, err := client.Transport.RoundTrip(r)
	if err != nil {
		return outcome{}, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	answer, o.backend = response.Status+" "+string(body), response.Header.Get("X-Backend")
	if response.StatusCode == http.StatusFound {
		return outcome{backend: "redirect"}, answer
	}
	if o.backend == "" {
		return outcome{}, answer
	}
	for _, sign := range [][2]string{{"Got-X-Shared", "shared "}, {"Got-X-Consumer-Username", "auth "}, {"X-Mark", "mark "}} {
		if response.Header.Get(sign[0]) != "" {
			o.guards += sign[1]
		}
	}
	if o.filters = response.Header.Get("Got-X-Filter"); response.Header.Get("X-Path") != path {
		o.filters = "rewrite"
	}
	return o, answer
}

// visible reduces the model's outcomes to what a client can see of them.
func visible(e expectation, ports map[string]int) expectation {
	for i, o := range e.outcomes {
		port, err := strconv.Atoi(o.backend)
		if err != nil {
			e.outcomes[i] = outcome{backend: o.backend}
			continue
		}
		e.outcomes[i] = outcome{backend: lo.Invert(ports)[port], guards: o.guards}
		if strings.Contains(o.filters, "rewritten") {
			e.outcomes[i].filters = "rewrite"
		} else if o.filters != "" {
			e.outcomes[i].filters = "header"
		}
	}
	return e
}

// routeBallast makes a DB-less worker pause for requests while it changes its router, and between that and its plugins.
func routeBallast() []string {
	documents := []string{service("ballast", ""), limit("ballast", 100)}
	for i := range 300 {
		name := fmt.Sprint("ballast", i)
		documents = append(documents, strings.Replace(ingress(name, "ballast", "ballast", "/"+name, "/"+name+"/x"), "{http:", "{host: ballast.test, http:", 1))
	}
	return documents
}

// trafficRun sends requests through a real Kong while a random cluster changes.
type trafficRun struct {
	*controller
	kong    *testenv.Kong
	flavor  kongspec.RouterFlavor
	ballast []*store.Entry

	mu sync.Mutex
	// asked holds every goal so far. since is the place of the one that the node last caught up with.
	asked []expectation
	since int
	log   []string

	sent, faults atomic.Int64
}

func newTrafficRun(t *testing.T, kong *testenv.Kong, database bool, flavor kongspec.RouterFlavor) *trafficRun {
	r := &trafficRun{controller: newController(t, kong.AdminURL), kong: kong, flavor: flavor, asked: []expectation{emptyExpectation(flavor)}, log: []string{""}}
	if !database {
		r.ballast = r.load(routeBallast())
	}
	return r
}

func TestNoRequestFailsOrLeaksInKong(t *testing.T) {
	eachMode(t, 1, func(t *testing.T, database bool, flavor kongspec.RouterFlavor, seeds []uint64) {
		r, ports := newTrafficRun(t, startTwoWorkers(t, database, flavor), database, flavor), startEchoes(t)
		defer r.startTraffic()()
		// Each cluster follows the one before, which is the largest change of all.
		for _, seed := range seeds {
			r.play(seed, newRandomCluster(seed, ports))
		}
	})
}

// The node that is written to hears of a change at once, so only another shows whether a stage lasts long enough.
func TestNoRequestFailsOrLeaksOnAnotherNodeOfTheDatabase(t *testing.T) {
	options := testenv.KongOptions{Postgres: testenv.StartPostgres(t), Env: map[string]string{
		"KONG_NGINX_WORKER_PROCESSES": "2", "KONG_PROXY_ACCESS_LOG": "off", "KONG_DB_UPDATE_FREQUENCY": "1.5", "KONG_WORKER_STATE_UPDATE_FREQUENCY": "1.5",
	}}
	nodes := &testenv.Kong{AdminURL: testenv.StartKong(t, options).AdminURL, ProxyURL: testenv.StartKong(t, options).ProxyURL}
	r, ports := newTrafficRun(t, nodes, true, kongspec.TraditionalCompatible), startEchoes(t)
	defer r.startTraffic()()
	for _, seed := range seeds.List(1) {
		r.play(seed, newRandomCluster(seed, ports))
	}
}

func (r *trafficRun) startTraffic() (stop func()) {
	var done atomic.Bool
	var senders sync.WaitGroup
	for i := range 3 {
		// A connection stays with one worker, and new ones reach both.
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: i == 0}}
		senders.Go(func() {
			defer client.CloseIdleConnections()
			for n := i; !done.Load() && r.faults.Load() < 5; n += 7 {
				r.check(client, n%len(probes))
				time.Sleep(time.Millisecond)
			}
		})
	}
	return func() {
		done.Store(true)
		senders.Wait()
		r.Logf("%d requests over %d changes", r.sent.Load(), len(r.asked)-1)
	}
}

// ask translates a cluster, whose answers are right from now on.
func (r *trafficRun) ask(what string, cluster *randomCluster) (*rollout.Config, expectation) {
	r.objects = store.New(append(cluster.entries(), r.ballast...)...)
	goal := r.config()
	wanted := visible(expect(cluster, goal.State, r.flavor), cluster.ports)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked, r.log = append(r.asked, wanted), append(r.log, what+": "+cluster.String())
	return goal, wanted
}

func (r *trafficRun) check(client *http.Client, probe int) {
	r.mu.Lock()
	since := r.since
	r.mu.Unlock()
	got, answer := send(client, r.kong.ProxyURL, probes[probe])
	r.sent.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	if fault := judge(probe, got, r.asked[since:]); fault != "" {
		r.faults.Add(1)
		r.Errorf("%s: %s\n%s", fault, answer, strings.Join(r.log[since:], "\n"))
	}
}

func (r *trafficRun) play(seed uint64, cluster *randomCluster) {
	const edits = 8
	for edit, caughtUp := 0, false; edit <= edits && !r.Failed(); edit++ {
		what := fmt.Sprint("seed ", seed)
		for range min(edit, 1+cluster.IntN(5)/3) {
			what += ", " + cluster.edit()
		}
		if edit > 0 && cluster.IntN(5) == 0 && (caughtUp || cluster.IntN(2) == 0) {
			what += ", with a new controller"
			r.node.Close()
			r.connect(r.kong.AdminURL)
		}
		goal, wanted := r.ask(what, cluster)
		if edit < edits && cluster.IntN(3) == 0 {
			time.AfterFunc(time.Duration(cluster.IntN(1500))*time.Millisecond, goal.Supersede)
		}
		err := r.node.Apply(r.Context(), goal)
		if caughtUp = false; errors.Is(err, reload.ErrSuperseded) {
			continue
		}
		require.NoError(r, err, what)
		if caughtUp = edit == edits || cluster.IntN(3) > 0; caughtUp {
			r.catchUp(wanted)
		}
	}
}

// catchUp waits until every worker gives the last goal's answers, after which no earlier goal excuses a fault.
func (r *trafficRun) catchUp(wanted expectation) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	require.NoError(r, r.node.AwaitWorkers(ctx))
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	require.EventuallyWithT(r, func(t *assert.CollectT) {
		for i := range 2 * len(probes) {
			got, answer := send(client, r.kong.ProxyURL, probes[i%len(probes)])
			require.Equal(t, wanted.outcomes[i%len(probes)], got, "%v: %s", probes[i%len(probes)], answer)
		}
	}, patience, 50*time.Millisecond, r.log[len(r.log)-1])
	r.mu.Lock()
	defer r.mu.Unlock()
	r.since = len(r.asked) - 1
}
