package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/kongrant/kongrant/internal/yamlline"
)

var (
	parserMessage = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`)
	badEncoding   = regexp.MustCompile(`UTF-8|^invalid Unicode character$|^control characters`)
	// The parser reports these with the line before the start of the enclosing list or mapping.
	badCollection = regexp.MustCompile(`^did not find expected (key|'-'|',')`)
)

// syntaxError rewords the error of a parser that had taken in the first bytes of the chunk. It quotes
// no input, which may be part of a Secret.
func (c *chunk) syntaxError(err error, taken int) error {
	parts := parserMessage.FindStringSubmatch(err.Error())
	reported, _ := strconv.Atoi(parts[1])
	line, message, cause := yamlline.OfFault(c.text[:taken], max(reported, 1), err), parts[2], Malformed
	switch {
	case badEncoding.MatchString(message):
		message = "the file must be UTF-8 text without control characters"
	case strings.HasPrefix(message, "unknown anchor"):
		message, cause = unknownAnchor, LooseAlias
	case badCollection.MatchString(message) && reported+1 < line:
		message += fmt.Sprintf(" (in the list or mapping that starts on line %d)", c.linesBefore+reported+1)
	}
	// These are hard to see, or to tell from the parser's words.
	switch own, both := lineOf(c.text, line), lineOf(c.text, line-1)+lineOf(c.text, line); {
	case strings.Contains(both, "{{"), strings.Contains(both, "{%"):
		cause = Template
	case strings.HasPrefix(strings.TrimLeft(own, " "), "\t"):
		message += "; indent with spaces, not tabs"
	case strings.HasPrefix(own, "```"):
		message += "; remove the Markdown code fence"
	case strings.Contains(both, "\u00a0"):
		message += "; this line or the one before has a no-break space (U+00A0)"
	}
	return c.invalidYAML(line, message, cause)
}

func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return string(line)
		}
	}
	return ""
}
