package router

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// rule is a route, or the part of one whose paths share a priority.
type rule struct {
	condition
	route    *kongstate.Route
	priority uint64
	// part counts from 1 if the route was split.
	part int
}

// Kong derives the ids of a split route's parts in this namespace.
var partIDs = uuid.MustParse("7f145bf9-0dce-4f91-98eb-debbce4b9f6b")

func (r *rule) id() string {
	if r.part == 0 {
		return *r.route.ID
	}
	return uuid.NewSHA1(partIDs, []byte(*r.route.ID+"#"+strconv.Itoa(r.part))).String()
}

// compare orders rules as Kong tries them: by priority, then by id, the highest first.
func compare(a, b *rule) int {
	if a.priority != b.priority {
		return cmp.Compare(b.priority, a.priority)
	}
	return cmp.Compare(b.id(), a.id())
}

// rulesOf returns nil for an expression that cannot be read.
func rulesOf(route *kongstate.Route, flavor kongspec.RouterFlavor) []*rule {
	var common allOf
	// Only this router looks at protocols, and it leaves https alone so that it can redirect.
	if protocols := lo.FromSlicePtr(route.Protocols); flavor == kongspec.Expressions && !slices.Equal(protocols, []string{"https"}) {
		common = common.andOneOf(protocols, func(protocol string) condition {
			return &comparison{field: protocolField, operator: equals, operand: strings.Replace(protocol, "grpc", "http", 1)}
		})
	}
	if route.Expression != nil {
		parsed, _ := parseExpression(*route.Expression)
		if parsed == nil {
			return nil
		}
		return []*rule{{condition: append(common, parsed), route: route, priority: expressionPriority | lo.FromPtr(route.Priority)}}
	}

	common = slices.Clip(append(common, criteriaOf(route)...))
	groups := lo.PartitionBy(lo.FromSlicePtr(route.Paths), pathGroup)
	if len(groups) == 0 {
		groups = [][]string{nil}
	}
	return lo.Map(groups, func(paths []string, i int) *rule {
		return &rule{common.andOneOf(paths, pathCondition), route, kongspec.WeightsOf(&route.Route, lo.FirstOrEmpty(paths)).Priority(flavor), lo.Ternary(len(groups) > 1, i+1, 0)}
	})
}

// pathGroup is equal for paths that Kong keeps in one part of a route.
func pathGroup(path string) int {
	if isRegex(path) {
		return 0
	}
	return len(path)
}

// andOneOf asks for one of the values, if there are any.
func (c allOf) andOneOf(values []string, test func(string) condition) allOf {
	if len(values) == 0 {
		return c
	}
	return append(c, oneOf(lo.Map(values, func(value string, _ int) condition { return test(value) })))
}

// criteriaOf returns what a route asks for besides its paths.
func criteriaOf(route *kongstate.Route) (criteria allOf) {
	criteria = criteria.andOneOf(lo.FromSlicePtr(route.Hosts), func(host string) condition {
		if name, port, hasPort := strings.Cut(host, ":"); hasPort {
			return allOf{nameCondition(hostField, name), &comparison{field: portField, operator: equals, operand: port}}
		}
		return nameCondition(hostField, host)
	}).andOneOf(lo.FromSlicePtr(route.Methods), func(method string) condition {
		return &comparison{field: methodField, operator: equals, operand: method}
	}).andOneOf(lo.FromSlicePtr(route.SNIs), func(name string) condition {
		return oneOf{&comparison{field: protocolField, operator: differs, operand: "https"}, nameCondition(sniField, name)}
	})
	for name, values := range route.Headers {
		criteria = criteria.andOneOf(values, func(value string) condition {
			operand, isPattern := strings.CutPrefix(strings.ToLower(value), "~*")
			return &comparison{field: headerField(name), operator: lo.Ternary(isPattern, matches, equals), operand: operand, lower: true, anyValue: true}
		})
	}
	return criteria
}

func nameCondition(field, name string) condition {
	if rest, found := strings.CutPrefix(name, "*"); found {
		return &comparison{field: field, operator: suffixed, operand: rest}
	}
	rest, found := strings.CutSuffix(name, "*")
	return &comparison{field: field, operator: lo.Ternary(found, prefixed, equals), operand: rest}
}

func isRegex(path string) bool { return strings.HasPrefix(path, "~") }

// Paths for the traditional router may end in a comment, which Go cannot read.
var lastComment = regexp.MustCompile(`\(\?#\w*\)$`)

func pathCondition(path string) condition {
	if isRegex(path) {
		return &comparison{field: pathField, operator: matches, operand: "^" + lastComment.ReplaceAllString(path[1:], "")}
	}
	return &comparison{field: pathField, operator: prefixed, operand: path}
}

// Erratic reports whether a route's priority overflows. Such routes come before all others, in an
// order that depends on whether LuaJIT has compiled Kong's code yet.
func Erratic(route *kongstate.Route) bool { return kongspec.CriteriaOf(&route.Route).Overflows() }
