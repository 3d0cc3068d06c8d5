package manifest

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// The limits on input, which docs/cli.md states.
const (
	// MaxInputBytes bounds the text of all files together.
	MaxInputBytes = 256 << 20
	// MaxDocumentValues bounds one document, all of whose nodes are in memory at once.
	MaxDocumentValues = 5_000_000
	// MaxDepth bounds the nesting of a document, with its aliases expanded.
	MaxDepth = 100
	// MaxAliasBytes bounds what all aliases together expand to.
	MaxAliasBytes = 32 << 20
)

// nodeBytes is what an expanded node counts for, beside its text.
const nodeBytes = 16

const unknownAnchor = `an alias names no anchor of its document (put a value that starts with "*" in quotes)`

// checkSize estimates the values from the marks that introduce one, before any is parsed.
func (c *chunk) checkSize() error {
	if len(c.text) <= MaxDocumentValues {
		return nil
	}
	values := 0
	for _, mark := range []string{",", "[", "{", ": ", ":\n", ":\r", "- ", "-\n", "-\r", "? ", "?\n", "?\r"} {
		values += bytes.Count(c.text, []byte(mark))
	}
	if values > MaxDocumentValues {
		return c.errorf(1, "a document is over the limit of %d values: split it into several", MaxDocumentValues)
	}
	return nil
}

// inspection refuses a document that has no JSON form or is past a limit. Later passes can then
// follow aliases and merge keys without a guard.
type inspection struct {
	*reader
	chunk *chunk
	root  *yaml.Node
}

// check inspects a node that was reached through alias, unless that is nil.
func (in inspection) check(node, alias *yaml.Node, depth int) error {
	if depth > MaxDepth {
		return in.chunk.errorf(node.Line, "the document is nested deeper than the limit of %d levels", MaxDepth)
	}
	if alias != nil && in.expanded.Add(int64(nodeBytes+len(node.Value))) > MaxAliasBytes {
		return in.chunk.errorf(alias.Line, "aliases expand to more than the limit of %d MiB", MaxAliasBytes>>20)
	}
	if node.Kind == yaml.AliasNode {
		if node.Alias.Line < in.root.Line {
			return in.chunk.errorf(node.Line, "invalid YAML: %s", unknownAnchor)
		}
		if alias == nil {
			alias = node
		}
		return in.check(node.Alias, alias, depth)
	}
	for i, child := range node.Content {
		if err := in.check(child, alias, depth+1); err != nil {
			return err
		}
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if problem := keyProblem(child, node.Content[i+1]); problem != "" {
				return in.chunk.errorf(child.Line, "invalid YAML: %s", problem)
			}
		}
	}
	return nil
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
