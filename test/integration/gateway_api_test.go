package integration

import (
	"context"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

func (w *world) awaitClass(want string) {
	w.t.Helper()
	Eventually(w.t, func(t *assert.CollectT) {
		var class gatewayv1.GatewayClass
		require.NoError(t, w.cluster.Client.Get(context.Background(), w.key("", "$class"), &class))
		assert.Equal(t, want, reasons(class.Status.Conditions, class.Generation))
	})
}

func (w *world) awaitGateway(name, want string) (gateway gatewayv1.Gateway) {
	w.t.Helper()
	Eventually(w.t, func(t *assert.CollectT) {
		gateway = w.gateway(t, name)
		assert.Equal(t, want, reasons(gateway.Status.Conditions, gateway.Generation))
	})
	return gateway
}

func TestReleasesOfGatewayAPI(t *testing.T) {
	needsRole(t, "base", "chart")
	t.Parallel()
	w := worldIn(t, testenv.StartCluster(t, testenv.ClusterOptions{WithoutCRDs: []string{gatewayv1.GroupName}}))
	w.cluster.InstallOldestGatewayAPI(t)
	// The second listener has no kind of route that it could take.
	w.apply(gatewayClass, strings.Replace(openGateway("edge"), "}}}]", "}}}, {name: odd, port: 81, protocol: example.com/odd}]", 1),
		service("orders", ""), httpRoute("orders", "", "$shop", "edge"))
	running, _ := w.startWithFake(ownGatewayClass)
	w.awaitClass("Accepted SupportedVersion")
	assert.Len(t, w.awaitGateway("edge", "ListenersNotValid Programmed").Status.Listeners, 2)
	w.awaitParents("edge: Accepted ResolvedRefs")
	w.apply(httpRoute("orders", "", "$shop", "theirs"))
	w.awaitParents()
	assert.NotContains(t, running.Log(t), "Cannot write a status")

	for _, release := range []string{"v1.7.0", "v1.0.0"} {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "gatewayclasses." + gatewayv1.GroupName}}
		patch := `{"metadata": {"annotations": {"gateway.networking.k8s.io/bundle-version": "` + release + `"}}}`
		require.NoError(t, w.cluster.Client.Patch(t.Context(), crd, client.RawPatch(types.MergePatchType, []byte(patch))))
		refused := w.start(ownGatewayClass, "--kong-admin-url="+kongfake.Start(t, kongfake.Options{}).URL)
		assert.NotZero(t, refused.AwaitExit(t))
		assert.Contains(t, refused.Log(t), "Gateway API "+release+", and kongrant supports 1.1 to 1.6")
	}
	w.awaitClass("Accepted UnsupportedVersion")
	assert.True(t, running.Ready(), "new CRDs stop no controller that runs")
	w.startWithFake(ownGatewayClass, "--allow-unsupported-gateway-api")
	w.startWithFake("--gateway-api-controller-name=example.com/without-a-class")
}

func TestKongOperatorKeepsTheStatusOfItsGateways(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(gatewayClass, openGateway("edge"), openGateway("later"), service("orders", ""), httpRoute("orders", "", "$shop", "edge"))
	theirs := w.gateway(t, "edge")
	theirs.Status.Conditions = lo.Map([]string{"Accepted", "DataPlaneReady", "GatewayService"}, func(kind string, _ int) metav1.Condition {
		return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: "Ready", LastTransitionTime: metav1.Unix(1e9, 0)}
	})
	require.NoError(t, w.cluster.Client.Status().Update(t.Context(), &theirs))

	w.startWithFake(ownGatewayClass)
	w.awaitGateway("later", "Accepted Programmed")
	w.awaitParents("edge: Accepted ResolvedRefs")
	assert.Equal(t, theirs.Status, w.gateway(t, "edge").Status)
}

func TestAnAddressThatKongLacksIsNotUsable(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(gatewayClass, openGateway("right")+"\n  addresses: [{value: 192.0.2.1}]", openGateway("wrong")+"\n  addresses: [{value: 192.0.2.2}]")
	w.startWithFake(ownGatewayClass, "--publish-status-address=192.0.2.1")
	w.awaitGateway("right", "Accepted Programmed")
	w.awaitGateway("wrong", "Accepted AddressNotUsable")
}

func TestAGatewayChoosesAmongThePublishedServices(t *testing.T) {
	needsRole(t, "base", "chart")
	proxy := func(name, address string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: " + name + ", namespace: $platform}, " +
			"spec: {clusterIP: None, externalIPs: [" + address + "], ports: [{port: 80}]}}"
	}
	naming := func(name, services string) string {
		return strings.Replace(openGateway(name), "namespace: $platform}", "namespace: $platform, annotations: {konghq.com/publish-service: '"+services+"'}}", 1)
	}
	w := newWorld(t)
	w.apply(gatewayClass, proxy("tcp", "192.0.2.1"), proxy("udp", "192.0.2.2"),
		openGateway("any"), naming("both", "$platform/tcp,$platform/udp"), naming("udp", "$platform/udp"), naming("other", "$platform/other"))
	w.startWithFake(ownGatewayClass, "--publish-service=$platform/tcp", "--publish-service-udp=$platform/udp")
	for name, want := range map[string][]string{"any": {"192.0.2.1", "192.0.2.2"}, "both": {"192.0.2.1", "192.0.2.2"}, "udp": {"192.0.2.2"}} {
		Eventually(t, func(t *assert.CollectT) {
			assert.Equal(t, want, lo.Map(w.gateway(t, name).Status.Addresses, func(a gatewayv1.GatewayStatusAddress, _ int) string { return a.Value }), name)
		})
	}
	w.awaitGateway("udp", "Accepted Programmed")
	w.awaitGateway("other", "Accepted AddressNotUsable")
}

func TestARouteFollowsItsListenerSet(t *testing.T) {
	needsRole(t, "base")
	const set = `
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: own, namespace: $shop}
spec: {parentRef: {namespace: $platform, name: edge}, listeners: [{name: http, port: 80, protocol: HTTP, hostname: shop.test}]}`
	w := newWorld(t)
	w.apply(gatewayClass, openGateway("edge")+"\n  allowedListeners: {namespaces: {from: All}}", set, service("orders", ""),
		strings.Replace(httpRoute("orders", "", "$shop", "own"), "namespace: $platform", "kind: ListenerSet", 1))
	_, kong := w.startWithFake(ownGatewayClass, "--gateway-to-reconcile=$platform/edge")
	w.awaitParents("own: Accepted ResolvedRefs")
	awaitConfig(t, kong, "shop.test")
	assert.Equal(t, new(int32(1)), w.awaitGateway("edge", "Accepted Programmed").Status.AttachedListenerSets)

	w.apply(openGateway("edge"))
	w.awaitParents("own: NoMatchingParent ResolvedRefs")
	awaitConfig(t, kong, "!shop.test")
	w.delete(set)
	w.awaitParents()
}
