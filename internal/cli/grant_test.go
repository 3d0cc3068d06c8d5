package cli_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/pkg/grants"
)

// manyDenials has 17 namespaces that want one plugin of platform, and one that wants 17 others.
func manyDenials() (manifests string) {
	var names []string
	for i := range 17 {
		manifests += service(fmt.Sprintf("n%d/api", i), "platform:auth")
		names = append(names, fmt.Sprint("platform:p", i))
	}
	return manifests + service("greedy/api", strings.Join(names, ","))
}

func TestGrantsPermitNoMoreThanIsAskedFor(t *testing.T) {
	var answer report.Grants
	require.NoError(t, json.Unmarshal([]byte(run(t, "grant -o json -f -", manyDenials()).stdout), &answer))
	var permitted []string
	for _, grant := range answer.Grants {
		spec := grant.Manifest.Spec
		require.LessOrEqual(t, max(len(spec.From), len(spec.To)), grants.MaxEntries)
		for _, from := range spec.From {
			for _, to := range spec.To {
				permitted = append(permitted, fmt.Sprint(from.Namespace, " ", *to.Name))
			}
		}
	}
	require.Len(t, answer.Grants, 4)
	require.ElementsMatch(t, lo.FlatMap(lo.Range(17), func(i, _ int) []string {
		return []string{fmt.Sprintf("n%d auth", i), fmt.Sprintf("greedy p%d", i)}
	}), permitted)
}

func TestGrantComments(t *testing.T) {
	for name, c := range map[string]struct {
		objects string
		want    []string
	}{
		"narrowing": {
			consumer("other/bob", "shop:limit"),
			[]string{"# For KongConsumer other/bob.", "PROTECTION LOST: narrowed rate-limiting", "only for consumer other/bob", "kind: ReferenceGrant"},
		},
		"a route opens": {
			ingress("shop/new", "platform:auth", "new.test"),
			[]string{"opened route: every caller gets key-auth", "group: networking.k8s.io kind: Ingress namespace: shop"},
		},
		"the target is missing": {consumer("other/bob", "shop:absent"), []string{"It would still fail: there is no KongPlugin shop/absent"}},
		"a backend in another namespace": {
			httpRoute("blog/web", rule("/", "")), []string{"opened route", "kind: HTTPRoute namespace: blog", `group: "" kind: Service name: api`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := " -f " + tenants + " -f " + inFile(t, c.objects)
			suggested := run(t, "grant"+files, "").stdout
			requireInOrder(t, suggested, c.want...)
			require.Contains(t, run(t, "check"+files, "").stdout, "RefNotPermitted")
			require.NotRegexp(t, "RefNotPermitted|InvalidGrant", run(t, "check -f -"+files, suggested).stdout)
		})
	}
}

func TestGrantBesideFaultyGrants(t *testing.T) {
	denied := ingress("shop/api", "platform:auth", "shop.test") + service("shop/api", "") + plugin("platform/auth", "key-auth")
	first := run(t, "grant -f -", denied).stdout
	require.NotContains(t, first, "invalid")
	edited := func(edits ...string) string { return strings.NewReplacer(edits...).Replace(first) }
	const wildcard, stays = "is invalid: grants have no wildcards", "that grant stays as it is"
	for name, c := range map[string]struct{ grants, want, without string }{
		"a wildcard":             {edited("from-shop", "mine", "name: auth", "name: '*'"), wildcard, stays},
		"a misspelt field":       {edited("from-shop", "mine", "name: auth", "nmae: auth"), "only because ReferenceGrant platform/mine", stays},
		"in another namespace":   {edited("namespace: platform", "namespace: blog", "name: auth", "name: '*'"), "opened route", "invalid"},
		"its name, edited":       {edited("name: auth", "name: other"), stays, "invalid"},
		"its name, made invalid": {edited("name: auth", "name: '*'"), wildcard, "invalid grants"},
		"two that are not valid": {edited("name: auth", "name: '*'") + edited("from-shop", "mine", "name: auth", "name: ''"), "has 2 invalid grants", "still fail"},
	} {
		t.Run(name, func(t *testing.T) {
			suggested := run(t, "grant -f -", denied+c.grants).stdout
			require.Contains(t, suggested, c.want)
			require.NotContains(t, suggested, c.without)
			// Two objects of one name would be unusable input.
			require.Equal(t, outcome{stdout: "# No reference is denied.\n"}, run(t, "grant -f -", denied+c.grants+suggested))
		})
	}
}

func TestKongOperatorKinds(t *testing.T) {
	const objects = "testdata/operator.yaml"
	suggested := run(t, "grant -f "+objects, "").stdout
	requireInOrder(t, suggested,
		`kind: KongVault namespace: ""`, "added route: every caller gets key-auth", "group: core kind: Secret name: ca", "kind: KongPluginBinding")
	require.NotContains(t, suggested, "kind: ReferenceGrant")
	require.NotRegexp(t, "RefNotPermitted|InvalidGrant", run(t, "check -f - -f "+objects, suggested).stdout)

	for _, selection := range []string{"", " --control-plane kong/main"} {
		requireInOrder(t, run(t, "explain http://any.test/orders -f - -f "+objects+selection, suggested).stdout, "Goes to KongService shop/api",
			"KongPlugin platform/auth (route + service) named by KongPluginBinding shop/auth allowed by KongReferenceGrant platform/")
		require.Equal(t, []string{"!shop lost key-auth"},
			changesOf(t, run(t, "diff -o json --delete kongpluginbinding/shop/auth --from - --from "+objects+selection, suggested)))
	}
	withoutLast := suggested[:strings.LastIndex(suggested, "---")]
	requireInOrder(t, run(t, "explain kongroute/shop/orders --unresolved-plugins=skip -f - -f "+objects, withoutLast).stdout,
		"nothing runs", "KongPlugin platform/auth, named by KongPluginBinding shop/auth RefNotPermitted")
}
