package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/version"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print kongrant's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "kongrant", version.String())
			return err
		},
	}
}
