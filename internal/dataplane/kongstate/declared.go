package kongstate

import (
	"github.com/kong/go-kong/kong"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// OperatorOptions say how Kong Operator's kinds are translated.
type OperatorOptions struct {
	// ControlPlane selects the entities of one KonnectGatewayControlPlane, and nothing else. The zero
	// value selects the objects that belong to none.
	ControlPlane types.NamespacedName
	// Konnect is set if the configuration goes to Konnect, not to a self-managed gateway.
	Konnect bool
	// GlobalBindingNamespaces may bind a plugin to every request of a self-managed gateway.
	GlobalBindingNamespaces []string
	// Ignore leaves all that belongs to Kong Operator alone, with no findings.
	Ignore bool
}

// declared holds the entities that objects spell out one by one, as Kong Operator's kinds do.
type declared struct {
	services     []*Service
	upstreams    []*DeclaredUpstream
	certificates []*Certificate
	bindings     []*Binding
	ids          map[*store.Entry]string
	// bound holds the routes and services that bindings name, as OfAnyKind gives them.
	bound map[store.Ref]bool
	// credentials holds each KongConsumer's credential objects.
	credentials map[*store.Entry][]*store.Entry
	// configStores holds the id of each KongVault's store.
	configStores map[*store.Entry]string
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// Fork starts the state of a Konnect control plane, which has the given consumers, groups and vaults
// and shares b's plugins. Join takes back what it found.
func (b *Builder) Fork(members []*store.Entry, options Options) *Builder {
	b.compilePlugins()
	fork := newBuilder(b.Snapshot.Only(members), options, b.Class)
	fork.plugins, fork.inControlPlane = b.plugins, true
	fork.owners, fork.memory.Ownership, fork.unfit = b.owners, b.owners, b.unfit
	if b.Options.Operator.ControlPlane.Name != "" {
		fork.usedPlugins = b.usedPlugins // It is the one that is emitted.
	}
	return fork
}

// Join adds the findings and references of a fork to b's own.
func (b *Builder) Join(fork *Result) {
	b.findings, b.references = append(b.findings, fork.Findings...), append(b.references, fork.References...)
}

// DeclareService adds a service whose host is its owner's choice, and so may name an upstream.
func (b *Builder) DeclareService(service *Service) {
	b.AddService(service)
	if b.Options.Rejected[service.Source.Ref].MakesRoom {
		b.abandoned = append(b.abandoned, service)
	}
	b.declared.services = append(b.declared.services, service)
}

// DeclareCertificate adds a certificate that is rendered whether or not anything uses it.
func (b *Builder) DeclareCertificate(source *store.Entry, entity kong.Certificate) *Certificate {
	entity.ID, entity.Tags = StableID(source.Kind, source.Namespace, source.Name), Tags(source)
	certificate := &Certificate{Certificate: entity, Source: source}
	b.declared.certificates = append(b.declared.certificates, certificate)
	return certificate
}

// DeclareCACertificate adds an authority and returns it, or the gateway's copy of it, or what is
// wrong with it.
func (b *Builder) DeclareCACertificate(ca *CACertificate) (*CACertificate, *findings.Finding) {
	if problem := ca.check(b.Options.Now); problem != nil {
		return nil, problem
	}
	return b.Trust(ca), nil
}

// DeclareCredential gives a KongConsumer the credential in a v1alpha1.CredentialObject.
func (b *Builder) DeclareCredential(consumer, object *store.Entry) {
	put(&b.declared.credentials, consumer, append(b.declared.credentials[consumer], object))
}

// DeclareConfigStore gives a KongVault the id of the store that it names. Without one it is left out.
func (b *Builder) DeclareConfigStore(vault *store.Entry, id string) {
	put(&b.declared.configStores, vault, id)
}
