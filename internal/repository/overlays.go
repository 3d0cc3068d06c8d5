package repository

import (
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kustomize"
	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
)

// overlay is a kustomization that is built by itself.
type overlay struct {
	*kustomize.Overlay
	// named is set if the user asked for this very folder.
	named bool
	// output has the name of the kustomization's file, and lines that no file has.
	output *manifest.File
}

// realResources returns its resource files in the spelling that other overlays have for them too.
func (o *overlay) realResources() []string {
	return lo.Map(o.Resources, func(path string, _ int) string { return kustomize.RealPath(path) })
}

// topLevel leaves out repeats, and the kustomizations that were only found and are parts of others.
func topLevel(overlays []*overlay) (top []*overlay) {
	bases, taken := map[string]bool{}, map[string]bool{}
	for _, o := range overlays {
		for _, base := range o.Bases {
			bases[kustomize.RealPath(base)] = true
		}
	}
	for _, o := range overlays {
		// In a cycle every kustomization is a part of another, and the cycle must still be reported.
		if folder := kustomize.RealPath(o.Folder); !taken[folder] && (o.named || o.IsCyclic || !o.IsComponent && !bases[folder]) {
			taken[folder] = true
			top = append(top, o)
		}
	}
	return top
}

func (r *Repository) build(builder *kustomize.Builder, overlays []*overlay) {
	size := 0
	for _, o := range overlays {
		for _, omission := range o.Omissions {
			r.addGap(Gap{Place: omission.Place, Message: omission.What + ` is not built: pipe the output of kustomize into "-f -"`})
		}
		text, faults := builder.Build(o.Overlay)
		if size += len(text); size > limits.InputBytes {
			r.addGap(Gap{Place: manifest.Place{File: o.File}, Kind: Broken, Message: manifest.ErrTooLarge.Error(), stopsEveryRun: true})
			return
		}
		if faults != nil {
			r.addFailure(o, faults...)
			continue
		}
		o.output = &manifest.File{Name: o.File, Text: text}
		r.overlays = append(r.overlays, o)
	}
}

// addFailure records an overlay that gives no objects. The other environments can still be checked.
func (r *Repository) addFailure(o *overlay, faults ...*manifest.Fault) {
	var outlines []manifest.Outline
	// A kustomization that cannot be parsed lists nothing, and was likely meant for the files beside it.
	beside, _ := filepath.Glob(filepath.Join(o.Folder, "*.y*ml")) // With an odd folder name, there are none.
	for _, path := range slices.Concat(o.Resources, beside) {
		if file := r.sources.open(path); file != nil {
			outlines = append(outlines, manifest.Outlines(file.Text)...)
		}
	}
	for _, fault := range faults {
		gap := Gap{Place: fault.Place, Message: fault.Message, outlines: outlines, stopsEveryRun: o.named}
		// A patch may fail only because its target is in a part that is not built.
		mayBeSound := fault.Cause == manifest.Template || fault.Cause == manifest.Encrypted || len(o.Omissions) > 0 && fault.File == o.File
		if !mayBeSound && slices.ContainsFunc(outlines, routesOrConfigures) {
			gap.Kind = Broken
		}
		if r.addGap(gap); gap.Kind == Unread && !o.named {
			return // One fault is enough to say why something of no concern is left out.
		}
	}
}

// addGap records a gap once, however many overlays share its file.
func (r *Repository) addGap(gap Gap) {
	if !slices.ContainsFunc(r.Gaps, func(known Gap) bool { return known.Place == gap.Place && known.Message == gap.Message }) {
		r.Gaps = append(r.Gaps, gap)
	}
}

// hasUnbuiltBase reports whether any object at all may be in a part of the overlay that is not built.
func (o *overlay) hasUnbuiltBase() bool {
	return slices.ContainsFunc(o.Omissions, func(omission kustomize.Omission) bool { return omission.IsBase })
}
