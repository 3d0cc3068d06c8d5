package kongstate

import (
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Declared holds the entities that objects spell out one by one, as Kong Operator's kinds do.
type Declared struct {
	Traffic   Traffic
	Upstreams []*DeclaredUpstream
	Bindings  []*Binding
	// IDs holds the id that an object asks for its service or route.
	IDs map[*store.Entry]string
	// Credentials holds each KongConsumer's credential objects.
	Credentials map[*store.Entry][]*store.Entry
	// ConfigStores holds the id of each KongVault's store.
	ConfigStores map[*store.Entry]string
}

// DeclaredUpstream is an upstream whose name, in lower case, is its owner's choice.
type DeclaredUpstream struct {
	Upstream
	// Problem is why it is left out. Its namespace's services with its name as host are then broken.
	Problem *findings.Finding
}

// PluginRefField is where a KongPluginBinding names its plugin.
const PluginRefField = "spec.pluginRef"

// Binding attaches a plugin to the requests that have all of its targets. It never combines with
// other attachments.
type Binding struct {
	Source *store.Entry
	Plugin store.Ref
	// An absent target is the zero Ref.
	Route, Service, Consumer, Group store.Ref
	// Global is set for a binding that has no targets and may run on every request.
	Global bool
	// Elsewhere says that another Kong may serve its route or Service, so it is no fault if this one does not.
	Elsewhere bool
	// Problem, which has been reported, is why it cannot take effect.
	Problem *findings.Finding
}

// OfAnyKind is the target of a binding that has a Problem and tells no more than a name.
func OfAnyKind(namespace, name string) store.Ref { return store.Ref{Namespace: namespace, Name: name} }

// ConsumerRefField is where a credential object names its consumer.
const ConsumerRefField = "spec.consumerRef"

// ConfigStoreKey is the setting of a vault that names its Konnect config store.
const ConfigStoreKey = "config_store_id"
