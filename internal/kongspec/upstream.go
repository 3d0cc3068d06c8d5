package kongspec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
)

// CheckUpstream says why Kong would refuse an upstream's balancing or health checks.
func CheckUpstream(u *kong.Upstream, edition Edition) error {
	if (lo.FromPtr(u.Algorithm) == "sticky-sessions" || u.StickySessionsCookie != nil) && edition != Enterprise {
		return errors.New("sticky sessions need Kong Enterprise")
	}
	checks := lo.FromPtr(u.Healthchecks)
	active, passive := lo.FromPtr(checks.Active), lo.FromPtr(checks.Passive)
	checkTypes := []string{"tcp", "http", "https", "grpc", "grpcs"}
	problem := cmp.Or(
		oneOf("the algorithm", u.Algorithm, "round-robin", "consistent-hashing", "least-connections", "latency", "sticky-sessions"),
		between("slots", u.Slots, 10, 1<<16),
		checkHashing(u),
		between("the threshold", new(int(lo.FromPtr(checks.Threshold))), 0, 100),
		oneOf("a health check's type", active.Type, checkTypes...),
		oneOf("a health check's type", passive.Type, checkTypes...),
		between("concurrency", active.Concurrency, 1, math.MaxInt32),
		between("the timeout", active.Timeout, 0, math.MaxUint16),
		valid("a URL path", active.HTTPPath, IsServicePath),
		valid("a server name", active.HTTPSSni, func(name string) bool { return IsHostname(name) && !isIP(name) }),
		checkThresholds(lo.FromPtr(active.Healthy), lo.FromPtr(active.Unhealthy), math.MaxUint16),
		checkThresholds(lo.FromPtr(passive.Healthy), lo.FromPtr(passive.Unhealthy), -1),
	)
	if problem == nil && !lo.EveryBy(lo.Keys(active.Headers), IsHeaderName) {
		return errors.New("a health check has an invalid header name")
	}
	return problem
}

func checkHashing(u *kong.Upstream) error {
	inputs := []string{"none", "consumer", "ip", "header", "cookie", "path", "query_arg", "uri_capture"}
	on, fallback := lo.FromPtrOr(u.HashOn, "none"), lo.FromPtrOr(u.HashFallback, "none")
	source := lo.FromPtr(cmp.Or(u.HashOnHeader, u.HashOnQueryArg, u.HashOnURICapture, u.HashOnCookie))
	fallbackSource := lo.FromPtr(cmp.Or(u.HashFallbackHeader, u.HashFallbackQueryArg, u.HashFallbackURICapture, u.HashOnCookie))
	needsSource := func(input string) bool { return !slices.Contains([]string{"none", "consumer", "ip", "path"}, input) }
	switch {
	case fallback != "none" && (on == "none" || on == "cookie" || on == fallback && source == fallbackSource):
		return fmt.Errorf("hashing on %s cannot fall back to %s", on, fallback)
	case needsSource(on) && source == "" || needsSource(fallback) && fallbackSource == "":
		return errors.New("a hash input must be none, consumer, ip or path, or name a header, cookie, query argument or capture")
	}
	return cmp.Or(
		oneOf("a hash input", u.HashOn, inputs...), oneOf("a hash input", u.HashFallback, inputs...),
		valid("a header name", u.HashOnHeader, IsHeaderName), valid("a header name", u.HashFallbackHeader, IsHeaderName),
		valid("a cookie name", u.HashOnCookie, isCookieName), valid("a URL path", u.HashOnCookiePath, IsServicePath),
	)
}

func isCookieName(text string) bool {
	return allOf(text, func(c rune) bool { return c > ' ' && c < 0x7f && !strings.ContainsRune(`()<>@,;:\"/[]?={}`, c) })
}

// checkThresholds takes a negative longestInterval for passive checks, which have no interval.
func checkThresholds(healthy kong.Healthy, unhealthy kong.Unhealthy, longestInterval int) error {
	if longestInterval < 0 && cmp.Or(healthy.Interval, unhealthy.Interval) != nil {
		return errors.New("a passive health check has no interval")
	}
	problem := cmp.Or(between("an interval", healthy.Interval, 0, longestInterval), between("an interval", unhealthy.Interval, 0, longestInterval))
	for _, count := range []*int{healthy.Successes, unhealthy.HTTPFailures, unhealthy.TCPFailures, unhealthy.Timeouts} {
		problem = cmp.Or(problem, between("a count of successes or failures", count, 0, math.MaxUint8))
	}
	for _, status := range slices.Concat(healthy.HTTPStatuses, unhealthy.HTTPStatuses) {
		problem = cmp.Or(problem, between("an HTTP status", &status, 100, 999))
	}
	return problem
}

func between(what string, value *int, least, most int) error {
	if value != nil && (*value < least || *value > most) {
		return fmt.Errorf("%s must be from %d to %d, not %d", what, least, most, *value)
	}
	return nil
}

func oneOf(what string, value *string, allowed ...string) error {
	if value != nil && !slices.Contains(allowed, *value) {
		return fmt.Errorf("%s must be one of %s, not %q", what, strings.Join(allowed, ", "), *value)
	}
	return nil
}

func valid(what string, value *string, test func(string) bool) error {
	if value != nil && !test(*value) {
		return fmt.Errorf("%q is not %s", *value, what)
	}
	return nil
}
