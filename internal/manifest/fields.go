package manifest

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"

	"github.com/kongrant/kongrant/internal/store"
)

// Fields looks up an object's values by the paths that findings give.
type Fields struct {
	root   *yaml.Node
	finder fieldFinder
}

// FieldsOf reads an object once, for any number of paths.
func FieldsOf(object store.Object) Fields {
	text, _ := json.Marshal(object) // What cannot be written has no fields.
	roots, ok := (&jsonParser{words: map[string]string{}}).parse(text)
	if !ok {
		roots = []*yaml.Node{{}}
	}
	return Fields{roots[0], fieldFinder{}}
}

// Texts returns the keys and values at or below a path, or nil if the object lacks that field.
func (f Fields) Texts(path string) []string {
	if reached := f.finder.find(f.root, path); reached.steps == stepsOf(path) {
		return appendScalars(nil, reached.node)
	}
	return nil
}

func appendScalars(texts []string, node *yaml.Node) []string {
	if node.Kind == yaml.ScalarNode {
		return append(texts, node.Value)
	}
	for _, child := range node.Content {
		texts = appendScalars(texts, child)
	}
	return texts
}
