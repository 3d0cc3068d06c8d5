// Package enforce decides what becomes of each route: it is served, blocked, or left out. Earlier
// stages only record problems.
package enforce

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/plugins"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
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
// meet the route without its service, depends on what ran before, and so is left to package rollout.

// refusal is the answer of a blocked route, as the config of each plugin that can give it.
type refusal struct{ termination, function jsontext.Value }

func newRefusal(status int, message string) refusal {
	return refusal{
		termination: fmt.Appendf(nil, `{"message":%q,"status_code":%d}`, message, status),
		function:    kongstate.FunctionConfig(fmt.Sprintf("return kong.response.exit(%d, { message = %q })", status, message)),
	}
}

var (
	misconfigured = newRefusal(500, "This route is not available because of an error in its configuration")
	// Kong turns 503 into UNAVAILABLE, which Gateway API asks of a GRPCRoute with no backend.
	unavailable  = newRefusal(503, "This route has no usable backend")
	denyEveryone = jsontext.Value(`{"deny":["0.0.0.0/0","::/0"]}`)
)

// Block closes the routes that cannot be served as declared. It returns the state's instances, and
// those that blocked routes have lost.
func Block(in *stage.Input, routes []*kongstate.Route, protections *plugins.Protections, made plugins.Instances) (instances, withheld []*kongstate.Instance) {
	requireWebSocketPlugins(in, routes, made.All)
	var missingGlobal *findings.Finding
	if len(made.BrokenGlobals) > 0 && !in.Options.SkipUnresolved && !in.Options.ServeWithoutBrokenGlobals {
		missingGlobal = made.BrokenGlobals[0].Problem
	}
	answersItself := sync.OnceValue(func() map[*kongstate.Route]bool {
		answering := map[*kongstate.Route]bool{}
		for _, instance := range made.All {
			if instance.Confines {
				instance = cmp.Or(instance.CopyOf, &kongstate.Instance{}) // Its own Lua answers nothing.
			}
			if instance.Route != nil && !instance.Route.IsStream() && instance.Plugin.MayAnswer() && !instance.Plugin.IsGenerated() {
				answering[instance.Route] = true
			}
		}
		return answering
	})
	for _, route := range routes {
		if route.Backend != nil {
			route.AddProblem(route.Backend.Problem)
		}
		if noBackend := route.NoBackend; noBackend != nil && (route.Problem != nil || !answersItself()[route] || protections.SkipsServicePlugins(noBackend)) {
			route.AddProblem(in.Report(route.Source, noBackend.Cause))
		}
		route.AddProblem(missingGlobal)
		route.Blocked = route.Problem
	}
	return closeBlocked(in, routes, made.All)
}

// closeBlocked takes instances that are settled and named, so that blocking changes none on another route.
func closeBlocked(in *stage.Input, routes []*kongstate.Route, all []*kongstate.Instance) (instances, withheld []*kongstate.Instance) {
	if !slices.ContainsFunc(routes, func(route *kongstate.Route) bool { return route.Blocked != nil }) {
		return all, nil
	}
	taken := lo.Keyify(lo.FlatMap(lo.Values(in.Options.Rejected), func(r kongstate.Rejection, _ int) []string { return r.Withheld }))
	withheld, instances = lo.FilterReject(all, func(i *kongstate.Instance, _ int) bool {
		if len(taken) > 0 && lo.HasKey(taken, i.ID()) {
			return lo.EveryBy(i.Routes(), func(route *kongstate.Route) bool { return route.Blocked != nil })
		}
		if i.Route == nil || i.Route.Blocked == nil {
			return false
		}
		// Without its service's authentication, an acl that confines consumers would answer 401 in place of the error.
		return i.Confines || kongspec.MayAnswer(i.Plugin.Type) || i.Route.IsStream() && i.Plugin.Type == "ip-restriction"
	})
	for _, instance := range withheld {
		instance.Withheld = true
	}
	remaining := chain.FindAnswerers(instances)
	for _, route := range routes {
		if route.Blocked == nil {
			continue
		}
		for _, plugin := range closingPlugins(in, route, remaining) {
			instances = append(instances, &kongstate.Instance{Plugin: plugin, Scope: kongstate.Scope{Route: route}, Blocks: true})
		}
	}
	return instances, withheld
}

func closingPlugins(in *stage.Input, route *kongstate.Route, remaining chain.Answerers) []*kongstate.Plugin {
	if route.IsWebSocket() {
		return nil // With no service it answers 503, and Kong might refuse an HTTP plugin on it.
	}
	if route.IsStream() {
		// With no service a stream is closed. This is for the worker that still has the service.
		if _, available := in.Options.Target.Plugin("ip-restriction"); !available || route.Backend == nil {
			return nil
		}
		plugin := kongstate.Generated(route.Source, "ip-restriction", denyEveryone)
		plugin.Protocols = lo.FromSlicePtr(route.Protocols)
		return []*kongstate.Plugin{plugin}
	}
	answer := misconfigured
	if route.NoBackend != nil && route.Source.Type == store.GRPCRoutes.Kind {
		answer = unavailable
	}
	closing := []*kongstate.Plugin{kongstate.Generated(route.Source, kongstate.Termination, answer.termination)}
	if _, available := in.Options.Target.Plugin(kongstate.PreFunction); available {
		if remaining.On(route, route.Backend) != nil {
			closing = append(closing, kongstate.Generated(route.Source, kongstate.PreFunction, answer.function))
		}
	} else if other := remaining.On(route, nil); other != nil {
		in.Report(route.Source, findings.Errorf(findings.NotBlocked,
			"it is blocked, but a plugin of the gateway or of a caller can still answer its requests").At(route.Field).
			WithHint("%s is such a plugin; install plugin pre-function, which answers before it", other.Plugin.Source.Ref))
	}
	return closing
}
