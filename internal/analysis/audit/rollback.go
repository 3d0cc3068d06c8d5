package audit

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const refusedWhole = "under Kong Ingress Controller, Kong would refuse every configuration"

// auditRollback finds what kongrant serves, and would stop Kong Ingress Controller or lose a plugin under it.
func (a *auditor) auditRollback() {
	a.auditSharedBackendPlugins()
	for _, instance := range a.State.Plugins {
		for _, loser := range instance.Displaced {
			if row := loser.Decider(); row != nil && loser.Binding == nil && instance.Binding == nil {
				a.report(row.From, findings.Warning, findings.Warningf(findings.BreaksRollback,
					"%s, because it has two plugins of type %s for the same requests", refusedWhole, loser.Plugin.Type).At(row.Field).
					WithHint("take %s out of the list", loser.Plugin.Source.Ref))
			}
		}
	}
	for _, row := range a.References {
		// Kong Operator's kinds have no other grant, and that controller serves none of them.
		if row.Plugin != nil && row.Grant != nil && row.Grant.Kind == store.KongReferenceGrants.Kind.Kind && !row.From.Type.Operator {
			a.report(a.objects.Get(row.Grant.Ref), findings.Warning, findings.Warningf(findings.BreaksRollback,
				"Kong Ingress Controller reads no KongReferenceGrant, and would serve requests without %s", row.To).
				WithHint("a ReferenceGrant with the same spec works with both controllers"))
		}
	}
}

// auditSharedBackendPlugins: that controller adds a plugin to a rule's Kong service once for each Service that lists it.
func (a *auditor) auditSharedBackendPlugins() {
	for _, service := range a.State.Services {
		listing := lo.Filter(lo.Uniq(service.Backends), func(backend *store.Entry, _ int) bool { return len(kongstate.MetadataOf(backend).Plugins.Refs) > 0 })
		if len(listing) < 2 || service.Problem != nil {
			continue
		}
		for _, route := range service.Routes {
			a.report(route.Source, findings.Warning, findings.Warningf(findings.BreaksRollback,
				"%s, because %s and %s are backends of one rule and list the same plugins", refusedWhole, listing[0].Ref, listing[1].Ref).
				WithHint("to be able to go back to that controller, move the plugins from the Services to this route"))
		}
	}
}
