// Package repository reads input as users bring it: files, standard input, and folders in which
// manifests lie among kustomizations, Helm charts and other tools' files. It sorts them into
// environments, and keeps count of what it could not read.
package repository

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/manifest"
)

// Request says what to read.
type Request struct {
	// Paths are files, folders, or "-" for Stdin. Kustomizations are folders to build.
	Paths, Kustomizations []string
	// Exclude holds patterns for what to leave out of the folders in Paths.
	Exclude []string
	Stdin   io.Reader
	// Namespace is given to objects that name none.
	Namespace string
	// IngressClass tells our Ingresses from other controllers'.
	IngressClass string
	Observers    []manifest.Observer
	// Partial accepts input of which some is unknown. Its translation is unfit for a gateway.
	Partial bool
}

// Repository is all that a Request names.
type Repository struct {
	// Skipped lists what folders hold besides manifests.
	Skipped []Skipped
	// Gaps lists what may define objects and was not read. Only a partial Request allows any.
	Gaps []Gap

	partial      bool
	ingressClass string
	// named holds the files that the user listed, and loose those found in folders, outside kustomizations.
	named, loose []*manifest.File
	overlays     []*overlay
	// hasFolders is set if a folder was read. Unlike a list of files, it is not meant to be complete.
	hasFolders bool
	sources    sources
}

// Skipped is a path that was passed over.
type Skipped struct {
	Path string
	// Why completes "skipped as", as in "not manifests".
	Why string

	namesKong bool
}

// Read reads the input. Its error lists every obstacle.
func Read(request Request) (*Repository, error) {
	r := &Repository{partial: request.Partial, ingressClass: request.IngressClass, sources: sources{}}
	found, err := gather(request)
	if err != nil {
		return nil, err
	}
	r.Skipped, r.Gaps, r.hasFolders = found.skipped, found.gaps, found.hasFolders
	r.build(found.builder, found.overlays)
	if err := manifest.Parse(slices.Concat(found.named, found.loose, r.files()), request.Namespace, request.Observers...); err != nil {
		return nil, err
	}
	obstacles := slices.Concat(found.obstacles, r.admitNamed(found.named))
	// Other tools' files are told from manifests that cannot be read.
	for _, file := range found.loose {
		if file.Fault == nil {
			r.loose = append(r.loose, file)
		} else if gap, isManifest := gapIn(file); isManifest {
			r.Gaps = append(r.Gaps, gap)
		} else {
			r.Skipped = append(r.Skipped, Skipped{Path: file.Name, Why: notManifests})
		}
	}
	r.overlays = slices.DeleteFunc(r.overlays, func(o *overlay) bool {
		fault := o.output.Fault
		if fault != nil {
			r.addFailure(o, &manifest.Fault{Place: manifest.Place{File: o.File, Line: 1}, Message: "in what it builds, " + fault.Message, Cause: fault.Cause})
		}
		return fault != nil
	})
	hasManifests := slices.ContainsFunc(r.files(), func(file *manifest.File) bool { return file.Manifests > 0 })
	for _, gap := range r.Gaps {
		if !r.partial || gap.stopsEveryRun {
			obstacles = append(obstacles, gap)
		}
	}
	if len(obstacles) == 0 && !hasManifests {
		if len(r.Gaps) == 0 {
			return nil, fmt.Errorf("no manifests in %s", strings.Join(slices.Concat(request.Paths, request.Kustomizations), ", "))
		}
		// Gaps are then all that there is to say.
		obstacles = lo.Map(r.Gaps, func(gap Gap, _ int) error { return gap })
	}
	return r, joinObstacles(obstacles, r.hasFolders)
}

func joinObstacles(obstacles []error, canExclude bool) error {
	if len(obstacles) <= 1 {
		return errors.Join(obstacles...)
	}
	advice := ""
	if canExclude {
		advice = " (--exclude leaves paths out)"
	}
	return fmt.Errorf("%d problems in the input%s:\n%w", len(obstacles), advice, errors.Join(obstacles...))
}

func (r *Repository) files() []*manifest.File {
	files := slices.Concat(r.named, r.loose)
	for _, o := range r.overlays {
		files = append(files, o.output)
	}
	return files
}

// admitNamed takes the user's word that each file is a manifest.
func (r *Repository) admitNamed(files []*manifest.File) (obstacles []error) {
	for _, file := range files {
		switch {
		case file.Name == manifest.StdinName && file.Manifests == 0 && (file.Fault == nil || file.Fault.Cause == manifest.Foreign):
			obstacles = append(obstacles, errors.New("standard input holds no manifests"))
		case file.Fault != nil:
			obstacles = append(obstacles, file.Fault)
		default:
			r.named = append(r.named, file)
		}
	}
	return obstacles
}
