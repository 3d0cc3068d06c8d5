package backends

import (
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// AddDraining gives a target of weight 0 to each pod that is terminating and still serves, if that
// is asked for. Kong sends such a target no new client, and lets sticky sessions finish there.
func AddDraining(in *stage.Input, upstream *kongstate.Upstream, object KubeService, port corev1.ServicePort) {
	if !in.Options.Drain || usesOwnAddress(in, object) {
		return
	}
	var addresses []string
	for _, entry := range in.Snapshot.EndpointSlicesOf(object.Entry) {
		for _, candidate := range store.Derive(entry, readDraining).ports {
			if candidate.name == port.Name {
				addresses = append(addresses, candidate.addresses...)
			}
		}
	}
	for _, address := range sortedSet(addresses) {
		if !slices.ContainsFunc(upstream.Targets, func(t kong.Target) bool { return *t.Target == address }) {
			upstream.Targets = append(upstream.Targets, kong.Target{Target: &address, Weight: new(0)})
		}
	}
}

type drainingAddresses sliceAddresses

func readDraining(entry *store.Entry) drainingAddresses {
	draining := addressesWhere(entry, func(endpoint discoveryv1.Endpoint) bool {
		return len(endpoint.Addresses) > 0 && lo.FromPtr(endpoint.Conditions.Terminating) && lo.FromPtrOr(endpoint.Conditions.Serving, true)
	})
	if draining.names != nil {
		return drainingAddresses{} // Only the names of ready endpoints are checked against the boundary.
	}
	return drainingAddresses(draining)
}
