package audit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// auditAnonymous finds the authentication plugins in use whose anonymous consumer Kong would not find.
func (a *auditor) auditAnonymous() {
	wanted := map[*kongstate.Plugin]string{}
	for _, instance := range a.State.Plugins {
		plugin := instance.Plugin
		if _, seen := wanted[plugin]; seen || !kongspec.Authenticates(plugin.Type) {
			continue
		}
		// A name from a Secret must not be shown, and may be unknown.
		if !slices.Contains(plugin.SecretPaths, "") && !slices.Contains(plugin.SecretPaths, "/anonymous") {
			wanted[plugin] = plugin.Anonymous()
		}
	}
	if len(wanted) == 0 {
		return
	}
	handles := map[string]bool{"": true}
	for _, consumer := range a.State.Consumers {
		handles[*consumer.ID], handles[lo.FromPtr(consumer.Username)] = true, true
	}
	for plugin, handle := range wanted {
		if !handles[handle] {
			a.warn(plugin.Source, findings.InvalidReference,
				"no consumer in the input has the username or id %q; if there is none, requests without credentials get 500", handle).
				At("config.anonymous").WithHint("add a KongConsumer with username: %s", handle)
		}
	}
}
