package audit

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/plugins"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/pkg/findings"
)

// UsesBundledSchemas reports whether Config checks plugin config, for want of the gateway's own schemas.
// Kong Enterprise's plugins have many more fields.
func UsesBundledSchemas(options translator.Options) bool {
	return options.Schemas == nil && options.Target.Edition != kongspec.Enterprise
}

// Config checks plugins against the bundled schemas. It only warns, because the gateway may be newer, or have plugins of its own.
func Config(result *translator.Result, options translator.Options) []findings.Finding {
	if len(result.Plugins) == 0 || !UsesBundledSchemas(options) {
		return nil
	}
	a := auditor{Result: result}
	const advice = "Kong %s would refuse the plugin, and its routes would answer 500; to check against your own Kong, give --schemas"
	schemas, kongVersion := pluginschema.Bundled()
	types := slices.Sorted(maps.Keys(schemas))
	for _, plugin := range a.Plugins {
		warn := func(field, format string, args ...any) {
			a.warn(plugin.Source, findings.SuspectConfig, format, args...).At(field).WithHint(advice, kongVersion)
		}
		schema := schemas[plugin.Type]
		if schema == nil {
			// Any two short names are alike, such as opa and acl.
			const shortName = 5
			if meant, found := lo.Find(types, func(name string) bool { return len(name) > shortName && annotations.Resembles(plugin.Type, name) }); found {
				warn("plugin", "plugin %q does not come with Kong (did you mean %s?)", plugin.Type, meant)
			}
			continue
		}
		for _, fault := range plugins.ConfigFaults(plugin, schema) {
			warn(fault.Field, "%s", fault.Message)
		}
	}
	return lo.FromSlicePtr(a.found)
}
