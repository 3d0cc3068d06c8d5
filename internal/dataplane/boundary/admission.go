package boundary

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// authentication is how some routes identify consumers. Routes share one if their Service declares it all.
type authentication struct {
	routes    []*kongstate.Route
	admission kongstate.Admission
	// ofService says that the routes are all those of their service, and run no such plugin of their own.
	ofService bool
	// acl and preFunction are the instances that the routes run, if any.
	acl, preFunction *kongstate.Instance
	// unidentified tells which requests rightly get past authentication with no consumer, if any do.
	unidentified unidentified
	// byName says that a consumer may be identified without a credential of ours.
	byName bool
	// problem is why the routes must be blocked.
	problem *findings.Finding
}

type unidentified int

const (
	// preflights skip plugins that have run_on_preflight: false.
	preflights unidentified = iota + 1
	// anyRequests can be authenticated by a plugin that knows no consumers, such as ldap-auth.
	anyRequests
)

// authConfig is what bears on admission in the config of a plugin.
type authConfig struct {
	Anonymous string `json:"anonymous"`
	// Secret is a session's.
	Secret string `json:"secret"`
	// Method is the one that a transformer gives requests.
	Method                           string `json:"http_method"`
	skipsPreflights, mapsToConsumers bool
}

func readAuthConfig(plugin *kongstate.Plugin) (config authConfig) {
	_ = json.Unmarshal(plugin.Config, &config) // Kong refuses a config of another shape.
	config.skipsPreflights, config.mapsToConsumers = plugin.SkipsPreflights(), kongspec.MapsToConsumers(plugin.Type, plugin.Config)
	return config
}

// authConfigs reads each config once.
type authConfigs map[*kongstate.Plugin]authConfig

func (c authConfigs) of(plugin *kongstate.Plugin) authConfig {
	return lazy.Get(c, plugin, func() authConfig { return readAuthConfig(plugin) })
}

type admitter struct {
	*audiences
	in      *stage.Input
	configs authConfigs
	// consumers is keyed by id and by username, as the field anonymous may be either.
	consumers func() map[string]*kongstate.Consumer
	claimants func() map[string][]*store.Entry
}

// admit sets the Admission of each route that can identify a consumer, and returns how those routes do.
func admit(in *stage.Input, audiences *audiences, state *kongstate.KongState, instances []*kongstate.Instance) (all []*authentication) {
	var relevant []*kongstate.Instance
	hasRouteInstance, anyGlobal := map[*kongstate.Service]bool{nil: true}, false
	for _, instance := range instances {
		if t := instance.Plugin.Type; !instance.HasCaller() && (kongspec.MayIdentify(t) || t == kongstate.ACL || t == kongstate.PreFunction) {
			relevant = append(relevant, instance)
			if instance.Route != nil {
				hasRouteInstance[instance.Route.Backend] = true
			}
			anyGlobal = anyGlobal || !instance.HasTraffic()
		}
	}
	if len(relevant) == 0 {
		return nil
	}
	a := admitter{
		audiences: audiences, in: in, configs: authConfigs{},
		consumers: sync.OnceValue(func() map[string]*kongstate.Consumer { return byHandle(state.Consumers) }),
		claimants: sync.OnceValue(func() map[string][]*store.Entry { return claimantsByID(in) }),
	}
	index, byService := chain.NewIndex(relevant), map[*kongstate.Service]*authentication{}
	for _, route := range state.Routes {
		if route.IsStream() {
			continue
		}
		// A global plugin's declarer is the route's object.
		shares := !hasRouteInstance[route.Backend] && !anyGlobal
		found, known := byService[route.Backend]
		if !shares || !known {
			if found = a.authenticationOf(route, index.ForEveryone(route, false)); found != nil {
				all, found.ofService = append(all, found), shares
			}
		}
		if shares {
			byService[route.Backend] = found
		}
		if found != nil {
			found.routes, route.Admission = append(found.routes, route), found.admission
			if found.problem != nil {
				route.AddProblem(in.Report(route.Source, new(*found.problem).At(route.Field)))
			}
		}
	}
	return all
}

func byHandle(consumers []*kongstate.Consumer) map[string]*kongstate.Consumer {
	index := make(map[string]*kongstate.Consumer, 2*len(consumers))
	for _, consumer := range consumers {
		index[*consumer.ID] = consumer
		if consumer.Username != nil {
			index[*consumer.Username] = consumer
		}
	}
	return index
}

// authenticationOf returns nil if nothing that runs on the route can identify a consumer.
func (a admitter) authenticationOf(route *kongstate.Route, running chain.Chain) *authentication {
	if !running.Identifies(kongstate.ACL) {
		return nil
	}
	found := &authentication{acl: running.Of(kongstate.ACL), preFunction: running.Of(kongstate.PreFunction)}
	// A plugin with an anonymous consumer is optional: Kong skips it once another has found a credential.
	var required, optional, consumerless []*kongstate.Instance
	for _, instance := range running.Runs {
		if !kongspec.Authenticates(instance.Plugin.Type) {
			continue
		}
		config := a.configs.of(instance.Plugin)
		found.byName = found.byName || config.mapsToConsumers
		switch {
		case !kongspec.AuthenticatesConsumers(instance.Plugin.Type) && !config.mapsToConsumers:
			consumerless = append(consumerless, instance)
		case config.Anonymous == "":
			required = append(required, instance)
		default:
			optional = append(optional, instance)
		}
	}
	for _, instance := range required {
		found.admission = append(found.admission, a.requirementsOf(instance, route)...)
	}
	found.admission = append(found.admission, a.alternatives(optional, route, found.admission)...)
	found.problem = cmp.Or(a.checkAnonymous(slices.Concat(optional, consumerless), route), a.checkSession(running, route))

	// Only a declarer's own plugins may let requests past its authentication.
	isEveryDeclarers := func(instance *kongstate.Instance) bool {
		return !instance.HasTraffic() || !slices.ContainsFunc(found.admission, func(r kongstate.Requirement) bool {
			return !declaredIn(r.Declarer.Namespace, instance, route)
		})
	}
	runsOnPreflight := func(instance *kongstate.Instance) bool { return !a.configs.of(instance.Plugin).skipsPreflights }
	anonymousIsNobodys := slices.ContainsFunc(optional, func(i *kongstate.Instance) bool { return runsOnPreflight(i) && !isEveryDeclarers(i) })
	switch {
	case len(consumerless) > 0 && lo.EveryBy(slices.Concat(consumerless, optional), isEveryDeclarers):
		found.unidentified = anyRequests
	case !slices.ContainsFunc(required, runsOnPreflight) && !lo.EveryBy(slices.Concat(required, optional), runsOnPreflight) && !anonymousIsNobodys:
		found.unidentified = preflights
	}
	// A membership counts for an allow list only if the acl's own audiences hold the consumer.
	if acl := found.acl; acl != nil && len(a.listsOf(acl.Plugin).Allow) > 0 {
		for _, declarer := range declarersOf(acl, route) {
			found.admission = append(found.admission, kongstate.Requirement{Declarer: declarer, Plugin: acl.Plugin, Audiences: a.ofPlugin(declarer, acl.Plugin)})
		}
	}
	return found
}

func (a admitter) requirementsOf(instance *kongstate.Instance, route *kongstate.Route) (list []kongstate.Requirement) {
	bindings := route.Bindings
	if instance.Route == nil && instance.Service != nil {
		bindings = instance.Service.Bindings
	}
	for _, declarer := range declarersOf(instance, route) {
		list = append(list, kongstate.Requirement{Declarer: declarer, Plugin: instance.Plugin, Audiences: a.ofAuthentication(declarer, instance.Plugin, bindings)})
	}
	return list
}

// alternatives gives the optional plugins of each namespace one requirement, which any of them meets.
// A namespace that has a required plugin needs none, since that plugin has the last word.
func (a admitter) alternatives(optional []*kongstate.Instance, route *kongstate.Route, required kongstate.Admission) (list []kongstate.Requirement) {
	for _, instance := range optional {
		anonymous := a.anonymousOf(instance.Plugin)
		for _, next := range a.requirementsOf(instance, route) {
			sameNamespace := func(r kongstate.Requirement) bool { return r.Declarer.Namespace == next.Declarer.Namespace }
			if slices.ContainsFunc(required, sameNamespace) {
				continue
			}
			place := slices.IndexFunc(list, sameNamespace)
			if place < 0 {
				place, list = len(list), append(list, next)
			}
			for _, audience := range next.Audiences {
				list[place].Audiences = appendNew(list[place].Audiences, audience)
			}
			if anonymous != nil && !slices.Contains(list[place].Anonymous, anonymous) {
				list[place].Anonymous = append(list[place].Anonymous, anonymous)
			}
		}
	}
	return list
}

// anonymousOf returns nil if a plugin has no anonymous consumer, or Kong would not find it.
func (a admitter) anonymousOf(plugin *kongstate.Plugin) *kongstate.Consumer {
	handle := a.configs.of(plugin).Anonymous
	if id := strings.ToLower(handle); kongstate.IsUUID(id) {
		return cmp.Or(a.consumers()[id], a.consumers()[handle])
	}
	return a.consumers()[handle]
}

func declaredIn(namespace string, instance *kongstate.Instance, route *kongstate.Route) bool {
	return slices.ContainsFunc(declarersOf(instance, route), func(declarer *store.Entry) bool { return declarer.Namespace == namespace })
}
