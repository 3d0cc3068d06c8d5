package kongspec

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
)

// Criteria is a set of the kinds of criteria that an HTTP route matches on.
type Criteria uint8

// The kinds of criteria, in the traditional router's order, lowest first.
const (
	BySNI Criteria = 1 << iota
	ByMethod
	ByPath
	ByHeader
	ByHost
)

// Kong 3.9 builds the priority of the traditional_compatible router with signed 32-bit shifts. Past these
// limits the number turns negative. Such a route ranks above all others, and among its like by chance,
// because LuaJIT's compiler and interpreter convert the number differently.
const (
	maxCriteria      = 3
	MaxRegexPriority = 1<<12 - 1
)

// CriteriaOf returns the kinds of criteria of an HTTP route.
func CriteriaOf(route *kong.Route) (criteria Criteria) {
	for i, count := range [...]int{len(route.SNIs), len(route.Methods), len(route.Paths), len(route.Headers), len(route.Hosts)} {
		if count > 0 {
			criteria |= 1 << i
		}
	}
	return criteria
}

// Count returns the number of kinds.
func (c Criteria) Count() int { return bits.OnesCount8(uint8(c)) }

// Overflows reports whether these criteria overflow a route's priority in any router but the traditional one.
func (c Criteria) Overflows() bool { return c.Count() > maxCriteria }

// RouteWeights is what Kong computes the priority from, for one path of a route that has no expression.
type RouteWeights struct {
	Criteria              Criteria
	ExactHosts, RegexPath bool
	Headers               int
	// RegexPriority counts only with RegexPath, and PathLength only without.
	RegexPriority, PathLength int
}

// WeightsOf returns the weights of one of a route's paths, or with "" of a route that has no paths.
func WeightsOf(route *kong.Route, path string) RouteWeights {
	return RouteWeights{
		Criteria:      CriteriaOf(route),
		ExactHosts:    len(route.Hosts) > 0 && !slices.ContainsFunc(route.Hosts, func(host *string) bool { return IsWide(*host) }),
		RegexPath:     strings.HasPrefix(path, "~"),
		Headers:       len(route.Headers),
		PathLength:    len(path),
		RegexPriority: lo.FromPtr(route.RegexPriority),
	}
}

// Priority is higher for the path that a router tries first.
//
// Because of its shifts, traditional_compatible has another order than Kong documents: an overflow, exact
// hosts, a regular expression, the number of criteria, headers and regex_priority, and the length of a prefix.
func (w RouteWeights) Priority(flavor RouterFlavor) uint64 {
	if flavor == Traditional {
		return w.DocumentedPriority(flavor)
	}
	shift := func(count, bits int) uint64 { return uint64(int32(count) << bits) } //nolint:gosec // It wraps as in Kong.
	priority := shift(w.Criteria.Count(), 29) | shift(min(w.Headers, 255), 20)
	if w.ExactHosts {
		priority |= 1 << 60
	}
	if w.RegexPath {
		return priority | 1<<51 | shift(w.RegexPriority, 19)
	}
	return priority | shift(w.PathLength, 0)
}

// DocumentedPriority is the order that Kong intends. The traditional router has it.
func (w RouteWeights) DocumentedPriority(flavor RouterFlavor) uint64 {
	var priority Bits
	priority.Put(w.Criteria.Count(), 3)
	if flavor == Traditional {
		priority.Put(int(w.Criteria), 5)
		priority.PutFlag(w.ExactHosts)
		priority.PutFlag(w.RegexPath)
		priority.Put(w.Headers, 8)
	} else {
		priority.PutFlag(w.ExactHosts)
		priority.Put(w.Headers, 8)
		priority.PutFlag(w.RegexPath)
	}
	if w.RegexPath {
		priority.Put(w.RegexPriority+1<<29, 30)
	} else {
		priority.Put(w.PathLength, 30)
	}
	return uint64(priority)
}

// Bits packs numbers into one, so that the number put first counts most.
type Bits uint64

// Put appends a number, as the nearest one that fits the width.
func (b *Bits) Put(value, width int) {
	*b = *b<<width | Bits(min(max(value, 0), 1<<width-1)) //nolint:gosec // It is not negative.
}

// PutFlag appends one bit.
func (b *Bits) PutFlag(set bool) {
	if *b <<= 1; set {
		*b |= 1
	}
}
