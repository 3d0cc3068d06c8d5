package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/yamlline"
)

var (
	parserPrefix     = regexp.MustCompile(`^yaml: (line \d+: )?`)
	unquotedWildcard = regexp.MustCompile(`(^|[\[{,\s])\*`)
)

// parseDocument returns the root of the one document in the text.
func parseDocument(text []byte, emptyMeans string) (*yaml.Node, error) {
	if len(text) > limits.EmbeddedBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limits.EmbeddedBytes>>20)
	}
	var root *yaml.Node
	for parser := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := parser.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			// A block that is indented too little, or a template with no values, leaves it so.
			return nil, errors.New("it is empty; write {} if " + emptyMeans)
		case errors.Is(err, io.EOF):
			if line, err := (&limits.Expansion{Limit: limits.EmbeddedBytes}).Check(root); err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			return root, nil
		case err != nil:
			return nil, syntaxError(text, err)
		case document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts; remove the ---", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func syntaxError(text []byte, err error) error {
	line, message := yamlline.OfFault(text, 1, err), parserPrefix.ReplaceAllString(err.Error(), "")
	if lines := bytes.Split(text, []byte("\n")); unquotedWildcard.Match(lines[line-1]) {
		message += `; put quotes around a name that starts with *`
	}
	return fmt.Errorf("line %d: invalid YAML: %s", line, message)
}
