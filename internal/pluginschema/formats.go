package pluginschema

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// format is a kind of text that Kong checks in Lua. Its test passes at least all that Kong does.
type format struct {
	description, name string
	test              func(string) bool
}

// formats tells Kong's common types by the start of their descriptions, which is all that a served
// schema shows of them. A field with a description of its own goes unchecked.
var formats = []format{
	{"A string representing an IP address or CIDR block,", "an IP address or a CIDR range", isAddressOrRange},
	{"A string representing an HTTP header name.", "a header name of letters, digits, - and _", isHeaderName},
	{"A string representing a host name,", "a host with no scheme or port", host.MatchString},
	{"A string representing a URL,", "a URL with a scheme and a host", absoluteURL.MatchString},
	{"A string representing a URL path,", "a URL path", kongspec.IsServicePath},
}

var (
	host        = regexp.MustCompile(`^([\w-]*\w\.)*([\w-]*\w)?$|^[^/]*:.*:`)
	absoluteURL = regexp.MustCompile(`^[[:alnum:]][[:alnum:]+.-]*://[^/#]`)
)

func isAddressOrRange(text string) bool {
	text = strings.NewReplacer("[", "", "]", "").Replace(text)
	_, addressErr := netip.ParseAddr(text)
	_, rangeErr := netip.ParsePrefix(text)
	return addressErr == nil || rangeErr == nil
}

// Kong's pattern ends in "$", which PCRE also matches before a last newline.
func isHeaderName(text string) bool { return kongspec.IsHeaderName(strings.TrimSuffix(text, "\n")) }

func (f *field) formatViolation(text string) string {
	for _, known := range formats {
		if strings.HasPrefix(f.Description, known.description) && !known.test(text) {
			return "must be " + known.name
		}
	}
	return ""
}
