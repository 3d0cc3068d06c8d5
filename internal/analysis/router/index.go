package router

import (
	"cmp"
	"iter"
	"maps"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/kongrant/kongrant/internal/kongspec/expression"
	"github.com/kongrant/kongrant/internal/lazy"
)

// index finds the rules that may match a request, without trying all that share a host.
type index struct {
	rules map[indexKey][]*rule
	// lengths holds, for a place and a field, the lengths of its rules' fragments.
	lengths map[place]map[string][]int
}

type indexKey struct {
	place
	fragment
}

// place is an exact host, or "" for any, and the start of a path.
type place struct{ host, path string }

// fragment is text that a field contains, in lower case. The zero value asks for nothing.
type fragment struct{ field, text string }

// add files a rule, for each of its hosts and paths, under the fragment that the fewest rules there have.
func (x index) add(r *rule) {
	others := slices.Clip(otherFragments(r.condition))
	for _, host := range orNone(needs(r.condition, expression.Host)) {
		for _, path := range orNone(needs(r.condition, expression.Path)) {
			key, fragments := indexKey{}, others
			if host.Operator == expression.Equals {
				key.host = host.Operand
			} else {
				fragments = append(fragments, fragmentsOf(host)...)
			}
			if key.path = startOf(path); path.Operator == expression.Matches {
				fragments = append(fragments, fragmentsOf(path)...)
			}
			if len(fragments) > 0 {
				key.fragment = slices.MinFunc(fragments, func(a, b fragment) int {
					return cmp.Compare(len(x.rules[indexKey{key.place, a}]), len(x.rules[indexKey{key.place, b}]))
				})
			}
			x.rules[key] = append(x.rules[key], r)
			if lengths := lazy.Map(x.lengths, key.place); !slices.Contains(lengths[key.field], len(key.text)) {
				lengths[key.field] = append(lengths[key.field], len(key.text))
			}
		}
	}
}

// candidates may yield a rule more than once.
func (x index) candidates(request Request) iter.Seq[[]*rule] {
	return func(yield func([]*rule) bool) {
		// The request has few fields, whereas the rules of one place may each ask for another header.
		fields := slices.AppendSeq([]string{"", expression.Host, expression.Path}, maps.Keys(request.headers))
		for name := range request.Query {
			fields = append(fields, expression.QueryPrefix+name)
		}
		for _, host := range []string{request.Host, ""} {
			for end := range len(request.Path) + 1 {
				at := place{host, request.Path[:end]}
				lengths := x.lengths[at]
				for _, field := range fields {
					for _, found := range request.fragments(field, lengths[field]) {
						if !yield(x.rules[indexKey{at, found}]) {
							return
						}
					}
				}
			}
		}
	}
}

func (r Request) fragments(field string, lengths []int) (all []fragment) {
	for _, length := range lengths {
		if field == "" {
			return []fragment{{}}
		}
		for _, value := range r.values(field) {
			value = strings.ToLower(value)
			for start := range len(value) - length + 1 {
				all = append(all, fragment{field, value[start : start+length]})
			}
		}
	}
	return slices.Compact(all)
}

// orNone stands in an empty predicate, which asks for no host and no path.
func orNone(predicates []*expression.Predicate) []*expression.Predicate {
	if predicates == nil {
		return []*expression.Predicate{{Operator: expression.Equals}}
	}
	return predicates
}

// otherFragments returns what every matching request has in its headers and query.
func otherFragments(node expression.Node) (all []fragment) {
	switch node := node.(type) {
	case expression.And:
		for _, part := range node {
			all = append(all, otherFragments(part)...)
		}
	case expression.Or:
		for i, part := range node {
			if own := otherFragments(part); i == 0 {
				all = own
			} else {
				all = slices.DeleteFunc(all, func(f fragment) bool { return !slices.Contains(own, f) })
			}
		}
	case *expression.Predicate:
		if strings.HasPrefix(node.Field, expression.HeaderPrefix) || strings.HasPrefix(node.Field, expression.QueryPrefix) {
			return append(fragmentsOf(node), fragment{field: node.Field})
		}
	}
	return all
}

// fragmentsOf returns what every value that passes a predicate contains.
func fragmentsOf(p *expression.Predicate) (all []fragment) {
	switch p.Operator {
	case expression.Equals, expression.HasPrefix, expression.HasSuffix:
		return []fragment{{p.Field, strings.ToLower(p.Operand)}}
	case expression.Matches:
		if pattern, err := syntax.Parse(p.Operand, syntax.Perl); err == nil {
			for _, text := range literalsOf(pattern) {
				all = append(all, fragment{p.Field, strings.ToLower(text)})
			}
		}
	}
	return all
}

func literalsOf(pattern *syntax.Regexp) (all []string) {
	switch pattern.Op {
	case syntax.OpLiteral:
		return []string{string(pattern.Rune)}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range pattern.Sub {
			all = append(all, literalsOf(part)...)
		}
	}
	return all
}
