package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/repository"
	"github.com/kongrant/kongrant/internal/store"
)

// diffFlags name the two sides of a change.
type diffFlags struct {
	pipeline
	admin             cliflags.Admin
	from, to, deleted []string
}

func newDiff() *cobra.Command {
	var (
		flags  diffFlags
		format string
		failOn thresholds
	)
	cmd := &cobra.Command{
		Use:   "diff (--from OLD | --cluster) (--to NEW | -f CHANGE | --delete KIND/NAMESPACE/NAME)",
		Short: "Show what a change to the manifests would do to requests",
		Long: `Show a change by its effect, for each namespace: routes blocked or opened, and plugins gained, lost,
narrowed or widened, and for whom. Protection lost in a namespace that the change does not touch comes
first. Nothing is applied, and no secret is shown. The exit status is 1 if there is a difference.

With --kong-admin-url, the old side is what that Kong serves now, whoever configured it, and the new side
is what kongrant would make of --cluster or -f. Differences of form are left out.`,
		Example: `  kongrant diff --from main/manifests --to manifests
  kongrant diff --cluster -f change.yaml --delete referencegrant/shop/partners

  kongrant diff --cluster --to overlays/prod

  # Before a switch from another controller
  kongrant diff --kong-admin-url http://localhost:8001 --cluster

  # For a pull request, with each kustomize overlay as an environment
  kongrant diff --from .base --to . --fail-on=protection-lost,outage -o markdown`,
		Args: noArguments,
	}
	flags.registerForReport(cmd)
	flags.admin.RegisterForReading(cmd)
	cmd.Flags().Lookup("kong-admin-filter-tag").Hidden = false
	cmd.MarkFlagsMutuallyExclusive("schemas", "kong-admin-url")
	cmd.Flags().Lookup("filename").Usage = "`path` of manifests to lay over the old ones, as kubectl apply would; repeatable"
	cmd.Flags().StringArrayVar(&flags.from, "from", nil, "`path` of the old manifests; repeatable")
	cmd.Flags().StringArrayVar(&flags.to, "to", nil, "`path` of the new manifests, all of them; repeatable")
	cmd.Flags().StringArrayVar(&flags.deleted, "delete", nil, "object to take away, as `kind/[namespace/]name`; repeatable")
	cliflags.Choice(cmd, &format, "output", "o", "format of the changes", "text", "json", "markdown")
	failOn.register(cmd)
	limit := limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		answer, err := flags.compare(cmd)
		if err != nil {
			return err
		}
		switch stdout := cmd.OutOrStdout(); format {
		case "json":
			err = report.Document(stdout, answer)
		case "markdown":
			err = answer.Markdown(stdout, limit())
		default:
			err = answer.Text(stdout, report.StyleFor(stdout), limit())
		}
		if err == nil && slices.ContainsFunc(answer.Changes, failOn.reachedBy) {
			return errFindings
		}
		return err
	}
	return cmd
}

func (f *diffFlags) compare(cmd *cobra.Command) (answer report.Diff, err error) {
	if cmd.Flags().Changed("kong-admin-url") {
		return f.compareRunning(cmd)
	}
	switch overlaid := f.input.readsFiles() || len(f.deleted) > 0; {
	case f.input.readsCluster() == (len(f.from) > 0):
		return answer, errors.New("name the old state with either --from or --cluster, or a running Kong with --kong-admin-url")
	case overlaid == (len(f.to) > 0):
		return answer, errors.New("name either the new state with --to, or a change with -f and --delete")
	case lo.Count(slices.Concat(f.from, f.to, f.input.paths), "-") > 1:
		return answer, errors.New("standard input is named twice")
	}
	options, err := f.options(cmd)
	if err != nil {
		return answer, err
	}
	if len(f.from) > 0 && len(f.to) > 0 {
		return f.compareVersions(cmd, options)
	}
	old, changed, err := f.sides(cmd, options.Target.Flavor)
	if err != nil {
		return answer, err
	}
	return f.compareSides(cmd, old, changed, options)
}

func (f *diffFlags) compareSides(cmd *cobra.Command, old, changed input, options translator.Options) (answer report.Diff, err error) {
	for _, name := range f.deleted {
		ref, err := parseObject(name, f.input.namespace)
		if err != nil {
			return answer, fmt.Errorf("--delete: %w", err)
		}
		changed.deleted = append(changed.deleted, ref)
	}
	if old.cluster != nil && len(f.to) > 0 {
		if changed.deleted, err = pruned(cmd, old, changed, options); err != nil {
			return answer, err
		}
	}
	before, after, err := translateBoth(cmd, old, changed, options)
	if err == nil && before.OwnGateway != after.OwnGateway {
		// On the side that lacks the managed Gateway, its Kong is empty.
		options.OwnGateway = true
		before, after, err = translateBoth(cmd, old, changed, options)
	}
	if err != nil {
		return answer, err
	}
	if err := checkGatewayName(options, before, after); err != nil {
		return answer, err
	}
	answer.Changes = []*diff.Change{}
	missing := changed.deleted
	// The zero name stands for the Kong that the options select.
	for _, gateway := range append([]types.NamespacedName{{}}, otherKongs(options, before, after)...) {
		if gateway.Name != "" {
			options.Gateway, options.OwnGateway = gateway, true
			if before, after, err = translateBoth(cmd, old, changed, options); err != nil {
				return answer, err
			}
		}
		for _, change := range diff.Compare(before.Result, after.Result, after.Flavor, diff.Touched(before.objects, after.objects)) {
			if gateway.Name != "" {
				change.Gateway = store.Gateways.Ref(gateway.Namespace, gateway.Name)
			}
			answer.Changes = append(answer.Changes, change)
		}
		answer.Unknown, answer.StillBlocked = after.gaps, lo.Union(answer.StillBlocked, stillBlocked(before, after))
		// A Secret is read only for the Kongs that use it.
		missing = lo.Filter(missing, func(ref store.Ref, _ int) bool { return before.objects.Get(ref) == nil })
	}
	for _, ref := range missing {
		// A misspelt name must not pass for a harmless deletion.
		if _, err := before.find(ref); err != nil {
			if kind := store.KindOfRef(ref); old.cluster != nil && (kind == store.Secrets.Kind || kind == store.ConfigMaps.Kind) {
				return answer, fmt.Errorf("--delete: %w, or nothing uses it", err)
			}
			return answer, fmt.Errorf("--delete: %w", err)
		}
	}
	return answer, nil
}

func (f *diffFlags) compareRunning(cmd *cobra.Command) (answer report.Diff, err error) {
	if len(f.from)+len(f.deleted) > 0 {
		return answer, errors.New("with --kong-admin-url the old state is that Kong's, so --from and --delete have no use")
	}
	options, err := f.options(cmd)
	if err != nil {
		return answer, err
	}
	gateway, err := inspectGateway(cmd, &f.admin, &options)
	if err != nil {
		return answer, err
	}
	defer gateway.Close()
	f.input.paths = append(f.input.paths, f.to...)
	source, err := f.input.load(cmd, options.Target.Flavor)
	if err != nil {
		return answer, err
	}
	after, err := source.translateQuietly(cmd, options)
	if err != nil {
		return answer, err
	}
	running, err := gateway.ReadRunning(cmd.Context())
	if err != nil {
		return answer, fmt.Errorf("cannot read the gateway: %w", err)
	}
	return report.Diff{Changes: diff.CompareRunning(running, after.Result, options.Target.Flavor, len(after.withoutEndpoints()) > 0), Unknown: after.gaps}, nil
}

func (f *diffFlags) sides(cmd *cobra.Command, flavor kongspec.RouterFlavor) (old, changed input, err error) {
	if f.input.readsCluster() {
		f.input.paths = append(f.input.paths, f.to...)
		changed, err = f.input.load(cmd, flavor)
		return input{files: &repository.Environment{}, cluster: changed.cluster}, changed, err
	}
	if old.files, err = f.input.loadFiles(cmd, f.from, nil, flavor); err != nil {
		return old, changed, err
	}
	files, err := f.input.loadFiles(cmd, f.input.paths, f.input.kustomizations, flavor)
	if err != nil {
		return old, changed, err
	}
	return old, input{files: old.files.WithPromises(files), added: files.Entries()}, nil
}

// pruned returns what a sync with pruning would delete: the routes, plugins and the like that the files
// lack, in the namespaces that they have objects in. Cluster-scoped objects and those that another object owns stay.
func pruned(cmd *cobra.Command, old, changed input, options translator.Options) (deleted []store.Ref, err error) {
	current, err := old.decide(cmd, options)
	if err != nil {
		return nil, err
	}
	kept, managed := map[store.Ref]bool{}, map[string]bool{}
	for _, entry := range changed.files.Entries() {
		kept[entry.Ref], managed[entry.Namespace] = true, entry.Namespace != ""
	}
	var names []string
	for entry := range current.objects.Entries() {
		prunable := !entry.IsUnsupported() && entry.Type.Matters(entry.Type.New()) && entry.Object.GetOwnerReferences() == nil
		if prunable && managed[entry.Namespace] && !kept[entry.Ref] {
			deleted, names = append(deleted, entry.Ref), append(names, entry.String())
		}
	}
	if slices.Sort(names); names != nil {
		note(cmd, "these are not in the files, and count as deleted: %s", report.Some(names))
	}
	return deleted, nil
}

// translateBoth gives both sides the same view of a cluster, of which each translation may read more.
func translateBoth(cmd *cobra.Command, old, changed input, options translator.Options) (before, after *translated, err error) {
	if old.cluster != nil {
		if _, err = changed.decide(cmd, options); err != nil {
			return nil, nil, err
		}
	}
	if before, err = old.decide(cmd, options); err == nil {
		after, err = changed.decide(cmd, options)
	}
	return before, after, err
}
