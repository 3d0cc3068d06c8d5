package gatewayapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Statuses holds the status that each of our Gateway API objects should have once Kong has taken
// the configuration. Conditions have their observedGeneration and no timestamp, and may be shared.
type Statuses struct {
	Controller gatewayv1.GatewayController
	// OnlyGateway has a name if all other Gateways are out of scope.
	OnlyGateway types.NamespacedName
	Classes     []Status[gatewayv1.GatewayClassStatus]
	// Gateways have no addresses: those are Kong's, which a translation does not know.
	Gateways []Status[gatewayv1.GatewayStatus]
	// ListenerSets holds those that name one of these Gateways, and OtherListenerSets those that name another.
	ListenerSets      []Status[gatewayv1.ListenerSetStatus]
	OtherListenerSets map[types.NamespacedName]bool
	// Routes and Policies hold only the entries for the Gateways in scope. An object with no such
	// entry is listed too, since it may have had one.
	Routes   []Status[[]gatewayv1.RouteParentStatus]
	Policies []Status[[]gatewayv1.PolicyAncestorStatus]
}

// Status is what one object's status should say.
type Status[T any] struct {
	Object  *store.Entry
	Desired T
}

const (
	accepted     = "Accepted"
	programmed   = "Programmed"
	resolvedRefs = "ResolvedRefs"
)

// Statuses concludes from a finished translation.
func (s *Set) Statuses(routes []*kongstate.Route) Statuses {
	statuses := Statuses{Controller: s.controller, OnlyGateway: s.in.Options.Gateway, Policies: s.policyStatuses()}
	for _, class := range s.classes {
		statuses.Classes = append(statuses.Classes, Status[gatewayv1.GatewayClassStatus]{class, gatewayv1.GatewayClassStatus{
			Conditions: []metav1.Condition{verdict(class, accepted, nil)}, SupportedFeatures: supportedFeatures(s.in.Options.Target.Flavor),
		}})
	}
	attached := map[*Listener]int32{}
	statuses.Routes = s.routeStatuses(routes, attached)
	lostNames := lostServerNames(s.in.Findings)
	for _, g := range s.gateways {
		status := g.status(lostNames, attached)
		for _, set := range g.sets {
			desired := set.setStatus(lostNames, attached)
			statuses.ListenerSets = append(statuses.ListenerSets, Status[gatewayv1.ListenerSetStatus]{set.Entry, desired})
			if meta.IsStatusConditionTrue(desired.Conditions, accepted) {
				status.AttachedListenerSets = new(lo.FromPtr(status.AttachedListenerSets) + 1)
			}
		}
		statuses.Gateways = append(statuses.Gateways, Status[gatewayv1.GatewayStatus]{g.Entry, status})
	}
	statuses.OtherListenerSets = lo.MapValues(s.setsByName, func(set *listenerList, _ types.NamespacedName) bool { return set == nil })
	return statuses
}

func condition(object *store.Entry, kind string, holds bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	const longest = 4096 // Well under the API's limit.
	return metav1.Condition{
		Type: kind, Status: status, Reason: reason,
		Message: strings.ToValidUTF8(message[:min(len(message), longest)], ""), ObservedGeneration: object.Object.GetGeneration(),
	}
}

// verdict is a condition that holds unless there is a problem.
func verdict(object *store.Entry, kind string, problem *findings.Finding) metav1.Condition {
	if problem == nil {
		return condition(object, kind, true, kind, "")
	}
	return condition(object, kind, false, string(problem.Reason), problem.Message)
}

// withReason gives a problem the reason that Gateway API prescribes for a condition.
func withReason(reason findings.Reason, problem *findings.Finding) *findings.Finding {
	if problem == nil {
		return nil
	}
	return &findings.Finding{Reason: reason, Message: problem.Message}
}

type listenerKey struct{ kind, namespace, name, field string }

// lostServerNames finds the listeners whose certificate is not served, because their host is another's.
func lostServerNames(reported []findings.Finding) map[listenerKey]*findings.Finding {
	lost := map[listenerKey]*findings.Finding{}
	for i, f := range reported {
		if f.Reason == findings.Conflict || f.Reason == findings.HostnameNotOwned {
			lost[listenerKey{f.Kind, f.Namespace, f.Name, f.Field}] = &reported[i]
		}
	}
	return lost
}

func (g *gateway) status(lostNames map[listenerKey]*findings.Finding, attached map[*Listener]int32) (status gatewayv1.GatewayStatus) {
	var refused []string
	for _, l := range g.own.listeners {
		status.Listeners = append(status.Listeners, l.status(lostNames, attached[l]))
		if l.refusal != nil {
			refused = append(refused, l.refusal.Message)
		}
	}
	acceptance := verdict(g.Entry, accepted, g.refusal)
	if g.refusal == nil && (refused != nil || g.own.listeners == nil) {
		acceptance = condition(g.Entry, accepted, len(refused) < len(g.own.listeners), string(gatewayv1.GatewayReasonListenersNotValid),
			cmp.Or(strings.Join(refused, "; "), "it has no listener"))
	}
	programming := verdict(g.Entry, programmed, nil)
	if acceptance.Status == metav1.ConditionFalse {
		programming = condition(g.Entry, programmed, false, string(gatewayv1.GatewayReasonInvalid), acceptance.Message)
	}
	status.Conditions = []metav1.Condition{acceptance, programming}
	return status
}

// setStatus accepts a ListenerSet if one of its listeners is in effect as declared.
func (set *listenerList) setStatus(lostNames map[listenerKey]*findings.Finding, attached map[*Listener]int32) (status gatewayv1.ListenerSetStatus) {
	var faults []string
	for _, l := range set.listeners {
		listener := l.status(lostNames, attached[l])
		status.Listeners = append(status.Listeners, gatewayv1.ListenerEntryStatus(listener))
		if c := meta.FindStatusCondition(listener.Conditions, programmed); c.Status == metav1.ConditionFalse {
			faults = append(faults, c.Message)
		}
	}
	status.Conditions = []metav1.Condition{verdict(set.Entry, accepted, set.refusal), verdict(set.Entry, programmed, set.refusal)}
	if set.refusal == nil && (faults != nil || set.listeners == nil) {
		anyValid, message := len(faults) < len(set.listeners), cmp.Or(strings.Join(faults, "; "), "it has no listener")
		status.Conditions[0] = condition(set.Entry, accepted, anyValid, string(gatewayv1.ListenerSetReasonListenersNotValid), message)
		if !anyValid {
			status.Conditions[1] = condition(set.Entry, programmed, false, string(gatewayv1.ListenerSetReasonListenersNotValid), message)
		}
	}
	return status
}

func (l *Listener) status(lostNames map[listenerKey]*findings.Finding, attached int32) gatewayv1.ListenerStatus {
	object := l.owner
	lostName := lostNames[listenerKey{object.Kind, object.Namespace, object.Name, l.field}]
	programming := verdict(object, programmed, withReason("Invalid", cmp.Or(l.gateway.refusal, l.refusal, l.badCertificate, lostName)))
	conflict := condition(object, string(gatewayv1.ListenerConditionConflicted), false, string(gatewayv1.ListenerReasonNoConflicts), "")
	if l.refusal != nil && (l.refusal.Reason == findings.HostnameConflict || l.refusal.Reason == findings.ProtocolConflict) {
		conflict = condition(object, conflict.Type, true, string(l.refusal.Reason), l.refusal.Message)
		if object != l.gateway.Entry {
			programming.Reason = conflict.Reason
		}
	}
	conditions := []metav1.Condition{
		verdict(object, accepted, l.refusal), programming, verdict(object, resolvedRefs, cmp.Or(l.badCertificate, l.badKind)), conflict,
	}
	if l.overlapsTLS {
		conditions = append(conditions, condition(object, string(gatewayv1.ListenerConditionOverlappingTLSConfig), true,
			string(gatewayv1.ListenerReasonOverlappingHostnames), "another listener on its port has some of its hostnames, so a client may use one connection for both"))
	}
	return gatewayv1.ListenerStatus{
		Name: l.spec.Name, AttachedRoutes: attached,
		SupportedKinds: lo.Map(l.kinds, func(kind string, _ int) gatewayv1.RouteGroupKind {
			return gatewayv1.RouteGroupKind{Group: new(gatewayv1.Group(gatewayv1.GroupName)), Kind: gatewayv1.Kind(kind)}
		}),
		Conditions: conditions,
	}
}

// routeStatuses also counts each listener's routes, in attached.
func (s *Set) routeStatuses(routes []*kongstate.Route, attached map[*Listener]int32) []Status[[]gatewayv1.RouteParentStatus] {
	late := problemsAfterAttachment(s.in.References, routes)
	statuses := make([]Status[[]gatewayv1.RouteParentStatus], 0, len(s.attachments))
	healthy := map[int64][]metav1.Condition{}
	s.noteLeftOut(routes)
	for _, a := range s.attachments {
		for _, problem := range late[a.Route] {
			a.note(problem)
		}
		parents := make([]gatewayv1.RouteParentStatus, len(a.parents))
		for i, p := range a.parents {
			parents[i] = gatewayv1.RouteParentStatus{ParentRef: *p.ref, ControllerName: s.controller, Conditions: a.conditions(p, healthy)}
		}
		statuses = append(statuses, Status[[]gatewayv1.RouteParentStatus]{a.Route, parents})
		if a.NotAccepted == nil {
			for _, l := range a.Listeners {
				attached[l]++
			}
		}
	}
	for _, route := range s.unattached {
		statuses = append(statuses, Status[[]gatewayv1.RouteParentStatus]{Object: route})
	}
	return statuses
}

// noteLeftOut covers the routes that a later stage has left out, whole or for some hosts.
func (s *Set) noteLeftOut(routes []*kongstate.Route) {
	causes := map[store.Ref]*findings.Finding{}
	for i, f := range s.in.Findings {
		if f.Reason == findings.OverBudget || f.Reason == findings.HostnameNotOwned {
			object := store.Ref{Group: gatewayv1.GroupName, Kind: f.Kind, Namespace: f.Namespace, Name: f.Name}
			causes[object] = cmp.Or(causes[object], &s.in.Findings[i])
		}
	}
	if len(causes) == 0 {
		return
	}
	inKong := lo.SliceToMap(routes, func(route *kongstate.Route) (*store.Entry, bool) { return route.Source, true })
	for _, a := range s.attachments {
		if inKong[a.Route] {
			a.PartiallyInvalid = cmp.Or(a.PartiallyInvalid, causes[a.Route.Ref])
		} else {
			a.NotAccepted = cmp.Or(a.NotAccepted, causes[a.Route.Ref])
		}
	}
}

// problemsAfterAttachment gathers what building the state found wrong with routes: their plugins, above all.
func problemsAfterAttachment(references []*kongstate.Reference, routes []*kongstate.Route) map[*store.Entry][]*findings.Finding {
	problems := map[*store.Entry][]*findings.Finding{}
	for _, row := range references {
		if row.Problem != nil && row.Problem.Reason != findings.HostnameNotOwned && row.From.Group == gatewayv1.GroupName {
			problems[row.From] = append(problems[row.From], row.Problem)
		}
	}
	for _, route := range routes {
		if route.Blocked != nil && route.Source.Group == gatewayv1.GroupName {
			problems[route.Source] = append(problems[route.Source], route.Blocked)
		}
	}
	return problems
}

func (a *Attachment) note(problem *findings.Finding) {
	switch reason := problem.Reason; {
	case problem.Kind != a.Route.Kind && problem.Namespace != a.Route.Namespace:
		// Its message is for that object's owner.
		a.UnresolvedRefs = cmp.Or(a.UnresolvedRefs, findings.Errorf(reason, "a %s that the route depends on has an error", problem.Kind))
	case problem.Kind != a.Route.Kind:
		a.UnresolvedRefs = cmp.Or(a.UnresolvedRefs, findings.Errorf(reason, "%s %s: %s", problem.Kind, problem.Name, problem.Message))
	case slices.Contains([]findings.Reason{findings.InvalidAnnotation, findings.InvalidObject, findings.RejectedByKong}, reason):
		a.NotAccepted = cmp.Or(a.NotAccepted, withReason(findings.UnsupportedValue, problem))
	case reason == findings.UnsupportedValue || reason == findings.IncompatibleFilters:
		a.PartiallyInvalid = cmp.Or(a.PartiallyInvalid, problem)
	case problem.Severity == findings.Error:
		a.UnresolvedRefs = cmp.Or(a.UnresolvedRefs, problem)
	}
}

// conditions gives all routes of one generation that have no problem the same list, kept in healthy.
func (a *Attachment) conditions(p parent, healthy map[int64][]metav1.Condition) []metav1.Condition {
	refusal := cmp.Or(p.refusal, a.NotAccepted)
	if cmp.Or(refusal, a.UnresolvedRefs, a.PartiallyInvalid) == nil && a.Unused == nil {
		return lazy.Get(healthy, a.Route.Object.GetGeneration(), func() []metav1.Condition {
			return []metav1.Condition{verdict(a.Route, accepted, nil), verdict(a.Route, resolvedRefs, nil)}
		})
	}
	conditions := []metav1.Condition{verdict(a.Route, accepted, refusal), verdict(a.Route, resolvedRefs, a.UnresolvedRefs)}
	if refusal == nil {
		// PartiallyInvalid would say that a rule is dropped.
		conditions[0].Message = strings.Join(lo.Uniq(lo.Map(a.Unused, func(f *findings.Finding, _ int) string { return f.Message })), "; ")
	}
	if refusal == nil && a.PartiallyInvalid != nil {
		conditions = append(conditions, condition(a.Route, string(gatewayv1.RouteConditionPartiallyInvalid), true, string(a.PartiallyInvalid.Reason),
			"Dropped Rule: "+a.PartiallyInvalid.Field+": "+a.PartiallyInvalid.Message))
	}
	return conditions
}
