package manifest

import (
	"errors"
	"slices"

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
	return c.checkForm(root, root.Line)
}

func (c *chunk) checkForm(node *yaml.Node, firstLine int) error {
	if node.Kind == yaml.AliasNode && node.Alias.Line < firstLine {
		return c.invalidYAML(node.Line, unknownAnchor, LooseAlias)
	}
	for i, child := range node.Content {
		if err := c.checkForm(child, firstLine); err != nil {
			return err
		}
		switch kind := target(child).Kind; {
		case node.Kind != yaml.MappingNode || i%2 == 1:
		case kind == yaml.MappingNode:
			return c.invalidYAML(child.Line, "a key is itself a mapping", Template)
		case kind == yaml.SequenceNode:
			return c.invalidYAML(child.Line, "a key is itself a list", Malformed)
		case isMerge(child) && slices.ContainsFunc(mergeSources(node.Content[i+1]), func(source *yaml.Node) bool { return target(source).Kind != yaml.MappingNode }):
			return c.invalidYAML(child.Line, `"<<" takes a mapping or a list of mappings`, Malformed)
		}
	}
	return nil
}
