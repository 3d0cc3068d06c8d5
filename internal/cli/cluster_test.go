package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/test/testenv"
)

func findingsOf(t *testing.T, got outcome) []findings.Finding {
	t.Helper()
	var report struct{ Findings []findings.Finding }
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report), "%+v", got)
	return report.Findings
}

// verdicts sums up the errors and the unknowns about objects.
func verdicts(t *testing.T, got outcome) []string {
	t.Helper()
	return lo.FilterMap(findingsOf(t, got), func(f findings.Finding, _ int) (string, bool) {
		return fmt.Sprintf("%s %s %s", f.Severity, f.Reason, f.Name), f.Name != "" && (f.Severity == findings.Error || f.Reason == findings.Unknown)
	})
}

// as returns the flag for a new user, who has the rights that testdata/cluster binds to the name.
func as(t *testing.T, cluster *testenv.Cluster, name string) string {
	t.Helper()
	user, err := cluster.Env.AddUser(envtest.User{Name: name}, nil)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, lo.Must(user.KubeConfig()), 0o600))
	return " --kubeconfig " + path
}

func TestLiveCluster(t *testing.T) {
	cluster := testenv.StartCluster(t, testenv.ClusterOptions{WithoutCRDs: []string{"kongvaults.configuration.konghq.com"}})
	cluster.Apply(t, string(lo.Must(os.ReadFile("testdata/cluster/objects.yaml"))))
	cluster.Apply(t, string(lo.Must(os.ReadFile("testdata/cluster/rights.yaml"))))
	admin := " --kubeconfig " + cluster.KubeconfigPath

	t.Run("an administrator sees everything", func(t *testing.T) {
		got := run(t, "translate"+admin, "")
		require.Contains(t, got.stdout, `"key": "alice-key"`)
		require.Contains(t, got.stdout, `"minute": 7`)
		require.Equal(t, []string{"error InvalidCertificateRef edge", "error PluginNotFound typo"}, verdicts(t, run(t, "check -o json"+admin, "")))
	})

	t.Run("a file keeps the stored object's age and uid", func(t *testing.T) {
		const consumer = `{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: alice, custom_id: from-%[1]s,
  metadata: {name: %[1]s, namespace: shop, uid: made-up, creationTimestamp: %[2]s, annotations: {kubernetes.io/ingress.class: kong}}}`
		files := fmt.Sprintf(consumer, "alice", "null") + "\n---\n" + fmt.Sprintf(consumer, "aaron", `"2001-01-01T00:00:00Z"`)
		got := run(t, "translate -f -"+admin, files)
		require.Contains(t, got.stdout, "from-alice")
		require.NotContains(t, got.stdout, "made-up")
		require.Regexp(t, `k8s-kind:KongConsumer",\s+"k8s-uid:`, got.stdout)
		require.Contains(t, got.stderr, "<stdin>:4: error Conflict: KongConsumer shop/aaron")
	})

	t.Run("a tenant gets answers for one namespace", func(t *testing.T) {
		tenant := as(t, cluster, "tenant") + " -n shop"
		got := run(t, "check -o json"+tenant, "")
		require.Equal(t, []string{"warning Unknown web", "warning Unknown typo", "warning Unknown api"}, verdicts(t, got))
		require.Contains(t, got.stdout, "you may not list the grants in namespace platform")
		require.Contains(t, got.stdout, "outside namespace shop")
		require.Contains(t, run(t, "graph"+tenant, "").stdout, `|"Unknown"|`)
		require.Zero(t, got.status)

		got = run(t, "translate"+tenant, "")
		require.Equal(t, 2, got.status)
		require.Empty(t, got.stdout)
		require.Contains(t, got.stderr, "incomplete")
	})

	t.Run("references lead to other readable namespaces", func(t *testing.T) {
		require.Equal(t, []string{"warning Unknown web", "warning Unknown typo"}, verdicts(t, run(t, "check -o json -n shop"+as(t, cluster, "guest"), "")))
	})

	t.Run("an unreadable Secret is not a missing one", func(t *testing.T) {
		require.Equal(t, []string{"error PluginNotFound typo", "warning Unknown edge", "warning Unknown limit", "warning Unknown alice"},
			verdicts(t, run(t, "check -o json"+as(t, cluster, "viewer"), "")))
	})

	t.Run("a kind that would be left behind is reported", func(t *testing.T) {
		const old = "apiVersion: configuration.konghq.com/v1alpha1\nkind: KongKey\nmetadata: {name: old}"
		cluster.Apply(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kongkeys.configuration.konghq.com},
  spec: {group: configuration.konghq.com, scope: Namespaced, names: {kind: KongKey, plural: kongkeys},
    versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
		require.Eventually(t, func() bool { return cluster.TryApply(t.Context(), old) == nil }, time.Minute, 100*time.Millisecond)
		defer cluster.Delete(t, old)
		require.Contains(t, verdicts(t, run(t, "check -o json"+admin, "")), "error UnsupportedKind old")
	})

	t.Run("an object too deep to read stops no other", func(t *testing.T) {
		const depth = 9998 // As deep as the API server allows. A list adds two more levels.
		plugins := lo.Must(kubernetes.NewForConfig(cluster.Config)).RESTClient()
		const path = "/apis/configuration.konghq.com/v1/namespaces/shop/kongplugins"
		object := fmt.Sprintf(`{"apiVersion": "configuration.konghq.com/v1", "kind": "KongPlugin", "metadata": {"name": "deep"},
			"plugin": "cors", "config": {"origins": %s%s}}`, strings.Repeat("[", depth), strings.Repeat("]", depth))
		require.NoError(t, plugins.Post().AbsPath(path).Body([]byte(object)).Do(t.Context()).Error())
		got := run(t, "check -o json"+admin, "")
		_, err := plugins.Delete().AbsPath(path, "deep").DoRaw(t.Context())
		require.NoError(t, err)
		require.Contains(t, got.stdout, "nested deeper than the limit")
		require.Contains(t, verdicts(t, got), "error PluginNotFound typo")
	})

	t.Run("lists are read to their last page", func(t *testing.T) {
		const secrets = 510
		var manifests strings.Builder
		names := lo.Times(secrets, func(i int) string { return fmt.Sprintf("key-%d", i) })
		for _, name := range names {
			fmt.Fprintf(&manifests, "---\napiVersion: v1\nkind: Secret\nstringData: {key: %s}\n"+
				"metadata: {name: %[1]s, labels: {konghq.com/credential: key-auth}}\n", name)
		}
		cluster.Apply(t, manifests.String())
		got := run(t, "translate -f -"+admin, `{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: many,
  metadata: {name: many, annotations: {kubernetes.io/ingress.class: kong}}, credentials: [`+strings.Join(names, ", ")+"]}")
		require.Equal(t, secrets, strings.Count(got.stdout, `"key": "key-`))
	})

	t.Run("a cluster that does not answer is no empty cluster", func(t *testing.T) {
		require.Contains(t, run(t, "check --context absent"+admin, "").stderr, `context "absent" does not exist`)
		cluster.StopAPIServer(t)
		got := run(t, "check"+admin, "")
		require.Equal(t, 2, got.status)
		require.Contains(t, got.stderr, "cannot read the cluster")
	})
}

func TestAsKubectlPlugin(t *testing.T) {
	for _, c := range []struct{ program, line, want string }{
		{"/bin/kubectl-kongrant", "check --help", "Usage:\n  kubectl kongrant check"},
		{"kubectl-kongrant.exe", "check --help", "| kubectl kongrant check -f -"},
		{"/bin/kubectl_complete-kongrant", "check --fail-on w", "warning\n"},
	} {
		var stdout, stderr strings.Builder
		require.Zero(t, cli.RunAs(t.Context(), c.program, strings.Fields(c.line), nil, &stdout, &stderr))
		require.Contains(t, stdout.String(), c.want)
	}
}
