package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/test/testenv"
)

// changesOf sums up each change. "!" marks lost protection, and "!!" its loss in an untouched namespace.
func changesOf(t *testing.T, got outcome) []string {
	t.Helper()
	var answer report.Diff
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &answer), "%+v", got)
	return lo.Map(answer.Changes, func(c *diff.Change, _ int) string {
		line := fmt.Sprintf("%s%s %s %s", strings.Repeat("!", lo.Count([]bool{c.ProtectionLost, c.Severe()}, true)), c.Namespace, c.Kind, c.Subject)
		for _, caller := range c.Callers.First {
			line += " " + caller.Name
		}
		return line
	})
}

func TestDiff(t *testing.T) {
	const fromSecret = "cors, configFrom: {secretKeyRef: {name: absent, key: value}}"
	for name, c := range map[string]struct {
		before, change, flags string
		want                  []string
	}{
		"a plugin moves and does the same": {change: plugin("shop/same", "rate-limiting, config: {minute: 5}") + service("shop/api", "platform:auth, same, tier")},
		"a consumer narrows another namespace's plugin": {
			change: consumer("partners/bob", "shop:limit"), want: []string{"!!shop narrowed rate-limiting bob", "partners added consumer"},
		},
		"the last consumer leaves": {
			flags: "--delete kongconsumer/partners/alice", want: []string{"partners removed consumer", "shop widened request-size-limiting alice"},
		},
		"one of two consumers leaves": {
			before: consumer("partners/bob", "shop:tier"), change: consumer("partners/bob", ""), want: []string{"!!shop lost request-size-limiting bob"},
		},
		"untouched namespaces come first": {
			before: service("blog/api", "own") + plugin("blog/own", "acl") + ingress("blog/api", "", "blog.test"),
			change: service("blog/api", "") + plugin("platform/auth", "key-auth, disabled: true"),
			want:   []string{"!!shop lost key-auth", "!!shop lost request-size-limiting alice", "!blog lost acl"},
		},
		"a revoked grant blocks": {flags: "--delete referencegrant/platform/shop", want: []string{"shop blocked route"}},
		"a revoked grant opens in skip mode": {
			flags: "--delete refgrant/shop -n platform --unresolved-plugins=skip",
			want:  []string{"!!shop lost key-auth", "!!shop lost request-size-limiting alice"},
		},
		"authentication lets anonymous callers in": {
			change: plugin("platform/auth", "key-auth, config: {anonymous: alice}"), want: []string{"!!shop opened route", "!!shop changed key-auth"},
		},
		"a grant admits a namespace": {
			change: `{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: lab, namespace: platform}, spec: {
  from: [{group: configuration.konghq.com, kind: KongConsumer, namespace: lab}], to: [{group: configuration.konghq.com, kind: KongPlugin, name: auth}]}}`,
			want: []string{"!!shop opened route"},
		},
		"a consumer brings its own plugin": {
			change: plugin("partners/anywhere", "ip-restriction, config: {allow: [0.0.0.0/0]}") + consumer("partners/alice", "shop:tier, anywhere"),
			want:   []string{"partners gained ip-restriction alice"},
		},
		"a trusted consumer brings its own plugin": {
			flags:  "--trusted-namespaces=partners",
			change: plugin("partners/anywhere", "ip-restriction, config: {allow: [0.0.0.0/0]}") + consumer("partners/alice", "shop:tier, anywhere"),
			want:   []string{"!!shop overridden ip-restriction alice", "partners gained ip-restriction alice"},
		},
		"a consumer leaves its tier for its own plugin": {
			before: consumer("partners/bob", "shop:tier"), change: plugin("partners/big", "request-size-limiting") + consumer("partners/bob", "big"),
			want: []string{"!!shop overridden request-size-limiting bob", "partners gained request-size-limiting bob"},
		},
		"a consumer's own plugin cannot displace its tier": {
			before: ingress("shop/new", "size", "new.test") + plugin("shop/size", "request-size-limiting"),
			change: plugin("partners/big", "request-size-limiting, config: {allowed_payload_size: 99}") + consumer("partners/alice", "shop:tier, big"),
			want:   []string{"partners gained request-size-limiting alice"},
		},
		"a removed route's requests fall to a wider one": {
			flags: "--delete ingress/shop/admin", want: []string{"!shop lost ip-restriction", "shop rerouted requests", "shop removed route"},
		},
		"another namespace takes a path": {
			flags:  "--trusted-namespaces=blog",
			change: service("blog/api", "") + ingress("blog/api", "", "shop.test/login"),
			want:   []string{"blog added route", "blog added service", "shop rerouted requests"},
		},
		"a new route passes by a route's plugin": {
			before: service("blog/api", "") + plugin("blog/own", "acl") + ingress("blog/api", "own", "blog.test"),
			change: ingress("blog/side", "", "side.test"), want: []string{"!blog lost acl", "blog added route"},
		},
		"a new route has other settings than all old ones": {
			before: service("blog/api", "") + plugin("blog/own", "acl") + ingress("blog/api", "own", "blog.test"),
			change: plugin("blog/wide", "acl, config: {deny: [x]}") + ingress("blog/side", "wide", "side.test"), want: []string{"blog changed acl", "blog added route"},
		},
		"a new route where the old ones differ already": {
			before: service("blog/api", "") + plugin("blog/own", "acl") + ingress("blog/api", "own", "blog.test") +
				plugin("blog/wide", "acl, config: {deny: [x]}") + ingress("blog/wide", "wide", "wide.test"),
			change: ingress("blog/side", "wide", "side.test"), want: []string{"blog added route"},
		},
		"a typo is put right": {
			before: ingress("shop/new", "ofice", "new.test"), change: ingress("shop/new", "office", "new.test"), want: []string{"shop opened route"},
		},
		"a denied plugin is dropped": {
			before: ingress("shop/new", "platform:auth", "new.test"), change: ingress("shop/new", "", "new.test"), want: []string{"!shop opened route"},
		},
		"a route that lacks only its Secret still counts": {
			before: plugin("shop/sealed", fromSecret) + ingress("shop/new", "sealed, office", "new.test"),
			change: ingress("shop/new", "sealed", "new.test"), want: []string{"!shop lost ip-restriction"},
		},
		"rules change places": {
			before: httpRoute("shop/web", rule("/a", "office"), rule("/b", "")), change: httpRoute("shop/web", rule("/b", ""), rule("/a", "office")),
		},
		"a rule that others' rules must be lifted above": {
			before: httpRoute("shop/web", rule("/a", "")), change: httpRoute("shop/posts", "{matches: [{method: POST}]}"),
			want: []string{"shop added route"},
		},
		"a rule loses its filter": {
			before: httpRoute("shop/web", rule("/a", "office")), change: httpRoute("shop/web", rule("/a", "")), want: []string{"!shop lost ip-restriction"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			line := "diff -o json --from " + tenants + " " + c.flags
			if c.before != "" {
				line += " --from " + inFile(t, c.before)
			}
			if c.change != "" {
				line += " -f -"
			}
			got := run(t, line, c.change)
			require.Equal(t, append([]string{}, c.want...), changesOf(t, got))
			require.Equal(t, min(len(c.want), 1), got.status)
			lost := strings.HasPrefix(lo.FirstOrEmpty(c.want), "!")
			require.Equal(t, lo.Ternary(lost, 1, 0), run(t, line+" --fail-on=protection-lost", c.change).status)
		})
	}
}

func TestEditsToAProtectionAreNotCalledSafe(t *testing.T) {
	line := "diff -f - --from " + tenants + " --from " + inFile(t, ingress("shop/new", "cors", "new.test")+plugin("shop/cors", "cors"))
	for _, c := range []struct {
		change, verdict string
		changed, lost   int
	}{
		{plugin("shop/office", "ip-restriction, config: {allow: [0.0.0.0/0]}"), "Protection is lost in 1 namespace.\n", 1, 1},
		{plugin("shop/office", "ip-restriction, config: {allow: [203.0.113.9]}"), "namespace. Review 1 edit to the config of a protection", 1, 0},
		{plugin("shop/office", "ip-restriction, disabled: true"), "Protection is lost in 1 namespace.\n", 1, 1},
		{plugin("shop/cors", "cors, config: {max_age: 5}"), "No protection is lost.", 0, 0},
	} {
		got := run(t, line+" --fail-on=protection-changed", c.change)
		require.Contains(t, got.stdout, c.verdict)
		require.Equal(t, c.changed, got.status)
		require.Equal(t, c.lost, run(t, line+" --fail-on=protection-lost", c.change).status)
		require.Zero(t, run(t, line+" --fail-on=never", c.change).status)
	}
}

func TestNoAnswerShowsASecret(t *testing.T) {
	objects := func(hidden string, minute int) string {
		return strings.ReplaceAll(service("shop/api", "whole, patched, inline, moved")+ingress("shop/api", "", "shop.test")+
			secret("shop/whole", `{"origins": ["HIDDEN"], "HIDDEN": true}`)+secret("shop/part", "HIDDEN")+
			plugin("shop/whole", "cors, configFrom: {secretKeyRef: {name: whole, key: value}}")+
			plugin("shop/patched", fmt.Sprintf("rate-limiting, config: {minute: %d, redis: {password: HIDDEN}}, ", minute)+
				"configPatches: [{path: /hour, valueFrom: {secretKeyRef: {name: part, key: value}}}]")+
			plugin("shop/inline", `http-log, config: {http_endpoint: "https://u:HIDDEN@log.test", headers: {X-Who: HIDDEN}, lines: ["a:HIDDEN"]}`)+
			`---
{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: key, labels: {konghq.com/credential: key-auth}}, stringData: {key: "HIDDEN"}}
`+manifest("configuration.konghq.com/v1", "KongConsumer", "shop/carol", "", "username: carol, credentials: [key]"), "HIDDEN", hidden)
	}
	before := inFile(t, objects("7654321", 5)+plugin("shop/moved", "acl, config: {allow: [staff-7654323]}"))
	after := inFile(t, objects("7654322", 6)+secret("shop/group", "staff-7654323")+
		plugin("shop/moved", "acl, config: {allow: [b]}, configPatches: [{path: /allow/0, valueFrom: {secretKeyRef: {name: group, key: value}}}]"))
	for _, format := range []string{"text", "json", "markdown"} {
		got := run(t, "diff --limit=0 --from "+before+" --to "+after+" -o "+format, "")
		require.NotContains(t, got.stdout+got.stderr, "765432")
		requireInOrder(t, got.stdout, "hour", "minute", "5", "6", "redis.password", "cors", "config", "acl", "allow", "http_endpoint", "keyauth_credentials")
	}
	got := run(t, "explain service/shop/api -o json -f "+after, "")
	require.NotContains(t, got.stdout, "765432")
	require.Contains(t, got.stdout, "redis.password")
}

func TestMarkdownKeepsNamesText(t *testing.T) {
	got := run(t, "diff -o markdown -f - --from "+tenants, plugin("shop/office", "ip-restriction, config: {allow: [\"`|<b>@team\\n\"]}"))
	require.Contains(t, got.stdout, "| `shop` | **changed** `ip-restriction` | `KongPlugin shop/office` for every caller: "+
		"`allow [\"192.0.2.0/24\"] → [\"\\x60\\x7c")
}

func TestLongAnswersAreCut(t *testing.T) {
	var many strings.Builder
	for i := range 30 {
		many.WriteString(service(fmt.Sprintf("n%02d/api", i), "") + ingress(fmt.Sprintf("n%02d/api", i), "", fmt.Sprintf("n%d.test", i)))
	}
	global := "{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, plugin: jwt,\n" +
		"metadata: {name: auth, labels: {global: 'true'}, annotations: {kubernetes.io/ingress.class: kong}}}\n"
	path := inFile(t, global+many.String())
	line := "diff --delete kongclusterplugin/auth --from " + path
	requireInOrder(t, run(t, line, "").stdout, "n09 lost jwt", "… and 20 more namespaces", "20 × lost jwt", "Protection is lost in 30 namespaces.")
	requireInOrder(t, run(t, line+" -o markdown", "").stdout, "`n09`", "… and 20 more changes")
	require.Contains(t, run(t, line+" --limit=0", "").stdout, "n29")
	requireInOrder(t, run(t, "explain kcp/auth -f "+path, "").stdout, "30 routes in 30 namespaces", "… and 20 more routes")
	require.Contains(t, run(t, "explain kcp/auth -o json -f "+path, "").stdout, "n29")
}

func TestUnusableQuestions(t *testing.T) {
	const from, files = "diff --from " + tenants, " -f " + tenants
	for line, want := range map[string]string{
		"diff" + files:                          "either --from or --cluster",
		from:                                    "either the new state with --to",
		from + " --to x -f y":                   "either the new state with --to",
		"diff --cluster --to x -f y":            "name either the new state",
		"diff --from - --to -":                  "named twice",
		from + " --delete refgrant/shop/typo":   "there is no ReferenceGrant shop/typo",
		from + " --delete shop":                 "KIND/NAME",
		"explain" + files:                       "name an object",
		"explain services/api" + files:          "namespace shop has one",
		"explain pod/api" + files:               `kind "pod" is not one of`,
		"explain shop.test/orders" + files:      "a URL starts with http://",
		"explain kcp/shop/api" + files:          "has no namespace",
		"explain ftp://u:hunter2@a" + files:     `"ftp://u:xxxxx@a" is not an http or https URL`,
		"explain http://a -H Host" + files:      "Name: value",
		"explain svc/shop/api -X PUT" + files:   "go with a URL",
		"explain http://a --consumer b" + files: "there is no KongConsumer default/b",
	} {
		if got := run(t, line, ""); got.status != 2 || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestQuestionsToACluster(t *testing.T) {
	cluster := testenv.StartCluster(t, testenv.ClusterOptions{})
	cluster.Apply(t, string(lo.Must(os.ReadFile(tenants+"/objects.yaml"))))
	cluster.Apply(t, string(lo.Must(os.ReadFile("testdata/cluster/rights.yaml"))))
	admin := " --kubeconfig " + cluster.KubeconfigPath

	t.Run("applying the same files again is no change and touches nothing", func(t *testing.T) {
		require.Equal(t, outcome{stdout: "No change in effect.\n"}, run(t, "diff -f "+tenants+admin, ""))
		require.Equal(t, []string{"!!shop narrowed rate-limiting bob", "partners added consumer"},
			changesOf(t, run(t, "diff -o json -f - -f "+tenants+admin, consumer("partners/bob", "shop:limit"))))
	})
	t.Run("a deletion", func(t *testing.T) {
		require.Equal(t, []string{"shop widened request-size-limiting alice", "shop changed route"},
			changesOf(t, run(t, "diff -o json --delete referencegrant/shop/partners"+admin, "")))
	})
	t.Run("what a tenant may not read is unknown", func(t *testing.T) {
		tenant := as(t, cluster, "tenant") + " -n shop"
		got := run(t, "explain ingress/api"+tenant, "")
		requireInOrder(t, got.stdout, "This may be incomplete", "It is unknown whether the route is open", "rate-limiting",
			"Declared, with unknown effect: KongPlugin platform/auth")
		require.NotRegexp(t, "Blocked|request-termination", got.stdout)
		require.Equal(t, []string{"!shop unknown route"}, changesOf(t, run(t, "diff -o json -f -"+tenant, service("shop/api", "limit, tier"))))
		require.Contains(t, run(t, "explain kongconsumer/partners/alice"+tenant, "").stderr, "it is unknown whether")
		require.Contains(t, run(t, "grant"+tenant, "").stdout, "No reference is known to be denied")
	})
	t.Run("the API server takes the grants", func(t *testing.T) {
		denied := manyDenials()
		cluster.Apply(t, run(t, "grant -f -"+admin, denied).stdout)
		require.Equal(t, "# No reference is denied.\n", run(t, "grant -f -"+admin, denied).stdout)
	})
}
