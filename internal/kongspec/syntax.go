// Package kongspec states what Kong Gateway accepts, so that nothing is rendered that would make it
// refuse a whole configuration.
package kongspec

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// IsName reports whether text can name a service, a route or a plugin instance.
func IsName(text string) bool {
	return allOf(text, func(c rune) bool {
		return isAlphanumeric(c) || c >= utf8.RuneSelf || c == '.' || c == '-' || c == '_' || c == '~'
	})
}

// IsTag reports whether text can be a tag.
func IsTag(text string) bool {
	return allOf(text, func(c rune) bool { return c >= ' ' && c != ',' && c != '/' && c != 0x7f })
}

// IsHeaderName reports whether Kong can match or hash on a header of this name.
func IsHeaderName(text string) bool { return allOf(text, isWordOrDash) }

// IsMethod reports whether text can be an HTTP method.
func IsMethod(text string) bool {
	return allOf(text, func(c rune) bool { return 'A' <= c && c <= 'Z' })
}

// maxLabelBytes bounds a part of a name. Kong's schema takes longer ones, but its resolver throws on
// them, and then no later configuration loads.
const maxLabelBytes = 255

// IsHostname reports whether text is a DNS name or an IPv4 address, with no port.
func IsHostname(text string) bool {
	if allOf(text, func(c rune) bool { return c == '.' || '0' <= c && c <= '9' }) {
		return isIP(text)
	}
	for label := range strings.SplitSeq(strings.TrimSuffix(text, "."), ".") {
		if !allOf(label, isWordOrDash) || strings.HasSuffix(label, "-") || len(label) > maxLabelBytes {
			return false
		}
	}
	return true
}

// IsHostPort reports whether text is a hostname or an IP address, with an optional port.
func IsHostPort(text string) bool {
	if IsHost(text) {
		return true
	}
	colon := strings.LastIndexByte(text, ':')
	_, err := strconv.ParseUint(text[colon+1:], 10, 16)
	return colon > 0 && err == nil && (IsHostname(text[:colon]) || isBracketedIPv6(text[:colon]))
}

// IsHost reports whether text is a DNS name or an IP address, with no port.
func IsHost(text string) bool { return IsHostname(text) || isIPv6(text) || isBracketedIPv6(text) }

func isIPv6(text string) bool { return isIP(text) && !strings.ContainsAny(text, "%.") }

func isBracketedIPv6(text string) bool {
	return strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") && isIPv6(text[1:len(text)-1])
}

// IsUpstreamName reports whether text can name an upstream.
func IsUpstreamName(text string) bool { return IsHostname(text) && !isIP(text) }

// IsRouteHost reports whether a route can match this host, whose first or last label may be "*".
// The Rust routers cut a host at its first colon, so IPv6 addresses are out.
func IsRouteHost(text string) bool {
	return strings.Count(text, ":") <= 1 && IsHostPort(withoutWildcard(text))
}

// IsSNI reports whether text can be a TLS server name, whose first or last label may be "*".
func IsSNI(text string) bool { return IsHostname(withoutWildcard(text)) && !isIP(text) }

func withoutWildcard(host string) string {
	if rest, ok := strings.CutPrefix(host, "*."); ok {
		return "x." + rest
	}
	if rest, ok := strings.CutSuffix(host, ".*"); ok {
		return rest + ".x"
	}
	return host
}

var servicePath = regexp.MustCompile(`^/([\w.~/:@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*$`)

// IsServicePath reports whether text can be the path of a service or a health check.
func IsServicePath(text string) bool {
	return servicePath.MatchString(text) && !strings.Contains(text, "//")
}

// TemplateText escapes text so that the request-transformer plugin does not run it as a template.
func TemplateText(text string) string {
	return strings.ReplaceAll(text, "$(", `$("$")(`)
}

func isIP(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func allOf(text string, allowed func(rune) bool) bool {
	return text != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, func(c rune) bool { return !allowed(c) })
}

func isAlphanumeric(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func isWordOrDash(c rune) bool { return isAlphanumeric(c) || c == '-' || c == '_' }
