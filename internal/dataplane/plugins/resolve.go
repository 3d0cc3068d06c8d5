package plugins

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Resolved is the outcome of one target's plugin references.
type Resolved struct {
	Attachments []kongstate.Attachment
	// Used holds the plugins that an entity of the target names, even invalid ones.
	Used map[store.Ref]bool

	// declarers holds the namespaces of the Services that name a plugin, routed or not.
	declarers map[kongstate.RelationKey]kongstate.NamespaceSample
	bindings  []*resolvedBinding
}

type resolver struct {
	Resolved
	in      *stage.Input
	catalog *Catalog
	// lists holds each referrer's resolved list, and answers the rows for each key whose list had no problem.
	lists   map[*store.Entry][]*kongstate.Reference
	answers map[string][]kongstate.Reference
}

// Resolve checks every plugin reference. A service or route whose reference fails gets that as its problem.
func Resolve(in *stage.Input, catalog *Catalog, traffic kongstate.Traffic, callers kongstate.Callers, bindings []*kongstate.Binding) Resolved {
	referrers, named := countNamed(traffic, callers)
	r := &resolver{
		Resolved: Resolved{Used: map[store.Ref]bool{}, declarers: map[kongstate.RelationKey]kongstate.NamespaceSample{}}, in: in, catalog: catalog,
		lists: make(map[*store.Entry][]*kongstate.Reference, referrers), answers: map[string][]kongstate.Reference{},
	}
	r.Attachments = make([]kongstate.Attachment, 0, named)
	in.References = slices.Grow(in.References, named)
	first := len(in.References)
	for _, service := range traffic.Services {
		r.addService(service)
	}
	for _, route := range traffic.Routes {
		r.addRoute(route)
	}
	for _, consumer := range callers.Consumers {
		r.attachAll(kongstate.Scope{Consumer: consumer}, r.pluginList(consumer.Source, findings.Error))
	}
	for _, group := range callers.Groups {
		r.attachAll(kongstate.Scope{Group: group}, r.pluginList(group.Source, findings.Error))
	}
	r.noteUse(r.in.References[first:]...)
	for service := range store.Services.All(in.Snapshot) {
		// Routed Services are resolved by now. The others may be another controller's, so what is
		// wrong in their lists is only a warning.
		for _, row := range r.pluginList(service.Entry, findings.Warning) {
			if row.Plugin != nil {
				declarers := r.declarers[row.RelationKey()]
				declarers.Add(service.Entry)
				r.declarers[row.RelationKey()] = declarers
			}
		}
	}
	for _, declared := range bindings {
		row := catalog.resolveBinding(declared)
		r.noteUse(row)
		r.bindings = append(r.bindings, &resolvedBinding{declared, row})
	}
	return r.Resolved
}

func (r *resolver) addService(service *kongstate.Service) {
	var agreed []*kongstate.Reference
	for i, backend := range service.Declarers() {
		rows := r.pluginList(backend, findings.Error)
		service.AddProblem(unlessSkipped(r.in, firstProblem(rows)))
		if i == 0 {
			agreed = rows
			continue
		}
		theirs := pluginsOf(rows)
		common := lo.Filter(agreed, func(row *kongstate.Reference, _ int) bool { return theirs[row.Plugin] })
		if shared := len(pluginsOf(common)); service.Problem == nil && (shared != len(theirs) || shared != len(pluginsOf(agreed))) {
			service.AddProblem(r.in.Report(service.Source, findings.Errorf(findings.Conflict,
				"backends %s and %s of one rule have different plugins", service.Backends[0].Ref, backend.Ref).
				WithHint("name the plugins on the route in place of its backends")))
		}
		agreed = common
	}
	service.AddProblem(unlessSkipped(r.in, r.attachAll(kongstate.Scope{Service: service}, agreed)))
}

func (r *resolver) addRoute(route *kongstate.Route) {
	for i, filter := range route.ExtensionRefs {
		row := r.catalog.resolvePlugin(route.Source, annotations.PluginRef{Name: filter.Name}, filter.Field, findings.Error)
		row.Rank = i - len(route.ExtensionRefs) // Filters come before the annotation's entries.
		// Gateway API forbids skipping a filter.
		route.AddProblem(r.attach(kongstate.Scope{Route: route}, row))
	}
	route.AddProblem(unlessSkipped(r.in, r.attachAll(kongstate.Scope{Route: route}, r.pluginList(route.Source, findings.Error))))
	if route.IsStream() && route.Backend != nil {
		for _, declarer := range append([]*store.Entry{route.Source}, route.Backend.Backends...) {
			for _, row := range r.pluginList(declarer, findings.Error) {
				requireStreamPlugin(r.in, route, row)
			}
		}
	}
}

// requireStreamPlugin blocks a stream that would reach its backend past a plugin that runs for HTTP only.
func requireStreamPlugin(in *stage.Input, route *kongstate.Route, row *kongstate.Reference) {
	if route.IsStream() && row.Plugin != nil && !row.Plugin.Disabled && !row.Plugin.RunsOn(true) {
		route.AddProblem(unlessSkipped(in, in.Report(route.Source, findings.Errorf(findings.ScopeNotSupported,
			"%s declares a plugin that does not run on streams", row.From.Ref).At(route.Field).
			WithHint("give %s tcp, tls or udp among its protocols if Kong allows them for its type, as for ip-restriction; otherwise remove the reference", row.To))))
	}
}

func unlessSkipped(in *stage.Input, problem *findings.Finding) *findings.Finding {
	if in.Options.SkipUnresolved {
		return nil
	}
	return problem
}

// attachAll attaches what it can of a list and returns the first problem.
func (r *resolver) attachAll(scope kongstate.Scope, rows []*kongstate.Reference) (problem *findings.Finding) {
	for _, row := range rows {
		problem = lo.CoalesceOrEmpty(problem, r.attach(scope, row))
	}
	return problem
}

func (r *resolver) attach(scope kongstate.Scope, row *kongstate.Reference) *findings.Finding {
	if row.Problem == nil {
		row.Problem = r.in.Report(row.From, checkScope(r.in, scope, row))
	}
	if row.Problem != nil {
		return row.Problem
	}
	r.Attachments = append(r.Attachments, kongstate.Attachment{Scope: scope, Via: row})
	return nil
}

// checkScope refuses an attachment that Kong would refuse.
func checkScope(in *stage.Input, scope kongstate.Scope, row *kongstate.Reference) *findings.Finding {
	traits, _ := in.Options.Target.Plugin(row.Plugin.Type)
	var entity string
	switch {
	case scope.Consumer != nil && traits.NoConsumer:
		entity = "consumer"
	case scope.Group != nil && traits.NoConsumerGroup:
		entity = "consumer group"
	case scope.Route != nil && traits.NoRoute:
		entity = "route"
	case scope.Service != nil && traits.NoService:
		entity = "service"
	default:
		return nil
	}
	return findings.Errorf(findings.ScopeNotSupported, "Kong cannot attach %s (%s) to a %s", row.To, row.Plugin.Type, entity).At(row.Field)
}

func firstProblem(rows []*kongstate.Reference) *findings.Finding {
	for _, row := range rows {
		if row.Problem != nil {
			return row.Problem
		}
	}
	return nil
}

func pluginsOf(rows []*kongstate.Reference) map[*kongstate.Plugin]bool {
	plugins := map[*kongstate.Plugin]bool{}
	for _, row := range rows {
		if row.Plugin != nil {
			plugins[row.Plugin] = true
		}
	}
	return plugins
}

// noteUse records that an entity of this gateway names a plugin, even an invalid one.
func (r *resolver) noteUse(rows ...*kongstate.Reference) {
	for _, row := range rows {
		if !row.Denied() {
			r.Used[row.To] = true
		}
	}
}

// countNamed returns about how many objects name plugins, and how many plugins they name.
func countNamed(traffic kongstate.Traffic, callers kongstate.Callers) (referrers, named int) {
	count := func(object *store.Entry) {
		if n := len(kongstate.MetadataOf(object).Plugins.Refs); n > 0 {
			referrers++
			named += n
		}
	}
	for _, service := range traffic.Services {
		count(service.Declarers()[0])
	}
	for _, route := range traffic.Routes {
		count(route.Source)
	}
	for _, consumer := range callers.Consumers {
		count(consumer.Source)
	}
	return referrers, named
}
