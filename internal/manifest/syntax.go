package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	yamlv4 "go.yaml.in/yaml/v4"
)

var parserMessage = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxError rewords a parser's error. It quotes no input, which may be part of a Secret.
func (c *chunk) syntaxError(err error) error {
	parts := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message := parts[2]
	// Version 3 of the parser accepts what kubectl does, but only version 4 knows where a fault is.
	switch fault := diagnose(c.text); {
	case fault == nil:
	case fault.Stage == yamlv4.ReaderStage:
		line, message = firstUnreadableLine(c.text), "the file must be UTF-8 text without control characters"
	case fault.Message != message:
		// Being stricter, it stopped at something else.
	case strings.HasPrefix(message, "could not find expected ':'"):
		// The parser notices only on the next line.
		line = fault.ContextMark.Line
	default:
		if line = fault.Mark.Line; fault.ContextMark.Line > 0 && fault.ContextMark.Line != line {
			message += fmt.Sprintf(" (%s that starts on line %d)", fault.ContextMsg, c.linesBefore+fault.ContextMark.Line)
		}
	}
	if strings.HasPrefix(message, "unknown anchor") {
		message = unknownAnchor
	}
	return c.errorf(max(line, 1), "invalid YAML: %s%s", message, likelyCause(lineOf(c.text, line-1), lineOf(c.text, line)))
}

func diagnose(text []byte) *yamlv4.LoadError {
	for parser := yamlv4.NewDecoder(bytes.NewReader(text)); ; {
		if err := parser.Decode(&yamlv4.Node{}); err != nil {
			fault, _ := errors.AsType[*yamlv4.LoadError](err)
			return fault
		}
	}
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

func firstUnreadableLine(text []byte) int {
	i := bytes.IndexFunc(text, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r)
	})
	return 1 + bytes.Count(text[:max(i, 0)], []byte("\n"))
}

func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return string(line)
		}
	}
	return ""
}
