package manifest

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"
)

// This file gives YAML nodes the meaning that they have for kubectl, which reads YAML 1.1.

// shape is the JSON type of a node, in the words of a message.
type shape string

const (
	null    shape = "null"
	boolean shape = "true or false"
	number  shape = "a number"
	str     shape = "a string"
	list    shape = "a list"
	mapping shape = "a mapping"
	// invalid is a scalar that has no JSON form, such as .inf.
	invalid shape = "a value that JSON cannot hold"
)

var decimal = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// resolve returns a node's shape and, for a scalar, its text: a string's content, else its JSON.
func resolve(node *yaml.Node) (shape, string) {
	switch node = target(node); {
	case node.Kind == yaml.MappingNode:
		return mapping, ""
	case node.Kind == yaml.SequenceNode:
		return list, ""
	case node.Style&yaml.TaggedStyle != 0:
		return resolveTagged(node)
	case node.Style != 0:
		return str, node.Value
	}
	return resolvePlain(node.Value)
}

func resolveTagged(node *yaml.Node) (shape, string) {
	if node.Tag == "!!binary" {
		decoded, err := base64.StdEncoding.DecodeString(node.Value)
		if err != nil {
			return invalid, ""
		}
		return str, string([]rune(string(decoded)))
	}
	want, typed := map[string]shape{"!!null": null, "!!bool": boolean, "!!int": number, "!!float": number}[node.Tag]
	if !typed {
		return str, node.Value
	}
	if got, text := resolvePlain(node.Value); got == want {
		return got, text
	}
	return invalid, ""
}

func resolvePlain(text string) (shape, string) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return null, "null"
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return boolean, "true"
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return boolean, "false"
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return invalid, text
	}
	// Addresses and versions are common, and their second dot settles it.
	if strings.IndexByte("+-.0123456789", text[0]) < 0 || strings.Count(text, ".") > 1 {
		return str, text
	}
	digits := text
	if text[0] != '.' {
		digits = strings.ReplaceAll(text, "_", "")
	}
	if whole, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return number, strconv.FormatInt(whole, 10)
	}
	if whole, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return number, strconv.FormatUint(whole, 10)
	}
	if fraction, err := strconv.ParseFloat(digits, 64); err == nil && decimal.MatchString(digits) {
		return number, jsontext.Float(fraction).String()
	}
	return str, text
}

// member is one key of a mapping, with its value.
type member struct {
	name       string
	key, value *yaml.Node
	// repeated is set if the mapping spells the key out more than once.
	repeated bool
	merged   bool
}

// members appends a mapping's members to buffer, each name once. As for kubectl, the later of two
// wins, even if it comes from a merge key.
func members(buffer []member, node *yaml.Node) []member {
	start := len(buffer)
	buffer = appendPairs(buffer, target(node), false)
	all := buffer[start:]
	// Most mappings are so small that a search beats an index.
	var index map[string]int
	if len(all) > 16 {
		index = make(map[string]int, len(all))
	}
	unique := all[:0]
	for _, m := range all {
		i, found := index[m.name]
		if index == nil {
			i = slices.IndexFunc(unique, func(other member) bool { return other.name == m.name })
			found = i >= 0
		} else if !found {
			index[m.name] = len(unique)
		}
		if found {
			m.repeated = unique[i].repeated || !m.merged && !unique[i].merged
			unique[i] = m
		} else {
			unique = append(unique, m)
		}
	}
	return buffer[:start+len(unique)]
}

func appendPairs(pairs []member, node *yaml.Node, merged bool) []member {
	if node.Kind != yaml.MappingNode {
		return pairs
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if isMerge(key) {
			for _, source := range slices.Backward(mergeSources(value)) {
				pairs = appendPairs(pairs, target(source), true)
			}
			continue
		}
		_, name := resolve(key)
		pairs = append(pairs, member{name: name, key: key, value: value, merged: merged})
	}
	return pairs
}

func isMerge(key *yaml.Node) bool {
	return key.Value == "<<" && key.Kind == yaml.ScalarNode && (key.Style == 0 || key.Tag == "!!merge")
}

func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// named returns the member of that name. Its value is nil if there is none.
func named(all []member, name string) member {
	found, _ := lo.Find(all, func(m member) bool { return m.name == name })
	return found
}

// text returns the member's value if that is a string.
func (m member) text() string {
	if m.value != nil {
		if got, text := resolve(m.value); got == str {
			return text
		}
	}
	return ""
}

// items returns the member's value if that is a list.
func (m member) items() []*yaml.Node {
	if m.value == nil || target(m.value).Kind != yaml.SequenceNode {
		return nil
	}
	return target(m.value).Content
}
