package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

type syncCommand struct {
	source                         pipeline
	admin                          cliflags.Admin
	dryRun, overwrite, allowErrors bool
}

func newSync() *cobra.Command {
	var s syncCommand
	cmd := &cobra.Command{
		Use:   "sync -f PATH --kong-admin-url URL",
		Short: "Configure a running Kong from a set of manifests",
		Long: `Configure a running Kong from a set of manifests, once. A DB-less node's whole configuration is
replaced; in a database only the entities with the filter tag are touched. With --control-plane and no
--kong-admin-url, it writes to that control plane in Konnect, as to a database.

Nothing is pushed if the input has errors, or if Kong holds someone else's configuration.`,
		Example: `  # See what would change
  kongrant sync -f manifests/ --kong-admin-url http://localhost:8001 --dry-run

  kongrant sync -f manifests/ --kong-admin-url http://localhost:8001`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.run(cmd) },
	}
	s.source.register(cmd)
	s.admin.Register(cmd)
	for _, answeredByKong := range []string{"kong-edition", "router-flavor", "schemas"} {
		lo.Must0(cmd.Flags().MarkHidden(answeredByKong))
	}
	cmd.Flags().BoolVar(&s.dryRun, "dry-run", false, "list the changes and make none")
	cmd.Flags().BoolVar(&s.overwrite, "overwrite", false, "replace a configuration that someone else has written")
	cmd.Flags().BoolVar(&s.allowErrors, "allow-errors", false, "push input with errors, with the routes that they concern blocked")
	return cmd
}

// syncTarget is one node and the translation for it.
type syncTarget struct {
	*push.Node
	info    adminapi.Info
	options translator.Options
	result  *translated
}

func (s *syncCommand) run(cmd *cobra.Command) error {
	client, err := s.admin.Options()
	if err != nil {
		return err
	}
	if len(s.admin.URLs) == 0 {
		return errors.New("--kong-admin-url must not be empty")
	}
	options, source, err := s.source.load(cmd)
	if err != nil {
		return err
	}
	urls, connect := s.admin.URLs, adminapi.New
	options.KongHosts, options.ForeignCAs = cliflags.KongHosts(s.admin.URLs), client.SkipCACertificates
	options.Operator.SelfManaged = cmd.Flags().Changed("kong-admin-url")
	if options.Operator.Konnect = options.Operator.ControlPlane.Name != "" && !options.Operator.SelfManaged; options.Operator.Konnect {
		url, token, err := s.konnectAccess(cmd, options, source)
		if err != nil {
			return err
		}
		urls, connect = []string{url}, func(url string, client adminapi.Options) (*adminapi.Client, error) {
			return adminapi.NewKonnect(options.Operator.ControlPlane.Name, url, token, client)
		}
	}
	// Every node is looked at before any is changed.
	targets := make([]*syncTarget, len(urls))
	for i, url := range urls {
		admin, err := connect(url, client)
		if err != nil {
			return err
		}
		targets[i] = &syncTarget{Node: push.NewNode(admin), options: options}
		defer targets[i].Close()
		if err := s.prepare(cmd, targets[i], source); err != nil {
			return fmt.Errorf("%s: %w", admin, err)
		}
	}
	if err := s.syncAll(cmd, targets); err != nil {
		return err
	}
	return reportFindings(cmd, findings.Normalize(lo.FlatMap(targets, func(t *syncTarget, _ int) []findings.Finding { return t.result.Findings })))
}

// konnectAccess translates the input once to find the way to the control plane.
func (s *syncCommand) konnectAccess(cmd *cobra.Command, options translator.Options, source input) (url, token string, err error) {
	options.Target.Edition = kongspec.Enterprise
	result, err := source.translateQuietly(cmd, options)
	if err != nil {
		return "", "", err
	}
	if url, token, err = result.Operator.Access(); err != nil {
		return "", "", fmt.Errorf("cannot reach Konnect: %w", err)
	}
	return url, token, nil
}

func (s *syncCommand) prepare(cmd *cobra.Command, target *syncTarget, source input) (err error) {
	if target.info, err = target.Inspect(cmd.Context()); err != nil {
		return err
	}
	contents, err := target.Read(cmd.Context())
	if err != nil {
		return err
	}
	for _, collection := range contents.Forbidden {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: Kong forbids reading %s, as it does without a license, so that counts as empty\n", target, collection)
	}
	target.options.Kong, target.options.Schemas, target.options.Accepted = target.info.Target, target.info.Schemas, contents.Memory
	if err := s.translate(cmd, target, source); err != nil {
		return err
	}
	if err := s.keepEndpoints(cmd, target); err != nil || s.overwrite {
		return err
	}
	// Only an API server gives objects uids.
	fromCluster := lo.Filter(lo.Values(contents.Owners), func(owner *store.Entry, _ int) bool { return owner.Object.GetUID() != "" })
	inInput := func(owner *store.Entry) bool {
		object := target.result.objects.Get(owner.Ref)
		return object != nil && object.Object.GetUID() == owner.Object.GetUID()
	}
	switch {
	case contents.Foreign > 0:
		return fmt.Errorf("this Kong holds entities that were not made from Kubernetes objects (%d); --overwrite deletes them", contents.Foreign)
	case len(fromCluster) > 0 && !lo.SomeBy(fromCluster, inInput):
		return errors.New("this Kong was configured from a cluster, probably by a controller; --overwrite replaces that configuration")
	}
	return nil
}

// translate ends the command if the result must not be pushed.
func (s *syncCommand) translate(cmd *cobra.Command, target *syncTarget, source input) (err error) {
	if target.result, err = source.translateQuietly(cmd, target.options); err != nil {
		return err
	}
	if flavor := target.info.Target.Flavor; target.result.OwnGateway && flavor != target.result.Flavor {
		return fmt.Errorf("the Kong of the managed Gateway %s needs the expressions router, and this one has %s", target.options.Gateway, flavor)
	}
	if len(target.result.gaps) > 0 {
		return errors.New(report.Gaps(target.result.gaps))
	}
	if s.allowErrors || !findings.Any(target.result.Findings, findings.Error) {
		return nil
	}
	if err := reportFindings(cmd, target.result.Findings); !errors.Is(err, errFindings) {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: not synced, because of the errors above; --allow-errors pushes the rest\n", target)
	return errFindings
}

// syncAll goes on after a node fails, and ends early only for errors in the input.
func (s *syncCommand) syncAll(cmd *cobra.Command, targets []*syncTarget) error {
	var failures []error
	for len(targets) > 0 {
		var addresses []*syncTarget
		addresses, targets = s.splitByDatabase(cmd, targets)
		switch err := s.syncThroughAny(cmd, addresses); {
		case errors.Is(err, errFindings):
			return cmp.Or(errors.Join(failures...), err)
		case err != nil:
			failures = append(failures, err)
			for _, next := range targets {
				next.Forget() // The next target may have that database after all.
			}
		}
	}
	return errors.Join(failures...)
}

// splitByDatabase separates the first target, and those that share its database, from the rest.
// Finding that out takes a write, so a dry run does not.
func (s *syncCommand) splitByDatabase(cmd *cobra.Command, targets []*syncTarget) (same, rest []*syncTarget) {
	first := targets[0]
	if s.dryRun || first.info.DBLess {
		return targets[:1], targets[1:]
	}
	others := lo.Map(targets[1:], func(t *syncTarget, _ int) *adminapi.Client { return t.Client })
	// A node that takes no marker is found to share with no other, and its push will say what is wrong.
	matches, _ := first.CompareDatabases(cmd.Context(), others)
	same, rest = lo.FilterReject(targets[1:], func(_ *syncTarget, i int) bool { return matches[i] == adminapi.SameDatabase })
	return append([]*syncTarget{first}, same...), rest
}

// syncThroughAny writes one Kong or database through the first of its addresses that works.
func (s *syncCommand) syncThroughAny(cmd *cobra.Command, addresses []*syncTarget) error {
	target, spares := addresses[0], addresses[1:]
	err := panics.Catch(func() error { return s.sync(cmd, target) })
	if err == nil {
		for _, spare := range spares {
			fmt.Fprintf(cmd.OutOrStdout(), "%s: up to date\n", spare)
		}
		return nil
	}
	fmt.Fprint(cmd.ErrOrStderr(), panics.Stack(err))
	if len(spares) == 0 || errors.Is(err, errFindings) {
		return fmt.Errorf("%s: %w", target, err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %v; going on through %s, which has the same database\n", target, err, spares[0])
	spares[0].Forget() // The database has changed since it was read.
	return s.syncThroughAny(cmd, spares)
}

func (s *syncCommand) sync(cmd *cobra.Command, target *syncTarget) error {
	var (
		setAside rejection.SetAside
		changes  []adminapi.Change
	)
	// Listing the changes costs a DB-less Kong more than making them.
	listed := s.dryRun || !target.info.DBLess
	err := push.Convergence{
		SetAside: &setAside,
		Objects:  func() *store.Store { return target.result.objects },
		Apply: func(ctx context.Context, config *rollout.Config) (err error) {
			var pending []adminapi.Change
			if listed {
				if pending, err = target.Preview(ctx, config); err != nil || len(pending) == 0 {
					return err
				}
			}
			if s.dryRun {
				changes = pending
				return nil
			}
			if err := target.Apply(ctx, config); err != nil {
				return err
			}
			changes = append(changes, pending...)
			return target.Confirm(ctx)
		},
		Translate: func(*rejection.Error) (*rollout.Config, error) {
			target.options = setAside.Exclude(target.options, target.result.objects)
			if err := s.translate(cmd, target, target.result.source); err != nil {
				return nil, err
			}
			return rollout.NewConfig(target.result.State), nil
		},
	}.Run(cmd.Context(), rollout.NewConfig(target.result.State))
	for _, change := range changes {
		fmt.Fprintln(cmd.OutOrStdout(), change.Action, change.Kind, report.Printable(change.Name))
	}
	outcome := "synced"
	switch {
	case err != nil:
		return err
	case listed && len(changes) == 0:
		outcome = "up to date"
	case s.dryRun:
		outcome = "not changed (dry run)"
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", target, outcome)
	return err
}

// reportFindings writes findings, if there are any, to standard error, and ends the command if one is an error.
func reportFindings(cmd *cobra.Command, list []findings.Finding) error {
	if len(list) == 0 {
		return nil
	}
	return cmp.Or(report.Text(cmd.ErrOrStderr(), list, report.StyleFor(cmd.ErrOrStderr()), 0, 0), failOn(list, findings.Error))
}
