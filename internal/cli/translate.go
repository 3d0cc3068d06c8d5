package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/dataplane/render"
)

func newTranslate() *cobra.Command {
	var (
		source     pipeline
		format     string
		filterTags []string
	)
	cmd := &cobra.Command{
		Use:   "translate {-f PATH | --cluster}",
		Short: "Print the Kong configuration for a set of manifests",
		Long: `Print the Kong configuration for a set of manifests. It needs no cluster and no Kong.

The configuration goes to standard output and holds the values of Secrets. Findings go to standard
error. With error findings the exit status is 1, and the configuration is still printed, with the
routes that they concern blocked.`,
		Example: `  # Configuration for a DB-less Kong
  kongrant translate -f manifests/ > kong.json

  # From a Helm chart, for decK
  helm template shop ./chart | kongrant translate -f - -n shop -o deck > kong.yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cliflags.CheckFilterTags(filterTags); err != nil {
				return err
			}
			options, input, err := source.load(cmd)
			if err != nil {
				return err
			}
			options.Target.Database = format == "deck"
			result, err := input.translate(cmd, options)
			if err != nil {
				return err
			}
			if len(result.gaps) > 0 {
				return errors.New("no configuration is printed, because it would be incomplete: use an account that may read all of it")
			}
			switch stdout := cmd.OutOrStdout(); format {
			case "deck":
				err = render.WriteDeck(stdout, result.State, filterTags)
			case "yaml":
				err = render.WriteDBLessYAML(stdout, result.State)
			default:
				err = render.WriteDBLess(stdout, result.State)
			}
			if err != nil {
				return err
			}
			noteMissingEndpoints(cmd, result)
			noteManagedGateways(cmd, result)
			return reportFindings(cmd, result.Findings)
		},
	}
	source.register(cmd)
	cliflags.Choice(cmd, &format, "output", "o", "DB-less configuration as JSON or YAML, or a decK file", "json", "yaml", "deck")
	cmd.Flags().StringSliceVar(&filterTags, "kong-admin-filter-tag", []string{render.DefaultFilterTag},
		"with -o deck, the select `tag` that keeps decK from others' entities; repeatable")
	return cmd
}
