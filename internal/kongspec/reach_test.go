package kongspec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// Rewrites and filters are exempt from the check for code, so the users' text in them must hold none.
func TestEscapedTextIsAPlainTemplate(t *testing.T) {
	var extend func(text string, depth int)
	extend = func(text string, depth int) {
		escaped := kongspec.TemplateText(text)
		assert.True(t, kongspec.IsPlainTemplate(escaped+"$(uri_captures[1])"+escaped), text)
		for _, piece := range []string{"$", "(", ")", `"`, "f"} {
			if depth > 0 {
				extend(text+piece, depth-1)
			}
		}
	}
	extend("", 5)
	assert.False(t, kongspec.IsPlainTemplate("$(f())"))
}
