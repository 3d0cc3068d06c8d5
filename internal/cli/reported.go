package cli

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// kongsVerdicts are the reasons that can rest on a running Kong, which a command does not ask.
var kongsVerdicts = []findings.Reason{findings.InvalidPlugin, findings.RejectedByKong, findings.LastAcceptedVersion}

// askController adds the controller's findings about what the command cannot see, and returns those that it added.
func (t *translated) askController(cmd *cobra.Command, options translator.Options) ([]findings.Finding, error) {
	// The controller has not seen the files, which may fix what it reports.
	if t.source.cluster == nil || len(t.source.files.Entries()) > 0 {
		return nil, nil
	}
	reported, err := t.source.cluster.Reported(cmd.Context(), options.GatewayController)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster: %w", err)
	}
	seesAll := len(t.gaps) == 0
	if len(reported.Unheard) > 0 && !seesAll {
		t.gaps = append(t.gaps, "the controller's Events in "+report.Some(reported.Unheard))
	}
	type verdict struct {
		object   store.Ref
		severity findings.Severity
		reason   findings.Reason
	}
	verdictOf := func(f findings.Finding, _ int) verdict { return verdict{f.Object(), f.Severity, f.Reason} }
	known := lo.Keyify(lo.Map(t.Findings, verdictOf))
	added := lo.Reject(reported.Findings, func(f findings.Finding, _ int) bool {
		return seesAll && !slices.Contains(kongsVerdicts, f.Reason) || lo.HasKey(known, verdictOf(f, 0))
	})
	failing := lo.Keyify(lo.FilterMap(added, func(f findings.Finding, _ int) (store.Ref, bool) { return f.Object(), f.Severity == findings.Error }))
	open := lo.Reject(t.Findings, func(f findings.Finding, _ int) bool {
		return f.Reason == findings.Unknown && lo.HasKey(failing, f.Object())
	})
	t.Findings = findings.Normalize(slices.Concat(open, added))
	return added, nil
}
