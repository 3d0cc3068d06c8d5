package untrusted

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// maxAliases bounds a chain of ExternalNames, which may be a loop. Kong's resolver gives up on long ones too.
const maxAliases = 32

// CheckBackend reports and returns why an object may not have Kong send requests to a host.
func CheckBackend(in *stage.Input, author *store.Entry, host, field string) *findings.Finding {
	if in.Trusted.Includes(author.Namespace) {
		return nil
	}
	for _, name := range withAliases(in, author, host) {
		if isKongItself(in, name) {
			return in.Report(author, needsTrust(author, "it sends requests to "+host+", an address of Kong itself or of its machine").At(field))
		}
		if bare := canonical(name); !strings.Contains(bare, ".") && addressesOf(bare) == nil {
			return in.Report(author, findings.Errorf(findings.RefNotPermitted,
				"Kong would look %s up in its own namespace; write a Service as NAME.NAMESPACE.svc", name).At(field).WithHint("%s", trustAdvice(author)))
		}
		if isOthersAddress(in, author, name) {
			return in.Report(author, findings.Errorf(findings.RefNotPermitted,
				"%s is an address of another namespace's Service; write it as NAME.NAMESPACE.svc, under a grant", name).At(field).WithHint("%s", trustAdvice(author)))
		}
		if service, isService := serviceNamed(in, name); isService && service.Namespace != author.Namespace {
			_, row := stage.Follow(in, store.Services, store.Link{From: author, Namespace: service.Namespace, Name: service.Name}, field)
			return row.Problem
		}
	}
	return nil
}

// isOthersAddress reports whether a host is the IP address of a Service, or of a pod of one, that is not the author's.
func isOthersAddress(in *stage.Input, author *store.Entry, host string) bool {
	return slices.ContainsFunc(addressesOf(canonical(host)), func(ip netip.Addr) bool {
		namespaces := in.Snapshot.NamespacesAt(ip)
		return len(namespaces) > 0 && !slices.Contains(namespaces, author.Namespace)
	})
}

// withAliases returns a host, and the names that it leads to through ExternalNames of the author's namespace.
func withAliases(in *stage.Input, author *store.Entry, host string) []string {
	names := []string{host}
	for range maxAliases {
		ref, isService := serviceNamed(in, names[len(names)-1])
		if !isService || ref.Namespace != author.Namespace {
			break
		}
		service := store.Services.GetLocal(in.Snapshot, author, ref.Name)
		if service.Entry == nil || service.Value.Spec.Type != corev1.ServiceTypeExternalName {
			break
		}
		names = append(names, service.Value.Spec.ExternalName)
	}
	return names
}

// serviceNamed returns the Service that cluster DNS would answer a name with: [POD.]NAME.NAMESPACE[.svc[.DOMAIN]],
// where _PORT._PROTOCOL may stand for POD. A name that could also be an outside one is a Service's only if the cluster shows so.
func serviceNamed(in *stage.Input, host string) (service store.Ref, isService bool) {
	labels := strings.Split(canonical(host), ".")
	exists := func(ref store.Ref) bool {
		return store.Services.ForAdministrator(in.Snapshot, ref.Namespace, ref.Name).Entry != nil
	}
	// Going by the namespace, a denial does not tell whether the Service exists.
	mayExist := func(ref store.Ref) bool {
		return store.Namespaces.ForAdministrator(in.Snapshot, "", ref.Namespace).Entry != nil || exists(ref)
	}
	for i := len(labels) - 1; i >= 2; i-- {
		if labels[i] != "svc" {
			continue
		}
		service = store.Services.Ref(labels[i-1], labels[i-2])
		domain := strings.Join(labels[i+1:], ".")
		// With four labels it could be NAME.NAMESPACE.PORT.svc, the name of an upstream.
		isCertain := len(labels) == 3 || domain == "cluster.local" || domain != "" && domain == canonical(in.Options.ClusterDomain)
		if isCertain || mayExist(service) {
			return service, true
		}
	}
	// A final dot keeps the resolver from trying the cluster's domains.
	count := len(labels)
	if count < 2 || count > 4 || strings.HasSuffix(host, ".") || addressesOf(canonical(host)) != nil {
		return service, false
	}
	service = store.Services.Ref(labels[count-1], labels[count-2])
	return service, count == 2 && mayExist(service) || exists(service)
}

// isKongItself reports whether a host is Kong itself, or something that only Kong's machine should reach.
func isKongItself(in *stage.Input, host string) bool {
	bare := canonical(host)
	if isLocal(bare) {
		return true
	}
	return slices.ContainsFunc(in.Options.KongHosts, func(own string) bool {
		known := []string{canonical(own)}
		if service, isService := serviceNamed(in, own); isService {
			if named, found := serviceNamed(in, host); found && named == service {
				return true
			}
			// Kong's search domains complete a bare name.
			known = append(known, service.Name, service.Name+"."+service.Namespace)
			if addressesOf(bare) != nil {
				known = append(known, addressesOfService(in, service)...)
			}
		}
		return slices.Contains(known, bare) || slices.ContainsFunc(addressesOf(bare), func(ip netip.Addr) bool { return slices.Contains(known, ip.String()) })
	})
}

// addressesOfService returns the cluster IPs of one of Kong's own Services, and the addresses of its pods.
func addressesOfService(in *stage.Input, ref store.Ref) (addresses []string) {
	service := store.Services.ForAdministrator(in.Snapshot, ref.Namespace, ref.Name)
	if service.Entry == nil {
		return nil
	}
	addresses = append([]string{service.Value.Spec.ClusterIP}, service.Value.Spec.ClusterIPs...)
	for _, slice := range in.Snapshot.EndpointSlicesOf(service.Entry) {
		for _, endpoint := range store.EndpointSlices.Item(slice).Value.Endpoints {
			addresses = append(addresses, endpoint.Addresses...)
		}
	}
	return addresses
}
