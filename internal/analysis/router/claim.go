package router

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
	"github.com/kongrant/kongrant/internal/lazy"
)

// Claim is a route's claim to the requests of one host and one path, or of its whole expression.
type Claim struct {
	// Match is the same text for claims whose criteria are written alike.
	Match    string
	Priority uint64
	// Part counts from 1 if Kong splits the route by its paths. Each part is a separate entry in the router.
	Part int
	// Host and Path are as the route has them, and "" for an expression.
	Host, Path string
	// Unreadable marks an expression that is not understood, and so overlaps everything.
	Unreadable bool

	// required holds, for each field that the claim reads, predicates of which a request must pass one.
	required map[string][]*expression.Predicate
}

// Claims returns what a route adds to the router.
func Claims(route *kongstate.Route, flavor kongspec.RouterFlavor) (claims []Claim) {
	if isDisabled(route) {
		return nil
	}
	criteria := describeCriteria(&route.Route)
	if route.Expression != nil {
		condition := conditionOf(route)
		return []Claim{{
			Match: criteria + *route.Expression, Priority: expressionPriority | lo.FromPtr(route.Priority),
			Unreadable: condition == nil, required: requirements(condition, route.IsStream()),
		}}
	}
	if route.IsStream() {
		return streamClaims(route, criteria)
	}
	for _, rule := range rulesOf(route, flavor) {
		part := rule.part
		if flavor == kongspec.Traditional {
			part = 0 // That router replaces a route whole.
		}
		for _, host := range lo.FromSlicePtr(kongstate.OrAnything(route.Hosts)) {
			single := route.Route
			single.Hosts = kong.StringSlice(lo.Compact([]string{host})...)
			for _, path := range pathsOf(rule) {
				claims = append(claims, Claim{
					Match: criteria + strings.ToLower(host) + " " + path, Priority: rule.priority, Part: part, Host: host, Path: path,
					required: requirements(expression.AndOneOf(criteriaOf(&single, flavor), lo.Compact([]string{path}), pathCondition), false),
				})
			}
		}
	}
	return claims
}

const expressionPriority = 0xFF << 56

func pathsOf(r *rule) []string {
	paths := lo.FromSlicePtr(kongstate.OrAnything(r.route.Paths))
	if r.part == 0 {
		return paths
	}
	return lo.PartitionBy(paths, pathGroup)[r.part-1]
}

// describeCriteria writes down what a route matches besides hosts, paths and an expression.
func describeCriteria(route *kong.Route) string {
	sorted := func(values []*string) []string { return slices.Sorted(slices.Values(lo.FromSlicePtr(values))) }
	ends := func(list []*kong.CIDRPort) []string {
		return lo.Map(list, func(end *kong.CIDRPort, _ int) string {
			return fmt.Sprint(lo.FromPtr(end.IP), ":", lo.FromPtr(end.Port))
		})
	}
	protocols := lo.CoalesceSliceOrEmpty(sorted(route.Protocols), []string{"http", "https"})
	headers := lo.MapKeys(route.Headers, func(_ []string, name string) string { return strings.ToLower(name) })
	return fmt.Sprintf("%q %q %q %q %q %q ", protocols, sorted(route.Methods), headers, sorted(route.SNIs), ends(route.Sources), ends(route.Destinations))
}

// streamClaims ranks an exact server name above a wildcard, and that above none.
func streamClaims(route *kongstate.Route, criteria string) []Claim {
	all := expression.AndOneOf(nil, lo.FromSlicePtr(route.SNIs), func(name string) expression.Node { return expression.OfName(expression.SNI, name) })
	if ports := lo.Map(route.Destinations, func(end *kong.CIDRPort, _ int) string { return strconv.Itoa(lo.FromPtr(end.Port)) }); !slices.Contains(ports, "0") {
		all = expression.AndOneOf(all, ports, func(port string) expression.Node { return expression.Compare(expression.Port, expression.Equals, port) })
	}
	claim := Claim{Match: criteria, required: requirements(all, true)}
	if len(route.SNIs) > 0 {
		claim.Priority++
		if !slices.ContainsFunc(route.SNIs, func(name *string) bool { return kongspec.IsWide(*name) }) {
			claim.Priority++
		}
	}
	return []Claim{claim}
}

// streamField is no field of Kong's. It keeps apart the two routers, for HTTP and for streams.
const streamField = "stream"

func requirements(root expression.Node, stream bool) map[string][]*expression.Predicate {
	required := map[string][]*expression.Predicate{streamField: {expression.Compare(streamField, expression.Equals, strconv.FormatBool(stream))}}
	for predicate := range expression.Predicates(root) {
		lazy.Get(required, predicate.Field, func() []*expression.Predicate { return needs(root, predicate.Field) })
	}
	return required
}

// Fields lists what the router has to read from a request for the claim.
func (c *Claim) Fields() []string { return lo.Keys(c.required) }

// Overlaps is false only if no request matches both claims, short of one that repeats a header or parameter.
func (c *Claim) Overlaps(other *Claim) bool {
	for field, own := range c.required {
		theirs := other.required[field]
		meetsTheirs := func(a *expression.Predicate) bool {
			return slices.ContainsFunc(theirs, func(b *expression.Predicate) bool { return overlap(a, b) })
		}
		if own != nil && theirs != nil && !slices.ContainsFunc(own, meetsTheirs) {
			return false
		}
	}
	return true
}

func overlap(a, b *expression.Predicate) bool {
	if value, only := onlyValue(a); only {
		return mayPass(b, value)
	}
	if value, only := onlyValue(b); only {
		return mayPass(a, value)
	}
	if a.Operator == expression.HasSuffix && b.Operator == expression.HasSuffix {
		return strings.HasSuffix(a.Operand, b.Operand) || strings.HasSuffix(b.Operand, a.Operand)
	}
	return strings.HasPrefix(startOf(a), startOf(b)) || strings.HasPrefix(startOf(b), startOf(a))
}

func onlyValue(p *expression.Predicate) (value string, only bool) {
	value = startOf(p)
	return value, p.Operator == expression.Equals || p.Operator == expression.Matches && p.Operand == "^"+value+"$"
}

// mayPass spares compiling a regular expression.
func mayPass(p *expression.Predicate, value string) bool {
	if own, only := onlyValue(p); only {
		return own == value
	}
	if p.Operator == expression.Matches {
		return strings.HasPrefix(value, startOf(p))
	}
	return compares(p, value)
}

// ClaimIndex finds the claims that overlap a given one, without comparing it to all.
type ClaimIndex[T any] struct {
	// all holds every claim, and byHost those of one exact host, or under "" those with none. Each list is sorted.
	all    []indexed[T]
	byHost map[string][]indexed[T]
}

type indexed[T any] struct {
	// start is how the request's path starts.
	start string
	claim *Claim
	item  T
}

// NewClaimIndex indexes items by their claims.
func NewClaimIndex[T any](items []T, claimOf func(T) *Claim) *ClaimIndex[T] {
	index := &ClaimIndex[T]{byHost: map[string][]indexed[T]{}}
	for _, item := range items {
		claim := claimOf(item)
		index.all = append(index.all, indexed[T]{claim.start(), claim, item})
	}
	slices.SortStableFunc(index.all, func(a, b indexed[T]) int { return cmp.Compare(a.start, b.start) })
	for _, entry := range index.all {
		for _, host := range entry.claim.exactHosts() {
			index.byHost[host] = append(index.byHost[host], entry)
		}
	}
	return index
}

// Any reports whether some item that overlaps the claim passes a test.
func (x *ClaimIndex[T]) Any(claim *Claim, test func(T) bool) bool {
	start := claim.start()
	search := func(list []indexed[T]) bool {
		// First come the shorter starts, each by itself, and then the claim's own with all longer ones.
		for end := range len(start) + 1 {
			i, _ := slices.BinarySearchFunc(list, start[:end], func(entry indexed[T], text string) int { return cmp.Compare(entry.start, text) })
			for ; i < len(list) && (list[i].start == start[:end] || end == len(start) && strings.HasPrefix(list[i].start, start)); i++ {
				if claim.Overlaps(list[i].claim) && test(list[i].item) {
					return true
				}
			}
		}
		return false
	}
	hosts := claim.exactHosts()
	if hosts[0] == "" {
		return search(x.all)
	}
	return slices.ContainsFunc(append(hosts, ""), func(host string) bool { return search(x.byHost[host]) })
}

// exactHosts returns only "" unless the claim names each of its hosts.
func (c *Claim) exactHosts() (hosts []string) {
	for _, host := range c.required[expression.Host] {
		if host.Operator != expression.Equals {
			return []string{""}
		}
		hosts = append(hosts, host.Operand)
	}
	return lo.CoalesceSliceOrEmpty(hosts, []string{""})
}

// start returns text with which the path of every matching request starts.
func (c *Claim) start() (start string) {
	for i, path := range c.required[expression.Path] {
		if i == 0 {
			start = startOf(path)
		}
		for !strings.HasPrefix(startOf(path), start) {
			start = start[:len(start)-1]
		}
	}
	return start
}
