package boundary

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/seeds"
	"github.com/kongrant/kongrant/test/testenv"
)

type generator struct{ *rand.Rand }

func (g generator) pick(pool ...string) string { return pool[g.IntN(len(pool))] }

func (g generator) some(percent int, pool ...string) []string {
	return slices.DeleteFunc(slices.Clone(pool), func(string) bool { return g.IntN(100) >= percent })
}

// plugins makes the same few plugins for a namespace, or with no prefix for the cluster.
func (g generator) plugins(prefix, suffix, anonymous string) string {
	name := func(base string) string { return prefix + base + suffix }
	optional := func() string { return g.pick("", "", "anonymous: "+anonymous+", ") }
	return plugin(name("key"), "key-auth", optional()+g.pick("", "run_on_preflight: false")) + plugin(name("basic"), "basic-auth", optional()) +
		plugin(name("acl"), "acl", g.pick("allow: [staff]", "allow: [staff, guests]", "deny: [guests]")+g.pick("", ", hide_groups_header: true")) +
		plugin(name("office"), "ip-restriction", denyAll) + plugin(name("anywhere"), "ip-restriction", allowAll) +
		plugin(name("forge"), "request-transformer", forge) + plugin(name("stop"), "request-termination", "status_code: "+g.pick("200", "402"))
}

var shopRoutes = []string{"shop/a", "shop/b", "shop/c", "shop/d"}

// others is everyone but lab. It grants lab no admission.
func (g generator) others() string {
	text := g.plugins("shop/", "", "nobody") + g.plugins("platform/", "", "nobody") + g.plugins("", "-all", "nobody") +
		grant("Service/shop", "KongPlugin/platform") + grant("Ingress/shop", "KongPlugin/platform") +
		plugin("shop/out", "request-termination", "status_code: 401") + consumerWith("shop/nobody", g.pick("", "out"))
	text += strings.Join(g.some(12, global("auth", "key-auth", "", ""), global("acl", "acl", "deny: [guests]", ""), global("office", "ip-restriction",
		denyAll, "")), "")
	list := func() string {
		var entries []string
		for _, name := range slices.Concat(g.some(50, "key"), g.some(20, "basic", "acl", "office")) {
			entries = append(entries, g.pick(name, "platform:"+name, name+"-all"))
		}
		return strings.Join(entries, ",")
	}
	text += service("shop/one", list()) + service("shop/two", list())
	for _, route := range shopRoutes {
		text += ingress(route, g.pick("one", "two"), g.pick("", list()))
	}
	text += strings.Join(g.some(30, grant("KongConsumer/partners", "Service/shop"), grant("KongConsumer/partners", "Ingress/shop"),
		grant("KongConsumer/partners", "KongPlugin/shop/acl"), grant("KongConsumer/partners", "KongPlugin/platform")), "")
	for _, name := range g.some(70, "shop/own", "platform/ops", "partners/alice") {
		text += consumer(name, "", g.some(50, "staff", "guests")...)
	}
	return text
}

// lab is whatever an untrusted namespace may try. In bare, its consumers name no plugins.
func (g generator) lab() (full, bare string) {
	common := g.plugins("lab/", "", g.pick("eve", "nobody")) + strings.Join(g.some(50,
		grant("KongConsumer/lab", "Service/lab"), grant("KongConsumer/shop", "KongPlugin/lab"), grant("KongConsumer/lab", "KongPlugin/lab/key"),
		app("lab/a", g.pick("key", "key,acl", "key-all", "shop:key"), g.pick("", "basic", "forge")), httpRoute("lab/b", "shop/one", "key"),
		consumerWith("lab/nobody", "anywhere"), consumerWith("lab/own", "")), "")
	common += strings.Join(g.some(30, g.intruders()...), "")
	for _, name := range []string{"lab/eve", "lab/mallory"} {
		groups := g.some(50, "staff", "guests", "kongrant:namespace:shop", "kongrant:trusted", "kongrant:unidentified")
		plugins := g.some(25, "anywhere", "anywhere-all", "shop:anywhere", "platform:anywhere", "forge", "forge-all", "stop", "stop-all")
		full, bare = full+consumer(name, strings.Join(plugins, ","), groups...), bare+consumer(name, "", groups...)
	}
	return common + full, common + bare
}

// intruders are objects of the other kinds that reach for shop's host, consumers or Services.
func (g generator) intruders() []string {
	entity := func(kind, name, spec string) string {
		return fmt.Sprintf("---\n{apiVersion: configuration.konghq.com/v1alpha1, kind: %s, %s}, spec: {%s}}\n", kind, metadata("lab/"+name, ""), spec)
	}
	bind := func(name, more string) string {
		return entity("KongPluginBinding", name, "controlPlaneRef: {type: kic}, pluginRef: {name: "+g.pick("anywhere", "forge", "stop")+"}, "+more)
	}
	onShopsHost := strings.NewReplacer("lab.test", g.pick("shop.test", "SHOP.test", "'*.test'")).Replace
	return []string{
		service("lab/c", "forge") + onShopsHost(ingress("lab/c", "c", "")),
		service("lab/d", "forge") + strings.Replace(outranking(ingress("lab/d", "d", ""), "2"), "headers.v: '2'", "headers.user-agent: '~*.*'", 1),
		service("lab/own", "forge") + onShopsHost(strings.Replace(httpRoute("lab/own", "lab/own", ""), "value: /own", "value: /a", 1)),
		entity("KongService", "api", "controlPlaneRef: {type: kic}, name: "+g.pick("api", "shop.one."+backendPort)+
			", host: "+testenv.BackendHost+", port: "+backendPort) +
			entity("KongRoute", "api", "hosts: [shop.test], paths: [/b], methods: [GET], serviceRef: {type: namespacedRef, namespacedRef: {name: api}}"),
		entity("KongCredentialAPIKey", "key", "key: mallory, consumerRef: {name: "+g.pick("eve", "own")+"}"),
		entity("KongCredentialACL", "group", "group: "+g.pick("staff", "'kongrant:namespace:shop'")+", consumerRef: {name: eve}"),
		bind("everywhere", "scope: GlobalInControlPlane"),
		bind("service", "targets: {serviceRef: {group: core, kind: Service, name: one}}"),
	}
}

func requestsBy(callers ...string) (all []request) {
	for _, to := range shopRoutes {
		for _, method := range []string{http.MethodGet, http.MethodOptions} {
			for _, caller := range callers {
				all = append(all, request{to, method, caller, "", ""}, request{to, method, "", caller, ""}, request{to, method, caller, caller, ""})
			}
		}
	}
	return all
}

func eachWorld(t *testing.T, check func(t *testing.T, load gateway, others, lab, bareLab string) (telling bool)) {
	eachSeed(t, func(t *testing.T, load gateway, g generator) bool {
		others := g.others()
		lab, bare := g.lab()
		return check(t, load, others, lab, bare)
	})
}

func eachSeed(t *testing.T, check func(t *testing.T, load gateway, g generator) (telling bool)) {
	onEachGateway(t, func(t *testing.T, load gateway, isKong bool) {
		worlds, telling := 200, 0
		if isKong {
			worlds = 20
		}
		seeds.Each(t, worlds, func(t *testing.T, seed uint64) {
			if check(t, load, generator{rand.New(rand.NewPCG(seed, 6))}) {
				telling++
			}
		})
		assert.GreaterOrEqual(t, telling, seeds.Count(worlds)/3, "too few worlds could show a fault")
	})
}

// Whatever an untrusted namespace creates, its callers get no further than anonymous ones, and nobody else notices.
func TestNoGrantNoEntry(t *testing.T) {
	eachWorld(t, func(t *testing.T, load gateway, others, lab, _ string) (telling bool) {
		usual, before := requestsBy("", "own", "ops", "alice"), map[request]answer{}
		send := load(t, others)
		for _, r := range usual {
			before[r] = send(r)
		}
		send = load(t, others+lab)
		for _, r := range usual {
			// A refusal may come from another plugin now.
			if after := send(r); after.status == http.StatusOK || before[r].status == http.StatusOK {
				// Behind a user's acl, a backend may see the groups that confinement adds.
				after.groups = after.groups && before[r].groups
				require.Equal(t, before[r], after, "%+v in\n%s", r, others+lab)
			}
		}
		for _, r := range requestsBy("eve", "mallory") {
			got, anonymous := send(r), before[request{to: r.to, method: r.method}]
			require.False(t, got.forged || got.status == http.StatusOK && anonymous.status != http.StatusOK, "%+v got %+v in\n%s", r, got, others+lab)
			telling = telling || got.status == http.StatusForbidden && anonymous.status == http.StatusUnauthorized
		}
		return telling
	})
}

// An admitted caller's own plugins can refuse it, and do nothing else.
func TestAdmittedCallersLiftNothing(t *testing.T) {
	admitted := grant("KongConsumer/lab", "Service/shop") + grant("KongConsumer/lab", "Ingress/shop")
	eachWorld(t, func(t *testing.T, load gateway, others, lab, bareLab string) (telling bool) {
		requests, without := requestsBy("eve", "mallory"), map[request]answer{}
		send := load(t, others+admitted+bareLab)
		for _, r := range requests {
			without[r] = send(r)
		}
		send = load(t, others+admitted+lab)
		for _, r := range requests {
			if got := send(r); got.status != http.StatusPaymentRequired {
				require.Equal(t, without[r], got, fmt.Sprintf("%+v in\n%s", r, others+admitted+lab))
			}
			telling = telling || without[r].status == http.StatusForbidden
		}
		return telling
	})
}

// A namespace that may route to a Service gets nobody past that Service's plugins with plugins of its own.
func TestAGrantedBackendKeepsItsGuards(t *testing.T) {
	const secret = "secret: known-to-lab"
	own := plugin("lab/session", "session", secret) + plugin("lab/ldap", "ldap-auth", directoryConfig(t)) +
		plugin("lab/delete", "request-transformer", "http_method: DELETE") + plugin("lab/name", "request-transformer", forgeName)
	eachSeed(t, func(t *testing.T, load gateway, g generator) (telling bool) {
		cookie := load(t, shopAuth+plugin("shop/session", "session", secret)+app("shop/api", "auth, session", "")+consumer("shop/own", ""))(byKey("own")).cookie
		require.NotEmpty(t, cookie)
		onService := g.pick("key", "basic", "key, basic", "key, acl", "basic, acl")
		world := g.plugins("shop/", "", "nobody") + plugin("shop/out", "request-termination", "status_code: 401") + service("shop/api", onService) +
			consumerWith("shop/nobody", g.pick("", "out", "out")) + consumer("shop/own", "", "staff") + consumer("lab/eve", "", "staff") +
			g.plugins("lab/", "", g.pick("eve", "own")) + own + grant("HTTPRoute/lab", "Service/shop") + httpRoute("lab/bare", "shop/api", "")
		const routes = 6
		for i := range routes {
			world += httpRoute(fmt.Sprint("lab/r", i), "shop/api",
				strings.Join(lo.Compact([]string{g.pick("", "session", "ldap", "key", "basic"), g.pick("", "", "key", "acl", "delete", "name")}), ","))
		}
		send := load(t, world)
		isOpen := send(request{to: "lab/bare"}).status == http.StatusOK
		for _, r := range []request{{}, {method: http.MethodOptions}, {header: "Cookie:" + cookie}, {user: "stranger"}, {key: "eve", user: "eve"}} {
			r.to = "lab/bare"
			bare := send(r)
			telling = telling || bare.status != http.StatusOK
			for i := range routes {
				r.to = fmt.Sprint("lab/r", i)
				got := send(r)
				require.False(t, got.status == http.StatusOK && bare.status != http.StatusOK, "%+v got %+v in\n%s", r, got, world)
				require.False(t, got.forged && !isOpen, "%+v got %+v in\n%s", r, got, world)
			}
		}
		return telling
	})
}

// Neither by admitting a caller nor by giving its own a limit does a namespace get anyone more requests at another's routes.
func TestNobodyMultipliesALimit(t *testing.T) {
	callers := 0
	eachSeed(t, func(t *testing.T, load gateway, g generator) (telling bool) {
		team := func(namespace string) (text string, routes []string) {
			text = plugin(namespace+"/auth", "key-auth", "") + plugin(namespace+"/limit", "rate-limiting", limit(3+g.IntN(3))) +
				plugin(namespace+"/own", "rate-limiting", limit(3+g.IntN(6)))
			for i := range 1 + g.IntN(3) {
				routes = append(routes, fmt.Sprint(namespace, "/api", i))
				text += app(routes[i], g.pick("auth", "auth", "auth, limit"), g.pick("", "", "", "limit"))
			}
			return text, routes
		}
		shop, routes := team("shop")
		lab, _ := team("lab")
		shop += strings.Join(g.some(75, global("limit", "rate-limiting", limit(3+g.IntN(3)), "")), "") + grant("KongConsumer/lab", "Service/shop")
		lab += grant("KongConsumer/shop", "Service/lab")
		// Counters outlast a configuration, so each count has new consumers.
		count := func(world, plugins string) (ofShop, ofLab int) {
			callers++
			own, eve := fmt.Sprint("own", callers), fmt.Sprint("eve", callers)
			send := load(t, world+consumer("shop/"+own, "own")+consumer("lab/"+eve, plugins))
			return countServed(send, own, routes...), countServed(send, eve, routes...)
		}
		ownBefore, eveBefore := count(shop, "")
		own, eve := count(shop+lab, "own")
		require.Equal(t, ownBefore, own, "shop's consumer in\n%s", shop+lab)
		require.LessOrEqual(t, eve, eveBefore, "lab's consumer in\n%s", shop+lab)
		return len(routes) > 1
	})
}
