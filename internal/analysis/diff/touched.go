package diff

import (
	"maps"
	"reflect"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kongrant/kongrant/internal/store"
)

// Touched returns the namespaces in which an object was added, removed or edited.
func Touched(before, after *store.Store) map[string]bool {
	touched := map[string]bool{}
	for old := range before.Entries() {
		if !old.IsUnsupported() && after.Get(old.Ref) == nil {
			touched[old.Namespace] = true
		}
	}
	for entry := range after.Entries() {
		if old := before.Get(entry.Ref); old != entry && !touched[entry.Namespace] && !entry.IsUnsupported() {
			touched[entry.Namespace] = old == nil || edited(old, entry)
		}
	}
	return touched
}

// edited passes over what the API server adds, so that a file which is applied again is no edit.
func edited(old, now *store.Entry) bool {
	own := func(entry *store.Entry) map[string]string {
		return lo.OmitByKeys(entry.Annotations(), []string{corev1.LastAppliedConfigAnnotation})
	}
	if !maps.Equal(own(old), own(now)) || !maps.Equal(old.Object.GetLabels(), now.Object.GetLabels()) {
		return true
	}
	if now.Type == store.Services.Kind {
		a, b := store.Services.Item(old).Value.Spec, store.Services.Item(now).Value.Spec
		return a.ExternalName != b.ExternalName || !lo.ElementsMatchBy(a.Ports, b.Ports, func(port corev1.ServicePort) corev1.ServicePort {
			return corev1.ServicePort{Name: port.Name, Port: port.Port}
		})
	}
	a, b := reflect.ValueOf(old.Object).Elem(), reflect.ValueOf(now.Object).Elem()
	return lo.SomeBy(lo.Range(a.NumField()), func(i int) bool {
		field := a.Type().Field(i)
		return !field.Anonymous && field.Name != "Status" && !equality.Semantic.DeepEqual(a.Field(i).Interface(), b.Field(i).Interface())
	})
}
