package push_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/fleet"
	"github.com/kongrant/kongrant/test/kongfake"
)

// shopCluster has an HTTPRoute and an Ingress, whose Services a and b have key-auth.
func shopCluster(ports map[string]int) (c *randomCluster, httpRoute, ingress *routeObject) {
	c = newRandomCluster(0, ports)
	c.servicePlugins = map[string][]string{"a": {"auth"}, "b": {"auth"}}
	httpRoute = &routeObject{name: "h", hosts: routeHosts[:1], rules: []rule{{path: "/a", backend: "a"}, {path: "/bb", backend: "a", filter: "rewrite"}}}
	ingress = &routeObject{name: "i", isIngress: true, hosts: routeHosts[1:], rules: []rule{{path: "/a", backend: "a"}, {path: "/bb", backend: "c"}}}
	c.routes = []*routeObject{httpRoute, ingress}
	return c, httpRoute, ingress
}

// These are the figures of docs/rollout.md, on the default router.
func TestPushesThatEachChangeTakes(t *testing.T) {
	for _, change := range []struct {
		name             string
		edit             func(c *randomCluster, h, i *routeObject)
		dbless, database int
	}{
		{"an endpoint moves", func(c *randomCluster, _, _ *routeObject) { c.endpoints["a"]++ }, 1, 1},
		{"a plugin is added", func(_ *randomCluster, h, _ *routeObject) { h.plugins = []string{"mark"} }, 1, 1},
		{"a plugin is removed", func(c *randomCluster, _, _ *routeObject) { c.servicePlugins["a"] = nil }, 1, 1},
		{"a plugin is denied", func(c *randomCluster, h, _ *routeObject) {
			h.plugins, c.pluginRevoked = []string{"platform:shared"}, true
		}, 1, 1},
		{"a filter changes", func(_ *randomCluster, h, _ *routeObject) { h.rules[1].filter = "header" }, 1, 1},
		{"a rule gets another backend with the same plugins", func(_ *randomCluster, h, _ *routeObject) { h.rules[0].backend, h.rules[1].backend = "b", "b" }, 1, 1},
		{"a path is added last", func(_ *randomCluster, _, i *routeObject) { i.rules = append(i.rules, rule{path: "/ccc", backend: "a"}) }, 1, 1},
		{"a path changes", func(_ *randomCluster, _, i *routeObject) { i.rules[0].path = "/ccc" }, 1, 1},
		{"a host is added", func(_ *randomCluster, h, _ *routeObject) { h.hosts = []string{"one.test", "three.test"} }, 1, 1},
		{"a rule without plugins is added last", func(_ *randomCluster, h, _ *routeObject) { h.rules = append(h.rules, rule{path: "/", backend: "c"}) }, 1, 1},
		{"a route without plugins is deleted", func(_ *randomCluster, _, i *routeObject) { i.rules = i.rules[:1] }, 1, 1},
		{"a route with plugins is deleted", func(_ *randomCluster, h, _ *routeObject) { h.rules = nil }, 1, 2},
		{"a rule with new plugins is added last", func(_ *randomCluster, h, _ *routeObject) { h.rules = append(h.rules, rule{path: "/ccc", backend: "b"}) }, 2, 2},
		{"an Ingress path moves to a Service with the same plugins", func(_ *randomCluster, _, i *routeObject) { i.rules[0].backend = "b" }, 2, 3},
		{"an Ingress path without plugins moves", func(c *randomCluster, _, i *routeObject) { i.rules[1].backend, c.servicePlugins["b"] = "b", nil }, 2, 2},
		{"a path is added first", func(_ *randomCluster, _, i *routeObject) {
			i.rules = slices.Insert(i.rules, 0, rule{path: "/ccc", backend: "a"})
		}, 2, 2},
		{"a rule is added first", func(_ *randomCluster, h, _ *routeObject) {
			h.rules = slices.Insert(h.rules, 0, rule{path: "/ccc", backend: "b"})
		}, 3, 5},
	} {
		for database, want := range map[bool]int{false: change.dbless, true: change.database} {
			run := newModelRun(t, 0, database, kongspec.TraditionalCompatible, nil)
			converge := func() (pushes int) {
				for run.translate(); run.last != run.goal && pushes < mostPushes; pushes++ {
					require.Empty(t, run.push(), change.name)
					run.load(1)
				}
				return pushes
			}
			cluster, httpRoute, ingress := shopCluster(nil)
			run.cluster = cluster
			require.Equal(t, 2, converge())
			change.edit(cluster, httpRoute, ingress)
			assert.Equal(t, want, converge(), "%s, database: %t", change.name, database)
		}
	}
}

// A worker may still have the rule's first path, for which the function must not answer.
func TestAWithheldPluginLeavesNoGapAfterThePluginThatItReplaces(t *testing.T) {
	run := newModelRun(t, 0, true, kongspec.TraditionalCompatible, nil)
	cluster, httpRoute, _ := shopCluster(nil)
	httpRoute.rules, run.cluster = []rule{{path: "/a", backend: "c"}}, cluster
	for run.translate(); run.last != run.goal; run.load(1) {
		require.Empty(t, run.push())
	}
	for _, filter := range []string{"", "auth", "lambda"} {
		httpRoute.rules[0] = rule{path: "/bb", backend: "c", filter: filter}
		run.translate()
		require.Empty(t, run.push(), filter)
	}
	got, _ := run.kong.configs[len(run.kong.configs)-1].settledOutcome(slices.Index(probes, probe{host: routeHosts[0], path: "/bb"}))
	assert.Equal(t, outcome{backend: "c", guards: "auth "}, got)
}

// Its peers serve these requests, and it is ready two pushes after it starts.
func TestANewPodServesReorderedRulesFromItsSecondPush(t *testing.T) {
	open, guarded, other := rule{path: "/a", backend: "a"}, rule{path: "/a/b", backend: "b", filter: "auth"}, rule{path: "/bb", backend: "c"}
	orders := [][]rule{{open, guarded, other}, {guarded, other, open}, {other, open, guarded}}
	for edits := 1; edits < len(orders); edits++ {
		run := newModelRun(t, 0, false, kongspec.TraditionalCompatible, nil)
		cluster, httpRoute, _ := shopCluster(nil)
		run.cluster = cluster
		for pushes := 0; pushes <= edits || run.last != run.goal; pushes++ {
			require.Less(t, pushes, mostPushes)
			if pushes <= edits {
				httpRoute.rules = orders[pushes]
				run.translate()
			}
			require.Empty(t, run.push())
			run.load(1)
			for _, route := range run.last.State.Routes {
				assert.False(t, route.Source.Name == httpRoute.name && route.Backend == nil, "push %d has %s", pushes, *route.Name)
			}
			for probe := range probes {
				if got, _ := run.kong.configs[0].settledOutcome(probe); pushes > 0 {
					assert.Equal(t, run.asked[1].outcomes[probe], got, "push %d, %v", pushes, probes[probe])
				}
			}
		}
	}
}

// asKIC writes the prefix "/" of an HTTPRoute as Kong Ingress Controller does.
func asKIC(state *kongstate.KongState) {
	for _, route := range state.Routes {
		if lo.FromPtr(lo.FirstOrEmpty(route.Paths)) == "/" {
			route.Paths = kong.StringSlice("~/$", "/")
		}
	}
}

func TestTakingOverAndInsertingARuleFailNoRequest(t *testing.T) {
	for _, database := range []bool{false, true} {
		t.Run(fmt.Sprint("database=", database), func(t *testing.T) {
			const flavor = kongspec.TraditionalCompatible
			kong, ports := startTwoWorkers(t, database, flavor), startEchoes(t)
			r := newTrafficRun(t, kong, database, flavor)
			cluster, httpRoute, _ := shopCluster(ports)
			httpRoute.rules = append(httpRoute.rules, rule{path: "/", backend: "b", filter: "header"})
			apply := func(what string, alter func(*kongstate.KongState)) {
				_, wanted := r.ask(what, cluster)
				alter(r.result.State)
				require.NoError(t, r.node.Apply(t.Context(), rollout.NewConfig(r.result.State)))
				r.catchUp(wanted)
			}
			apply("the other controller", asKIC)
			defer r.startTraffic()()
			r.connect(kong.AdminURL)
			apply("the switch", func(*kongstate.KongState) {})
			httpRoute.rules = slices.Insert(httpRoute.rules, 0, rule{path: "/ccc", backend: "c", filter: "auth"})
			apply("a rule inserted first", func(*kongstate.KongState) {})
		})
	}
}

// A worker drops an upstream before the routes that use it, and then looks its name up in DNS.
func TestAnUpstreamOutlivesItsRoutes(t *testing.T) {
	for _, plugins := range []string{"", "auth"} {
		kong := kongfake.Start(t, kongfake.Options{})
		c := newController(t, kong.URL, auth, service("v1", plugins), service("v2", plugins), ingress("api", "v1", "", "/api"))
		c.sync()
		before := len(kong.Accepted())
		c.put(ingress("api", "v2", "", "/api"))
		c.sync()
		pushes := kong.Accepted()[before:]
		require.Len(t, pushes, 2)
		assert.NotContains(t, string(pushes[0]), `"host":"v1.shop.http.svc"`)
		assert.Contains(t, string(pushes[0]), `"name":"v1.shop.http.svc"`)
		assert.NotContains(t, string(pushes[1]), "v1.shop")
	}
}

// churn applies a new configuration at intervals, as the controller does, until stop is called.
func churn(c *controller, interval time.Duration, edit func(round int)) (stop func()) {
	var latest atomic.Pointer[rollout.Config]
	var done atomic.Bool
	var loops sync.WaitGroup
	latest.Store(c.config())
	loops.Go(func() {
		for round := 0; !done.Load(); round++ {
			time.Sleep(interval)
			edit(round)
			latest.Swap(latest.Load().Next(translator.Translate(c.objects, c.options).State)).Supersede()
		}
	})
	loops.Go(func() {
		for !done.Load() {
			// Errors come from restarts, and the caller checks what requests get.
			if err := c.node.Apply(c.Context(), latest.Load()); !errors.Is(err, reload.ErrSuperseded) {
				time.Sleep(interval / 10)
			}
		}
	})
	return func() {
		done.Store(true)
		latest.Load().Supersede()
		loops.Wait()
	}
}

func TestEndpointChurnStarvesNoRoute(t *testing.T) {
	kong := startTwoWorkers(t, false, kongspec.TraditionalCompatible)
	startBackend(t)
	c, call := newController(t, kong.AdminURL), caller{t, kong.ProxyURL}
	c.objects = store.New(fleet.Fleet{Shape: fleet.Shared, Tenants: 100}.Entries()...)
	c.put(auth, service("open", ""), ingress("api", "open", "auth", "/api"))
	var added atomic.Bool
	defer churn(c, time.Second, func(round int) {
		slice := fleet.Endpoints(0, 0, int32(8000+round))
		c.objects.Put(store.KindOf(slice).Entry(slice, nil))
		if added.Load() {
			c.put(ingress("new", "open", "auth", "/new"))
		}
	})()
	awaitLive := func(prefix, what string) {
		start, streak := time.Now(), 0
		// A busy machine takes many seconds for each push.
		for streak < 40 && time.Since(start) < 4*patience {
			status := call.get(prefix, "")
			require.Contains(t, []int{http.StatusNotFound, http.StatusUnauthorized}, status, what)
			if streak++; status == http.StatusNotFound {
				streak = 0
				time.Sleep(5 * time.Millisecond)
			}
		}
		require.Equal(t, 40, streak, what)
		t.Logf("%s is live after %v", what, time.Since(start))
	}

	awaitLive("/api", "a new pod")
	added.Store(true)
	awaitLive("/new", "a new route")
	kong.Restart(t)
	awaitLive("/api", "a restarted pod")
}

// A worker that finishes one push after the next is stored makes its balancers from that one.
func TestAMarkerProvesNoStageThatAnEarlierReloadMayHaveRead(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{})
	c := newController(t, kong.URL, auth, service("open", ""), ingress("open", "open", "", "/open"))
	start := time.Now()
	c.sync()
	c.put(ingress("new", "open", "auth", "/new"))
	c.sync()
	assert.Greater(t, time.Since(start), time.Second, "the first push gets its time")
}

func TestAWorkerThatIsAlwaysBehindStarvesNoRoute(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	// The worker shows a stage only while Kong is busy with the next push, and never when that returns.
	kong.Stall()
	failPosts(kong, func(string) int {
		kong.Load()
		time.Sleep(100 * time.Millisecond)
		return 0
	})
	c.put(ingress("new", "open", "auth", "/new"))
	defer churn(c, 10*time.Millisecond, func(round int) { c.put(consumer("ann", "", "key-auth", fmt.Sprint("key: k", round))) })()
	assert.Eventually(t, func() bool {
		running := string(kong.Running())
		return strings.Contains(running, `"/new"`) && !strings.Contains(running, "kongrant-internal")
	}, patience, 10*time.Millisecond)
}

func TestANewPodServesNothingUntilItCanServeAll(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{})
	kong.Stall()
	c := newController(t, kong.URL, auth, service("open", ""), ingress("site", "open", "", "/"), ingress("admin", "open", "auth", "/admin"))
	for i := range 3 {
		c.put(consumer("ann", "", "key-auth", fmt.Sprint("key: k", i)))
		config := c.config()
		config.Supersede()
		require.ErrorIs(t, c.node.Apply(t.Context(), config), reload.ErrSuperseded)
	}
	require.Equal(t, 1, kong.Posts(), "further changes do not put off the second push")
	assert.Equal(t, 1, strings.Count(string(kong.Running()), `"routes":`), "all routes are on the disabled service")
	assert.Regexp(t, `"enabled":false[^{]*"routes":`, string(kong.Running()))
	kong.Load()
	c.sync()
	assert.Equal(t, 2, kong.Posts())
	assert.Equal(t, c.config().Body().Bytes(), kong.Running())
}

// awaitNotLoaded returns the upstream that the error names.
func awaitNotLoaded(t *testing.T, apply func() error) string {
	var failure *reload.NotLoadedError
	require.Eventually(t, func() (found bool) {
		failure, found = errors.AsType[*reload.NotLoadedError](apply())
		return found
	}, patience, 50*time.Millisecond)
	return failure.Upstream
}

func TestAPushThatDoesNotLoadIsReported(t *testing.T) {
	setLoadPatience(t, -2*time.Second)
	kong := kongfake.Start(t, kongfake.Options{})
	c := newController(t, kong.URL, service("open", ""), ingress("open", "open", "", "/open"))
	apply := func() error { return c.node.Apply(t.Context(), c.config()) }
	kong.Stall()
	require.NoError(t, apply(), "a push does not wait for the workers")
	assert.Equal(t, "open.shop.http.svc", awaitNotLoaded(t, apply))
	assert.ErrorAs(t, c.node.Confirm(t.Context()), new(*reload.NotLoadedError))

	c.put(consumer("ann", "", "key-auth", "key: a"))
	require.Error(t, apply())
	assert.Equal(t, c.config().Body().Bytes(), kong.Running(), "changes are pushed all the same")

	kong.Load()
	require.Eventually(t, func() bool { return c.node.Confirm(t.Context()) == nil && apply() == nil }, patience, 50*time.Millisecond)
	var requests atomic.Int32
	kong.Intercept(func(http.ResponseWriter, *http.Request) bool { requests.Add(1); return false })
	time.Sleep(1200 * time.Millisecond) // That is longer than between two questions.
	assert.Zero(t, requests.Load(), "nothing is asked once all is loaded")

	c.put(auth, ingress("new", "open", "auth", "/new"))
	assert.Empty(t, awaitNotLoaded(t, apply), "a stage")
}

func TestAnUpstreamThatWedgesKongIsReported(t *testing.T) {
	setLoadPatience(t, 0)
	gateway := startTwoWorkers(t, false, kongspec.TraditionalCompatible)
	c := newController(t, gateway.AdminURL)
	for i := range 20 {
		name := fmt.Sprint("s", i)
		c.put(service(name, ""), ingress(name, name, "", "/"+name))
	}
	c.sync()
	require.NoError(t, c.node.Confirm(t.Context()))

	// Kong's schema takes this count, and its health checker does not.
	c.config()
	wedging := c.result.State.Upstreams[7]
	wedging.Healthchecks = &kong.Healthcheck{Passive: &kong.PassiveHealthcheck{Unhealthy: &kong.Unhealthy{TCPFailures: new(255)}}}
	config := rollout.NewConfig(c.result.State)
	require.NoError(t, c.node.Apply(t.Context(), config))
	awaitNotLoaded(t, func() error { return c.node.Apply(t.Context(), config) })

	mended := c.config()
	apply := func() error { return c.node.Apply(t.Context(), mended) }
	require.Error(t, apply())
	assert.Never(t, func() bool { return apply() == nil }, 5*time.Second, 200*time.Millisecond, "mending the upstream is not enough")
	gateway.Restart(t)
	require.Eventually(t, func() bool { return apply() == nil }, patience, 50*time.Millisecond)
	assert.NoError(t, c.node.Confirm(t.Context()))
}

func TestCollectionsThatNeedALicenceCountAsEmpty(t *testing.T) {
	c, kong := serving(t, kongfake.Options{Enterprise: true})
	forbid := func(endpoints ...string) error {
		kong.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			forbidden := slices.Contains(endpoints, r.URL.Path)
			if forbidden {
				w.WriteHeader(http.StatusForbidden)
			}
			return forbidden
		})
		contents, err := c.node.Read(t.Context())
		if err == nil {
			assert.ElementsMatch(t, endpoints, contents.Forbidden)
		}
		return err
	}
	require.NoError(t, forbid("/consumer_groups", "/mtls-auths", "/vaults"))
	assert.ErrorContains(t, forbid("/routes"), "403 Forbidden")
}

func TestRoutesWithNoOwnerAreReplacedWithoutAGap(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{})
	request(http.MethodPost, kong.URL+"/config", `{"_format_version":"3.0","routes":[{"name":"closed~1","paths":["/api"],"tags":["kongrant-internal"]}]}`)
	c := newController(t, kong.URL, auth, service("api", "auth"), ingress("api", "api", "", "/api"), ingress("site", "open", "", "/"), service("open", ""))
	c.sync()
	require.Len(t, kong.Accepted(), 3)
	assert.Contains(t, string(kong.Accepted()[1]), `"name":"closed~1~staged-`)
	assert.Equal(t, c.config().Body().Bytes(), kong.Running())
}
