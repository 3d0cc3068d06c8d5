package routing

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// match is one path match of a route, on hosts that rank the same.
type match struct {
	route *route
	hosts []*string
	path  kongstate.PathMatch
	// precedence is higher for the match that must win. Of equals, that is the match with the lower age.
	precedence uint64
	age        int
}

// matchesOf returns the matches of HTTP routes, lowest first. A route that was written for Kong has
// them only on the hosts where it takes part.
func matchesOf(oldestFirst []*route, takesPart func(r *route, host string) bool) []*match {
	matches := make([]*match, 0, len(oldestFirst))
	age := 0
	for i, r := range oldestFirst {
		if i > 0 && (r.Source != oldestFirst[i-1].Source || r.Claim != oldestFirst[i-1].Claim) {
			age++
		}
		add := func(hosts []*string) {
			for _, path := range r.PathMatches() {
				matches = append(matches, &match{r, hosts, path, precedenceOf(r, *hosts[0], path), age})
			}
		}
		if r.IsGatewayAPI() {
			add(kongstate.OrAnything(r.Hosts))
		} else if !r.IsStream() {
			hosts := lo.Filter(kongstate.OrAnything(r.Hosts), func(host *string, _ int) bool { return takesPart(r, *host) })
			for _, group := range lo.PartitionBy(hosts, func(host *string) int { return kongspec.HostRank(*host) }) {
				add(group)
			}
		}
	}
	slices.SortFunc(matches, lowestFirst)
	return matches
}

func everywhere(*route, string) bool { return true }

func lowestFirst(x, y *match) int {
	switch {
	case x.precedence != y.precedence:
		return cmp.Compare(x.precedence, y.precedence)
	case x.age != y.age:
		return y.age - x.age
	}
	return cmp.Or(y.path.Order-x.path.Order, cmp.Compare(*y.route.Name, *x.route.Name))
}

// precedenceOf packs what ranks a match into 36 bits, the most important first.
func precedenceOf(r *route, host string, path kongstate.PathMatch) uint64 {
	lost := lo.FromPtr(r.LeftOut).Lost
	methods := min(len(r.Methods)+lost.Methods, 1)
	headers := len(r.Headers) + lost.Headers
	var precedence kongspec.Bits
	precedence.Put(kongspec.HostRank(host), 8)
	if r.IsGatewayAPI() {
		precedence.Put(0, 4)
	} else {
		// Kong puts these before the path, and they stay there for the routes that were written for Kong.
		precedence.Put(methods+min(headers, 1)+min(len(r.SNIs)+lost.SNIs, 1), 2)
		precedence.Put(headers, 2)
	}
	switch {
	case lost.Path:
		path.Class, path.Length = kongstate.ExactPath, math.MaxInt
	case path.Class == kongstate.RegexPath:
		path.Length = 1024 + lo.FromPtr(r.RegexPriority)
	}
	precedence.Put(int(path.Class), 2)
	precedence.Put(path.Length, 11)
	precedence.Put(methods, 1)
	precedence.Put(headers, 5)
	precedence.Put(len(lo.FromPtr(r.Match).Queries)+lost.Queries, 5)
	return uint64(precedence)
}

// precedenceOn returns the precedence of a route's best match that has a Kong path.
func precedenceOn(r *route, host, kongPath string) (precedence uint64) {
	for _, path := range r.PathMatches() {
		if hasForm(path, kongPath) {
			precedence = max(precedence, precedenceOf(r, host, path))
		}
	}
	return precedence
}

func hasForm(path kongstate.PathMatch, kongPath string) bool {
	return slices.ContainsFunc(path.Forms, func(form kongstate.PathForm) bool { return form.Text == kongPath })
}

func (m *match) isCatchAll() bool { return m.path.Class == kongstate.CatchAllPath }

// isCatchAll reports whether the route answers 404 on a listener's hostname, to isolate the listener.
func isCatchAll(r *route) bool {
	return r.IsGatewayAPI() && len(r.Match.Paths) == 1 && r.Match.Paths[0].Class == kongstate.CatchAllPath
}

// schemesOf returns both schemes for a route that is not Gateway API's.
func schemesOf(r *route) kongstate.Schemes { return cmp.Or(r.Schemes, kongstate.AnyScheme) }

// partFor returns a copy of a route for one match alone. Its name depends on what it matches, so that
// it keeps its id while other parts come and go.
func (a *arrangement) partFor(m *match, hosts []*string, distinction string) *route {
	part := a.split(m.route, kongstate.Fingerprint(m.path.Forms[0].Text, strconv.Itoa(m.path.Order), *hosts[0], distinction)[:8])
	if part.Hosts = hosts; *hosts[0] == "" {
		part.Hosts = nil
	}
	return part
}
