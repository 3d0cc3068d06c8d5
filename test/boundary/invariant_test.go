package boundary

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/seeds"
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
	for _, name := range []string{"lab/eve", "lab/mallory"} {
		groups := g.some(50, "staff", "guests", "kongrant:namespace:shop", "kongrant:trusted", "kongrant:unidentified")
		plugins := g.some(25, "anywhere", "anywhere-all", "shop:anywhere", "platform:anywhere", "forge", "forge-all", "stop", "stop-all")
		full, bare = full+consumer(name, strings.Join(plugins, ","), groups...), bare+consumer(name, "", groups...)
	}
	return common + full, common + bare
}

func requestsBy(callers ...string) (all []request) {
	for _, to := range shopRoutes {
		for _, method := range []string{http.MethodGet, http.MethodOptions} {
			for _, caller := range callers {
				all = append(all, request{to, method, caller, ""}, request{to, method, "", caller}, request{to, method, caller, caller})
			}
		}
	}
	return all
}

func eachWorld(t *testing.T, check func(t *testing.T, load gateway, others, lab, bareLab string) (telling bool)) {
	onEachGateway(t, func(t *testing.T, load gateway, isKong bool) {
		worlds, telling := 200, 0
		if isKong {
			worlds = 20
		}
		seeds.Each(t, worlds, func(t *testing.T, seed uint64) {
			g := generator{rand.New(rand.NewPCG(seed, 6))}
			others := g.others()
			lab, bare := g.lab()
			if check(t, load, others, lab, bare) {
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
