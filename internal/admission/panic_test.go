package admission

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

func TestGrantedReferenceBesideAGlobalBinding(t *testing.T) {
	binding := object("configuration.konghq.com/v1alpha1", "KongPluginBinding", "platform/everywhere", "",
		"spec: {controlPlaneRef: {type: kic}, scope: GlobalInControlPlane, pluginRef: {name: unshared}}")
	cluster := Cluster{Objects: store.New(load(t, append(slices.Clone(world), binding)...)...)}
	cluster.Options.Operator.GlobalBindingNamespaces = []string{"platform"}
	cluster.Result = translator.Translate(cluster.Objects, cluster.Options)
	require.True(t, slices.ContainsFunc(cluster.Result.State.Plugins, func(i *kongstate.Instance) bool { return i.Binding != nil }))

	response := apply(t, cluster, service("shop/new", plugins("platform:limit")))
	assert.True(t, response.Allowed)
	assert.Empty(t, response.Warnings)
}

func TestPanicAdmitsTheObject(t *testing.T) {
	inTranslation, inGateway := clusterOf(load(t, world...)), clusterOf(load(t, world...))
	inTranslation.Options.Unread = func(store.Ref) bool { panic("hunter2") }
	inGateway.Validate = func(context.Context, []*kongstate.Plugin) (map[store.Ref]kongstate.Rejection, error) {
		panic("hunter2")
	}
	for _, response := range []admission.Response{
		apply(t, inTranslation, ingress("news/new", "", "news.test", "/")),
		apply(t, inTranslation, consumer("blog/new", "", "username: new\ncredentials: [absent]")),
		apply(t, inGateway, plugin("shop/new", "", "plugin: cors")),
	} {
		assert.True(t, response.Allowed)
		assert.Equal(t, []string{"kongrant failed while checking this object, so it was not checked"}, response.Warnings)
	}
}
