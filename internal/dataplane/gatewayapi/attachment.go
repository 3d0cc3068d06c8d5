package gatewayapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Attachment is a route's place on our Gateways. Package gatewayroutes adds what is wrong with its rules.
type Attachment struct {
	Route *store.Entry
	// Hosts is what the route is served for. If it is empty, the route gets no traffic.
	Hosts []Host
	// Isolated holds the hostnames of narrower listeners that Hosts covers. Their requests are not the route's.
	Isolated []Host
	// Lost is what the route asks for and is not served for, because of an error.
	Lost []LostHosts
	// Listeners is empty for a route that counts as attached because the input has no Gateway.
	Listeners []*Listener

	// These are the causes behind the route's conditions. NotAccepted is why no rule is in effect,
	// PartiallyInvalid why some are not, and UnresolvedRefs the first reference that failed.
	NotAccepted, PartiallyInvalid, UnresolvedRefs *findings.Finding
	// Unused has the settings that the rules are served without.
	Unused []*findings.Finding

	parents []parent
	// gateways holds the Gateways and ListenerSets that admit the route, or are taken to.
	gateways []store.Ref
}

// Host is a hostname with its schemes.
type Host = kongstate.Host

type parent struct {
	ref     *gatewayv1.ParentReference
	refusal *findings.Finding
}

// Port returns the port of the route's first listener of a scheme, or 0.
func (a *Attachment) Port(scheme kongstate.Schemes) int {
	if l, found := lo.Find(a.Listeners, func(l *Listener) bool { return l.scheme() == scheme }); found {
		return l.Port()
	}
	return 0
}

// Attach finds the listeners that admit a route. It returns nil if the route is none of our business.
func (s *Set) Attach(route *store.Entry, refs []gatewayv1.ParentReference, hostnames []string) *Attachment {
	a := &Attachment{Route: route}
	assumed := false
	for i, ref := range refs {
		name := Parent(route.Namespace, ref)
		list, exists := s.findParent(name)
		if !exists {
			s.in.Snapshot.Missed(name)
		}
		switch {
		case list != nil:
			a.parents = append(a.parents, s.attachTo(a, list, i, &refs[i], hostnames))
		case exists:
		case s.in.Unread(name) || s.in.Unread(store.GatewayClasses.Ref("", "")):
			assumed = true
			a.gateways = append(a.gateways, name)
			s.in.Report(route, findings.Warningf(findings.Unknown, "you may not read %s or its class, so the route counts as attached", name.String()).
				At(parentField(i)))
		case !s.in.Options.Offline:
		case len(s.byName) == 0:
			assumed = true
			a.gateways = append(a.gateways, name)
		default:
			s.in.Report(route, findings.Warningf(findings.NoGateway, "the input has no %s", name).At(parentField(i)))
		}
	}
	if len(refs) == 0 && s.in.Options.Offline {
		s.in.Report(route, findings.Warningf(findings.NoGateway, "it names no parent, so it is left out").At("spec"))
	}
	if a.parents == nil && !assumed {
		s.unattached = append(s.unattached, route)
		return nil
	}
	if assumed && s.in.Options.Offline && len(s.attachments) == 0 {
		s.in.Report(route, findings.Warningf(findings.NoGateway, "the input has no Gateway, so this route and all others count as attached").
			At("spec.parentRefs").WithHint("add the Gateway and its GatewayClass to have listeners checked too"))
	}
	s.attachments = append(s.attachments, a)
	if assumed || a.Listeners != nil {
		s.settleHosts(a, hostnames)
	}
	return a
}

// Parent returns what a parent reference in a namespace names.
func Parent(namespace string, ref gatewayv1.ParentReference) store.Ref {
	return store.Ref{
		Group: string(lo.FromPtrOr(ref.Group, gatewayv1.GroupName)), Kind: string(lo.FromPtrOr(ref.Kind, "Gateway")),
		Namespace: cmp.Or(string(lo.FromPtr(ref.Namespace)), namespace), Name: string(ref.Name),
	}
}

// GatewayOf returns the parent of a ListenerSet.
func GatewayOf(set *gatewayv1.ListenerSet) store.Ref {
	ref := set.Spec.ParentRef
	return Parent(set.Namespace, gatewayv1.ParentReference{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name})
}

// findGateway returns nil for a parent that is none of our business, which counts as existing.
func (s *Set) findGateway(parent store.Ref) (g *gateway, exists bool) {
	name := types.NamespacedName{Namespace: parent.Namespace, Name: parent.Name}
	if parent != store.Gateways.Ref(name.Namespace, name.Name) || !s.inScope(name) {
		return nil, true
	}
	g, exists = s.byName[name]
	return g, exists
}

// findParent is findGateway for a Gateway or a ListenerSet.
func (s *Set) findParent(parent store.Ref) (list *listenerList, exists bool) {
	if parent == store.ListenerSets.Ref(parent.Namespace, parent.Name) {
		list, exists = s.setsByName[types.NamespacedName{Namespace: parent.Namespace, Name: parent.Name}]
		return list, exists
	}
	g, exists := s.findGateway(parent)
	if g == nil {
		return nil, exists
	}
	return g.own, true
}

// GatewaysOf returns a function that gives the Gateways and ListenerSets to which a route is attached, and for one of those itself.
// It follows the last call of Attach.
func (s *Set) GatewaysOf() func(*store.Entry) []store.Ref {
	byRoute := sync.OnceValue(func() map[*store.Entry][]store.Ref {
		return lo.SliceToMap(s.attachments, func(a *Attachment) (*store.Entry, []store.Ref) { return a.Route, a.gateways })
	})
	return func(object *store.Entry) []store.Ref {
		if object.Type == store.Gateways.Kind || object.Type == store.ListenerSets.Kind {
			return []store.Ref{object.Ref}
		}
		return byRoute()[object]
	}
}

func parentField(index int) string { return fmt.Sprintf("spec.parentRefs[%d]", index) }

func (s *Set) attachTo(a *Attachment, list *listenerList, index int, ref *gatewayv1.ParentReference, hostnames []string) parent {
	p, admitted := parent{ref: ref}, false
	var refusing []*Listener
	reason, message := findings.NoMatchingParent, "%s has no listener of that name and port"
	if list.refusal != nil {
		message = "%s is not attached to its Gateway"
	}
	for _, l := range list.listeners {
		if lo.FromPtrOr(ref.SectionName, l.spec.Name) != l.spec.Name || lo.FromPtrOr(ref.Port, l.spec.Port) != l.spec.Port {
			continue
		}
		switch {
		case !s.admits(l, a.Route):
			if slices.Contains(kindsByProtocol[l.spec.Protocol], a.Route.Kind) && l.meets(hostnames) {
				refusing = append(refusing, l)
			}
			if reason == findings.NoMatchingParent {
				reason, message = findings.NotAllowedByListeners, "no accepted listener of %s allows routes of this kind from this namespace"
			}
		case !l.meets(hostnames):
			reason, message = findings.NoMatchingListenerHostname, "no listener of %s that allows the route has one of its hostnames"
		default:
			admitted = true
			if !slices.Contains(a.Listeners, l) {
				a.Listeners = append(a.Listeners, l)
			}
		}
	}
	if admitted {
		a.gateways = append(a.gateways, list.Ref)
	} else {
		p.refusal = s.in.Report(a.Route, findings.Errorf(reason, message, list.Ref).At(parentField(index)))
	}
	if !admitted && refusing == nil {
		a.addLostHosts(hostnames, nil)
	}
	for _, l := range refusing {
		// Beside a listener that admits the route, one that chooses not to is no error.
		if !admitted || !l.accepted() {
			a.addLostHosts(hostnames, l)
		}
	}
	return p
}

func (l *Listener) meets(hostnames []string) bool {
	return len(hostnames) == 0 || slices.ContainsFunc(hostnames, func(host string) bool { _, meets := intersect(l.host, host); return meets })
}

func intersect(a, b string) (common string, meets bool) {
	if kongspec.Covers(a, b) {
		return b, true
	}
	return a, kongspec.Covers(b, a)
}

// settleHosts keeps the hosts for which the route's listeners get the requests, and which its
// namespace may use.
func (s *Set) settleHosts(a *Attachment, hostnames []string) {
	var problem *findings.Finding
	served := s.servedHosts(a, hostnames)
	kept := served[:0]
	for _, host := range served {
		host = s.withTLSPort(host)
		if refusal := s.in.Report(a.Route, s.checkHost(a.Route, host)); refusal != nil {
			problem = cmp.Or(problem, refusal)
			for _, l := range lo.CoalesceSliceOrEmpty(a.Listeners, []*Listener{nil}) {
				a.addLostHosts([]string{host.Name}, l)
			}
			continue
		}
		kept = append(kept, host)
		s.isolate(a, host.Name)
	}
	if len(kept) == 0 {
		a.NotAccepted = problem
	} else {
		a.Hosts, a.PartiallyInvalid = kept, problem
	}
	if len(hostnames) == 0 && a.hostnamesMayBeUnreadable() {
		a.addLostHosts(nil, nil)
	}
	a.dropServedFromLost()
}

func (s *Set) servedHosts(a *Attachment, hostnames []string) (hosts []Host) {
	if len(hostnames) == 0 {
		hostnames = []string{""}
	}
	if a.Listeners == nil {
		return lo.Map(hostnames, func(name string, _ int) Host { return Host{Name: name, Schemes: kongstate.AnyScheme} })
	}
	for _, hostname := range hostnames {
		met, served := false, false
		for _, l := range a.Listeners {
			name, meets := intersect(l.host, hostname)
			if met = met || meets; !meets || !l.Serves(name) {
				continue
			}
			served = true
			port := a.onlyPort(l, name)
			if i := slices.IndexFunc(hosts, func(host Host) bool { return host.Name == name && host.Port == port }); i >= 0 {
				hosts[i].Schemes |= l.scheme()
			} else {
				hosts = append(hosts, Host{Name: name, Schemes: l.scheme(), Port: port})
			}
		}
		if met && !served {
			s.in.Report(a.Route, findings.Warningf(findings.NoMatchingListenerHostname,
				"requests for %s go to a more specific listener, to which the route is not attached", hostname).At("spec.hostnames"))
		}
	}
	return hosts
}

// onlyPort returns a listener's port, or 0 if the route has a host on all the ports that Kong has for that scheme.
func (a *Attachment) onlyPort(l *Listener, host string) int {
	for _, port := range l.gateway.ports[l.scheme()] {
		if !slices.ContainsFunc(a.Listeners, func(own *Listener) bool { return own.Port() == port && own.Serves(host) }) {
			return l.Port()
		}
	}
	return 0
}

// withTLSPort serves a host on Kong's TLS port too, unless an HTTPS listener decides who may have it there.
// In a Gateway's own Kong, those decide for all hosts.
func (s *Set) withTLSPort(host Host) Host {
	if host.Schemes == kongstate.Plain && host.Port == 0 && s.secure.overlapping(lo.Ternary(s.in.Options.OwnGateway, "", host.Name)) == nil {
		host.Schemes = kongstate.AnyScheme
	}
	return host
}

// WouldAdmitToHTTPS reports whether a route could have a host over HTTPS, if its namespace wanted that.
func (s *Set) WouldAdmitToHTTPS(route *store.Entry, host string) bool {
	l := s.secure.overlapping(host)
	return l == nil || route.Namespace == l.gateway.Namespace || s.in.Trusted.Includes(route.Namespace) || s.admits(l, route)
}

func (s *Set) checkHost(route *store.Entry, host Host) *findings.Finding {
	const field = "spec.hostnames"
	traditional := s.in.Options.Target.Flavor == kongspec.Traditional
	switch {
	case route.Type == store.TCPRoutes.Kind || route.Type == store.UDPRoutes.Kind:
		return nil
	case host.Name != "" && !isHostname(host.Name), host.Name != "" && route.Type == store.TLSRoutes.Kind && !kongspec.IsSNI(host.Name):
		return findings.Errorf(findings.UnsupportedValue, "%q is not a hostname", host.Name).At(field)
	case traditional && route.Type == store.TLSRoutes.Kind && strings.Contains(host.Name, "*"):
		return findings.Errorf(findings.UnsupportedValue, "the traditional router cannot match the server name %s", host.Name).At(field)
	}
	return claims.CheckOwner(s.in, route, host.Name, field)
}

// isolate notes the narrower listeners whose requests one of the route's hosts would match.
func (s *Set) isolate(a *Attachment, host string) {
	for _, l := range a.Listeners {
		for _, narrower := range l.narrower {
			if narrower.scheme() != 0 && kongspec.IsWide(host) && kongspec.Covers(host, narrower.host) && l.Serves(host) {
				narrower.needsCatchAll = true
				if isolated := s.isolatedHost(narrower); !slices.Contains(a.Isolated, isolated) {
					a.Isolated = append(a.Isolated, isolated)
				}
			}
		}
	}
}
