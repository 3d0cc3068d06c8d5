package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/store"
)

const (
	listHead  = "apiVersion: v1\nkind: ServiceList\n"
	twoItems  = "items:\n- metadata: {name: a}\n- metadata:\n    name: b\n"
	jsonItemA = `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}}`
	jsonItemB = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}`
)

// cuts says how many pieces each text is read in, where 0 means as a whole.
var cuts = map[string]int{
	listHead + twoItems:                                                                           2,
	"---\n" + twoItems + "# the end\n\n" + listHead:                                               2,
	strings.ReplaceAll(listHead+twoItems, "\n", "\r\n"):                                           2,
	listHead + "items:\n\n  - metadata: {name: a}\n# b\n  -\n    metadata: {name: b}":             2,
	listHead + twoItems + "    annotations:\n      a: |+\n        - x\n\n- metadata: {name: c}\n": 3,
	`{"items": [` + jsonItemA + ",\n" + jsonItemB + `], "apiVersion": "v1", "kind": "List"}`:      2,
	"[" + jsonItemA + "," + jsonItemB + "]":                                                       2,
	jsonItemA + "\n" + jsonItemB + jsonItemA:                                                      3,
	listHead + twoItems + "    uid: 'x\n- metadata: {name: c}'\n":                                 0,
	listHead + "a: '\n" + twoItems + "'\nitems:\n":                                                0,
	listHead + "items:\n- metadata: &m {name: a}\n- metadata: *m\n":                               0,
	listHead + twoItems + "items: []\n":                                                           0,
	listHead + "items:\n  - metadata: {name: a}\n- metadata: {name: b}\n":                         0,
	"apiVersion: v1\nkind: Service\nmetadata: {name: s}\n" + twoItems:                             0,
	"[" + jsonItemA + "," + jsonItemB:                                                             0,
	"[" + jsonItemA + ",{]}," + jsonItemB + "]":                                                   0,
}

// readBothWays requires that pieces, if they can be read, give what the whole gives.
func readBothWays(t *testing.T, text string) (pieceCount int) {
	r, cut, whole := lo.Must(newReader("home")), &chunk{text: []byte(text)}, &chunk{text: []byte(text)}
	pieces := r.cut(cut, 1)
	if pieces == nil || r.readPieces(cut, pieces) != nil {
		return 0
	}
	require.NoError(t, r.readWhole(whole))
	require.Equal(t, entriesOf(whole), entriesOf(cut))
	require.Equal(t, fmt.Sprint(whole.origins, whole.stray), fmt.Sprint(cut.origins, cut.stray))
	return len(pieces)
}

func TestPiecesGiveWhatTheWholeDoes(t *testing.T) {
	for text, want := range cuts {
		require.Equal(t, want, readBothWays(t, text), text)
	}
}

func FuzzPieces(f *testing.F) {
	for text := range cuts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Lines are counted by their line feeds, and a large chunk is one document.
		if !strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), "\r\u0085\u2028\u2029") && len(split("", []byte(text), 1)) == 1 {
			readBothWays(t, text)
		}
	})
}

func entriesOf(c *chunk) []*store.Entry {
	return lo.Map(c.origins, func(at origin, _ int) *store.Entry { return at.entry })
}
