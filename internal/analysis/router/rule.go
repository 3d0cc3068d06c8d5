package router

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
)

// rule is a route, or the part of one whose paths share a priority.
type rule struct {
	condition expression.Node
	route     *kongstate.Route
	priority  uint64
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
	var common expression.And
	// Only this router looks at protocols, and it leaves https alone so that it can redirect.
	if protocols := lo.FromSlicePtr(route.Protocols); flavor == kongspec.Expressions && !slices.Equal(protocols, []string{"https"}) {
		common = expression.AndOneOf(common, protocols, func(protocol string) expression.Node {
			return expression.Compare(expression.Protocol, expression.Equals, strings.Replace(protocol, "grpc", "http", 1))
		})
	}
	if route.Expression != nil {
		condition := conditionOf(route)
		if condition == nil {
			return nil
		}
		return []*rule{{condition: append(common, condition), route: route, priority: expressionPriority | lo.FromPtr(route.Priority)}}
	}
	common = slices.Clip(append(common, criteriaOf(&route.Route, flavor)...))
	groups := lo.PartitionBy(lo.FromSlicePtr(route.Paths), pathGroup)
	if len(groups) == 0 {
		groups = [][]string{nil}
	}
	rules := make([]*rule, len(groups))
	for i, paths := range groups {
		priority := kongspec.WeightsOf(&route.Route, lo.FirstOrEmpty(paths)).Priority(flavor)
		rules[i] = &rule{condition: expression.AndOneOf(common, paths, pathCondition), route: route, priority: priority}
		if len(groups) > 1 {
			rules[i].part = i + 1
		}
	}
	return rules
}

// pathGroup is equal for paths that Kong keeps in one part of a route.
func pathGroup(path string) int {
	if strings.HasPrefix(path, "~") {
		return 0
	}
	return len(path)
}

// criteriaOf returns what a route asks for besides its paths.
func criteriaOf(route *kong.Route, flavor kongspec.RouterFlavor) (criteria expression.And) {
	criteria = expression.AndOneOf(criteria, route.Hosts, expression.OfHost)
	criteria = expression.AndOneOf(criteria, route.Methods, expression.OfMethod)
	for name, values := range route.Headers {
		criteria = expression.AndHeader(criteria, name, values, flavor)
	}
	return expression.AndSNIs(criteria, route.SNIs)
}

// Paths for the traditional router may end in a comment, which Go cannot read.
var lastComment = regexp.MustCompile(`\(\?#\w*\)$`)

func pathCondition(path string) expression.Node {
	if strings.HasPrefix(path, "~") && strings.HasSuffix(path, ")") {
		path = lastComment.ReplaceAllString(path, "")
	}
	return expression.OfPath(path)
}

// Erratic reports whether a route's priority overflows. Such routes come before all others, in an
// order that depends on whether LuaJIT has compiled Kong's code yet.
func Erratic(route *kongstate.Route) bool { return kongspec.CriteriaOf(&route.Route).Overflows() }
