package repository

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kustomize"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Locate fills in the findings' files and lines. For rendered objects, those are their sources'.
func (e *Environment) Locate(list []findings.Finding) {
	if e.repository == nil {
		return
	}
	byLender := map[*Environment][]int{}
	for i, f := range list {
		lender := e.lenderOf(f.Kind, f.Namespace, f.Name)
		byLender[lender] = append(byLender[lender], i)
	}
	for lender, indexes := range byLender {
		part := lo.Map(indexes, func(index, _ int) findings.Finding { return list[index] })
		lender.own.Locate(part)
		for i := range part {
			if e.repository.overlayOf(part[i].File) != nil {
				part[i].Line = 1 // The line in the output is no line of the kustomization.
			}
		}
		lender.own.Trace(part, e.repository.sourcesOf)
		for i, index := range indexes {
			list[index] = part[i]
		}
	}
}

// sourcesOf leaves a finding where it is if the rendered text is itself a file.
func (r *Repository) sourcesOf(rendered, source string) (files []*manifest.File) {
	if rendered == manifest.StdinName {
		return []*manifest.File{r.sources.find(source)}
	}
	o := r.overlayOf(rendered)
	if o == nil || r.sources.open(source) == nil {
		return nil
	}
	for _, path := range append([]string{source}, o.Patches...) {
		if file := r.sources.open(path); file != nil {
			files = append(files, file)
		}
	}
	return files
}

// sources holds, by path, the files that objects were rendered from. One that cannot be read is nil.
type sources map[string]*manifest.File

func (s sources) open(path string) *manifest.File {
	return lazy.Get(s, path, func() (file *manifest.File) {
		if kustomize.IsRegular(path) {
			file, _ = manifest.Open(path, nil, limits.InputBytes) // Its findings then stay on the kustomization.
		}
		return file
	})
}

// searchDepth is how many folders below the working folder the source of piped input is looked for.
const searchDepth = 4

// find returns the file that piped input names as a source, or an empty file of that name. Helm
// starts the name with the chart's, which need not be its folder's, and kustomize with the way from the overlay.
func (s sources) find(source string) *manifest.File {
	key := manifest.StdinName + source
	if s[key] != nil {
		return s[key]
	}
	name := filepath.ToSlash(filepath.Clean(source))
	for strings.HasPrefix(name, "../") {
		name = name[len("../"):]
	}
	s[key] = &manifest.File{Name: name}
	_, inChart, _ := strings.Cut(name, "/")
	for _, ending := range []string{name, inChart} {
		if !fs.ValidPath(ending) || strings.ContainsAny(ending, `*?[\`) {
			continue
		}
		for depth := range searchDepth + 1 {
			matches, _ := filepath.Glob(strings.Repeat("*/", depth) + ending) // The pattern is valid.
			if len(matches) == 1 && s.open(matches[0]) != nil {
				s[key] = s.open(matches[0])
			}
			if len(matches) > 0 {
				return s[key]
			}
		}
	}
	return s[key]
}
