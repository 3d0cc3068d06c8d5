package kongstate

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/relations"
)

// attachment is a permitted reference to a plugin, with the one entity that it attaches it to.
type attachment struct {
	Scope
	via *Reference
}

func (a *attachment) namespace() string { return a.via.From.Namespace }

// relationSet holds the attachments that combine with each other.
type relationSet struct {
	relations.ForeignRelations[*attachment]
	plugin *Plugin
	// declarers holds the namespaces of the Services that name the plugin, routed or not.
	declarers namespaces
}

type pluginRelations struct {
	*Builder
	sets  []*relationSet
	byKey map[relationKey]*relationSet
}

// relationKey has a namespace only for a KongClusterPlugin, so that namespaces never combine
// through one.
type relationKey struct {
	plugin    *Plugin
	namespace string
}

// getPluginRelations resolves every plugin reference and collects, per plugin, what it is attached
// to. Services and routes with a reference that fails are marked for blocking.
func (b *Builder) getPluginRelations() []*relationSet {
	referrers := len(b.state.Services) + len(b.state.Consumers)
	b.lists = pluginLists{make(map[*store.Entry][]*Reference, referrers), map[string][]Reference{}}
	b.references = slices.Grow(b.references, 2*referrers)
	first := len(b.references)
	r := &pluginRelations{Builder: b, byKey: map[relationKey]*relationSet{}}
	for _, service := range b.state.Services {
		r.addService(service)
	}
	for _, route := range b.state.Routes {
		r.addRoute(route)
	}
	for _, consumer := range b.state.Consumers {
		r.attachAll(Scope{Consumer: consumer}, b.pluginList(consumer.Source, findings.Error))
	}
	for _, group := range b.state.ConsumerGroups {
		r.attachAll(Scope{Group: group}, b.pluginList(group.Source, findings.Error))
	}
	b.noteUse(b.references[first:]...)
	for service := range store.Services.All(b.Snapshot) {
		// Routed Services are resolved by now. The others may be another controller's, so what is
		// wrong in their lists is only a warning.
		for _, row := range b.pluginList(service.Entry, findings.Warning) {
			if row.Plugin != nil {
				r.setFor(row).declarers.add(service.Entry)
			}
		}
	}
	return r.sets
}

func (r *pluginRelations) addService(service *Service) {
	var agreed []*Reference
	for i, backend := range service.Backends {
		rows := r.pluginList(backend, findings.Error)
		service.Break(r.unlessSkipped(firstProblem(rows)))
		if i == 0 {
			agreed = rows
			continue
		}
		theirs := pluginsOf(rows)
		common := lo.Filter(agreed, func(row *Reference, _ int) bool { return theirs[row.Plugin] })
		if shared := len(pluginsOf(common)); service.Broken == nil && (shared != len(theirs) || shared != len(pluginsOf(agreed))) {
			service.Break(r.Report(service.Source, findings.Errorf(findings.Conflict,
				"backends %s and %s of one rule have different plugins", service.Backends[0].Ref, backend.Ref).
				WithHint("give them the same list, or name the plugins on the route")))
		}
		agreed = common
	}
	service.Break(r.unlessSkipped(r.attachAll(Scope{Service: service}, agreed)))
}

func (r *pluginRelations) addRoute(route *Route) {
	for i, filter := range route.ExtensionRefs {
		row := r.resolvePlugin(route.Source, annotations.PluginRef{Name: filter.Name}, filter.Field, findings.Error)
		row.Rank = i - len(route.ExtensionRefs) // Filters come before the annotation's entries.
		// Gateway API forbids skipping a filter.
		route.Block(r.attach(Scope{Route: route}, row))
	}
	route.Block(r.unlessSkipped(r.attachAll(Scope{Route: route}, r.pluginList(route.Source, findings.Error))))
	if route.IsStream() && route.Backend != nil {
		r.requireStreamPlugins(route)
	}
}

func (b *Builder) requireStreamPlugins(route *Route) {
	for _, declarer := range append([]*store.Entry{route.Source}, route.Backend.Backends...) {
		for _, row := range b.pluginList(declarer, findings.Error) {
			b.requireStreamPlugin(route, row)
		}
	}
}

// requireStreamPlugin blocks a stream that would reach its backend past a plugin that runs for HTTP only.
func (b *Builder) requireStreamPlugin(route *Route, row *Reference) {
	if row.Plugin != nil && !row.Plugin.Disabled && !row.Plugin.RunsOn(true) {
		route.Block(b.unlessSkipped(b.Report(route.Source, findings.Errorf(findings.ScopeNotSupported,
			"%s declares a plugin that does not run on streams", row.From.Ref).At(route.Field).
			WithHint("%s needs tcp, tls or udp among its protocols", row.To))))
	}
}

func (b *Builder) unlessSkipped(problem *findings.Finding) *findings.Finding {
	return lo.Ternary(b.Options.SkipUnresolved, nil, problem)
}

// attachAll attaches what it can of a list and returns the first problem.
func (r *pluginRelations) attachAll(scope Scope, rows []*Reference) (problem *findings.Finding) {
	for _, row := range rows {
		problem = lo.CoalesceOrEmpty(problem, r.attach(scope, row))
	}
	return problem
}

func (r *pluginRelations) attach(scope Scope, row *Reference) *findings.Finding {
	if row.Problem == nil {
		row.Problem = r.Report(row.From, r.checkScope(scope, row))
	}
	if row.Problem != nil {
		return row.Problem
	}
	set := r.setFor(row)
	side := lo.Ternary(scope.HasCaller(), &set.Callers, &set.Traffic)
	// One list can name a plugin twice, as name and as namespace:name.
	if last, found := lo.Last(*side); !found || last.Scope != scope {
		*side = append(*side, &attachment{scope, row})
	}
	return nil
}

// checkScope refuses an attachment that Kong would refuse.
func (b *Builder) checkScope(scope Scope, row *Reference) *findings.Finding {
	traits, _ := b.Options.Target.Plugin(row.Plugin.Type)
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

func (r *pluginRelations) setFor(row *Reference) *relationSet {
	key := relationKey{plugin: row.Plugin}
	if row.Plugin.Source.Namespace == "" {
		key.namespace = row.From.Namespace
	}
	set := r.byKey[key]
	if set == nil {
		set = &relationSet{plugin: row.Plugin}
		r.sets, r.byKey[key] = append(r.sets, set), set
	}
	return set
}

func firstProblem(rows []*Reference) *findings.Finding {
	for _, row := range rows {
		if row.Problem != nil {
			return row.Problem
		}
	}
	return nil
}

func pluginsOf(rows []*Reference) map[*Plugin]bool {
	plugins := map[*Plugin]bool{}
	for _, row := range rows {
		if row.Plugin != nil {
			plugins[row.Plugin] = true
		}
	}
	return plugins
}

// namespaces keeps objects from up to two namespaces, which is enough to find one that is not in
// any given namespace.
type namespaces [2]*store.Entry

func (n *namespaces) add(object *store.Entry) {
	if n[0] == nil {
		n[0] = object
	} else if n[1] == nil && n[0].Namespace != object.Namespace {
		n[1] = object
	}
}

func (n namespaces) outside(namespace string) *store.Entry {
	if n[0] != nil && n[0].Namespace != namespace {
		return n[0]
	}
	return n[1]
}
