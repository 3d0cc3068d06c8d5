package render

import (
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/samber/lo"
)

// Text is a document in consecutive pieces. Equal states give equal pieces, and those that a Renderer
// has kept share their memory, so slices.Equal compares two versions almost without reading them.
type Text []string

// Len returns the length in bytes.
func (t Text) Len() int { return lo.SumBy(t, func(piece string) int { return len(piece) }) }

// Reader returns a new reader of the whole text.
func (t Text) Reader() io.Reader {
	return io.MultiReader(convert(t, func(piece string) io.Reader { return strings.NewReader(piece) })...)
}

// Bytes returns a copy in one piece.
func (t Text) Bytes() []byte {
	whole := make([]byte, 0, t.Len())
	for _, piece := range t {
		whole = append(whole, piece...)
	}
	return whole
}

// WithoutUpstreams returns the pieces of a compact DB-less configuration, less its upstreams and their targets.
func (t Text) WithoutUpstreams() Text {
	start := slices.Index(t, `,"`+upstreams.section+`":[`)
	if start < 0 {
		return t
	}
	return slices.Concat(t[:start], t[start+slices.Index(t[start:], "]")+1:])
}

// Lenient suits JSON that has been through Kong, which cuts and echoes text without regard to UTF-8, and
// with port_maps lists each port twice.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
