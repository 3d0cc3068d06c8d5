package install

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kongrant/kongrant/internal/store"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/permissions.md")

// A table follows a comment that names its source.
var table = regexp.MustCompile(`(?m)^<!-- (.+) -->\n(\|.*\n)*`)

func TestPermissionsPage(t *testing.T) {
	const path = "../../docs/permissions.md"
	page := string(lo.Must(os.ReadFile(path)))
	base := render(t, "base")
	added := func(folder string) manifests {
		return lo.Reject(render(t, folder), func(o *unstructured.Unstructured, _ int) bool {
			return slices.ContainsFunc(base, func(b *unstructured.Unstructured) bool {
				return b.GetKind() == o.GetKind() && b.GetName() == o.GetName()
			})
		})
	}
	tables := map[string]string{
		"kinds in deploy/base":                             kindsTable(base),
		"kinds that cert-manager's overlay adds":           kindsTable(added("overlays/cert-manager")),
		"roles in deploy/roles":                            rolesTable(render(t, "roles")),
		"roles in deploy/base":                             rolesTable(base),
		"roles that Kong Operator's overlay adds":          rolesTable(added("overlays/operator-kinds")),
		"roles that the overlay for managed Gateways adds": rolesTable(added("overlays/managed-gateways")),
	}
	want := table.ReplaceAllStringFunc(page, func(old string) string {
		source := table.FindStringSubmatch(old)[1]
		require.Contains(t, tables, source)
		defer delete(tables, source)
		return "<!-- " + source + " -->\n" + tables[source]
	})
	require.Empty(t, tables, "the page has no place for these")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		return
	}
	require.Equal(t, want, page, "run make rbac")
}

func kindsTable(objects manifests) string {
	byScope := lo.GroupBy(objects, func(o *unstructured.Unstructured) string {
		return lo.Ternary(o.GetNamespace() == "", "cluster", "namespace") + " | " + o.GetAPIVersion()
	})
	rows := "| scope | API version | kinds |\n|---|---|---|\n"
	for _, scope := range slices.Sorted(maps.Keys(byScope)) {
		kinds := lo.UniqMap(byScope[scope], func(o *unstructured.Unstructured, _ int) string { return o.GetKind() })
		rows += fmt.Sprintf("| %s | %s |\n", scope, strings.Join(slices.Sorted(slices.Values(kinds)), ", "))
	}
	return rows
}

func rolesTable(objects manifests) string {
	rows := "| role | verbs | API group | resources |\n|---|---|---|---|\n"
	for _, object := range objects {
		if !strings.HasSuffix(object.GetKind(), "Role") {
			continue
		}
		title := fmt.Sprintf("%s `%s`", object.GetKind(), object.GetName())
		for _, rule := range typed[rbacv1.ClusterRole](object).Rules {
			resources := strings.Join(rule.Resources, ", ")
			if len(rule.ResourceNames) > 0 {
				resources += " named `" + strings.Join(rule.ResourceNames, "`, `") + "`"
			}
			rows += fmt.Sprintf("| %s | %s | %s | %s |\n", title, strings.Join(rule.Verbs, ", "),
				lo.CoalesceOrEmpty(strings.Join(rule.APIGroups, ", "), "core"), resources)
			title = ""
		}
	}
	return rows
}

// A kind that a translation reads and the role lacks would silently count as empty.
func TestTheRolesCoverEveryKind(t *testing.T) {
	mapper := shared.Get(t).Client.RESTMapper()
	objects := render(t, "overlays/operator-kinds")
	for _, kind := range store.Kinds() {
		if kind == store.GatewayConfigurations.Kind {
			continue // Only a controller that deploys Kongs reads it, and TestManagedGateways runs under that one's role.
		}
		mapping, err := mapper.RESTMapping(kind.GroupKind())
		require.NoError(t, err)
		role := typed[rbacv1.ClusterRole](objects.named("ClusterRole", lo.Ternary(kind.Operator, "kongrant-operator-kinds", "kongrant")))
		require.True(t, slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.APIGroups, kind.Group) && slices.Contains(rule.Resources, mapping.Resource.Resource) &&
				lo.Every(rule.Verbs, []string{"list", "watch"})
		}), "%s lacks %s: add a marker and run make rbac", role.Name, kind.Kind)
	}
}
