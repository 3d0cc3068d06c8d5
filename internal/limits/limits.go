// Package limits refuses YAML and JSON that would cost far more to read than any real use needs.
// docs/cli.md states the figures.
package limits

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

const (
	// InputBytes bounds the text of all files together.
	InputBytes = 256 << 20
	// DocumentBytes bounds what is parsed in one go.
	DocumentBytes = 32 << 20
	// DocumentValues does too, because each value takes up to 400 bytes while it is read.
	DocumentValues = 1_000_000
	// Depth bounds the nesting of a document, with its aliases expanded.
	Depth = 100
	// AliasBytes bounds what the aliases of all files together expand to.
	AliasBytes = 32 << 20
	// EmbeddedBytes bounds a document that is a value of a Secret or ConfigMap, as Kubernetes does,
	// and what its aliases expand to.
	EmbeddedBytes = 1 << 20
	// KustomizeReads bounds how often one build reads a file, since each level of bases can double that.
	KustomizeReads = 20_000
)

// nodeBytes is what an expanded node counts for, beside its text.
const nodeBytes = 16

var errTooDeep = fmt.Errorf("the document is nested deeper than the limit of %d levels", Depth)

// CheckSize refuses a document before it is parsed.
func CheckSize(text []byte) error {
	switch {
	case len(text) > DocumentBytes:
		return fmt.Errorf("a document is over the limit of %d MiB: split it into several", DocumentBytes>>20)
	case len(text) > DocumentValues && countValues(text) > DocumentValues:
		return fmt.Errorf("a document is over the limit of %d values: split it into several", DocumentValues)
	}
	return nil
}

// countValues estimates from the marks that introduce a value.
func countValues(text []byte) (values int) {
	for i, mark := range text[:len(text)-1] {
		switch mark {
		case ',', '[', '{':
			values++
		case ':', '-', '?':
			// YAML has line breaks beyond ASCII too.
			if next := text[i+1]; next <= ' ' || next > '~' {
				values++
			}
		}
	}
	return values
}

// Expansion counts what the aliases of documents expand to. It is safe for concurrent use.
type Expansion struct {
	// Limit is in bytes.
	Limit int64
	used  atomic.Int64
}

// Check refuses a document that is too deep or expands too far, and says on which line. After it,
// aliases and merge keys can be followed without a guard.
func (e *Expansion) Check(root *yaml.Node) (line int, err error) { return e.check(root, nil, 1) }

// check inspects a node that was reached through alias, unless that is nil.
func (e *Expansion) check(node, alias *yaml.Node, depth int) (int, error) {
	if depth > Depth {
		return node.Line, errTooDeep
	}
	if alias != nil && e.used.Add(int64(nodeBytes+len(node.Value))) > e.Limit {
		return alias.Line, fmt.Errorf("aliases expand to more than the limit of %d MiB", e.Limit>>20)
	}
	if node.Kind == yaml.AliasNode {
		return e.check(node.Alias, cmp.Or(alias, node), depth)
	}
	for _, child := range node.Content {
		if line, err := e.check(child, alias, depth+1); err != nil {
			return line, err
		}
	}
	return 0, nil
}

// CheckEmbedded refuses YAML from a Secret or ConfigMap that is past a limit, or that it cannot
// parse to tell. Its errors quote no input.
func CheckEmbedded(text []byte) error {
	if len(text) > EmbeddedBytes {
		return fmt.Errorf("the document is over the limit of %d MiB", EmbeddedBytes>>20)
	}
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil {
		return errors.New("the document is not valid YAML")
	}
	_, err := (&Expansion{Limit: EmbeddedBytes}).check(&document, nil, 0)
	return err
}

// CheckJSONDepth refuses valid JSON that is nested too deeply.
func CheckJSONDepth(text []byte) error {
	for tokens := jsontext.NewDecoder(bytes.NewBuffer(text)); tokens.StackDepth() <= Depth; {
		if _, err := tokens.ReadToken(); err != nil {
			return nil //nolint:nilerr // It is the end.
		}
	}
	return errTooDeep
}
