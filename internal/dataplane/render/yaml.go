package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"

	"github.com/kongrant/kongrant/internal/panics"
)

// WriteDBLessYAML writes the configuration of DBLess as YAML, with sorted keys.
func WriteDBLessYAML(w io.Writer, state *kongstate.KongState) error {
	return writeYAML(w, state, toYAML)
}

// fragmentSize keeps fragments small, because the YAML library needs a hundred times their size.
const fragmentSize = 16 << 10

// fragment is a JSON document with the format version alone, or with some entities of one section.
type fragment struct {
	document []byte
	// continues is set for each fragment of a section but the first.
	continues bool
}

// fragments cuts a configuration up, in the order of its sections' names.
func fragments(state *kongstate.KongState) iter.Seq[fragment] {
	var batches []*batch
	for _, section := range sections(state) {
		batches = slices.AppendSeq(batches, section)
	}
	slices.SortStableFunc(batches, func(a, b *batch) int { return cmp.Compare(a.section, b.section) })
	return func(yield func(fragment) bool) {
		if !yield(fragment{document: DBLess(&kongstate.KongState{})}) {
			return
		}
		var lastSection string
		for _, b := range batches {
			for next := 0; next < b.len(); lastSection = b.section {
				var list []byte
				for ; next < b.len() && len(list) < fragmentSize; next++ {
					list = append(list, layout{}.encode(b.only(next))...)
				}
				if !yield(fragment{fmt.Appendf(nil, `{%q:[%s]}`, b.section, list[len(","):]), b.section == lastSection}) {
					return
				}
			}
		}
	}
}

// writeYAML converts a few fragments at a time, side by side, and writes them in order.
func writeYAML(w io.Writer, state *kongstate.KongState, convert func(document []byte) ([]byte, error)) error {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var pieces []*[]byte
	flush := func() error {
		if err := workers.Wait(); err != nil {
			return fmt.Errorf("writing YAML: %w", err)
		}
		for _, piece := range pieces {
			if _, err := w.Write(*piece); err != nil {
				return err
			}
		}
		pieces = nil
		return nil
	}
	for f := range fragments(state) {
		piece := new([]byte)
		pieces = append(pieces, piece)
		workers.Go(panics.Guard(func() (err error) {
			// Under its section's name, a fragment is indented and folded as it would be in the whole.
			if *piece, err = convert(f.document); f.continues {
				_, *piece, _ = bytes.Cut(*piece, []byte("\n"))
			}
			return err
		}))
		if len(pieces) == 8*runtime.GOMAXPROCS(0) {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// toYAML converts any JSON. The library reads its input as YAML, which refuses characters such as
// U+007F unless they are escaped, and keys over 1,024 characters unless they are marked with "?".
func toYAML(document []byte) ([]byte, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var flow []byte
	for {
		container, position := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return yaml.JSONToYAML(flow)
		} else if err != nil {
			return nil, err
		}
		switch kind := token.Kind(); {
		case kind == '}' || kind == ']':
		case container == '{' && position%2 == 1:
			flow = append(flow, ": "...)
		case container == '{' && position == 0:
			flow = append(flow, "? "...)
		case container == '{':
			flow = append(flow, ", ? "...)
		case position > 0:
			flow = append(flow, ", "...)
		}
		if token.Kind() == '"' {
			flow = strconv.AppendQuote(flow, token.String())
		} else {
			flow = append(flow, token.String()...)
		}
	}
}
