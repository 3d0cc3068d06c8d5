package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/audit"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// tally sums up check's results over the environments.
type tally struct {
	findings, silenced []findings.Finding
	// unchecked holds the types of plugin that have no schema.
	unchecked map[string]bool
	// usedBundled is set once a config has been checked against the bundled schemas.
	usedBundled bool
	// sawKong is set once any route, plugin or consumer has been translated.
	sawKong bool
}

func (t *tally) silence(list []findings.Finding, objects *store.Store, rules []audit.Rule) []findings.Finding {
	kept, silenced := audit.Silence(list, objects, rules)
	t.silenced = lo.Union(t.silenced, silenced)
	return kept
}

func (t *tally) add(result *translated, list []findings.Finding, options translator.Options) {
	for _, f := range list {
		f.Environments = result.source.files.Name
		t.findings = append(t.findings, f)
	}
	schemas, bundled := options.Schemas, len(result.Plugins) > 0 && audit.UsesBundledSchemas(options)
	if bundled {
		schemas, _ = pluginschema.Bundled()
	}
	for _, plugin := range result.Plugins {
		if schemas[plugin.Type] == nil {
			t.unchecked[plugin.Type] = true
		} else if bundled {
			t.usedBundled = true
		}
	}
	t.sawKong = t.sawKong || len(result.State.Routes)+len(result.Plugins)+len(result.State.Consumers)+len(result.Checked)+len(result.Managed.Gateways) > 0
}

// merged gives once what several environments have in common, gravest first.
func (t *tally) merged() (list []findings.Finding) {
	index := map[findings.Finding]int{}
	for _, f := range t.findings {
		key := f
		key.Environments, key.Severity = "", ""
		i, repeated := index[key]
		switch {
		case !repeated:
			index[key], list = len(list), append(list, f)
		case f.Severity == list[i].Severity:
			list[i].Environments += "," + f.Environments
		case f.Severity.AtLeast(list[i].Severity):
			list[i] = f
		}
	}
	return findings.Normalize(list)
}

// writeNotes keeps a clean report from passing for a verdict on what was not checked.
func (t *tally) writeNotes(cmd *cobra.Command, rules []audit.Rule, options translator.Options) {
	for _, rule := range rules {
		if !slices.ContainsFunc(t.silenced, rule.Matches) {
			note(cmd, "--ignore %s matches no finding", rule.Text)
		}
	}
	if t.usedBundled {
		_, kongVersion := pluginschema.Bundled()
		note(cmd, "plugin config was checked against the fields of Kong %s; to check it against your Kong, give --schemas or --kong-admin-url", kongVersion)
	}
	unchecked := strings.Join(slices.Sorted(maps.Keys(t.unchecked)), ", ")
	switch {
	case !t.sawKong && !findings.Any(t.findings, findings.Warning):
		note(cmd, "the input has no route, plugin or consumer for this Kong, so little was checked")
	case len(t.unchecked) == 0:
	case options.Schemas == nil:
		note(cmd, "plugin config was not checked for %s: give --schemas or --kong-admin-url", unchecked)
	default:
		note(cmd, "plugin config was not checked for %s: the schema is not understood", unchecked)
	}
}
