package router

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
	"github.com/kongrant/kongrant/internal/lazy"
)

// conditionOf returns what a route with an expression asks of a request, or nil if that cannot be read.
func conditionOf(route *kongstate.Route) expression.Node {
	if route.Condition != nil {
		return route.Condition
	}
	return expression.Parse(*route.Expression)
}

func (r *Router) holds(node expression.Node, request Request) bool {
	switch node := node.(type) {
	case expression.And:
		return !slices.ContainsFunc(node, func(part expression.Node) bool { return !r.holds(part, request) })
	case expression.Or:
		return slices.ContainsFunc(node, func(part expression.Node) bool { return r.holds(part, request) })
	case expression.Not:
		return !r.holds(node.Part, request)
	case *expression.Predicate:
		values := request.values(node.Field)
		test := func(value string) bool { return r.passes(node, value) }
		if node.AnyValue {
			return slices.ContainsFunc(values, test)
		}
		return len(values) > 0 && lo.EveryBy(values, test)
	}
	return false
}

func (r *Router) passes(p *expression.Predicate, value string) bool {
	if p.Lower {
		value = strings.ToLower(value)
	}
	if p.Operator != expression.Matches {
		return compares(p, value)
	}
	pattern := lazy.Get(r.patterns, p.Operand, func() *regexp.Regexp {
		compiled, _ := regexp.Compile(p.Operand) // Only a PCRE pattern fails, and then matches nothing here.
		return compiled
	})
	return pattern != nil && pattern.MatchString(value)
}

// compares is for a predicate that is no regular expression.
func compares(p *expression.Predicate, value string) bool {
	switch p.Operator {
	case expression.Differs:
		return value != p.Operand
	case expression.HasPrefix:
		return strings.HasPrefix(value, p.Operand)
	case expression.HasSuffix:
		return strings.HasSuffix(value, p.Operand)
	case expression.Exceeds:
		number, _ := strconv.Atoi(value)
		limit, _ := strconv.Atoi(p.Operand)
		return number > limit
	}
	return value == p.Operand
}

// needs returns predicates on a field, of which every matching request passes at least one, or nil.
func needs(node expression.Node, field string) (all []*expression.Predicate) {
	switch node := node.(type) {
	case expression.And:
		for _, part := range node {
			if needed := needs(part, field); needed != nil {
				return needed
			}
		}
	case expression.Or:
		for _, part := range node {
			needed := needs(part, field)
			if needed == nil {
				return nil
			}
			all = append(all, needed...)
		}
	case *expression.Predicate:
		if node.Field == field && node.Operator != expression.Differs && !node.Lower {
			return []*expression.Predicate{node}
		}
	}
	return all
}

// startOf returns text with which every value that passes starts.
func startOf(p *expression.Predicate) string {
	if p.Operator == expression.Equals || p.Operator == expression.HasPrefix {
		return p.Operand
	}
	// Kong anchors only the first of several alternatives.
	pattern, anchored := strings.CutPrefix(p.Operand, "^")
	if p.Operator != expression.Matches || !anchored || kongspec.HasTopLevelAlternative(pattern) {
		return ""
	}
	return kongspec.RegexStart(pattern)
}
