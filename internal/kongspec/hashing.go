package kongspec

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
)

const (
	defaultSlots = 10_000
	maxSlots     = 1 << 16
	// fewestSlots is what consistent hashing uses in place of a smaller number.
	fewestSlots = 1000
	// slotsPerTarget is what consistent hashing gives a target of average weight.
	slotsPerTarget = 160
)

// hashOn returns what Kong hashes on. Two algorithms make it forget the field.
func hashOn(u *kong.Upstream) string {
	if algorithm := lo.FromPtr(u.Algorithm); algorithm == "least-connections" || algorithm == "latency" {
		return "none"
	}
	return lo.FromPtrOr(u.HashOn, "none")
}

func checkHashing(u *kong.Upstream) error {
	on, fallback := hashOn(u), lo.FromPtrOr(u.HashFallback, "none")
	type source struct{ on, fallback *string }
	sources := map[string]source{
		"header":      {u.HashOnHeader, u.HashFallbackHeader},
		"query_arg":   {u.HashOnQueryArg, u.HashFallbackQueryArg},
		"uri_capture": {u.HashOnURICapture, u.HashFallbackURICapture},
		"cookie":      {u.HashOnCookie, u.HashOnCookie},
	}
	first, onNeedsName := sources[on]
	second, fallbackNeedsName := sources[fallback]
	switch {
	case fallback != "none" && (on == "none" || on == "cookie" || on == fallback && !onNeedsName):
		return fmt.Errorf("hashing on %s cannot fall back to %s", on, fallback)
	case onNeedsName && first.on == nil:
		return fmt.Errorf("hashing on %s needs the name of one", on)
	case fallbackNeedsName && second.fallback == nil:
		return fmt.Errorf("falling back to %s needs the name of one", fallback)
	}
	for _, input := range []string{"header", "query_arg", "uri_capture"} {
		if names := lo.FromSlicePtr(lo.Compact([]*string{sources[input].on, sources[input].fallback})); len(lo.Uniq(lo.Compact(names))) < len(names) {
			return fmt.Errorf("the %s to hash on and the one to fall back to must differ, and neither may be empty", input)
		}
	}
	inputs := []string{"none", "consumer", "ip", "header", "cookie", "path", "query_arg", "uri_capture"}
	return cmp.Or(
		oneOf("a hash input", &on, inputs...), oneOf("a hash input", &fallback, inputs...),
		valid("a header name", u.HashOnHeader, IsHeaderName), valid("a header name", u.HashFallbackHeader, IsHeaderName),
		valid("a cookie name", u.HashOnCookie, isCookieName), valid("a URL path for the cookie", u.HashOnCookiePath, IsServicePath),
	)
}

func isCookieName(text string) bool {
	return allOf(text, func(c rune) bool { return c > ' ' && c < 0x7f && !strings.ContainsRune(`()<>@,;:\"/[]?={}`, c) })
}

// FitHashing gives an upstream with consistent hashing enough slots for its targets. If none are
// enough, it switches to round-robin and returns false.
//
// Kong accepts too few slots, and then places no target at all: requests get 503, and one in every
// few thousand sends its worker into an endless loop.
func FitHashing(u *kong.Upstream, targets []kong.Target) (fits bool) {
	if hashOn(u) == "none" && (u.HashOn != nil || lo.FromPtr(u.Algorithm) != "consistent-hashing") {
		return true
	}
	total, heaviest := 0, 0
	for _, target := range targets {
		weight := lo.FromPtrOr(target.Weight, 100)
		total += weight
		heaviest = max(heaviest, weight)
	}
	// Slots are found by trial, so a target needs as many to spare as it takes.
	taken := (slotsPerTarget + 1) * len(targets)
	switch needed := taken + taken*heaviest/max(total, 1); {
	case needed <= max(lo.FromPtrOr(u.Slots, defaultSlots), fewestSlots):
	case needed <= maxSlots:
		u.Slots = new(maxSlots) // At once, for each change of slots moves every client.
	default:
		u.Algorithm, u.HashOn, u.HashFallback = nil, nil, nil
		return false
	}
	return true
}
