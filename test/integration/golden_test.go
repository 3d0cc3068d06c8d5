package integration

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

var documentStart = regexp.MustCompile(`(?m)^---.*$`)

func TestTheControllerPushesWhatTranslatePrints(t *testing.T) {
	t.Parallel()
	// The cases use the same names, also for cluster-scoped objects, so they take turns in a cluster of their own.
	needsRole(t, "base")
	cluster := testenv.StartCluster(t, testenv.ClusterOptions{})
	account := "--kubeconfig=" + worldIn(t, cluster).kubeconfig()
	// With no Gateway at all, translate would count routes as attached, which a controller never does.
	cluster.Apply(t, `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: unrelated},
  spec: {gatewayClassName: unrelated, listeners: [{name: http, port: 80, protocol: HTTP}]}}`)
	inputs, err := filepath.Glob("../golden/cases/*/in.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, inputs)
	for _, input := range inputs {
		dir := filepath.Dir(input)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			storeWhatIsAccepted(t, cluster, string(lo.Must(os.ReadFile(input))))
			flagsText, _ := os.ReadFile(filepath.Join(dir, "flags")) // Most cases have none.
			flags := strings.Fields(string(flagsText))
			var want, stderr bytes.Buffer
			status := cli.Run(t.Context(), append([]string{"translate", "-f", "-"}, flags...), bytes.NewReader(storedObjects(t, cluster)), &want, &stderr)
			require.LessOrEqual(t, status, 1, stderr.String())

			gateway, settings := gatewayFor(flags)
			kong := kongfake.Start(t, gateway)
			settings = append(settings, account, "--kong-admin-url="+kong.URL, "--operator-kinds", "--update-status=false", "--emit-kubernetes-events=false")
			controller := StartController(t, cluster, settings...)
			heldBack := func() bool {
				return strings.Contains(controller.Log(t), "stays unconfigured while a global plugin is broken")
			}
			Eventually(t, func(t *assert.CollectT) { assert.True(t, controller.Ready() || heldBack()) })
			switch {
			case heldBack():
				assert.Contains(t, stderr.String(), "KongClusterPlugin")
				assert.Zero(t, kong.Posts())
			case !strings.Contains(want.String(), "["):
				assert.Contains(t, string(kong.Running()), "kongrant.invalid", "an empty configuration gets a placeholder")
			default:
				assert.JSONEq(t, want.String(), string(kong.Running()))
			}
		})
	}
}

// storeWhatIsAccepted leaves out the objects that the API server refuses, which some cases are about.
func storeWhatIsAccepted(t *testing.T, cluster *testenv.Cluster, manifests string) {
	for _, document := range documentStart.Split(manifests, -1) {
		if err := cluster.TryApply(t.Context(), document); err != nil {
			t.Log("refused:", err)
		} else {
			t.Cleanup(func() { cluster.Delete(t, document) })
		}
	}
}

// gatewayFor turns the flags that describe a gateway into a gateway that is so, and returns the others.
func gatewayFor(flags []string) (gateway kongfake.Options, others []string) {
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "--kong-edition":
			gateway.Enterprise = value == string(kongspec.Enterprise)
		case "--router-flavor":
			gateway.Flavor = kongspec.RouterFlavor(value)
		default:
			others = append(others, flag)
		}
	}
	return gateway, others
}

// storedObjects returns a List of all that a translation could read.
func storedObjects(t *testing.T, cluster *testenv.Cluster) []byte {
	var items []unstructured.Unstructured
	for _, kind := range store.Kinds() {
		mapping, err := cluster.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Versions...)
		if meta.IsNoMatchError(err) {
			continue
		}
		require.NoError(t, err)
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(mapping.GroupVersionKind)
		require.NoError(t, cluster.Client.List(t.Context(), &list))
		items = append(items, list.Items...)
	}
	return lo.Must(json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items}))
}
