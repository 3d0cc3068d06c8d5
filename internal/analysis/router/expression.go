package router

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
	// comparisons lists all that have been read.
	comparisons []*comparison
}

// parseExpression returns an expression and the comparisons in it, or nil if it cannot read it.
func parseExpression(text string) (condition, []*comparison) {
	p := parser{tokens: token.FindAllString(text, -1)}
	if parsed := p.conjunction(); !p.failed && len(p.tokens) == 0 {
		return parsed, p.comparisons
	}
	return nil, nil
}

// conjunction is the outer level, because in Kong || binds tighter than &&.
func (p *parser) conjunction() condition {
	parts := allOf{p.disjunction()}
	for p.accept("&&") {
		parts = append(parts, p.disjunction())
	}
	return parts
}

func (p *parser) disjunction() condition {
	parts := oneOf{p.term()}
	for p.accept("||") {
		parts = append(parts, p.term())
	}
	return parts
}

func (p *parser) term() condition {
	if p.accept("!") {
		return not{p.term()}
	}
	if p.accept("(") {
		defer p.expect(")")
		return p.conjunction()
	}
	c := &comparison{}
	p.comparisons = append(p.comparisons, c)
	p.field(c)
	c.operator, c.operand = operator(p.next()), p.literal()
	p.failed = p.failed || !slices.Contains([]operator{equals, differs, prefixed, suffixed, matches, exceeds}, c.operator)
	return c
}

func (p *parser) field(c *comparison) {
	c.field = p.next()
	if p.accept("(") {
		c.lower, c.anyValue = c.lower || c.field == "lower", c.anyValue || c.field == "any"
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
