package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/phrase"
	"github.com/kongrant/kongrant/pkg/findings"
)

var severityColors = map[findings.Severity]Color{findings.Error: Red, findings.Warning: Yellow, findings.Info: Cyan}

// Text writes each finding under a heading that starts with file:line, as editors expect: every error, and
// up to the limit the warnings and infos of each reason. Its summary also counts those that were silenced.
func Text(w io.Writer, list []findings.Finding, style Style, limit Limit, silenced int) error {
	out := newPage(w, style, limit)
	seen := map[findings.Reason]int{}
	for _, f := range list {
		if f.Severity != findings.Error {
			if seen[f.Reason]++; limit > 0 && seen[f.Reason] > int(limit) {
				continue
			}
		}
		if f.File != "" {
			fmt.Fprintf(out, "%s:%d: ", Printable(f.File), f.Line)
		}
		heading := style.Paint(severityColors[f.Severity], string(f.Severity)) + " " + style.Paint(Bold, Printable(string(f.Reason)))
		if subject := subjectOf(f); subject != "" {
			heading += ": " + Printable(subject)
		}
		fmt.Fprintf(out, "%s\n  %s\n", heading, Printable(f.Message))
		if f.Hint != "" {
			fmt.Fprintf(out, "  %s %s\n", style.Paint(Cyan, "hint:"), Printable(f.Hint))
		}
		fmt.Fprintln(out)
	}
	for _, reason := range slices.Sorted(maps.Keys(seen)) {
		if limit > 0 {
			out.more(0, seen[reason]-int(limit), string(reason)+" finding")
		}
	}
	fmt.Fprint(out, summary(list))
	if silenced > 0 {
		fmt.Fprintf(out, " %d silenced.", silenced)
	}
	fmt.Fprintln(out)
	return out.Flush()
}

func objectOf(f findings.Finding) string { return strings.TrimSpace(f.Object().String()) }

// subjectOf is the object, with its environments if the input has several.
func subjectOf(f findings.Finding) string {
	if f.Environments == "" {
		return objectOf(f)
	}
	return objectOf(f) + " (in " + Some(strings.Split(f.Environments, ",")) + ")"
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const shown = 4
	if len(names) > shown {
		return phrase.List(names, shown-1, len(names))
	}
	return strings.Join(names, ", ")
}

func summary(list []findings.Finding) string {
	counts := lo.CountValuesBy(list, func(f findings.Finding) findings.Severity { return f.Severity })
	var parts []string
	for _, severity := range []findings.Severity{findings.Error, findings.Warning} {
		if count := counts[severity]; count > 0 {
			parts = append(parts, phrase.Count(count, string(severity)))
		}
	}
	if count := counts[findings.Info]; count > 0 {
		parts = append(parts, fmt.Sprintf("%d info", count))
	}
	return cmp.Or(strings.Join(parts, ", "), "No findings") + "."
}

// JSON writes {"findings": [...]}.
func JSON(w io.Writer, list []findings.Finding) error {
	return Document(w, map[string][]findings.Finding{"findings": list})
}
