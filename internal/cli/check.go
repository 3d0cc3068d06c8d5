package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/analysis/audit"
	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// never is the value of --fail-on that no finding reaches.
const never findings.Severity = "never"

type checkFlags struct {
	source    pipeline
	admin     adminFlags
	ignore    []string
	format    string
	threshold findings.Severity
	limit     func() report.Limit
}

func newCheck() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check {-f PATH | --cluster}",
		Short: "Report what would not take effect, and audit what namespaces share",
		Long: `Report what in manifests or a cluster would not take effect, and why, and audit what namespaces share.
No finding shows a value from a Secret. Plugin config is checked with --schemas or --kong-admin-url.`,
		Example: `  kongrant check -f manifests/ --schemas kong-schemas.json

  # In GitHub Actions, with findings on their lines
  kongrant check -f manifests/ -o github --ignore 'UnusedGrant:ReferenceGrant/shop/*'

  # In any CI, failing on warnings too
  kubectl kustomize overlays/prod | kongrant check -f - --fail-on=warning -o json`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.source.register(cmd)
	f.admin.registerForReading(cmd)
	f.limit = limitFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("schemas", "kong-admin-url")
	cmd.Flags().StringSliceVar(&f.ignore, "ignore", nil, "silence the findings that match `REASON[:KIND/NAMESPACE/NAME]`, where * is any text; repeatable")
	choiceFlag(cmd, &f.format, "output", "o", "format of the findings", "text", "json", "sarif", "github")
	choiceFlag(cmd, &f.threshold, "fail-on", "", "least severity that gives exit status 1", findings.Error, findings.Warning, findings.Info, never)
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command) error {
	rules, err := lo.MapErr(f.ignore, func(text string, _ int) (audit.Rule, error) { return audit.ParseRule(text) })
	if err != nil {
		return fmt.Errorf("--ignore %w", err)
	}
	options, source, err := f.source.load(cmd)
	if err != nil {
		return err
	}
	var result *translated
	if cmd.Flags().Changed("kong-admin-url") {
		result, err = f.translateForGateway(cmd, source, &options)
	} else {
		result, err = source.translate(cmd, options)
	}
	// A fault in the hostnames' owners is a finding too.
	if err != nil && !errors.Is(err, claims.ErrNoOwnership) {
		return err
	}
	audited := audit.Run(result.objects, result.Result, options, result.coverage())
	source.files.Locate(audited)
	all := findings.Normalize(append(audited, result.Findings...))
	if len(result.gaps) > 0 && f.format != "text" {
		all = append(all, *findings.Warningf(findings.Unknown, "%s", result.gapNotice()))
	}
	list, idle := audit.Silence(all, result.objects, rules)
	if err := f.write(cmd, list, len(all)-len(list)); err != nil {
		return err
	}
	for _, rule := range idle {
		note(cmd, "--ignore %s matches no finding", rule.Text)
	}
	noteUnchecked(cmd, result, options)
	return failOn(list, f.threshold)
}

// translateForGateway takes the target and schemas from the gateway, and adds its own verdicts on config.
func (f *checkFlags) translateForGateway(cmd *cobra.Command, source input, options *translator.Options) (*translated, error) {
	gateway, err := f.admin.oneGateway()
	if err != nil {
		return nil, err
	}
	defer gateway.Close()
	info, err := gateway.Inspect(cmd.Context())
	if err != nil {
		return nil, fmt.Errorf("cannot read the gateway's schemas: %w", err)
	}
	options.Kong, options.Schemas = info.Target, info.Schemas
	result, err := source.translate(cmd, *options)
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
		return !cluster.Unread(kind.Ref(namespace, "")) && !cluster.Unread(store.IngressClasses.Ref("", ""))
	}
}

func (f *checkFlags) write(cmd *cobra.Command, list []findings.Finding, silenced int) error {
	switch stdout := cmd.OutOrStdout(); f.format {
	case "json":
		return report.JSON(stdout, list)
	case "sarif":
		return report.SARIF(stdout, list)
	case "github":
		return report.GitHub(stdout, list)
	default:
		return report.Digest(stdout, list, report.StyleFor(stdout), f.limit(), silenced)
	}
}

// noteUnchecked keeps a clean report from passing for a verdict on plugin config.
func noteUnchecked(cmd *cobra.Command, result *translated, options translator.Options) {
	unchecked := map[string]bool{}
	for _, plugin := range result.Plugins {
		if options.Schemas[plugin.Type] == nil {
			unchecked[plugin.Type] = true
		}
	}
	switch {
	case len(unchecked) == 0:
	case options.Schemas == nil:
		note(cmd, "plugin config was not checked: give --schemas or --kong-admin-url")
	default:
		note(cmd, "plugin config was not checked for %s: the schema is not understood", strings.Join(slices.Sorted(maps.Keys(unchecked)), ", "))
	}
}

func note(cmd *cobra.Command, format string, args ...any) {
	stderr := cmd.ErrOrStderr()
	fmt.Fprintln(stderr, report.StyleFor(stderr).Paint(report.Cyan, "note:"), report.Printable(fmt.Sprintf(format, args...)))
}

func failOn(list []findings.Finding, threshold findings.Severity) error {
	if threshold != never && findings.Any(list, threshold) {
		return errFindings
	}
	return nil
}
