package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/store"
)

func TestAnObjectThatDoesNotFitItsTypeGetsADefect(t *testing.T) {
	entry, err := Query{Kind: store.KongPlugins.Kind}.decode([]byte(`{
		"apiVersion": "configuration.konghq.com/v1", "kind": "KongPlugin", "disabled": "hidden", "plugin": "key-auth",
		"metadata": {"name": "auth", "namespace": "shop", "resourceVersion": "7", "managedFields": [{"manager": "kubectl"}]}}`))
	require.NoError(t, err)
	assert.Equal(t, store.KongPlugins.Ref("shop", "auth"), entry.Ref)
	require.NotNil(t, entry.Defect)
	assert.Equal(t, "disabled", entry.Defect.Field)
	assert.NotContains(t, entry.Defect.Message, "hidden")
	assert.Equal(t, "key-auth", store.KongPlugins.Item(entry).Value.PluginName)
	assert.Equal(t, "7", entry.Object.GetResourceVersion())
	assert.Empty(t, entry.Object.GetManagedFields())
}
