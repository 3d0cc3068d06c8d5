package golden

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
)

// The webhook decides by a finding's related objects, so a text must name no other.
func TestFindingsListTheObjectsThatTheyName(t *testing.T) {
	var patterns []string
	for _, kind := range store.Kinds() {
		if kind.Namespaced {
			patterns = append(patterns, kind.Kind)
		}
	}
	named, checked := regexp.MustCompile(`\b(?:`+strings.Join(patterns, "|")+`) [\w-]+/[\w.-]*\w`), 0
	check := func(name, text string, related findings.Refs) {
		var listed []string
		for _, ref := range related.List() {
			listed = append(listed, ref.String())
		}
		for _, object := range named.FindAllString(text, -1) {
			checked++
			assert.Contains(t, listed, object, "%s: %s", name, text)
		}
	}
	for _, c := range cases(t) {
		result, err := kongrant.TranslateFiles([]string{filepath.Join(c.dir, "in.yaml")}, kongrant.Options{
			Enterprise: c.flag("kong-edition", "") == "enterprise", GlobalBindingNamespaces: []string{"platform"},
		})
		require.NoError(t, err)
		for _, finding := range result.Findings {
			check(c.name, finding.Message, finding.Related)
			if finding.Reason == findings.Conflict {
				check(c.name, finding.Hint, finding.HintRelated)
			}
		}
	}
	require.Greater(t, checked, 100)
}
