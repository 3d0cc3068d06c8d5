package stage

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/store"
)

// DefaultIngressClass is the class that is ours unless Options names another.
const DefaultIngressClass = "kong"

// DefaultGatewayController is the controller name of our GatewayClasses unless Options names another.
const DefaultGatewayController = "konghq.com/kic-gateway-controller"

// ManagedGatewayController is the controller name of the GatewayClasses that give each Gateway a Kong.
const ManagedGatewayController = "kongrant.io/gateway-controller"

// Options holds everything besides the objects that a translation depends on.
type Options struct {
	// Target is the Kong whose configuration is emitted.
	Target
	IngressClass string
	// GatewayController is the controllerName of our GatewayClasses.
	GatewayController string
	// Gateway, if set, is the only Gateway to translate. If its class is a managed one, nothing else is translated.
	Gateway types.NamespacedName
	// SharedKong says that the Kong is not one that was deployed for Gateway, whatever that has for a class.
	SharedKong bool
	// IgnoreManagedClasses leaves the checking of their parameters to whoever deploys their Kongs.
	IgnoreManagedClasses bool
	// HostnameOwnership, if set, names the ConfigMap that gives each namespace its hostnames.
	HostnameOwnership types.NamespacedName
	// Policy, if set, names the ConfigMap with what the cluster's owner allows and requires.
	Policy types.NamespacedName
	// Trusted holds the namespaces that the command line trusts. Stages ask Input.Trusted.
	Trusted Trust
	// KongHosts holds the known names and addresses of Kong itself, a Service's as NAME.NAMESPACE.svc.
	KongHosts []string
	// ClusterDomain, if set, completes the name of a Service that is used in place of its pods.
	ClusterDomain string
	// Offline says that the objects are not a whole cluster's. With no Gateway among them, routes count as attached.
	Offline bool
	// SkipUnresolved serves a route without a plugin that did not resolve, instead of blocking it.
	SkipUnresolved bool
	// Drain keeps a terminating endpoint that still serves as a target of weight 0.
	Drain bool
	// PrepareRollback merges the routes that Kong Ingress Controller would delete into those that it keeps.
	PrepareRollback bool
	// NoRewrites blocks the routes of an Ingress that asks for a rewrite.
	NoRewrites bool
	// ForeignCAs says that someone else writes the CA certificates, so that an id may name one that no object declares.
	ForeignCAs bool
	// License, if set, is a license from Konnect. It outranks each KongLicense.
	License string
	// Now decides whether a CA certificate has expired. With the zero time none has.
	Now time.Time
	// Operator concerns Kong Operator's kinds.
	Operator OperatorOptions
	// Unread, if set, tells the objects that may exist although the snapshot lacks them. With no name
	// it asks about a whole kind in a namespace. The State of such a translation is unfit for a gateway.
	// It must be safe for concurrent use.
	Unread func(store.Ref) bool
}

// OperatorOptions say how Kong Operator's kinds are translated.
type OperatorOptions struct {
	// ControlPlane selects the entities of one KonnectGatewayControlPlane, and nothing else. The zero
	// value selects the objects that belong to none.
	ControlPlane types.NamespacedName
	// Konnect is set if the configuration goes to Konnect, and SelfManaged if it goes to a self-managed
	// gateway. Neither is set if it is only shown.
	Konnect, SelfManaged bool
	// GlobalBindingNamespaces may bind a plugin to every request of a self-managed gateway.
	GlobalBindingNamespaces []string
	// Ignore leaves all that belongs to Kong Operator alone, with no findings.
	Ignore bool
}
