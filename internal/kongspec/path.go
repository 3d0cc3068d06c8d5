package kongspec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxPathBytes bounds a path or a pattern. By default, Kong refuses a longer request line.
const MaxPathBytes = 8 << 10

var errPathTooLong = fmt.Errorf("it is over the limit of %d bytes", MaxPathBytes)

var percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// NormalizePath returns a literal path in the form in which Kong compares it with a request's:
// escapes decoded, except those of reserved characters. It fails where no request could match.
func NormalizePath(path string) (string, error) {
	if !strings.HasPrefix(path, "/") {
		return "", errors.New(`it must start with "/"`)
	}
	if len(path) > MaxPathBytes {
		return "", errPathTooLong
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
