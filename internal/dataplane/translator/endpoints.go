package translator

import (
	"cmp"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// findPort returns the Service's port of that name or number, preferring TCP.
func findPort(object service, wanted intstr.IntOrString) (port corev1.ServicePort, found bool) {
	port.Port = wanted.IntVal
	if wanted.Type == intstr.Int && object.Value.Spec.Type == corev1.ServiceTypeExternalName {
		// An external name has whichever port is asked for.
		return port, true
	}
	for _, candidate := range object.Value.Spec.Ports {
		matches := lo.Ternary(wanted.Type == intstr.Int, candidate.Port == wanted.IntVal, candidate.Name == wanted.StrVal)
		if matches && (!found || cmp.Or(candidate.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP) {
			port, found = candidate, true
		}
	}
	return port, found
}

// addresses returns the sorted host:port pairs that serve a port of a Service.
func (t *translation) addresses(result *kongstate.Service, object service, port corev1.ServicePort) []string {
	var host string
	switch {
	case t.Class.ServiceUpstream || lo.FromPtr(store.Derive(object.Entry, serviceSettings).ServiceUpstream):
		host = object.Name + "." + object.Namespace + ".svc"
		if t.Options.ClusterDomain != "" {
			host += "." + t.Options.ClusterDomain
		}
	case object.Value.Spec.Type == corev1.ServiceTypeExternalName:
		host = object.Value.Spec.ExternalName
	default:
		return t.podAddresses(object, port)
	}
	address, valid := joinHostPort(host, port.Port)
	if !valid {
		result.Break(t.Report(object.Entry, findings.Errorf(findings.InvalidObject, "%q is not an address", address).At("spec")))
		return nil
	}
	return []string{address}
}

func (t *translation) podAddresses(object service, port corev1.ServicePort) []string {
	var addresses []string
	for _, slice := range t.Snapshot.EndpointSlicesOf(object.Entry) {
		// What cannot be read in it may be an endpoint's conditions.
		if slice.Defect != nil {
			continue
		}
		ready := store.Derive(slice.Entry, readyAddresses)
		t.Report(slice.Entry, ready.problem)
		for i, candidate := range slice.Value.Ports {
			if lo.FromPtr(candidate.Name) == port.Name {
				addresses = append(addresses, ready.byPort[i]...)
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// sliceAddresses holds an EndpointSlice's ready addresses for each of its ports.
type sliceAddresses struct {
	byPort  [][]string
	problem *findings.Finding
}

func readyAddresses(entry *store.Entry) sliceAddresses {
	slice := store.EndpointSlices.Item(entry).Value
	result := sliceAddresses{byPort: make([][]string, len(slice.Ports))}
	for i, port := range slice.Ports {
		for _, endpoint := range slice.Endpoints {
			if port.Port == nil || !takesRequests(endpoint) {
				continue
			}
			// Kubernetes gives no meaning to an endpoint's further addresses.
			if address, valid := joinHostPort(endpoint.Addresses[0], *port.Port); valid {
				result.byPort[i] = append(result.byPort[i], address)
			} else {
				result.problem = findings.Errorf(findings.InvalidObject, "%q is not an address, so it is left out", address).At("endpoints")
			}
		}
	}
	return result
}

// takesRequests goes by readiness: a terminating endpoint stays ready only if its Service asks for
// that, with publishNotReadyAddresses.
func takesRequests(endpoint discoveryv1.Endpoint) bool {
	return len(endpoint.Addresses) > 0 && lo.FromPtrOr(endpoint.Conditions.Ready, !lo.FromPtr(endpoint.Conditions.Terminating))
}

func joinHostPort(host string, port int32) (address string, valid bool) {
	ip, err := netip.ParseAddr(host)
	valid = (err == nil && ip.Zone() == "" || kongspec.IsHostname(host)) && port > 0 && port <= math.MaxUint16
	return net.JoinHostPort(host, strconv.Itoa(int(port))), valid
}
