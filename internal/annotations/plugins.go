package annotations

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/relations"
)

// PluginRef is one entry of a plugin list.
type PluginRef struct {
	// Namespace is empty for a bare name.
	Namespace, Name string
	// Malformed is set for an entry that names no plugin. Name then holds the entry as written.
	Malformed *findings.Finding
}

// String returns the entry as it is written.
func (r PluginRef) String() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + ":" + r.Name
}

// HasPlugins reports whether the plugin list is present.
func HasPlugins(annotations map[string]string) bool { return annotations[pluginsKey] != "" }

// WrittenPlugins returns the entries of the plugin list, with their repeats.
func WrittenPlugins(annotations map[string]string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(annotations[pluginsKey], " ", ""), func(c rune) bool { return c == ',' })
}

// Plugins returns the plugin list in its written order. A list under a misspelt key, or only among
// the labels, counts as a malformed entry: its plugins were meant to run, so the object must not be
// served without them.
func Plugins(annotations, labels map[string]string) []PluginRef {
	entries := split(annotations[pluginsKey], ",")
	refs := make([]PluginRef, len(entries))
	for i, entry := range entries {
		refs[i] = parsePluginRef(entry)
	}
	for _, key := range keysWhere(annotations, isMisspeltPluginsKey) {
		problem := findings.Errorf(findings.InvalidReference, "annotation %s names no plugins: the key is %s", key, pluginsKey)
		refs = append(refs, PluginRef{Name: annotations[key], Malformed: problem.At(field(key))})
	}
	if list := labels[pluginsKey]; list != "" && len(refs) == 0 {
		problem := findings.Errorf(findings.InvalidReference, "label %s names no plugins: it must be an annotation", pluginsKey)
		refs = append(refs, PluginRef{Name: list, Malformed: problem.At("metadata.labels[" + pluginsKey + "]")})
	}
	return refs
}

func parsePluginRef(entry string) PluginRef {
	ref := PluginRef{Name: entry}
	namespace, name, qualified := strings.Cut(entry, ":")
	if qualified {
		ref = PluginRef{Namespace: strings.TrimSpace(namespace), Name: strings.TrimSpace(name)}
	}
	if isObjectName(ref.Name) && (!qualified || isObjectName(ref.Namespace) && !strings.Contains(ref.Namespace, ".")) {
		return ref
	}
	problem := findings.Errorf(findings.InvalidReference, "%q in %s is neither name nor namespace:name", entry, pluginsKey).At(PluginsField)
	if strings.Count(entry, "/") == 1 && !qualified {
		problem.WithHint("write %q", strings.Replace(entry, "/", ":", 1))
	}
	return PluginRef{Name: entry, Malformed: problem}
}

func isObjectName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '.'
	})
}

func isMisspeltPluginsKey(key string) bool {
	prefix, named := strings.CutSuffix(key, "/plugins")
	wrongPrefix := named && (prefix == "kong" || strings.Contains(prefix, "konghq") || prefix+"/" == kongrantPrefix)
	return key != pluginsKey && (wrongPrefix || key == "plugins.konghq.com" || Resembles(key, pluginsKey))
}

// Combine returns a plugin's way of combining.
func Combine(annotations map[string]string) (relations.Combine, *findings.Finding) {
	r := reader{values: annotations}
	mode := r.oneOf(combineKey, string(relations.Auto), string(relations.Never), string(relations.Always))
	if r.refuseMisspelt(combineKey); mode == nil || r.problems != nil {
		return relations.Auto, cmp.Or(r.problems...)
	}
	return relations.Combine(*mode), nil
}

// Enforced reports whether a global plugin asks to run for every request. One that asks wrongly does too.
func Enforced(annotations map[string]string) (bool, *findings.Finding) {
	r := reader{values: annotations}
	enforced := lo.FromPtr(r.flag(enforceKey))
	r.refuseMisspelt(enforceKey)
	return enforced || r.problems != nil, cmp.Or(r.problems...)
}

// PluginTypes returns the only plugin types that a grant admits, or nil if it sets no such limit.
func PluginTypes(annotations map[string]string) ([]string, *findings.Finding) {
	r := reader{values: annotations}
	types := r.list(pluginTypesKey, strings.TrimSpace, IsPluginType, "a plugin type")
	if _, present := annotations[pluginTypesKey]; present && types == nil && r.problems == nil {
		r.fail(pluginTypesKey, "the list is empty")
	}
	r.refuseMisspelt(pluginTypesKey)
	if len(r.problems) > 0 {
		return nil, findings.Errorf(findings.InvalidGrant, "%s, so the grant permits nothing", r.problems[0].Message).At(r.problems[0].Field)
	}
	return types, nil
}

// IsPluginType reports whether text can be the name of a type of plugin.
func IsPluginType(text string) bool {
	return isObjectName(strings.ToLower(strings.ReplaceAll(text, "_", "-")))
}

// refuseMisspelt fails on a key that was probably meant to be this one, which restricts something.
func (r *reader) refuseMisspelt(key string) {
	isMisspelt := func(other string) bool {
		return other != key && (Resembles(other, key) || other == kongPrefix+strings.TrimPrefix(key, kongrantPrefix))
	}
	for _, other := range keysWhere(r.values, isMisspelt) {
		r.fail(other, "there is no such annotation (is it %s?)", key)
	}
}

func keysWhere(annotations map[string]string, test func(string) bool) []string {
	var keys []string
	for key := range maps.Keys(annotations) {
		if test(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
