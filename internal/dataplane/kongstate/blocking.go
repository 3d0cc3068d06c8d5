package kongstate

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// A blocked route has no service, and request-termination answers for it. But Kong skips all further
// plugins once one has answered, and request-termination comes last but one. So the route also loses
// its plugins that could answer, and gets a pre-function, which comes first, if it shares any with others.
//
// While Kong reloads, a worker may still send the route to its service and have these plugins
// already. So they close the route with its service too. The opposite order, in which the old plugins
// meet the route without its service, depends on what ran before, and so is left to package push.

// The types of the plugins that answer for a blocked route.
const (
	Termination = "request-termination"
	PreFunction = "pre-function"
)

// refusal is the answer of a blocked route, as the config of each plugin that can give it.
type refusal struct{ termination, function jsontext.Value }

func newRefusal(status int, message string) refusal {
	return refusal{
		termination: fmt.Appendf(nil, `{"message":%q,"status_code":%d}`, message, status),
		function:    functionConfig(fmt.Sprintf("return kong.response.exit(%d, { message = %q })", status, message)),
	}
}

var (
	misconfigured = newRefusal(500, "This route is not available because of an error in its configuration")
	// Kong turns 503 into UNAVAILABLE, which Gateway API asks of a GRPCRoute with no backend.
	unavailable  = newRefusal(503, "This route has no usable backend")
	denyEveryone = jsontext.Value(`{"deny":["0.0.0.0/0","::/0"]}`)
)

// blockRoutes marks each route that cannot be served as declared.
func (b *Builder) blockRoutes(table *instanceTable, brokenGlobals []*store.Entry) {
	var missingGlobal *findings.Finding
	if len(brokenGlobals) > 0 && !b.Options.SkipUnresolved && !b.Options.ServeWithoutBrokenGlobals {
		missingGlobal = b.plugins[brokenGlobals[0]].Problem
	}
	answersItself := sync.OnceValue(func() map[*Route]bool {
		routes := map[*Route]bool{}
		for _, instance := range table.instances {
			if instance.Route != nil && !instance.Route.IsStream() && instance.Plugin.mayAnswer() {
				routes[instance.Route] = true
			}
		}
		return routes
	})
	for _, route := range b.state.Routes {
		if route.Backend != nil {
			route.Block(route.Backend.Broken)
		}
		if lack := route.NoBackend; lack != nil && (route.Blocked != nil || !answersItself()[route] || b.skipsServicePlugins(lack)) {
			route.Block(b.Report(route.Source, lack.Cause))
		}
		route.Block(missingGlobal)
	}
}

// skipsServicePlugins reports whether plugins are declared for a Service that a route names and does not use.
func (b *Builder) skipsServicePlugins(lack *NoBackend) bool {
	return slices.ContainsFunc(lack.Absent, b.isBound) || slices.ContainsFunc(lack.Services, func(service *store.Entry) bool {
		return service.Defect != nil || b.isBound(service.Ref) || len(store.Derive(service, describe).plugins.refs) > 0
	})
}

func (p *Plugin) mayAnswer() bool {
	return !p.Disabled && p.RunsOn(false) && kongspec.MayAnswer(p.Type)
}

// closeBlockedRoutes returns the state's instances, and those that blocked routes have lost. All are
// settled and named first, so that blocking changes none on another route.
func (b *Builder) closeBlockedRoutes(table *instanceTable) (instances, withheld []*Instance) {
	instances = table.named()
	if !slices.ContainsFunc(b.state.Routes, func(route *Route) bool { return route.Blocked != nil }) {
		return instances, nil
	}
	withheld, instances = lo.FilterReject(instances, func(i *Instance, _ int) bool {
		if i.Route == nil || i.Route.Blocked == nil {
			return false
		}
		return kongspec.MayAnswer(i.Plugin.Type) || i.Route.IsStream() && i.Plugin.Type == "ip-restriction"
	})
	remaining := indexAnswerers(instances)
	for _, route := range b.state.Routes {
		if route.Blocked == nil {
			continue
		}
		for _, plugin := range b.closingPlugins(route, remaining) {
			instances = append(instances, &Instance{Plugin: plugin, Scope: Scope{Route: route}, Blocks: true})
		}
	}
	return instances, withheld
}

func (b *Builder) closingPlugins(route *Route, remaining answerers) []*Plugin {
	if route.IsStream() {
		// With no service a stream is closed. This is for the worker that still has the service.
		if _, available := b.Options.Target.Plugin("ip-restriction"); !available || route.Backend == nil {
			return nil
		}
		plugin := Generated(route.Source, "ip-restriction", denyEveryone)
		plugin.Protocols = lo.FromSlicePtr(route.Protocols)
		return []*Plugin{plugin}
	}
	answer := misconfigured
	if route.NoBackend != nil && route.Source.Type == store.GRPCRoutes.Kind {
		answer = unavailable
	}
	plugins := []*Plugin{Generated(route.Source, Termination, answer.termination)}
	if _, available := b.Options.Target.Plugin(PreFunction); available {
		if remaining.on(route, route.Backend) != nil {
			plugins = append(plugins, Generated(route.Source, PreFunction, answer.function))
		}
	} else if other := remaining.on(route, nil); other != nil {
		b.Report(route.Source, findings.Errorf(findings.NotBlocked,
			"it is blocked, but a plugin of the gateway or of a caller can still answer its requests").At(route.Field).
			WithHint("%s is one; install plugin pre-function, which answers before it", other.Plugin.Source.Ref))
	}
	return plugins
}

// answerers holds the instances that could answer in place of a route's request-termination. Each map
// is keyed by the route of an instance's scope, else by its service.
type answerers struct {
	forEveryone, forCallers map[Scope]*Instance
	// identifies tells where a request can get a consumer, and so the plugins of callers.
	identifies map[Scope]bool
}

func indexAnswerers(instances []*Instance) answerers {
	x := answerers{map[Scope]*Instance{}, map[Scope]*Instance{}, map[Scope]bool{}}
	for _, i := range instances {
		traffic := Scope{Service: i.Service}
		if i.Route != nil {
			traffic = Scope{Route: i.Route}
		}
		if !i.Plugin.Disabled && kongspec.MayIdentify(i.Plugin.Type) {
			x.identifies[traffic] = true
		}
		switch {
		case !i.Plugin.mayAnswer():
		case !i.HasCaller():
			// The route's request-termination outranks a wider one, and comes before a post-function.
			if i.Plugin.Type != Termination && i.Plugin.Type != "post-function" {
				x.forEveryone[traffic] = i
			}
		case x.forCallers[traffic] == nil && !i.Plugin.alwaysRefuses():
			x.forCallers[traffic] = i
		}
	}
	return x
}

// on returns an instance that could serve a blocked route's requests while it has that service, or none.
func (x answerers) on(route *Route, service *Service) *Instance {
	gateway, backend := Scope{}, Scope{Service: service}
	found := cmp.Or(x.forEveryone[gateway], x.forEveryone[backend])
	if x.identifies[gateway] || x.identifies[backend] || x.identifies[Scope{Route: route}] {
		return cmp.Or(found, x.forCallers[gateway], x.forCallers[backend])
	}
	return found
}

// alwaysRefuses reports whether the plugin is a request-termination that gives every request an error.
func (p *Plugin) alwaysRefuses() bool {
	config := struct {
		Status  int    `json:"status_code"`
		Trigger string `json:"trigger"`
	}{Status: 503}
	if p.Type != Termination || p.Config != nil && json.Unmarshal(p.Config, &config) != nil {
		return false
	}
	return config.Status >= 400 && config.Trigger == ""
}
