package gatewayapi

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Listener is one listener of one of our Gateways.
type Listener struct {
	gateway *gateway
	// owner is the Gateway or the ListenerSet that declares it.
	owner *store.Entry
	spec  *gatewayv1.Listener
	field string
	// host is empty for all hosts.
	host  string
	kinds []string
	// namespaces selects the namespaces that may attach routes.
	namespaces namespaceFilter
	// narrower holds the listeners on its port that take some of its hosts.
	narrower []*Listener
	// needsCatchAll is set once a route of a wider listener matches its host.
	needsCatchAll bool
	// overlapsTLS is set if another listener on its port has a certificate for some of its hosts.
	overlapsTLS bool

	// refusal is why it is not accepted.
	refusal, badKind, badCertificate *findings.Finding
}

// listenerList holds the listeners of one Gateway or ListenerSet, which routes can name as their parent.
type listenerList struct {
	*store.Entry
	listeners []*Listener
	// refusal is why a ListenerSet is not attached to its Gateway. It then has no listeners.
	refusal *findings.Finding
}

var kindsByProtocol = map[gatewayv1.ProtocolType][]string{
	gatewayv1.HTTPProtocolType:  {"HTTPRoute", "GRPCRoute"},
	gatewayv1.HTTPSProtocolType: {"HTTPRoute", "GRPCRoute"},
	gatewayv1.TLSProtocolType:   {"TLSRoute"},
	gatewayv1.TCPProtocolType:   {"TCPRoute"},
	gatewayv1.UDPProtocolType:   {"UDPRoute"},
}

// Port returns the listener's port.
func (l *Listener) Port() int { return int(l.spec.Port) }

// PassesThrough reports whether the listener leaves TLS to the backend.
func (l *Listener) PassesThrough() bool {
	return lo.FromPtr(lo.FromPtr(l.spec.TLS).Mode) == gatewayv1.TLSModePassthrough
}

// Serves reports whether the listener gets the requests for a host: no narrower one takes them all.
func (l *Listener) Serves(host string) bool {
	return kongspec.Covers(l.host, host) && !slices.ContainsFunc(l.narrower, func(n *Listener) bool { return kongspec.Covers(n.host, host) })
}

func (l *Listener) accepted() bool { return l.refusal == nil && l.gateway.refusal == nil }

func (s *Set) acceptedListeners() []*Listener {
	return lo.FlatMap(s.gateways, func(g *gateway, _ int) []*Listener {
		return lo.Filter(g.listeners, func(l *Listener, _ int) bool { return l.accepted() })
	})
}

// scheme is zero for a listener that takes streams.
func (l *Listener) scheme() kongstate.Schemes {
	switch l.spec.Protocol {
	case gatewayv1.HTTPProtocolType:
		return kongstate.Plain
	case gatewayv1.HTTPSProtocolType:
		return kongstate.Secure
	}
	return 0
}

// usesTLS reports whether server names can tell the listener from another on its port.
func (l *Listener) usesTLS() bool {
	return l.spec.Protocol == gatewayv1.HTTPSProtocolType || l.spec.Protocol == gatewayv1.TLSProtocolType
}

func (l *Listener) terminatesTLS() bool {
	return l.spec.Protocol == gatewayv1.HTTPSProtocolType || l.spec.Protocol == gatewayv1.TLSProtocolType && !l.PassesThrough()
}

func (l *Listener) problem(reason findings.Reason, field, format string, args ...any) *findings.Finding {
	return findings.Errorf(reason, "listener %s: %s", l.spec.Name, fmt.Sprintf(format, args...)).At(l.field + field)
}

// addListeners adds an object's listeners to a Gateway, after those that it has.
func (s *Set) addListeners(g *gateway, owner *store.Entry, specs []gatewayv1.Listener) *listenerList {
	list := &listenerList{Entry: owner}
	for i := range specs {
		l := &Listener{gateway: g, owner: owner, spec: &specs[i], field: fmt.Sprintf("spec.listeners[%d]", i)}
		if l.hasHosts() {
			l.host = strings.ToLower(string(lo.FromPtr(l.spec.Hostname)))
		}
		l.badKind = s.in.Report(owner, l.readKinds())
		l.refusal = s.in.Report(owner, cmp.Or(l.check(), l.readNamespaces(), s.checkSetHost(l)))
		list.listeners = append(list.listeners, l)
	}
	s.refuseConflicts(g, list.listeners)
	g.listeners = append(g.listeners, list.listeners...)
	return list
}

// finishListeners follows the last call of addListeners for a Gateway.
func (s *Set) finishListeners(g *gateway) {
	s.relateHosts(g)
	g.ports = map[kongstate.Schemes][]int{}
	for _, l := range g.listeners {
		s.serveCertificate(l)
		if !l.accepted() || l.scheme() == 0 {
			continue
		}
		if l.scheme() == kongstate.Secure {
			s.secure.add(l.host, l)
		}
		if s.in.Options.OwnGateway && !slices.Contains(g.ports[l.scheme()], l.Port()) {
			g.ports[l.scheme()] = append(g.ports[l.scheme()], l.Port())
		}
	}
}

func (l *Listener) hasHosts() bool {
	return l.spec.Protocol != gatewayv1.TCPProtocolType && l.spec.Protocol != gatewayv1.UDPProtocolType
}

func (l *Listener) check() *findings.Finding {
	switch {
	case kindsByProtocol[l.spec.Protocol] == nil:
		return l.problem(findings.UnsupportedProtocol, ".protocol", "protocol %q is not HTTP, HTTPS, TLS, TCP or UDP", l.spec.Protocol)
	case l.spec.Port < 1 || l.spec.Port > math.MaxUint16:
		return l.problem(findings.UnsupportedValue, ".port", "%d is not a port", l.spec.Port)
	case l.host != "" && !isHostname(l.host):
		return l.problem(findings.UnsupportedValue, ".hostname", "%q is not a hostname", l.host)
	case l.PassesThrough() && l.spec.Protocol != gatewayv1.TLSProtocolType:
		return l.problem(findings.UnsupportedValue, ".tls.mode", "only protocol TLS can pass TLS through")
	case l.terminatesTLS() && l.wantsClientCertificates():
		return l.problem(findings.UnsupportedValue, "", "Kong cannot validate client certificates as spec.tls.frontend asks, so it is not served")
	}
	return nil
}

func isHostname(host string) bool {
	return kongspec.IsHostname(strings.TrimPrefix(host, "*.")) && kongspec.IsRouteHost(host)
}

func (l *Listener) wantsClientCertificates() bool {
	frontend := lo.FromPtr(lo.FromPtr(l.gateway.Value.Spec.TLS).Frontend)
	if own, found := lo.Find(frontend.PerPort, func(c gatewayv1.TLSPortConfig) bool { return c.Port == l.spec.Port }); found {
		return own.TLS.Validation != nil
	}
	return frontend.Default.Validation != nil
}

func (l *Listener) readKinds() (problem *findings.Finding) {
	supported, wanted := kindsByProtocol[l.spec.Protocol], lo.FromPtr(l.spec.AllowedRoutes).Kinds
	if len(wanted) == 0 {
		l.kinds = supported
	}
	for i, kind := range wanted {
		if lo.FromPtrOr(kind.Group, gatewayv1.GroupName) == gatewayv1.GroupName && slices.Contains(supported, string(kind.Kind)) {
			l.kinds = lo.Uniq(append(l.kinds, string(kind.Kind)))
		} else {
			problem = l.problem(findings.InvalidRouteKinds, fmt.Sprintf(".allowedRoutes.kinds[%d]", i), "it cannot take routes of kind %q", kind.Kind)
		}
	}
	return problem
}

func (l *Listener) readNamespaces() *findings.Finding {
	allowed := lo.FromPtr(lo.FromPtr(l.spec.AllowedRoutes).Namespaces)
	var err error
	if l.namespaces, err = newNamespaceFilter(lo.FromPtrOr(allowed.From, gatewayv1.NamespacesFromSame), allowed.Selector, l.owner.Namespace); err != nil {
		return l.problem(findings.UnsupportedValue, ".allowedRoutes.namespaces"+lo.Ternary(l.namespaces.byLabel, ".selector", ".from"), "%v", err)
	}
	return nil
}

// admits reports whether a route's kind and namespace may attach to the listener.
func (s *Set) admits(l *Listener, route *store.Entry) bool {
	return l.accepted() && slices.Contains(l.kinds, route.Kind) && l.namespaces.allows(s.in, route, "listener", string(l.spec.Name))
}

// serveCertificate checks every certificate of a listener, and serves the first: Kong takes one for a name.
func (s *Set) serveCertificate(l *Listener) {
	if !l.terminatesTLS() {
		return
	}
	refs := lo.FromPtr(l.spec.TLS).CertificateRefs
	if len(refs) == 0 {
		problem := l.problem(findings.InvalidCertificateRef, "", "it names no certificate, so Kong's default one is served")
		problem.Severity = findings.Warning
		l.badCertificate = s.in.Report(l.owner, problem)
	}
	for i, ref := range refs {
		field := fmt.Sprintf(".tls.certificateRefs[%d]", i)
		certificate, problem := s.certificate(l, ref, field)
		l.badCertificate = cmp.Or(l.badCertificate, problem)
		switch {
		case problem != nil || !l.accepted():
		case i > 0:
			s.in.Report(l.owner, findings.Warningf(findings.UnsupportedValue, "listener %s: only its first certificate is served", l.spec.Name).
				At(l.field+field))
		case l.host == "" || kongspec.IsSNI(l.host):
			s.SNIs = append(s.SNIs, &kongstate.SNI{Name: cmp.Or(l.host, "*"), Certificate: certificate, Source: l.owner, Field: l.field})
		}
	}
}

func (s *Set) certificate(l *Listener, ref gatewayv1.SecretObjectReference, field string) (*kongstate.Certificate, *findings.Finding) {
	from := l.owner
	if !IsCore(lo.FromPtr(ref.Group)) || lo.FromPtrOr(ref.Kind, "Secret") != "Secret" {
		return nil, s.in.Report(from, l.problem(findings.InvalidCertificateRef, field, "only a Secret can hold its certificate"))
	}
	secret, row := stage.Follow(s.in, store.Secrets, Link(from, ref.Namespace, ref.Name), l.field+field)
	if row.Problem != nil {
		return nil, row.Problem
	}
	certificate, problem := s.certificates.KeyPair(row.To, secret.Entry)
	if problem != nil {
		row.Problem = s.in.Report(from, s.in.Missing(row.To, l.problem(findings.InvalidCertificateRef, field, "%s", problem.Message).Naming(row.To)))
	}
	return certificate, row.Problem
}

// IsCore reports whether a reference names Kubernetes' core group.
func IsCore(group gatewayv1.Group) bool { return group == "" || group == "core" }

// Link is a reference that Gateway API defines, which only a ReferenceGrant can permit.
func Link(from *store.Entry, namespace *gatewayv1.Namespace, name gatewayv1.ObjectName) store.Link {
	return store.Link{From: from, Namespace: cmp.Or(string(lo.FromPtr(namespace)), from.Namespace), Name: string(name), GatewayAPI: true}
}

// RefTo names an object in a status.
func RefTo(object store.Ref) gatewayv1.ParentReference {
	return gatewayv1.ParentReference{
		Group: new(gatewayv1.Group(cmp.Or(object.Group, "core"))), Kind: new(gatewayv1.Kind(object.Kind)),
		Namespace: new(gatewayv1.Namespace(object.Namespace)), Name: gatewayv1.ObjectName(object.Name),
	}
}
