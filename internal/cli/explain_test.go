package cli_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExplain(t *testing.T) {
	group := func(name, plugins string) string {
		return manifest("configuration.konghq.com/v1beta1", "KongConsumerGroup", name, plugins, "spec: {}")
	}
	for name, c := range map[string]struct {
		question, objects, without string
		want                       []string
	}{
		"a service": {question: "service/api -n shop", want: []string{
			"Route shop.test/admin", "1. key-auth KongPlugin platform/auth (service) named by Service shop/api allowed by ReferenceGrant platform/shop",
			"2. ip-restriction KongPlugin shop/office (route)", "3. rate-limiting",
			"For consumer partners/alice", "3. request-size-limiting KongPlugin shop/tier (service + consumer)", "Route shop.test/ ",
		}},
		"a consumer that a plugin is not for": {
			question: "ing/shop/api --consumer partners/bob", objects: consumer("partners/bob", "platform:auth"), without: "alice",
			want: []string{"has no credential for key-auth", "For consumer partners/bob", "shop/tier", "OtherCallers", "RefNotPermitted"},
		},
		"consumers that get the same are listed together": {
			question: "ingress/shop/api", objects: consumer("partners/bob", "shop:tier"), want: []string{"For consumers partners/alice, partners/bob:"},
		},
		"who is admitted": {
			question: "ingress/shop/api --consumer lab/eve", objects: consumer("lab/eve", ""),
			want: []string{
				"KongPlugin platform/auth admits only the consumers of namespace shop (its own)", "namespace partners (ReferenceGrant shop/partners)",
				"KongConsumer lab/eve is not admitted, and gets 403",
			},
		},
		"a trusted consumer's plugin outranks, or comes too early": {
			question: "kongconsumer/partners/bob --trusted-namespaces=partners",
			objects:  consumer("partners/bob", "own, id") + plugin("partners/own", "rate-limiting") + plugin("partners/id", "correlation-id"),
			want:     []string{"KongPlugin partners/own (consumer) outranks KongPlugin shop/limit (service)", "KongPlugin partners/id", "Unidentified"},
		},
		"a conflict": {
			question: "ingress/shop/new", objects: ingress("shop/new", "office, second", "new.test") + plugin("shop/second", "ip-restriction"),
			want: []string{"KongPlugin shop/second, named by Ingress shop/new Conflict: KongPlugin shop/office"},
		},
		"a plugin": {question: "kongplugin/shop/office", want: []string{"Route shop.test/admin", "1. ip-restriction"}, without: "rate-limiting"},
		"a blocked route": {
			question: "https://new.test", objects: ingress("shop/new", "platform:auth", "new.test"), without: "key-auth",
			want: []string{"Blocked: no grant in namespace platform", "request-termination", "KongPlugin shop/limit", "the route is blocked"},
		},
		"a URL":            {question: "http://shop.test/x/../admin?apikey=1", without: "apikey", want: []string{"Ingress shop/admin", "come later: shop.test/ "}},
		"a URL of nothing": {question: "http://other.test", want: []string{"Kong answers 404"}},
		"a rule has only its own filter": {
			question: "http://web.test/b", objects: httpRoute("shop/web", rule("/a", "office"), rule("/b", "")), without: "office",
			want: []string{"Route web.test/b (HTTPRoute shop/web)", "key-auth"},
		},
		"a plugin that Kong does not bundle": {
			question: "http://new.test", objects: ingress("shop/new", "own", "new.test") + plugin("shop/own", "my-auth"),
			want: []string{"my-auth is not bundled", "?. my-auth"},
		},
		"the first group by name wins": {
			question: "ingress/shop/api --consumer shop/bob --kong-edition=enterprise",
			objects: group("shop/a", "a") + group("shop/b", "b") + plugin("shop/a", "rate-limiting") + plugin("shop/b", "rate-limiting") +
				manifest("configuration.konghq.com/v1", "KongConsumer", "shop/bob", "", "username: bob, consumerGroups: [b, a]"),
			want: []string{"KongPlugin shop/a (group) named by KongConsumerGroup shop/a outranks KongPlugin shop/b (group), KongPlugin shop/limit (service)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			line := "explain " + c.question + " -f " + tenants
			if c.objects != "" {
				line += " -f -"
			}
			got := run(t, line, c.objects)
			require.Zero(t, got.status, got.stderr)
			requireInOrder(t, got.stdout, c.want...)
			if c.without != "" {
				require.NotContains(t, got.stdout, c.without)
			}
		})
	}
}
