package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestBatchesGiveTheYAMLOfTheWhole(t *testing.T) {
	plugins := lo.Times(2*batchSize+1, func(i int) string {
		return fmt.Sprintf(`{"n":%d,"ratio":0.5,"on":"yes","none":null,"lines":"a\nb\n\n","long":%q}`, i, strings.Repeat("word ", 40))
	})
	document := []byte(`{"plugins":[` + strings.Join(plugins, ",") + `],"_format_version":"3.0","routes":[],"consumers":[{}],"consumer_groups":[{}]}`)
	got, err := toYAML(document)
	require.NoError(t, err)
	require.Equal(t, string(lo.Must(yaml.JSONToYAML(document))), string(got))
}

func TestYAMLHoldsAnyText(t *testing.T) {
	document := `{"plugins":[{"` + strings.Repeat("k", 2000) + "\":\"a\x7fb\u0085c\"}]}"
	got, err := toYAML([]byte(document))
	require.NoError(t, err)
	require.JSONEq(t, document, string(lo.Must(yaml.YAMLToJSON(got))))
}
