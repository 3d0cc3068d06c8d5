package cli

import (
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/repository"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// compareVersions compares --from with --to, in each of their environments.
func (f *diffFlags) compareVersions(cmd *cobra.Command, options translator.Options) (answer report.Diff, err error) {
	var versions [2]repository.Version
	for i, paths := range [][]string{f.from, f.to} {
		if versions[i].Repository, err = f.input.readFiles(cmd, paths, nil, options.Target.Flavor); err != nil {
			return answer, err
		}
		if noteBroken(cmd, versions[i].Repository); len(paths) == 1 {
			versions[i].Root = paths[0]
		}
	}
	comparisons, err := repository.Compare(versions[0], versions[1])
	if err != nil {
		return answer, err
	}
	answer.Changes = []*diff.Change{}
	for _, unchecked := range versions[1].Unchecked() {
		answer.NotCompared = append(answer.NotCompared, unchecked.File)
	}
	for _, c := range comparisons {
		existing := store.New(c.Old.Entries()...)
		for _, entry := range c.New.Entries() {
			entry.Newcomer = existing.Get(entry.Ref) == nil
		}
		part, err := f.compareSides(cmd, input{files: c.Old}, input{files: c.New.Replacing(c.Old)}, options)
		if err != nil {
			return answer, err
		}
		for _, change := range part.Changes {
			change.Environment = c.Name
		}
		answer.Changes, answer.StillBlocked = append(answer.Changes, part.Changes...), append(answer.StillBlocked, part.StillBlocked...)
	}
	slices.Sort(answer.StillBlocked)
	answer.StillBlocked = slices.Compact(answer.StillBlocked)
	return answer, nil
}

// stillBlocked names the objects whose routes may well serve, with what is kept outside the files.
func stillBlocked(before, after *translated) []string {
	if after.source.cluster != nil {
		return nil
	}
	lacking := func(side *translated) []string {
		return lo.FilterMap(side.State.Routes, func(route *kongstate.Route, _ int) (string, bool) {
			reasons := []findings.Reason{findings.RefNotPermitted, findings.PluginNotFound, findings.BackendNotFound}
			return route.Source.String(), route.Blocked != nil && slices.Contains(reasons, route.Blocked.Reason)
		})
	}
	return slices.Sorted(slices.Values(lo.Intersect(lacking(before), lacking(after))))
}
