package kustomize

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
)

// urlValue finds, in JSON, a string that a built-in plugin might fetch: a URL, or KEY=URL.
var urlValue = regexp.MustCompile(`(?i)["=]https?:`)

// loadsNoFile names the built-in plugins in which a URL is only text.
var loadsNoFile = []string{"AnnotationsTransformer", "LabelTransformer"}

const invalidPlugin = "the settings of a plugin are not valid"

// dropPlugin reports whether an entry of generators, transformers or validators would run a program
// or reach the network.
func (k *kustomization) dropPlugin(entry string) bool {
	text := []byte(entry)
	if !isInline(entry) {
		if IsFolder(k.pathOf(entry)) {
			// What its kustomization makes of the plugins' settings cannot be seen beforehand.
			k.omit(entry, "a folder of plugins")
			return true
		}
		if k.dropFile(entry, &k.others) {
			return true
		}
		file, err := manifest.Open(k.pathOf(entry), nil, limits.EmbeddedBytes)
		if err != nil {
			k.omit(entry, "a plugin whose file cannot be read")
			return true
		}
		text = file.Text
	}
	if manifest.SyntaxFault(&manifest.File{Text: text}) != nil {
		k.fail(entry, invalidPlugin)
		return true
	}
	plugins, err := provider.NewDepProvider().GetResourceFactory().SliceFromBytes(text)
	if err != nil {
		k.fail(entry, invalidPlugin)
		return true
	}
	if len(plugins) > 0 && !slices.ContainsFunc(plugins, func(plugin *resource.Resource) bool { return !k.listSOPSFiles(plugin) }) {
		return true
	}
	if i := slices.IndexFunc(plugins, reachesOut); i >= 0 {
		k.omit(entry, "the plugin "+plugins[i].GetKind())
		return true
	}
	return false
}

func reachesOut(plugin *resource.Resource) bool {
	settings, err := plugin.MarshalJSON()
	return err != nil || plugin.GetApiVersion() != konfig.BuiltinPluginApiVersion || plugin.GetKind() == "HelmChartInflationGenerator" ||
		urlValue.Match(settings) && !slices.Contains(loadsNoFile, plugin.GetKind())
}

// listSOPSFiles makes resources of the files that KSOPS would decrypt. Their names are not encrypted.
func (k *kustomization) listSOPSFiles(plugin *resource.Resource) bool {
	files, err := plugin.GetSlice("files")
	if plugin.GetKind() != "ksops" || err != nil {
		return false
	}
	for _, file := range files {
		if entry := fmt.Sprint(file); !k.dropFile(entry, &k.resources) {
			k.Resources = append(k.Resources, entry)
		}
	}
	return true
}

// asTransformers writes JSON patches as the settings of the built-in plugin that applies them.
func asTransformers(patches []types.Patch) (transformers []string) {
	for i, patch := range patches {
		settings, _ := json.Marshal(map[string]any{ //nolint:errchkjson // It holds only strings.
			"apiVersion": konfig.BuiltinPluginApiVersion, "kind": "PatchJson6902Transformer", "metadata": types.ObjectMeta{Name: fmt.Sprint("json6902-", i)},
			"target": patch.Target, "path": patch.Path, "jsonOp": patch.Patch,
		})
		transformers = append(transformers, string(settings))
	}
	return transformers
}
