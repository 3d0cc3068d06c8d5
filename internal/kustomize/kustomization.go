package kustomize

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
)

// kustomization is one file, without what would need the network or another program.
type kustomization struct {
	types.Kustomization
	file *manifest.File
	// bases are folders, and the others files, all as paths from the working folder.
	bases, resources, patches, others []string
	omissions                         []Omission
	// faults are what is sure to fail the build. Found here, they have a line.
	faults []*manifest.Fault
}

// Omission is a part of a kustomization that is not built.
type Omission struct {
	manifest.Place
	// What is a phrase such as "a Helm chart".
	What string
	// IsBase marks a remote kustomization, which may well define what the local files refer to.
	IsBase bool
}

// remote matches at least all that kustomize would fetch over HTTP or clone with git.
var remote = regexp.MustCompile(`(?i)^(https?:|git::|[a-z][a-z0-9+.-]*://|[^/]*@|github\.com[/:])`)

// IsFile reports whether a path has the name of a kustomization's own file.
func IsFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// read returns nil for a folder that has no kustomization.
func read(folder string) *kustomization {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(folder, name)
		if !IsRegular(path) {
			continue
		}
		k := &kustomization{file: &manifest.File{Name: path}}
		file, err := manifest.Open(path, nil, limits.EmbeddedBytes)
		if err != nil {
			k.fail("", "it cannot be opened, or is over the limit of %d MiB", limits.EmbeddedBytes>>20)
			return k
		}
		if k.file = file; !k.parse() {
			return nil
		}
		return k
	}
	return nil
}

// parse reports false for an object of Flux's, whose kind is Kustomization too.
func (k *kustomization) parse() bool {
	if fault := manifest.SyntaxFault(k.file); fault != nil {
		k.faults = append(k.faults, fault)
		return true
	}
	if err := k.Unmarshal(k.file.Text); err != nil {
		// The fields that can be read still tell which folders are its bases.
		_ = yaml.Unmarshal(k.file.Text, &k.Kustomization)
		field := ""
		if quoted := unknownField.FindStringSubmatch(err.Error()); quoted != nil {
			field = quoted[1] + ":"
		}
		k.fail(field, "%s", describe(err))
	}
	if strings.Contains(k.APIVersion, "fluxcd.io/") {
		return false
	}
	k.FixKustomization()
	k.keepLocal()
	k.renameDeprecated()
	k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	return true
}

// keepLocal goes through every field that kustomize loads a path from.
//
//nolint:staticcheck // Users' files still have the deprecated fields.
func (k *kustomization) keepLocal() {
	k.Resources, k.Components = slices.DeleteFunc(k.Resources, k.dropResource), slices.DeleteFunc(k.Components, k.dropResource)
	for _, chart := range k.HelmCharts {
		k.omit(chart.Name, "a Helm chart")
	}
	k.HelmCharts, k.HelmGlobals = nil, nil

	dropOther := func(path string) bool { return k.dropFile(path, &k.others) }
	dropPatch := func(patch types.Patch) bool { return k.dropFile(patch.Path, &k.patches) }
	k.PatchesStrategicMerge = slices.DeleteFunc(k.PatchesStrategicMerge, func(patch types.PatchStrategicMerge) bool {
		return !isInline(string(patch)) && k.dropFile(string(patch), &k.patches)
	})
	k.Patches, k.PatchesJson6902 = slices.DeleteFunc(k.Patches, dropPatch), slices.DeleteFunc(k.PatchesJson6902, dropPatch)
	k.Crds, k.Configurations = slices.DeleteFunc(k.Crds, dropOther), slices.DeleteFunc(k.Configurations, dropOther)
	k.Replacements = slices.DeleteFunc(k.Replacements, func(r types.ReplacementField) bool { return dropOther(r.Path) })
	if dropOther(k.OpenAPI["path"]) {
		k.OpenAPI = nil
	}
	for i := range k.SecretGenerator {
		k.keepPresentSources(&k.SecretGenerator[i].GeneratorArgs)
	}
	for i := range k.ConfigMapGenerator {
		k.keepPresentSources(&k.ConfigMapGenerator[i].GeneratorArgs)
	}
	for _, plugins := range []*[]string{&k.Generators, &k.Transformers, &k.Validators} {
		*plugins = slices.DeleteFunc(*plugins, k.dropPlugin)
	}
}

func (k *kustomization) dropResource(entry string) bool {
	switch path := k.pathOf(entry); {
	case remote.MatchString(entry):
		k.omit(entry, "a remote resource")
		k.omissions[len(k.omissions)-1].IsBase = !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry))
		return true
	case IsFolder(path):
		k.bases = append(k.bases, path)
		return false
	}
	return k.dropFile(entry, &k.resources)
}

// dropFile reports whether an entry is remote, and otherwise adds its path to a list.
func (k *kustomization) dropFile(entry string, list *[]string) bool {
	switch path := k.pathOf(entry); {
	case entry == "":
	case remote.MatchString(entry):
		k.omit(entry, "a remote file")
		return true
	case IsRegular(path):
		*list = append(*list, path)
	default:
		k.fail(entry, "there is no file %s", path)
	}
	return false
}

// keepPresentSources marks what a generator makes from files that are kept out of the repository.
func (k *kustomization) keepPresentSources(generator *types.GeneratorArgs) {
	absent := func(source string) bool {
		path := k.pathOf(source)
		if !remote.MatchString(source) && IsRegular(path) {
			k.others = append(k.others, path)
			return false
		}
		options := types.GeneratorOptions{Annotations: map[string]string{manifest.IncompleteAnnotation: "a generator whose files are not all here"}}
		generator.Options = types.MergeGlobalOptionsIntoLocal(generator.Options, &options)
		return true
	}
	generator.EnvSources = slices.DeleteFunc(generator.EnvSources, absent)
	generator.FileSources = slices.DeleteFunc(generator.FileSources, func(source string) bool {
		return absent(source[strings.Index(source, "=")+1:])
	})
}

// renameDeprecated keeps the library from printing, past our streams, a warning for each use of an old field.
//
//nolint:staticcheck // Users' files still have the deprecated fields.
func (k *kustomization) renameDeprecated() {
	if k.CommonLabels != nil {
		k.Labels, k.CommonLabels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true}), nil
	}
	var merges []types.Patch
	for _, patch := range k.PatchesStrategicMerge {
		if isInline(string(patch)) {
			merges = append(merges, types.Patch{Patch: string(patch)})
		} else {
			merges = append(merges, types.Patch{Path: string(patch)})
		}
	}
	k.Patches, k.PatchesStrategicMerge = append(merges, k.Patches...), nil
	// These run after names have changed, as transformers do, but before replacements.
	if len(k.Replacements) == 0 {
		k.Transformers, k.PatchesJson6902 = append(asTransformers(k.PatchesJson6902), k.Transformers...), nil
	}
}

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

func (k *kustomization) pathOf(entry string) string {
	if filepath.IsAbs(entry) {
		return entry
	}
	return filepath.Join(filepath.Dir(k.file.Name), entry)
}

func (k *kustomization) omit(entry, what string) {
	k.omissions = append(k.omissions, Omission{Place: k.placeOf(entry), What: what})
}

func (k *kustomization) fail(entry, format string, args ...any) {
	k.faults = append(k.faults, &manifest.Fault{Place: k.placeOf(entry), Message: fmt.Sprintf(format, args...)})
}

// placeOf returns the first line that ends in an entry, else the first that holds it.
func (k *kustomization) placeOf(entry string) manifest.Place {
	at := bytes.Index(k.file.Text, []byte(" "+entry+"\n"))
	if at < 0 || entry == "" {
		at = max(bytes.Index(k.file.Text, []byte(entry)), 0)
	}
	return manifest.Place{File: k.file.Name, Line: 1 + bytes.Count(k.file.Text[:at], []byte("\n"))}
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsRegular reports whether a path leads to a regular file.
func IsRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
