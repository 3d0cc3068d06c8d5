package render

import (
	"bufio"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// With these options nothing in a state can fail to encode.
var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// DBLess returns the compact JSON that Kong's POST /config and declarative_config take. Equal
// states give equal bytes.
func DBLess(state *kongstate.KongState) []byte {
	return lo.Must(json.Marshal(newDocument(state), encoding))
}

// WriteDBLess writes the same JSON indented, without holding all of it in memory.
func WriteDBLess(w io.Writer, state *kongstate.KongState) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if err := json.MarshalEncode(jsontext.NewEncoder(out, encoding, jsontext.WithIndent("  ")), newDocument(state)); err != nil {
		return err
	}
	return out.Flush()
}
