package plugins

import (
	"bytes"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// configVerdict is the outcome of checking one config against one schema.
type configVerdict struct {
	schema *pluginschema.Schema
	config jsontext.Value
	faults []pluginschema.Fault
}

// lastVerdict spares a controller the check of an unchanged plugin in every translation.
type lastVerdict struct{ *atomic.Pointer[configVerdict] }

// ConfigFaults returns what a schema refuses in a plugin's finished config.
func ConfigFaults(plugin *kongstate.Plugin, schema *pluginschema.Schema) []*findings.Finding {
	last := store.Derive(plugin.Source, func(*store.Entry) lastVerdict { return lastVerdict{new(atomic.Pointer[configVerdict])} })
	verdict := last.Load()
	if verdict == nil || verdict.schema != schema || !bytes.Equal(verdict.config, plugin.Config) {
		check := schema.Check
		if plugin.ConfigUnknown {
			check = schema.CheckOutsideSecrets
		}
		verdict = &configVerdict{schema, plugin.Config, check(plugin.Config, plugin.SecretPaths)}
		last.Store(verdict)
	}
	return lo.Map(verdict.faults, func(fault pluginschema.Fault, _ int) *findings.Finding {
		switch {
		case lo.Contains(plugin.SecretPaths, ""):
			return invalidPlugin("configFrom", "%s (the config comes from a Secret)", fault.Message)
		case fault.InSecret:
			return invalidPlugin("configPatches", "%s (the value comes from a Secret)", fault.Message)
		}
		return invalidPlugin(fault.Field, "%s", fault.Message)
	})
}
