package kongspec

import (
	"iter"
	"strings"
)

// Covers reports whether every name that host matches is matched by pattern too. The empty
// pattern matches all names, and "*.example.com" those with one or more labels before that suffix.
func Covers(pattern, host string) bool {
	suffix, isWildcard := strings.CutPrefix(pattern, "*")
	return pattern == "" || pattern == host || isWildcard && strings.HasSuffix(host, suffix)
}

// Covering yields the patterns that cover a host, from the host itself to the empty one.
func Covering(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if host != "" && !yield(host) {
			return
		}
		for rest := strings.TrimPrefix(host, "*."); strings.Contains(rest, "."); {
			_, rest, _ = strings.Cut(rest, ".")
			if !yield("*." + rest) {
				return
			}
		}
		yield("")
	}
}

// IsWide reports whether a host matches more than one name.
func IsWide(host string) bool { return host == "" || strings.Contains(host, "*") }

// HostRank is higher for a more specific host, and fits in a byte.
func HostRank(host string) int {
	const exact = 255
	if IsWide(host) {
		return min(len(host), exact-1)
	}
	return exact
}

// BareHost drops the port, the case and a last dot, which do not change whose a host is.
func BareHost(host string) string {
	if host, _, _ = strings.Cut(host, ":"); host == "*" {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}
