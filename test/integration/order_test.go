package integration

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/seeds"
	"github.com/kongrant/kongrant/test/testenv"
)

// proxied is a controller that reaches the API server through a proxy.
type proxied struct {
	*world
	*Controller
	proxy *testenv.APIProxy
	kong  *kongfake.Kong
}

func (w *world) newProxy() *testenv.APIProxy { return testenv.StartAPIProxy(w.t, w.kubeconfig()) }

// startBehind does not wait until the controller is ready.
func (w *world) startBehind(proxy *testenv.APIProxy, settings ...string) *proxied {
	kong := kongfake.Start(w.t, kongfake.Options{})
	settings = append(settings, "--apiserver-host="+proxy.URL, "--kong-admin-url="+kong.URL, ownGatewayClass)
	return &proxied{w, w.start(settings...), proxy, kong}
}

func (w *world) startProxied(settings ...string) *proxied {
	p := w.startBehind(w.newProxy(), settings...)
	p.AwaitReady(w.t)
	return p
}

func (w *world) write(writes ...write) {
	w.t.Helper()
	for _, next := range writes {
		if next.deletes {
			w.delete(next.manifest)
		} else {
			w.apply(next.manifest)
		}
	}
}

func watchOf(resource string) testenv.APIRequest {
	return testenv.APIRequest{Verb: "watch", Resource: resource}
}

var anyList = testenv.APIRequest{Verb: "list"}

func (p *proxied) awaitOpen(open passage) {
	p.t.Helper()
	Eventually(p.t, func(t *assert.CollectT) { assert.Contains(t, passagesOf(p.kong.Running()), open) })
}

func (p *proxied) awaitClosed(closed passage) {
	p.t.Helper()
	Eventually(p.t, func(t *assert.CollectT) { assert.NotContains(t, passagesOf(p.kong.Running()), closed) })
}

func (p *proxied) requireNeverOpen(closed passage) {
	p.t.Helper()
	for _, config := range p.kong.Accepted() {
		require.NotContains(p.t, passagesOf(config), closed, "%s", config)
	}
}

func (p *proxied) awaitMetric(series string, want float64) {
	p.t.Helper()
	Eventually(p.t, func(t *assert.CollectT) { assert.Equal(t, want, p.Metric(t, series)) })
}

func (p *proxied) awaitHeld() {
	p.t.Helper()
	Eventually(p.t, func(t *assert.CollectT) { assert.Positive(t, p.Metric(t, "kongrant_held_changes")) })
}

var (
	acme      = []string{shopAuth, shopSecret("key", "key-auth", "key: k1"), shopConsumer("key")}
	anonymous = passage{"/a/x", "", "one"}
	withKey   = passage{"/a/x", "k1", "one"}
)

// race is two writes of which the first protects the second. The watch of the first write's kind is the one that lags.
type race struct {
	before  []string
	lagging string
	writes  []write
	// never is open in no state, and finally, unless zero, in the last. Else the last state has the text finalText.
	never, finally passage
	finalText      string
	settings       []string
}

var races = map[string]race{
	"auth on a Service, then its Ingress": {
		before: []string{shopService("one", "")}, lagging: "services", never: anonymous, finally: withKey,
		writes: []write{applying(shopService("one", "auth")), applying(shopIngress("wide", "/a", "one", ""))},
	},
	"auth moved from the Service to the Ingress": {
		before: []string{shopService("one", "auth"), shopIngress("wide", "/a", "one", "")}, lagging: "ingresses",
		writes: []write{applying(shopIngress("wide", "/a", "one", "auth")), applying(shopService("one", ""))},
		never:  anonymous, finalText: `"route":"`,
	},
	"a wide route deleted, then the narrow protected one": {
		before: []string{
			gatewayClass, openGateway("edge"), shopService("one", ""), shopIngress("wide", "/a", "one", ""), shopHTTPRoute("narrow", "/a/b", "one", "auth"),
		},
		lagging: "ingresses", never: passage{"/a/b/x", "", "one"}, finalText: "!/a/",
		writes: []write{deleting(shopIngress("wide", "/a", "one", "")), deleting(shopHTTPRoute("narrow", "/a/b", "one", "auth"))},
	},
	"another namespace's wide route deleted, then the narrow protected one": {
		before: []string{
			gatewayClass, openGateway("edge"), shopService("two", ""), shopHTTPRoute("narrow", "/a/b", "two", "auth"),
			inPartners(shopService("one", "")), inPartners(shopIngress("wide", "/a", "one", "")),
		},
		lagging: "ingresses", never: passage{"/a/b/x", "", "one"}, finalText: "!/a/",
		writes: []write{deleting(inPartners(shopIngress("wide", "/a", "one", ""))), deleting(shopHTTPRoute("narrow", "/a/b", "two", "auth"))},
	},
	"a narrow protected route, then the wide one": {
		before: []string{gatewayClass, openGateway("edge"), shopService("one", "")}, lagging: "httproutes",
		writes: []write{applying(shopHTTPRoute("narrow", "/a/b", "one", "auth")), applying(shopIngress("wide", "/a", "one", ""))},
		never:  passage{"/a/b/x", "", "one"}, finally: anonymous,
	},
	"a binding, then its route": {
		before: []string{shopService("one", "")}, lagging: "kongpluginbindings", never: anonymous, finally: withKey, settings: []string{"--operator-kinds"},
		writes: []write{applying(shopBinding("wide")), applying(shopIngress("wide", "/a", "one", ""))},
	},
	"a global plugin, then a route": {
		before: []string{shopService("one", "")}, lagging: "kongclusterplugins", never: anonymous, finally: withKey,
		writes: []write{applying(globalPlugin("key-auth", "{}")), applying(shopIngress("wide", "/a", "one", ""))},
	},
	"auth moved from a global plugin to the route": {
		before: []string{globalPlugin("key-auth", "{}"), shopService("one", ""), shopIngress("wide", "/a", "one", "")}, lagging: "ingresses",
		writes: []write{applying(shopIngress("wide", "/a", "one", "auth")), deleting(globalPlugin("key-auth", "{}"))},
		never:  anonymous, finalText: `"route":"`,
	},
	"an ACL Secret, then the credential": {
		before: []string{
			shopDenyList, denying("banned"), shopService("one", "auth,deny"), shopIngress("wide", "/a", "one", ""), shopSecret("new", "key-auth", "key: k2"),
		},
		lagging: "secrets", never: passage{"/a/x", "k2", "one"}, finalText: `"k2"`,
		writes: []write{applying(bannedGroup), applying(shopConsumer("key, group, new"))},
	},
	"a deny list's Secret edited, then its route": {
		before:  []string{shopDenyList, denying("nobody"), bannedGroup, shopConsumer("key, group"), shopService("one", "auth,deny")},
		lagging: "secrets", never: withKey, finalText: `"deny":["banned"]`,
		writes: []write{applying(denying("banned")), applying(shopIngress("wide", "/a", "one", ""))},
	},
	"a grant revoked, then a route": {
		before: []string{plugin("$platform", "auth", "key-auth", "{}"), shopGrant, shopService("one", "$platform:auth")}, lagging: "referencegrants",
		writes: []write{deleting(shopGrant), applying(shopIngress("wide", "/a", "one", ""))},
		never:  withKey, finalText: blocked,
	},
}

func (r race) prepare(t *testing.T) *world {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(slices.Concat(acme, r.before)...)
	return w
}

func (r race) verify(p *proxied) {
	p.t.Helper()
	if r.finalText != "" {
		awaitConfig(p.t, p.kong, r.finalText)
	} else {
		p.awaitOpen(r.finally)
	}
	p.requireNeverOpen(r.never)
	p.awaitMetric("kongrant_held_changes", 0)
}

// The watch stays silent for good, so the controller has to find out by itself.
func TestALaterWriteDoesNotOvertakeASilentWatch(t *testing.T) {
	for name, r := range races {
		t.Run(name, func(t *testing.T) {
			p := r.prepare(t).startProxied(r.settings...)
			p.proxy.Delay(watchOf(r.lagging))
			p.write(r.writes...)
			r.verify(p)
			assert.Contains(t, p.Log(t), "has not delivered what a list shows")
		})
	}
}

func TestNothingOpensWhileAKindCannotBeRead(t *testing.T) {
	r := races["auth on a Service, then its Ingress"]
	p := r.prepare(t).startProxied()
	mend := p.proxy.Cut(testenv.APIRequest{Resource: "services", Namespace: p.expand("$shop")})
	p.write(r.writes...)
	p.awaitHeld()
	p.awaitMetric(`kongrant_stale_watches{kind="Service"}`, 1)
	assert.Positive(t, p.Metric(t, `kongrant_watch_errors_total{kind="Service"}`))
	assert.Regexp(t, `level=ERROR msg="Cannot watch a kind.*kind=Service`, p.Log(t))

	p.apply(inPartners(shopService("two", "")), inPartners(shopIngress("other", "/c", "two", "")))
	p.awaitOpen(passage{"/c/x", "", "two"})
	assert.NotContains(t, string(p.kong.Running()), "/a/", "another namespace goes on, and this one waits")

	mend()
	r.verify(p)
	p.awaitMetric(`kongrant_stale_watches{kind="Service"}`, 0)
	assert.Contains(t, p.Log(t), "Watching a kind again")
}

func TestNothingOpensWhenTheLinkReturnsKindByKind(t *testing.T) {
	r := races["auth on a Service, then its Ingress"]
	p := r.prepare(t).startProxied()
	mendLink, mendServices := p.proxy.Cut(testenv.APIRequest{}), p.proxy.Cut(testenv.APIRequest{Resource: "services"})
	p.write(r.writes...)
	mendLink()
	p.awaitHeld()
	mendServices()
	r.verify(p)
}

func TestFirstListsTakenAtDifferentMomentsOpenNothing(t *testing.T) {
	r := races["auth on a Service, then its Ingress"]
	w := r.prepare(t)
	proxy := w.newProxy()
	proxy.Delay(watchOf("services"))
	listIngresses := proxy.Delay(testenv.APIRequest{Verb: "list", Resource: "ingresses"})
	p := w.startBehind(proxy)
	Eventually(t, func(t *assert.CollectT) { assert.Len(t, proxy.Requests(watchOf("services")), 3) })
	p.write(r.writes...)
	listIngresses()
	r.verify(p)
}

func TestARouteMovesToANewServiceWithoutFailing(t *testing.T) {
	w := newWorld(t)
	w.apply(shopAuth, shopService("one", ""), shopIngress("wide", "/a", "one", ""))
	p := w.startProxied()
	catchUp := p.proxy.Delay(watchOf("services"))
	p.write(applying(shopService("two", "")), applying(shopIngress("wide", "/a", "two", "")))
	p.awaitOpen(passage{"/a/x", "", "two"})
	catchUp()

	p.proxy.Delay(watchOf("ingresses"))
	p.write(applying(shopIngress("wide", "/a", "one", "")), deleting(shopService("two", "")))
	p.awaitOpen(anonymous)
	for _, config := range p.kong.Accepted() {
		require.NotEmpty(t, passagesOf(config), "%s", config)
	}
}

func TestWhatClosesNeedsNoRequest(t *testing.T) {
	w := newWorld(t)
	slice := func(address string) string {
		return fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [%s]}], ports: [{port: 80}],
		  metadata: {namespace: $shop, name: pods, labels: {kubernetes.io/service-name: pods}}}`, address)
	}
	w.apply(slices.Concat(acme, []string{
		shop, shopService("one", ""), shopIngress("wide", "/a", "one", ""), credential("leaked", "leaked-1"), consumer("leaked", ""), credential("gone", "gone-1"),
		consumer("gone", ""), shopObject("Service", "pods", "", "spec: {clusterIP: None, ports: [{port: 80}]}"), shopIngress("pods", "/pods", "pods", ""),
		slice("192.0.2.1"),
	})...)
	p := w.startProxied("--update-status=false")
	p.proxy.Delay(anyList)
	before := len(p.proxy.Requests(anyList))

	p.apply(slice("192.0.2.2"))
	awaitConfig(t, p.kong, "192.0.2.2")
	p.apply(shopIngress("wide", "/a", "one", "auth"))
	p.awaitClosed(anonymous)
	p.write(deleting(credential("leaked", "")), deleting(consumer("gone", "")))
	awaitConfig(t, p.kong, "!leaked-1", "!gone-1")
	p.apply(shopConsumer(""))
	p.awaitClosed(withKey)
	p.apply(strings.Replace(shopGrant, "kind: KongPlugin", "kind: KongPlugin, name: other", 1))
	awaitConfig(t, p.kong, blocked)
	p.delete(shopAuth)
	awaitConfig(t, p.kong, "!"+keyAuth)

	if testedRole != "namespaced" { // Its forbidden kinds are asked for again and again.
		assert.Empty(t, p.proxy.Requests(anyList)[before:])
	}
}

func TestTheClosingPartOfAHeldEditTakesEffect(t *testing.T) {
	w := newWorld(t)
	w.apply(acme...)
	w.apply(shopService("one", ""), shopService("two", ""), shopIngress("wide", "/a", "one", ""), shopIngress("other", "/c", "one", ""))
	p := w.startProxied()
	mend := p.proxy.Cut(testenv.APIRequest{Resource: "services"})

	p.write(applying(shopIngress("wide", "/a", "two", "auth")), deleting(shopIngress("other", "/c", "one", "")))
	p.awaitClosed(anonymous)
	p.awaitClosed(passage{"/c/x", "", "one"})
	p.awaitOpen(withKey)
	p.apply(shopSecret("key", "key-auth", "key: k2"))
	awaitConfig(t, p.kong, `!"k1"`, `!"k2"`, "!two.test")

	mend()
	p.awaitOpen(passage{"/a/x", "k2", "two"})
	awaitConfig(t, p.kong, "!/c/")
}

func TestASecretOnItsWayHoldsUpOnlyWhatUsesIt(t *testing.T) {
	for name, fault := range map[string]func(*testenv.APIProxy, testenv.APIRequest) func(){
		"hanging": (*testenv.APIProxy).Delay,
		"throttled": func(proxy *testenv.APIProxy, fetch testenv.APIRequest) func() {
			return proxy.Refuse(fetch, http.StatusTooManyRequests)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(shopService("one", ""), inPartners(shopService("two", "")), inPartners(shopIngress("other", "/c", "two", "")))
			p := w.startProxied()
			fetch := testenv.APIRequest{Verb: "list", Resource: "secrets", Namespace: p.expand("$partners")}
			mend := fault(p.proxy, fetch)
			p.apply(limitSecret("{minute: 5}"), limitFromSecret, inPartners(shopIngress("other", "/c", "two", "limit")))
			p.awaitHeld()

			p.apply(shopIngress("wide", "/a", "one", ""))
			p.awaitOpen(anonymous)
			assert.NotContains(t, string(p.kong.Running()), "rate-limiting")
			mend()
			awaitConfig(t, p.kong, "rate-limiting")
			for _, config := range p.kong.Accepted() {
				require.NotContains(t, string(config), blocked)
			}
			assert.NotContains(t, p.Log(t), "InvalidPlugin")
		})
	}
}

func TestANewRouteCostsAFewSmallLists(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(shop)
	p := w.startProxied("--update-status=false")
	before := len(p.proxy.Requests(anyList))
	p.apply(ingress("returns", "orders"))
	awaitConfig(t, p.kong, "/returns")
	var lists []string
	for _, list := range p.proxy.Requests(anyList)[before:] {
		lists = append(lists, list.Resource+"/"+list.Namespace+"/"+list.Name)
	}
	assert.ElementsMatch(t, strings.Fields(p.expand(`kongclusterplugins// httproutes/$shop/ grpcroutes/$shop/
		ingresses/$shop/returns services/$shop/orders kongplugins/$platform/auth referencegrants/$platform/$shop`)), lists)
}

// Whenever a write protects the next, its kind is held or cut until the next has had time to get through.
func TestNoConfigurationOpensWhatNoStateOfTheClusterHadOpen(t *testing.T) {
	needsRole(t, "base", "chart")
	for _, seed := range seeds.List(orderSeeds)[:max(seeds.Count(orderSeeds)/100, 1)] {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t)
			random, parse := rand.New(rand.NewPCG(seed, 1)), newParser()
			h := newHistory(random, 40, parse)
			require.True(t, slices.ContainsFunc(h.steps, func(s step) bool { return s.needsPrevious }))
			w.apply(h.initial...)
			p := w.startProxied("--operator-kinds")
			awaitState := func(open map[passage]bool) {
				Eventually(t, func(t *assert.CollectT) { assert.Equal(t, open, passagesOf(p.kong.Running())) })
			}
			for i := 0; i < len(h.steps); i++ {
				if i+1 == len(h.steps) || !h.steps[i+1].needsPrevious {
					p.write(h.steps[i].write)
					continue
				}
				resource, _ := meta.UnsafeGuessKindToResource(parse(h.steps[i].manifest).Type.GroupVersionKind)
				mend := p.proxy.Delay(watchOf(resource.Resource))
				if random.IntN(4) == 0 {
					mend()
					mend = p.proxy.Cut(testenv.APIRequest{Resource: resource.Resource})
				}
				p.write(h.steps[i].write, h.steps[i+1].write)
				time.Sleep(200 * time.Millisecond)
				mend()
				i++
				awaitState(h.steps[i].open)
			}
			awaitState(h.finallyOpen)
			for _, config := range p.kong.Accepted() {
				require.Empty(t, leaks(config, h.everOpen), "%s", config)
			}
		})
	}
}

func TestThePublishServicesNamespaceIsWatchedToo(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	kong := kongfake.Start(t, kongfake.Options{})
	StartController(t, w.cluster, "--kong-admin-url="+kong.URL, "--kubeconfig="+w.kubeconfig(), w.expand("--ingress-class=$class"),
		w.expand("--watch-namespace=$shop"), w.expand("--publish-service=$platform/proxy")).AwaitReady(t)
	requireAlwaysProtected(t, kong)
}

// Callers of other namespaces are too many to list for each change, but a watch that is known to be broken counts.
func TestARouteWaitsForABrokenWatchOfOtherNamespacesCallers(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(shopAuth, shopService("one", "auth"), inPartners(shopConsumer("key")),
		inPartners(strings.Replace(shopSecret("key", "key-auth", "key: k1"), "labels: {", `labels: {$class: "true", `, 1)))
	p := &proxied{world: w, proxy: w.newProxy(), kong: kongfake.Start(t, kongfake.Options{})}
	p.Controller = StartController(t, w.cluster, "--apiserver-host="+p.proxy.URL, "--kong-admin-url="+p.kong.URL, "--update-status=false",
		"--emit-kubernetes-events=false", w.expand("--ingress-class=$class"), w.expand("--secret-label-selector=$class")).AwaitReady(t)
	awaitConfig(t, p.kong, `"k1"`)

	mend := p.proxy.Cut(testenv.APIRequest{Resource: "kongconsumers"})
	p.awaitMetric(`kongrant_stale_watches{kind="KongConsumer"}`, 1)
	p.write(deleting(inPartners(shopConsumer("key"))), applying(shopIngress("wide", "/a", "one", "")))
	p.awaitHeld()
	mend()
	awaitConfig(t, p.kong, "/a/", `!"k1"`)
	p.requireNeverOpen(withKey)
}
