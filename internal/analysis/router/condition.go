package router

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// condition is what a route asks of a request.
type condition interface {
	holds(Request) bool
	// needs returns comparisons of a field, of which every matching request passes at least one, or nil.
	needs(field string) []*comparison
}

type (
	allOf []condition
	oneOf []condition
)

func (c allOf) holds(r Request) bool {
	return lo.EveryBy(c, func(part condition) bool { return part.holds(r) })
}

func (c oneOf) holds(r Request) bool {
	return slices.ContainsFunc(c, func(part condition) bool { return part.holds(r) })
}

func (c allOf) needs(field string) []*comparison {
	for _, part := range c {
		if needed := part.needs(field); needed != nil {
			return needed
		}
	}
	return nil
}

func (c oneOf) needs(field string) (all []*comparison) {
	for _, part := range c {
		needed := part.needs(field)
		if needed == nil {
			return nil
		}
		all = append(all, needed...)
	}
	return all
}

type not struct{ condition }

func (c not) holds(r Request) bool       { return !c.condition.holds(r) }
func (c not) needs(string) []*comparison { return nil }

type operator string

const (
	equals   operator = "=="
	differs  operator = "!="
	prefixed operator = "^="
	suffixed operator = "=^"
	matches  operator = "~"
	exceeds  operator = ">"
)

// comparison tests one field. Each of the field's values must pass, or with anyValue one of them.
type comparison struct {
	field           string
	operator        operator
	operand         string
	lower, anyValue bool
	// pattern is compiled on first use, since most routes are never tried.
	pattern *regexp.Regexp
}

func (c *comparison) holds(r Request) bool {
	values := r.values(c.field)
	if c.anyValue {
		return slices.ContainsFunc(values, c.passes)
	}
	return len(values) > 0 && lo.EveryBy(values, c.passes)
}

func (c *comparison) passes(value string) bool {
	if c.lower {
		value = strings.ToLower(value)
	}
	switch c.operator {
	case equals:
		return value == c.operand
	case differs:
		return value != c.operand
	case prefixed:
		return strings.HasPrefix(value, c.operand)
	case suffixed:
		return strings.HasSuffix(value, c.operand)
	case exceeds:
		number, _ := strconv.Atoi(value)
		limit, _ := strconv.Atoi(c.operand)
		return number > limit
	default:
		if c.pattern == nil {
			c.pattern, _ = regexp.Compile(c.operand) // Only a PCRE pattern fails, and then matches nothing here.
		}
		return c.pattern != nil && c.pattern.MatchString(value)
	}
}

func (c *comparison) needs(field string) []*comparison {
	if c.field != field || c.operator == differs || c.lower {
		return nil
	}
	return []*comparison{c}
}

// start returns text with which every value that passes starts.
func (c *comparison) start() string {
	if c.operator == equals || c.operator == prefixed {
		return c.operand
	}
	literal, anchored := strings.CutPrefix(c.operand, "^")
	if c.operator != matches || !anchored || strings.Contains(literal, "|") {
		return ""
	}
	end := strings.IndexAny(literal, `\.+*?()[{^$`)
	if end < 0 {
		return literal
	}
	if strings.IndexByte("*?{", literal[end]) >= 0 {
		end = max(end-1, 0)
	}
	return strings.ToValidUTF8(literal[:end], "")
}
