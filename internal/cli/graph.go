package cli

import (
	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/analysis/graph"
	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/report/graphpage"
)

func newGraph() *cobra.Command {
	var (
		source pipeline
		format string
		focus  []string
		limit  uint16
	)
	cmd := &cobra.Command{
		Use:   "graph {-f PATH | --cluster}",
		Short: "Draw who uses which plugin, and by which grant",
		Long: `Draw the references to plugins and across namespaces, each with the grant that allows it or marked as
denied. Objects that make the same references share a box. The exit status is 0 whatever is denied.`,
		Example: `  # One page to search and filter, for any number of namespaces
  kongrant graph --cluster -o html > graph.html

  # A picture of one namespace and its neighbours
  kongrant graph -f manifests/ --focus shop -o dot | dot -Tsvg > shop.svg`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, input, err := source.load(cmd)
			if err != nil {
				return err
			}
			result, err := input.translate(cmd, options)
			if err != nil {
				return err
			}
			g := graph.Build(result.objects, result.Result, focus)
			g.Unread = result.gaps
			switch stdout := cmd.OutOrStdout(); format {
			case "dot":
				return report.DOT(stdout, g, report.Limit(limit))
			case "html":
				return graphpage.Write(stdout, g)
			case "json":
				return report.Document(stdout, g)
			default:
				return report.Mermaid(stdout, g, report.Limit(limit))
			}
		},
	}
	source.registerForReport(cmd)
	cliflags.Choice(cmd, &format, "output", "o", "format of the graph", "mermaid", "dot", "html", "json")
	cmd.Flags().StringSliceVar(&focus, "focus", nil, "keep only the references from or to this `namespace`; repeatable")
	cmd.Flags().Uint16Var(&limit, "limit", 30, "`number` of links that mermaid and dot draw, problems first, or 0 for all")
	lo.Must0(cmd.RegisterFlagCompletionFunc("focus", cobra.NoFileCompletions))
	return cmd
}
