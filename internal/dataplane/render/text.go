package render

import (
	"io"
	"strings"
	"unique"

	"github.com/samber/lo"
)

// Text is a document in consecutive pieces. Equal pieces share their memory, so a configuration
// costs little beside the one before it, and slices.Equal compares two without reading them.
type Text []unique.Handle[string]

// TextOf returns a Text of one piece.
func TextOf(piece string) Text { return Text{unique.Make(piece)} }

// Len returns the length in bytes.
func (t Text) Len() int {
	return lo.SumBy(t, func(piece unique.Handle[string]) int { return len(piece.Value()) })
}

// Reader returns a new reader of the whole text.
func (t Text) Reader() io.Reader {
	return io.MultiReader(convert(t, func(piece unique.Handle[string]) io.Reader { return strings.NewReader(piece.Value()) })...)
}

// Bytes returns a copy in one piece.
func (t Text) Bytes() []byte {
	whole := make([]byte, 0, t.Len())
	for _, piece := range t {
		whole = append(whole, piece.Value()...)
	}
	return whole
}
