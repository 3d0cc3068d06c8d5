package annotations

import (
	"strings"

	"github.com/samber/lo"
)

// WidensMatch reports whether a route may take hosts or paths that its rules do not show.
func WidensMatch(annotations map[string]string) bool {
	return annotations[hostAliasesKey] != "" || annotations[regexPrefixKey] != ""
}

// WithPlugins returns a copy of the annotations that has more plugins at the end of its list.
func WithPlugins(annotations map[string]string, added []PluginRef) map[string]string {
	list := annotations[pluginsKey]
	for _, ref := range added {
		list += "," + ref.String()
	}
	return lo.Assign(annotations, map[string]string{pluginsKey: strings.TrimPrefix(list, ",")})
}

// WithPluginListOf returns a copy of the annotations that has another object's plugin list.
func WithPluginListOf(annotations, other map[string]string) map[string]string {
	return lo.Assign(annotations, map[string]string{pluginsKey: other[pluginsKey]})
}

// WithPluginTypes returns a copy of a grant's annotations that admits only these types.
func WithPluginTypes(annotations map[string]string, types []string) map[string]string {
	return lo.Assign(annotations, map[string]string{pluginTypesKey: strings.Join(types, ",")})
}
