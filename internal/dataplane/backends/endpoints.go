package backends

import (
	"cmp"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/untrusted"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// FindPort returns the Service's port of that name or number, preferring TCP.
func FindPort(object KubeService, wanted intstr.IntOrString) (port corev1.ServicePort, found bool) {
	port.Port = wanted.IntVal
	if wanted.Type == intstr.Int && object.Value.Spec.Type == corev1.ServiceTypeExternalName {
		// An external name has whichever port is asked for.
		return port, true
	}
	for _, candidate := range object.Value.Spec.Ports {
		matches := wanted == intstr.FromInt32(candidate.Port) || wanted == intstr.FromString(candidate.Name)
		if matches && (!found || cmp.Or(candidate.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP) {
			port, found = candidate, true
		}
	}
	return port, found
}

// FindNumberedPort tells apart a TCP and a UDP port of one number. An external name's ports have names too.
func FindNumberedPort(object KubeService, number int32, udp bool) (corev1.ServicePort, bool) {
	for _, port := range object.Value.Spec.Ports {
		if port.Port == number && (port.Protocol == corev1.ProtocolUDP) == udp {
			return port, true
		}
	}
	return FindPort(object, intstr.FromInt32(number))
}

// Addresses returns the sorted host:port pairs that serve a port of a Service. The list is shared.
func Addresses(in *stage.Input, result *kongstate.Service, object KubeService, port corev1.ServicePort) []string {
	if problem := checkNames(in, object); problem != nil {
		result.AddProblem(problem)
		return nil
	}
	var host string
	switch {
	case usesOwnAddress(in, object):
		host = object.Name + "." + object.Namespace + ".svc"
		if in.Options.ClusterDomain != "" {
			host += "." + in.Options.ClusterDomain
		}
	case object.Value.Spec.Type == corev1.ServiceTypeExternalName:
		host = object.Value.Spec.ExternalName
	default:
		return podAddresses(in, object, port)
	}
	address, valid := joinHostPort(host, port.Port)
	if !valid {
		result.AddProblem(in.Report(object.Entry, findings.Errorf(findings.InvalidObject, "%q is not an address", address).At("spec")))
		return nil
	}
	return []string{address}
}

func usesOwnAddress(in *stage.Input, object KubeService) bool {
	return in.Class.ServiceUpstream || lo.FromPtr(SettingsOf(object.Entry).ServiceUpstream)
}

// checkNames covers the names that stand for a Service. The API server checks IP addresses itself.
func checkNames(in *stage.Input, object KubeService) (problem *findings.Finding) {
	if object.Value.Spec.Type == corev1.ServiceTypeExternalName {
		return untrusted.CheckBackend(in, object.Entry, object.Value.Spec.ExternalName, "spec.externalName")
	}
	for _, slice := range in.Snapshot.EndpointSlicesOf(object.Entry) {
		for _, name := range store.Derive(slice, readyAddresses).names {
			// The slices come in no order, and the first problem must not depend on that.
			if refusal := untrusted.CheckBackend(in, object.Entry, name, "spec"); refusal != nil && (problem == nil || refusal.Message < problem.Message) {
				problem = refusal
			}
		}
	}
	return problem
}

// TargetsAt gives each address the same weight.
func TargetsAt(addresses []string) []kong.Target {
	return lo.Times(len(addresses), func(i int) kong.Target { return kong.Target{Target: &addresses[i]} })
}

func podAddresses(in *stage.Input, object KubeService, port corev1.ServicePort) (addresses []string) {
	var merged bool
	for _, slice := range in.Snapshot.EndpointSlicesOf(object.Entry) {
		ready := store.Derive(slice, readyAddresses)
		in.Report(slice, ready.problem)
		for _, candidate := range ready.ports {
			switch {
			case candidate.name != port.Name:
			case addresses == nil:
				addresses = candidate.addresses
			default:
				addresses, merged = append(addresses, candidate.addresses...), merged || len(candidate.addresses) > 0
			}
		}
	}
	if merged {
		return sortedSet(addresses)
	}
	return addresses
}

// sortedSet works in place. Whoever appends to its result gets a copy.
func sortedSet(addresses []string) []string {
	slices.Sort(addresses)
	return slices.Clip(slices.Compact(addresses))
}

// sliceAddresses holds an EndpointSlice's ready addresses for each of its ports.
type sliceAddresses struct {
	ports []portAddresses
	// names holds the endpoints that are given by name.
	names   []string
	problem *findings.Finding
}

type portAddresses struct {
	name      string
	addresses []string
}

func readyAddresses(entry *store.Entry) sliceAddresses { return addressesWhere(entry, takesRequests) }

func addressesWhere(entry *store.Entry, wanted func(discoveryv1.Endpoint) bool) (result sliceAddresses) {
	// What cannot be read in it may be an endpoint's conditions.
	if entry.Defect != nil {
		return result
	}
	slice := store.EndpointSlices.Item(entry).Value
	for _, endpoint := range slice.Endpoints {
		if !wanted(endpoint) {
			continue
		}
		_, err := netip.ParseAddr(endpoint.Addresses[0])
		if slice.AddressType == discoveryv1.AddressTypeFQDN || err != nil && kongspec.IsHostname(endpoint.Addresses[0]) {
			result.names = append(result.names, endpoint.Addresses[0])
		}
	}
	for _, port := range slice.Ports {
		addresses := make([]string, 0, len(slice.Endpoints))
		for _, endpoint := range slice.Endpoints {
			if port.Port == nil || !wanted(endpoint) {
				continue
			}
			// Kubernetes gives no meaning to an endpoint's further addresses.
			if address, valid := joinHostPort(endpoint.Addresses[0], *port.Port); valid {
				addresses = append(addresses, address)
			} else {
				result.problem = findings.Errorf(findings.InvalidObject, "%q is not an address, so it is left out", address).At("endpoints")
			}
		}
		result.ports = append(result.ports, portAddresses{lo.FromPtr(port.Name), sortedSet(addresses)})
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
