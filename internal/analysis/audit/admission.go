package audit

import (
	"cmp"
	"maps"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// auditAdmission finds the consumers whose credentials no route accepts, although some route asks for their type.
func (a *auditor) auditAdmission() {
	// A route that is left out may admit its own namespace, and those with a grant there.
	unsure := maps.Clone(a.leftOut)
	for _, grant := range a.snapshot.Grants() {
		for _, from := range grant.From {
			if a.leftOut[grant.Namespace] && kindOf(from.Group, from.Kind) == store.KongConsumers.Kind {
				unsure[from.Namespace] = true
			}
		}
	}
	for pluginType, holders := range a.credentialHolders() {
		example, admitted := a.admittedTo(pluginType, holders)
		if example == nil {
			continue
		}
		for namespace, consumers := range holders {
			if admitted[namespace] || unsure[namespace] {
				continue
			}
			for _, consumer := range consumers {
				a.warn(consumer.Source, findings.NotAdmitted, "no route admits this consumer, so its %s credential gets 403", pluginType).
					At("credentials").WithHint("a route's owner can admit it: for %s, with `kongrant grant --admit %s:%s/%s/%s`",
					example.Ref, namespace, example.Kind, example.Namespace, example.Name)
			}
		}
	}
}

// admittedTo returns the namespaces among holders that some route with a type of plugin admits, and an
// object to which a grant would admit others. That is nil if no route confines its callers, or one admits them all.
func (a *auditor) admittedTo(pluginType string, holders map[string][]*kongstate.Consumer) (example *store.Entry, admitted map[string]bool) {
	admitted, seen := map[string]bool{}, map[*kongstate.Audience]bool{}
	for _, route := range a.State.Routes {
		if a.instances.OnRoute(pluginType, route) == nil {
			continue
		}
		if len(route.Admission) == 0 {
			return nil, nil
		}
		example = cmp.Or(example, route.Admission[len(route.Admission)-1].GrantTarget(), route.Admission[0].Declarer)
		for _, audience := range route.Admission[0].Audiences {
			if seen[audience] {
				continue
			}
			whole := true
			for namespace := range audience.Namespaces {
				admitted[namespace] = admitted[namespace] || route.Admission.AdmitsNamespace(namespace)
				whole = whole && (admitted[namespace] || holders[namespace] == nil)
			}
			seen[audience] = whole
		}
	}
	return example, admitted
}
