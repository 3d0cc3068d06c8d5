package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kongrant/kongrant/internal/analysis/suggest"
	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/grants"
)

func newGrant() *cobra.Command {
	var (
		flags  pipeline
		format string
		admit  []string
	)
	cmd := &cobra.Command{
		Use:   "grant -f PATH",
		Short: "Print the grants that would allow the denied references",
		Long: `Print the least grants that would allow the denied references, each under a comment on what it would
change. Nothing is applied. Read the comments first: a grant to a consumer can take a plugin away
from every other caller.

With --admit, it also prints the grant that lets a namespace's consumers past the authentication of a
Service, a route or a KongPlugin.`,
		Example: `  kongrant grant -f manifests/ > grants.yaml
  kongrant grant --cluster --admit partners:service/shop/api`,
		Args: noArguments,
	}
	flags.registerForReport(cmd)
	cliflags.Choice(cmd, &format, "output", "o", "manifests with comments, or a report", "yaml", "json")
	cmd.Flags().StringArrayVar(&admit, "admit", nil, "also admit a namespace's consumers to an object, as `NAMESPACE:KIND/NAMESPACE/NAME`")
	limit := limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		answer, err := suggestGrants(cmd, &flags, admit)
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

func suggestGrants(cmd *cobra.Command, flags *pipeline, admit []string) (answer report.Grants, err error) {
	options, source, err := flags.load(cmd)
	if err != nil {
		return answer, err
	}
	before, err := source.decide(cmd, options)
	if err != nil {
		return answer, err
	}
	admissions, err := lo.MapErr(admit, func(text string, _ int) (grants.Reference, error) { return parseAdmission(text, before) })
	if err != nil {
		return answer, fmt.Errorf("--admit: %w", err)
	}
	answer.Unknown = before.gaps
	translate := source.retranslator(cmd, options, &answer.Unknown)
	answer.Grants, err = suggest.Grants(before.objects.Snapshot(), before.Result, admissions, options.Target.Flavor, translate)
	return answer, err
}

var admitsConsumers = []string{"Service", "Ingress", "HTTPRoute", "GRPCRoute", "KongService", "KongRoute", "KongPlugin"}

// parseAdmission reads NAMESPACE:KIND/NAMESPACE/NAME as a reference from that namespace's consumers.
func parseAdmission(text string, input *translated) (admission grants.Reference, err error) {
	namespace, object, _ := strings.Cut(text, ":")
	if validation.IsDNS1123Label(namespace) != nil || strings.Count(object, "/") != 2 {
		return admission, fmt.Errorf("%q must have the form NAMESPACE:KIND/NAMESPACE/NAME, as in partners:service/shop/api", text)
	}
	admission.From = store.KongConsumers.Ref(namespace, "")
	if admission.To, err = parseObject(object, ""); err != nil {
		return admission, err
	}
	switch {
	case !slices.Contains(admitsConsumers, admission.To.Kind):
		return admission, fmt.Errorf("a %s admits no consumers; name one of %s", admission.To.Kind, strings.Join(admitsConsumers, ", "))
	case namespace == admission.To.Namespace:
		return admission, fmt.Errorf("the consumers of namespace %s need no grant for %s", namespace, admission.To)
	}
	if _, err = input.find(admission.To); err != nil {
		return admission, err
	}
	if declarer := suggest.OtherDeclarer(input.State, admission.To); declarer != nil {
		return admission, fmt.Errorf("a grant to %s would admit nobody: %s declares the authentication of its routes, and needs the grant; use %s:%s/%s/%s",
			admission.To, declarer.Ref, namespace, declarer.Kind, declarer.Namespace, declarer.Name)
	}
	return admission, nil
}
