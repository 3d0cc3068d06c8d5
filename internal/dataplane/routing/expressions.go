package routing

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
)

// gatewayHosts returns the hosts on which there may be Gateway API routes. It goes by the listeners, so that
// no route changes its form when another namespace attaches a route. Only files may have routes and no Gateway.
func (a *arrangement) gatewayHosts(routes []*route) map[string]bool {
	hosts := lo.SliceToMap(a.ListenerHosts, func(host string) (string, bool) { return host, true })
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
		part.Condition = m.condition()
		part.Expression, part.Priority = new(part.Condition.String()), &priorities[i]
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

// condition returns what the match asks of a request.
func (m *match) condition() expression.And {
	r, declared := m.route, lo.FromPtr(m.route.Match)
	all := make(expression.And, 0, 2)
	if *m.hosts[0] != "" {
		all = expression.AndOneOf(all, m.hosts, expression.OfHost)
	}
	all = expression.AndOneOf(all, m.path.Forms, pathCondition)
	all = expression.AndOneOf(all, r.Methods, expression.OfMethod)
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		if header, found := lo.Find(declared.Headers, func(header kongstate.ValueMatch) bool { return header.Name == name }); found {
			all = append(all, valueCondition(expression.Header(name), header))
		} else {
			all = expression.AndHeader(all, name, r.Headers[name], kongspec.Expressions)
		}
	}
	for _, query := range declared.Queries {
		all = append(all, valueCondition(expression.QueryPrefix+query.Name, query))
	}
	all = andListener(expression.AndSNIs(all, r.SNIs), r.Schemes, r.Port)
	for _, host := range isolatedHosts(r) {
		all = append(all, expression.Not{Part: andListener(expression.And{expression.OfHost(&host.Name)}, host.Schemes, host.Port)})
	}
	return all
}

func pathCondition(form kongstate.PathForm) expression.Node {
	if form.Whole {
		return expression.Compare(expression.Path, expression.Equals, form.Start)
	}
	return expression.OfPath(form.Text)
}

func valueCondition(field string, match kongstate.ValueMatch) expression.Node {
	predicate := &expression.Predicate{Field: field, Operator: expression.Equals, Operand: match.Value, AnyValue: true}
	if match.Regex {
		predicate.Operator = expression.Matches
	}
	return predicate
}

var protocolOfScheme = map[kongstate.Schemes]string{kongstate.Plain: "http", kongstate.Secure: "https"}

func andListener(all expression.And, schemes kongstate.Schemes, port int) expression.And {
	protocol, isOne := protocolOfScheme[schemes]
	if !isOne {
		return all
	}
	// Kong caches a match without regard to the protocol, but by the port once an expression names it.
	onPort := expression.Compare(expression.Port, expression.Exceeds, "0")
	if port != 0 {
		onPort = expression.Compare(expression.Port, expression.Equals, strconv.Itoa(port))
	}
	return append(all, expression.Compare(expression.Protocol, expression.Equals, protocol), onPort)
}
