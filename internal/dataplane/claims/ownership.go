package claims

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// CheckOwner returns the finding for a host, or "" for all, that an object's namespace may not use.
func CheckOwner(in *stage.Input, owners kongstate.Ownership, object *store.Entry, host, field string) *findings.Finding {
	if owners == nil {
		return nil
	}
	for pattern := range kongspec.Covering(kongspec.BareHost(host)) {
		if owners[kongstate.OwnedHost{Namespace: object.Namespace, Pattern: pattern}] {
			return nil
		}
	}
	finding := findings.Errorf(findings.HostnameNotOwned, "namespace %s does not own hostname %s, so it is left out", object.Namespace, host)
	if kongspec.BareHost(host) == "" {
		finding.Message = fmt.Sprintf(`namespace %s does not own "*", so what names no host is left out`, object.Namespace)
	}
	return finding.At(field).WithHint("hostnames are given out in ConfigMap %s", in.Options.HostnameOwnership)
}

// KeepOwnedHosts takes from routes and certificates the hosts that are not their namespace's.
func KeepOwnedHosts(in *stage.Input, owners kongstate.Ownership, traffic kongstate.Traffic) kongstate.Traffic {
	if owners == nil {
		return traffic
	}
	traffic.SNIs = slices.DeleteFunc(traffic.SNIs, func(sni *kongstate.SNI) bool {
		return in.Report(sni.Source, CheckOwner(in, owners, sni.Source, sni.Name, sni.Field)) != nil
	})
	traffic.Routes = slices.DeleteFunc(traffic.Routes, func(route *kongstate.Route) bool {
		if route.Source.Group == gatewayv1.GroupName {
			return false // Its hosts were checked as it was attached, for its status.
		}
		hosts := &route.Hosts
		if route.IsStream() {
			hosts = &route.SNIs
		}
		owned := lo.Filter(lo.CoalesceSliceOrEmpty(*hosts, []*string{new("")}), func(host *string, _ int) bool {
			return in.Report(route.Source, CheckOwner(in, owners, route.Source, *host, route.Field)) == nil
		})
		if len(owned) < len(*hosts) && !route.IsStream() {
			traffic.AddLostHosts(*route, lo.FromSlicePtr(lo.Without(*hosts, owned...)))
		}
		if len(*hosts) > 0 {
			*hosts = owned
		}
		return len(owned) == 0
	})
	return traffic
}
