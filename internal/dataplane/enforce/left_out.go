package enforce

import (
	"slices"
	"strings"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/routing"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// LeaveOut takes out the routes that Kong cannot match, has refused, or has no room for. It comes
// before matches are settled, so that such a route holds none. A service goes with the last route that Kong cannot take.
func LeaveOut(in *stage.Input, traffic kongstate.Traffic) kongstate.Traffic {
	rejected := in.Options.Rejected
	unused := map[*kongstate.Service]bool{}
	traffic.Routes = slices.DeleteFunc(traffic.Routes, func(route *kongstate.Route) bool {
		rejection := rejected[route.Source.Ref]
		if route.LeftOut != nil || leavesOutPart(rejection, *route.Name) {
			traffic.AddLeftOut(*route)
		}
		leftOut := route.LeftOut != nil || rejection.LeavesOut(*route.Name)
		if leftOut {
			unused[route.Backend] = true
		}
		return leftOut
	})
	traffic.SNIs = slices.DeleteFunc(traffic.SNIs, func(sni *kongstate.SNI) bool { return rejected[sni.Source.Ref].MakesRoom })
	if len(unused) == 0 && len(rejected) == 0 {
		return traffic
	}
	for _, service := range traffic.Services {
		if service.Source.Type == store.KongServices.Kind && rejected[service.Source.Ref].MakesRoom {
			unused[service] = true
		}
	}
	for _, route := range traffic.Routes {
		delete(unused, route.Backend)
	}
	traffic.Services = slices.DeleteFunc(traffic.Services, func(service *kongstate.Service) bool { return unused[service] })
	return traffic
}

// leavesOutPart also covers the parts of a route, which are split off later and named after it.
func leavesOutPart(rejection kongstate.Rejection, route string) bool {
	isPart := func(name string) bool {
		rest, found := strings.CutPrefix(name, route)
		return found && (rest == "" || rest[0] == '~')
	}
	return rejection.MakesRoom || slices.ContainsFunc(rejection.LeftOut, isPart)
}

// LeaveOutParts takes over the problems that routing has found, and returns the routes that Kong gets.
func LeaveOutParts(in *stage.Input, arranged routing.Result) []*kongstate.Route {
	for route, cause := range arranged.MustBlock {
		route.AddProblem(cause)
	}
	if len(in.Options.Rejected) == 0 {
		return arranged.Routes
	}
	// Kong may have refused a part that routing split off.
	return slices.DeleteFunc(arranged.Routes, func(route *kongstate.Route) bool { return in.Options.Rejected[route.Source.Ref].LeavesOut(*route.Name) })
}
