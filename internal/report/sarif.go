package report

import (
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/version"
	"github.com/kongrant/kongrant/pkg/findings"
)

// The parts of SARIF 2.1.0 that findings need.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID findings.Reason `json:"id"`
	}
	sarifResult struct {
		RuleID  findings.Reason `json:"ruleId"`
		Level   string          `json:"level"`
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
		Logical []sarifName `json:"logicalLocations,omitempty"`
	}
	sarifName struct {
		Name string `json:"fullyQualifiedName"`
	}
)

var (
	sarifLevels = map[findings.Severity]string{findings.Error: "error", findings.Warning: "warning", findings.Info: "note"}
	// In SARIF's plain text, "](" would make a link and braces a placeholder.
	sarifText = strings.NewReplacer("](", "] (", "{", "{{", "}", "}}")
)

// SARIF writes the findings for a code scanning service.
func SARIF(w io.Writer, list []findings.Finding) error {
	run := sarifRun{Results: make([]sarifResult, len(list))}
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "kongrant", version.String()
	driver.Rules = lo.Uniq(lo.Map(list, func(f findings.Finding, _ int) sarifRule { return sarifRule{f.Reason} }))
	for i, f := range list {
		result := &run.Results[i]
		result.RuleID, result.Level, result.Message.Text = f.Reason, sarifLevels[f.Severity], sarifText.Replace(standalone(f))
		var location sarifLocation
		if f.Name != "" {
			location.Logical = []sarifName{{objectOf(f)}}
		}
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = artifactOf(f), max(f.Line, 1)
		result.Locations = []sarifLocation{location}
	}
	return Document(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// artifactOf gives every finding a relative path, because GitHub refuses a whole log for one result
// that has none. Where no file of the checkout holds the object, the path only says what does.
func artifactOf(f findings.Finding) string {
	file, found := checkedOutPath(f)
	switch {
	case f.File == manifest.StdinName:
		file = "stdin"
	case !found:
		file = path.Join("cluster", f.Namespace, f.Kind, f.Name)
	case !filepath.IsLocal(file):
		file = path.Join("outside", path.Clean("/"+strings.TrimPrefix(file, filepath.VolumeName(file))))
	}
	return (&url.URL{Path: file}).String()
}

// checkedOutPath returns a finding's file as CI services know it: relative to the working folder.
func checkedOutPath(f findings.Finding) (file string, found bool) {
	file = filepath.Clean(f.File)
	if filepath.IsAbs(file) {
		folder, _ := os.Getwd() // Without it, Rel fails.
		if relative, err := filepath.Rel(folder, file); err == nil && filepath.IsLocal(relative) {
			file = relative
		}
	}
	return filepath.ToSlash(file), f.File != "" && f.File != manifest.StdinName
}

// standalone words a finding for a place that shows no heading.
func standalone(f findings.Finding) string {
	text := Printable(strings.TrimPrefix(subjectOf(f)+": "+f.Message, ": "))
	if f.Hint != "" {
		text += "\nhint: " + Printable(f.Hint)
	}
	return text
}
