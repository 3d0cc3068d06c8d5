package repository

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kongrant/kongrant/internal/kustomize"
	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
)

// The reasons for skipping a path.
const (
	notManifests = "not manifests"
	notListed    = "not listed by the kustomization beside them"
	notFollowed  = "links to folders"
)

// largeFile is the size from which a file in a folder is searched for a kind before it is parsed.
const largeFile = 64 << 10

// gathered is the text of the input, not yet parsed.
type gathered struct {
	named, loose []*manifest.File
	overlays     []*overlay
	skipped      []Skipped
	gaps         []Gap
	obstacles    []error
	hasFolders   bool
	builder      *kustomize.Builder

	exclude []string
	// candidates are the files in folders that are loose unless a kustomization claims them.
	candidates []string
	size       int64
}

func gather(request Request) (*gathered, error) {
	g := &gathered{builder: kustomize.NewBuilder(slices.Concat([]string{"."}, request.Paths)...)}
	for _, pattern := range request.Exclude {
		clean := filepath.ToSlash(filepath.Clean(pattern))
		if !doublestar.ValidatePattern(clean) {
			return nil, fmt.Errorf("--exclude: %q is not a valid pattern", pattern)
		}
		g.exclude = append(g.exclude, clean)
	}
	if at := slices.Index(request.Paths, manifest.Stdin); at >= 0 && (request.Stdin == nil || slices.Contains(request.Paths[at+1:], manifest.Stdin)) {
		return nil, errors.New(`standard input ("-") is not available, or is named twice`)
	}
	for _, folder := range request.Kustomizations {
		g.addKustomization(folder)
	}
	for _, path := range request.Paths {
		switch {
		case path != manifest.Stdin && kustomize.IsFolder(path):
			g.hasFolders = true
			g.addFolder(path, path)
		case kustomize.IsFile(path) && g.builder.Open(filepath.Dir(path)) != nil:
			g.addKustomization(filepath.Dir(path))
		case filepath.Base(path) == chartFile:
			g.gaps = append(g.gaps, chartGap(filepath.Dir(path)))
		default:
			if file := g.keep(manifest.Open(path, request.Stdin, limits.InputBytes-g.size)); file != nil {
				g.named = append(g.named, file)
			}
		}
	}
	g.readCandidates()
	g.overlays = topLevel(g.overlays)
	return g, nil
}

func (g *gathered) keep(file *manifest.File, err error) *manifest.File {
	if err != nil {
		g.obstacles = append(g.obstacles, err)
		return nil
	}
	g.size += int64(len(file.Text))
	return file
}

func (g *gathered) addKustomization(folder string) {
	g.hasFolders = true
	if opened := g.builder.Open(folder); opened != nil {
		g.overlays = append(g.overlays, &overlay{Overlay: opened, named: true})
	} else {
		g.obstacles = append(g.obstacles, fmt.Errorf("%s: it is not a folder with a kustomization.yaml", folder))
	}
}

func (g *gathered) addFolder(root, folder string) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		g.obstacles = append(g.obstacles, err)
		return
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || g.excludes(root, filepath.Join(folder, entry.Name()))
	})
	isChart := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == chartFile })
	if isChart {
		g.gaps = append(g.gaps, chartGap(folder))
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return kustomize.IsFile(entry.Name()) }) {
		if opened := g.builder.Open(folder); opened != nil {
			g.overlays = append(g.overlays, &overlay{Overlay: opened})
		}
	}
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case isChart && (entry.Name() == chartFile || slices.Contains(chartFolders, entry.Name())):
		case entry.IsDir():
			g.addFolder(root, path)
		case entry.Type() == os.ModeSymlink && kustomize.IsFolder(path):
			g.skipped = append(g.skipped, Skipped{Path: path, Why: notFollowed})
		case hasManifestExtension(path):
			g.candidates = append(g.candidates, path)
		}
	}
}

// excludes matches a path as it was given, from the folder that was named, and by its last part.
func (g *gathered) excludes(root, path string) bool {
	return slices.ContainsFunc(g.exclude, func(pattern string) bool {
		relative, _ := filepath.Rel(root, path) // The path was made from the root.
		return slices.ContainsFunc([]string{path, relative, filepath.Base(path)}, func(spelling string) bool {
			return doublestar.MatchUnvalidated(pattern, filepath.ToSlash(spelling))
		})
	})
}

// readCandidates reads the files that no kustomization lists or lies beside.
func (g *gathered) readCandidates() {
	listed, kustomized := map[string]bool{}, map[string]bool{}
	for _, o := range g.overlays {
		kustomized[o.Folder] = true
		for _, path := range slices.Concat(o.Resources, o.Patches, o.Others) {
			listed[kustomize.RealPath(path)] = true
		}
	}
	for _, path := range g.candidates {
		beside := kustomized[filepath.Dir(path)]
		if beside && kustomize.IsFile(path) || len(listed) > 0 && listed[kustomize.RealPath(path)] {
			continue
		}
		if !kustomize.IsRegular(path) {
			g.gaps = append(g.gaps, Gap{Place: manifest.Place{File: path}, Kind: Unread, Message: "it is a broken link, or not a regular file"})
			continue
		}
		file, err := manifest.Open(path, nil, limits.InputBytes-g.size)
		switch {
		case err == nil && beside && len(manifest.Outlines(file.Text)) > 0:
			g.skipped = append(g.skipped, Skipped{Path: path, Why: notListed, namesKong: namesKong(file.Text)})
		case err == nil && (beside || len(file.Text) > largeFile && !bytes.Contains(file.Text, []byte("kind")) && !bytes.Contains(file.Text, []byte("apiVersion"))):
			g.skipped = append(g.skipped, Skipped{Path: path, Why: notManifests})
		case g.keep(file, err) != nil:
			g.loose = append(g.loose, file)
		case errors.Is(err, manifest.ErrTooLarge):
			return
		}
	}
}

func hasManifestExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}
