package expression

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\w.]+|&&|\|\||[=!^]=|=\^|\S`)

// parser reads the part of Kong's expression language that translation writes.
type parser struct {
	tokens []string
	failed bool
}

// Other controllers write regular expressions as raw strings.
var rawString = regexp.MustCompile(`r#".*?"#`)

// Parse returns the tree of an expression, or nil if it cannot read it.
func Parse(text string) Node {
	text = rawString.ReplaceAllStringFunc(text, func(raw string) string { return strconv.Quote(raw[len(`r#"`) : len(raw)-len(`"#`)]) })
	p := parser{tokens: token.FindAllString(text, -1)}
	if parsed := p.conjunction(); !p.failed && len(p.tokens) == 0 {
		return parsed
	}
	return nil
}

// conjunction is the outer level, because in Kong || binds tighter than &&.
func (p *parser) conjunction() Node {
	parts := And{p.disjunction()}
	for p.accept("&&") {
		parts = append(parts, p.disjunction())
	}
	return parts
}

func (p *parser) disjunction() Node {
	parts := Or{p.term()}
	for p.accept("||") {
		parts = append(parts, p.term())
	}
	return parts
}

func (p *parser) term() Node {
	if p.accept("!") {
		return Not{p.term()}
	}
	if p.accept("(") {
		defer p.expect(")")
		return p.conjunction()
	}
	c := &Predicate{}
	p.field(c)
	c.Operator, c.Operand = Operator(p.next()), p.literal()
	p.failed = p.failed || !slices.Contains([]Operator{Equals, Differs, HasPrefix, HasSuffix, Matches, Exceeds}, c.Operator)
	return c
}

func (p *parser) field(c *Predicate) {
	c.Field = p.next()
	if p.accept("(") {
		c.Lower, c.AnyValue = c.Lower || c.Field == "lower", c.AnyValue || c.Field == "any"
		p.field(c)
		p.expect(")")
	}
}

func (p *parser) literal() string {
	text := p.next()
	if !strings.HasPrefix(text, `"`) {
		return text
	}
	unquoted, err := strconv.Unquote(text)
	p.failed = p.failed || err != nil
	return unquoted
}

func (p *parser) next() (text string) {
	if len(p.tokens) == 0 {
		p.failed = true
		return ""
	}
	text, p.tokens = p.tokens[0], p.tokens[1:]
	return text
}

func (p *parser) accept(text string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == text && p.next() == text
}

func (p *parser) expect(text string) { p.failed = !p.accept(text) || p.failed }
