package repository

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Environment is objects that are deployed together. The zero value has none.
type Environment struct {
	// Name is a folder or a file. It is "" if there is only one environment.
	Name string

	repository *Repository
	own        manifest.Set
	overlays   []*overlay
	// replaced is the earlier version of the input, if two are compared.
	replaced *Environment
	// mayHaveVariants lets files define differently an object that counts only when it is referred to.
	mayHaveVariants bool
	// borrowing is nil for an environment that is the whole input.
	borrowing *borrowing
}

// Entries returns the environment's objects, with those that it has borrowed.
func (e *Environment) Entries() []*store.Entry {
	if e.borrowing == nil {
		return e.own.Entries
	}
	return slices.Concat(e.own.Entries, e.borrowing.entries)
}

// Replacing returns the environment as the successor of another. What only that one has was deleted.
func (e *Environment) Replacing(old *Environment) *Environment {
	successor := *e
	successor.replaced = old
	return &successor
}

// WithPromises returns the environment with the Secrets that another one promises.
func (e *Environment) WithPromises(from *Environment) *Environment {
	joined := *e
	joined.own.Promises = slices.Concat(e.own.Promises, from.own.Promises)
	return &joined
}

// Whole returns all the input as one environment, for a command that needs one configuration.
func (r *Repository) Whole() (*Environment, error) {
	if rivals := r.rivalOverlays(); rivals != nil {
		return nil, fmt.Errorf("the input has several environments, such as %s: choose one with -k", strings.Join(rivals, " and "))
	}
	whole := &Environment{repository: r, own: *r.collect(r.files()), overlays: r.overlays}
	var obstacles []error
	for _, gap := range r.Gaps {
		if gap.Kind == Broken && slices.ContainsFunc(gap.outlines, routesOrConfigures) {
			obstacles = append(obstacles, gap)
		}
	}
	for _, clash := range whole.own.Clashes {
		if counts(clash) {
			obstacles = append(obstacles, r.placed(clash))
		}
	}
	return whole, joinObstacles(obstacles, r.hasFolders)
}

// rivalOverlays returns two overlays that were only found, and that make routes or plugins from one file.
func (r *Repository) rivalOverlays() []string {
	builtBy := map[string]*overlay{}
	for _, o := range r.overlays {
		if o.named || !slices.ContainsFunc(manifest.Collect([]*manifest.File{o.output}).Entries, countsAlone) {
			continue
		}
		for _, path := range o.realResources() {
			if rival := builtBy[path]; rival != nil && rival != o {
				return []string{rival.Folder, o.Folder}
			}
			builtBy[path] = o
		}
	}
	return nil
}

// collect merges files. How another controller's Ingress is defined is of no concern.
func (r *Repository) collect(files []*manifest.File) *manifest.Set {
	isForeign := func(entry *store.Entry) bool {
		class := kongstate.MetadataOf(entry).Class
		return entry.Kind == store.Ingresses.Kind.Kind && class != nil && *class != r.ingressClass
	}
	set := manifest.Collect(files)
	set.Clashes = slices.DeleteFunc(set.Clashes, func(clash manifest.Clash) bool { return isForeign(clash.First) && isForeign(clash.Second) })
	return set
}

func (r *Repository) isSurelyOurs(entry *store.Entry) bool {
	class := kongstate.MetadataOf(entry).Class
	return entry.Kind != store.Ingresses.Kind.Kind || class != nil && *class == r.ingressClass
}

// countsAlone reports whether an object bears on Kong even if nothing refers to it.
func countsAlone(entry *store.Entry) bool { return entry.Type.Matters(entry.Object) }

func counts(clash manifest.Clash) bool { return countsAlone(clash.First) || countsAlone(clash.Second) }

// Environments returns each top-level overlay, and the files outside them, as environments of their
// own. Files that the user named are in all of them. The findings say why files had to be set apart.
func (r *Repository) Environments() (all []*Environment, setApart []findings.Finding, err error) {
	add := func(name string, files []*manifest.File, overlays ...*overlay) {
		own := r.collect(slices.Concat(r.named, files))
		all = append(all, &Environment{Name: name, repository: r, own: *own, overlays: overlays, mayHaveVariants: r.hasFolders})
	}
	groups, setApart := r.groupLoose()
	for _, group := range groups {
		add(group.Key, group.Value)
	}
	for _, o := range r.overlays {
		add(o.Folder, []*manifest.File{o.output}, o)
	}
	if all == nil {
		add("", nil)
	}
	var obstacles []error
	for _, e := range all {
		for _, clash := range e.own.Clashes {
			if obstacle := error(r.placed(clash)); counts(clash) && !slices.Contains(obstacles, obstacle) {
				obstacles = append(obstacles, obstacle)
			}
		}
	}
	if len(all) > 1 {
		lend(all)
		// An environment with nothing of Kong's only lends.
		if active := slices.DeleteFunc(slices.Clone(all), func(e *Environment) bool { return !slices.ContainsFunc(e.own.Entries, countsAlone) }); len(active) > 0 {
			all = active
		} else {
			all = all[:1]
		}
	}
	if len(all) == 1 {
		all[0].Name = ""
	}
	return all, setApart, joinObstacles(obstacles, r.hasFolders)
}

// groupLoose keeps files together unless they define one object differently. Each folder with such a
// file is then a group, and so is each file that contradicts its own folder.
func (r *Repository) groupLoose() (groups []lo.Entry[string, []*manifest.File], setApart []findings.Finding) {
	contested := map[string]bool{}
	for _, clash := range r.collect(r.loose).Clashes {
		if first, second := filepath.Dir(clash.FirstAt.File), filepath.Dir(clash.SecondAt.File); counts(clash) && first != second {
			contested[first], contested[second] = true, true
			setApart = append(setApart, *clashFinding(clash, findings.Warning).WithHint("the two folders are checked as different environments"))
		}
	}
	placeOf := func(file *manifest.File) string {
		if folder := filepath.Dir(file.Name); contested[folder] {
			return folder
		}
		return "other files"
	}
	for _, together := range lo.PartitionBy(r.loose, placeOf) {
		alone := map[string]bool{}
		for _, clash := range r.collect(together).Clashes {
			if counts(clash) && clash.FirstAt.File != clash.SecondAt.File {
				alone[clash.SecondAt.File] = true
				// It is less grave for Ingresses that may be no Kong's, because neither names our class.
				finding := clashFinding(clash, findings.Warning)
				if r.isSurelyOurs(clash.First) || r.isSurelyOurs(clash.Second) {
					finding.Severity = findings.Error
				}
				setApart = append(setApart, *finding.WithHint("whichever is applied last wins: delete one, or leave it out with --exclude"))
			}
		}
		nameOf := func(file *manifest.File) string {
			if alone[file.Name] {
				return file.Name
			}
			return placeOf(file)
		}
		for _, files := range lo.PartitionBy(together, nameOf) {
			groups = append(groups, lo.Entry[string, []*manifest.File]{Key: nameOf(files[0]), Value: files})
		}
	}
	return groups, setApart
}

func clashFinding(clash manifest.Clash, severity findings.Severity) *findings.Finding {
	return &findings.Finding{
		Severity: severity, Reason: findings.Conflict, Kind: clash.Second.Kind, Namespace: clash.Second.Namespace, Name: clash.Second.Name,
		Message: "it is already defined, differently, at " + clash.FirstAt.String(), File: clash.SecondAt.File, Line: max(clash.SecondAt.Line, 1),
	}
}

// placed drops from a clash the lines of overlays' output, which no file has.
func (r *Repository) placed(clash manifest.Clash) manifest.Clash {
	for _, place := range []*manifest.Place{&clash.FirstAt, &clash.SecondAt} {
		if r.overlayOf(place.File) != nil {
			place.Line = 0
		}
	}
	return clash
}

func (r *Repository) overlayOf(file string) *overlay {
	found, _ := lo.Find(r.overlays, func(o *overlay) bool { return o.File == file })
	return found
}
