package router

import (
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
)

// outline is what a route matches, with hosts and paths written as in Kong's route fields.
type outline struct {
	methods, hosts, paths []string
	// others names headers and query parameters. Their values may be shared secrets.
	others []string
}

// Summary says for people what a route matches, as in "POST shop.test/orders with header x-env".
func Summary(route *kongstate.Route) string {
	if route.IsStream() {
		parts := []string{list(lo.FromSlicePtr(route.Protocols)), list(lo.FromSlicePtr(route.SNIs))}
		for _, destination := range route.Destinations {
			parts = append(parts, "port "+strconv.Itoa(lo.FromPtr(destination.Port)))
		}
		return strings.Join(lo.Compact(parts), " ")
	}
	o := outline{methods: lo.FromSlicePtr(route.Methods), hosts: lo.FromSlicePtr(route.Hosts), paths: lo.FromSlicePtr(route.Paths)}
	for name := range route.Headers {
		o.others = append(o.others, "header "+name)
	}
	if route.Expression != nil {
		for predicate, negated := range expression.Predicates(conditionOf(route)) {
			if !negated {
				o.add(predicate)
			}
		}
	}
	text := strings.TrimSpace(list(o.methods) + " " + lo.CoalesceOrEmpty(list(o.hosts), "*") + list(plainPaths(o.paths)))
	if slices.Sort(o.others); len(o.others) > 0 {
		text += " with " + strings.Join(slices.Compact(o.others), ", ")
	}
	return text
}

func (o *outline) add(c *expression.Predicate) {
	switch {
	case c.Field == expression.Method:
		o.methods = append(o.methods, c.Operand)
	case c.Field == expression.Host && c.Operator == expression.HasPrefix:
		o.hosts = append(o.hosts, c.Operand+"*")
	case c.Field == expression.Host:
		o.hosts = append(o.hosts, sampleHost(c))
	case c.Field == expression.Path && c.Operator == expression.Equals:
		o.paths = append(o.paths, exactPath(c.Operand))
	case c.Field == expression.Path && c.Operator == expression.Matches:
		o.paths = append(o.paths, "~"+strings.TrimPrefix(c.Operand, "^"))
	case c.Field == expression.Path:
		o.paths = append(o.paths, c.Operand)
	case strings.HasPrefix(c.Field, expression.HeaderPrefix):
		o.others = append(o.others, "header "+strings.ReplaceAll(c.Field[len(expression.HeaderPrefix):], "_", "-"))
	case strings.HasPrefix(c.Field, expression.QueryPrefix):
		o.others = append(o.others, "query "+c.Field[len(expression.QueryPrefix):])
	}
}

func list(values []string) string {
	if len(values) > 1 {
		return "{" + strings.Join(values, ",") + "}"
	}
	return lo.FirstOrEmpty(values)
}

func exactPath(path string) string { return kongstate.ExactForm(path).Text }

// plainPaths writes the two Kong paths of a prefix, /a/ and ~/a$, as /a.
func plainPaths(paths []string) []string {
	present, folded := lo.Keyify(paths), map[string]string{}
	for _, path := range paths {
		if base, isFolder := strings.CutSuffix(path, "/"); isFolder && lo.HasKey(present, exactPath(base)) {
			folded[path], folded[exactPath(base)] = base, base
		}
	}
	return lo.Uniq(lo.Map(paths, func(path string, _ int) string { return lo.ValueOr(folded, path, path) }))
}
