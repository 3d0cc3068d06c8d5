package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/repository"
	"github.com/kongrant/kongrant/pkg/findings"
)

// readFiles says on standard error what it passed over.
func (f *inputFlags) readFiles(cmd *cobra.Command, paths, kustomizations []string, flavor kongspec.RouterFlavor) (*repository.Repository, error) {
	class, _ := cmd.Flags().GetString("ingress-class") // Every command that reads files translates them.
	files, err := repository.Read(repository.Request{
		Paths: paths, Kustomizations: kustomizations, Exclude: f.exclude, Stdin: cmd.InOrStdin(), Namespace: f.namespace,
		Observers: []manifest.Observer{translator.Preparer(flavor)}, IngressClass: class, Partial: f.partial,
	})
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, alike := range lo.PartitionBy(files.Skipped, func(s repository.Skipped) string { return s.Why }) {
		reasons = append(reasons, "as "+alike[0].Why+": "+report.Some(lo.Map(alike, func(s repository.Skipped, _ int) string { return s.Path })))
	}
	if len(reasons) > 0 {
		note(cmd, "skipped %s", strings.Join(reasons, "; "))
	}
	noteGaps(cmd, files.Gaps)
	return files, nil
}

// loadFiles reads files as one environment.
func (f *inputFlags) loadFiles(cmd *cobra.Command, paths, kustomizations []string, flavor kongspec.RouterFlavor) (*repository.Environment, error) {
	if len(paths)+len(kustomizations) == 0 {
		return &repository.Environment{}, nil
	}
	files, err := f.readFiles(cmd, paths, kustomizations, flavor)
	if err != nil {
		return nil, err
	}
	noteBroken(cmd, files)
	return files.Whole()
}

// noteBroken is for a command that prints no findings about files.
func noteBroken(cmd *cobra.Command, files *repository.Repository) {
	for _, finding := range files.Findings() {
		note(cmd, "not read: %s:%d: %s", finding.File, finding.Line, finding.Message)
	}
}

// loadEach is load with an input for each environment. The findings are about the files themselves.
func (f *inputFlags) loadEach(cmd *cobra.Command, flavor kongspec.RouterFlavor) (sources []input, aboutFiles []findings.Finding, err error) {
	if f.readsCluster() || !f.readsFiles() {
		source, err := f.load(cmd, flavor)
		return []input{source}, nil, err
	}
	files, err := f.readFiles(cmd, f.paths, f.kustomizations, flavor)
	if err != nil {
		return nil, nil, err
	}
	environments, setApart, err := files.Environments()
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, environment := range environments {
		sources, names = append(sources, input{files: environment}), append(names, environment.Name)
	}
	if len(names) > 1 {
		note(cmd, "checking %d environments: %s", len(names), report.Some(names))
	}
	return sources, slices.Concat(files.Findings(), files.Unchecked(), setApart), nil
}

// noteGaps writes one line for all charts, and one for each other cause. What is broken is a finding.
func noteGaps(cmd *cobra.Command, gaps []repository.Gap) {
	byKind := lo.GroupBy(gaps, func(gap repository.Gap) repository.GapKind { return gap.Kind })
	switch charts := lo.Map(byKind[repository.Chart], func(gap repository.Gap, _ int) string { return gap.File }); {
	case len(charts) == 0:
	case cmd.Name() == "diff":
		note(cmd, `not read: Helm charts (%s); save the output of "helm template" for each version, and give those files to --from and --to`, report.Some(charts))
	default:
		note(cmd, `not read: Helm charts (%s); render one with "helm template %s | kongrant %s -f -"`, report.Some(charts), charts[0], cmd.Name())
	}
	for _, alike := range lo.PartitionBy(byKind[repository.Unread], func(gap repository.Gap) string { return gap.Message }) {
		note(cmd, "not read: %s: %s", report.Some(lo.Map(alike, func(gap repository.Gap, _ int) string { return gap.String() })), alike[0].Message)
	}
}
