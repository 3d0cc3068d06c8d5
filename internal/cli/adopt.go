package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/internal/analysis/adopt"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
)

func newAdopt() *cobra.Command {
	var flags pipeline
	cmd := &cobra.Command{
		Use:   "adopt -f PATH --policy NAMESPACE/NAME",
		Short: "Print the policy and grants that keep today's traffic",
		Long: `Print the least policy and grants under which requests get what they get with every namespace trusted,
as with Kong Ingress Controller. Each entry is under a comment on what it allows. Nothing is applied:
delete what you do not mean to allow, apply the rest, and give the controller the same --policy.`,
		Example: `  kongrant adopt --cluster --policy kong/policy > adoption.yaml`,
		Args:    noArguments,
	}
	flags.registerForReport(cmd)
	limit := limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		answer, err := planAdoption(cmd, &flags)
		if err != nil {
			return err
		}
		return answer.YAML(cmd.OutOrStdout(), report.StyleFor(cmd.OutOrStdout()), limit())
	}
	return cmd
}

func planAdoption(cmd *cobra.Command, flags *pipeline) (answer report.Adoption, err error) {
	options, source, err := flags.load(cmd)
	if err != nil {
		return answer, err
	}
	name := options.Policy
	if name.Name == "" {
		return answer, errors.New("give --policy NAMESPACE/NAME, the ConfigMap to write")
	}
	before, err := source.decide(cmd, options)
	if err != nil && !errors.Is(err, stage.ErrNoSettings) {
		return answer, err
	}
	if existing := before.objects.Get(store.ConfigMaps.Ref(name.Namespace, name.Name)); existing != nil {
		return answer, fmt.Errorf("%s exists, and applying the output would replace it; give --policy another name, and merge the two", existing.Ref)
	}
	answer.ConfigMap = name
	answer.Plan, err = adopt.Make(before.objects.Snapshot(), options.Target.Flavor, func(plan *adopt.Plan, added []*store.Entry) (*translator.Result, error) {
		policy := store.ConfigMaps.Entry(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Data: map[string]string{"policy.yaml": report.Policy(plan, 1)},
		}, nil)
		return source.retranslator(cmd, options, &answer.Unknown)(append([]*store.Entry{policy}, added...))
	})
	return answer, err
}
