package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

func TestFragmentsGiveTheYAMLOfTheWhole(t *testing.T) {
	state := oneOfEach()
	state.Services, state.Routes, state.Plugins = state.Services[1:], state.Routes[1:], state.Plugins[1:]
	for i := range 3 * batchSize {
		config := fmt.Appendf(nil, `{"n":%d,"ratio":0.5,"on":"yes","none":null,"lines":"a\nb\n\n","long":%q,"empty":[{}]}`, i, strings.Repeat("word ", 40))
		state.Plugins = append(state.Plugins, &kongstate.Instance{Plugin: &kongstate.Plugin{Source: source, Type: fmt.Sprint("type", i), Config: config}})
	}
	var plain, deck bytes.Buffer
	require.NoError(t, WriteDBLessYAML(&plain, state))
	require.Equal(t, string(lo.Must(yaml.JSONToYAML(DBLess(state)))), plain.String())
	require.NoError(t, WriteDeck(&deck, state, []string{"ours"}))
	require.Equal(t, string(lo.Must(yaml.JSONToYAML(lo.Must(json.Marshal(lo.Must(Deck(state, []string{"ours"}))))))), deck.String())
	require.Contains(t, deck.String(), "\n  select_tags:\n  - ours\n")
}

// heapMeter notes how much is written, and the most memory that is held meanwhile.
type heapMeter struct{ writes, written, held int }

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func (m *heapMeter) Write(p []byte) (int, error) {
	if m.writes%32 == 0 {
		m.held = max(m.held, liveHeap())
	}
	m.writes, m.written = m.writes+1, m.written+len(p)
	return len(p), nil
}

func TestYAMLIsStreamed(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	targets := lo.Times(500, func(i int) kong.Target {
		return kong.Target{Target: new(fmt.Sprintf("192.0.2.1:%d", i+1)), Weight: new(1)}
	})
	state := &kongstate.KongState{Upstreams: lo.Times(128, func(i int) *kongstate.Upstream {
		return &kongstate.Upstream{Upstream: kong.Upstream{Name: new(fmt.Sprint("upstream", i))}, Targets: targets}
	})}
	for name, write := range map[string]func(io.Writer) error{
		"yaml": func(w io.Writer) error { return WriteDBLessYAML(w, state) },
		"deck": func(w io.Writer) error { return WriteDeck(w, state, nil) },
	} {
		before, meter := liveHeap(), &heapMeter{}
		require.NoError(t, write(meter))
		require.Greater(t, meter.writes, 100, name)
		require.Less(t, meter.held-before, meter.written/2, name)
	}
}

func TestYAMLHoldsAnyText(t *testing.T) {
	document := `{"plugins":[{"` + strings.Repeat("k", 2000) + "\":\"a\x7fb\u0085c\u2028 d\ufeff\U0001f600\\/\"}]}"
	got, err := toYAML([]byte(document))
	require.NoError(t, err)
	require.JSONEq(t, document, string(lo.Must(yaml.YAMLToJSON(got))))
}
