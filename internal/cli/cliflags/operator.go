package cliflags

import (
	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
)

func registerOperatorFlags(cmd *cobra.Command, options *stage.OperatorOptions) {
	cmd.Flags().Var(ObjectName(&options.ControlPlane), "control-plane", "translate this KonnectGatewayControlPlane's entities, and nothing else")
	cmd.Flags().StringSliceVar(&options.GlobalBindingNamespaces, "global-binding-namespaces", nil,
		"`namespaces` whose KongPluginBindings may apply to every request of a self-managed gateway")
	lo.Must0(cmd.RegisterFlagCompletionFunc("control-plane", cobra.NoFileCompletions))
	lo.Must0(cmd.RegisterFlagCompletionFunc("global-binding-namespaces", cobra.NoFileCompletions))
}
