package cluster

import (
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/store"
)

// Scope says which part of a cluster is mirrored.
type Scope struct {
	// Namespaces is empty for all.
	Namespaces []string
	// OptionalNamespace is one of Namespaces that may be left out if the role cannot read it.
	OptionalNamespace string
	// Without names the kinds that count as empty.
	Without []string
	// Operator adds Kong Operator's kinds.
	Operator bool
	// Labels holds a label selector for some kinds.
	Labels map[*store.Kind]string
	Order  order.Options
}

// unsupportedKinds are Kong Ingress Controller's kinds that are watched only to tell their owners
// that they have no effect.
var unsupportedKinds = []*store.Kind{
	unsupportedKind(store.KongGroup, "v1", "KongIngress", true),
	unsupportedKind(store.KongGroup, "v1beta1", "TCPIngress", true),
	unsupportedKind(store.KongGroup, "v1beta1", "UDPIngress", true),
	unsupportedKind(store.KongGroup, "v1alpha1", "KongCustomEntity", true),
	unsupportedKind(store.KongGroup, "v1alpha1", "KongLicense", false),
	unsupportedKind("incubator.ingress-controller.konghq.com", "v1alpha1", "KongServiceFacade", true),
}

func unsupportedKind(group, version, name string, namespaced bool) *store.Kind {
	gvk := schema.GroupVersionKind{Group: group, Version: version, Kind: name}
	return &store.Kind{GroupVersionKind: gvk, Versions: []string{version}, Namespaced: namespaced}
}

func isUnsupported(kind *store.Kind) bool { return kind.New == nil }

// asUnsupported gives an entry of such a kind the Defect that tells its owner.
func asUnsupported(entry *store.Entry) *store.Entry {
	return store.Unsupported(entry.Object.(*metav1.PartialObjectMetadata)) //nolint:forcetypeassert // Such kinds are metadataOnly.
}

func (s Scope) queries() (queries []Query) {
	for _, kind := range slices.Concat(store.Kinds(), unsupportedKinds) {
		if slices.Contains(s.Without, kind.Kind) || kind.Operator && !s.Operator {
			continue
		}
		namespaces := []string{metav1.NamespaceAll}
		if kind.Namespaced && len(s.Namespaces) > 0 {
			namespaces = lo.Uniq(s.Namespaces)
		}
		for _, namespace := range namespaces {
			metadataOnly := order.FetchedOnDemand(kind) || isUnsupported(kind)
			queries = append(queries, Query{Kind: kind, Namespace: namespace, Labels: s.Labels[kind], metadataOnly: metadataOnly})
		}
	}
	return queries
}

// Without these kinds, routes would go missing or lose a setting. Kong's chart lets its controller list them.
var (
	essential = []*store.Kind{
		store.Services.Kind, store.Secrets.Kind, store.EndpointSlices.Kind, store.Ingresses.Kind, store.IngressClasses.Kind,
		store.KongPlugins.Kind, store.KongClusterPlugins.Kind, store.KongConsumers.Kind, store.KongConsumerGroups.Kind, store.KongVaults.Kind,
	}
	// A listener could admit the wrong namespace, or a backend be reached in clear text.
	essentialToGateways = []*store.Kind{store.HTTPRoutes.Kind, store.Namespaces.Kind, store.BackendTLSPolicies.Kind, store.ReferenceGrants.Kind}
)

// needs reports whether nothing may be pushed while the role cannot list a kind. Any other kind
// then counts as empty: a missing grant permits nothing, and a missing ConfigMap blocks its routes.
func (s Scope) needs(kind *store.Kind, hasGateways bool) bool {
	switch {
	case hasGateways && slices.Contains(essentialToGateways, kind), s.Order.SkipsUnresolved && kind == store.ReferenceGrants.Kind:
		return true
	case !kind.Namespaced && len(s.Namespaces) > 0:
		// Roles cannot give a right to these, and a controller for some namespaces may have no more.
		return false
	}
	// Without its bindings, for one, a route would be served unprotected.
	return kind.Operator || slices.Contains(essential, kind)
}
