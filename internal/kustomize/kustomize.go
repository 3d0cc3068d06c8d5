// Package kustomize builds kustomizations with kustomize's own library, from local files only. The
// library would fetch URLs and run git, so it is shown each kustomization without those entries.
package kustomize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/panics"
)

// Builder reads each kustomization once, however many overlays share it. It is not safe for concurrent use.
type Builder struct {
	// roots are the folders from which any kustomization may list files, besides its own.
	roots  []string
	loaded map[string]*kustomization
}

// NewBuilder returns a Builder that reads files only below the roots and the kustomizations' folders.
func NewBuilder(roots ...string) *Builder {
	return &Builder{roots: lo.Map(roots, func(root string, _ int) string { return RealPath(root) }), loaded: map[string]*kustomization{}}
}

// RealPath gives one spelling to all paths of a file.
func RealPath(path string) string {
	path, _ = filepath.Abs(path) // Without a working folder, nothing can be read anyway.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (b *Builder) load(folder string) *kustomization {
	return lazy.Get(b.loaded, RealPath(folder), func() *kustomization { return read(folder) })
}

// Overlay is a kustomization with all that it lists, directly or through its bases.
type Overlay struct {
	Folder, File string
	// IsComponent marks one that cannot be built by itself.
	IsComponent bool
	// IsCyclic marks one that is a base of its own bases.
	IsCyclic bool
	// Bases are the folders of the other kustomizations in it.
	Bases []string
	// Resources, Patches and Others are files. Patches are in the order in which they apply.
	Resources, Patches, Others []string
	Omissions                  []Omission

	faults     []*manifest.Fault
	ownOpenAPI bool
}

// Open returns nil for a folder that has no kustomization.
func (b *Builder) Open(folder string) *Overlay {
	top := b.load(folder)
	if top == nil {
		return nil
	}
	overlay := &Overlay{Folder: filepath.Clean(folder), File: top.file.Name, IsComponent: top.Kind == types.ComponentKind}
	b.gather(overlay, top, map[*kustomization]bool{top: true})
	return overlay
}

func (b *Builder) gather(o *Overlay, k *kustomization, seen map[*kustomization]bool) {
	for _, folder := range k.bases {
		if base := b.load(folder); base == nil {
			o.faults = append(o.faults, &manifest.Fault{Place: k.placeOf(filepath.Base(folder)), Message: "the folder " + folder + " has no kustomization"})
		} else if base.file.Name == o.File {
			o.IsCyclic = true
		} else if !seen[base] {
			seen[base], o.Bases = true, append(o.Bases, folder)
			b.gather(o, base, seen)
		}
	}
	o.Resources, o.Patches, o.Others = append(o.Resources, k.resources...), append(o.Patches, k.patches...), append(o.Others, k.others...)
	o.Omissions, o.faults = append(o.Omissions, k.omissions...), append(o.faults, k.faults...)
	o.ownOpenAPI = o.ownOpenAPI || len(k.OpenAPI) > 0
}

// library guards kustomize's OpenAPI schema, which is global.
var library sync.Mutex

// Build returns the objects as YAML, each under a manifest.SourceComment that names its file, or else
// why there are none.
func (b *Builder) Build(o *Overlay) (text []byte, faults []*manifest.Fault) {
	if len(o.faults) > 0 {
		return nil, o.faults
	}
	library.Lock()
	defer library.Unlock()
	if o.ownOpenAPI {
		defer openapi.ResetOpenAPI()
	}
	files := &localFiles{FileSystem: filesys.MakeFsOnDisk(), builder: b, roots: slices.Clone(b.roots)}
	options := krusty.MakeDefaultOptions()
	// Flux and many pipelines let an overlay list files beside its folder. localFiles sets the bounds.
	options.LoadRestrictions = types.LoadRestrictionsNone
	err := panics.Catch(func() error {
		objects, err := krusty.MakeKustomizer(options).Run(files, RealPath(o.Folder))
		if err == nil {
			text, err = withSources(objects, o.Folder)
		}
		return err
	})
	switch {
	case err == nil:
		return text, nil
	case files.refusal != "":
		return nil, []*manifest.Fault{{Place: manifest.Place{File: o.File, Line: 1}, Message: files.refusal}}
	}
	// kustomize's errors give no lines.
	for _, path := range slices.Concat(o.Resources, o.Patches) {
		if file, err := manifest.Open(path, nil, limits.InputBytes); err == nil {
			faults = append(faults, manifest.SyntaxFault(file))
		}
	}
	return nil, lo.CoalesceSliceOrEmpty(lo.Compact(faults), []*manifest.Fault{{Place: manifest.Place{File: o.File, Line: 1}, Message: describe(err)}})
}

func withSources(objects resmap.ResMap, folder string) ([]byte, error) {
	var text bytes.Buffer
	for _, object := range objects.Resources() {
		text.WriteString("---\n")
		if origin, _ := object.GetOrigin(); origin != nil {
			// A path with a line break must not end the comment.
			source := strings.Join(strings.FieldsFunc(filepath.Join(folder, origin.Path+origin.ConfiguredIn), isLineBreak), " ")
			text.WriteString(manifest.SourceComment + source + "\n")
		}
		// The annotation would make one object of two overlays look like two.
		if err := object.SetOrigin(nil); err != nil {
			return nil, err
		}
		document, err := object.AsYAML()
		if err != nil {
			return nil, err
		}
		text.Write(document)
	}
	return text.Bytes(), nil
}

func isLineBreak(r rune) bool { return strings.ContainsRune("\r\n\u0085\u2028\u2029", r) }

// localFiles is the disk as one build sees it.
type localFiles struct {
	filesys.FileSystem
	builder      *Builder
	roots        []string
	reads, bytes int
	// refusal is why a file was withheld, which kustomize would bury in its own errors.
	refusal string
}

func (l *localFiles) ReadFile(path string) ([]byte, error) {
	if !IsRegular(path) {
		return nil, os.ErrNotExist
	}
	if l.reads++; l.reads > limits.KustomizeReads {
		return l.refuse("it reads files over the limit of %d times", limits.KustomizeReads)
	}
	if folder := filepath.Dir(path); IsFile(path) {
		if k := l.builder.load(folder); k != nil && len(k.faults) > 0 {
			return l.refuse("%s", k.faults[0])
		} else if k != nil {
			l.roots = append(l.roots, RealPath(folder))
			return json.Marshal(k.Kustomization)
		}
	}
	holds := func(root string) bool {
		relative, err := filepath.Rel(root, RealPath(path))
		return err == nil && filepath.IsLocal(relative)
	}
	if !slices.ContainsFunc(l.roots, holds) {
		return l.refuse("it lists %s, which is outside the working folder and every kustomization's", path)
	}
	file, err := manifest.Open(path, nil, int64(limits.InputBytes-l.bytes))
	if err != nil {
		return l.refuse("%s", err)
	}
	l.bytes += len(file.Text)
	// The library expands aliases without a bound. A file that is not YAML may be a generator's.
	if bytes.ContainsRune(file.Text, '*') && bytes.ContainsRune(file.Text, '&') || len(file.Text) > limits.DocumentValues {
		if fault := manifest.SyntaxFault(file); fault != nil && fault.Cause == manifest.PastLimit {
			return l.refuse("%s", fault)
		}
	}
	return file.Text, nil
}

func (l *localFiles) refuse(format string, args ...any) ([]byte, error) {
	l.refusal = fmt.Sprintf(format, args...)
	return nil, errors.New(l.refusal)
}
