package bench

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/fleet"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/kubelet"
	"github.com/kongrant/kongrant/test/testenv"
)

var (
	gatewayCount = flag.Int("gateways", 50, "how many managed Gateways the tenants are spread over")
	realKongs    = flag.Int("real-kongs", 4, "how many of those get a real Kong, from 2 up; the rest get recorders")
	timeLimit    = flag.Duration("limit", 12*time.Minute, "TestManagedGateways gives the peer no further change that may end later than this")
)

const (
	managedClass = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong}, spec: {controllerName: kongrant.io/gateway-controller,
  parametersRef: {group: "", kind: ConfigMap, namespace: kong, name: parameters}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kong, name: parameters}, data: {parameters.yaml: "{replicas: 1, settings: {
  proxy_access_log: off, nginx_proxy_add_header: X-Worker $pid always, nginx_http_keepalive_requests: 100000000, nginx_http_keepalive_timeout: 1h}}"}}`
	sharedClass = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, spec: {controllerName: konghq.com/kic-gateway-controller},
  metadata: {name: kong, annotations: {konghq.com/gatewayclass-unmanaged: "true"}}}`

	memoryFigure        = "controller's peak memory"
	toRecorderFigure    = "plugin edit, up to the Admin API"
	controllerCPUFigure = "controller's CPU for that, with status"
	// fewGateways get as many tenants each as the many do.
	fewGateways = 5
)

// ownKong has no timer of its own for a change to wait on.
var ownKong = mode{cycle: time.Second, settings: map[string]string{"KONG_ROUTER_FLAVOR": "expressions"}}

func shareOf(index int) translator.Options {
	return translator.Options{Gateway: types.NamespacedName{Namespace: fleet.Platform, Name: fleet.GatewayName(index)}}
}

func entriesOf(t testing.TB, objects []store.Object, manifests string) []*store.Entry {
	more, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(manifests), fleet.Platform)
	require.NoError(t, err)
	return append(lo.Map(objects, func(object store.Object, _ int) *store.Entry { return store.KindOf(object).Entry(object, nil) }), more.Entries...)
}

// TestManagedGateways has the same tenants in two layouts. kongrant gives each Gateway a Kong, and the floor is a bare
// reload of one of those. The peer, and kongrant once more for its memory, put all tenants on one Kong.
func TestManagedGateways(t *testing.T) {
	if *ours == "" {
		t.Skip("run with make bench-gateways")
	}
	requireIsolation(t)
	if _, err := exec.LookPath(*peer); *peer != "" && err != nil {
		t.Fatalf("PEER: %v", err)
	}
	w, deadline := parseWorkload(t, *workloads), time.Now().Add(*timeLimit)
	require.True(t, w.Shape == fleet.Shared || w.Shape == fleet.Local, "WORKLOADS: the shape must be shared or local")
	require.True(t, 2 <= *realKongs && *realKongs < *gatewayCount && *gatewayCount <= w.Tenants, "2 ≤ REAL < GATEWAYS ≤ tenants must hold")
	// The recorders pass it their questions about Kong, so it stays empty until the floor's turn.
	spare := startGateway(t, ownKong, w.patience())
	newRun := func(t *testing.T, w *workload, g *gateway) *trafficRun {
		return &trafficRun{T: t, workload: w, gateway: g, probe: newProbeOn(t, fleet.GatewayName(0))}
	}

	var own, few, other, bare figures
	t.Run("few Gateways", func(t *testing.T) {
		small := parseWorkload(t, fmt.Sprint(w.Shape, "/", w.Tenants*fewGateways / *gatewayCount))
		small.objects = small.OverGateways(fewGateways)
		small.load(t)
		r := newRun(t, small, nil)
		r.measureController(r.startManaged(fewGateways, 0, spare))
		few = r.figures
	})
	w.objects = w.OverGateways(*gatewayCount)
	w.load(t)
	t.Run("a Kong each", func(t *testing.T) { own = newRun(t, w, nil).measureManaged(spare) })
	for _, name := range []string{toRecorderFigure, controllerCPUFigure} {
		own.compare(name, few, fmt.Sprint("with ", fewGateways, " Gateways"))
	}
	w.cluster.Delete(t, managedClass)
	t.Run("one Kong", func(t *testing.T) {
		w.cluster.Apply(t, sharedClass)
		defer w.cluster.Delete(t, sharedClass)
		kong := startRecorder(t, spare.AdminURL, w.patience())
		controller := startController(t, ownCommand(), w.cluster, kong.URL)
		kong.await(t, controller, time.Time{}, w.complete())
		// The peak comes with a change, when two configurations are held.
		for range 3 {
			c, began := w.nextChange(t, "plugin edit", rand.New(rand.NewPCG(*seed, 0)), nil), time.Now()
			require.NoError(t, c.make(t.Context()))
			kong.await(t, controller, began, c.shows)
		}
		own.compare(memoryFigure, figures{{memoryFigure, "MiB", controller.peakMiB(t)}}, "with one Kong")
	})
	t.Run("floor", func(t *testing.T) {
		r := newRun(t, w, spare)
		r.prepare = floorOf(t, entriesOf(t, w.objects, managedClass), shareOf(0), spare, r.probe)
		r.time(r.prepare(edit{}), r.probe.protects("/keyed"))
		r.measureChanges()
		bare = r.figures
	})
	title := fmt.Sprintf("%s over %d Gateways", w.name, *gatewayCount)
	printTable(title, own, nil, bare)
	if *peer != "" {
		t.Run("peer", func(t *testing.T) { other = measurePeer(t, w, deadline) })
		printTable(title, own, other, bare)
		fmt.Println("The layouts differ: kongrant has a Kong for each Gateway, and the peer has one Kong for all, with Ingresses in place of HTTPRoutes.")
	}
}

// ownCommand has status written faster than by default, to shorten the wait before anything is timed.
func ownCommand(flags ...string) []string {
	return append([]string{*ours, "controller", "--apiserver-qps=2000"}, flags...)
}

// compare puts under a figure the same from another run, and their ratio.
func (f *figures) compare(name string, other figures, how string) {
	at := slices.IndexFunc(*f, func(each figure) bool { return each.name == name })
	if _, value := other.cell(name); at >= 0 && value > 0 {
		own := (*f)[at]
		*f = slices.Insert(*f, at+1, figure{"  " + how, own.unit, value}, figure{"  ratio", "", own.value / value})
	}
}

// measurePeer gives the peer its best case: Ingresses, and no status to write. With HTTPRoutes, Kong Ingress Controller
// reconciles each of them again after every push. A reload of all tenants is slow, so each sort of change is timed
// once, and after the first only while there is time.
func measurePeer(t *testing.T, w *workload, deadline time.Time) figures {
	w.create(t, lo.Filter(w.Objects(), func(object store.Object, _ int) bool { return store.KindOf(object) == store.Ingresses.Kind }))
	r := &trafficRun{T: t, workload: w, gateway: startGateway(t, allModes["dbless"], w.patience()), probe: newProbe(t), isPeer: true}
	w.cluster.Apply(t, r.probe.manifests())
	r.prepare = func(e edit) func() { return func() { w.cluster.Apply(t, e.document) } }
	command := []string{*peer, "--update-status=false", "--enable-controller-gwapi-httproute=false"}
	start := func() { r.controller = startController(t, command, w.cluster, r.gateway.AdminURL) }
	r.figures.add("first configuration", "s", r.time(start, r.probe.complete(w)).Seconds())
	for _, sort := range sorts {
		began := time.Now()
		r.gateway.awaitRest(t)
		r.figures.add(sort.name, "ms", r.timeEdit(sort.make, func() {}).Seconds()*1000)
		// The next may take half as long again.
		if time.Until(deadline) < time.Since(began)*3/2 {
			break
		}
	}
	r.figures.add(memoryFigure, "MiB", r.controller.peakMiB(t))
	return r.figures
}

// kongs is the pods of the managed Gateways. The first are real, and the rest recorders.
type kongs struct {
	count, real int
	recorders   []*loadingRecorder

	mu      sync.Mutex
	proxies map[int]string
}

// startManaged returns once every Gateway's Kong has its share, and the controller has written all status.
func (r *trafficRun) startManaged(count, realCount int, spare *gateway) *kongs {
	w, k, indexes := r.workload, &kongs{count: count, real: realCount, proxies: map[int]string{}}, map[string]int{}
	for index := range count {
		indexes[shareOf(index).Gateway.String()] = index
	}
	k.recorders = lo.Times(count-k.real, func(int) *loadingRecorder { return startLoadingRecorder(r.T, spare) })
	w.cluster.Apply(r, managedClass+"\n"+r.probe.manifests())
	r.Cleanup(func() { w.cluster.Delete(r, r.probe.manifests()) })
	node := kubelet.Start(r.T, w.cluster, kubelet.Options{Namespace: "kong", Kong: func(ctx context.Context, c kubelet.Container) error {
		index := indexes[c.Gateway()]
		if index >= k.real {
			recorder := k.recorders[index-k.real]
			return kubelet.ServeAsKong(ctx, c, recorder.Config.Handler, func() bool { return recorder.pushes() > 0 })
		}
		k.mu.Lock()
		k.proxies[index] = "http://" + c.IP.String()
		k.mu.Unlock()
		return kubelet.RealKong(ctx, c)
	}})
	r.controller = startController(r.T, ownCommand("--managed-gateways-namespace=kong"), w.cluster, "")
	require.Eventually(r, func() bool {
		return lo.EveryBy(k.recorders, func(each *loadingRecorder) bool { return each.pushes() > 0 }) &&
			lo.EveryBy(lo.Range(k.real), func(index int) bool { return k.serving(r, index) != nil })
	}, 2*time.Minute+w.patience(), 500*time.Millisecond, "some Gateway has no Kong that serves")
	r.figures.add("first configuration", "s", time.Since(r.controller.started).Seconds())
	if !w.awaitQuiet(r.T) {
		r.Logf("the controller was still writing to the cluster after %s", *settle)
	}
	node.Pause()
	for _, recorder := range k.recorders {
		require.Eventually(r, func() bool { return !bytes.Contains(recorder.Running(), []byte(markerPrefix)) }, w.patience(), time.Second, "a rollout does not end")
	}
	return k
}

// serving returns a real Kong once that has its first tenant's routes, or nil.
func (k *kongs) serving(r *trafficRun, index int) *gateway {
	k.mu.Lock()
	defer k.mu.Unlock()
	g := &gateway{Kong: &testenv.Kong{ProxyURL: k.proxies[index]}, mode: ownKong, workers: map[int][]*http.Client{}, patience: r.workload.patience()}
	if g.ProxyURL == "" {
		return nil
	}
	got, err := g.send(&http.Client{Timeout: g.patience, Transport: &http.Transport{DisableKeepAlives: true}}, k.firstTenantOf(r.workload, index))
	return lo.Ternary(err == nil && got.status == http.StatusUnauthorized, g, nil)
}

func (k *kongs) firstTenantOf(w *workload, index int) request {
	return request{host: fleet.Tenant((index*w.Tenants+k.count-1)/k.count) + ".test", path: "/svc-0"}
}

// loadingRecorder has a real Kong's plugin schemas. Unlike a recorder it shows what its worker has loaded, so that a rollout ends.
type loadingRecorder struct {
	*kongfake.Kong
	// arrived is when the last push began.
	arrived atomic.Pointer[time.Time]
}

func startLoadingRecorder(t *testing.T, spare *gateway) *loadingRecorder {
	kong := &loadingRecorder{Kong: kongfake.Start(t, kongfake.Options{Flavor: kongspec.Expressions, MaxBodySize: 256 << 20})}
	toSpare := httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(spare.AdminURL)))
	kong.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method == http.MethodPost && request.URL.Path == "/config" {
			kong.arrived.Store(new(time.Now()))
		}
		asksAboutKong := request.URL.Path == "/" || strings.HasPrefix(request.URL.Path, "/schemas/")
		if asksAboutKong {
			toSpare.ServeHTTP(w, request)
		}
		return asksAboutKong
	})
	return kong
}

func (k *loadingRecorder) pushes() int { return len(k.Accepted()) }

// measureController times the controller alone, on a tenant of the last Gateway, whose Kong is a recorder.
func (r *trafficRun) measureController(pods *kongs) {
	const edits, pause = 15, time.Second
	w, recorder := r.workload, pods.recorders[len(pods.recorders)-1]
	var delays []float64
	// Asking each Kong whether it has restarted is no part of a change.
	atRest := cores(r.T, *idle/2, r.controller.proc.PID)
	began, used := time.Now(), cpu(r.T, r.controller.proc.PID)
	for range edits {
		w.serial++
		limit := 20_000 + w.serial
		runtime.GC()
		start := time.Now()
		require.NoError(r, w.edit(fleet.Limit(w.Tenants-1, limit))(r.Context()))
		require.Eventually(r, func() bool { return bytes.Contains(recorder.Running(), fmt.Appendf(nil, `"minute":%d`, limit)) }, w.patience(), pause)
		delays = append(delays, recorder.arrived.Load().Sub(start).Seconds()*1000)
		time.Sleep(time.Until(start.Add(pause)))
	}
	r.figures.add(toRecorderFigure, "ms", median(delays))
	r.figures.add(controllerCPUFigure, "ms", ((cpu(r.T, r.controller.proc.PID)-used).Seconds()-atRest*time.Since(began).Seconds())*1000/edits)
}

// measureManaged times the probe's changes on the first Gateway, and meanwhile watches the second.
func (r *trafficRun) measureManaged(spare *gateway) figures {
	w, pods := r.workload, r.startManaged(*gatewayCount, *realKongs, spare)
	r.prepare = func(e edit) func() { return func() { w.cluster.Apply(r, e.document) } }
	r.gateway = pods.serving(r, 0)
	r.gateway.connect(r.T)
	r.measureIdle()

	pushes := func() int { return lo.SumBy(pods.recorders, (*loadingRecorder).pushes) }
	pushesBefore, stopWatching := pushes(), r.watch(pods.serving(r, 1), pods.firstTenantOf(w, 1))
	r.measureChanges()
	latencies := stopWatching()
	r.figures.add("another Gateway's 99th percentile", "ms", latencies[len(latencies)*99/100])
	r.figures.add("another Gateway's slowest request", "ms", latencies[len(latencies)-1])
	r.figures.add("pushes to other Gateways' recorders", "", float64(pushes()-pushesBefore))
	r.figures.add(leaksFigure, "", float64(r.leaks.Load()))
	r.figures.add("Kong's memory at the end", "MiB", r.gateway.memoryMiB(r.T))
	assert.Equal(r, pushesBefore, pushes(), "pushes to other Gateways")
	assert.Zero(r, r.leaks.Load(), leaksFigure)
	r.measureController(pods)
	r.figures.add(memoryFigure, "MiB", r.controller.peakMiB(r.T))
	return r.figures
}

// watch sends a request that must be refused twenty times a second, until stop returns the sorted latencies in milliseconds.
func (r *trafficRun) watch(g *gateway, bystander request) (stop func() []float64) {
	const interval, most = 50 * time.Millisecond, 100_000
	var (
		done      atomic.Bool
		sender    sync.WaitGroup
		latencies []float64
	)
	sender.Go(func() {
		client := &http.Client{Timeout: g.patience, Transport: &http.Transport{}}
		defer client.CloseIdleConnections()
		for due := time.Now(); len(latencies) < most && (latencies == nil || !done.Load()); due = due.Add(interval) {
			time.Sleep(time.Until(due))
			got, err := g.send(client, bystander)
			latencies = append(latencies, time.Since(due).Seconds()*1000)
			if !assert.NoError(r, err) || !assert.Equal(r, http.StatusUnauthorized, got.status) {
				return
			}
		}
	})
	stop = func() []float64 {
		done.Store(true)
		sender.Wait()
		return slices.Sorted(slices.Values(latencies))
	}
	r.Cleanup(func() { stop() })
	return stop
}

// BenchmarkShare is the controller's work for one tenant's change, with twenty tenants on each Gateway: it asks
// each share whether the change concerns it, and translates and renders those that say so.
func BenchmarkShare(b *testing.B) {
	for _, gateways := range []int{5, 50} {
		b.Run(fmt.Sprint(gateways, "-gateways"), func(b *testing.B) {
			objects := store.New(entriesOf(b, fleet.Fleet{Shape: fleet.Shared, Tenants: 20 * gateways}.OverGateways(gateways), managedClass)...)
			shares := lo.Times(gateways, func(index int) *translator.Result { return translator.Translate(objects, shareOf(index)) })
			require.Len(b, shares[0].State.Services, 200)
			renderer, limit, redone := new(render.Renderer), 0, 0
			for b.Loop() {
				limit++
				change := store.KongPlugins.Entry(fleet.Limit(10, limit), nil)
				objects.Put(change)
				for index, share := range shares {
					if share.Reads.Concern(change) {
						shares[index] = translator.Translate(objects, shareOf(index))
						renderer.Render(shares[index].State)
						redone++
					}
				}
			}
			b.ReportMetric(float64(redone)/float64(limit), "shares/op")
		})
	}
}
