package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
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
	line, message := faultyLine(c.text[:taken], max(reported, 1), err), parts[2]
	switch {
	case badEncoding.MatchString(message):
		message = "the file must be UTF-8 text without control characters"
	case strings.HasPrefix(message, "unknown anchor"):
		message = unknownAnchor
	case badCollection.MatchString(message) && reported+1 < line:
		message += fmt.Sprintf(" (in the list or mapping that starts on line %d)", c.linesBefore+reported+1)
	}
	return c.errorf(line, "invalid YAML: %s%s", message, likelyCause(lineOf(c.text, line-1), lineOf(c.text, line)))
}

// faultyLine finds the first line at which the text can be cut and still give the error. The parser
// itself tells only where the construct around a fault starts.
func faultyLine(text []byte, from int, fault error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	from = min(from, len(ends))
	return from + sort.Search(len(ends)-from, func(i int) bool {
		start := text[:ends[from+i-1]]
		// A cut within brackets causes some errors by itself, but not the same one after a comma.
		return firstError(start).Error() == fault.Error() && firstError(slices.Concat(start, []byte(","))).Error() == fault.Error()
	})
}

// firstError is io.EOF for valid YAML.
func firstError(text []byte) (err error) {
	for parser := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
		err = parser.Decode(&yaml.Node{})
	}
	return err
}

// likelyCause names what is hard to see, or to tell from the parser's words.
func likelyCause(previous, line string) string {
	switch {
	case strings.Contains(previous+line, "{{"):
		return "; " + templateAdvice
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "; remove the Markdown code fence"
	case strings.Contains(previous+line, "\u00a0"):
		return "; this line or the one before has a no-break space (U+00A0)"
	}
	return ""
}

func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return string(line)
		}
	}
	return ""
}
