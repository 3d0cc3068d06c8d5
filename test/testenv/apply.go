package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Apply creates or updates, in order, the objects in multi-document YAML, and their namespaces.
// An object that needs a namespace and names none goes to "default".
func (c *Cluster) Apply(t testing.TB, manifests string) {
	t.Helper()
	require.NoError(t, c.TryApply(context.Background(), manifests))
}

// TryApply is Apply for objects that the API server may refuse. It stops at the first refusal.
func (c *Cluster) TryApply(ctx context.Context, manifests string) error {
	return c.forEachObject(manifests, func(obj *unstructured.Unstructured) error {
		if name := obj.GetNamespace(); name != "" {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
			if err := c.Client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
				return err
			}
		}
		return c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("testenv"), client.ForceOwnership)
	})
}

// Delete deletes those objects in multi-document YAML that exist. It may be called from t.Cleanup.
// Namespaces stay, because one being deleted would never go and could not be used again.
func (c *Cluster) Delete(t testing.TB, manifests string) {
	t.Helper()
	require.NoError(t, c.forEachObject(manifests, func(obj *unstructured.Unstructured) error {
		if obj.GetKind() == "Namespace" {
			return nil
		}
		return client.IgnoreNotFound(c.Client.Delete(context.Background(), obj))
	}))
}

func (c *Cluster) forEachObject(manifests string, do func(*unstructured.Unstructured) error) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		obj := &unstructured.Unstructured{}
		switch err := decoder.Decode(&obj.Object); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case obj.Object == nil:
			continue
		}
		namespaced, err := c.Client.IsObjectNamespaced(obj)
		if err != nil {
			return err
		}
		if namespaced && obj.GetNamespace() == "" {
			obj.SetNamespace(metav1.NamespaceDefault)
		}
		if err := do(obj); err != nil {
			return fmt.Errorf("%s %s: %w", obj.GetKind(), client.ObjectKeyFromObject(obj), err)
		}
	}
}
