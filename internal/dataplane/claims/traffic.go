package claims

import (
	"strconv"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// SettleServices gives services and upstreams their names, and services their ids.
func SettleServices(in *stage.Input, traffic kongstate.Traffic, declared []*kongstate.DeclaredUpstream) kongstate.Traffic {
	traffic.Services = Settle(in, kongstate.ServiceName, traffic.Services,
		func(s *kongstate.Service) (string, *store.Entry) { return *s.Name, s.Source },
		func(loser, winner *kongstate.Service) {
			loser.AddProblem(in.Report(loser.Source, NameTaken(kongstate.ServiceName, *loser.Name, winner.Source)))
		})
	for _, service := range traffic.Services {
		lo.Must0(service.FillID("")) // It fails only without a name.
		if service.Upstream != nil {
			traffic.Upstreams = append(traffic.Upstreams, service.Upstream)
		}
	}
	traffic.Upstreams = append(lo.Uniq(traffic.Upstreams), settleUpstreams(in, traffic.Services, declared)...)
	return traffic
}

// NameRoutes makes the routes' names valid and unique, and gives the routes their ids.
func NameRoutes(in *stage.Input, routes []*kongstate.Route) {
	// A route that cannot have its name is still rendered, blocked, or a wider one would get its requests.
	renamed := map[*store.Entry]int{}
	rename := func(route *kongstate.Route, cause *findings.Finding) {
		route.AddProblem(in.Report(route.Source, cause.At(route.Field)))
		renamed[route.Source]++
		route.Name, route.ID = new(blockedPrefix+kongstate.Fingerprint(route.Source.String(), strconv.Itoa(renamed[route.Source]))[:32]), nil
	}
	for _, route := range routes {
		if !kongspec.IsName(*route.Name) {
			rename(route, findings.Errorf(findings.InvalidObject, "Kong cannot name a route %q", *route.Name).
				WithHint("the name is made of the object's names and host, and may hold only letters, digits and . - _ ~, so no port"))
		}
	}
	Settle(in, kongstate.RouteName, routes,
		func(r *kongstate.Route) (string, *store.Entry) { return *r.Name, r.Source },
		func(loser, winner *kongstate.Route) {
			rename(loser, NameTaken(kongstate.RouteName, *loser.Name, winner.Source))
		})

	for _, route := range routes {
		lo.Must0(route.FillID(""))
	}
}
