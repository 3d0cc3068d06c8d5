package render

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// DBLess returns the compact JSON that Kong's POST /config and declarative_config take. Equal
// states give equal bytes.
func DBLess(state *kongstate.KongState) []byte {
	// With these options nothing in a state can fail to encode.
	return lo.Must(json.Marshal(newDocument(state), json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)))
}
