package order

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"

	kongv1alpha1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1alpha1"
	kongv1beta1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1beta1"
	incubator "github.com/kong/kubernetes-configuration/v2/api/incubator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	apisv1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	konnectv1alpha1 "github.com/kongrant/kongrant/pkg/apis/konnect/v1alpha1"
)

var (
	httpRouteKinds   = []*store.Kind{store.Ingresses.Kind, store.HTTPRoutes.Kind, store.GRPCRoutes.Kind, store.KongRoutes.Kind}
	streamRouteKinds = []*store.Kind{store.TCPRoutes.Kind, store.TLSRoutes.Kind, store.UDPRoutes.Kind, store.TCPIngresses.Kind, store.UDPIngresses.Kind}
	routeKinds       = slices.Concat(httpRouteKinds, streamRouteKinds)
	serviceKinds     = []*store.Kind{store.Services.Kind, store.KongServices.Kind, store.KongServiceFacades.Kind}
	parentKinds      = []*store.Kind{store.Gateways.Kind, store.ListenerSets.Kind}
	grantKinds       = []*store.Kind{store.ReferenceGrants.Kind, store.KongReferenceGrants.Kind}
)

// reference is one object's mention of another. It is read from the object alone, before any translation,
// and so may be one that a translation would not follow. A Secret that no reference names is never fetched.
type reference struct {
	target Selection
	// attaches says that the object acts on its target, as a binding does, and does not use it.
	attaches  bool
	auxiliary bool
	// gatewayAPI says that only a ReferenceGrant can permit it.
	gatewayAPI bool
}

// classOf returns the ingress class that an object names, and whether its kind has a class at all.
func classOf(entry *store.Entry) (class string, classed bool) {
	class = annotations.IngressClass(entry.Annotations())
	switch object := entry.Object.(type) {
	case *networkingv1.Ingress:
		return cmp.Or(class, ptr.Deref(object.Spec.IngressClassName, "")), true
	case *apisv1.KongConsumer:
		return class, !object.Spec.ControlPlaneRef.IsKonnect()
	}
	return class, entry.Type == store.KongClusterPlugins.Kind || entry.Type == store.KongServiceFacades.Kind || entry.Type.IsIngress()
}

func (o Options) isAnotherControllers(entry *store.Entry) bool {
	class, classed := classOf(entry)
	return classed && class != "" && class != o.IngressClass
}

func (o Options) roleOf(entry *store.Entry) (roles role) {
	if o.isAnotherControllers(entry) {
		return 0
	}
	if plugin := pluginOf(entry); plugin.pluginType == "acl" && (len(plugin.secrets) > 0 || bytes.Contains(plugin.config, []byte(`"deny"`))) {
		roles = denyList
	}
	switch kind := entry.Type; {
	case slices.Contains(routeKinds, kind):
		return route
	case kind == store.KongConsumers.Kind:
		return caller
	case kind == store.KongClusterPlugins.Kind && annotations.IsGlobal(entry.Object.GetLabels()), kind == store.ControlPlanes.Kind:
		return roles | gatewayWide
	case kind == store.KongPluginBindings.Kind && slices.Contains(o.GlobalBindingNamespaces, entry.Namespace):
		if store.KongPluginBindings.Item(entry).Value.Spec.Scope == v1alpha1.GlobalInControlPlane {
			return gatewayWide
		}
	}
	return roles
}

// plugin is what the two kinds of plugin have in common.
type plugin struct {
	pluginType string
	config     []byte
	secrets    []common.Ref
}

// pluginOf returns the zero value for nil, and for any other kind.
func pluginOf(entry *store.Entry) (p plugin) {
	if entry == nil {
		return p
	}
	switch object := entry.Object.(type) {
	case *apisv1.KongPlugin:
		p = plugin{pluginType: object.PluginName, config: object.Config.Raw}
		if object.ConfigFrom != nil {
			p.secrets = append(p.secrets, common.Ref{Name: object.ConfigFrom.SecretValue.Secret})
		}
		for _, patch := range object.ConfigPatches {
			p.secrets = append(p.secrets, common.Ref{Name: patch.ValueFrom.SecretValue.Secret})
		}
	case *apisv1.KongClusterPlugin:
		p = plugin{pluginType: object.PluginName, config: object.Config.Raw}
		if from := object.ConfigFrom; from != nil {
			p.secrets = append(p.secrets, common.Ref{Namespace: from.SecretValue.Namespace, Name: from.SecretValue.Secret})
		}
		for _, patch := range object.ConfigPatches {
			p.secrets = append(p.secrets, common.Ref{Namespace: patch.ValueFrom.SecretValue.Namespace, Name: patch.ValueFrom.SecretValue.Secret})
		}
	}
	return p
}

// references collects those of one object.
type references struct {
	namespace string
	list      []reference
}

// add takes a target in the object's own namespace, unless the target names another.
func (r *references) add(kind *store.Kind, target common.Ref, ref reference) {
	if kind == nil || target.Name == "" {
		return
	}
	ref.target = Selection{Kind: kind, Name: target.Name}
	if kind.Namespaced {
		if ref.target.Namespace = cmp.Or(target.Namespace, r.namespace); ref.target.Namespace == "" {
			return
		}
	}
	r.list = append(r.list, ref)
}

func (r *references) use(kind *store.Kind, names ...string) {
	for _, name := range names {
		r.add(kind, common.Ref{Name: name}, reference{})
	}
}

func (r *references) useAuxiliary(kind *store.Kind, targets ...*common.Ref) {
	for _, target := range targets {
		r.add(kind, ptr.Deref(target, common.Ref{}), reference{auxiliary: true})
	}
}

func (r *references) attachTo(name string, kinds ...*store.Kind) {
	for _, kind := range kinds {
		r.add(kind, common.Ref{Name: name}, reference{attaches: true})
	}
}

func (r *references) usePlugin(ref common.Ref) {
	r.add(store.KongPlugins.Kind, ref, reference{})
	if ref.Namespace == "" {
		r.use(store.KongClusterPlugins.Kind, ref.Name)
	}
}

func (o Options) referencesOf(entry *store.Entry) []reference {
	if entry == nil || FetchedOnDemand(entry.Type) || o.isAnotherControllers(entry) {
		return nil
	}
	r := &references{namespace: entry.Namespace}
	if class, classed := classOf(entry); classed && class == "" {
		r.use(store.IngressClasses.Kind, o.IngressClass)
	}
	for _, ref := range pluginList(entry) {
		if ref.Malformed == nil {
			r.usePlugin(common.Ref{Namespace: ref.Namespace, Name: ref.Name})
		}
	}
	for _, secret := range pluginOf(entry).secrets {
		r.add(store.Secrets.Kind, secret, reference{})
	}
	switch {
	case slices.Contains(grantKinds, entry.Type):
		for _, from := range grantOf(entry).From {
			r.list = append(r.list, reference{target: grantsTo(from.Namespace, entry.Namespace), attaches: true})
		}
	case entry.Type.Group == gatewayv1.GroupName:
		r.addGatewayAPI(entry)
	case entry.Type.Operator:
		r.addOperator(entry.Object)
	default:
		r.addIngressController(entry.Object)
	}
	return r.list
}

func pluginList(entry *store.Entry) []annotations.PluginRef {
	return annotations.Plugins(entry.Annotations(), entry.Object.GetLabels())
}

func (r *references) addIngressController(object store.Object) {
	switch object := object.(type) {
	case *networkingv1.Ingress:
		r.addIngress(object.Spec)
	case *corev1.Service:
		r.addServiceSettings(annotations.ParseService(object.Annotations))
	case *incubator.KongServiceFacade:
		r.use(store.Services.Kind, object.Spec.Backend.Name)
		r.addServiceSettings(annotations.ParseService(object.Annotations))
	case *kongv1beta1.TCPIngress:
		for _, rule := range object.Spec.Rules {
			r.use(store.Services.Kind, rule.Backend.ServiceName)
		}
		for _, tls := range object.Spec.TLS {
			r.useAuxiliary(store.Secrets.Kind, &common.Ref{Name: tls.SecretName})
		}
	case *kongv1beta1.UDPIngress:
		for _, rule := range object.Spec.Rules {
			r.use(store.Services.Kind, rule.Backend.ServiceName)
		}
	case *kongv1alpha1.KongCustomEntity:
		if parent := object.Spec.ParentRef; parent != nil {
			r.usePlugin(common.Ref{Namespace: ptr.Deref(parent.Namespace, ""), Name: parent.Name})
		}
	case *apisv1.KongConsumer:
		r.use(store.Secrets.Kind, object.Credentials...)
		for _, group := range object.ConsumerGroups {
			ref := common.Ref{Name: group}
			if namespace, name, qualified := strings.Cut(group, "/"); qualified {
				ref = common.Ref{Namespace: namespace, Name: name}
			}
			r.add(store.KongConsumerGroups.Kind, ref, reference{})
		}
	}
}

func (r *references) addServiceSettings(settings annotations.Service) {
	r.useAuxiliary(store.Secrets.Kind, &common.Ref{Name: settings.ClientCert})
	r.useAuxiliary(store.KongUpstreamPolicies.Kind, &common.Ref{Name: settings.UpstreamPolicy})
	r.useAuxiliary(store.KongIngresses.Kind, &common.Ref{Name: settings.KongIngress})
	r.use(store.Secrets.Kind, settings.CASecrets...)
	r.use(store.ConfigMaps.Kind, settings.CAConfigMaps...)
}

func (r *references) addIngress(spec networkingv1.IngressSpec) {
	for _, backend := range kongstate.IngressBackends(spec) {
		if backend.Service != nil {
			r.use(store.Services.Kind, backend.Service.Name)
		} else if backend.Resource != nil {
			r.use(store.KongServiceFacades.Kind, backend.Resource.Name)
		}
	}
	for _, tls := range spec.TLS {
		r.useAuxiliary(store.Secrets.Kind, &common.Ref{Name: tls.SecretName})
	}
}

func (r *references) addGatewayAPI(entry *store.Entry) {
	if gateway, is := entry.Object.(*gatewayv1.Gateway); is {
		r.use(store.GatewayClasses.Kind, string(gateway.Spec.GatewayClassName))
	} else if slices.Contains(routeKinds, entry.Type) || entry.Type == store.ListenerSets.Kind {
		r.use(store.Namespaces.Kind, entry.Namespace) // Its parent may select its labels.
	}
	r.findGatewayAPI(reflect.ValueOf(entry.Object).Elem().FieldByName("Spec"))
}

// findGatewayAPI looks for Gateway API's types of reference, which its kinds nest in many places.
func (r *references) findGatewayAPI(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		r.findGatewayAPI(value.Elem())
	case reflect.Slice:
		for _, item := range value.Seq2() {
			r.findGatewayAPI(item)
		}
	case reflect.Struct:
		if !r.addGatewayAPIReference(value.Addr().Interface()) {
			for i := range value.NumField() {
				if value.Field(i).CanInterface() {
					r.findGatewayAPI(value.Field(i))
				}
			}
		}
	}
}

func (r *references) addGatewayAPIReference(field any) (isReference bool) {
	named := func(namespace *gatewayv1.Namespace, name gatewayv1.ObjectName) common.Ref {
		return common.Ref{Namespace: string(ptr.Deref(namespace, "")), Name: string(name)}
	}
	switch ref := field.(type) {
	case *gatewayv1.ParentReference:
		kind := store.Gateways.Kind
		if ptr.Deref(ref.Kind, "") == "ListenerSet" {
			kind = store.ListenerSets.Kind
		}
		r.add(kind, named(ref.Namespace, ref.Name), reference{})
	case *gatewayv1.ParentGatewayReference:
		r.add(store.Gateways.Kind, named(ref.Namespace, ref.Name), reference{})
	case *gatewayv1.BackendObjectReference:
		r.add(store.Services.Kind, named(ref.Namespace, ref.Name), reference{gatewayAPI: true})
	case *gatewayv1.SecretObjectReference:
		r.add(store.Secrets.Kind, named(ref.Namespace, ref.Name), reference{gatewayAPI: true, auxiliary: true})
	case *gatewayv1.ParametersReference:
		kind := store.KindNamed(schema.GroupKind{Group: string(ref.Group), Kind: string(ref.Kind)})
		if ref.Kind == "ConfigMap" {
			kind = store.ConfigMaps.Kind // Its group has two spellings.
		}
		if kind == store.ConfigMaps.Kind || kind == store.GatewayConfigurations.Kind {
			r.add(kind, named(ref.Namespace, gatewayv1.ObjectName(ref.Name)), reference{auxiliary: true})
		}
	case *gatewayv1.LocalPolicyTargetReference:
		r.attachTo(string(ref.Name), store.Services.Kind)
	case *gatewayv1.LocalObjectReference:
		if ref.Group == store.KongGroup {
			r.usePlugin(common.Ref{Name: string(ref.Name)})
		} else {
			r.use(store.KindNamed(schema.GroupKind{Kind: string(ref.Kind)}), string(ref.Name))
		}
	default:
		return false
	}
	return true
}

func (r *references) addOperator(object store.Object) {
	switch object := object.(type) {
	case *v1alpha1.KongRoute:
		if service := object.Spec.ServiceRef; service != nil && service.NamespacedRef != nil {
			r.add(store.KongServices.Kind, *service.NamespacedRef, reference{})
		}
	case *v1alpha1.KongService:
		r.useAuxiliary(store.KongCertificates.Kind, object.Spec.ClientCertificateRef)
		for _, authority := range object.Spec.CACertificateRefs {
			r.add(store.KongCACertificates.Kind, authority, reference{})
		}
	case *v1alpha1.KongCertificate:
		r.useAuxiliary(store.Secrets.Kind, object.Spec.SecretRef, object.Spec.SecretRefAlt)
	case *v1alpha1.KongCACertificate:
		r.useAuxiliary(store.Secrets.Kind, object.Spec.SecretRef)
	case *konnectv1alpha1.KonnectAPIAuthConfiguration:
		r.useAuxiliary(store.Secrets.Kind, object.Spec.SecretRef)
	case *v1alpha1.KongPluginBinding:
		r.usePlugin(object.Spec.PluginRef.Ref)
		// A target of the wrong kind is blocked all the same, so only its name counts.
		targets := ptr.Deref(object.Spec.Targets, v1alpha1.BindingTargets{})
		r.attachTo(ptr.Deref(targets.RouteRef, v1alpha1.TargetRef{}).Name, httpRouteKinds...)
		r.attachTo(ptr.Deref(targets.ServiceRef, v1alpha1.TargetRef{}).Name, serviceKinds...)
		r.attachTo(ptr.Deref(targets.ConsumerRef, common.LocalRef{}).Name, store.KongConsumers.Kind)
		r.attachTo(ptr.Deref(targets.ConsumerGroupRef, common.LocalRef{}).Name, store.KongConsumerGroups.Kind)
	case v1alpha1.CredentialObject:
		r.attachTo(object.Credential().Consumer, store.KongConsumers.Kind)
	}
}
