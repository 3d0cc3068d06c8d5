// Package gatewayapi decides what Gateway API leaves to the controller: which Gateways are ours, which
// routes their listeners admit for which hosts, which policy secures a backend, and the status of
// each of those objects. Package gatewayroutes turns the admitted routes into Kong entities.
package gatewayapi

import (
	"cmp"
	"fmt"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Set holds our Gateways and what is attached to them, for one translation.
type Set struct {
	// SNIs holds the listeners' certificates.
	SNIs []*kongstate.SNI

	in           *stage.Input
	certificates *tls.Registry
	controller   gatewayv1.GatewayController
	classes      []*store.Entry
	gateways     []*gateway
	// byName has a nil value for a Gateway that is not ours.
	byName map[types.NamespacedName]*gateway
	// setsByName has a nil value for a ListenerSet whose Gateway is not ours, and lacks one whose Gateway is absent.
	setsByName map[types.NamespacedName]*listenerList
	// secure holds the hosts of the HTTPS listeners.
	secure      hostIndex
	attachments []*Attachment
	// unattached holds the routes that name none of our Gateways.
	unattached []*store.Entry
	policies   policySet
}

type gateway struct {
	store.Item[*gatewayv1.Gateway]
	// listeners holds its own listeners, and then those of its ListenerSets, oldest first.
	listeners []*Listener
	own       *listenerList
	sets      []*listenerList
	// ports holds the ports of the HTTP and of the HTTPS listeners, if the Gateway has a Kong of its own.
	ports map[kongstate.Schemes][]int
	taken takenSockets
	// refusal is why none of its listeners is served.
	refusal *findings.Finding
}

// Read checks the Gateways of our classes, and asks for their listeners' certificates to be served.
func Read(in *stage.Input, certificates *tls.Registry) *Set {
	s := &Set{
		in: in, certificates: certificates,
		controller: gatewayv1.GatewayController(cmp.Or(in.Options.GatewayController, stage.DefaultGatewayController)),
		byName:     map[types.NamespacedName]*gateway{}, secure: newHostIndex(),
	}
	ours := s.readClasses()
	for object := range store.Gateways.All(in.Snapshot) {
		name := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
		s.byName[name] = nil
		isOurs, exists := ours[string(object.Value.Spec.GatewayClassName)]
		switch {
		case !s.inScope(name):
		case isOurs:
			s.byName[name] = s.readGateway(object)
		case !exists && in.Unread(store.GatewayClasses.Ref("", "")):
			delete(s.byName, name) // Attach treats it as unread.
		case !exists && in.Options.Offline:
			s.in.Report(object.Entry, findings.Warningf(findings.NoGateway, "the input has no GatewayClass %q, so it is left out with its routes",
				object.Value.Spec.GatewayClassName).At("spec.gatewayClassName").WithHint("add that class, with controllerName: %s", s.controller))
		}
	}
	s.readListenerSets()
	for _, g := range s.gateways {
		s.finishListeners(g)
	}
	if !in.Options.OwnGateway {
		s.warnOfSharing()
	}
	s.readPolicies()
	return s
}

func (s *Set) inScope(name types.NamespacedName) bool {
	return s.in.Options.Gateway.Name == "" || s.in.Options.Gateway == name
}

func (s *Set) readClasses() (ours map[string]bool) {
	ours = map[string]bool{}
	for class := range store.GatewayClasses.All(s.in.Snapshot) {
		if ours[class.Name] = class.Value.Spec.ControllerName == s.controller; !ours[class.Name] {
			continue
		}
		s.classes = append(s.classes, class.Entry)
		if class.Value.Spec.ParametersRef != nil && !s.in.Options.OwnGateway {
			s.in.Report(class.Entry, findings.Warningf(findings.UnsupportedValue, "parametersRef has no effect: kongrant deploys no Kong for this class").
				At("spec.parametersRef"))
		}
	}
	return ours
}

func (s *Set) readGateway(object store.Item[*gatewayv1.Gateway]) *gateway {
	g := &gateway{Item: object, refusal: cmp.Or(s.in.GatewayRefusal, s.in.Validate(object.Entry), s.in.Report(object.Entry, checkGateway(&object.Value.Spec)))}
	s.gateways = append(s.gateways, g)
	if lo.FromPtr(object.Value.Spec.TLS).Backend != nil {
		s.in.Report(g.Entry, findings.Errorf(findings.UnsupportedValue, "no client certificate is shown to backends").
			At("spec.tls.backend").WithHint("name it in an annotation of each Service"))
	}
	g.own = s.addListeners(g, g.Entry, object.Value.Spec.Listeners)
	return g
}

func checkGateway(spec *gatewayv1.GatewaySpec) *findings.Finding {
	if spec.Infrastructure != nil && spec.Infrastructure.ParametersRef != nil {
		return findings.Errorf(findings.InvalidParameters, "a Gateway cannot have parameters: only a managed class can").
			At("spec.infrastructure.parametersRef")
	}
	for i, address := range spec.Addresses {
		if kind := lo.FromPtrOr(address.Type, gatewayv1.IPAddressType); kind != gatewayv1.IPAddressType && kind != gatewayv1.HostnameAddressType {
			return findings.Errorf(findings.UnsupportedAddress, "address type %q is not supported", kind).At(fmt.Sprintf("spec.addresses[%d].type", i))
		}
	}
	return nil
}

// warnOfSharing reports the listeners that one Kong cannot tell apart. It sees a request's scheme and
// host, but not which Gateway's address, or which HTTP port in front of it, the client dialled.
func (s *Set) warnOfSharing() {
	type socket struct {
		protocol gatewayv1.ProtocolType
		port     int32
	}
	seen := map[socket]hostIndex{}
	for _, l := range s.acceptedListeners() {
		key := socket{protocol: l.spec.Protocol}
		if l.scheme() == 0 {
			key.port = l.spec.Port
		}
		hosts := lazy.Get(seen, key, newHostIndex)
		if other := hosts.overlapping(l.host); other != nil && (other.gateway != l.gateway || other.spec.Port != l.spec.Port) {
			s.in.Report(l.owner, findings.Warningf(findings.SharedListener,
				"Kong cannot tell listener %s from another on the same Kong, so each serves the routes of both", l.spec.Name).At(l.field).
				WithHint("the other is listener %s of %s; give them separate hostnames, or a Kong each with --gateway-to-reconcile",
					other.spec.Name, other.owner.Ref))
		}
		hosts.add(l.host, l)
	}
}

// hostIndex finds a listener whose host has names in common with a given one.
type hostIndex struct{ at, under map[string]*Listener }

func newHostIndex() hostIndex { return hostIndex{map[string]*Listener{}, map[string]*Listener{}} }

func (x hostIndex) add(host string, l *Listener) {
	x.at[host] = cmp.Or(x.at[host], l)
	for pattern := range kongspec.Covering(host) {
		x.under[pattern] = cmp.Or(x.under[pattern], l)
	}
}

func (x hostIndex) overlapping(host string) *Listener {
	if len(x.at) == 0 {
		return nil
	}
	for pattern := range kongspec.Covering(host) {
		if l := x.at[pattern]; l != nil {
			return l
		}
	}
	return x.under[host]
}
