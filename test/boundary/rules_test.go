package boundary

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/pkg/findings"
)

var (
	shopAuth = plugin("shop/auth", "key-auth", "")
	// In most cases own is shop's consumer, alice a partner whom shop may admit, and eve a stranger.
	people = consumer("shop/own", "") + consumer("partners/alice", "") + consumer("lab/eve", "")
	served = answer{status: http.StatusOK}
)

func status(code int) answer { return answer{status: code} }

func byKey(key string) request { return request{to: "shop/api", key: key} }

func TestWhoGetsIn(t *testing.T) {
	onlyPartners := map[request]answer{byKey("own"): served, byKey("alice"): served, byKey("eve"): status(403), byKey(""): status(401)}
	onlyOwn := map[request]answer{byKey("own"): served, byKey("alice"): status(403), byKey("eve"): status(403)}
	api := shopAuth + app("shop/api", "auth", "")
	shared := plugin("platform/auth", "key-auth", "") + grant("Service/shop", "KongPlugin/platform") + app("shop/api", "platform:auth", "")
	lockedOut := plugin("shop/out", "request-termination", "status_code: 401") + consumerWith("shop/nobody", "out")
	eitherAuth := plugin("shop/key", "key-auth", "anonymous: nobody") + plugin("shop/basic", "basic-auth", "anonymous: nobody") + lockedOut
	front := grant("HTTPRoute/partners", "Service/shop/api") + plugin("partners/basic", "basic-auth", "")
	cases := map[string]struct {
		manifests string
		want      map[request]answer
	}{
		"no grant":                   {api + people, onlyOwn},
		"a grant to the Service":     {api + people + grant("KongConsumer/partners", "Service/shop/api"), onlyPartners},
		"a grant to every Service":   {api + people + grant("KongConsumer/partners", "Service/shop"), onlyPartners},
		"a grant to the plugin":      {shared + people + grant("KongConsumer/partners", "KongPlugin/platform/auth"), onlyPartners},
		"a grant to another Service": {api + people + grant("KongConsumer/partners", "Service/shop/other"), onlyOwn},
		"a grant to a non-declarer":  {api + people + grant("KongConsumer/partners", "Ingress/shop/api"), onlyOwn},
		"a grant for another kind":   {api + people + grant("Service/partners", "KongPlugin/shop/auth"), onlyOwn},
		"a grant in one's own name":  {api + people + grant("KongConsumer/lab", "Service/lab/api"), onlyOwn},
		"the plugin's own consumers": {shared + people + consumer("platform/ops", ""), map[request]answer{byKey("ops"): served, byKey("eve"): status(403)}},
		"global authentication": {global("auth", "key-auth", "", "") + app("shop/api", "", "") + people + grant("KongConsumer/partners",
			"Ingress/shop"), onlyPartners},
		"a group that claims is ours": {api + people + consumer("lab/mallory", "", "kongrant:namespace:shop"), map[request]answer{byKey("mallory"): status(403)}},
		"a third namespace's plugin that is named too": {
			api + people + plugin("platform/cors", "cors", "") + grant("Service/shop", "KongPlugin/platform") + grant("KongConsumer/partners",
				"KongPlugin/platform") +
				app("shop/both", "auth, platform:cors", ""),
			map[request]answer{{to: "shop/both", key: "own"}: served, {to: "shop/both", key: "alice"}: status(403)},
		},
		"a route with other authentication beside one without": {
			api + people + plugin("shop/open", "key-auth", "") + ingress("shop/wide", "api", "open") +
				grant("KongConsumer/partners", "Ingress/shop/wide") + grant("KongConsumer/lab", "Ingress/shop/wide"),
			map[request]answer{{to: "shop/wide", key: "eve"}: served, byKey("eve"): status(403)},
		},
		"a preflight": {
			plugin("shop/auth", "key-auth", "run_on_preflight: false") + app("shop/api", "auth", "") + people,
			map[request]answer{{to: "shop/api", method: "OPTIONS"}: served, byKey("own"): served, byKey("eve"): status(403), byKey(""): status(401)},
		},
		"an anonymous consumer of another namespace": {
			plugin("shop/auth", "key-auth", "anonymous: guest") + app("shop/api", "auth", "") + consumerWith("kong/guest", "") + people,
			map[request]answer{byKey(""): served, byKey("own"): served, byKey("eve"): status(403)},
		},
		"either of two plugins": {
			eitherAuth + app("shop/api", "key, basic", "") + people,
			map[request]answer{
				byKey(""): status(401), byKey("own"): served, {to: "shop/api", user: "own"}: served,
				byKey("eve"): status(403), {to: "shop/api", user: "eve"}: status(403),
			},
		},
		"two declarers": {
			api + people + front + httpRoute("partners/front", "shop/api", "basic") + consumer("both/bob", "") +
				grant("KongConsumer/both", "Service/shop/api") + grant("KongConsumer/both", "HTTPRoute/partners/front"),
			map[request]answer{
				{to: "partners/front", key: "bob", user: "bob"}: served, {to: "partners/front", key: "alice", user: "alice"}: status(403),
				{to: "partners/front", key: "own", user: "own"}: status(403),
			},
		},
		"a route's authentication does not stand in for its Service's": {
			eitherAuth + app("shop/api", "key", "") + people + front + httpRoute("partners/front", "shop/api", "basic"),
			map[request]answer{{to: "partners/front", user: "alice"}: status(500)},
		},
		"a route's anonymous consumer does not stand in either": {
			eitherAuth + app("shop/api", "key", "") + people + front + httpRoute("partners/front", "shop/api", "as-own") +
				plugin("partners/as-own", "basic-auth", "anonymous: own"),
			map[request]answer{{to: "partners/front"}: status(500), byKey("own"): served},
		},
		"a route's authentication that the Service's namespace shares": {
			eitherAuth + app("shop/api", "key", "") + people + front + httpRoute("partners/front", "shop/api", "shop:basic") +
				grant("HTTPRoute/partners", "KongPlugin/shop/basic"),
			map[request]answer{{to: "partners/front", user: "own"}: served, {to: "partners/front"}: status(401)},
		},
		"a route does not turn a preflight into another request": {
			plugin("shop/auth", "key-auth", "run_on_preflight: false") + app("shop/api", "auth", "") + front +
				httpRoute("partners/front", "shop/api", "delete") + plugin("partners/delete", "request-transformer", "http_method: DELETE"),
			map[request]answer{{to: "partners/front", method: "OPTIONS"}: status(500), {to: "shop/api", method: "OPTIONS"}: served},
		},
		"a route does not tell the backend who is calling": {
			api + people + front + httpRoute("partners/front", "shop/api", "name") + plugin("partners/name", "request-transformer", forgeName) +
				httpRoute("partners/other", "shop/api", "other") + plugin("partners/other", "request-transformer", forge),
			map[request]answer{{to: "partners/front", key: "own"}: status(500), {to: "partners/other", key: "own"}: {status: 200, forged: true}},
		},
		"an anonymous consumer's name that another took first": {
			eitherAuth + app("shop/api", "key", "") + older(consumerWith("lab/nobody", "")),
			map[request]answer{byKey(""): status(500)},
		},
		"a required plugin": {
			policy("require: [{anyOf: [key-auth], except: [{paths: [/public/*]}]}]") + api + people + app("shop/open", "", "") + app("shop/public", "", "") +
				eitherAuth + app("shop/optional", "key", "") + app("trusted/open", "", ""),
			map[request]answer{
				byKey("own"): served, byKey(""): status(401), {to: "shop/open"}: status(500), {to: "shop/optional", key: "own"}: status(500),
				{to: "shop/public/a"}: served, {to: "trusted/open"}: served,
			},
		},
		"a budget of routes": {
			policy("namespaces: {lab: {maxRoutes: 1}}") + older(app("lab/z", "", "")) + app("lab/a", "", "") + app("shop/a", "", "") + app("shop/b", "", ""),
			map[request]answer{{to: "lab/z"}: served, {to: "lab/a"}: status(404), {to: "shop/a"}: served, {to: "shop/b"}: served},
		},
		"a budget of plugins": {
			policy("namespaces: {lab: {maxPlugins: 1}}") + plugin("lab/auth", "key-auth", "") + older(app("lab/z", "auth", "")) + app("lab/a", "auth", "") + people,
			map[request]answer{{to: "lab/z", key: "eve"}: served, {to: "lab/z"}: status(401), {to: "lab/a"}: status(500), {to: "lab/a", key: "eve"}: status(500)},
		},
		"a budget of consumers": {
			policy("namespaces: {lab: {maxConsumers: 1}}") + plugin("lab/auth", "key-auth", "") + app("lab/a", "auth", "") +
				older(consumer("lab/mallory", "")) + consumer("lab/eve", ""),
			map[request]answer{{to: "lab/a", key: "mallory"}: served, {to: "lab/a", key: "eve"}: status(401)},
		},
		"a route's acl does not name our groups": {
			api + people + grant("HTTPRoute/partners", "Service/shop/api") + httpRoute("partners/front", "shop/api", "acl") +
				plugin("partners/acl", "acl", "allow: ['kongrant:namespace:partners']") + plugin("partners/auth", "key-auth", "") + app("partners/own", "auth", ""),
			map[request]answer{{to: "partners/front", key: "alice"}: status(403)},
		},
		"an allow list": {
			shopAuth + plugin("shop/acl", "acl", "allow: [staff]") + app("shop/api", "auth, acl", "") + consumer("shop/own", "", "staff") +
				consumer("shop/guest", "") +
				consumer("partners/alice", "", "staff") + grant("KongConsumer/partners", "Service/shop/api") +
				consumer("agency/temp", "", "staff") + grant("KongConsumer/agency", "KongPlugin/shop/acl"),
			map[request]answer{
				byKey("own"): {status: 200, groups: true}, byKey("temp"): {status: 200, groups: true}, byKey("guest"): status(403), byKey("alice"): status(403),
			},
		},
		"a global deny list": {
			api + global("acl", "acl", "deny: [banned], hide_groups_header: true", "") + people + grant("KongConsumer/partners", "Service/shop/api") +
				consumer("partners/gone", "", "banned") + consumer("shop/fired", "", "banned"),
			map[request]answer{byKey("own"): served, byKey("alice"): served, byKey("gone"): status(403), byKey("fired"): status(403), byKey("eve"): status(403)},
		},
		"an enforced acl": {
			shopAuth + plugin("shop/acl", "acl", "allow: [staff]") + app("shop/api", "auth", "") + app("shop/own", "", "auth, acl") + people +
				global("acl", "acl", "deny: [banned], hide_groups_header: true", "kongrant.io/enforce: 'true'"),
			map[request]answer{byKey("own"): served, byKey("eve"): status(403), {to: "shop/own", key: "own"}: status(500)},
		},
		"a caller's plugin under an enforced one": {
			api + global("office", "ip-restriction", denyAll, "kongrant.io/enforce: 'true'") + plugin("shop/any", "ip-restriction", allowAll) +
				consumer("shop/own", "any"),
			map[request]answer{byKey("own"): status(403)},
		},
		"a caller's plugin and a global one": {
			api + global("office", "ip-restriction", denyAll, "") + grant("KongConsumer/partners", "Service/shop/api") +
				plugin("partners/any", "ip-restriction", allowAll) + consumer("partners/alice", "any") + plugin("partners/auth", "key-auth", "") +
				app("partners/api", "auth", ""),
			map[request]answer{byKey("alice"): status(403), {to: "partners/api", key: "alice"}: served},
		},
		"a caller's plugin of the outranked plugin's namespace": {
			shopAuth + plugin("platform/office", "ip-restriction", denyAll) + plugin("platform/any", "ip-restriction", allowAll) +
				grant("Service/shop", "KongPlugin/platform/office") + app("shop/api", "auth, platform:office", "") + grant("KongConsumer/partners",
				"Service/shop/api") +
				grant("KongConsumer/partners", "KongPlugin/platform/any") + consumer("partners/alice", "platform:any") + consumer("partners/bob", ""),
			map[request]answer{byKey("alice"): served, byKey("bob"): status(403)},
		},
		"a caller's refusal follows it, and its echo does not": {
			api + grant("KongConsumer/partners", "Service/shop/api") + plugin("partners/ban", "request-termination", "status_code: 402") +
				plugin("partners/echo", "request-termination", "status_code: 402, echo: true") + consumer("partners/alice", "ban") + consumer("partners/bob", "echo"),
			map[request]answer{byKey("alice"): status(402), byKey("bob"): served},
		},
	}
	onEachGateway(t, func(t *testing.T, load gateway, _ bool) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				send := load(t, c.manifests)
				for r, want := range c.want {
					assert.Equal(t, want, send(r), "%+v", r)
				}
			})
		}
	})
}

func TestAdmittingACallerLeavesItsLimitOneCounter(t *testing.T) {
	load := startKong(t)
	shop := global("limit", "rate-limiting", limit(2), "") + shopAuth + app("shop/a", "auth", "") + app("shop/b", "auth", "") +
		plugin("shop/more", "rate-limiting", limit(4)) + consumer("shop/own", "more")
	a, b, lab := request{to: "shop/a", key: "own"}, request{to: "shop/b", key: "own"}, request{to: "lab/api", key: "own"}
	send := load(t, shop)
	assert.Equal(t, []answer{served, served}, []answer{send(a), send(b)})
	send = load(t, shop+plugin("lab/auth", "key-auth", "")+app("lab/api", "auth", "")+grant("KongConsumer/shop", "Service/lab"))
	assert.Equal(t, []answer{served, served, status(429), status(429)}, []answer{send(a), send(b), send(a), send(b)})
	assert.Equal(t, []answer{served, served, status(429)}, []answer{send(lab), send(lab), send(lab)}, "lab keeps the global limit")
}

func TestACallerWithALimitAtHomeDoesNotMultiplyAGlobalOne(t *testing.T) {
	send := startKong(t)(t, global("limit", "rate-limiting", limit(4), "")+shopAuth+app("shop/a", "auth", "")+app("shop/b", "auth", "")+
		grant("KongConsumer/lab", "Service/shop")+plugin("lab/auth", "key-auth", "")+app("lab/a", "auth", "")+app("lab/b", "auth", "")+
		plugin("lab/more", "rate-limiting", limit(6))+consumer("lab/eve", "more"))
	assert.Equal(t, 4, countServed(send, "eve", "shop/a", "shop/b"))
	assert.Equal(t, 6, countServed(send, "eve", "lab/a", "lab/b"))
}

// countServed asks each route for more than any limit of these tests allows.
func countServed(send func(request) answer, key string, routes ...string) (count int) {
	for range 10 {
		for _, to := range routes {
			if send(request{to: to, key: key}).status == http.StatusOK {
				count++
			}
		}
	}
	return count
}

func TestAFloodOfRoutesCostsACallerItsPluginOnlyThere(t *testing.T) {
	var text strings.Builder
	text.WriteString(shopAuth + app("shop/a", "auth", "") + app("shop/b", "auth", "") + plugin("shop/limit", "rate-limiting", limit(4)) +
		plugin("bank/auth", "key-auth", "") + app("bank/api", "auth", "") + grant("KongConsumer/shop", "Service/bank") +
		plugin("lab/auth", "key-auth", "") + plugin("lab/limit", "rate-limiting", limit(9)) + grant("KongConsumer/shop", "Service/lab"))
	for i := range 101 {
		text.WriteString(app(fmt.Sprint("lab/limited", i), "auth, limit", "") + app(fmt.Sprint("lab/open", i), "auth", "") +
			consumer(fmt.Sprintf("shop/c%03d", i), "limit"))
	}
	onEachGateway(t, func(t *testing.T, load gateway, _ bool) {
		send := load(t, text.String())
		assert.Equal(t, 4, countServed(send, "c100", "shop/a", "shop/b"))
		assert.Equal(t, 4, countServed(send, "c100", "bank/api"))
		assert.Equal(t, 9, countServed(send, "c100", "lab/limited0"))
	})
}

func TestAnOutrankedLimitKeepsItsCounters(t *testing.T) {
	load := startKong(t)
	for name, shop := range map[string]string{
		"service": plugin("shop/limit", "rate-limiting", limit(4)) + service("shop/api", "auth, limit") + ingress("shop/a", "api", "") + ingress("shop/b",
			"api", ""),
		"global": global("limit", "rate-limiting", limit(4), "") + app("shop/a", "auth", "") + app("shop/b", "auth", ""),
	} {
		shop += shopAuth + grant("KongConsumer/partners", "Service/shop") + plugin("partners/more", "rate-limiting", limit(1000))
		a, b := request{to: "shop/a", key: name}, request{to: "shop/b", key: name}
		send := load(t, shop+consumer("partners/"+name, ""))
		assert.Equal(t, []answer{served, served}, []answer{send(a), send(b)}, name)
		send = load(t, shop+consumer("partners/"+name, "more"))
		assert.Equal(t, []answer{served, served, status(429), status(429)}, []answer{send(a), send(b), send(a), send(b)}, name)
	}
}

func TestNothingIsAddedWhereEveryoneIsAdmitted(t *testing.T) {
	result := translate(t, shopAuth+plugin("shop/acl", "acl", "allow: [staff]")+app("shop/api", "auth", "")+app("shop/admin", "auth, acl", "")+
		consumer("shop/own", "", "staff")+consumer("partners/alice", "")+grant("KongConsumer/partners", "Service/shop")+consumerWith("lab/keyless", ""))
	assert.Empty(t, result.Findings)
	assert.Len(t, result.State.Plugins, 3)
	memberships := 0
	for _, c := range result.State.Consumers {
		memberships += len(c.Credentials.ACLs)
	}
	assert.Equal(t, 1, memberships)
}

// tenants share one auth plugin, which admits the partners' consumers. Each has a Service and a consumer.
func tenants(count int) string {
	var text strings.Builder
	text.WriteString(plugin("platform/auth", "key-auth", ""))
	for i := range count {
		team, partner := fmt.Sprint("team", i), fmt.Sprint("partner", i)
		text.WriteString(grant("Service/"+team, "KongPlugin/platform/auth") + grant("KongConsumer/"+partner, "KongPlugin/platform/auth") +
			app(team+"/api", "platform:auth", "") + consumer(team+"/"+team, "") + consumer(partner+"/"+partner, ""))
	}
	return text.String()
}

func TestConfinementGrowsWithConsumersPlusRoutes(t *testing.T) {
	size := func(count int) (entries int) {
		state := translate(t, tenants(count)).State
		for _, c := range state.Consumers {
			entries += len(c.Credentials.ACLs)
		}
		for _, instance := range state.Plugins {
			entries += len(instance.Plugin.ACLLists().Allow)
		}
		return entries
	}
	assert.Positive(t, size(10))
	assert.Equal(t, 10*size(10), size(100))
}

func TestACallerPastItsBudgetKeepsItsPluginAtHome(t *testing.T) {
	var text strings.Builder
	text.WriteString(shopAuth + plugin("shop/limit", "rate-limiting", limit(5)) + plugin("lab/more", "rate-limiting", limit(50)) +
		grant("KongConsumer/lab", "Service/shop"))
	text.WriteString(plugin("lab/auth", "key-auth", "") + app("lab/api", "auth", ""))
	for i := range 101 {
		text.WriteString(app(fmt.Sprint("shop/api", i), "auth, limit", "") + consumerWith(fmt.Sprintf("lab/c%03d", i), "more"))
	}
	result := translate(t, text.String())
	var losers []string
	for _, f := range result.Findings {
		if f.Reason == findings.TooManyInstances {
			losers = append(losers, f.Name)
		}
	}
	assert.Equal(t, []string{"c099", "c100"}, losers)
	assert.Len(t, result.State.Plugins, 1+2*101+99*(101+1)+2)
}
