package manifest

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// jsonParser reads JSON as YAML nodes. A YAML parser is slower and would refuse some valid JSON, such
// as surrogate pairs and the several values in a row that jq prints. The nodes, which are large, last
// only until the next parse.
type jsonParser struct {
	tokens   jsontext.Decoder
	nodes    slab[yaml.Node]
	children slab[*yaml.Node]
	// pending holds each unfinished node, followed by its children so far; open says where they start.
	pending []*yaml.Node
	open    []int
	// words shares the short strings, most of which recur.
	words map[string]string
}

func startsLikeJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

// parse reads a stream of objects or arrays.
func (p *jsonParser) parse(text []byte) (roots []*yaml.Node, ok bool) {
	if !startsLikeJSON(text) {
		return nil, false
	}
	p.tokens.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	p.nodes, p.children, p.pending, p.open = p.nodes[:0], p.children[:0], p.pending[:0], p.open[:0]
	hasLines := bytes.IndexByte(text, '\n') >= 0
	for line, offset := 1, int64(0); ; offset = p.tokens.InputOffset() {
		node := yaml.Node{Kind: yaml.ScalarNode}
		var scalar jsontext.Value
		var err error
		kind := p.tokens.PeekKind()
		if kind == '{' || kind == '[' || kind == '}' || kind == ']' {
			_, err = p.tokens.ReadToken()
		} else {
			scalar, err = p.tokens.ReadValue()
		}
		if err != nil {
			return p.pending, errors.Is(err, io.EOF)
		}
		if hasLines {
			line += bytes.Count(text[offset:p.tokens.InputOffset()], []byte("\n"))
		}
		switch node.Line = line; kind {
		case '}', ']':
			p.close()
			continue
		case '{':
			node.Kind, p.open = yaml.MappingNode, append(p.open, len(p.pending)+1)
		case '[':
			node.Kind, p.open = yaml.SequenceNode, append(p.open, len(p.pending)+1)
		case '"':
			node.Value, node.Style = p.word(unquote(scalar)), yaml.DoubleQuotedStyle
		default:
			node.Value = p.word(scalar)
		}
		p.pending = append(p.pending, &p.nodes.add(node)[0])
	}
}

// close gives the innermost unfinished node its children.
func (p *jsonParser) close() {
	first := p.open[len(p.open)-1]
	p.pending[first-1].Content = p.children.add(p.pending[first:]...)
	p.pending, p.open = p.pending[:first], p.open[:len(p.open)-1]
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	// The decoder has checked it.
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}

func (p *jsonParser) word(text []byte) string {
	const longest, most = 64, 2048
	if len(text) > longest {
		return string(text)
	}
	word, known := p.words[string(text)]
	if !known {
		if len(p.words) == most {
			clear(p.words)
		}
		word = string(text)
		p.words[word] = word
	}
	return word
}

// slab hands out parts of one array. When that is full it starts another, and so moves nothing.
// With a new node for each value, a large JSON List takes about 40% more memory and CPU.
type slab[T any] []T

func (s *slab[T]) add(values ...T) []T {
	const largest = 1 << 14
	if len(*s)+len(values) > cap(*s) {
		*s = make([]T, 0, max(len(values), min(2*cap(*s), largest), 64))
	}
	*s = append(*s, values...)
	return (*s)[len(*s)-len(values):]
}
