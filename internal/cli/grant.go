package cli

import (
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/analysis/suggest"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
)

func newGrant() *cobra.Command {
	var (
		flags  pipeline
		format string
	)
	cmd := &cobra.Command{
		Use:   "grant -f PATH",
		Short: "Print the grants that would allow the denied references",
		Long: `Print the least grants that would allow the denied references, each under a comment on what it would
change. Nothing is applied. Read the comments first: a grant to a consumer can take a plugin away
from every other caller.`,
		Example: `  kongrant grant -f manifests/ > grants.yaml
  kongrant grant --cluster`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags.registerForReport(cmd)
	choiceFlag(cmd, &format, "output", "o", "manifests with comments, or a report", "yaml", "json")
	limit := limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		answer, err := suggestGrants(cmd, &flags)
		if err != nil {
			return err
		}
		if stdout := cmd.OutOrStdout(); format == "yaml" {
			return answer.YAML(stdout, report.StyleFor(stdout), limit())
		}
		return report.Document(cmd.OutOrStdout(), answer)
	}
	return cmd
}

func suggestGrants(cmd *cobra.Command, flags *pipeline) (answer report.Grants, err error) {
	options, source, err := flags.load(cmd)
	if err != nil {
		return answer, err
	}
	before, err := source.decide(cmd, options)
	if err != nil {
		return answer, err
	}
	answer.Unknown = before.gaps
	answer.Grants, err = suggest.Grants(before.objects.Snapshot(), before.Result, options.Target.Flavor, func(added []*store.Entry) (*translator.Result, error) {
		source.added = added
		after, err := source.decide(cmd, options)
		if err != nil {
			return nil, err
		}
		answer.Unknown = after.gaps
		return after.Result, nil
	})
	return answer, err
}
