package kongstate

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/internal/store"
)

// DefaultIngressClass is the class that is ours unless Options names another.
const DefaultIngressClass = "kong"

// DefaultGatewayController is the controller name of our GatewayClasses unless Options names another.
const DefaultGatewayController = "konghq.com/kic-gateway-controller"

// Options holds everything besides the objects that a translation depends on.
type Options struct {
	Target       kongspec.Target
	IngressClass string
	// GatewayController is the controllerName of our GatewayClasses.
	GatewayController string
	// Gateway, if set, is the only Gateway to translate.
	Gateway types.NamespacedName
	// HostnameOwnership, if set, names the ConfigMap that gives each namespace its hostnames.
	HostnameOwnership types.NamespacedName
	// ClusterDomain, if set, completes the name of a Service that is used in place of its pods.
	ClusterDomain string
	// Offline says that the objects are not a whole cluster's. With no Gateway among them, routes count as attached.
	Offline bool
	// Schemas makes a plugin invalid if the gateway would refuse its config. Other types are not checked.
	Schemas pluginschema.Set
	// SkipUnresolved serves a route without a plugin that did not resolve, instead of blocking it.
	SkipUnresolved bool
	// Now decides whether a CA certificate has expired. With the zero time none has.
	Now time.Time
	// Operator concerns Kong Operator's kinds.
	Operator OperatorOptions
	// Unread, if set, tells the objects that may exist although the snapshot lacks them. With no name
	// it asks about a whole kind in a namespace. The State of such a translation is unfit for a gateway.
	// It must be safe for concurrent use.
	Unread func(store.Ref) bool

	// Rejected holds the objects that Kong has refused in their present version.
	Rejected map[store.Ref]Rejection
	// Accepted is the Memory of the last result that Kong accepted.
	Accepted Memory
	// ServeWithoutBrokenGlobals leaves out a global plugin that cannot be built, instead of blocking
	// every route. It is for a caller who looks at Result.BrokenGlobals and knows what is running.
	ServeWithoutBrokenGlobals bool
}

// Rejection is Kong's refusal of an entity made from an object. The object is then treated like one
// that could not be read: routes are blocked, a plugin is invalid, anything else is left out.
type Rejection struct {
	// Message must hold no value from a Secret.
	Message string
	// Unmatchable names routes that Kong refuses even when they are blocked. Each becomes a Gap.
	Unmatchable []string
	// MakesRoom leaves out all the object's routes and server names, and its service if no route uses that.
	MakesRoom bool
	// Shed names routes that are left out to make room. Each becomes a Gap too.
	Shed []string
}

// Memory is what one translation passes to the next. The zero value remembers nothing.
type Memory struct {
	// Plugins holds the version of each KongPlugin and KongClusterPlugin that Kong has seen.
	Plugins map[store.Ref]*Plugin
	// Ownership is the last good version of the hostnames' owners. Kong has no say in whether it is good.
	Ownership Ownership
	holders   map[NameKind]map[string]holder
}

// Hold records that an object holds a shared name, as a running gateway shows it.
func (m *Memory) Hold(kind NameKind, name string, owner store.Ref) {
	if m.holders == nil {
		m.holders = map[NameKind]map[string]holder{}
	}
	if m.holders[kind] == nil {
		m.holders[kind] = map[string]holder{}
	}
	m.holders[kind][name] = holder{owner: &owner}
}

// Holder returns the object that holds a shared name.
func (m Memory) Holder(kind NameKind, name string) (store.Ref, bool) {
	if h, held := m.holders[kind][name]; held {
		return *h.owner, true
	}
	return store.Ref{}, false
}
