package routing

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// gatewayHosts returns the hosts on which there may be Gateway API routes. It goes by the listeners, so that
// no route changes its form when another namespace attaches a route. Only files may have routes and no Gateway.
func (a *arrangement) gatewayHosts(routes []*route) map[string]bool {
	hosts := map[string]bool{}
	for _, host := range a.ListenerHosts {
		hosts[host] = true
	}
	for _, r := range routes {
		if len(a.ListenerHosts) == 0 && r.IsGatewayAPI() && len(r.Match.Paths) > 0 {
			for _, host := range kongstate.OrAnything(r.Hosts) {
				hosts[*host] = true
			}
		}
	}
	return hosts
}

// lowerToExpressions gives each Gateway API match an expression and a priority. Kong ranks every expression
// above every other route, so a route that was written for Kong needs them too on the hosts of listeners. It
// also gets them if its own priority would overflow, or if it must beat such a route of its namespace.
func (a *arrangement) lowerToExpressions(oldestFirst []*route, raised []raise) []*route {
	// An expression keeps itself from the hostnames of narrower listeners.
	routes := slices.DeleteFunc(oldestFirst, isCatchAll)
	hosts := a.gatewayHosts(routes)
	type routeOnHost struct {
		route *route
		host  string
	}
	isRaised := lo.SliceToMap(raised, func(r raise) (routeOnHost, bool) { return routeOnHost{r.match.route, r.host}, true })
	matches := matchesOf(routes, func(r *route, host string) bool {
		return isCovered(hosts, host) || kongspec.CriteriaOf(&r.Route).Overflows() || isRaised[routeOnHost{r, kongspec.BareHost(host)}]
	})
	priorities := prioritiesOf(matches)
	parts := map[*route][]*route{}
	converted := map[*route][]*string{}
	for i, m := range matches {
		// In this flavor a Gateway API route has one match only.
		part := m.route
		if !m.route.IsGatewayAPI() {
			part = a.partFor(m, m.hosts, "")
			parts[m.route] = append(parts[m.route], part)
			converted[m.route] = append(converted[m.route], m.hosts...)
		}
		part.Expression, part.Priority = new(m.expression()), &priorities[i]
		part.Hosts, part.Paths, part.Methods, part.Headers, part.SNIs, part.RegexPriority = nil, nil, nil, nil, nil, nil
	}
	if len(parts) == 0 {
		return routes
	}

	result := make([]*route, 0, len(routes))
	for _, r := range routes {
		own := parts[r]
		if own == nil {
			result = append(result, r)
		} else if r.Hosts = lo.Without(r.Hosts, converted[r]...); len(r.Hosts) > 0 {
			result = append(result, r)
		} else {
			own[0].Name, own[0].ID = r.Name, r.ID
		}
		result = append(result, own...)
	}
	return result
}

// prioritiesOf returns the priority of each match, given lowest first. Matches of one precedence that can
// meet are numbered downward from the oldest, so that a new route changes the priority of no other.
func prioritiesOf(matches []*match) []uint64 {
	const tieBits = 10
	type tie struct {
		precedence uint64
		host, path string
	}
	taken := make(map[tie]uint64, len(matches))
	priorities := make([]uint64, len(matches))
	for i, m := range slices.Backward(matches) {
		path := ""
		if m.path.Class != kongstate.RegexPath {
			path = strings.TrimSuffix(m.path.Forms[0].Start, "/")
		}
		var place uint64
		for _, host := range m.hosts {
			place = max(place, taken[tie{m.precedence, *host, path}])
		}
		for _, host := range m.hosts {
			taken[tie{m.precedence, *host, path}] = place + 1
		}
		priorities[i] = (m.precedence+1)<<tieBits - 1 - place
	}
	return priorities
}

func (c *match) expression() string {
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
	anyOf(lo.Map(c.path.Forms, func(form kongstate.PathForm, _ int) string { return pathTerm(form) }))
	anyOf(each(route.Methods, func(method string) string { return equals("http.method", method) }))
	matches := lo.FromPtr(route.Match)
	names := lo.Keys(route.Headers)
	slices.Sort(names)
	for _, name := range names {
		field := "http.headers." + strings.ReplaceAll(strings.ToLower(name), "-", "_")
		if own, found := lo.Find(matches.Headers, func(header kongstate.ValueMatch) bool { return header.Name == name }); found {
			terms = append(terms, valueTerm(own, "any("+field+")"))
			continue
		}
		// This is how Kong reads the headers field.
		anyOf(lo.Map(route.Headers[name], func(value string, _ int) string {
			pattern, isRegex := strings.CutPrefix(kongspec.LowerASCII(value), "~*")
			return valueTerm(kongstate.ValueMatch{Value: pattern, Regex: isRegex}, "any(lower("+field+"))")
		}))
	}
	for _, query := range matches.Queries {
		terms = append(terms, valueTerm(query, "any(http.queries."+query.Name+")"))
	}
	if len(route.SNIs) > 0 {
		anyOf(append(each(route.SNIs, func(name string) string { return hostTerm("tls.sni", name) }), `net.protocol != "https"`))
	}
	if route.Schemes == kongstate.Plain || route.Schemes == kongstate.Secure {
		// Kong caches a match without regard to the protocol, but by the port once an expression names it.
		terms = append(terms, equals("net.protocol", lo.Ternary(route.Schemes == kongstate.Plain, "http", "https")), "net.dst.port > 0")
	}
	for _, host := range isolatedHosts(route) {
		term := hostTerm("http.host", host.Name)
		if host.Schemes != kongstate.AnyScheme {
			term += " && " + equals("net.protocol", lo.Ternary(host.Schemes == kongstate.Plain, "http", "https")) + " && net.dst.port > 0"
		}
		terms = append(terms, "!("+term+")")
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

func pathTerm(f kongstate.PathForm) string {
	switch {
	case f.Whole:
		return equals("http.path", f.Start)
	case f.IsRegex():
		return "http.path ~ " + quote("^"+strings.ReplaceAll(f.Text[1:], "(?<", "(?P<"))
	case strings.Contains(f.Text, oldPortField):
		return "http.path ~ " + quote("^"+regexp.QuoteMeta(f.Text))
	}
	return "http.path ^= " + quote(f.Text)
}

func valueTerm(m kongstate.ValueMatch, field string) string {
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
