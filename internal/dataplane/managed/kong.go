package managed

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/share"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong is what is to be deployed for a Gateway. Nobody may change it.
type Kong struct {
	// Sockets is sorted.
	Sockets    []gatewayapi.Socket
	Parameters *settings.Parameters
	// Labels, Annotations and Addresses are the Gateway's own.
	Labels, Annotations map[string]string
	Addresses           []netip.Addr
	// Problem is why whatever has been deployed must stay as it is. Only Sockets may be used then.
	Problem *findings.Finding
}

// CheckBudget reports and returns the refusal of a share's Gateway, if its namespace has enough older ones.
func CheckBudget(in *stage.Input) *findings.Finding {
	name := in.Options.Gateway
	limit := in.LimitsOf(name.Namespace).MaxGateways
	if limit == nil {
		return nil
	}
	gateways := share.GatewaysIn(in.Snapshot, name.Namespace)
	place := slices.IndexFunc(gateways, func(gateway *store.Entry) bool { return gateway.Name == name.Name })
	if place < *limit {
		return nil
	}
	return in.Report(gateways[place], findings.Errorf(findings.OverBudget,
		"it would take namespace %s past the limit of %d managed Gateways that the cluster's policy sets, so it gets no Kong", name.Namespace, *limit).
		WithHint("the cluster's owner can raise namespaces.%s.maxGateways in ConfigMap %s", name.Namespace, in.Options.Policy))
}

// Plan returns the Kong of a share's Gateway, or nil if that is to have none.
func Plan(in *stage.Input, sockets []gatewayapi.Socket) *Kong {
	gateway := store.Gateways.ForAdministrator(in.Snapshot, in.Options.Gateway.Namespace, in.Options.Gateway.Name)
	class := share.ClassOf(in.Snapshot, gateway.Entry)
	if class == nil || in.GatewayRefusal != nil {
		return nil
	}
	kong := &Kong{Sockets: sockets}
	parameters, problem := readParameters(in, class)
	switch {
	case problem != nil:
		// The problem's own words are for the class's owner.
		kong.Problem = findings.Errorf(findings.InvalidParameters, "the parameters of its class are not valid")
	case len(sockets) == 0:
		kong.Problem = findings.Errorf(findings.InvalidParameters, "it has no listener that is accepted")
	default:
		kong.Parameters = parameters
		spec := &gateway.Value.Spec
		kong.Problem = in.Report(gateway.Entry, cmp.Or(kong.takeMetadata(lo.FromPtr(spec.Infrastructure)), kong.takeAddresses(spec.Addresses)))
	}
	return kong
}

// reservedKeys tell the controller's objects apart, and decide which Services and policies select a pod.
var reservedKeys = []string{
	"kongrant.io/*", "gateway.networking.k8s.io/*", "app.kubernetes.io/name", "app.kubernetes.io/managed-by", "pod-template-hash",
	"kubernetes.io/service-name", "endpointslice.kubernetes.io/*",
	// These would loosen the pods' hardening.
	"container.apparmor.security.beta.kubernetes.io/*", "container.seccomp.security.alpha.kubernetes.io/*", "seccomp.security.alpha.kubernetes.io/*",
}

// takeMetadata refuses all for one key: without it, a load balancer that was meant to be private might be public.
func (k *Kong) takeMetadata(infrastructure gatewayv1.GatewayInfrastructure) *findings.Finding {
	k.Labels, k.Annotations = asStrings(infrastructure.Labels), asStrings(infrastructure.Annotations)
	for _, part := range []struct {
		name    string
		values  map[string]string
		allowed []string
	}{{"labels", k.Labels, k.Parameters.Allow.Labels}, {"annotations", k.Annotations, k.Parameters.Allow.Annotations}} {
		for _, key := range slices.Sorted(maps.Keys(part.values)) {
			refusal := func(cause string) *findings.Finding {
				return findings.Errorf(findings.InvalidParameters, "%s in infrastructure.%s %s", key, part.name, cause).
					At(fmt.Sprintf("spec.infrastructure.%s[%s]", part.name, key))
			}
			switch {
			case validation.IsQualifiedName(key) != nil, part.name == "labels" && validation.IsValidLabelValue(part.values[key]) != nil:
				return refusal("is not valid")
			case matchesAny(reservedKeys, key):
				return refusal("is the controller's to set")
			case !matchesAny(part.allowed, key):
				return refusal("is not allowed by its class").WithHint("the class's owner can list it in the parameters, under allow.%s", part.name)
			}
		}
	}
	return nil
}

func asStrings[K, V ~string](values map[K]V) map[string]string {
	return lo.MapEntries(values, func(key K, value V) (string, string) { return string(key), string(value) })
}

func matchesAny(patterns []string, key string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		start, isOpen := strings.CutSuffix(pattern, "*")
		return key == pattern || isOpen && strings.HasPrefix(key, start)
	})
}

func (k *Kong) takeAddresses(addresses []gatewayv1.GatewaySpecAddress) *findings.Finding {
	for i, wanted := range addresses {
		if wanted.Value == "" {
			continue // Any address will do.
		}
		refusal := func(cause string) *findings.Finding {
			return findings.Errorf(findings.AddressNotUsable, "address %s %s", wanted.Value, cause).At(fmt.Sprintf("spec.addresses[%d]", i))
		}
		address, err := netip.ParseAddr(wanted.Value)
		switch {
		case err != nil:
			return refusal("is not an IP address")
		case !slices.ContainsFunc(k.Parameters.Allow.Addresses, func(block netip.Prefix) bool { return block.Contains(address) }):
			return refusal("is not allowed by its class").WithHint("the class's owner can list a block that holds it in the parameters, under allow.addresses")
		case len(k.Addresses) > 0 && k.ServiceType() == corev1.ServiceTypeLoadBalancer:
			return refusal("is one too many: a load balancer can be asked for only one")
		}
		k.Addresses = append(k.Addresses, address)
	}
	return nil
}

// ServiceType returns the type of the Service in front of the Kong.
func (k *Kong) ServiceType() corev1.ServiceType {
	return cmp.Or(k.Parameters.Service.Type, corev1.ServiceTypeLoadBalancer)
}
