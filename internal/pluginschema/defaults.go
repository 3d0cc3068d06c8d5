package pluginschema

import (
	"reflect"

	"github.com/samber/lo"
)

// ConfigWithoutDefaults returns what a plugin's config, decoded from JSON, says beyond Kong's defaults. It is the same for
// the config as it was written and as Kong returns it. A nil Schema knows no defaults.
func (s *Schema) ConfigWithoutDefaults(config map[string]any) map[string]any {
	return recordWithoutDefaults(lo.FromPtr(s).root.Fields.byName["config"], config)
}

// WithoutDefaults is ConfigWithoutDefaults for a whole entity, such as an upstream, given the schema of that.
func (s *Schema) WithoutDefaults(entity map[string]any) map[string]any {
	return recordWithoutDefaults(new(lo.FromPtr(s).root), entity)
}

func recordWithoutDefaults(f *field, members map[string]value) map[string]value {
	record, kept := lo.FromPtr(f), map[string]value{}
	// Kong returns an older name of a field beside the newer.
	for _, name := range record.Shorthands.names {
		if v, newer := members[name], record.Shorthands.byName[name].Deprecation.ReplacedWith; len(newer) > 0 {
			members = lo.OmitByKeys(members, []string{name})
			for _, replacement := range newer {
				if v != nil {
					members = withFallback(members, replacement.Path, v)
				}
			}
		}
	}
	for name, v := range members {
		member := lo.FromPtr(record.Fields.byName[name])
		// What Kong draws at random cannot be compared.
		if own := withoutDefaults(&member, v); !member.Auto && !reflect.DeepEqual(own, withoutDefaults(&member, member.Default.value)) {
			kept[name] = own
		}
	}
	return kept
}

// withoutDefaults returns nil for an empty value, since Lua cannot tell those apart.
func withoutDefaults(f *field, v value) value {
	switch given := v.(type) {
	case []value:
		v = lo.Map(given, func(item value, _ int) value { return withoutDefaults(lo.FromPtr(f).Elements, item) })
	case map[string]value:
		if f != nil && f.Type == "map" {
			v = lo.MapValues(given, func(item value, _ string) value { return withoutDefaults(f.Values, item) })
		} else {
			v = recordWithoutDefaults(f, given)
		}
	}
	if isEmpty(v) {
		return nil
	}
	return v
}
