package gatewayroutes

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// newPath is what a rewrite or a redirect puts in place of a path or a prefix. Gateway API speaks of a
// path only, but people add a query or a fragment. Each part holds only the characters of a URL.
type newPath struct{ path, query, fragment string }

// outsideURLs finds the escapes too, so that a percent sign that starts one is left alone.
var outsideURLs = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^\w.~/:@!$&'()*+,;=?#-]`)

func parseNewPath(text string) (target newPath, err error) {
	if text != "" && text[0] != '/' || strings.ContainsFunc(text, unicode.IsControl) {
		return target, fmt.Errorf(`%q is not a URL path that starts with "/"`, text)
	}
	text = outsideURLs.ReplaceAllStringFunc(text, func(found string) string {
		if len(found) > 1 && found[0] == '%' {
			return found
		}
		return url.PathEscape(found)
	})
	text, target.fragment, _ = strings.Cut(text, "#")
	target.path, target.query, _ = strings.Cut(text, "?")
	return target, nil
}

// parameters returns the query as a request-transformer takes it.
func (p newPath) parameters() (parameters []string, err error) {
	for pair := range strings.SplitSeq(p.query, "&") {
		// Every escape is well formed by now.
		name, value, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		value, _ = url.QueryUnescape(value)
		switch {
		case pair == "":
		case name == "" || strings.Contains(name, ":") || !isHeaderValue(name+value):
			return nil, fmt.Errorf("Kong cannot add the query parameter %q", pair) //nolint:staticcheck // Kong is a name.
		case value == "":
			// The plugin drops a parameter whose value is written empty.
			parameters = append(parameters, name+`:$("")`)
		default:
			parameters = append(parameters, name+":"+templateValue(value))
		}
	}
	return parameters, nil
}

// templateValue escapes the value in one of a request-transformer's name:value pairs.
func templateValue(value string) string {
	// The plugin takes every colon after the name for the separator.
	if rest, found := strings.CutPrefix(value, ":"); found {
		return `$(":")` + kongspec.TemplateText(rest)
	}
	return kongspec.TemplateText(value)
}
