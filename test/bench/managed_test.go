package bench

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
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
)

const (
	managedClass = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong}, spec: {controllerName: kongrant.io/gateway-controller,
  parametersRef: {group: "", kind: ConfigMap, namespace: kong, name: parameters}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kong, name: parameters}, data: {parameters.yaml: "{replicas: 1, settings: {
  proxy_access_log: off, nginx_proxy_add_header: X-Worker $pid always, nginx_http_keepalive_requests: 100000000, nginx_http_keepalive_timeout: 1h}}"}}`
	sharedClass = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, spec: {controllerName: konghq.com/kic-gateway-controller},
  metadata: {name: kong, annotations: {konghq.com/gatewayclass-unmanaged: "true"}}}`
	memoryFigure = "controller's peak memory"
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

// TestManagedGateways has the same objects in two layouts. kongrant gives each Gateway a Kong, and the floor is a bare
// reload of one of those. The peer, and kongrant once more for its memory, put all Gateways on one Kong.
func TestManagedGateways(t *testing.T) {
	if *ours == "" {
		t.Skip("run with make bench-gateways")
	}
	requireIsolation(t)
	w := parseWorkload(t, *workloads)
	require.True(t, w.Shape == fleet.Shared || w.Shape == fleet.Local, "WORKLOADS: the shape must be shared or local")
	require.True(t, 2 <= *realKongs && *realKongs <= *gatewayCount && *gatewayCount <= w.Tenants, "2 ≤ REAL ≤ GATEWAYS ≤ tenants must hold")
	w.objects = w.OverGateways(*gatewayCount)
	w.load(t)
	// The recorders pass it their questions about Kong, so it stays empty until the floor's turn.
	spare := startGateway(t, ownKong, w.patience())
	// Status is written faster than by default, to shorten the wait before anything is timed.
	command := []string{*ours, "controller", "--apiserver-qps=2000"}
	newRun := func(t *testing.T, g *gateway) *trafficRun {
		return &trafficRun{T: t, workload: w, gateway: g, probe: newProbeOn(t, fleet.GatewayName(0))}
	}

	var own, other, bare figures
	t.Run("a Kong each", func(t *testing.T) { own = newRun(t, nil).measureManaged(command, spare) })
	w.cluster.Delete(t, managedClass)
	w.cluster.Apply(t, sharedClass)
	t.Run("one Kong", func(t *testing.T) {
		kong := startRecorder(t, spare.AdminURL, w.patience())
		controller := startController(t, command, w.cluster, kong.URL)
		kong.await(t, controller, time.Time{}, w.complete())
		w.awaitQuiet(t)
		_, each := own.cell(memoryFigure)
		own.add(memoryFigure+" with one Kong", "MiB", controller.peakMiB(t))
		own.add("a Kong each / one Kong, in memory", "", each/controller.peakMiB(t))
	})
	t.Run("floor", func(t *testing.T) {
		r := newRun(t, spare)
		r.prepare = floorOf(t, entriesOf(t, w.objects, managedClass), shareOf(0), spare, r.probe)
		r.time(r.prepare(edit{}), r.probe.protects("/keyed"))
		r.measureChanges()
		bare = r.figures
	})
	if *peer != "" {
		t.Run("peer", func(t *testing.T) {
			other = newRun(t, startGateway(t, allModes["dbless"], 3*w.patience())).measure([]string{*peer})
		})
	}
	printTable(fmt.Sprintf("%s over %d Gateways", w.name, *gatewayCount), own, other, bare)
	fmt.Println("The layouts differ: kongrant has a Kong for each Gateway, and the peer has one Kong for all.")
}

// kongs is the pods of the managed Gateways.
type kongs struct {
	mu        sync.Mutex
	proxies   map[int]string
	recorders []*kongfake.Kong
}

func (k *kongs) start(r *trafficRun, spare *gateway) *kubelet.Node {
	indexes := map[string]int{}
	for index := range *gatewayCount {
		indexes[shareOf(index).Gateway.String()] = index
		if index >= *realKongs {
			k.recorders = append(k.recorders, startLoadingRecorder(r.T, spare))
		}
	}
	return kubelet.Start(r.T, r.workload.cluster, kubelet.Options{Namespace: "kong", Kong: func(ctx context.Context, c kubelet.Container) error {
		index := indexes[c.Gateway()]
		if index >= *realKongs {
			recorder := k.recorders[index-*realKongs]
			return kubelet.ServeAsKong(ctx, c, recorder.Config.Handler, func() bool { return pushesTo(recorder) > 0 })
		}
		k.mu.Lock()
		k.proxies[index] = "http://" + c.IP.String()
		k.mu.Unlock()
		return kubelet.RealKong(ctx, c)
	}})
}

// serving returns a real Kong once that has its first tenant's routes, or nil.
func (k *kongs) serving(r *trafficRun, index int) *gateway {
	k.mu.Lock()
	defer k.mu.Unlock()
	g := &gateway{Kong: &testenv.Kong{ProxyURL: k.proxies[index]}, mode: ownKong, workers: map[int][]*http.Client{}, patience: r.workload.patience()}
	if g.ProxyURL == "" {
		return nil
	}
	got, err := g.send(&http.Client{Timeout: g.patience, Transport: &http.Transport{DisableKeepAlives: true}}, r.firstTenantOf(index))
	return lo.Ternary(err == nil && got.status == http.StatusUnauthorized, g, nil)
}

func (r *trafficRun) firstTenantOf(index int) request {
	return request{host: fleet.Tenant((index*r.workload.Tenants+*gatewayCount-1) / *gatewayCount) + ".test", path: "/svc-0"}
}

// startLoadingRecorder has a real Kong's plugin schemas. Unlike a recorder it shows what its worker has loaded, so that a rollout ends.
func startLoadingRecorder(t *testing.T, spare *gateway) *kongfake.Kong {
	kong := kongfake.Start(t, kongfake.Options{Flavor: kongspec.Expressions, MaxBodySize: 256 << 20})
	toSpare := httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(spare.AdminURL)))
	kong.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		asksAboutKong := request.URL.Path == "/" || strings.HasPrefix(request.URL.Path, "/schemas/")
		if asksAboutKong {
			toSpare.ServeHTTP(w, request)
		}
		return asksAboutKong
	})
	return kong
}

func pushesTo(recorder *kongfake.Kong) int { return len(recorder.Accepted()) }

// measureManaged times the probe's changes on the first Gateway, and meanwhile watches the second.
func (r *trafficRun) measureManaged(command []string, spare *gateway) figures {
	w, pods := r.workload, &kongs{proxies: map[int]string{}}
	w.cluster.Apply(r, managedClass+"\n"+r.probe.manifests())
	r.Cleanup(func() { w.cluster.Delete(r, r.probe.manifests()) })
	r.prepare = func(e edit) func() { return func() { w.cluster.Apply(r, e.document) } }
	node, shared := pods.start(r, spare), startRecorder(r.T, spare.AdminURL, spare.patience)
	r.controller = startController(r.T, append(slices.Clip(command), "--managed-gateways-namespace=kong"), w.cluster, shared.URL)
	require.Eventually(r, func() bool {
		return lo.EveryBy(pods.recorders, func(each *kongfake.Kong) bool { return pushesTo(each) > 0 }) &&
			lo.EveryBy(lo.Range(*realKongs), func(index int) bool { return pods.serving(r, index) != nil })
	}, 2*time.Minute+w.patience(), 500*time.Millisecond, "some Gateway has no Kong that serves")
	r.figures.add("first configuration", "s", time.Since(r.controller.started).Seconds())
	if !w.awaitQuiet(r.T) {
		r.Logf("the controller was still writing to the cluster after %s", *settle)
	}
	node.Pause()
	r.gateway = pods.serving(r, 0)
	r.gateway.connect(r.T)
	r.measureIdle()

	pushes := func() int { return lo.SumBy(pods.recorders, pushesTo) }
	pushesBefore, stopWatching := pushes(), r.watch(pods.serving(r, 1), r.firstTenantOf(1))
	r.measureChanges()
	latencies := stopWatching()
	r.figures.add("another Gateway's 99th percentile", "ms", latencies[len(latencies)*99/100])
	r.figures.add("another Gateway's slowest request", "ms", latencies[len(latencies)-1])
	r.figures.add("pushes to other Gateways' recorders", "", float64(pushes()-pushesBefore))
	r.figures.add(leaksFigure, "", float64(r.leaks.Load()))
	r.figures.add("Kong's memory at the end", "MiB", r.gateway.memoryMiB(r.T))
	r.figures.add(memoryFigure, "MiB", r.controller.peakMiB(r.T))
	assert.Equal(r, pushesBefore, pushes(), "pushes to other Gateways")
	assert.Zero(r, r.leaks.Load(), leaksFigure)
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
