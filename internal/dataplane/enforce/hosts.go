package enforce

import (
	"slices"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// KeepOwnedHosts takes from routes and certificates the hosts that are not their namespace's, by the
// ownership ConfigMap or else by their holders.
func KeepOwnedHosts(in *stage.Input, holders *claims.Hosts, traffic kongstate.Traffic) kongstate.Traffic {
	if in.Settings.Ownership == nil && holders == nil {
		return traffic
	}
	type use struct {
		object *store.Entry
		host   string
	}
	// An object gets one finding for a host, however many of its rules and certificates name that.
	refused := map[use]bool{}
	isRefused := func(object *store.Entry, host, field string) bool {
		key := use{object, host}
		if !refused[key] && (holders != nil && holders.Check(object, host, field) != nil ||
			in.Report(object, claims.CheckOwner(in, object, host, field)) != nil) {
			refused[key] = true
		}
		return refused[key]
	}
	traffic.Routes = slices.DeleteFunc(traffic.Routes, func(route *kongstate.Route) bool {
		// A Gateway API route's hosts were checked against the ConfigMap as it was attached.
		if route.IsListenersCatchAll() || holders == nil && route.Source.Group == gatewayv1.GroupName {
			return false
		}
		hosts := route.HostsOrSNIs()
		var lost []*string
		for _, host := range kongstate.OrAnything(*hosts) {
			if isRefused(route.Source, *host, route.Field) {
				lost = append(lost, host)
			}
		}
		if lost == nil {
			return false
		}
		if len(*hosts) > 0 && !route.IsStream() {
			traffic.AddLostHosts(*route, lo.FromSlicePtr(lost))
		}
		*hosts = lo.Without(*hosts, lost...)
		return len(*hosts) == 0
	})
	traffic.SNIs = slices.DeleteFunc(traffic.SNIs, func(sni *kongstate.SNI) bool { return isRefused(sni.Source, sni.Name, sni.Field) })
	return traffic
}
