// Package expression is the syntax tree of Kong's route expressions. Translation builds a tree and prints it
// for Kong, and analysis reads the same tree. Only text that comes from a running Kong is parsed.
package expression

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// Node is a condition on a request: an And, an Or, a Not or a *Predicate.
type Node interface{ write(*strings.Builder) }

type (
	// And holds if all its parts do.
	And []Node
	// Or holds if one of its parts does.
	Or []Node
	// Not holds if its part does not.
	Not struct{ Part Node }
)

// Predicate tests one field. Each of the field's values must pass, or with AnyValue one of them.
type Predicate struct {
	Field    string
	Operator Operator
	Operand  string
	// Lower puts the field's values in lower case first.
	Lower, AnyValue bool
}

// Operator compares a field with an operand.
type Operator string

// The operators.
const (
	Equals    Operator = "=="
	Differs   Operator = "!="
	HasPrefix Operator = "^="
	HasSuffix Operator = "=^"
	Matches   Operator = "~"
	Exceeds   Operator = ">"
)

// The fields of a request.
const (
	Host         = "http.host"
	Path         = "http.path"
	Method       = "http.method"
	Protocol     = "net.protocol"
	Port         = "net.dst.port"
	SNI          = "tls.sni"
	HeaderPrefix = "http.headers."
	QueryPrefix  = "http.queries."
)

// Header returns the field of a header.
func Header(name string) string {
	return HeaderPrefix + strings.ReplaceAll(strings.ToLower(name), "-", "_")
}

// Compare returns a plain predicate.
func Compare(field string, operator Operator, operand string) *Predicate {
	return &Predicate{Field: field, Operator: operator, Operand: operand}
}

// AndOneOf also asks for one of the values, if there are any.
func AndOneOf[T any](all And, values []T, test func(T) Node) And {
	switch len(values) {
	case 0:
		return all
	case 1:
		return append(all, test(values[0]))
	}
	alternatives := make(Or, len(values))
	for i, value := range values {
		alternatives[i] = test(value)
	}
	return append(all, alternatives)
}

// Predicates yields every predicate of a tree, and whether it is under a Not.
func Predicates(root Node) iter.Seq2[*Predicate, bool] {
	return func(yield func(*Predicate, bool) bool) { walk(root, false, yield) }
}

func walk(node Node, negated bool, yield func(*Predicate, bool) bool) bool {
	var parts []Node
	switch node := node.(type) {
	case *Predicate:
		return yield(node, negated)
	case Not:
		return walk(node.Part, true, yield)
	case And:
		parts = node
	case Or:
		parts = node
	}
	return !slices.ContainsFunc(parts, func(part Node) bool { return !walk(part, negated, yield) })
}

// String returns the text for a route's expression field.
func (n And) String() string {
	var text strings.Builder
	text.Grow(128)
	join(&text, n, " && ")
	return text.String()
}

func join(text *strings.Builder, parts []Node, separator string) {
	for i, part := range parts {
		if i > 0 {
			text.WriteString(separator)
		}
		part.write(text)
	}
}

func group(text *strings.Builder, parts []Node, separator string) {
	text.WriteByte('(')
	join(text, parts, separator)
	text.WriteByte(')')
}

func (n And) write(text *strings.Builder) { group(text, n, " && ") }
func (n Or) write(text *strings.Builder)  { group(text, n, " || ") }

func (n Not) write(text *strings.Builder) {
	text.WriteByte('!')
	if all, isAnd := n.Part.(And); isAnd {
		all.write(text)
	} else {
		And{n.Part}.write(text)
	}
}

// oldPortField is text that Kong replaces in an expression, even inside a string.
const oldPortField = "net.port"

var stringEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (p *Predicate) write(text *strings.Builder) {
	field, operator, operand := p.Field, p.Operator, p.Operand
	if p.Lower {
		field = "lower(" + field + ")"
	}
	if p.AnyValue {
		field = "any(" + field + ")"
	}
	if (operator == Equals || operator == HasPrefix) && strings.Contains(operand, oldPortField) {
		if operand = "^" + regexp.QuoteMeta(operand); operator == Equals {
			operand += "$"
		}
		operator = Matches
	}
	quote := `"`
	if p.Field == Port {
		quote = ""
	}
	for _, part := range [...]string{field, " ", string(operator), " ", quote, stringEscapes.Replace(operand), quote} {
		text.WriteString(part)
	}
}
