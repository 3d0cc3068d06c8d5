package render

import (
	"bytes"
	"io"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// DBLess returns the compact JSON that Kong's POST /config and declarative_config take. Equal
// states give equal bytes.
func DBLess(state *kongstate.KongState) []byte { return bytes.Join(Pieces(state), nil) }

// Pieces returns the bytes of DBLess in consecutive pieces, which saves a large allocation and a copy.
func Pieces(state *kongstate.KongState) [][]byte { return encode(state, layout{}) }

// WriteDBLess writes the same JSON indented.
func WriteDBLess(w io.Writer, state *kongstate.KongState) error {
	indented := layout{options: json.JoinOptions(jsontext.WithIndentPrefix("  "), jsontext.WithIndent("  ")), newline: "\n", indent: "  ", space: " "}
	for _, piece := range encode(state, indented) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// layout is the white space of the output.
type layout struct {
	options                json.Options
	newline, indent, space string
}

// section is one collection of entities, cut into batches that are encoded side by side.
type section struct {
	name    string
	batches []func(json.Options) []byte
}

const batchSize = 256

func sectionOf[From, Entity any](name string, list []From, entity func(From) Entity) section {
	s := section{name: name}
	for batch := range slices.Chunk(list, batchSize) {
		s.batches = append(s.batches, func(options json.Options) []byte { return lo.Must(json.Marshal(convert(batch, entity), options)) })
	}
	return s
}

func encode(state *kongstate.KongState, l layout) [][]byte {
	// With these options nothing in a state can fail to encode.
	options := json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), l.options)
	line := l.newline + l.indent
	all := sections(state)
	// Each batch has its own place, with room for the punctuation around it.
	pieces := make([][]byte, 0, 2+lo.SumBy(all, func(s section) int { return 2*len(s.batches) + 1 }))
	pieces = append(pieces, []byte("{"+line+`"_format_version":`+l.space+`"3.0"`))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range all {
		for i, batch := range s.batches {
			pieces = append(pieces, []byte(lo.Ternary(i > 0, ",", ","+line+`"`+s.name+`":`+l.space+"[")), nil)
			place := &pieces[len(pieces)-1]
			workers.Go(func() error {
				list := batch(options)
				*place = list[len("[") : len(list)-len(line+"]")]
				return nil
			})
		}
		if len(s.batches) > 0 {
			pieces = append(pieces, []byte(line+"]"))
		}
	}
	lo.Must0(workers.Wait())
	return append(pieces, []byte(l.newline+"}"+l.newline))
}
