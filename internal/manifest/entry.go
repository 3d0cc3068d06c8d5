package manifest

import (
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kongrant/kongrant/internal/store"
)

// entry decodes one object. It returns nil for one that no translation can read.
func (d *decoder) entry(node *yaml.Node, gvk schema.GroupVersionKind, namespace string) (*store.Entry, error) {
	kind, concerns := store.Resolve(gvk)
	if !concerns {
		return nil, nil
	}
	var misaddressed *store.Defect
	if kind == nil {
		if meant := store.Meant(gvk); meant == store.KongClusterPlugins.Kind || meant == store.KongPluginBindings.Kind {
			// These protect routes that do not name them, and that would not miss them.
			kind, misaddressed = meant, store.UnknownKind(gvk)
		}
	}
	if kind == nil {
		object := &metav1.PartialObjectMetadata{}
		d.decode(node, object) // That the kind is not supported is all there is to say.
		object.SetGroupVersionKind(gvk)
		object.Namespace = cmp.Or(object.Namespace, namespace)
		return store.Unsupported(object), nil
	}
	object := kind.New()
	defect := cmp.Or(misaddressed, d.decode(node, object))
	if object.GetName() == "" {
		if object.GetGenerateName() != "" && !kind.Matters(object) {
			return nil, nil // Nothing can refer to a name that is yet to be made up.
		}
		if defect != nil {
			return nil, fmt.Errorf("the %s has no metadata.name; %s", kind.Kind, defect.Message)
		}
		return nil, fmt.Errorf("the %s has no metadata.name", kind.Kind)
	}
	applyDefaults(kind, object, namespace)
	if kind.IsGrant() {
		defect = cmp.Or(defect, blankGrantName(node))
	}
	return kind.Entry(object, cmp.Or(defect, invalidName(object))), nil
}

// applyDefaults makes the API server's changes that a translation would notice.
func applyDefaults(kind *store.Kind, object store.Object, namespace string) {
	object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	if kind.Namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	} else {
		object.SetNamespace("")
	}
	if secret, ok := object.(*corev1.Secret); ok {
		if secret.Data == nil {
			secret.Data = make(map[string][]byte, len(secret.StringData))
		}
		for key, value := range secret.StringData {
			secret.Data[key] = []byte(value)
		}
		secret.StringData, secret.Type = nil, cmp.Or(secret.Type, corev1.SecretTypeOpaque)
	}
}

// invalidName refuses what the API server would, since names end up in Kong's names and tags.
func invalidName(object store.Object) *store.Defect {
	if validation.IsDNS1123Subdomain(object.GetName()) != nil {
		return &store.Defect{Field: "metadata.name", Message: "metadata.name must be " + nameRule}
	}
	if namespace := object.GetNamespace(); namespace != "" && validation.IsDNS1123Label(namespace) != nil {
		return &store.Defect{Field: "metadata.namespace", Message: "metadata.namespace must be " + namespaceRule}
	}
	return nil
}

const (
	nameRule      = `at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end`
	namespaceRule = `at most 63 lower-case letters, digits and "-", with a letter or digit at each end`
)

// blankGrantName finds a name that a template left unset. Read as absent, it would open the grant
// to every object of the kind.
func blankGrantName(grant *yaml.Node) *store.Defect {
	spec := named(members(nil, grant), "spec")
	if spec.value == nil {
		return nil
	}
	for i, to := range named(members(nil, spec.value), "to").items() {
		if name := named(members(nil, to), "name"); name.value != nil && name.text() == "" {
			field := fmt.Sprintf("spec.to[%d].name", i)
			return &store.Defect{Field: field, Message: field + " is empty: give a name, or remove the field to allow every object of the kind"}
		}
	}
	return nil
}
