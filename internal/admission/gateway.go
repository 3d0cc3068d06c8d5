package admission

import (
	"context"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// PluginValidator has a gateway run the checks of config that are Lua functions, such as that of an
// address, which no served schema shows.
type PluginValidator func(context.Context, []*kongstate.Plugin) (map[store.Ref]kongstate.Rejection, error)

// gatewayPatience keeps a gateway that is busy loading a configuration from holding up an apply.
const gatewayPatience = 500 * time.Millisecond

// consult adds the gateway's opinion of a plugin that has passed all other checks.
func (v *verdict) consult(ctx context.Context, validate PluginValidator) {
	if validate == nil || v.plugin == nil || len(v.faults) > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, gatewayPatience)
	defer cancel()
	rejected, err := validate(ctx, []*kongstate.Plugin{v.plugin})
	rejection, found := rejected[v.plugin.Source.Ref]
	if err != nil || !found {
		// A fault that goes unseen here is caught when Kong refuses the push.
		return
	}
	fault := *findings.Errorf(findings.InvalidPlugin, "Kong rejects it: %s", rejection.Message)
	if v.storedPlugin != nil {
		// A fault that is already stored must not stand in the way of other edits.
		if stored, err := validate(ctx, []*kongstate.Plugin{v.storedPlugin}); err != nil || stored[v.plugin.Source.Ref].Message == rejection.Message {
			v.warnings = append(v.warnings, fault)
			return
		}
	}
	v.faults = append(v.faults, fault)
}
