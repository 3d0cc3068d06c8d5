package kongspec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// NormalizePath returns a literal path in the form in which Kong compares it with a request's:
// escapes decoded, except those of reserved characters. It fails where no request could match.
func NormalizePath(path string) (string, error) {
	if !strings.HasPrefix(path, "/") {
		return "", errors.New(`it must start with "/"`)
	}
	if strings.Contains(path, "%") {
		if strings.Contains(percentEscape.ReplaceAllString(path, ""), "%") {
			return "", errors.New(`it has a "%" that starts no escape`)
		}
		path = percentEscape.ReplaceAllStringFunc(path, decodeUnreserved)
	}
	if !utf8.ValidString(path) || strings.ContainsFunc(path, func(c rune) bool { return c < ' ' }) {
		return "", errors.New("it holds a control character or is not UTF-8")
	}
	for _, segment := range []string{"//", "/./", "/../"} {
		if strings.Contains(strings.TrimSuffix(path, "/")+"/", segment) || strings.Contains(path, segment) {
			return "", fmt.Errorf("it must not contain %q", segment)
		}
	}
	return path, nil
}

func decodeUnreserved(escape string) string {
	value, _ := strconv.ParseUint(escape[1:], 16, 8) // The pattern admits two hex digits only.
	if strings.IndexByte("!*'();:@&=+$,/?%#[]", byte(value)) >= 0 {
		return strings.ToUpper(escape)
	}
	return string([]byte{byte(value)})
}

// RegexPath returns the route path for a regular expression, or why Kong would refuse it.
// The traditional router uses PCRE, which accepts more than can be checked here.
func RegexPath(pattern string, flavor RouterFlavor) (string, error) {
	if !strings.HasPrefix(pattern, "/") {
		return "", errors.New(`the expression must start with "/"`)
	}
	if strings.Contains(pattern, "//") {
		return "", errors.New(`it must not contain "//"`)
	}
	checked := pattern
	if flavor == Traditional {
		checked = pcreOnly.ReplaceAllStringFunc(pattern, plainEquivalent)
	}
	return "~" + pattern, CheckRegex(checked)
}

// pcreOnly finds lookaround, atomic groups, back-references and possessive quantifiers.
var pcreOnly = regexp.MustCompile(`\\.|\(\?(<?[=!]|>)|[*+?}]\+`)

// plainEquivalent stands in for a PCRE construct, so that the rest of the pattern is still checked.
func plainEquivalent(construct string) string {
	switch {
	case construct[0] == '(':
		return "(?:"
	case construct[0] != '\\':
		return construct[:1]
	case strings.ContainsAny(construct, "123456789hHKRZQE"):
		return "x"
	}
	return construct
}
