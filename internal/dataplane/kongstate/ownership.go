package kongstate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const ownershipKey = "ownership.yaml"

// ownership says which namespace may use which hosts. The pattern "" stands for "*".
type ownership struct {
	owned map[ownedHost]bool
	err   error
}

type ownedHost struct{ namespace, pattern string }

// readOwnership returns nil if hosts have no owners. If the map cannot be read, nobody owns any.
func (b *Builder) readOwnership() *ownership {
	name := b.Options.HostnameOwnership
	if name.Name == "" {
		return nil
	}
	result := &ownership{err: errors.New("it does not exist")}
	if object := store.ConfigMaps.ForAdministrator(b.Snapshot, name.Namespace, name.Name); object.Entry != nil {
		result = store.Derive(object.Entry, parseOwnership)
	} else if ref := store.ConfigMaps.Ref(name.Namespace, name.Name); b.Unread(ref) {
		b.Report(&store.Entry{Ref: ref}, unknown(ref))
		return nil
	}
	if result.err != nil {
		b.Report(&store.Entry{Ref: store.ConfigMaps.Ref(name.Namespace, name.Name)},
			findings.Errorf(findings.InvalidOwnership, "no namespace owns any hostname, because %v", result.err).At("data["+ownershipKey+"]"))
	}
	return result
}

func parseOwnership(object *store.Entry) ownership {
	text, found := store.ConfigMaps.Item(object).Value.Data[ownershipKey]
	if !found || object.Defect != nil {
		return ownership{err: errors.New("it has no readable key " + ownershipKey)}
	}
	if err := limits.CheckEmbedded([]byte(text)); err != nil {
		return ownership{err: fmt.Errorf("%s cannot be read: %w", ownershipKey, err)}
	}
	var hosts map[string][]string
	if err := yaml.UnmarshalStrict([]byte(text), &hosts); err != nil {
		return ownership{err: fmt.Errorf("%s is not a map from namespaces to lists of hostnames: %w", ownershipKey, err)}
	}
	owned := map[ownedHost]bool{}
	for _, namespace := range slices.Sorted(maps.Keys(hosts)) {
		for _, host := range hosts[namespace] {
			if host != "*" && (!kongspec.IsRouteHost(host) || strings.Contains(host, ":")) {
				return ownership{err: fmt.Errorf("%q, listed for %s, is not a hostname", host, namespace)}
			}
			owned[ownedHost{namespace, bareHost(host)}] = true
		}
	}
	return ownership{owned: owned}
}

// bareHost drops what does not change whose a host is.
func bareHost(host string) string {
	host, _, _ = strings.Cut(host, ":")
	return lo.Ternary(host == "*", "", strings.TrimSuffix(strings.ToLower(host), "."))
}

// CheckOwner returns the finding for a host, or "" for all, that an object's namespace may not use.
func (b *Builder) CheckOwner(object *store.Entry, host, field string) *findings.Finding {
	if b.owners == nil {
		return nil
	}
	for pattern := range kongspec.Covering(bareHost(host)) {
		if b.owners.owned[ownedHost{object.Namespace, pattern}] {
			return nil
		}
	}
	finding := findings.Errorf(findings.HostnameNotOwned, "namespace %s does not own hostname %s, so it is left out", object.Namespace, host)
	if bareHost(host) == "" {
		finding.Message = fmt.Sprintf(`namespace %s does not own "*", so what names no host is left out`, object.Namespace)
	}
	return finding.At(field).WithHint("hostnames are given out in ConfigMap %s", b.Options.HostnameOwnership)
}

// enforceOwnership takes from routes and certificates the hosts that are not their namespace's.
func (b *Builder) enforceOwnership() {
	if b.owners == nil {
		return
	}
	b.state.SNIs = slices.DeleteFunc(b.state.SNIs, func(sni *SNI) bool { return b.Report(sni.Source, b.CheckOwner(sni.Source, sni.Name, sni.Field)) != nil })
	b.state.Routes = slices.DeleteFunc(b.state.Routes, func(route *Route) bool {
		if route.Source.Group == gatewayv1.GroupName {
			return false // Its hosts were checked as it was attached, for its status.
		}
		hosts := lo.Ternary(route.IsStream(), &route.SNIs, &route.Hosts)
		owned := lo.Filter(orAnything(*hosts), func(host *string, _ int) bool {
			return b.Report(route.Source, b.CheckOwner(route.Source, *host, route.Field)) == nil
		})
		if len(*hosts) > 0 {
			*hosts = owned
		}
		return len(owned) == 0
	})
}
