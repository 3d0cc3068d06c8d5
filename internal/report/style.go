// Package report writes findings for people and for programs.
package report

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Color is a terminal's code for a look.
type Color string

// The looks that reports use.
const (
	Bold   Color = "1"
	Red    Color = "1;31"
	Yellow Color = "1;33"
	Cyan   Color = "36"
)

// Style says how text is written. The zero value is plain.
type Style struct {
	Colored bool
}

// StyleFor colours a terminal, unless NO_COLOR is set or the terminal is dumb.
func StyleFor(w io.Writer) Style {
	return Style{Colored: IsTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether w is a terminal that can redraw a line.
func IsTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" //nolint:gosec // It fits.
}

// Paint returns text made Printable, in the colour.
func (s Style) Paint(color Color, text string) string {
	if !s.Colored {
		return Printable(text)
	}
	return "\x1b[" + string(color) + "m" + Printable(text) + "\x1b[0m"
}

// Printable spells out line breaks and other control characters, so that text from a manifest can
// neither command a terminal nor pass for a line of the report.
func Printable(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
