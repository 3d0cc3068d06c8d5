package integration

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// inPartners moves manifests from the shop to another tenant.
func inPartners(manifests ...string) string {
	return strings.ReplaceAll(strings.Join(manifests, "\n---\n"), "$shop", "$partners")
}

// limitedRoute is a route of the partners' with a rate limit of its own.
func limitedRoute(name, config string) string {
	return inPartners(plugin("$shop", name, "rate-limiting", config), service(name, name), ingress(name, name))
}

// crashesKong is a rate limit that the test's gateway answers with a 500 that names nobody.
const crashesKong = "{minute: 13}"

// The tenant acts during every request that Kong is sent, so no translation of the cluster as it
// stands is ever accepted.
func TestARestlessTenantHoldsUpNobody(t *testing.T) {
	limit := func(config string) string { return plugin("$partners", "bad", "rate-limiting", config) }
	for name, c := range map[string]struct {
		edit      func(turn int) string
		recreates bool
		// mostPosts includes the probes of a bisection.
		mostPosts int
	}{
		"touches": {mostPosts: 6, edit: func(turn int) string {
			return strings.Replace(limit(refusedLimit), "name: bad,", fmt.Sprintf("name: bad, annotations: {turn: t%d},", turn), 1)
		}},
		"tries other bad values": {mostPosts: 6, edit: func(turn int) string { return limit(fmt.Sprintf("{minute: %d}", -turn)) }},
		"recreates":              {mostPosts: 6, edit: func(int) string { return limit(refusedLimit) }, recreates: true},
		"adds objects":           {mostPosts: 6, edit: func(turn int) string { return limitedRoute(fmt.Sprint("bad", turn), refusedLimit) }},
		"needs bisection":        {mostPosts: 100, edit: func(turn int) string { return limitedRoute(fmt.Sprint("bad", turn), crashesKong) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(shop, credential("acme", "leaked-key"), consumer("acme", ""), limitedRoute("bad", "{minute: 5}"))
			_, kong := w.startWithFake()
			var posts, postsAtRevocation atomic.Int32
			kong.Intercept(func(response http.ResponseWriter, request *http.Request) bool {
				if request.Method != http.MethodPost {
					return false
				}
				turn := posts.Add(1)
				if bytes.Contains(kong.Running(), []byte("leaked-key")) {
					postsAtRevocation.Store(turn)
				}
				manifest := w.expand(c.edit(int(turn)))
				if c.recreates {
					w.cluster.Delete(t, manifest)
				}
				_ = w.cluster.TryApply(t.Context(), manifest) // It fails once the test is over.
				time.Sleep(50 * time.Millisecond)
				body := lo.Must(io.ReadAll(request.Body))
				request.Body = io.NopCloser(bytes.NewReader(body))
				if bytes.Contains(body, []byte(`"minute":13`)) {
					response.WriteHeader(http.StatusInternalServerError)
					return true
				}
				return false
			})
			w.apply(c.edit(0))
			Eventually(t, func(t *assert.CollectT) { assert.Greater(t, posts.Load(), int32(5)) })

			w.delete(credential("acme", "leaked-key"))
			before := posts.Load()
			awaitConfig(t, kong, "!leaked-key")
			assert.LessOrEqual(t, int(postsAtRevocation.Load()-before), c.mostPosts)
			w.apply(plugin("$platform", "cors", "cors", "{}"), service("returns", "$platform:auth,$platform:cors"), ingress("returns", "returns"))
			awaitConfig(t, kong, "/returns")
			w.awaitCondition("KongPlugin", "$platform", "cors", "Programmed", "True/Programmed")
			for _, config := range kong.Accepted() {
				assert.Contains(t, string(config), "/orders")
			}

			kong.Intercept(nil)
			Eventually(t, func(c *assert.CollectT) {
				assert.NoError(c, w.cluster.TryApply(t.Context(), w.expand(limit("{minute: 7}"))))
				assert.Contains(c, string(kong.Running()), `"minute":7`)
			})
		})
	}
}

func TestARestlessTenantDelaysNoRevocationOnARealKong(t *testing.T) {
	w := newWorld(t)
	kong := testenv.StartKong(t, testenv.KongOptions{Env: map[string]string{"KONG_NGINX_WORKER_PROCESSES": "2"}})
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer backend.Close()
	// Only Kong's own code knows that a limit for a second must not be above the one for a minute.
	perSecond := func(limit int32) string {
		return plugin("$partners", "bad", "rate-limiting", fmt.Sprintf("{second: %d, minute: 5, policy: local}", limit))
	}
	w.apply(shop, partnersGrant, serviceOnPort("orders", "$platform:auth", backend.Listener.Addr().(*net.TCPAddr).Port), credential("acme", "leaked-key"),
		consumer("acme", ""), perSecond(1), inPartners(service("bad", "bad"), ingress("bad", "bad")))
	var posts atomic.Int32
	var restless atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(kong.AdminURL)))
	admin := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/config" && restless.Load() {
			_ = w.cluster.TryApply(t.Context(), w.expand(perSecond(10+posts.Add(1)))) // It fails once the test is over.
		}
		proxy.ServeHTTP(response, request)
	}))
	t.Cleanup(admin.Close)
	controller := w.start("--kong-admin-url=" + admin.URL)
	expect := func(want int) {
		Eventually(t, func(t *assert.CollectT) {
			status, _, _ := Get(kong.ProxyURL+"/orders", "apikey", "leaked-key")
			assert.Equal(t, want, status)
		})
	}
	expect(http.StatusOK)
	restless.Store(true)
	w.apply(perSecond(10))
	Eventually(t, func(t *assert.CollectT) {
		assert.Greater(t, controller.Metric(t, `kongrant_push_duration_seconds_count{outcome="rejected"}`), 3.0)
	})
	w.delete(credential("acme", "leaked-key"))
	expect(http.StatusUnauthorized)
}

func TestWhatAFloodPushedOutReturnsWhenThereIsRoom(t *testing.T) {
	w := newWorld(t)
	flood := lo.Times(40, func(i int) string { return inPartners(ingress(fmt.Sprintf("flood%02d", i), "flood")) })
	w.apply(append(flood, shop, inPartners(service("flood", "")))...)
	kong := kongfake.Start(t, kongfake.Options{MaxBodySize: 8_000})
	controller := w.start("--kong-admin-url=" + kong.URL).AwaitReady(t)
	awaitConfig(t, kong, "/orders", "/flood00", "!/flood39")

	w.apply(ingress("returns", "orders"), ingress("refunds", "orders"))
	awaitConfig(t, kong, "/orders", "/returns", "/refunds")

	w.delete(flood[:39]...)
	awaitConfig(t, kong, "/flood39", "!/flood38")
	Eventually(t, func(t *assert.CollectT) { assert.Zero(t, controller.Metric(t, "kongrant_objects_set_aside")) })
}
