package kongstate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// match is one host and path of a route, with its other criteria. Protocols and priorities do not
// set two matches apart: they would let a newcomer take an older route's requests.
type match struct{ host, path, criteria string }

type matchTable struct {
	*Builder
	holders map[match]*Route
	// hosts holds the first route to use each host.
	hosts map[string]*Route
	// variants holds the matches that are contested between Gateway API routes.
	variants map[variant]*Route
	// losers holds, by the object that keeps them, the matches that protected routes have lost.
	losers map[*store.Entry][]*Route
	// standIns names the routes that have the match in place of a protected, widened route of their namespace.
	standIns map[string]bool
}

// settleMatches gives each match to the oldest route that has it. Kong would pick one at random.
func (b *Builder) settleMatches(oldestFirst []*Route) []*Route {
	table := matchTable{
		Builder: b, holders: make(map[match]*Route, 2*len(oldestFirst)), hosts: map[string]*Route{}, variants: map[variant]*Route{},
		losers: map[*store.Entry][]*Route{}, standIns: map[string]bool{},
	}
	kept := make([]*Route, 0, len(oldestFirst))
	for _, widened := range []bool{false, true} {
		for _, route := range oldestFirst {
			if (route.Claim == Widened) == widened {
				kept = table.claim(kept, route)
			}
		}
	}
	for _, route := range kept {
		route.Guarded = route.Guarded || table.standIns[*route.Name]
	}
	b.matches = table
	return kept
}

var anything = []*string{new("")}

func orAnything(values []*string) []*string {
	if len(values) == 0 {
		return anything
	}
	return values
}

// claim appends what remains of a route: all of it, nothing, or parts.
func (t matchTable) claim(kept []*Route, route *Route) []*Route {
	if route.Source.Type == store.Gateways.Kind {
		return append(kept, route) // A Gateway's own routes rank below whatever has their match.
	}
	criteria := criteriaOf(route)
	var lost map[match]bool
	for _, host := range orAnything(route.Hosts) {
		t.noteHost(*host, route)
		for _, path := range orAnything(route.Paths) {
			if m := (match{*host, *path, criteria}); !t.take(m, route) {
				if lost == nil {
					lost = map[match]bool{}
				}
				lost[m] = true
			}
		}
	}
	if lost == nil {
		return append(kept, route)
	}
	return append(kept, remainder(route, func(host, path string) bool { return !lost[match{host, path, criteria}] })...)
}

func (t matchTable) take(m match, route *Route) bool {
	holder, taken := t.holders[m]
	ranked := taken && holder.Matches != nil && route.Matches != nil
	if ranked {
		t.variants[holder.variant(m)] = holder
		holder = lo.CoalesceOrEmpty(t.variants[route.variant(m)], route)
		t.variants[route.variant(m)] = holder
	}
	switch {
	case !taken:
		t.holders[m] = route
	case holder == route:
	case holder.Source.Namespace == route.Source.Namespace && route.Claim == Shares && !ranked:
		t.Report(route.Source, findings.Warningf(findings.AmbiguousMatch,
			"%s matches the same requests on %s, and Kong may pick either", holder.Source.Ref, m.where()).At(route.Field))
	default:
		t.Report(route.Source, findings.Errorf(findings.Conflict, "another route already matches the same requests on %s, and keeps them",
			m.where()).At(route.Field).WithHint("%s has that route", holder.Source.Ref))
		t.lose(m, route, holder)
		return false
	}
	return true
}

// lose notes a match that goes to a holder. What the holder does not take of its requests falls to wider routes.
func (t matchTable) lose(m match, route, holder *Route) {
	if !t.isProtected(route) {
		return
	}
	lost := new(*route)
	lost.Gap, lost.declaredPaths = &Gap{}, route.Paths
	if m.host != "" {
		lost.Hosts = []*string{&m.host}
	}
	if m.path != "" {
		lost.Paths = []*string{&m.path}
	}
	if !t.takesAll(holder, route) {
		t.AddGap(*lost)
		return
	}
	if route.Claim == Widened && namespaceOf(holder) == namespaceOf(route) {
		t.standIns[*holder.Name] = true
	}
	t.losers[holder.Source] = append(t.losers[holder.Source], lost)
	// An Ingress's exact path, for one, ranks below that of an HTTPRoute.
	if (route.Matches == nil) != (holder.Matches == nil) && holder.precedenceOn(m.host, m.path) < route.precedenceOn(m.host, m.path) {
		outranked := *lost
		outranked.Gap = &Gap{StandIn: holder}
		t.AddGap(outranked)
	}
}

// takesAll reports whether a holder gets all that it and a route both match.
func (t matchTable) takesAll(holder, route *Route) bool {
	// Without a part that ranking adds and Kong has refused, it may lose to wider routes.
	rejection := t.Options.Rejected[holder.Source.Ref]
	sameProtocols := len(holder.Protocols) == 0 || slices.Equal(lo.FromSlicePtr(holder.Protocols), lo.FromSlicePtr(route.Protocols))
	return sameProtocols && cmp.Or(route.Schemes, AnyScheme)&^cmp.Or(holder.Schemes, AnyScheme) == 0 && !holder.isDisabled() &&
		len(rejection.Unmatchable)+len(rejection.Shed) == 0
}

// where leaves the path out, because one Ingress path makes two matches.
func (m match) where() string { return lo.CoalesceOrEmpty(m.host, "any host") }

func (t matchTable) noteHost(host string, route *Route) {
	first, used := t.hosts[host]
	if !used {
		t.hosts[host] = route
	} else if host != "" && first.Source.Namespace != route.Source.Namespace {
		t.Report(route.Source, findings.Warningf(findings.SharedHost, "host %s is also used by another namespace", host).
			At(route.Field).WithHint("%s uses it too; the more specific match gets each request", first.Source.Ref))
	}
}

// remainder returns the routes that match what keep admits. Kong matches every host with every
// path, so hosts that keep different paths need a route each.
func remainder(route *Route, keep func(host, path string) bool) []*Route {
	var parts []*Route
	byPaths := map[string]*Route{}
	for _, host := range orAnything(route.Hosts) {
		paths := lo.Filter(orAnything(route.Paths), func(path *string, _ int) bool { return keep(*host, *path) })
		if len(paths) == 0 {
			continue
		}
		key := strings.Join(lo.FromSlicePtr(paths), "\x00")
		part := byPaths[key]
		if part == nil {
			part = new(*route)
			part.declaredPaths = route.Paths
			part.Hosts, part.Paths = nil, lo.Ternary(len(route.Paths) == 0, nil, paths)
			if len(parts) > 0 {
				part.Name, part.ID = new(*route.Name+"~"+strconv.Itoa(len(parts))), nil
			}
			parts, byPaths[key] = append(parts, part), part
		}
		if *host != "" {
			part.Hosts = append(part.Hosts, host)
		}
	}
	return parts
}

// criteriaOf spells out what a route matches besides hosts and paths, in a canonical order.
func criteriaOf(route *Route) string {
	var criteria []string
	for _, method := range route.Methods {
		criteria = append(criteria, "method "+*method)
	}
	for _, name := range route.SNIs {
		criteria = append(criteria, "sni "+*name)
	}
	for name := range maps.Keys(route.Headers) {
		for _, value := range route.Headers[name] {
			criteria = append(criteria, strings.ToLower("header "+name+" "+value))
		}
	}
	for _, query := range lo.FromPtr(route.Matches).Queries {
		criteria = append(criteria, fmt.Sprint("query ", query))
	}
	for _, destination := range route.Destinations {
		criteria = append(criteria, fmt.Sprint("to ", *route.Protocols[0], " ", lo.FromPtr(destination.IP), " ", lo.FromPtr(destination.Port)))
	}
	for _, source := range route.Sources {
		criteria = append(criteria, fmt.Sprint("from ", lo.FromPtr(source.IP), " ", lo.FromPtr(source.Port)))
	}
	slices.Sort(criteria)
	return strings.Join(criteria, "\x00")
}
