package repository

import (
	"bytes"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

// Gap is a part of the input that may define objects and was not read.
type Gap struct {
	manifest.Place
	Kind    GapKind
	Message string

	// outlines is what the part seems to define.
	outlines      []manifest.Outline
	stopsEveryRun bool
}

// GapKind says whose doing a gap is.
type GapKind int

// The kinds of gap.
const (
	// Unread is nobody's mistake: a template, an encrypted file, or what a kustomization would fetch.
	Unread GapKind = iota
	// Chart is a Helm chart, whose folder is the gap's File.
	Chart
	// Broken is a mistake in a manifest or a kustomization.
	Broken
)

func (g Gap) Error() string { return g.String() + ": " + g.Message }

const chartFile = "Chart.yaml"

// chartFolders hold the files of a chart that only Helm can read.
var chartFolders = []string{"templates", "charts"}

func chartGap(folder string) Gap {
	gap := Gap{
		Place: manifest.Place{File: folder}, Kind: Chart,
		Message: fmt.Sprintf(`a Helm chart must be rendered first: pipe "helm template %s" into "-f -"`, folder),
	}
	for _, name := range chartFolders {
		// The outlines only soften findings, so a template that cannot be read may go without.
		_ = filepath.WalkDir(filepath.Join(folder, name), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && hasManifestExtension(path) {
				if file, err := manifest.Open(path, nil, limits.EmbeddedBytes); err == nil {
					gap.outlines = append(gap.outlines, manifest.Outlines(file.Text)...)
				}
			}
			return nil
		})
	}
	return gap
}

// gapIn describes a file with a fault, unless nothing in it looks like a manifest.
func gapIn(file *manifest.File) (gap Gap, isManifest bool) {
	fault := file.Fault
	gap = Gap{Place: fault.Place, Message: fault.Message, outlines: manifest.Outlines(file.Text)}
	isKongs := namesKong(file.Text)
	if fault.Cause == manifest.Foreign || file.Manifests == 0 && gap.outlines == nil && !isKongs {
		return gap, false
	}
	if fault.Cause != manifest.Template && fault.Cause != manifest.Encrypted {
		gap.Kind, gap.stopsEveryRun = Broken, isKongs || slices.ContainsFunc(gap.outlines, routesOrConfigures)
	}
	return gap, true
}

// namesKong reports whether a text seems to hold a manifest with one of Kong's kinds or annotations.
func namesKong(text []byte) bool {
	// Without its zero bytes, UTF-16 that lacks a byte-order mark can be searched too.
	text = bytes.ReplaceAll(text, []byte{0}, nil)
	return bytes.Contains(text, []byte("konghq.com/")) && bytes.Contains(text, []byte("apiVersion"))
}

// routesOrConfigures reports whether a document is of a kind that counts even if nothing refers to it.
func routesOrConfigures(outline manifest.Outline) bool {
	return slices.ContainsFunc(store.Kinds(), func(kind *store.Kind) bool {
		return kind.Kind == outline.Kind && kind.Matters(kind.New())
	})
}
