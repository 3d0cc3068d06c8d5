package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/test/kongfake"
)

// ownGatewayClass is the setting that keeps the controller off other tests' GatewayClasses.
const ownGatewayClass = "--gateway-api-controller-name=example.com/$class"

const gatewayClass = `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: $class}
spec: {controllerName: example.com/$class}`

func openGateway(name string) string {
	return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: %[1]s, namespace: $platform}
spec:
  gatewayClassName: $class
  listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]`, name)
}

// httpRoute routes the path /name to the Service orders in a namespace.
func httpRoute(name, plugins, backendNamespace string, gateways ...string) string {
	parents := lo.Map(gateways, func(name string, _ int) string { return "{namespace: $platform, name: " + name + "}" })
	return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %[1]s, namespace: $shop, annotations: {konghq.com/plugins: %q}}
spec:
  parentRefs: [%s]
  rules: [{matches: [{path: {value: /%[1]s}}], backendRefs: [{namespace: %[4]s, name: orders, port: 80}]}]`,
		name, plugins, strings.Join(parents, ", "), backendNamespace)
}

func (w *world) gateway(t require.TestingT, name string) (gateway gatewayv1.Gateway) {
	require.NoError(t, w.cluster.Client.Get(context.Background(), w.key("$platform", name), &gateway))
	return gateway
}

func (w *world) ordersRoute(t require.TestingT) (route gatewayv1.HTTPRoute) {
	require.NoError(t, w.cluster.Client.Get(context.Background(), w.key("$shop", "orders"), &route))
	return route
}

// reasons lists those of the conditions that are up to date.
func reasons(conditions []metav1.Condition, generation int64) string {
	return strings.Join(lo.FilterMap(conditions, func(c metav1.Condition, _ int) (string, bool) { return c.Reason, c.ObservedGeneration == generation }), " ")
}

// awaitParents waits for the route's entries, each as "gateway: Reason Reason".
func (w *world) awaitParents(want ...string) (route gatewayv1.HTTPRoute) {
	w.t.Helper()
	Eventually(w.t, func(t *assert.CollectT) {
		route = w.ordersRoute(t)
		assert.ElementsMatch(t, want, lo.Map(route.Status.Parents, func(p gatewayv1.RouteParentStatus, _ int) string {
			return string(p.ParentRef.Name) + ": " + reasons(p.Conditions, route.Generation)
		}))
	})
	return route
}

func TestAGatewayIsProgrammedOnlyOnceKongHasItsConfiguration(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(gatewayClass, openGateway("edge"))
	awaitReasons := func(want string) (gateway gatewayv1.Gateway) {
		Eventually(t, func(t *assert.CollectT) {
			gateway = w.gateway(t, "edge")
			assert.Equal(t, want, reasons(gateway.Status.Conditions, gateway.Generation))
		})
		return gateway
	}
	kong := kongfake.Start(t, kongfake.Options{})
	kong.Intercept(func(response http.ResponseWriter, request *http.Request) bool {
		if request.Method == http.MethodPost {
			response.WriteHeader(http.StatusServiceUnavailable)
		}
		return request.Method == http.MethodPost
	})
	w.start(ownGatewayClass, "--kong-admin-url="+kong.URL, "--publish-status-address=192.0.2.1,gateway.example")
	awaitReasons("Accepted Pending")

	kong.Intercept(nil)
	assert.Equal(t, []gatewayv1.GatewayStatusAddress{
		{Type: new(gatewayv1.IPAddressType), Value: "192.0.2.1"}, {Type: new(gatewayv1.HostnameAddressType), Value: "gateway.example"},
	}, awaitReasons("Accepted Programmed").Status.Addresses)
}

func TestOtherControllersEntriesOnARouteSurvive(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(gatewayClass, openGateway("edge"), service("orders", ""), httpRoute("orders", "", "$shop", "theirs", "edge"))
	longAgo := metav1.Unix(1e9, 0)
	route := w.ordersRoute(t)
	entry := func(parent int, controller string, types ...string) gatewayv1.RouteParentStatus {
		return gatewayv1.RouteParentStatus{
			ParentRef: route.Spec.ParentRefs[parent], ControllerName: gatewayv1.GatewayController(w.expand(controller)),
			Conditions: lo.Map(types, func(kind string, _ int) metav1.Condition {
				return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: "Earlier", LastTransitionTime: longAgo}
			}),
		}
	}
	foreign := entry(0, "example.com/other", "Accepted")
	route.Status.Parents = []gatewayv1.RouteParentStatus{entry(1, "example.com/$class", "Accepted", "PartiallyInvalid", "example.com/Audited"), foreign}
	require.NoError(t, w.cluster.Client.Status().Update(t.Context(), &route))

	w.startWithFake(ownGatewayClass)
	parents := w.awaitParents("edge: Accepted ResolvedRefs", "theirs: ").Status.Parents
	assert.Equal(t, foreign, parents[1])
	assert.Equal(t, []string{"Accepted", "example.com/Audited", "ResolvedRefs"},
		lo.Map(parents[0].Conditions, func(c metav1.Condition, _ int) string { return c.Type }))
	assert.Equal(t, longAgo, meta.FindStatusCondition(parents[0].Conditions, "Accepted").LastTransitionTime)

	w.apply(httpRoute("orders", "", "$shop", "theirs"))
	assert.Equal(t, foreign, w.awaitParents("theirs: ").Status.Parents[0])
}

func TestControllersOfOneGatewayEachShareARoute(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(gatewayClass, openGateway("inner"), openGateway("outer"), service("orders", ""), httpRoute("orders", "", "$shop", "inner", "outer"))
	inner, _ := w.startWithFake(ownGatewayClass, "--gateway-to-reconcile=$platform/inner")
	w.awaitParents("inner: Accepted ResolvedRefs")
	inner.Stop(t)
	w.startWithFake(ownGatewayClass, "--gateway-to-reconcile=$platform/outer")
	w.awaitParents("inner: Accepted ResolvedRefs", "outer: Accepted ResolvedRefs")

	w.delete(openGateway("outer"))
	w.awaitParents("inner: Accepted ResolvedRefs")
}

func TestDeniedReferencesShowOnTheRouteAndClear(t *testing.T) {
	needsRole(t, "base", "chart")
	backend := strings.Replace(service("orders", ""), "$shop", "$partners", 1)
	pluginGrant := grant("$shop", gatewayv1.GroupName, "HTTPRoute")
	backendGrant := strings.NewReplacer("$platform", "$partners", "configuration.konghq.com, kind: KongPlugin", `"", kind: Service`).Replace(pluginGrant)
	w := newWorld(t)
	w.apply(gatewayClass, openGateway("edge"), backend, backendGrant, plugin("$platform", "auth", "key-auth", "{}"), pluginGrant,
		httpRoute("orders", "$platform:auth", "$partners", "edge"))
	_, kong := w.startWithFake(ownGatewayClass)
	w.awaitParents("edge: Accepted ResolvedRefs")

	for target, grant := range map[string]string{"$partners": backendGrant, "$platform": pluginGrant} {
		w.delete(grant)
		conditions := w.awaitParents("edge: Accepted RefNotPermitted").Status.Parents[0].Conditions
		assert.Contains(t, meta.FindStatusCondition(conditions, "ResolvedRefs").Message, w.expand(target))
		awaitConfig(t, kong, blocked)

		w.apply(grant)
		w.awaitParents("edge: Accepted ResolvedRefs")
		awaitConfig(t, kong, keyAuth, "!"+blocked)
	}
}

func TestABurstOfRoutesCostsFewWritesToTheGateway(t *testing.T) {
	needsRole(t, "base", "chart")
	const routes = 1000
	w := newWorld(t)
	w.apply(gatewayClass, openGateway("edge"), service("orders", ""))
	ctx, cancel := context.WithTimeout(t.Context(), 3*Patience)
	defer cancel()
	// With no version, the watch would wait for a cache that nothing advances, and time out.
	fromAnyVersion := &client.ListOptions{Namespace: w.expand("$platform"), Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	changes, err := w.cluster.Client.Watch(ctx, &gatewayv1.GatewayList{}, fromAnyVersion)
	require.NoError(t, err)
	defer changes.Stop()
	w.startWithFake(ownGatewayClass)
	w.createRoutes(routes)

	writes := 0
	for attached := int32(0); attached != routes; {
		change := <-changes.ResultChan()
		gateway, ok := change.Object.(*gatewayv1.Gateway)
		require.True(t, ok, "the watch ended at %d routes", attached)
		if len(gateway.Status.Listeners) > 0 {
			writes, attached = writes+1, gateway.Status.Listeners[0].AttachedRoutes
		}
	}
	t.Log("writes to the Gateway's status:", writes)
	assert.Less(t, writes, 100)
}

func (w *world) createRoutes(count int) {
	var creations errgroup.Group
	creations.SetLimit(4)
	for i := range count {
		route := &gatewayv1.HTTPRoute{}
		require.NoError(w.t, yaml.Unmarshal([]byte(w.expand(httpRoute(fmt.Sprint("r", i), "", "$shop", "edge"))), route))
		creations.Go(func() error { return w.cluster.Client.Create(w.t.Context(), route) })
	}
	require.NoError(w.t, creations.Wait())
}
