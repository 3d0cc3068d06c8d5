package audit

import (
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// auditEndpoints finds the stored Services that routes lead to and no pod serves. Files do not show that.
func (a *auditor) auditEndpoints() {
	if a.options.Offline {
		return
	}
	for _, service := range a.State.Services {
		for _, backend := range service.Backends {
			if service.LacksTargets() && backend.Type == store.Services.Kind && backend.Object.GetUID() != "" && a.covers(store.EndpointSlices.Kind, backend.Namespace) {
				a.warn(backend, findings.NoEndpoints, "no pod is ready on the port that a route uses, so requests get 503").
					WithHint("check the Service's selector and targetPort, and the pods' readiness")
			}
		}
	}
}
