package gatewayroutes

import (
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/routesettings"
	"github.com/kongrant/kongrant/internal/store"
)

// addLostHosts notes each rule as left out on the hosts that an error keeps from its route.
func (t *translation) addLostHosts(a *gatewayapi.Attachment, plan *servicePlan, backends []backend) {
	for _, lost := range a.Lost {
		base := kongstate.Route{
			Source: a.Route, Field: plan.field, NoBackend: unused(backends, nil), Guarded: slices.ContainsFunc(backends, backend.hidesPlugins),
		}
		if isStreamRoute(a.Route) {
			t.addLostStream(base, lost)
			continue
		}
		settings := routesettings.Of(a.Route, t.in.Options.Target.Flavor)
		for _, group := range plan.routes {
			route := base
			route.Field, route.ExtensionRefs, route.Guarded = group.field, group.filters.extensions, base.Guarded || group.guarded
			route.Methods, route.Headers, route.RegexPriority = lo.ToSlicePtr(settings.Methods), settings.Headers, settings.RegexPriority
			if group.method != nil {
				route.Methods = []*string{group.method}
			}
			route.SetMatch(&group.matches, lost.Schemes)
			route.LeftOut = &kongstate.LeftOut{Lost: routesettings.LostCriteria(a.Route, settings, group.lost)}
			t.traffic.AddLostHosts(route, lost.Names)
			if settings.AliasesLost {
				t.traffic.AddLostHosts(route, settings.MeantAliases)
			}
		}
	}
}

func (t *translation) addLostStream(route kongstate.Route, lost gatewayapi.LostHosts) {
	route.Protocols, route.SNIs = []*string{new(streamProtocol(route.Source))}, lo.ToSlicePtr(lo.Compact(lost.Names))
	if lost.Port != 0 {
		route.Destinations = []*kong.CIDRPort{{Port: &lost.Port}}
	}
	// A TCPRoute or UDPRoute is told from others by its port alone.
	if lost.Port != 0 || route.Source.Type == store.TLSRoutes.Kind {
		route.LeftOut = &kongstate.LeftOut{AnyHost: lost.Names == nil}
		t.traffic.AddLeftOut(route)
	}
}
