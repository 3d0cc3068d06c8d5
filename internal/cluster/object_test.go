package cluster

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/limits"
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

func TestOnlyWhatIsTooDeepIsCutOff(t *testing.T) {
	nest := func(depth int, core string) string {
		return strings.Repeat("[", depth) + core + strings.Repeat("]", depth)
	}
	read := func(text string) string {
		limited, err := io.ReadAll(limitDepth(iotest.OneByteReader(strings.NewReader(text)), 0))
		require.NoError(t, err)
		return string(limited)
	}
	atLimit := nest(limits.Depth, `"\"[{\\","["`)
	assert.Equal(t, atLimit, read(atLimit))
	assert.Equal(t, nest(limits.Depth, "0\r,1"), read(nest(limits.Depth, "{},1")))
	assert.Equal(t, nest(limits.Depth, "0\r\r\r\r\r\r,1"), read(nest(limits.Depth, `[["]"]],1`)))
}
