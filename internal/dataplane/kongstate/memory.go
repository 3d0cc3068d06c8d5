package kongstate

import (
	"slices"
	"strings"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
)

// NameKind is a set of names that must be unique on a gateway. A type of credential is one too.
type NameKind string

// The kinds of shared name.
const (
	ServiceName       NameKind = "service name"
	RouteName         NameKind = "route name"
	ServiceID         NameKind = "service id"
	RouteID           NameKind = "route id"
	UpstreamName      NameKind = "upstream name"
	ServiceHost       NameKind = "service host"
	GlobalBindingType NameKind = "global binding's plugin type"
	Username          NameKind = "username"
	CustomID          NameKind = "custom_id"
	ConsumerID        NameKind = "consumer id"
	ConsumerGroupName NameKind = "consumer group name"
	ServerName        NameKind = "TLS server name"
	VaultPrefix       NameKind = "vault prefix"
	CACertificateID   NameKind = "CA certificate id"
	GlobalPluginType  NameKind = "global plugin type"
	Hostname          NameKind = "hostname"
	// HostnameUser has a name, made by HostIn, for each further namespace that has a host in Kong.
	HostnameUser NameKind = "hostname in a namespace"
)

// Memory is what one translation passes to the next. The zero value remembers nothing.
type Memory struct {
	// Plugins holds the version of each KongPlugin and KongClusterPlugin that Kong has seen.
	Plugins map[store.Ref]*Plugin
	// Settings holds the last good policy and owners of hostnames. Kong has no say in whether they are good.
	Settings settings.Settings
	Holders  Holders
	// License is the one that Kong has.
	License *License
}

// Hold records that an object holds a shared name, as a running gateway shows it.
func (m *Memory) Hold(kind NameKind, name string, owner store.Ref) {
	if m.Holders == nil {
		m.Holders = Holders{}
	}
	lazy.Map(m.Holders, kind)[name] = Holder{Owner: &owner}
}

// Holder returns the object that holds a shared name.
func (m Memory) Holder(kind NameKind, name string) (store.Ref, bool) {
	if h, held := m.Holders[kind][name]; held {
		return *h.Owner, true
	}
	return store.Ref{}, false
}

// HostIn is the name under which a namespace's use of a bare host is remembered.
func HostIn(namespace, host string) string { return namespace + "/" + host }

// HoldHosts records that a route's namespace has its hosts. A running gateway does not show who was first.
func (m *Memory) HoldHosts(route *Route) {
	if route.Source == nil || route.IsListenersCatchAll() {
		return
	}
	hold := func(host string) {
		m.Hold(HostnameUser, HostIn(route.Source.Namespace, kongspec.BareHost(host)), route.Source.Ref)
	}
	for _, host := range *route.HostsOrSNIs() {
		hold(*host)
	}
	if route.Expression != nil {
		for predicate, negated := range expression.Predicates(expression.Parse(*route.Expression)) {
			if predicate.Field == expression.Host && predicate.Operator == expression.Equals && !negated {
				hold(predicate.Operand)
			}
		}
	}
}

// HoldUpstream records a KongUpstream by the name that a running gateway shows.
func (m *Memory) HoldUpstream(name string, owner store.Ref) {
	declared, moved := strings.CutSuffix(name, MovedSuffix)
	m.Hold(UpstreamName, declared, owner)
	if !moved {
		m.Hold(ServiceHost, declared, owner)
	}
}

// MovedSuffix marks an upstream that could not have its name. No declared name ends so, for those are in lower case.
const MovedSuffix = ".Moved"

// Holders says which object holds each shared name.
type Holders map[NameKind]map[string]Holder

// Holder is the object that holds a name.
type Holder struct {
	Owner *store.Ref
	// Index is the holder's place among the claimants.
	Index int
}

// Rejection is Kong's refusal of an entity made from an object. The object is then treated like one
// that could not be read: routes are blocked, a plugin is invalid, anything else is left out.
type Rejection struct {
	// Message must hold no value from a Secret.
	Message string
	// LeftOut names the routes that Kong refuses even when they are blocked, or has no room for.
	LeftOut []string
	// Withheld holds the ids of the plugin instances that a database cannot take on the object's routes or their services.
	Withheld []string
	// MakesRoom leaves out all the object's routes and server names, and its service if no route uses that.
	MakesRoom bool
}

// LeavesOut reports whether Kong must not get the object's route of that name.
func (r Rejection) LeavesOut(route string) bool {
	return r.MakesRoom || slices.Contains(r.LeftOut, route)
}
