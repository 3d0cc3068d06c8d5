package integration

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/test/kongfake"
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
