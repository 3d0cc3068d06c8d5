package router

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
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
		_, comparisons := parseExpression(*route.Expression)
		lo.ForEach(comparisons, func(c *comparison, _ int) { o.add(c) })
	}
	text := strings.TrimSpace(list(o.methods) + " " + lo.CoalesceOrEmpty(list(o.hosts), "*") + list(plainPaths(o.paths)))
	if slices.Sort(o.others); len(o.others) > 0 {
		text += " with " + strings.Join(slices.Compact(o.others), ", ")
	}
	return text
}

func (o *outline) add(c *comparison) {
	switch {
	case c.field == methodField:
		o.methods = append(o.methods, c.operand)
	case c.field == hostField:
		o.hosts = append(o.hosts, lo.Ternary(c.operator == suffixed, "*", "")+c.operand+lo.Ternary(c.operator == prefixed, "*", ""))
	case c.field == pathField && c.operator == equals:
		o.paths = append(o.paths, exactPath(c.operand))
	case c.field == pathField:
		o.paths = append(o.paths, lo.Ternary(c.operator == matches, "~"+strings.TrimPrefix(c.operand, "^"), c.operand))
	case strings.HasPrefix(c.field, headerPrefix):
		o.others = append(o.others, "header "+strings.ReplaceAll(c.field[len(headerPrefix):], "_", "-"))
	case strings.HasPrefix(c.field, queryPrefix):
		o.others = append(o.others, "query "+c.field[len(queryPrefix):])
	}
}

func list(values []string) string {
	return lo.Ternary(len(values) > 1, "{"+strings.Join(values, ",")+"}", lo.FirstOrEmpty(values))
}

func exactPath(path string) string { return "~" + regexp.QuoteMeta(path) + "$" }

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
