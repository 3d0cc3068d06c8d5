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

// askController adds the controller's own findings where part of the cluster is unknown, and returns those that it added.
func (t *translated) askController(cmd *cobra.Command, options translator.Options) ([]findings.Finding, error) {
	if len(t.gaps) == 0 {
		return nil, nil
	}
	reported, err := t.source.cluster.Reported(cmd.Context(), options.GatewayController)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster: %w", err)
	}
	if len(reported.Unheard) > 0 {
		t.gaps = append(t.gaps, "the controller's Events in "+report.Some(reported.Unheard))
	}
	// The controller has not seen the files, which may mend what it reports.
	changed := lo.Keyify(lo.Map(t.source.files.Entries(), func(entry *store.Entry, _ int) string { return entry.Namespace }))
	key := func(f findings.Finding, reason findings.Reason) findings.Finding {
		return findings.Finding{Reason: reason, Kind: f.Kind, Namespace: f.Namespace, Name: f.Name}
	}
	known := lo.Keyify(lo.Map(t.Findings, func(f findings.Finding, _ int) findings.Finding { return key(f, f.Reason) }))
	added := lo.Reject(reported.Findings, func(f findings.Finding, _ int) bool {
		return lo.HasKey(changed, f.Namespace) || lo.HasKey(known, key(f, f.Reason))
	})
	answered := lo.Keyify(lo.FilterMap(added, func(f findings.Finding, _ int) (findings.Finding, bool) {
		return key(f, findings.Unknown), f.Severity == findings.Error
	}))
	open := lo.Reject(t.Findings, func(f findings.Finding, _ int) bool { return lo.HasKey(answered, key(f, f.Reason)) })
	t.Findings = findings.Normalize(slices.Concat(open, added))
	return added, nil
}
