package router

import (
	"cmp"
	"iter"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/kongrant/kongrant/internal/kongspec/expression"
)

// index finds the rules that may match a request, without trying all that share a host.
type index struct {
	rules map[indexKey][]*rule
	// lengths holds, for a place, the field and the length of each of its rules' fragments.
	lengths map[place][]fragmentLength
}

type indexKey struct {
	place
	fragment
}

// place is an exact host, or "" for any, and the start of a path.
type place struct{ host, path string }

// fragment is text that a field contains, in lower case. The zero value asks for nothing.
type fragment struct{ field, text string }

type fragmentLength struct {
	field  string
	length int
}

func newIndex() index { return index{map[indexKey][]*rule{}, map[place][]fragmentLength{}} }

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
			if length := (fragmentLength{key.field, len(key.text)}); !slices.Contains(x.lengths[key.place], length) {
				x.lengths[key.place] = append(x.lengths[key.place], length)
			}
		}
	}
}

// candidates may yield a rule more than once.
func (x index) candidates(request Request) iter.Seq[[]*rule] {
	return func(yield func([]*rule) bool) {
		for _, host := range []string{request.Host, ""} {
			for end := range len(request.Path) + 1 {
				at := place{host, request.Path[:end]}
				for _, wanted := range x.lengths[at] {
					for _, found := range request.fragments(wanted) {
						if !yield(x.rules[indexKey{at, found}]) {
							return
						}
					}
				}
			}
		}
	}
}

func (r Request) fragments(wanted fragmentLength) (all []fragment) {
	if wanted.field == "" {
		return []fragment{{}}
	}
	for _, value := range r.values(wanted.field) {
		value = strings.ToLower(value)
		for start := range len(value) - wanted.length + 1 {
			all = append(all, fragment{wanted.field, value[start : start+wanted.length]})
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
