package entities

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	apisv1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1beta1"
)

// An object's target is the Kong that it is meant for: a control plane, or one of these.
var (
	// SelfManaged names the target that is no Konnect control plane.
	SelfManaged = store.Ref{}
	otherClass  = store.Ref{Kind: "other class"}
	// unknown is the target of an object whose parent is missing or denied.
	unknown = store.Ref{Kind: "unknown"}
)

var (
	// memberKinds are the ingress controller's kinds that can also belong to a control plane.
	memberKinds = []*store.Kind{store.KongConsumers.Kind, store.KongConsumerGroups.Kind, store.KongVaults.Kind}
	entityKinds = lo.Filter(store.Kinds(), func(k *store.Kind, _ int) bool { return k.Operator && k.Group == store.KongGroup })
)

// sort gives each object to its target.
func (p *Placement) sort() {
	targetNamed := func(name store.Ref) *target {
		return lazy.Get(p.targets, name, func() *target {
			if name != SelfManaged {
				p.ControlPlanes = append(p.ControlPlanes, name)
			}
			return newTarget(p, name)
		})
	}
	targetNamed(p.selected)
	for _, kind := range slices.Concat(memberKinds, entityKinds) {
		// The self-managed gateway's consumers and groups are translated with its Ingresses.
		konnectOnly := !kind.Operator && kind.Namespaced
		for _, object := range kind.Listed(p.root.Snapshot.Whole()) {
			if konnectOnly && !controlPlaneRef(object).IsKonnect() {
				continue
			}
			name := p.targetOf(object)
			if kind == store.KongPluginBindings.Kind {
				name = p.placeBinding(object, name)
			}
			if name == unknown {
				name = p.selected
			}
			if name == p.selected || p.selected == SelfManaged && name != otherClass && !p.root.Options.OwnGateway {
				t := targetNamed(name)
				t.objects[kind] = append(t.objects[kind], object)
			}
		}
	}
}

// targetOf records no reference and reports nothing. Translating the object's target does that.
func (p *Placement) targetOf(object *store.Entry) store.Ref {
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
			return p.targetOf(lookUp(p, store.KongServices, object, lo.FromPtr(service.NamespacedRef)))
		}
	case *v1alpha1.KongTarget:
		return p.targetOf(lookUp(p, store.KongUpstreams, object, value.Spec.UpstreamRef))
	case *v1alpha1.KongSNI:
		return p.targetOf(lookUp(p, store.KongCertificates, object, value.Spec.CertificateRef))
	case v1alpha1.CredentialObject:
		return p.targetOf(lookUp(p, store.KongConsumers, object, common.Ref{Name: value.Credential().Consumer}))
	}
	// Kong Operator's kinds need no class, but may have another's.
	if object.Type.Operator && annotations.IngressClass(object.Annotations()) == "" || p.root.Class.Has(object) {
		return SelfManaged
	}
	return otherClass
}

// placeBinding sends a binding to its target's gateway, where it has a route to block if it fails.
func (p *Placement) placeBinding(object *store.Entry, own store.Ref) store.Ref {
	targets := lo.FromPtr(store.KongPluginBindings.Item(object).Value.Spec.Targets)
	bound := cmp.Or(targets.RouteRef, targets.ServiceRef)
	name := SelfManaged
	switch {
	case bound == nil || own == otherClass || own == p.selected && own != SelfManaged:
		return own
	case bound.Kind == store.KongRoutes.Kind.Kind:
		name = p.targetOf(lookUp(p, store.KongRoutes, object, common.Ref{Name: bound.Name}))
	case bound.Kind == store.KongServices.Kind.Kind:
		name = p.targetOf(lookUp(p, store.KongServices, object, common.Ref{Name: bound.Name}))
	}
	if name == unknown {
		return own
	}
	return name
}

func lookUp[T store.Object](p *Placement, kind store.Typed[T], from *store.Entry, ref common.Ref) *store.Entry {
	target, _ := kind.Follow(p.root.Snapshot, linkOf(from, ref))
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
