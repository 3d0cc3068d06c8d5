package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

var shared testenv.SharedCluster

func TestMain(m *testing.M) {
	code := m.Run()
	if err := shared.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// world is one test's part of a cluster: three namespaces and an ingress class. Its manifests and
// settings call them $platform, $shop, $partners and $class.
type world struct {
	t       *testing.T
	cluster *testenv.Cluster
	names   *strings.Replacer
}

var worlds atomic.Int32

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return worldIn(t, shared.Get(t))
}

func worldIn(t *testing.T, cluster *testenv.Cluster) *world {
	id := fmt.Sprint("-", worlds.Add(1))
	return &world{t, cluster, strings.NewReplacer("$platform", "platform"+id, "$shop", "shop"+id, "$partners", "partners"+id, "$class", "class"+id)}
}

func (w *world) expand(parts ...string) string {
	return w.names.Replace(strings.Join(parts, "\n---\n"))
}

func (w *world) apply(manifests ...string) {
	w.t.Helper()
	w.cluster.Apply(w.t, w.expand(manifests...))
}

func (w *world) delete(manifests ...string) {
	w.t.Helper()
	w.cluster.Delete(w.t, w.expand(manifests...))
}

func (w *world) start(settings ...string) *Controller {
	w.t.Helper()
	settings = slices.Concat([]string{"--watch-namespace=$platform,$shop,$partners", "--ingress-class=$class", "--kubeconfig=" + w.kubeconfig()}, settings)
	return StartController(w.t, w.cluster, lo.Map(settings, func(setting string, _ int) string { return w.expand(setting) })...)
}

// startWithFake returns once the controller has configured a new stand-in.
func (w *world) startWithFake(settings ...string) (*Controller, *kongfake.Kong) {
	w.t.Helper()
	kong := kongfake.Start(w.t, kongfake.Options{})
	return w.start(append(settings, "--kong-admin-url="+kong.URL)...).AwaitReady(w.t), kong
}

func (w *world) key(namespace, name string) client.ObjectKey {
	return client.ObjectKey{Namespace: w.expand(namespace), Name: w.expand(name)}
}

// condition returns "Status/Reason" of a condition on one of Kong's kinds, if it is up to date.
func (w *world) condition(t require.TestingT, kind, namespace, name, conditionType string) string {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kindNamed(kind).GroupVersionKind)
	require.NoError(t, w.cluster.Client.Get(context.Background(), w.key(namespace, name), object))
	var status struct{ Conditions []metav1.Condition }
	require.NoError(t, json.Unmarshal(lo.Must(json.Marshal(object.Object["status"])), &status))
	if found := meta.FindStatusCondition(status.Conditions, conditionType); found != nil && found.ObservedGeneration == object.GetGeneration() {
		return string(found.Status) + "/" + found.Reason
	}
	return ""
}

func (w *world) awaitCondition(kind, namespace, name, conditionType, want string) {
	w.t.Helper()
	Eventually(w.t, func(t *assert.CollectT) { assert.Equal(t, want, w.condition(t, kind, namespace, name, conditionType)) })
}

// events returns "Kind/name Reason" for each Event in a namespace.
func (w *world) events(t require.TestingT, namespace string) []string {
	var list corev1.EventList
	require.NoError(t, w.cluster.Client.List(context.Background(), &list, client.InNamespace(w.expand(namespace))))
	return lo.Map(list.Items, func(e corev1.Event, _ int) string {
		return e.InvolvedObject.Kind + "/" + e.InvolvedObject.Name + " " + e.Reason
	})
}

// awaitConfig waits until the stand-in runs a configuration that has all the texts, except those
// that start with "!", which it must lack.
func awaitConfig(t *testing.T, kong *kongfake.Kong, texts ...string) {
	t.Helper()
	Eventually(t, func(t *assert.CollectT) {
		running := string(kong.Running())
		for _, text := range texts {
			if unwanted, negated := strings.CutPrefix(text, "!"); negated {
				assert.NotContains(t, running, unwanted)
			} else {
				assert.Contains(t, running, text)
			}
		}
	})
}

// requireAlwaysProtected checks that no configuration ever had the shop's route without key-auth.
func requireAlwaysProtected(t *testing.T, kong *kongfake.Kong) {
	t.Helper()
	require.NotEmpty(t, kong.Accepted())
	for _, config := range kong.Accepted() {
		require.Contains(t, string(config), `"/orders`)
		require.Contains(t, string(config), keyAuth)
		require.NotContains(t, string(config), blocked)
	}
}

// What shows in a configuration.
const (
	keyAuth = `"name":"key-auth"`
	blocked = `"name":"request-termination"`
)
