package render

import (
	"bytes"
	"io"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/panics"
)

// DBLess returns the compact JSON that Kong's POST /config and declarative_config take. Equal
// states give equal bytes.
func DBLess(state *kongstate.KongState) []byte { return new(Renderer).Render(state).Bytes() }

// WriteDBLess writes the same JSON indented.
func WriteDBLess(w io.Writer, state *kongstate.KongState) error {
	indented := Renderer{layout: layout{json.JoinOptions(jsontext.WithIndentPrefix("  "), jsontext.WithIndent("  ")), "\n", "  ", " "}}
	_, err := io.Copy(w, indented.Render(state).Reader())
	return err
}

// Renderer renders one state after another, and encodes only the batches of entities that differ
// from the last one's. The zero value is ready, and safe for concurrent use.
type Renderer struct {
	layout

	mu   sync.Mutex
	last map[batchID]*batch
}

// layout is the white space of the output.
type layout struct {
	options                json.Options
	newline, indent, space string
}

// Render returns the bytes of DBLess. Nobody may change the state afterwards.
func (r *Renderer) Render(state *kongstate.KongState) Text {
	r.mu.Lock()
	defer r.mu.Unlock()
	var batches []*batch
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, section := range sections(state) {
		for b := range section {
			batches = append(batches, b)
			workers.Go(panics.Guard(func() error { r.fill(b); return nil }))
		}
	}
	if err := workers.Wait(); err != nil {
		panic(err) // Here the caller can recover from it.
	}
	r.last = lo.KeyBy(batches, func(b *batch) batchID { return b.batchID })
	return r.join(batches)
}

func (r *Renderer) fill(b *batch) {
	if old := r.last[b.batchID]; old != nil && b.same(old.entities) {
		b.text = old.text
	} else {
		b.text = r.encode(b.entities)
	}
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// encode returns the entities as part of a list, each after a comma.
func (l layout) encode(list entities) string {
	out := buffers.Get().(*bytes.Buffer) //nolint:forcetypeassert // The pool holds nothing else.
	defer buffers.Put(out)
	out.Reset()
	// With these options nothing in a state can fail to encode.
	lo.Must0(list.write(out, json.JoinOptions(json.Deterministic(true), Lenient, l.options)))
	return "," + string(out.Bytes()[len("["):out.Len()-len(l.newline+l.indent+"]")])
}

func (l layout) join(batches []*batch) Text {
	line := l.newline + l.indent
	text := append(make(Text, 0, len(batches)+32), "{"+line+`"_format_version":`+l.space+`"3.0"`)
	for i, b := range batches {
		if i == 0 || batches[i-1].section != b.section {
			text = append(text, ","+line+`"`+b.section+`":`+l.space+"[", b.text[len(","):])
		} else {
			text = append(text, b.text)
		}
		if i == len(batches)-1 || batches[i+1].section != b.section {
			text = append(text, line+"]")
		}
	}
	return append(text, l.newline+"}"+l.newline)
}
