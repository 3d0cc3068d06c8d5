package invariants

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/test/testenv"
)

// oddValues are right for some fields and wrong for most.
var oddValues = []string{
	"", " ", "true", "false", "yes", "0", "-1", "7", "301", "99999999999", "http", "https", "grpc", "grpcs", "tcp", "tls", "udp", "https,tcp",
	"GET", "v1", "a b", "a/b", "a:b", "a,,b", "é", "a\nb", `a"b`, `"#`, `a\`, "*", "*.x.test", "x.*", "x.*.test", "x-.test", "x.test:80", "192.0.2.1",
	"999.0.2.1", "::1", "/", "//", "/a/../b", "/a.", "/%", "/%41", "/%2f", "/a b", "/é", "/$1", "/$(x)", `/\$(x`, "/~/(", "/~/a/(?!b)",
	"/~/a{2}", "/~/%", "/~/a//", "/~",
	"/~/[[:alpha:]]", `/~/\d+$`, "/~/(?<n>a)", "~*(", "~*^a", "k8s-namespace:a", "ip", "header", "HS256", "RS256", "ES256", "https://x.test/cb", newcomer,
}

var (
	routeKeys = []string{
		"protocols", "methods", "snis", "host-aliases", "headers.x", "headers.host", "headers.a.b", "headers-separator", "strip-path", "preserve-host",
		"https-redirect-status-code", "regex-priority", "regex-prefix", "path-handling", "request-buffering", "rewrite", "tags", "plugins",
	}
	serviceKeys = []string{
		"protocol", "path", "host-header", "read-timeout", "retries", "tls-verify", "tls-verify-depth", "client-cert", "ca-certificates-secrets", "tags",
	}
	credentialKeys = []string{
		"key", "ttl", "username", "password", "secret", "algorithm", "rsa_public_key", "name", "client_id", "client_secret", "client_type",
		"hash_secret", "redirect_uris", "group",
	}
)

// carelessTenant has odd values everywhere but in a plugin's config, which only Kong can judge.
func (g generator) carelessTenant() world {
	odd := func() string { return pick(g, oddValues...) }
	mostly := func(usual string) string { return lo.Ternary(g.chance(25), odd(), usual) }
	some := func(prefix string, keys []string, count int) map[string]string {
		return lo.SliceToMap(lo.Range(count), func(int) (string, string) { return prefix + pick(g, keys...), odd() })
	}
	w := world{
		{
			kind: "Service", annotations: lo.Assign(some("konghq.com/", serviceKeys, g.IntN(3)), map[string]string{"konghq.com/upstream-policy": newcomer}),
			body: pick(g, "spec: {ports: [{port: 80}]}", "spec: {ports: [{port: 80}]}", "spec: {type: ExternalName, externalName: "+quoted(odd())+"}"),
		},
		{
			kind: "EndpointSlice", labels: map[string]string{"kubernetes.io/service-name": newcomer},
			body: fmt.Sprintf("addressType: IPv4\nports: [{port: %d}]\nendpoints: [{addresses: [%s]}]", pick(g, 80, 0, 70000), quoted(odd())),
		},
		{
			kind: "KongUpstreamPolicy",
			body: fmt.Sprintf("spec: {algorithm: consistent-hashing, hashOn: {%s: %s}, %s}", pick(g, "input", "header", "cookie", "queryArg"), quoted(odd()),
				pick(g, "slots: 10", "slots: 1", "hashOnFallback: {queryArg: "+quoted(odd())+"}", "healthchecks: {active: {httpPath: "+quoted(odd())+"}}")),
		},
		{
			kind: "Ingress", plugins: lo.Ternary(g.chance(50), []string{newcomer}, nil), annotations: some("konghq.com/", routeKeys, g.IntN(4)),
			body: ingressBody(mostly("x.test"), lo.Ternary(g.chance(50), odd(), "/"), pick(g, "Prefix", "Exact", "ImplementationSpecific"), mostly(newcomer)),
		},
		{
			kind: "KongPlugin", annotations: some("konghq.com/", []string{"tags"}, g.IntN(2)),
			body: fmt.Sprintf("plugin: %s\ninstance_name: %s\nprotocols: [%s]", pick(g, "key-auth", "prometheus", "acme ", "a:b"),
				quoted(mostly("")), quoted(mostly("http"))),
		},
		{kind: "KongConsumer", body: fmt.Sprintf("username: %s\ncustom_id: %s\ncredentials: [%s]", quoted(odd()), quoted(odd()), newcomer)},
		{
			kind: "Secret", labels: map[string]string{"konghq.com/credential": pick(g, "key-auth", "basic-auth", "hmac-auth", "jwt", "oauth2", "acl")},
			body: "stringData: " + quoted(lo.Assign(map[string]string{"key": "k", "username": "u", "password": "p", "name": "n", "client_id": "i", "group": "g"},
				some("", credentialKeys, g.IntN(5)))),
		},
	}
	for i := range w {
		w[i].namespace, w[i].name = newcomer, newcomer
		if g.chance(3) {
			w[i].body += "\nmisspelt: 1"
		}
	}
	return w
}

func TestOneMistakeStaysWithItsOwner(t *testing.T) {
	eachSeed(t, usualSeeds, func(t *testing.T, g generator) {
		w, careless := g.world(), g.carelessTenant()
		if diff := cmp.Diff(w.translate(t).entitiesBut(newcomer), w.with(careless...).translate(t).entitiesBut(newcomer)); diff != "" {
			t.Errorf("adding\n%s\nchanged other entities:\n%s", careless, diff)
		}
	})
}

// Kong takes a configuration whole or not at all, so the promise also needs it to accept each one.
func TestRealKongAcceptsAnyMistake(t *testing.T) {
	kong := testenv.StartKong(t, testenv.KongOptions{})
	eachSeed(t, usualSeeds, func(t *testing.T, g generator) {
		w, careless := g.world(), g.carelessTenant()
		if err := kong.PostConfig(t.Context(), []byte(w.with(careless...).translate(t).Config)); err != nil {
			t.Errorf("%v\nafter adding\n%s", err, careless)
		}
	})
}
