package gatewayroutes

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// Each Kong service has an upstream of its own, as with KIC, until this many of a namespace would have the same one.
// Only services count, not their targets, so that a Deployment that scales renames nothing.
const sharedUpstreamFrom = 8

// destination is all that the upstream of a rule with one backend is made from.
type destination struct {
	routeNamespace string
	service        store.Ref
	port           int32
	protocol       corev1.Protocol
	// hostname is the Host header that a BackendTLSPolicy sets.
	hostname string
}

// noteDestination offers a service's upstream for sharing. Health checks would let one route's failures eject another's targets.
// In a database, KIC would delete the upstream while it is in use if someone went back to KIC.
func (t *translation) noteDestination(service *kongstate.Service, only *backend) {
	if service.Upstream.Healthchecks != nil || t.in.Options.Target.Database {
		return
	}
	key := destination{routeNamespace: service.Source.Namespace, service: only.object.Ref, port: only.port.Port, protocol: only.port.Protocol}
	if only.policy != nil {
		key.hostname = only.policy.Hostname
	}
	t.byDestination[key] = append(t.byDestination[key], service)
}

// shareUpstreams spares Kong a copy of the targets, and a balancer, for each of many rules with the same backend.
func (t *translation) shareUpstreams() {
	for key, services := range t.byDestination {
		if len(services) < sharedUpstreamFrom {
			continue
		}
		// No other generated name starts like this, and a DNS name cannot end in a number.
		name := fmt.Sprintf("shared-%s.%s.%s.%d", kongstate.Fingerprint(key.routeNamespace, string(key.protocol), key.hostname)[:16],
			key.service.Name, key.service.Namespace, key.port)
		upstream := services[0].Upstream
		upstream.Name = &name
		for _, service := range services {
			service.Host, service.Upstream = &name, upstream
		}
	}
}
