package routing

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// matchKey is one host and Kong path of a route, with its other criteria. Protocols and priorities do not
// set two matches apart: they would let a newer route take an older route's requests.
type matchKey struct{ host, path, criteria string }

// gatewayMatchKey tells apart Gateway API matches that look alike in Kong's route fields. Those are all
// kept, for their precedence decides between them.
type gatewayMatchKey struct {
	matchKey
	schemes kongstate.Schemes
	port    int
	class   kongstate.PathClass
	values  string
}

// heldPath is a Kong path in the routes of one object.
type heldPath struct {
	holder *store.Entry
	path   string
}

// Holders holds the route that has each match, and the first to use each host.
type Holders struct {
	matches map[matchKey]*route
	hosts   map[string]*route
}

// RouteHolders returns who holds the matches and hosts that an object holds in another translation.
func (h Holders) RouteHolders(object store.Ref, other Holders) (holders []store.Ref) {
	for key, r := range other.matches {
		if r.Source.Ref != object {
			continue
		}
		if held := h.matches[key]; held != nil {
			holders = append(holders, held.Source.Ref)
		}
		if first := h.hosts[key.host]; first != nil && key.host != "" && namespaceOf(first) != object.Namespace {
			holders = append(holders, first.Source.Ref)
		}
	}
	return holders
}

type matchTable struct {
	*arrangement
	holders        map[matchKey]*route
	gatewayHolders map[gatewayMatchKey]*route
	// hosts holds the first route to use each host.
	hosts map[string]*route
	// warned holds the hosts whose first route has been told that it shares them.
	warned map[string]bool
	// standIns names the routes that have the match in place of a protected, widened route of their namespace.
	standIns map[string]bool
}

// settleIdenticalMatches gives each match to the oldest route that has it. Kong would pick one at random.
func (a *arrangement) settleIdenticalMatches(oldestFirst []*route) ([]*route, Holders) {
	table := matchTable{
		arrangement: a, holders: make(map[matchKey]*route, 2*len(oldestFirst)), gatewayHolders: map[gatewayMatchKey]*route{},
		hosts: map[string]*route{}, standIns: map[string]bool{}, warned: map[string]bool{},
	}
	kept := make([]*route, 0, len(oldestFirst))
	for _, widened := range []bool{false, true} {
		for _, r := range oldestFirst {
			if (r.Claim == kongstate.Widened) == widened {
				kept = table.claim(kept, r)
			}
		}
	}
	for _, r := range kept {
		r.Guarded = r.Guarded || table.standIns[*r.Name]
	}
	return kept, Holders{table.holders, table.hosts}
}

// claim appends what remains of a route: all of it, nothing, or parts.
func (t matchTable) claim(kept []*route, r *route) []*route {
	if r.IsListenersCatchAll() {
		return append(kept, r) // A Gateway's own routes rank below whatever has their match.
	}
	criteria := describeCriteria(r)
	var lost map[matchKey]bool
	for _, host := range kongstate.OrAnything(r.Hosts) {
		t.noteHost(*host, r)
		for _, path := range kongstate.OrAnything(r.Paths) {
			if key := (matchKey{*host, *path, criteria}); !t.take(key, r) {
				lazy.Set(&lost, key, true)
			}
		}
	}
	if lost == nil {
		return append(kept, r)
	}
	return append(kept, t.remainder(r, func(host, path string) bool { return !lost[matchKey{host, path, criteria}] })...)
}

func (t matchTable) take(key matchKey, r *route) bool {
	holder, taken := t.holders[key]
	ranked := taken && holder.IsGatewayAPI() && r.IsGatewayAPI()
	if ranked {
		t.gatewayHolders[key.inGatewayAPI(holder)] = holder
		holder = cmp.Or(t.gatewayHolders[key.inGatewayAPI(r)], r)
		t.gatewayHolders[key.inGatewayAPI(r)] = holder
	}
	// The messages leave the path out, because one Ingress path makes two Kong paths.
	switch where := cmp.Or(key.host, "any host"); {
	case !taken:
		t.holders[key] = r
	case holder == r:
	case namespaceOf(holder) == namespaceOf(r) && r.Claim == kongstate.Shares && !ranked:
		t.Report(r.Source, findings.Warningf(findings.AmbiguousMatch,
			"%s matches the same requests on %s, and Kong may pick either", holder.Source.Ref, where).At(r.Field))
	case holder.Source == r.Source && (r.Claim == kongstate.Widened || r.Field == holder.Field):
		// A widened route has its error already, and a rule that two listeners serve alike has none.
		t.lose(key, r, holder)
		return false
	default:
		t.Report(r.Source, findings.Errorf(findings.Conflict, "another route already matches the same requests on %s, and keeps them",
			where).At(r.Field).WithHint("%s has that route", holder.Source.Ref))
		t.lose(key, r, holder)
		return false
	}
	return true
}

func (k matchKey) inGatewayAPI(r *route) gatewayMatchKey {
	key := gatewayMatchKey{matchKey: k, schemes: r.Schemes, port: r.Port}
	for _, path := range r.Match.Paths {
		if hasForm(path, k.path) {
			key.class = max(key.class, path.Class)
		}
	}
	for _, header := range r.Match.Headers {
		key.values += header.Value + "\x00"
	}
	return key
}

// lose notes a match that goes to a holder. What the holder does not take of its requests falls to wider routes.
func (t matchTable) lose(key matchKey, r, holder *route) {
	if !t.Protection.IsProtected(r) {
		return
	}
	lost := *r
	lost.LeftOut = &kongstate.LeftOut{}
	lost.KeepPaths(func(_ kongstate.PathMatch, form kongstate.PathForm) bool { return form.Text == key.path })
	if key.host != "" {
		lost.Hosts = []*string{&key.host}
	}
	if !t.takesAll(holder, r) {
		t.addLeftOut(lost)
		return
	}
	if r.Claim == kongstate.Widened && namespaceOf(holder) == namespaceOf(r) {
		t.standIns[*holder.Name] = true
	}
	held := heldPath{holder.Source, key.path}
	t.displaced[held] = append(t.displaced[held], new(lost))
	// An Ingress's exact path, for one, ranks below that of an HTTPRoute.
	if r.IsGatewayAPI() != holder.IsGatewayAPI() && precedenceOn(holder, key.host, key.path) < precedenceOn(r, key.host, key.path) {
		lost.LeftOut = &kongstate.LeftOut{StandIn: holder}
		t.addLeftOut(lost)
	}
}

// takesAll reports whether a holder gets all that it and a route both match.
func (t matchTable) takesAll(holder, r *route) bool {
	sameProtocols := len(holder.Protocols) == 0 || slices.Equal(lo.FromSlicePtr(holder.Protocols), lo.FromSlicePtr(r.Protocols))
	// Without a priority copy that Kong has refused, the holder may lose to wider routes.
	rejection := t.Rejected[holder.Source.Ref]
	return sameProtocols && schemesOf(r)&^schemesOf(holder) == 0 && cmp.Or(holder.Port, r.Port) == r.Port &&
		(r.RefusesTLS || !holder.RefusesTLS) && !holder.IsDisabled() && len(rejection.LeftOut) == 0
}

func (t matchTable) noteHost(host string, r *route) {
	first, used := t.hosts[host]
	if !used {
		t.hosts[host] = r
	} else if host != "" && namespaceOf(first) != namespaceOf(r) {
		warn := func(on, other *route) {
			t.Report(on.Source, findings.Warningf(findings.SharedHost, "host %s is also used by another namespace", host).
				At(on.Field).WithHint("%s uses it too; the more specific match gets each request", other.Source.Ref))
		}
		warn(r, first)
		// Either may be the one that a change adds.
		if !t.warned[host] && store.AgesUnknown(first.Source, r.Source) {
			t.warned[host] = true
			warn(first, r)
		}
	}
}

// remainder returns the routes that match what keep admits. Kong matches every host with every
// path, so hosts that keep different paths need a route each.
func (a *arrangement) remainder(r *route, keep func(host, path string) bool) []*route {
	var parts []*route
	byPaths := map[string]*route{}
	for _, host := range kongstate.OrAnything(r.Hosts) {
		paths := slices.DeleteFunc(lo.FromSlicePtr(kongstate.OrAnything(r.Paths)), func(path string) bool { return !keep(*host, path) })
		if len(paths) == 0 {
			continue
		}
		key := strings.Join(paths, "\x00")
		part := byPaths[key]
		if part == nil {
			if part = a.split(r, strconv.Itoa(len(parts))); len(parts) == 0 {
				part.Name, part.ID = r.Name, r.ID
			}
			part.Hosts = nil
			part.KeepPaths(func(_ kongstate.PathMatch, form kongstate.PathForm) bool { return keep(*host, form.Text) })
			parts = append(parts, part)
			byPaths[key] = part
		}
		if *host != "" {
			part.Hosts = append(part.Hosts, host)
		}
	}
	return parts
}

// describeCriteria spells out what a route matches besides hosts and paths, in a canonical order.
func describeCriteria(r *route) string {
	var criteria []string
	for _, method := range r.Methods {
		criteria = append(criteria, "method "+*method)
	}
	for _, name := range r.SNIs {
		criteria = append(criteria, "sni "+*name)
	}
	for name, values := range r.Headers {
		for _, value := range values {
			criteria = append(criteria, strings.ToLower("header "+name+" "+value))
		}
	}
	for _, query := range lo.FromPtr(r.Match).Queries {
		criteria = append(criteria, fmt.Sprint("query ", query))
	}
	for _, destination := range r.Destinations {
		// TLS or not, it is the same connection.
		criteria = append(criteria, fmt.Sprint("to ", isUDP(r), " ", lo.FromPtr(destination.IP), " ", lo.FromPtr(destination.Port)))
	}
	for _, source := range r.Sources {
		criteria = append(criteria, fmt.Sprint("from ", lo.FromPtr(source.IP), " ", lo.FromPtr(source.Port)))
	}
	slices.Sort(criteria)
	return strings.Join(criteria, "\x00")
}
