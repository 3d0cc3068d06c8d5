package manifest

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// This file cuts up what kubectl and jq print, which is one document however many objects it holds.
// Its pieces are then read on all cores, and only their nodes are in memory. Read whole, a List of
// 54,000 objects takes twice the memory and half as much CPU again, and is past limits.DocumentBytes.

// span is a part of a text.
type span struct{ start, end int }

// runs joins neighbouring spans.
type runs struct {
	size  int
	spans []span
}

func (r *runs) add(next span) {
	if last := len(r.spans) - 1; last >= 0 && next.end-r.spans[last].start <= r.size {
		r.spans[last].end = next.end
	} else {
		r.spans = append(r.spans, next)
	}
}

// cut returns pieces of about size bytes that hold the chunk's objects, or nil if it sees no way to.
// A cut in the wrong place, such as in a quoted scalar, leaves a piece that does not parse.
func (r *reader) cut(c *chunk, size int) []*chunk {
	if !startsLikeJSON(c.text) {
		return r.cutList(c, yamlItems(c.text, size), blockItems)
	}
	if items := jsonItems(c.text, size); items != nil {
		return r.cutList(c, items, commaItems)
	}
	tokens := jsonTokens(c.text)
	values := jsonValues(tokens, size)
	if len(values) < 2 || !atEnd(tokens) {
		return nil
	}
	return c.pieces(values, wholeDocuments, c.implied)
}

// cutList makes pieces of items, if what is around them is a list.
func (r *reader) cutList(c *chunk, items []span, form form) []*chunk {
	if items == nil {
		return nil
	}
	head, tail := c.text[:items[0].start], c.text[items[len(items)-1].end:]
	var implied []schema.GroupVersionKind
	err := (&chunk{text: bytes.Join([][]byte{head, tail}, nil)}).documents(func(root *yaml.Node) error {
		if err := r.inspect(c, root); err != nil {
			return err
		}
		// In YAML, the line "items:" may have been part of a scalar.
		field := named(members(nil, root), "items")
		if form == blockItems && (root.Style != 0 || field.key == nil || !isBareKey(field, head)) {
			return errNoList
		}
		held, err := c.contentsOf(root, c.implied)
		if err != nil || !held.isList || len(held.items) > 0 {
			return errNoList
		}
		implied = append(implied, held.kind)
		return nil
	})
	if err != nil || len(implied) != 1 {
		return nil
	}
	return c.pieces(items, form, implied[0])
}

var errNoList = errors.New("not a list")

// isBareKey reports whether the member is on the last line of head, and has no value.
func isBareKey(m member, head []byte) bool {
	return m.key.Line == bytes.Count(head, []byte("\n")) && m.value.Kind == yaml.ScalarNode && m.value.Value == ""
}

func (c *chunk) pieces(spans []span, form form, implied schema.GroupVersionKind) []*chunk {
	pieces := make([]*chunk, len(spans))
	lines, counted := c.linesBefore, 0
	for i, s := range spans {
		lines, counted = lines+bytes.Count(c.text[counted:s.start], []byte("\n")), s.start
		pieces[i] = &chunk{file: c.file, text: c.text[s.start:s.end], linesBefore: lines, inMemory: c.inMemory, form: form, implied: implied}
	}
	return pieces
}

// yamlItems returns runs of the block sequence that follows the line "items:".
func yamlItems(text []byte, size int) []span {
	offset := 0
	for line := range bytes.Lines(text) {
		if offset += len(line); string(bytes.TrimRight(line, " \r\n")) == "items:" {
			return blockSequence(text, offset, size)
		}
	}
	return nil
}

// blockSequence returns runs of the items that start at offset.
func blockSequence(text []byte, offset, size int) []span {
	items, item, indent := runs{size: size}, span{offset, offset}, -1
	for line := range bytes.Lines(text[offset:]) {
		content := bytes.TrimLeft(line, " ")
		depth, trimmed := len(line)-len(content), bytes.TrimSpace(content)
		startsItem := bytes.HasPrefix(content, []byte("- ")) || string(trimmed) == "-"
		switch {
		case len(trimmed) == 0 || trimmed[0] == '#':
		case indent < 0 && !startsItem:
			return nil
		case indent < 0:
			indent = depth
		case startsItem && depth == indent:
			items.add(item)
			item.start = item.end
		case depth == 0:
			items.add(item)
			return items.spans
		}
		item.end += len(line)
	}
	if indent >= 0 {
		items.add(item)
	}
	return items.spans
}

// jsonItems returns runs of the elements of an array, which is the whole text or its member "items".
func jsonItems(text []byte, size int) (items []span) {
	tokens := jsonTokens(text)
	// A fault stays in the decoder's way, so that it never gets to the end.
	elements := func() {
		_, _ = tokens.ReadToken()
		items = jsonValues(tokens, size)
		_, _ = tokens.ReadToken()
	}
	if tokens.PeekKind() == '[' {
		elements()
	} else {
		_, _ = tokens.ReadToken()
		for tokens.PeekKind() == '"' {
			name, err := tokens.ReadValue()
			if err == nil && string(name) == `"items"` && tokens.PeekKind() == '[' {
				elements()
			} else if err != nil || tokens.SkipValue() != nil {
				return nil
			}
		}
		_, _ = tokens.ReadToken()
	}
	if !atEnd(tokens) {
		return nil
	}
	return items
}

func jsonTokens(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
}

// jsonValues returns runs of the values up to the end of an array or of the text.
func jsonValues(tokens *jsontext.Decoder, size int) []span {
	values := runs{size: size}
	for tokens.PeekKind() != ']' {
		value, err := tokens.ReadValue()
		if err != nil {
			break
		}
		end := int(tokens.InputOffset())
		values.add(span{end - len(value), end})
	}
	return values.spans
}

func atEnd(tokens *jsontext.Decoder) bool {
	_, err := tokens.ReadToken()
	return errors.Is(err, io.EOF)
}
