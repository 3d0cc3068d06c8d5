package operator

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	apisv1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1beta1"
)

// An object's home is the gateway that it is meant for: a control plane, or one of these.
var (
	selfManaged = store.Ref{}
	otherClass  = store.Ref{Kind: "other class"}
	// unknown is the home of an object whose parent is missing or denied.
	unknown = store.Ref{Kind: "unknown"}
)

var (
	// memberKinds are the ingress controller's kinds that can also belong to a control plane.
	memberKinds = []*store.Kind{store.KongConsumers.Kind, store.KongConsumerGroups.Kind, store.KongVaults.Kind}
	entityKinds = lo.Filter(store.Kinds(), func(k *store.Kind, _ int) bool { return k.Operator && k.Group == store.KongGroup })
)

// sort gives each object to its gateway, and returns the gateways to translate.
func (t *Translation) sort() (gateways []*gateway) {
	byName := map[store.Ref]*gateway{}
	gatewayNamed := func(name store.Ref) *gateway {
		if byName[name] == nil {
			byName[name] = newGateway(t, name)
			gateways = append(gateways, byName[name])
		}
		return byName[name]
	}
	gatewayNamed(t.selected)
	for _, kind := range slices.Concat(memberKinds, entityKinds) {
		// The self-managed gateway's consumers and groups are translated with its Ingresses.
		konnectOnly := !kind.Operator && kind.Namespaced
		for _, object := range kind.Listed(t.root.Snapshot.Whole()) {
			if konnectOnly && !controlPlaneRef(object).IsKonnect() {
				continue
			}
			home := t.homeOf(object)
			if kind == store.KongPluginBindings.Kind {
				home = t.placeBinding(object, home)
			}
			if home == unknown {
				home = t.selected
			}
			if home == t.selected || t.selected == selfManaged && home != otherClass {
				g := gatewayNamed(home)
				g.objects[kind] = append(g.objects[kind], object)
			}
		}
	}
	return gateways
}

// homeOf records no reference and reports nothing. The object's gateway does that.
func (t *Translation) homeOf(object *store.Entry) store.Ref {
	if object == nil {
		return unknown
	}
	ref := controlPlaneRef(object)
	if ref.IsKonnect() {
		link := linkOf(object, lo.FromPtr(ref.KonnectNamespacedRef))
		return store.ControlPlanes.Ref(link.Namespace, link.Name)
	}
	switch value := object.Object.(type) {
	case *v1alpha1.KongRoute:
		if service := value.Spec.ServiceRef; ref == nil && service != nil {
			return t.homeOf(peek(t, store.KongServices, object, lo.FromPtr(service.NamespacedRef)))
		}
	case *v1alpha1.KongTarget:
		return t.homeOf(peek(t, store.KongUpstreams, object, value.Spec.UpstreamRef))
	case *v1alpha1.KongSNI:
		return t.homeOf(peek(t, store.KongCertificates, object, value.Spec.CertificateRef))
	case v1alpha1.CredentialObject:
		return t.homeOf(peek(t, store.KongConsumers, object, common.Ref{Name: value.Credential().Consumer}))
	}
	// Kong Operator's kinds need no class, but may have another's.
	if object.Type.Operator && annotations.IngressClass(object.Annotations()) == "" || t.root.Class.Has(object) {
		return selfManaged
	}
	return otherClass
}

// placeBinding sends a binding to its target's gateway, where it has a route to block if it fails.
func (t *Translation) placeBinding(object *store.Entry, own store.Ref) store.Ref {
	targets := lo.FromPtr(store.KongPluginBindings.Item(object).Value.Spec.Targets)
	target := cmp.Or(targets.RouteRef, targets.ServiceRef)
	home := selfManaged
	switch {
	case target == nil || own == otherClass || own == t.selected && own != selfManaged:
		return own
	case target.Kind == store.KongRoutes.Kind.Kind:
		home = t.homeOf(peek(t, store.KongRoutes, object, common.Ref{Name: target.Name}))
	case target.Kind == store.KongServices.Kind.Kind:
		home = t.homeOf(peek(t, store.KongServices, object, common.Ref{Name: target.Name}))
	}
	return lo.Ternary(home == unknown, own, home)
}

func peek[T store.Object](t *Translation, kind store.Typed[T], from *store.Entry, ref common.Ref) *store.Entry {
	target, _ := kind.Follow(t.root.Snapshot, linkOf(from, ref))
	return target.Entry
}

func linkOf(from *store.Entry, ref common.Ref) store.Link {
	return store.Link{From: from, Namespace: cmp.Or(ref.Namespace, from.Namespace), Name: ref.Name}
}

func controlPlaneRef(object *store.Entry) *common.ControlPlaneRef {
	switch value := object.Object.(type) {
	case *apisv1.KongConsumer:
		return value.Spec.ControlPlaneRef
	case *v1beta1.KongConsumerGroup:
		return value.Spec.ControlPlaneRef
	case *v1alpha1.KongVault:
		return value.Spec.ControlPlaneRef
	case *v1alpha1.KongService:
		return value.Spec.ControlPlaneRef
	case *v1alpha1.KongRoute:
		return value.Spec.ControlPlaneRef
	case *v1alpha1.KongUpstream:
		return value.Spec.ControlPlaneRef
	case *v1alpha1.KongCertificate:
		return value.Spec.ControlPlaneRef
	case *v1alpha1.KongCACertificate:
		return value.Spec.ControlPlaneRef
	case *v1alpha1.KongPluginBinding:
		return value.Spec.ControlPlaneRef
	}
	return nil
}
