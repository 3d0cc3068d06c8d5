package router

import (
	"maps"
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
)

const (
	// anyHost stands for the hosts that no route names.
	anyHost = "any.invalid"
	// These bound the requests that are made for the overlaps of one route.
	maxOverlaps, maxSharedHosts, maxSharedPaths = 16, 4, 24
)

// values holds, by field, what a request may have to match a route or to miss it narrowly.
type values map[string][]string

// Probes returns requests that tell routers apart which hold some of the routes each: over HTTP and HTTPS,
// those at the edges of each route's match, and those that two routes compete for.
func Probes(routes []*kongstate.Route, flavor kongspec.RouterFlavor) (probes []Request) {
	type claimed struct {
		Claim
		route *kongstate.Route
	}
	var claims []*claimed
	valuesOf, seen := make(map[*kongstate.Route]values, len(routes)), map[string]bool{}
	for _, route := range routes {
		fresh := lo.Reject(Claims(route, flavor), func(claim Claim, _ int) bool { return seen[claim.Match] })
		if route.IsStream() || len(fresh) == 0 {
			continue
		}
		valuesOf[route] = valuesFor(rulesOf(route, flavor))
		probes = append(probes, valuesOf[route].requests()...)
		for _, claim := range fresh {
			claims, seen[claim.Match] = append(claims, &claimed{claim, route}), true
		}
	}
	index, met := NewClaimIndex(claims, func(c *claimed) *Claim { return &c.Claim }), map[[2]*kongstate.Route]bool{}
	for _, own := range claims {
		overlaps := 0
		index.Any(&own.Claim, func(other *claimed) bool {
			if pair := [2]*kongstate.Route{own.route, other.route}; own.route != other.route && !met[pair] {
				met[pair] = true
				probes = append(probes, valuesOf[own.route].narrowedBy(valuesOf[other.route]).requests()...)
			}
			overlaps++
			return overlaps >= maxOverlaps
		})
	}
	return probes
}

func valuesFor(rules []*rule) values {
	v := values{}
	for _, rule := range rules {
		for p, negated := range expression.Predicates(rule.condition) {
			// The hosts that a route excludes are worth asking for too.
			if (p.Field == expression.Host || !negated && p.Operator != expression.Differs) && p.Operator != expression.Exceeds && p.Field != expression.Protocol {
				v[p.Field] = append(v[p.Field], examples(p)...)
			}
		}
	}
	// A request's server name is its host.
	v[expression.Host] = lo.CoalesceSliceOrEmpty(append(v[expression.Host], v[expression.SNI]...), []string{anyHost})
	v[expression.Path] = lo.CoalesceSliceOrEmpty(v[expression.Path], []string{"/", "/x"})
	delete(v, expression.SNI)
	return lo.MapValues(v, func(texts []string, _ string) []string { return lo.Uniq(texts) })
}

// narrowedBy keeps the paths, and takes all else from another route too. It is nil if that adds nothing.
func (v values) narrowedBy(other values) values {
	if len(other) == 2 && slices.Equal(v[expression.Host], other[expression.Host]) {
		return nil
	}
	both := lo.MapValues(lo.Assign(other, v), func(texts []string, _ string) []string { return lo.Slice(texts, 0, 1) })
	both[expression.Host] = lo.Union(lo.Slice(v[expression.Host], 0, maxSharedHosts), lo.Slice(other[expression.Host], 0, maxSharedHosts))
	both[expression.Path] = lo.Slice(v[expression.Path], 0, maxSharedPaths)
	return both
}

// requests has every host with every path. Of the other fields, one at a time leaves its first value.
func (v values) requests() (requests []Request) {
	first := lo.MapValues(lo.OmitByKeys(v, []string{expression.Host, expression.Path}), func(texts []string, _ string) string { return lo.FirstOrEmpty(texts) })
	variants := []map[string]string{first}
	for _, field := range slices.Sorted(maps.Keys(first)) {
		for _, text := range lo.Drop(v[field], 1) {
			variants = append(variants, lo.Assign(first, map[string]string{field: text}))
		}
	}
	for _, variant := range variants {
		request := Request{Method: lo.ValueOr(variant, expression.Method, "GET"), Query: url.Values{}, headers: map[string][]string{}}
		for field, text := range variant {
			if name, isQuery := strings.CutPrefix(field, expression.QueryPrefix); isQuery {
				request.Query.Set(name, text)
			} else if strings.HasPrefix(field, expression.HeaderPrefix) {
				request.headers[field] = []string{text}
			}
		}
		for _, request.Host = range v[expression.Host] {
			for _, request.Path = range v[expression.Path] {
				for _, request.Scheme = range []string{"https", "http"} {
					request.Port = lo.ValueOr(variant, expression.Port, defaultPorts[request.Scheme])
					requests = append(requests, request)
				}
			}
		}
	}
	return requests
}

// examples returns values that pass a predicate, and for a path some beside them.
func examples(p *expression.Predicate) []string {
	texts := []string{p.Operand}
	switch {
	case p.Operator == expression.Matches:
		tree, err := syntax.Parse(p.Operand, syntax.Perl)
		if err != nil {
			return []string{startOf(p)}
		}
		texts = []string{textMatching(tree, 1), textMatching(tree, 0), textMatching(tree, 2)}
	case p.Operator == expression.HasSuffix:
		texts = []string{"any" + p.Operand, "any.sub" + p.Operand}
	case p.Operator == expression.HasPrefix && p.Field != expression.Path:
		texts = []string{p.Operand + "any"}
	}
	switch {
	case p.Field == expression.Path:
		texts = lo.FlatMap(texts, func(path string, _ int) []string {
			return []string{path, path + "x", strings.TrimSuffix(path, "/") + "/x"}
		})
		// Kong merges slashes and decodes escapes before it matches.
		return lo.FilterMap(texts, func(path string, _ int) (string, bool) {
			normal, err := kongspec.NormalizePath(path)
			return normal, err == nil && strings.HasPrefix(path, "/") && !strings.Contains(path, "//")
		})
	case strings.HasPrefix(p.Field, expression.HeaderPrefix):
		return append(texts, strings.ToUpper(texts[0]))
	}
	return texts
}

// textMatching returns a text that a pattern matches. variant is how often it repeats, and which alternative it takes.
func textMatching(tree *syntax.Regexp, variant int) string {
	repeated := func(least, most int) string {
		return strings.Repeat(textMatching(tree.Sub[0], variant), min(max(variant, least), most))
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return string(tree.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpCharClass:
		return memberOf(tree.Rune)
	case syntax.OpStar:
		return repeated(0, variant)
	case syntax.OpPlus:
		return repeated(1, variant+1)
	case syntax.OpQuest:
		return repeated(0, 1)
	case syntax.OpRepeat:
		return repeated(tree.Min, max(tree.Min, tree.Max))
	case syntax.OpAlternate:
		return textMatching(tree.Sub[variant%len(tree.Sub)], variant)
	}
	return strings.Join(lo.Map(tree.Sub, func(part *syntax.Regexp, _ int) string { return textMatching(part, variant) }), "")
}

// memberOf prefers a character that reads well in a URL. A class is a list of first and last characters.
func memberOf(class []rune) string {
	for _, c := range "x1aA-" {
		for span := range slices.Chunk(class, 2) {
			if span[0] <= c && c <= span[1] {
				return string(c)
			}
		}
	}
	return string(lo.Slice(class, 0, 1))
}

// MatchedPath returns the part of a request's path that a route's path matches, and then each capture.
func MatchedPath(route *kongstate.Route, flavor kongspec.RouterFlavor, path string) []string {
	longest := ""
	for _, rule := range rulesOf(route, flavor) {
		for _, p := range needs(rule.condition, expression.Path) {
			if p.Operator != expression.Matches {
				if compares(p, path) && len(p.Operand) > len(longest) {
					longest = p.Operand
				}
			} else if pattern, err := regexp.Compile(p.Operand); err == nil && pattern.MatchString(path) {
				return pattern.FindStringSubmatch(path)
			}
		}
	}
	return []string{longest}
}

// Connections names the connections that a stream route takes, as in "tls db.example.com port 5432".
func Connections(route *kongstate.Route, flavor kongspec.RouterFlavor) (names []string) {
	for _, claim := range Claims(route, flavor) {
		texts := func(field, label string) []string {
			all := lo.Map(claim.required[field], func(p *expression.Predicate, _ int) string { return " " + label + sampleHost(p) })
			return lo.CoalesceSliceOrEmpty(all, []string{""})
		}
		for _, protocol := range route.Protocols {
			for _, name := range texts(expression.SNI, "") {
				for _, port := range texts(expression.Port, "port ") {
					names = append(names, *protocol+name+port)
				}
			}
		}
	}
	return names
}
