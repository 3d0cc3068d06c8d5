package kongstate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// asExpressions gives each contender, lowest first, an expression and a priority. Kong ranks every
// expression above every other route, which is why Ingress routes on the same hosts need one too.
func asExpressions(routes []*Route, contenders []*contender) []*Route {
	type tie struct {
		precedence uint64
		host, path string
	}
	// Only matches that can meet are numbered, so that a new route changes few priorities.
	ties := make(map[tie]uint64, len(contenders))
	parts := map[*Route][]*Route{}
	converted := map[*Route][]*string{}
	for _, c := range contenders {
		path := lo.Ternary(c.match.Class == RegexPath, "", strings.TrimSuffix(c.match.Forms[0].Stem, "/"))
		priority := c.precedence << 10
		for _, host := range c.hosts {
			priority = max(priority, ties[tie{c.precedence, *host, path}])
		}
		for _, host := range c.hosts {
			ties[tie{c.precedence, *host, path}] = priority + 1
		}
		// In this flavor a Gateway API route has one match only.
		part := c.route
		if c.route.Matches == nil {
			part, converted[c.route] = c.part(c.hosts, ""), append(converted[c.route], c.hosts...)
			parts[c.route] = append(parts[c.route], part)
		}
		part.Expression, part.Priority = new(c.expression()), &priority
		part.Hosts, part.Paths, part.Methods, part.Headers, part.SNIs, part.RegexPriority = nil, nil, nil, nil, nil, nil
	}
	if len(parts) == 0 {
		return routes
	}

	result := make([]*Route, 0, len(routes))
	for _, route := range routes {
		own := parts[route]
		if own == nil {
			result = append(result, route)
		} else if route.Hosts = lo.Without(route.Hosts, converted[route]...); len(route.Hosts) > 0 {
			result = append(result, route)
		} else {
			own[0].Name, own[0].ID = route.Name, route.ID
		}
		result = append(result, own...)
	}
	return result
}

func (c *contender) expression() string {
	route := c.route
	terms := make([]string, 0, 8) // A constant size stays on the stack.
	anyOf := func(alternatives []string) {
		if len(alternatives) > 1 {
			terms = append(terms, "("+strings.Join(alternatives, " || ")+")")
		} else {
			terms = append(terms, alternatives...)
		}
	}
	each := func(values []*string, term func(string) string) []string {
		return lo.Map(values, func(value *string, _ int) string { return term(*value) })
	}
	if *c.hosts[0] != "" {
		anyOf(each(c.hosts, func(host string) string { return hostTerm("http.host", host) }))
	}
	anyOf(lo.Map(c.match.Forms, func(form PathForm, _ int) string { return form.term() }))
	anyOf(each(route.Methods, func(method string) string { return equals("http.method", method) }))
	matches := lo.FromPtr(route.Matches)
	names := lo.Keys(route.Headers)
	slices.Sort(names)
	for _, name := range names {
		field := "http.headers." + strings.ReplaceAll(strings.ToLower(name), "-", "_")
		if own, found := lo.Find(matches.Headers, func(header ValueMatch) bool { return header.Name == name }); found {
			terms = append(terms, own.term("any("+field+")"))
			continue
		}
		// This is how Kong reads the headers field.
		anyOf(lo.Map(route.Headers[name], func(value string, _ int) string {
			pattern, isRegex := strings.CutPrefix(kongspec.LowerASCII(value), "~*")
			return ValueMatch{Value: pattern, Regex: isRegex}.term("any(lower(" + field + "))")
		}))
	}
	for _, query := range matches.Queries {
		terms = append(terms, query.term("any(http.queries."+query.Name+")"))
	}
	if len(route.SNIs) > 0 {
		anyOf(append(each(route.SNIs, func(name string) string { return hostTerm("tls.sni", name) }), `net.protocol != "https"`))
	}
	if route.Schemes == Plain || route.Schemes == Secure {
		// Kong caches a match without regard to the protocol, but by the port once an expression names it.
		terms = append(terms, equals("net.protocol", lo.Ternary(route.Schemes == Plain, "http", "https")), "net.dst.port > 0")
	}
	return strings.Join(terms, " && ")
}

func hostTerm(field, host string) string {
	if name, port, hasPort := strings.Cut(host, ":"); hasPort {
		return "(" + hostTerm(field, name) + " && net.dst.port == " + lo.CoalesceOrEmpty(strings.TrimLeft(port, "0"), "0") + ")"
	}
	if suffix, found := strings.CutPrefix(host, "*"); found {
		return field + " =^ " + quote(suffix)
	}
	if prefix, found := strings.CutSuffix(host, "*"); found {
		return field + " ^= " + quote(prefix)
	}
	return equals(field, host)
}

func (f PathForm) term() string {
	switch {
	case f.Whole:
		return equals("http.path", f.Stem)
	case f.isRegex():
		return "http.path ~ " + quote("^"+strings.ReplaceAll(f.Text[1:], "(?<", "(?P<"))
	case strings.Contains(f.Text, oldPortField):
		return "http.path ~ " + quote("^"+regexp.QuoteMeta(f.Text))
	}
	return "http.path ^= " + quote(f.Text)
}

func (m ValueMatch) term(field string) string {
	if m.Regex {
		return field + " ~ " + quote(m.Value)
	}
	return equals(field, m.Value)
}

// oldPortField is text that Kong replaces in an expression, even inside a string.
const oldPortField = "net.port"

func equals(field, value string) string {
	if strings.Contains(value, oldPortField) {
		return field + " ~ " + quote("^"+regexp.QuoteMeta(value)+"$")
	}
	return field + " == " + quote(value)
}

var stringEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func quote(text string) string { return `"` + stringEscapes.Replace(text) + `"` }
