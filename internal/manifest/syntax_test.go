package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASyntaxErrorNamesItsOwnLine(t *testing.T) {
	const head = "kind: Service\nspec:\n  a: 1\n"
	tail := strings.Repeat("z: 1\n", 200)
	for text, want := range map[string]string{
		"  b: 2\n  - c\n":                    ":5: invalid YAML: did not find expected key (in the list or mapping that starts on line 3)",
		"  b: [\n   1,\n   [2]\n   3]\n":     ":7: invalid YAML: did not find expected ',' or ']' (in the list or mapping that starts on line 4)",
		"  b: {\n   c: 1,\n   d: [] e: 2}\n": ":6: invalid YAML: did not find expected ',' or '}'",
		"  b: 'open\n  c: 1\n":               ":4: invalid YAML: found unexpected end of stream",
		"  b: \"a\n   \\q\"\n":               ":5: invalid YAML: found unknown escape character",
		"  b\n\n  c: 1\n":                    ":4: invalid YAML: could not find expected ':'",
		"  b: 1\n  c: \x01\n":                ":5: invalid YAML: the file must be UTF-8",
	} {
		_, err := read(head + text + tail)
		assert.ErrorContains(t, err, want, text)
	}
}
