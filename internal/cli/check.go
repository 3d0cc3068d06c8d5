package cli

import (
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/pkg/findings"
)

// never is the value of --fail-on that no finding reaches.
const never findings.Severity = "never"

func newCheck() *cobra.Command {
	var (
		source    pipeline
		format    string
		threshold findings.Severity
	)
	cmd := &cobra.Command{
		Use:   "check {-f PATH | --cluster}",
		Short: "Report what in a set of manifests would not take effect, and why",
		Long: `Report what in a set of manifests would not take effect, and why. Each finding has a file and a
line, and none shows a value from a Secret.`,
		Example: `  kongrant check -f manifests/

  # In CI, failing on warnings too
  kubectl kustomize overlays/prod | kongrant check -f - --fail-on=warning -o json`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := source.run(cmd)
			if err != nil {
				return err
			}
			if len(result.gaps) > 0 && format != "text" {
				result.Findings = append(result.Findings, *findings.Warningf(findings.Unknown, "%s", result.gapNotice()))
			}
			if stdout := cmd.OutOrStdout(); format == "json" {
				err = report.JSON(stdout, result.Findings)
			} else {
				err = report.Text(stdout, result.Findings, report.StyleFor(stdout))
			}
			if err != nil {
				return err
			}
			return failOn(result.Findings, threshold)
		},
	}
	source.register(cmd)
	choiceFlag(cmd, &format, "output", "o", "format of the findings", "text", "json")
	choiceFlag(cmd, &threshold, "fail-on", "", "least severity that gives exit status 1", findings.Error, findings.Warning, findings.Info, never)
	return cmd
}

func failOn(list []findings.Finding, threshold findings.Severity) error {
	if threshold != never && findings.Any(list, threshold) {
		return errFindings
	}
	return nil
}
