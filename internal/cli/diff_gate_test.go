package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/testenv"
)

func TestDiffThresholds(t *testing.T) {
	limit := func(minute string) string { return plugin("shop/limit", "rate-limiting, config: {minute: "+minute+"}") }
	inRepository(t, map[string]string{
		"main.yaml": shopApp("limit") + limit("60"), "higher.yaml": shopApp("limit") + limit("600"), "lower.yaml": shopApp("limit") + limit("6"),
		"blocked.yaml": shopApp("limit"), "removed.yaml": limit("60"),
		"renamed.yaml": strings.Replace(shopApp("limit"), "name: web", "name: site", 1) + limit("60"),
	})
	for to, c := range map[string]struct {
		says  string
		fails []string
	}{
		"higher":  {"minute 60 → 600; that is weaker", []string{"protection-changed", "protection-lost"}},
		"lower":   {"minute 60 → 6; that is stronger", []string{"protection-changed"}},
		"blocked": {"1 route stops serving", []string{"outage"}},
		"removed": {"1 route stops serving", []string{"outage"}},
		"renamed": {"No protection is lost.", nil},
	} {
		var failed []string
		line := "diff --from main.yaml --to " + to + ".yaml --fail-on="
		for _, threshold := range []string{"protection-changed", "protection-lost", "outage"} {
			if run(t, line+threshold, "").status == 1 {
				failed = append(failed, threshold)
			}
		}
		require.Equal(t, c.fails, failed, to)
		requireRun(t, line+"protection-changed,outage", min(len(c.fails), 1), c.says)
	}
	requireRun(t, "diff --from main.yaml --to main.yaml --fail-on=outage,odd", 2, "must be one of")
}

func TestANewRouteUnderExistingTiersIsOnlyAdded(t *testing.T) {
	tiers := plugin("shop/auth", "key-auth") + plugin("shop/free", "rate-limiting, config: {minute: 10}") +
		strings.Replace(plugin("shop/gold", "rate-limiting, config: {minute: 1000}"), "annotations: {", "annotations: {kongrant.io/combine: always, ", 1) +
		consumer("shop/acme", "gold") + ingress("shop/a", "", "shop.test/a")
	line := "diff -o json -f - --from "
	got := run(t, line+inFile(t, tiers+service("shop/api", "auth, free, gold")), ingress("shop/b", "", "shop.test/b"))
	require.Equal(t, []string{"shop added route"}, changesOf(t, got))
	// A tier that the backend did not offer before is a way around its limit.
	got = run(t, line+inFile(t, tiers+service("shop/api", "auth, free")), ingress("shop/b", "gold", "shop.test/b"))
	require.Equal(t, []string{"shop changed rate-limiting acme", "shop added route"}, changesOf(t, got))
}

func TestANewcomerTakesNoRequestsInADiffOfFiles(t *testing.T) {
	line, newcomer := "diff -o json --from "+inFile(t, shopApp("")), service("blog/api", "")+ingress("blog/web", "", "shop.test/")
	for _, got := range []outcome{run(t, line+" -f -", newcomer), run(t, line+" --to -", shopApp("")+newcomer)} {
		require.NotContains(t, strings.Join(changesOf(t, got), ", "), "shop")
	}
}

func TestDiffOfAClusterAgainstAFolder(t *testing.T) {
	cluster := testenv.StartCluster(t, testenv.ClusterOptions{})
	const namespaces = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: blog}}\n"
	cluster.Apply(t, namespaces+shopApp("")+ingress("shop/old", "", "old.test/")+service("blog/api", "")+ingress("blog/web", "", "blog.test/"))
	inRepository(t, map[string]string{"shop/a.yaml": ingress("shop/web", "", "shop.test/") + ingress("shop/new", "", "new.test/")})
	got := requireRun(t, "diff -o json --to shop --fail-on=outage --kubeconfig "+cluster.KubeconfigPath, 1, "count as deleted: Ingress shop/old")
	require.Equal(t, []string{"shop removed route", "shop added route"}, changesOf(t, got))
}
