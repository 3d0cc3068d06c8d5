package kongspec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	if u.HostHeader != nil && !IsHostPort(*u.HostHeader) {
		return fmt.Errorf("host_header %q is not a host", *u.HostHeader)
	}
	return cmp.Or(
		oneOf("the algorithm", u.Algorithm, "round-robin", "consistent-hashing", "least-connections", "latency", "sticky-sessions"),
		between("slots", u.Slots, 10, maxSlots),
		checkHashing(u),
		checkHealthchecks(lo.FromPtr(u.Healthchecks)),
	)
}

func checkHealthchecks(checks kong.Healthcheck) error {
	active, passive := lo.FromPtr(checks.Active), lo.FromPtr(checks.Passive)
	if threshold := lo.FromPtr(checks.Threshold); threshold < 0 || threshold > 100 {
		return fmt.Errorf("the threshold must be from 0 to 100, not %v", threshold)
	}
	for _, name := range slices.Sorted(maps.Keys(active.Headers)) {
		if !IsHeaderName(name) || slices.Contains(active.Headers[name], "") {
			return fmt.Errorf("a health check's header %q has an invalid name or an empty value", name)
		}
	}
	types := []string{"tcp", "http", "https"}
	if !startsChecker(active, passive) {
		// Kong's schema has these too, but its health checker throws on them, and no later configuration loads.
		types = append(types, "grpc", "grpcs")
	}
	return cmp.Or(
		oneOf("a health check's type", active.Type, types...),
		oneOf("a health check's type", passive.Type, types...),
		between("concurrency", active.Concurrency, 1, math.MaxInt32),
		between("the timeout", active.Timeout, 0, math.MaxUint16),
		valid("a URL path for a health check", active.HTTPPath, IsServicePath),
		valid("a server name", active.HTTPSSni, IsUpstreamName),
		checkThresholds(lo.FromPtr(active.Healthy), lo.FromPtr(active.Unhealthy), math.MaxUint16),
		checkThresholds(lo.FromPtr(passive.Healthy), lo.FromPtr(passive.Unhealthy), -1),
	)
}

// startsChecker reports whether Kong makes a health checker for these settings.
func startsChecker(active kong.ActiveHealthcheck, passive kong.PassiveHealthcheck) bool {
	failures := lo.FromPtr(passive.Unhealthy)
	switches := []*int{
		lo.FromPtr(active.Healthy).Interval, lo.FromPtr(active.Unhealthy).Interval, failures.TCPFailures, failures.HTTPFailures, failures.Timeouts,
	}
	return cmp.Or(lo.FromSlicePtr(switches)...) != 0
}

// checkThresholds takes a negative longestInterval for passive checks, which have no interval.
func checkThresholds(healthy kong.Healthy, unhealthy kong.Unhealthy, longestInterval int) error {
	// Kong's schema allows 255, but its health checker throws on that, and no later configuration loads.
	const maxCount = 254
	if longestInterval < 0 && cmp.Or(healthy.Interval, unhealthy.Interval) != nil {
		return errors.New("a passive health check has no interval")
	}
	problem := cmp.Or(between("an interval", healthy.Interval, 0, longestInterval), between("an interval", unhealthy.Interval, 0, longestInterval))
	for _, count := range []*int{healthy.Successes, unhealthy.HTTPFailures, unhealthy.TCPFailures, unhealthy.Timeouts} {
		problem = cmp.Or(problem, between("a count of successes or failures", count, 0, maxCount))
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
