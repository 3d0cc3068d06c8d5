package install

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/testenv"
)

// shared is for the tests that start no controller.
var shared testenv.SharedCluster

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	defer func() { lo.Must0(shared.Stop()) }()
	m.Run()
}

type manifests []*unstructured.Unstructured

// render builds a folder of deploy/ as "kubectl kustomize" does.
func render(t testing.TB, folder string) (objects manifests) {
	t.Helper()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), filepath.Join("../../deploy", folder))
	require.NoError(t, err)
	for _, resource := range built.Resources() {
		object := &unstructured.Unstructured{}
		require.NoError(t, object.UnmarshalJSON(lo.Must(resource.MarshalJSON())))
		objects = append(objects, object)
	}
	return objects
}

func (m manifests) String() string {
	return strings.Join(lo.Map(m, func(o *unstructured.Unstructured, _ int) string { return string(lo.Must(o.MarshalJSON())) }), "---\n")
}

func (m manifests) named(kind, name string) *unstructured.Unstructured {
	return lo.Must(lo.Find(m, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name }))
}

func typed[T any](object *unstructured.Unstructured) (result T) {
	lo.Must0(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &result))
	return result
}

// kubectl is a client that keeps the warnings which kubectl would print.
type kubectl struct {
	*testenv.Cluster

	mu       sync.Mutex
	warnings []string
}

func newKubectl(t testing.TB, cluster *testenv.Cluster) *kubectl {
	k := &kubectl{Cluster: new(*cluster)}
	config := rest.CopyConfig(cluster.Config)
	config.WarningHandler = k
	var err error
	k.Client, err = client.NewWithWatch(config, client.Options{Scheme: cluster.Client.Scheme(), Mapper: cluster.Client.RESTMapper()})
	require.NoError(t, err)
	return k
}

func (k *kubectl) HandleWarningHeader(_ int, _, text string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.warnings = append(k.warnings, text)
}

// printed returns the warnings since the last call.
func (k *kubectl) printed() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer func() { k.warnings = nil }()
	return strings.Join(k.warnings, "\n")
}

var overlays = []string{"overlays/namespaced", "overlays/cert-manager", "overlays/operator-kinds", "overlays/managed-gateways"}

// cert-manager's own schemas are not at hand, so these take any spec.
const certManagerCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.cert-manager.io},
  spec: {group: cert-manager.io, scope: Namespaced, names: {plural: %[1]s, kind: %[2]s}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// Pod Security warns of a workload whose pods the namespace would refuse, so no warning may come.
func TestEveryManifestApplies(t *testing.T) {
	k := newKubectl(t, shared.Get(t))
	k.Apply(t, fmt.Sprintf(certManagerCRD, "issuers", "Issuer")+"\n---\n"+fmt.Sprintf(certManagerCRD, "certificates", "Certificate"))
	k.Apply(t, manifests{render(t, "base").named("Namespace", "kongrant")}.String())
	for _, name := range []string{"shop", "partners"} {
		require.NoError(t, client.IgnoreAlreadyExists(k.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})))
	}
	for _, folder := range append([]string{"base", "roles"}, overlays...) {
		for _, object := range render(t, folder) {
			integration.Eventually(t, func(c *assert.CollectT) {
				namespaced, err := k.Client.IsObjectNamespaced(object)
				require.NoError(c, err)
				require.Equal(c, namespaced, object.GetNamespace() != "", "%s: the namespace of %s %s", folder, object.GetKind(), object.GetName())
			})
			err := k.Client.Create(t.Context(), object.DeepCopy(), client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
			assert.NoError(t, client.IgnoreAlreadyExists(err), folder)
			assert.Empty(t, k.printed(), "%s: %s %s", folder, object.GetKind(), object.GetName())
		}
	}

	lax := render(t, "base").named("Deployment", "kongrant")
	unstructured.RemoveNestedField(lax.Object, "spec", "template", "spec", "securityContext")
	require.NoError(t, k.Client.Create(t.Context(), lax, client.DryRunAll))
	assert.Contains(t, k.printed(), "would violate PodSecurity")
}

// dryRun is "kubectl apply --server-side --dry-run=server" for one object.
func (k *kubectl) dryRun(t testing.TB, manifest string) error {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &object.Object))
	return k.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("testenv"), client.ForceOwnership, client.DryRunAll)
}
