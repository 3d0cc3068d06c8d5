package render

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"sync"
	"unique"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// DBLess returns the compact JSON that Kong's POST /config and declarative_config take. Equal
// states give equal bytes.
func DBLess(state *kongstate.KongState) []byte { return Pieces(state).Bytes() }

// Pieces returns the bytes of DBLess in consecutive pieces, which saves a large allocation and a copy.
func Pieces(state *kongstate.KongState) Text { return encode(state, layout{}) }

// WriteDBLess writes the same JSON indented.
func WriteDBLess(w io.Writer, state *kongstate.KongState) error {
	indented := layout{options: json.JoinOptions(jsontext.WithIndentPrefix("  "), jsontext.WithIndent("  ")), newline: "\n", indent: "  ", space: " "}
	_, err := io.Copy(w, encode(state, indented).Reader())
	return err
}

// layout is the white space of the output.
type layout struct {
	options                json.Options
	newline, indent, space string
}

// section is one collection of entities, cut into batches that are encoded side by side.
type section struct {
	name    string
	batches []func(*bytes.Buffer, json.Options)
}

const batchSize = 256

func sectionOf[From, Entity any](name string, list []From, entity func(From) Entity) section {
	s := section{name: name}
	for batch := range slices.Chunk(list, batchSize) {
		s.batches = append(s.batches, func(out *bytes.Buffer, options json.Options) {
			lo.Must0(json.MarshalWrite(out, convert(batch, entity), options))
		})
	}
	return s
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func encode(state *kongstate.KongState, l layout) Text {
	// With these options nothing in a state can fail to encode.
	options := json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), l.options)
	line := l.newline + l.indent
	all := sections(state)
	// Each batch has its own place, with room for the punctuation around it.
	pieces := make(Text, 0, 2+lo.SumBy(all, func(s section) int { return 2*len(s.batches) + 1 }))
	pieces = append(pieces, unique.Make("{"+line+`"_format_version":`+l.space+`"3.0"`))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range all {
		for i, batch := range s.batches {
			pieces = append(pieces, unique.Make(lo.Ternary(i > 0, ",", ","+line+`"`+s.name+`":`+l.space+"[")), unique.Make(""))
			place := &pieces[len(pieces)-1]
			workers.Go(func() error {
				out := buffers.Get().(*bytes.Buffer) //nolint:forcetypeassert // The pool holds nothing else.
				defer buffers.Put(out)
				out.Reset()
				batch(out, options)
				*place = unique.Make(string(out.Bytes()[len("[") : out.Len()-len(line+"]")]))
				return nil
			})
		}
		if len(s.batches) > 0 {
			pieces = append(pieces, unique.Make(line+"]"))
		}
	}
	lo.Must0(workers.Wait())
	return append(pieces, unique.Make(l.newline+"}"+l.newline))
}
