package testenv

import (
	"testing"

	kongv1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

const pluginAndSecret = `
# An empty document comes first.
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: auth, namespace: shop}
plugin: key-auth
---
apiVersion: v1
kind: Secret
metadata: {name: key}
stringData: {key: value}
`

func TestCluster(t *testing.T) {
	t.Parallel()
	const pluginCRD = "kongplugins.configuration.konghq.com"
	cluster := StartCluster(t, ClusterOptions{WithoutCRDs: []string{pluginCRD}})
	pluginKey := client.ObjectKey{Namespace: "shop", Name: "auth"}

	for _, kind := range []string{"HTTPRoute", "GRPCRoute", "TCPRoute", "UDPRoute", "TLSRoute", "BackendTLSPolicy", "ReferenceGrant"} {
		_, err := cluster.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: gatewayv1.GroupName, Kind: kind}, "v1")
		require.NoError(t, err)
	}

	require.True(t, meta.IsNoMatchError(cluster.TryApply(t.Context(), pluginAndSecret)), "the CRD was left out")
	cluster.InstallCRDs(t, pluginCRD)
	cluster.Apply(t, pluginAndSecret)

	watch, err := cluster.Client.Watch(t.Context(), &corev1.SecretList{})
	require.NoError(t, err)
	defer watch.Stop()
	cluster.RestartAPIServer(t)

	config, err := clientcmd.BuildConfigFromFlags("", cluster.KubeconfigPath)
	require.NoError(t, err)
	fromFile, err := client.New(config, client.Options{Scheme: cluster.Client.Scheme()})
	require.NoError(t, err)
	var plugin kongv1.KongPlugin
	require.NoError(t, fromFile.Get(t.Context(), pluginKey, &plugin))
	require.Equal(t, "key-auth", plugin.PluginName)
	require.NoError(t, fromFile.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "key"}, &corev1.Secret{}))

	cluster.Delete(t, pluginAndSecret)
	require.True(t, apierrors.IsNotFound(cluster.Client.Get(t.Context(), pluginKey, &plugin)))
}
