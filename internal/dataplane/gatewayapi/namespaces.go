package gatewayapi

import (
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// namespaceFilter says from which namespaces routes may attach to a listener, or ListenerSets to a Gateway.
type namespaceFilter struct {
	selector labels.Selector
	byLabel  bool
	verdicts map[string]bool
}

// newNamespaceFilter returns, beside an error, a filter that allows nothing.
func newNamespaceFilter(from gatewayv1.FromNamespaces, selector *metav1.LabelSelector, own string) (namespaceFilter, error) {
	filter := namespaceFilter{selector: labels.Nothing(), byLabel: from == gatewayv1.NamespacesFromSelector, verdicts: map[string]bool{}}
	switch from {
	case gatewayv1.NamespacesFromAll:
		filter.selector = labels.Everything()
	case gatewayv1.NamespacesFromSame:
		filter.selector = labels.SelectorFromValidatedSet(labels.Set{corev1.LabelMetadataName: own})
	case gatewayv1.NamespacesFromSelector:
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			return filter, errors.New("its namespace selector is not valid")
		}
		filter.selector = parsed
	default:
		return filter, fmt.Errorf("%q is not All, Same or Selector", from)
	}
	return filter, nil
}

// allows reports whether an object may attach. The kind and name are those of what has the filter.
func (f namespaceFilter) allows(in *stage.Input, object *store.Entry, kind, name string) bool {
	verdict, known := f.verdicts[object.Namespace]
	if known {
		return verdict
	}
	set := labels.Set{}
	if namespace := store.Namespaces.GetLocal(in.Snapshot, object, object.Namespace); namespace.Entry != nil {
		maps.Copy(set, namespace.Value.Labels)
	} else if f.byLabel && in.Unread(store.Namespaces.Ref("", object.Namespace)) {
		in.Report(object, findings.Warningf(findings.Unknown, "you may not list Namespaces, so %s %s counts as allowing this one", kind, name))
		return true
	}
	// The API server sets this label, whatever the manifest says.
	set[corev1.LabelMetadataName] = object.Namespace
	f.verdicts[object.Namespace] = f.selector.Matches(set)
	return f.verdicts[object.Namespace]
}
