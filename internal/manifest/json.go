package manifest

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// parseJSON reads a stream of JSON objects or arrays as YAML nodes. A YAML parser would refuse some
// valid JSON, such as surrogate pairs and the several values in a row that jq prints.
func parseJSON(text []byte) (roots []*yaml.Node, ok bool) {
	if start := bytes.TrimSpace(text); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return nil, false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	open := []*yaml.Node{{}}
	for line, offset := 1, int64(0); ; offset = tokens.InputOffset() {
		token, err := tokens.ReadToken()
		if err != nil {
			return open[0].Content, errors.Is(err, io.EOF)
		}
		line += bytes.Count(text[offset:tokens.InputOffset()], []byte("\n"))
		if token.Kind() == '}' || token.Kind() == ']' {
			open = open[:len(open)-1]
			continue
		}
		node, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line}, open[len(open)-1]
		parent.Content = append(parent.Content, node)
		switch token.Kind() {
		case '{':
			node.Kind, open = yaml.MappingNode, append(open, node)
		case '[':
			node.Kind, open = yaml.SequenceNode, append(open, node)
		case '"':
			node.Value, node.Style = token.String(), yaml.DoubleQuotedStyle
		default:
			node.Value = token.String()
		}
	}
}
