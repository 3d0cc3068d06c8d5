package gatewayroutes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/routesettings"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// routePlan is what a Gateway API route says by itself, for one router flavor.
type routePlan struct {
	parents   []gatewayv1.ParentReference
	hostnames []string
	// hosts is how they are grouped, but for the schemes, where listeners leave them as they are.
	hosts []hostGroup
	// prefix starts the names of its services and routes. The routes are named ahead for the hosts with firstLabel.
	prefix, firstLabel string
	services           []*servicePlan
	// problems lists what Kong cannot do as asked. If no rule is without one, the route is refused.
	problems  []*findings.Finding
	anyUsable bool
	// These leave the rules served: a match that an earlier rule has, and a setting with no effect.
	repeats, unused []*findings.Finding
}

// servicePlan is one Kong service, for the rules that have the same backends.
type servicePlan struct {
	place, field string
	name         *entityName
	backends     []backendPlan
	// timeout is in milliseconds.
	timeout, retries *int
	routes           []*matchGroup
}

type backendPlan struct {
	link      store.Link
	isService bool
	port      *int32
	weight    int
	field     string
}

// matchGroup is one Kong route, for the matches that differ in their paths only.
type matchGroup struct {
	place, field string
	name         *entityName
	tags, paths  []*string
	matches      kongstate.Match
	method       *string
	filters      filterPlan
	// problem blocks the route, and may have cost it some criteria.
	problem *findings.Finding
	lost    annotations.Criteria
	// guarded says that the rule is meant to refuse its requests, or has a filter that may be a protection.
	guarded bool
	leftOut *kongstate.LeftOut
}

// planner reads one route object.
type planner struct {
	routePlan
	object *store.Entry
	flavor kongspec.RouterFlavor
	// order counts the matches read so far.
	order    int
	byTarget map[string]*servicePlan
	groups   map[groupKey]*matchGroup
	// firsts holds the first group that has each match.
	firsts map[string]*matchGroup
}

type groupKey struct {
	service  *servicePlan
	criteria string
}

func readRoute(object *store.Entry, flavor kongspec.RouterFlavor) routePlan {
	p := &planner{
		object: object, flavor: flavor,
		byTarget: map[string]*servicePlan{}, groups: map[groupKey]*matchGroup{}, firsts: map[string]*matchGroup{},
	}
	var hostnames []gatewayv1.Hostname
	switch route := object.Object.(type) {
	case *gatewayv1.HTTPRoute:
		p.parents, hostnames = route.Spec.ParentRefs, route.Spec.Hostnames
		// The API server's default is one rule that matches everything.
		for i, rule := range orDefault(route.Spec.Rules) {
			p.addRule(i, &rule, lo.Map(orDefault(rule.Matches), p.httpMatch))
		}
	case *gatewayv1.GRPCRoute:
		p.parents, hostnames = route.Spec.ParentRefs, route.Spec.Hostnames
		for i, rule := range route.Spec.Rules {
			p.addRule(i, asHTTPRule(&rule), lo.Map(orDefault(rule.Matches), p.grpcMatch))
		}
	case *gatewayv1.TLSRoute:
		p.parents, hostnames = route.Spec.ParentRefs, route.Spec.Hostnames
		p.addStreamRules(lo.Map(route.Spec.Rules, func(rule gatewayv1.TLSRouteRule, _ int) []gatewayv1.BackendRef { return rule.BackendRefs }))
	case *gatewayv1.TCPRoute:
		p.parents = route.Spec.ParentRefs
		p.addStreamRules(lo.Map(route.Spec.Rules, func(rule gatewayv1.TCPRouteRule, _ int) []gatewayv1.BackendRef { return rule.BackendRefs }))
	case *gatewayv1.UDPRoute:
		p.parents = route.Spec.ParentRefs
		p.addStreamRules(lo.Map(route.Spec.Rules, func(rule gatewayv1.UDPRouteRule, _ int) []gatewayv1.BackendRef { return rule.BackendRefs }))
	}
	p.hostnames = lo.Map(hostnames, func(host gatewayv1.Hostname, _ int) string { return strings.ToLower(string(host)) })
	if !isStreamRoute(object) {
		// Aliases are hostnames like the others, so that they too need a listener.
		p.hostnames = append(p.hostnames, routesettings.Of(object, p.flavor).HostAliases...)
	}
	p.hostnames = lo.Uniq(p.hostnames)
	p.hosts = groupHosts(lo.Map(p.hostnames, func(name string, _ int) gatewayapi.Host { return gatewayapi.Host{Name: name} }), flavor)
	p.prefix = fmt.Sprintf("%s.%s.%s", strings.ToLower(object.Kind), object.Namespace, object.Name)
	p.firstLabel = hostLabel(lo.FirstOrEmpty(p.hostnames), len(p.hostnames), flavor)
	for _, service := range p.services {
		p.finish(service)
	}
	return p.routePlan
}

// finish works out what would otherwise be worked out in each translation.
func (p *planner) finish(s *servicePlan) {
	s.name = p.serviceName("", s.place)
	s.routes = slices.DeleteFunc(s.routes, func(group *matchGroup) bool { return len(group.matches.Paths) == 0 })
	for _, group := range s.routes {
		var route kongstate.Route
		route.SetMatch(&group.matches, kongstate.AnyScheme)
		group.name, group.paths = p.routeName(p.firstLabel, group.place, 0), slices.Clip(route.Paths)
	}
}

func isStreamRoute(object *store.Entry) bool {
	return object.Type != store.HTTPRoutes.Kind && object.Type != store.GRPCRoutes.Kind
}

func orDefault[T any](list []T) []T {
	if len(list) == 0 {
		return make([]T, 1)
	}
	return list
}

func (p *planner) newService(rule int, backends []gatewayv1.BackendRef) *servicePlan {
	service := &servicePlan{place: fmt.Sprintf(".%d", rule), field: fmt.Sprintf("spec.rules[%d]", rule)}
	for i, ref := range backends {
		service.backends = append(service.backends, backendPlan{
			link: gatewayapi.Link(p.object, ref.Namespace, ref.Name), port: ref.Port, weight: max(int(lo.FromPtrOr(ref.Weight, 1)), 0),
			isService: gatewayapi.IsCore(lo.FromPtr(ref.Group)) && lo.FromPtrOr(ref.Kind, "Service") == "Service",
			field:     fmt.Sprintf("%s.backendRefs[%d]", service.field, i),
		})
	}
	return service
}

// addStreamRules pools the backends of all rules, for a stream has nothing to choose a rule by.
func (p *planner) addStreamRules(rules [][]gatewayv1.BackendRef) {
	pool := p.newService(0, nil)
	for i, backends := range rules {
		pool.backends = append(pool.backends, p.newService(i, backends).backends...)
	}
	p.services, p.anyUsable = []*servicePlan{pool}, true
}

func (p *planner) addRule(index int, rule *gatewayv1.HTTPRouteRule, matches []ruleMatch) {
	service := p.newService(index, lo.Map(rule.BackendRefs, func(ref gatewayv1.HTTPBackendRef, _ int) gatewayv1.BackendRef { return ref.BackendRef }))
	field := service.field
	ruleProblem := cmp.Or(service.readAttempts(rule), unsupportedIn(rule, field))
	p.unused = append(p.unused, unusedRetrySettings(rule.Retry, field)...)
	isHTTP := p.object.Type == store.HTTPRoutes.Kind
	// As Kong Ingress Controller does, HTTP rules with the same backends share the first one's service.
	if target := identity(rule.BackendRefs, rule.Timeouts, service.retries); isHTTP && p.byTarget[target] != nil {
		service = p.byTarget[target]
	} else {
		p.services, p.byTarget[target] = append(p.services, service), service
	}

	for i, match := range matches {
		p.order++
		group := &matchGroup{place: fmt.Sprintf(".%d.%d", index, i), field: field, method: match.method, lost: match.lost}
		var filterProblem *findings.Finding
		group.filters, filterProblem = readFilters(p.object, rule, field, &match)
		group.guarded = filterProblem != nil || hasBackendFilters(rule) || len(rule.BackendRefs) == 0 && group.filters.redirect == nil
		if match.problem != nil {
			match.problem.At(fmt.Sprintf("%s.matches[%d]", field, i))
		}
		if group.problem = cmp.Or(match.problem, ruleProblem, filterProblem); group.problem != nil {
			p.problems = append(p.problems, group.problem)
			group.filters = filterPlan{extensions: group.filters.extensions}
		} else {
			p.anyUsable = true
		}
		// An expression has one priority, so there each match needs a route of its own.
		key := groupKey{service, identity(rule.Filters, match.method, match.headers, match.queries, group.filters.prefix)}
		if shared := p.groups[key]; shared != nil && group.problem == nil && isHTTP && p.flavor != kongspec.Expressions {
			group = shared
		} else {
			group.tags, group.leftOut = kongstate.Tags(p.object), match.leftOut
			group.matches = kongstate.Match{GatewayAPI: true, Headers: match.headers, Queries: match.queries}
			service.routes = append(service.routes, group)
			if group.problem == nil {
				p.groups[key] = group
			}
		}
		match.path.Order, match.path.Field = p.order, field
		p.addMatch(group, &match)
		group.tagWith(rule.Name)
	}
}

// addMatch leaves out a match that an earlier rule has too. Routes are listed by their backends, so
// their order would not tell which rule came first.
func (p *planner) addMatch(group *matchGroup, match *ruleMatch) {
	if match.problem == nil {
		methods := routesettings.Of(p.object, p.flavor).Methods
		if match.method != nil {
			methods = []string{*match.method}
		}
		key := identity(match.path.Class, match.path.Forms[0].Text, methods, match.headers, match.queries)
		if first := cmp.Or(p.firsts[key], group); first != group {
			if first.field != group.field {
				p.repeats = append(p.repeats, findings.Errorf(findings.Conflict,
					"an earlier match of this route has the same requests, so this one gets none").At(match.path.Field))
			}
			return
		}
		p.firsts[key] = group
	}
	group.matches.Paths = append(group.matches.Paths, match.path)
}

func (g *matchGroup) tagWith(ruleName *gatewayv1.SectionName) {
	tag := "k8s-named-route-rule:" + string(lo.FromPtr(ruleName))
	if ruleName != nil && kongspec.IsTag(tag) && !slices.Contains(lo.FromSlicePtr(g.tags), tag) {
		g.tags = append(g.tags, &tag)
	}
}

// identity is equal for equal parts of an object.
func identity(parts ...any) string { return string(encode(parts)) }

func encode(value any) jsontext.Value {
	return lo.Must(json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)))
}

func unsupported(field, format string, args ...any) *findings.Finding {
	return findings.Errorf(findings.UnsupportedValue, format, args...).At(field)
}

func unsupportedIn(rule *gatewayv1.HTTPRouteRule, field string) *findings.Finding {
	switch {
	case rule.SessionPersistence != nil:
		return unsupported(field+".sessionPersistence", "sessionPersistence is not supported").WithHint("a KongUpstreamPolicy can hash on a cookie")
	case hasBackendFilters(rule):
		return unsupported(field+".backendRefs", "Kong cannot apply a filter to one of several backends")
	}
	return nil
}

// hasBackendFilters reports whether one of several backends has filters of its own.
func hasBackendFilters(rule *gatewayv1.HTTPRouteRule) bool {
	return len(rule.BackendRefs) > 1 && slices.ContainsFunc(rule.BackendRefs, func(ref gatewayv1.HTTPBackendRef) bool { return len(ref.Filters) > 0 })
}

// asHTTPRule gives both kinds of rule one shape, but for their matches.
func asHTTPRule(rule *gatewayv1.GRPCRouteRule) *gatewayv1.HTTPRouteRule {
	filter := func(f gatewayv1.GRPCRouteFilter, _ int) gatewayv1.HTTPRouteFilter {
		return gatewayv1.HTTPRouteFilter{
			Type: gatewayv1.HTTPRouteFilterType(f.Type), ExtensionRef: f.ExtensionRef, RequestMirror: f.RequestMirror,
			RequestHeaderModifier: f.RequestHeaderModifier, ResponseHeaderModifier: f.ResponseHeaderModifier,
		}
	}
	return &gatewayv1.HTTPRouteRule{
		Name: rule.Name, Filters: lo.Map(rule.Filters, filter), SessionPersistence: rule.SessionPersistence,
		BackendRefs: lo.Map(rule.BackendRefs, func(ref gatewayv1.GRPCBackendRef, _ int) gatewayv1.HTTPBackendRef {
			return gatewayv1.HTTPBackendRef{BackendRef: ref.BackendRef, Filters: lo.Map(ref.Filters, filter)}
		}),
	}
}
