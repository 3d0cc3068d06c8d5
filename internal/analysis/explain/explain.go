package explain

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Options narrows a question.
type Options struct {
	// Consumer, if set, is the one KongConsumer to answer for.
	Consumer *store.Entry
	// Limit, unless 0, is how many entries Explanation.Traffic may have.
	Limit int
	// Reported holds the controller's findings that the translation could not make.
	Reported []findings.Finding
	// Unread, unless nil, reports whether objects of a kind and namespace may exist unseen.
	Unread func(store.Ref) bool
}

// hides reports whether the user may have missed an object of one of the kinds.
func (o Options) hides(kinds ...*store.Kind) bool {
	return o.Unread != nil && slices.ContainsFunc(kinds, func(kind *store.Kind) bool { return o.Unread(kind.Ref("", "")) })
}

var routeKinds = []*store.Kind{store.Ingresses.Kind, store.HTTPRoutes.Kind, store.GRPCRoutes.Kind, store.KongRoutes.Kind}

// maxWork bounds the callers that one answer goes through, summed over its routes.
const maxWork = 1_000_000

type explainer struct {
	*effect.Index
	Explanation
	options Options
	work    int
	// chosen is nil unless the question is about these consumers only.
	chosen []*kongstate.Consumer
	// only, if set, is the one type of plugin that the question is about.
	only        string
	gatewayWide []*kongstate.Consumer
	// refused holds the failed references of consumers and groups, by their target.
	refused  map[store.Ref][]*kongstate.Reference
	settings map[*kongstate.Plugin][]effect.Setting
	admitted map[*kongstate.Audience][]string
}

func newExplainer(gateway *effect.Index, subject string, options Options) *explainer {
	e := &explainer{
		Index: gateway, Explanation: Explanation{Subject: subject}, options: options, gatewayWide: gateway.GatewayWideCallers(),
		refused: map[store.Ref][]*kongstate.Reference{}, settings: map[*kongstate.Plugin][]effect.Setting{},
		admitted: map[*kongstate.Audience][]string{},
	}
	noteRefused := func(caller *store.Entry) {
		for _, row := range gateway.ReferencesOf(caller) {
			if row.Problem != nil {
				e.refused[row.To] = append(e.refused[row.To], row)
			}
		}
	}
	for _, consumer := range gateway.State.Consumers {
		noteRefused(consumer.Source)
	}
	for _, group := range gateway.State.ConsumerGroups {
		noteRefused(group.Source)
	}
	if options.Consumer != nil {
		e.chosen = e.consumersOf(options.Consumer)
	}
	return e
}

// onFirstGateway asks each gateway that has the consumer, and returns the first answer with a route.
func onFirstGateway(result *translator.Result, subject string, options Options, ask func(*explainer)) (*Explanation, error) {
	translation := effect.Of(result)
	var first *Explanation
	for _, name := range effect.Gateways(translation) {
		e := newExplainer(translation.Gateway(name), subject, options)
		if options.Consumer != nil && len(e.chosen) == 0 {
			continue
		}
		if name != (store.Ref{}) {
			e.note("This is on %s.", name)
		}
		switch ask(e); {
		case first == nil || len(first.Traffic) == 0 && len(e.Traffic) > 0:
			first = &e.Explanation
		case len(e.Traffic) > 0:
			first.Notes = append(first.Notes, fmt.Sprintf("There is another answer on %s, and perhaps on more: select one with --control-plane.", name))
			return first, nil
		}
	}
	if first == nil && result.OwnGateway {
		return nil, fmt.Errorf("%s is unknown to this Gateway's Kong: no route there admits it, or it is not in effect", options.Consumer.Ref)
	} else if first == nil {
		return nil, fmt.Errorf("%s is not in effect; run explain on it to see why", options.Consumer.Ref)
	}
	return first, nil
}

// Request explains the route that Kong picks for a request.
func Request(result *translator.Result, request router.Request, flavor kongspec.RouterFlavor, options Options) (*Explanation, error) {
	return onFirstGateway(result, request.String(), options, func(e *explainer) { e.addRequest(request, flavor) })
}

// Object explains the routes on which an object has an effect.
func Object(result *translator.Result, object *store.Entry, options Options) (*Explanation, error) {
	answer, err := onFirstGateway(result, object.String(), options, func(e *explainer) { e.addObject(object) })
	if err == nil {
		answer.addFindings(result, object)
	}
	return answer, err
}

func (e *explainer) addRequest(request router.Request, flavor kongspec.RouterFlavor) {
	routes := router.New(e.State.Routes, flavor)
	if flavor == kongspec.Traditional {
		e.note("Routes are ranked as the traditional_compatible router does. The traditional one may pick another of the matching routes.")
	}
	for _, route := range routes.Unreadable {
		e.note("It is unknown whether route %s matches: its expression cannot be evaluated here.", *route.Name)
	}
	matched := routes.Match(request)
	switch hidden := e.options.hides(routeKinds...); {
	case len(matched) == 0 && hidden:
		e.note("No route that you may read matches. Another namespace's may; if none does, Kong answers 404.")
		return
	case len(matched) == 0:
		e.note("No route matches, so Kong answers 404.")
		return
	case hidden:
		e.note("This is the best match among the routes that you may read.")
	}
	if protocols := lo.FromSlicePtr(matched[0].Protocols); request.Scheme == "http" && slices.Contains(protocols, "https") && !slices.Contains(protocols, "http") {
		e.note("The route takes only https: Kong answers this request with %d itself. The plugins below are those for https.",
			lo.FromPtrOr(matched[0].HTTPSRedirectStatusCode, 426))
	}
	if lo.CountBy(matched, router.Erratic) > 1 {
		e.note("Several matching routes have four criteria or more. Kong may pick any of those.")
	}
	e.addRoutes(matched[:1])
	//nolint:usestdlibvars // Analysis may not import net/http.
	if guard, _ := e.Anonymous(e.Chain(matched[0])); request.Method == "OPTIONS" && guard != nil && guard.Plugin.SkipsPreflights() {
		e.note("%s has run_on_preflight: false, so it asks this request for no credential.", guard.Plugin.Source.Ref)
	}
	others := lo.Filter(matched, func(route *kongstate.Route, _ int) bool {
		return !route.PriorityCopy && (route.Source != matched[0].Source || route.Field != matched[0].Field)
	})
	e.Outmatched = lo.Map(others, func(route *kongstate.Route, _ int) effect.Route { return effect.Describe(route) })
}

func (e *explainer) addObject(object *store.Entry) {
	if own := e.consumersOf(object); len(own) > 0 && e.chosen == nil {
		e.chosen = own
	}
	routes := lo.Reject(e.routesOf(object), func(route *kongstate.Route, _ int) bool { return route.PriorityCopy })
	switch {
	case len(routes) > 0:
		namespaces := lo.Uniq(lo.Map(routes, func(route *kongstate.Route, _ int) string { return route.Source.Namespace }))
		if len(namespaces) > 1 {
			e.note("It concerns %d routes in %d namespaces.", len(routes), len(namespaces))
		}
	case object.Type == store.KongConsumers.Kind && len(e.chosen) > 0 && !e.options.hides(routeKinds...):
		e.note("It has no plugins of its own: where it is admitted, it gets what every caller gets.")
	case e.options.hides(routeKinds...):
		e.note("It has no effect on a route that you may read. Its effect on others is unknown.")
	default:
		e.note("It has no effect on any route.")
	}
	if own := e.consumersOf(object); len(own) > 0 {
		e.noteWhereAdmitted(own[0])
	}
	e.addRoutes(routes)
}

func (e *explainer) note(format string, args ...any) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...))
}

func (e *explainer) consumersOf(object *store.Entry) []*kongstate.Consumer {
	return lo.Filter(e.State.Consumers, func(consumer *kongstate.Consumer, _ int) bool { return consumer.Source == object })
}

// routesOf finds the routes that an object makes or serves, or else those in reach of its instances.
func (e *explainer) routesOf(object *store.Entry) []*kongstate.Route {
	own := lo.Filter(e.State.Routes, func(route *kongstate.Route, _ int) bool {
		return route.Source == object || slices.Contains(effect.Backends(route), object) || lo.FromPtr(route.Backend).Facade == object
	})
	if len(own) > 0 {
		return own
	}
	reached := map[kongstate.Scope]bool{}
	for _, instance := range e.State.Plugins {
		for _, candidate := range append([]*kongstate.Instance{instance}, instance.Displaced...) {
			if e.involves(candidate, object) {
				reached[instance.NarrowestTraffic()] = true
			}
			if candidate.Plugin.Source == object {
				e.only = candidate.Plugin.Type
			}
		}
	}
	admits := admitsTo(object)
	return lo.Filter(e.State.Routes, func(route *kongstate.Route, _ int) bool {
		return reached[kongstate.Scope{}] || reached[kongstate.Scope{Route: route}] || reached[kongstate.Scope{Service: route.Backend}] || admits(route) ||
			slices.ContainsFunc(e.Declared(route), func(row *kongstate.Reference) bool { return touches(row, object) })
	})
}

func (e *explainer) involves(instance *kongstate.Instance, object *store.Entry) bool {
	return instance.Plugin.Source == object ||
		slices.ContainsFunc(effect.Links(instance), func(row *kongstate.Reference) bool { return touches(row, object) }) ||
		object.Type == store.KongConsumers.Kind &&
			slices.ContainsFunc(e.Callers(instance), func(consumer *kongstate.Consumer) bool { return consumer.Source == object })
}

func touches(row *kongstate.Reference, object *store.Entry) bool {
	return row.From == object || row.To == object.Ref || row.Grant != nil && row.Grant.Ref == object.Ref
}

func (e *explainer) addRoutes(routes []*kongstate.Route) {
	slices.SortStableFunc(routes, func(a, b *kongstate.Route) int { return effect.CompareRefs(a.Source.Ref, b.Source.Ref) })
	for i, route := range routes {
		if e.work > maxWork {
			e.MoreRoutes = len(routes) - i
			e.note("Too many routes and callers meet to go through them all: ask about a route or a consumer.")
			return
		}
		outcome := e.outcome(route)
		if last := len(e.Traffic) - 1; last >= 0 && reflect.DeepEqual(e.Traffic[last].Outcome, outcome) {
			e.Traffic[last].Routes = append(e.Traffic[last].Routes, effect.Describe(route))
			continue
		}
		if e.options.Limit > 0 && len(e.Traffic) == e.options.Limit {
			e.MoreRoutes = len(routes) - i
			return
		}
		e.Traffic = append(e.Traffic, Traffic{[]effect.Route{effect.Describe(route)}, outcome})
	}
}

// addFindings adds the findings about the object, and those of the references to it that failed.
func (e *Explanation) addFindings(result *translator.Result, object *store.Entry) {
	said := map[string]bool{}
	for _, traffic := range e.Traffic {
		said[lo.FromPtr(traffic.Blocked).Message] = true
		for _, reported := range traffic.Reported {
			said[reported.Message] = true
		}
		for _, idle := range traffic.NotRunning {
			said[idle.Message] = true
		}
	}
	all := lo.Filter(result.Findings, func(f findings.Finding, _ int) bool { return f.Object() == object.WithoutGroup() })
	for _, row := range result.References {
		if row.To == object.Ref && row.Problem != nil {
			all = append(all, *row.Problem)
		}
	}
	e.Findings = findings.Normalize(lo.Reject(all, func(f findings.Finding, _ int) bool { return said[f.Message] }))
}
