package kongstate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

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
		if b.owners[ownedHost{object.Namespace, pattern}] {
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
		if len(owned) < len(*hosts) && !route.IsStream() {
			b.AddLostHosts(*route, lo.FromSlicePtr(lo.Without(*hosts, owned...)))
		}
		if len(*hosts) > 0 {
			*hosts = owned
		}
		return len(owned) == 0
	})
}
