package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/analysis/audit"
	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// never is the value of --fail-on that no finding reaches.
const never findings.Severity = "never"

type checkFlags struct {
	source    pipeline
	admin     cliflags.Admin
	ignore    []string
	format    string
	threshold findings.Severity
	limit     func() report.Limit
}

func newCheck() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check {-f PATH | -k FOLDER | --cluster}",
		Short: "Report what would not take effect, and audit what namespaces share",
		Long: `Report what in manifests or a cluster would not take effect, and why, and audit what namespaces share.
No finding shows a value from a Secret. Plugin config gets warnings by the fields of the plugins that
come with Kong, or errors by your own Kong's with --schemas or --kong-admin-url.`,
		Example: `  # A whole repository, with each kustomize overlay as an environment
  kongrant check -f . --schemas kong-schemas.json

  # In GitHub Actions, with findings on their lines
  kongrant check -f manifests/ -o github --ignore 'UnusedGrant:ReferenceGrant/shop/*'

  # In any CI, failing on warnings too
  helm template shop ./chart | kongrant check -f - --fail-on=warning -o json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.source.registerForReport(cmd)
	f.admin.RegisterForReading(cmd)
	f.limit = limitFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("schemas", "kong-admin-url")
	cmd.Flags().StringSliceVar(&f.ignore, "ignore", nil, "silence the findings that match `REASON[:KIND/NAMESPACE/NAME]`, where * is any text; repeatable")
	cliflags.Choice(cmd, &f.format, "output", "o", "format of the findings", "text", "json", "sarif", "github")
	cliflags.Choice(cmd, &f.threshold, "fail-on", "", "least severity that gives exit status 1", findings.Error, findings.Warning, findings.Info, never)
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command) error {
	options, err := f.source.options(cmd)
	if err != nil {
		return err
	}
	rules, err := lo.MapErr(f.ignore, func(text string, _ int) (audit.Rule, error) { return audit.ParseRule(text) })
	if err != nil {
		return fmt.Errorf("--ignore %w", err)
	}
	sources, aboutFiles, err := f.source.input.loadEach(cmd, options.Target.Flavor)
	if err != nil {
		return err
	}
	total := tally{unchecked: map[string]bool{}}
	total.findings = total.silence(aboutFiles, store.New(), rules)
	for _, source := range sources {
		result, list, err := f.inspect(cmd, source, &options)
		if err != nil {
			return err
		}
		total.add(result, total.silence(list, result.objects, rules), options)
	}
	list := total.merged()
	switch stdout := cmd.OutOrStdout(); f.format {
	case "json":
		err = report.JSON(stdout, list)
	case "sarif":
		err = report.SARIF(stdout, list)
	case "github":
		err = report.GitHub(stdout, list)
	default:
		err = report.Text(stdout, list, report.StyleFor(stdout), f.limit(), len(total.silenced))
	}
	if err != nil {
		return err
	}
	if f.source.routerNote != "" {
		note(cmd, "%s", f.source.routerNote)
	}
	total.writeNotes(cmd, rules, options)
	return failOn(list, f.threshold)
}

// inspect translates and audits one environment.
func (f *checkFlags) inspect(cmd *cobra.Command, source input, options *translator.Options) (result *translated, list []findings.Finding, err error) {
	if cmd.Flags().Changed("kong-admin-url") {
		result, err = f.translateForGateway(cmd, source, options)
	} else {
		result, err = source.translateQuietly(cmd, *options)
	}
	// A fault in the policy or the hostnames' owners is a finding too.
	if err != nil && !errors.Is(err, stage.ErrNoSettings) {
		return nil, nil, err
	}
	if _, err := result.askController(cmd, *options); err != nil {
		return nil, nil, err
	}
	shares, err := source.translateShares(cmd, result, *options)
	if err != nil {
		return nil, nil, err
	}
	// What is borrowed has other users, which this environment does not show.
	audited := slices.Concat(audit.Run(result.objects, result.Result, *options, result.coverage(), shares...), audit.Config(result.Result, *options))
	for _, share := range shares {
		audited = append(audited, audit.Config(share, *options)...)
	}
	audited = slices.DeleteFunc(audited, func(f findings.Finding) bool { return !source.files.Owns(f.Kind, f.Namespace, f.Name) })
	source.files.Locate(audited)
	for _, share := range shares {
		audited = append(audited, share.Findings...)
	}
	if len(result.gaps) > 0 {
		audited = append(audited, *findings.Warningf(findings.Unknown, "%s", report.Gaps(result.gaps)))
	}
	return result, findings.Normalize(append(audited, result.Findings...)), nil
}

// translateForGateway takes the target and schemas from the gateway, and adds its own verdicts on config.
func (f *checkFlags) translateForGateway(cmd *cobra.Command, source input, options *translator.Options) (*translated, error) {
	gateway, err := inspectGateway(cmd, &f.admin, options)
	if err != nil {
		return nil, err
	}
	defer gateway.Close()
	options.Rejected = nil // That was another environment's.
	result, err := source.translateQuietly(cmd, *options)
	if err != nil {
		return result, err
	}
	if options.Rejected, err = gateway.ValidatePlugins(cmd.Context(), lo.Values(result.Plugins)); err != nil {
		// A token may be for reading only.
		note(cmd, "plugin config was checked against the schemas, but not by the gateway itself: %v", err)
	} else if len(options.Rejected) > 0 {
		return source.translateQuietly(cmd, *options)
	}
	return result, nil
}

func (t *translated) coverage() audit.Coverage {
	if t.source.cluster == nil {
		return audit.FileCoverage(t.objects)
	}
	// Without the classes, objects are left out that may use a grant.
	cluster := t.source.cluster
	return func(kind *store.Kind, namespace string) bool {
		return !cluster.Unread(kind.Ref(namespace, "")) && (kind == store.EndpointSlices.Kind || !cluster.Unread(store.IngressClasses.Ref("", "")))
	}
}

func note(cmd *cobra.Command, format string, args ...any) {
	say(cmd.ErrOrStderr(), report.Cyan, "note:", fmt.Sprintf(format, args...))
}

func say(stderr io.Writer, color report.Color, label, text string) {
	fmt.Fprintln(stderr, report.StyleFor(stderr).Paint(color, label), report.Printable(text))
}

func failOn(list []findings.Finding, threshold findings.Severity) error {
	if threshold != never && findings.Any(list, threshold) {
		return errFindings
	}
	return nil
}
