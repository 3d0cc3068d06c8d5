package kongstate

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/pluginschema"
)

// Running is all that a Kong serves, whoever configured it, with Kong's defaults filled in. Each Source has only
// a name. That of an entity whose tags name no object has no Type, and a kind such as "Kong route".
type Running struct {
	KongState
	// PluginTags holds the tags of each instance.
	PluginTags map[*Instance][]*string
	// FilterTags mark what a push replaces in a database. They are nil for a DB-less Kong, where it replaces all.
	FilterTags []string
	// PluginSchemas has each type's schema, and EntitySchemas those of "services", "routes" and "upstreams".
	PluginSchemas, EntitySchemas pluginschema.Set
}

// Keeps reports whether a push leaves an entity with these tags as it is.
func (r *Running) Keeps(tags []*string) bool { return !lo.Every(lo.FromSlicePtr(tags), r.FilterTags) }
