package cli

import (
	"fmt"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kongrant/kongrant/internal/certificates"
)

func newCertificates() *cobra.Command {
	var target inputFlags
	var webhook string
	cmd := &cobra.Command{
		Use:   "certificates -n NAMESPACE SECRET...",
		Short: "Fill an installation's empty Secrets with TLS key pairs",
		Long: `Give each empty Secret a self-signed key pair for the Service of the same name. A Secret that has
a key pair keeps it. The manifests in deploy/ run this as a Job.`,
		Example: `  kongrant certificates -n kongrant --webhook kongrant kong-admin kong-admin-client`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			config, err := target.clientConfig().ClientConfig()
			if err != nil {
				return fmt.Errorf("kubeconfig: %w", err)
			}
			secrets, err := coreclient.NewForConfig(config)
			if err != nil {
				return err
			}
			for _, name := range names {
				if _, err := certificates.Fill(cmd.Context(), secrets, target.namespace, name); err != nil {
					return err
				}
			}
			if webhook == "" {
				return nil
			}
			admission, err := admissionclient.NewForConfig(config)
			if err != nil {
				return err
			}
			return certificates.Trust(cmd.Context(), secrets, admission.ValidatingWebhookConfigurations(), webhook)
		},
	}
	cmd.Flags().StringVarP(&target.namespace, "namespace", "n", "", "`namespace` of the Secrets")
	cmd.Flags().StringVar(&webhook, "webhook", "", "`name` of a ValidatingWebhookConfiguration: also fill its Service's Secret, and set its caBundle")
	cmd.Flags().StringVar(&target.kubeconfig, "kubeconfig", "", "`path` of the kubeconfig file")
	lo.Must0(cmd.MarkFlagRequired("namespace"))
	return cmd
}
