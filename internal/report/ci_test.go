package report_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/pkg/findings"
)

var awkward = []findings.Finding{
	{
		Severity: findings.Error, Reason: findings.Conflict, Kind: "Service", Namespace: "shop", Name: "api", Line: 7,
		File: filepath.Join(lo.Must(os.Getwd()), "a,b: 1%#.yaml"), Message: "100%0A\n::error::[x](y) {0}", Hint: "fix it",
	},
	{Severity: findings.Info, Reason: findings.UnusedGrant, Kind: "ReferenceGrant", Namespace: "shop", Name: "old", File: "<stdin>", Line: 3, Message: "unused"},
}

func TestGitHub(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report.GitHub(&out, awkward))
	require.Equal(t, `::error file=a%2Cb%3A 1%25#.yaml,line=7,title=Conflict::Service shop/api: 100%250A\n::error::[x](y) {0}%0Ahint: fix it
::notice title=UnusedGrant::ReferenceGrant shop/old: unused
`, out.String())
}

func TestSARIF(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report.SARIF(&out, awkward))
	require.JSONEq(t, `{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{
		"tool": {"driver": {"name": "kongrant", "version": "(devel)", "rules": [{"id": "Conflict"}, {"id": "UnusedGrant"}]}},
		"results": [
			{"ruleId": "Conflict", "level": "error", "message": {"text": "Service shop/api: 100%0A\\n::error::[x] (y) {{0}}\nhint: fix it"},
				"locations": [{"logicalLocations": [{"fullyQualifiedName": "Service shop/api"}],
					"physicalLocation": {"artifactLocation": {"uri": "./a,b:%201%25%23.yaml"}, "region": {"startLine": 7}}}]},
			{"ruleId": "UnusedGrant", "level": "note", "message": {"text": "ReferenceGrant shop/old: unused"},
				"locations": [{"logicalLocations": [{"fullyQualifiedName": "ReferenceGrant shop/old"}],
					"physicalLocation": {"artifactLocation": {"uri": "stdin"}, "region": {"startLine": 3}}}]}
		]}]}`, out.String())

	out.Reset()
	require.NoError(t, report.SARIF(&out, nil))
	require.Contains(t, out.String(), `"results": []`) // Without it, old alerts would stay open.
}

func TestDigestShowsEveryError(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report.Text(&out, slices.Repeat(awkward, 5), report.Style{}, 2, 1))
	require.Equal(t, 5, strings.Count(out.String(), "error Conflict"))
	require.Equal(t, 2, strings.Count(out.String(), "info UnusedGrant"))
	require.Contains(t, out.String(), "3 more UnusedGrant findings (--limit=0 shows all)\n5 errors, 5 info. 1 silenced.\n")
}

func TestSARIFAlwaysHasARelativeLocation(t *testing.T) {
	for uri, finding := range map[string]findings.Finding{
		"cluster":                  {},
		"cluster/shop/Service/api": {Kind: "Service", Namespace: "shop", Name: "api"},
		"outside/srv/a.yaml":       {File: "/srv/a.yaml"},
		"outside/main/a.yaml":      {File: "../main/a.yaml"},
	} {
		var out strings.Builder
		require.NoError(t, report.SARIF(&out, []findings.Finding{finding}))
		require.Contains(t, strings.Join(strings.Fields(out.String()), ""), `"physicalLocation":{"artifactLocation":{"uri":"`+uri+`"},"region":{"startLine":1}}`)
	}
}
