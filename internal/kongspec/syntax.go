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

// IsHostname reports whether text is a DNS name or an IPv4 address, with no port.
func IsHostname(text string) bool {
	if allOf(text, func(c rune) bool { return c == '.' || '0' <= c && c <= '9' }) {
		return isIP(text)
	}
	for label := range strings.SplitSeq(strings.TrimSuffix(text, "."), ".") {
		if !allOf(label, isWordOrDash) || strings.HasSuffix(label, "-") {
			return false
		}
	}
	return true
}

// IsHostPort reports whether text is a hostname with an optional port.
func IsHostPort(text string) bool {
	host, port, hasPort := strings.Cut(text, ":")
	if hasPort {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return false
		}
	}
	return IsHostname(host)
}

// IsRouteHost reports whether a route can match this host, whose first or last label may be "*".
func IsRouteHost(text string) bool { return IsHostPort(withoutWildcard(text)) }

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
	if !strings.Contains(text, "$(") {
		return text
	}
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
