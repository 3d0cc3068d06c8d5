package kongstate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// AddService adds a named service, with its upstream if it has one.
func (b *Builder) AddService(service *Service) {
	b.state.Services = append(b.state.Services, service)
}

// AddRoute adds a named route whose match Kong accepts. Its backend must be added too.
func (b *Builder) AddRoute(route *Route) {
	// Kong may have refused only a part of it, which is split off later.
	isPart := func(name string) bool {
		rest, found := strings.CutPrefix(name, *route.Name)
		return found && (rest == "" || rest[0] == '~')
	}
	rejection := b.Options.Rejected[route.Source.Ref]
	if route.Gap != nil || rejection.MakesRoom || slices.ContainsFunc(rejection.Unmatchable, isPart) || slices.ContainsFunc(rejection.Shed, isPart) {
		b.AddGap(*route)
	}
	if route.Gap == nil && !b.isSetAside(route) {
		b.state.Routes = append(b.state.Routes, route)
	} else {
		b.abandoned = append(b.abandoned, route.Backend)
	}
}

func (b *Builder) isSetAside(route *Route) bool {
	rejection := b.Options.Rejected[route.Source.Ref]
	return rejection.MakesRoom || slices.Contains(rejection.Unmatchable, *route.Name) || slices.Contains(rejection.Shed, *route.Name)
}

func (b *Builder) settleServices() {
	if len(b.abandoned) > 0 {
		// A service goes with its last route, which may have been left out to make room.
		used := lo.Map(b.state.Routes, func(r *Route, _ int) *Service { return r.Backend })
		b.state.Services = lo.Without(b.state.Services, lo.Without(b.abandoned, used...)...)
	}
	b.state.Services = settle(b, ServiceName, b.state.Services,
		func(s *Service) (string, *store.Entry) { return *s.Name, s.Source },
		func(loser, winner *Service) {
			loser.Break(b.Report(loser.Source, nameTaken(ServiceName, *loser.Name, winner.Source)))
		})
	for _, service := range b.state.Services {
		lo.Must0(service.FillID("")) // It fails only without a name.
		if service.Upstream != nil {
			b.state.Upstreams = append(b.state.Upstreams, service.Upstream)
		}
	}
}

func (b *Builder) settleRoutes() {
	slices.SortStableFunc(b.state.Routes, byAge)
	b.state.Routes = b.withinRouterLimits(b.state.Routes)
	b.state.Routes = b.rankRoutes(b.closeGaps(b.settleMatches(b.state.Routes)))
	b.containOverflows()
	b.respellRegexes()
	if len(b.Options.Rejected) > 0 {
		// Kong may have refused a part that was split off just now.
		b.state.Routes = slices.DeleteFunc(b.state.Routes, b.isSetAside)
	}

	// A route that cannot have its name is still rendered, blocked, or a wider one would get its requests.
	renamed := map[*store.Entry]int{}
	rename := func(route *Route, cause *findings.Finding) {
		route.Block(b.Report(route.Source, cause.At(route.Field)))
		renamed[route.Source]++
		route.Name, route.ID = new(blockedPrefix+fingerprint(route.Source.String(), strconv.Itoa(renamed[route.Source]))[:32]), nil
	}
	for _, route := range b.state.Routes {
		if !kongspec.IsName(*route.Name) {
			rename(route, findings.Errorf(findings.InvalidObject, "Kong cannot name a route %q", *route.Name).
				WithHint("the name is made of the object's names and host, and may hold only letters, digits and . - _ ~, so no port"))
		}
	}
	settle(b, RouteName, b.state.Routes,
		func(r *Route) (string, *store.Entry) { return *r.Name, r.Source },
		func(loser, winner *Route) { rename(loser, nameTaken(RouteName, *loser.Name, winner.Source)) })

	for _, route := range b.state.Routes {
		lo.Must0(route.FillID(""))
		if route.Backend != nil {
			route.Backend.Routes = append(route.Backend.Routes, route)
		}
	}
}
