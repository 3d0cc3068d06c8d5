package fleet

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"

	apisv1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1"
)

const (
	pluginsKey = "konghq.com/plugins"
	class      = "kong"
)

func named[T store.Object](object T, kind schema.GroupVersionKind, namespace, name string) T {
	object.GetObjectKind().SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func gatewayKind(kind string) schema.GroupVersionKind {
	return schema.GroupVersion(gatewayv1.GroupVersion).WithKind(kind)
}

func appName(app int) string { return fmt.Sprintf("svc-%d", app) }

func namespace(name string) store.Object {
	return named(&corev1.Namespace{}, corev1.SchemeGroupVersion.WithKind("Namespace"), "", name)
}

func plugin(namespace, name, pluginType, config string) *apisv1.KongPlugin {
	return named(&apisv1.KongPlugin{PluginName: pluginType, Config: apiextensionsv1.JSON{Raw: []byte(config)}},
		store.KongPlugins.GroupVersionKind, namespace, name)
}

// Limit returns a tenant's rate limit.
func Limit(tenant, perMinute int) store.Object {
	return plugin(Tenant(tenant), "limit", "rate-limiting", fmt.Sprintf(`{"minute":%d,"policy":"local"}`, perMinute))
}

func (f Fleet) commonPlugins(namespace string) []store.Object {
	auth := plugin(namespace, "auth", "key-auth", `{"key_names":["apikey"]}`)
	if f.Shape == Consumers {
		auth = plugin(namespace, "auth", "jwt", `{"key_claim_name":"iss"}`)
	}
	return []store.Object{auth, plugin(namespace, "cors", "cors", `{"origins":["https://app.test"]}`)}
}

func grant(namespace, group, kind string, tenant int) store.Object {
	return named(&gatewayv1.ReferenceGrant{Spec: gatewayv1.ReferenceGrantSpec{
		From: []gatewayv1.ReferenceGrantFrom{{Group: gatewayv1.Group(group), Kind: gatewayv1.Kind(kind), Namespace: gatewayv1.Namespace(Tenant(tenant))}},
		To:   []gatewayv1.ReferenceGrantTo{{Group: store.KongGroup, Kind: "KongPlugin"}},
	}}, gatewayKind("ReferenceGrant"), namespace, "from-"+Tenant(tenant))
}

// ServiceGrant returns the grant by which a tenant's Services use the platform's plugins.
func ServiceGrant(tenant int) store.Object { return grant(Platform, "", "Service", tenant) }

func (f Fleet) service(tenant, app int) store.Object {
	plugins := Platform + ":auth," + Platform + ":cors"
	if f.Shape == Local {
		plugins = "auth,cors"
	}
	if app == 0 {
		plugins += ",limit"
	}
	return named(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{pluginsKey: plugins}},
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone,
			Ports:     []corev1.ServicePort{{Name: "http", Port: 80, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromInt32(8080)}},
		},
	}, store.Services.GroupVersionKind, Tenant(tenant), appName(app))
}

// Endpoints returns an app's EndpointSlice. Its addresses are in the range that is reserved for
// benchmarks; they are configuration, and nothing dials them.
func Endpoints(tenant, app int, port int32) store.Object {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Labels: map[string]string{discoveryv1.LabelServiceName: appName(app)}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("http"), Port: &port, Protocol: new(corev1.ProtocolTCP)}},
	}
	for pod := range 3 {
		host := (tenant*10+app)*3 + pod
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses:  []string{fmt.Sprintf("198.%d.%d.%d", 18+host>>16&1, host>>8&255, host&255)},
			Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
		})
	}
	return named(slice, store.EndpointSlices.GroupVersionKind, Tenant(tenant), appName(app))
}

// Route returns an Ingress or HTTPRoute that sends /name on the tenant's host to one of its apps.
func (f Fleet) Route(tenant, app int, name string) store.Object {
	host, path := Tenant(tenant)+".test", "/"+name
	if f.Shape == HTTPRoutes {
		backend := gatewayv1.BackendObjectReference{Name: gatewayv1.ObjectName(appName(app)), Port: new(gatewayv1.PortNumber(80))}
		return named(&gatewayv1.HTTPRoute{Spec: gatewayv1.HTTPRouteSpec{
			CommonRouteSpec: gatewayv1.CommonRouteSpec{ParentRefs: []gatewayv1.ParentReference{{Name: class, Namespace: new(gatewayv1.Namespace(Platform))}}},
			Hostnames:       []gatewayv1.Hostname{gatewayv1.Hostname(host)},
			Rules: []gatewayv1.HTTPRouteRule{{
				Matches:     []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: &path}}},
				BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: gatewayv1.BackendRef{BackendObjectReference: backend}}},
			}},
		}}, gatewayKind("HTTPRoute"), Tenant(tenant), name)
	}
	backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: appName(app), Port: networkingv1.ServiceBackendPort{Number: 80}}}
	return named(&networkingv1.Ingress{Spec: networkingv1.IngressSpec{
		IngressClassName: new(class),
		Rules: []networkingv1.IngressRule{{Host: host, IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{
			Paths: []networkingv1.HTTPIngressPath{{Path: path, PathType: new(networkingv1.PathTypePrefix), Backend: backend}},
		}}}},
	}}, store.Ingresses.GroupVersionKind, Tenant(tenant), name)
}

func gatewayClass() store.Object {
	return named(&gatewayv1.GatewayClass{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"konghq.com/gatewayclass-unmanaged": "true"}},
		Spec:       gatewayv1.GatewayClassSpec{ControllerName: "konghq.com/kic-gateway-controller"},
	}, gatewayKind("GatewayClass"), "", class)
}

func gateway() store.Object {
	return named(&gatewayv1.Gateway{Spec: gatewayv1.GatewaySpec{GatewayClassName: class, Listeners: []gatewayv1.Listener{{
		Name: "http", Port: 80, Protocol: gatewayv1.HTTPProtocolType,
		AllowedRoutes: &gatewayv1.AllowedRoutes{Namespaces: &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}},
	}}}}, gatewayKind("Gateway"), Platform, class)
}

func (f Fleet) consumer(tenant, index int, plugins string, random *rand.Rand) []store.Object {
	name := fmt.Sprintf("user-%d", index)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"konghq.com/credential": "key-auth"}},
		Data:       map[string][]byte{"key": fmt.Appendf(nil, "key-%016x", random.Uint64())},
	}
	consumer := &apisv1.KongConsumer{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"kubernetes.io/ingress.class": class, pluginsKey: plugins}},
		Username:   Tenant(tenant) + "-" + name, Credentials: []string{name},
	}
	if f.Shape == Consumers {
		secret.Labels["konghq.com/credential"] = "jwt"
		secret.Data["algorithm"], secret.Data["secret"] = []byte("HS256"), fmt.Appendf(nil, "%016x%016x", random.Uint64(), random.Uint64())
		delete(consumer.Annotations, pluginsKey)
	}
	return []store.Object{
		named(secret, store.Secrets.GroupVersionKind, Tenant(tenant), name),
		named(consumer, store.KongConsumers.GroupVersionKind, Tenant(tenant), name),
	}
}
