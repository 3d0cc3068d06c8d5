package gatewayapi

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// readListenerSets adds the listeners of each ListenerSet that one of our Gateways allows.
func (s *Set) readListenerSets() {
	s.setsByName = map[types.NamespacedName]*listenerList{}
	filters := lo.SliceToMap(s.gateways, func(g *gateway) (*gateway, namespaceFilter) { return g, s.allowedListeners(g) })
	sets := slices.SortedFunc(store.ListenerSets.All(s.in.Snapshot), func(a, b store.Item[*gatewayv1.ListenerSet]) int {
		return store.CompareAge(a.Entry, b.Entry)
	})
	for _, set := range sets {
		name, parent := types.NamespacedName{Namespace: set.Namespace, Name: set.Name}, GatewayOf(set.Value)
		g, exists := s.findGateway(parent)
		switch {
		case g != nil:
			s.setsByName[name] = s.readListenerSet(g, set, filters[g])
			g.sets = append(g.sets, s.setsByName[name])
		case exists:
			s.setsByName[name] = nil
		case s.in.Options.Offline && len(s.byName) > 0:
			s.in.Report(set.Entry, findings.Warningf(findings.NoGateway, "the input has no %s", parent).At("spec.parentRef"))
		}
	}
}

func (s *Set) allowedListeners(g *gateway) namespaceFilter {
	allowed := lo.FromPtr(lo.FromPtr(g.Value.Spec.AllowedListeners).Namespaces)
	from := lo.FromPtrOr(allowed.From, gatewayv1.NamespacesFromNone)
	filter, err := newNamespaceFilter(from, allowed.Selector, g.Namespace)
	if err != nil && from != gatewayv1.NamespacesFromNone {
		s.in.Report(g.Entry, findings.Errorf(findings.UnsupportedValue, "it allows no ListenerSet: %v", err).At("spec.allowedListeners.namespaces"))
	}
	return filter
}

func (s *Set) readListenerSet(g *gateway, set store.Item[*gatewayv1.ListenerSet], allowed namespaceFilter) *listenerList {
	var refusal *findings.Finding
	switch {
	case !allowed.allows(s.in, set.Entry, g.Kind, g.Name):
		refusal = findings.Errorf(findings.NotAllowed, "%s does not allow ListenerSets from this namespace", g.Ref).At("spec.parentRef").
			WithHint("its owner can allow them in spec.allowedListeners")
	case g.refusal != nil:
		refusal = findings.Errorf(findings.ParentNotAccepted, "%s is not accepted", g.Ref).At("spec.parentRef")
	}
	if refusal = cmp.Or(s.in.Report(set.Entry, refusal), s.in.Validate(set.Entry)); refusal != nil {
		return &listenerList{Entry: set.Entry, refusal: refusal}
	}
	return s.addListeners(g, set.Entry, lo.Map(set.Value.Spec.Listeners, func(entry gatewayv1.ListenerEntry, _ int) gatewayv1.Listener {
		return gatewayv1.Listener(entry)
	}))
}

// speaksForGateway reports whether a listener is from the Gateway's namespace or a trusted one.
func (s *Set) speaksForGateway(l *Listener) bool {
	return l.owner.Namespace == l.gateway.Namespace || s.in.Trusted.Includes(l.owner.Namespace)
}

// checkSetHost keeps a ListenerSet to its namespace's hostnames. Where hosts go to their first holder, the
// set's certificates and routes are held to that later, as all others are.
func (s *Set) checkSetHost(l *Listener) *findings.Finding {
	switch {
	case l.owner == l.gateway.Entry || !l.hasHosts():
		return nil
	case s.in.Settings.Ownership != nil:
		return claims.CheckOwner(s.in, l.owner, l.host, l.field+".hostname")
	case l.host == "" && l.terminatesTLS() && !s.speaksForGateway(l):
		return l.problem(findings.HostnameNotOwned, ".hostname", "it needs a hostname, or its certificate would be the default for every namespace")
	}
	return nil
}

// mayTakeHosts reports whether a listener keeps the routes of a wider one from its hostname. One that any
// namespace could have written must not, or it would take down a host that another namespace holds.
func (s *Set) mayTakeHosts(narrow, wide *Listener) bool {
	return s.speaksForGateway(narrow) || narrow.owner.Namespace == wide.owner.Namespace ||
		s.in.Settings.Ownership != nil && s.checkSetHost(narrow) == nil
}
