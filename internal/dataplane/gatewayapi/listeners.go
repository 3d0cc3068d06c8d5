package gatewayapi

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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
	spec    *gatewayv1.Listener
	field   string
	// host is empty for all hosts.
	host  string
	kinds []string
	// namespaces selects the namespaces that may attach routes, and verdicts remembers its answers.
	namespaces labels.Selector
	verdicts   map[string]bool
	// narrower holds the listeners on its port that take some of its hosts.
	narrower []*Listener
	// needsCatchAll is set once a route of a wider listener matches its host.
	needsCatchAll bool

	// refusal is why it is not accepted.
	refusal, badKind, badCertificate *findings.Finding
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

func (s *Set) readListener(g *gateway, index int) *Listener {
	spec := &g.Value.Spec.Listeners[index]
	l := &Listener{gateway: g, spec: spec, field: fmt.Sprintf("spec.listeners[%d]", index), verdicts: map[string]bool{}}
	if spec.Protocol != gatewayv1.TCPProtocolType && spec.Protocol != gatewayv1.UDPProtocolType {
		l.host = strings.ToLower(string(lo.FromPtr(spec.Hostname)))
	}
	l.badKind = s.in.Report(g.Entry, l.readKinds())
	l.refusal = s.in.Report(g.Entry, cmp.Or(l.check(), l.readNamespaces()))
	return l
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
	const field = ".allowedRoutes.namespaces"
	allowed := lo.FromPtr(lo.FromPtr(l.spec.AllowedRoutes).Namespaces)
	var err error
	switch from := lo.FromPtrOr(allowed.From, gatewayv1.NamespacesFromSame); from {
	case gatewayv1.NamespacesFromAll:
		l.namespaces = labels.Everything()
	case gatewayv1.NamespacesFromSame:
		l.namespaces = labels.SelectorFromValidatedSet(labels.Set{corev1.LabelMetadataName: l.gateway.Namespace})
	case gatewayv1.NamespacesFromSelector:
		if l.namespaces, err = metav1.LabelSelectorAsSelector(allowed.Selector); err != nil {
			return l.problem(findings.UnsupportedValue, field+".selector", "its namespace selector is not valid")
		}
	default:
		return l.problem(findings.UnsupportedValue, field+".from", "%q is not All, Same or Selector", from)
	}
	return nil
}

// admits reports whether a route's kind and namespace may attach to the listener.
func (s *Set) admits(l *Listener, route *store.Entry) bool {
	if !l.accepted() || !slices.Contains(l.kinds, route.Kind) {
		return false
	}
	verdict, known := l.verdicts[route.Namespace]
	if !known {
		set := labels.Set{}
		if namespace := store.Namespaces.GetLocal(s.in.Snapshot, route, route.Namespace); namespace.Entry != nil {
			maps.Copy(set, namespace.Value.Labels)
		} else if l.selectsByLabel() && s.in.Unread(store.Namespaces.Ref("", route.Namespace)) {
			s.in.Report(route, findings.Warningf(findings.Unknown, "you may not list Namespaces, so listener %s counts as allowing this one", l.spec.Name))
			return true
		}
		// The API server sets this label, whatever the manifest says.
		set[corev1.LabelMetadataName] = route.Namespace
		verdict = l.namespaces.Matches(set)
		l.verdicts[route.Namespace] = verdict
	}
	return verdict
}

func (l *Listener) selectsByLabel() bool {
	return lo.FromPtr(lo.FromPtr(lo.FromPtr(l.spec.AllowedRoutes).Namespaces).From) == gatewayv1.NamespacesFromSelector
}

// compareListeners refuses every listener that cannot be told from another, for none may win, and
// notes which take hosts from which.
func (s *Set) compareListeners(g *gateway) {
	type socket struct {
		port int32
		udp  bool
	}
	valid := lo.Filter(g.listeners, func(l *Listener, _ int) bool { return l.refusal == nil })
	bySocket := lo.GroupBy(valid, func(l *Listener) socket { return socket{l.spec.Port, l.spec.Protocol == gatewayv1.UDPProtocolType} })
	for _, group := range bySocket {
		for _, l := range group {
			for _, other := range group {
				switch {
				case other == l || l.refusal != nil:
				case other.spec.Protocol != l.spec.Protocol && (!l.usesTLS() || !other.usesTLS()):
					l.refusal = s.in.Report(g.Entry, l.problem(findings.ProtocolConflict, ".protocol", "listener %s has its port with another protocol", other.spec.Name))
				case other.host == l.host:
					l.refusal = s.in.Report(g.Entry, l.problem(findings.HostnameConflict, "", "listener %s has the same port and hostname", other.spec.Name))
				}
			}
		}
	}
	// A refused listener still keeps its hosts from the routes of a wider one.
	for _, group := range lo.GroupBy(g.listeners, func(l *Listener) int32 { return l.spec.Port }) {
		for _, l := range group {
			l.narrower = lo.Filter(group, func(n *Listener, _ int) bool {
				return n.spec.Protocol == l.spec.Protocol && n.host != l.host && kongspec.Covers(l.host, n.host) && isHostname(n.host)
			})
		}
	}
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
		l.badCertificate = s.in.Report(l.gateway.Entry, problem)
	}
	for i, ref := range refs {
		field := fmt.Sprintf(".tls.certificateRefs[%d]", i)
		certificate, problem := s.certificate(l, ref, field)
		l.badCertificate = cmp.Or(l.badCertificate, problem)
		switch {
		case problem != nil || !l.accepted():
		case i > 0:
			s.in.Report(l.gateway.Entry, findings.Warningf(findings.UnsupportedValue, "listener %s: only its first certificate is served", l.spec.Name).
				At(l.field+field))
		case l.host == "" || kongspec.IsSNI(l.host):
			s.SNIs = append(s.SNIs, &kongstate.SNI{Name: cmp.Or(l.host, "*"), Certificate: certificate, Source: l.gateway.Entry, Field: l.field})
		}
	}
}

func (s *Set) certificate(l *Listener, ref gatewayv1.SecretObjectReference, field string) (*kongstate.Certificate, *findings.Finding) {
	from := l.gateway.Entry
	if !IsCore(lo.FromPtr(ref.Group)) || lo.FromPtrOr(ref.Kind, "Secret") != "Secret" {
		return nil, s.in.Report(from, l.problem(findings.InvalidCertificateRef, field, "only a Secret can hold its certificate"))
	}
	secret, row := stage.Follow(s.in, store.Secrets, Link(from, ref.Namespace, ref.Name), l.field+field)
	if row.Problem != nil {
		return nil, row.Problem
	}
	certificate, problem := s.certificates.KeyPair(row.To, secret.Entry)
	if problem != nil {
		row.Problem = s.in.Report(from, s.in.Missing(row.To, l.problem(findings.InvalidCertificateRef, field, "%s", problem.Message)))
	}
	return certificate, row.Problem
}

// IsCore reports whether a reference names Kubernetes' core group.
func IsCore(group gatewayv1.Group) bool { return group == "" || group == "core" }

// Link is a reference that Gateway API defines, which only a ReferenceGrant can permit.
func Link(from *store.Entry, namespace *gatewayv1.Namespace, name gatewayv1.ObjectName) store.Link {
	return store.Link{From: from, Namespace: cmp.Or(string(lo.FromPtr(namespace)), from.Namespace), Name: string(name), GatewayAPI: true}
}
