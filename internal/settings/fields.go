package settings

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// reader takes in the value of one field.
type reader func(*yaml.Node) error

func faultAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// eachEntry visits the entries of a map. A value that is left blank is an error, since it is mostly a slip of indentation.
func eachEntry(node *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode {
		return faultAt(node, "a map is expected here")
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := resolved(pair[0]), resolved(pair[1])
		if seen[key.Value] {
			return faultAt(key, "%s is given twice", key.Value)
		}
		seen[key.Value] = true
		if value.ShortTag() == "!!null" {
			return faultAt(key, "%s has no value", key.Value)
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

func readFields(node *yaml.Node, readers map[string]reader) error {
	return eachEntry(node, func(key, value *yaml.Node) error {
		if readers[key.Value] == nil {
			return faultAt(key, "%q is not a field here; there are %s", key.Value, strings.Join(slices.Sorted(maps.Keys(readers)), ", "))
		}
		return readers[key.Value](value)
	})
}

func eachElement(read reader) reader {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.SequenceNode {
			return faultAt(node, "a list is expected here, as in [a, b]")
		}
		for _, element := range node.Content {
			if err := read(resolved(element)); err != nil {
				return err
			}
		}
		return nil
	}
}

// texts reads a list into one that is not nil, even if it is empty.
func texts(into *[]string, noun string, valid func(string) bool) reader {
	return func(node *yaml.Node) error {
		*into = []string{}
		return eachElement(func(element *yaml.Node) error {
			if element.Kind != yaml.ScalarNode || !valid(element.Value) {
				return faultAt(element, "%q is not %s", element.Value, noun)
			}
			*into = append(*into, element.Value)
			return nil
		})(node)
	}
}

func count(into **int) reader {
	return func(node *yaml.Node) error {
		number, err := strconv.Atoi(node.Value)
		if err != nil || number < 0 {
			return faultAt(node, "%q is not a whole number from 0 up", node.Value)
		}
		*into = &number
		return nil
	}
}
