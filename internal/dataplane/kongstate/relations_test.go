package kongstate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/store"
)

func TestOnlyAKongPluginCombinesAcrossNamespaces(t *testing.T) {
	in := func(namespace string) *store.Entry { return &store.Entry{Ref: store.Ref{Namespace: namespace}} }
	for pluginNamespace, want := range map[string][][2]int{"platform": {{1, 1}}, "": {{1, 0}, {0, 1}}} {
		plugin, service := &Plugin{Source: in(pluginNamespace)}, Scope{Service: &Service{}}
		sets := getPluginRelations([]Attachment{
			{service, &Reference{From: in("shop"), Plugin: plugin}},
			{service, &Reference{From: in("shop"), Plugin: plugin}}, // Named twice.
			{Scope{Consumer: &Consumer{}}, &Reference{From: in("partner"), Plugin: plugin}},
		})
		var sizes [][2]int
		for _, set := range sets {
			sizes = append(sizes, [2]int{len(set.Traffic), len(set.Callers)})
		}
		assert.Equal(t, want, sizes, "traffic and callers of a plugin in namespace %q", pluginNamespace)
	}
}
