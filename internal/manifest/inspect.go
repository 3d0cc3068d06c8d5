package manifest

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/kongrant/kongrant/internal/limits"
)

const unknownAnchor = `an alias names no anchor of its document (put a value that starts with "*" in quotes)`

// SyntaxFault returns what keeps a file from being YAML or JSON within the limits, whatever it holds.
func SyntaxFault(file *File) (fault *Fault) {
	r := reader{aliases: limits.Expansion{Limit: limits.AliasBytes}}
	for _, c := range split(file.Name, file.Text, chunkSize) {
		if errors.As(c.documents(func(root *yaml.Node) error { return r.inspect(c, root) }), &fault) {
			return fault
		}
	}
	return nil
}

// inspect refuses a document that is past a limit or has no JSON form.
func (r *reader) inspect(c *chunk, root *yaml.Node) error {
	if line, err := r.aliases.Check(root); err != nil {
		return &Fault{c.place(line), err.Error(), PastLimit}
	}
	if line, problem := formProblem(root, root.Line); problem != "" {
		return c.errorf(line, "invalid YAML: %s", problem)
	}
	return nil
}

func formProblem(node *yaml.Node, firstLine int) (line int, problem string) {
	if node.Kind == yaml.AliasNode && node.Alias.Line < firstLine {
		return node.Line, unknownAnchor
	}
	for i, child := range node.Content {
		if line, problem := formProblem(child, firstLine); problem != "" {
			return line, problem
		}
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if problem := keyProblem(child, node.Content[i+1]); problem != "" {
				return child.Line, problem
			}
		}
	}
	return 0, ""
}

func keyProblem(key, value *yaml.Node) string {
	switch target(key).Kind {
	case yaml.MappingNode:
		return "a key is itself a mapping; " + templateAdvice
	case yaml.SequenceNode:
		return "a key is itself a list"
	}
	if isMerge(key) {
		for _, source := range mergeSources(value) {
			if target(source).Kind != yaml.MappingNode {
				return `"<<" takes a mapping or a list of mappings`
			}
		}
	}
	return ""
}
