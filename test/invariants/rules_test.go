package invariants

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// rule is what one match of a manifest means, whether or not Kong can express it. This file is the
// tests' own reading of which rule a request belongs to, and shares no code with the translation.
type rule struct {
	kind, namespace string
	// age and order settle a tie between HTTPRoutes: the lowest wins.
	age, order int
	hosts      []string
	// section, if set, is the one listener that an HTTPRoute names.
	section string
	class   pathClass
	path    string
	method  string
	headers []string
	query   bool
	// plugins holds the entries that the rule, its object and its backend declare.
	plugins []string
}

type pathClass int

const (
	prefixPath pathClass = iota
	// regexPath matches what starts with the path.
	regexPath
	exactPath
)

// request has the value v in each of its headers, and in its query parameters if it has any.
type request struct {
	scheme, method, host, path string
	headers                    []string
	query                      bool
}

func (q request) target() string { return q.path + lo.Ternary(q.query, "?q=v&a-b=v", "") }

// ruleWorld is a cluster with the rules that its route objects declare.
type ruleWorld struct {
	world
	rules []rule
	// secure says that the Gateway has an HTTPS listener, and isolated that b.test has an HTTP listener of its own.
	secure, isolated bool
	// refused says that the HTTPS listener is in conflict. The routes of HTTP listeners are then served over TLS too.
	refused bool
}

// hostRank returns how specific the rule's best host for a request is, or -1.
func (w ruleWorld) hostRank(r rule, q request) int {
	rank := -1
	for _, host := range r.hosts {
		switch {
		case host == q.host:
			rank = 2
		case host == "*.test" && strings.HasSuffix(q.host, ".test"):
			rank = max(rank, 1)
		case host == "":
			rank = max(rank, 0)
		}
	}
	if r.kind != "HTTPRoute" || rank < 0 {
		return rank
	}
	attached := func(listener string) bool { return r.section == "" || r.section == listener }
	isOwn, isPlain := w.isolated && q.host == "b.test", q.scheme == "http" || w.refused
	switch {
	case isPlain && isOwn && attached("own"):
		return 2
	case isPlain && !isOwn && attached("http"), q.scheme == "https" && attached("https"):
		return rank
	}
	return -1
}

func (w ruleWorld) matches(r rule, q request) bool {
	onPath := q.path == r.path
	switch r.class {
	case prefixPath:
		onPath = onPath || strings.HasPrefix(q.path, strings.TrimSuffix(r.path, "/")+"/")
	case regexPath:
		onPath = strings.HasPrefix(q.path, r.path)
	}
	return onPath && w.hostRank(r, q) >= 0 && (r.method == "" || r.method == q.method) && lo.Every(q.headers, r.headers) && (!r.query || q.query)
}

// outranks follows Gateway API between HTTPRoutes. Kong's own order differs by router, so any other
// rule outranks another only if it is more specific in one way and less so in none.
func (w ruleWorld) outranks(a, b rule, q request) bool {
	byHost := w.hostRank(a, q) - w.hostRank(b, q)
	byMethod, byQuery := len(a.method)-len(b.method), lo.Count([]bool{a.query}, true)-lo.Count([]bool{b.query}, true)
	byHeaders := len(a.headers) - len(b.headers)
	if a.kind == "HTTPRoute" && b.kind == "HTTPRoute" {
		byLength := lo.Ternary(a.class == prefixPath, len(a.path)-len(b.path), 0)
		return cmp.Or(byHost, int(a.class-b.class), byLength, byMethod, byHeaders, byQuery, b.age-a.age, b.order-a.order) > 0
	}
	if a.kind == "HTTPRoute" && byHost == 0 && (b.method != "" || len(b.headers) > 0) {
		return false // On one host, a route that was written for Kong with such criteria comes first.
	}
	byPath := -1
	switch {
	case a.class == b.class && a.path == b.path:
		byPath = 0
	case b.class == prefixPath && len(a.path) > len(b.path)+1, b.class == prefixPath && b.path == "/" && a.path != "/":
		byPath = 1
	}
	all := []int{byHost, byPath, byMethod, byHeaders, byQuery}
	return slices.Min(all) >= 0 && slices.Max(all) > 0 && lo.Every(a.headers, b.headers)
}

// owners returns the rules of a namespace that a request may belong to.
func (w ruleWorld) owners(namespace string, q request) []rule {
	matching := lo.Filter(w.rules, func(r rule, _ int) bool { return r.namespace == namespace && w.matches(r, q) })
	return lo.Reject(matching, func(r rule, _ int) bool {
		return slices.ContainsFunc(matching, func(other rule) bool { return w.outranks(other, r, q) })
	})
}

func (w ruleWorld) requests() (all []request) {
	schemes := []string{"http"}
	if w.secure {
		schemes = append(schemes, "https")
	}
	for _, site := range lo.CrossJoin2(schemes, []string{"a.test", "b.test", "other.example"}) {
		for _, line := range lo.CrossJoin2([]string{"GET", "POST"}, []string{"/", "/x", "/x/", "/x/zz", "/x/zz/1", "/y"}) {
			for _, rest := range lo.CrossJoin2([][]string{nil, {"x-a"}, {"x-b"}, {"x-a", "x-b"}}, []bool{false, true}) {
				all = append(all, request{site.A, line.A, site.B, line.B, rest.A, rest.B})
			}
		}
	}
	return all
}
