package cluster

import (
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

func (s Scope) queries() (queries []Query) {
	for _, kind := range store.Kinds() {
		if slices.Contains(s.Without, kind.Kind) || kind.Operator && !s.Operator {
			continue
		}
		namespaces := []string{metav1.NamespaceAll}
		if kind.Namespaced && len(s.Namespaces) > 0 {
			namespaces = lo.Uniq(s.Namespaces)
		}
		for _, namespace := range namespaces {
			queries = append(queries, Query{Kind: kind, Namespace: namespace, Labels: s.Labels[kind], metadataOnly: order.FetchedOnDemand(kind)})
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
