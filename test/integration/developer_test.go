package integration

import (
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/cli"
)

// developer returns a way to run a command as an account with the shipped developer role in $shop, and no other rights.
func (w *world) developer() func(command, stdin string) (status int, stdout string) {
	w.apply(string(lo.Must(os.ReadFile("../../deploy/roles/application-developer.yaml"))),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: $shop, name: developer}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: $shop, name: developer},
		  roleRef: {kind: ClusterRole, name: kongrant-application-developer}, subjects: [{kind: ServiceAccount, namespace: $shop, name: developer}]}`)
	kubeconfig := w.cluster.KubeconfigFor(w.t, w.expand("$shop"), "developer")
	return func(command, stdin string) (int, string) {
		var stdout, stderr strings.Builder
		args := append(strings.Fields(w.expand(command+" -n $shop --ingress-class $class --gateway-api-controller-name test/$class")), "--kubeconfig", kubeconfig)
		return cli.Run(w.t.Context(), args, strings.NewReader(w.expand(stdin)), &stdout, &stderr), stdout.String()
	}
}

func TestADeveloperLearnsWhyARouteAnswers500(t *testing.T) {
	w := newWorld(t)
	w.apply(plugin("$platform", "auth", "key-auth", "{}"), service("orders", "$platform:auth"), ingress("orders", "orders"),
		service("open", ""), ingress("open", "open"))
	run := w.developer()
	w.startWithFake()
	cause := w.expand("requests fail because of Service orders: no grant in namespace $platform lets a Service in namespace $shop refer to")
	Eventually(t, func(t *assert.CollectT) {
		status, said := run("check", "")
		assert.Equal(t, 1, status)
		assert.Contains(t, said, w.expand("error RefNotPermitted: Ingress $shop/orders\n  ")+cause)
		assert.Contains(t, said, w.expand("error RefNotPermitted: Service $shop/orders"))
	})
	for _, subject := range []string{"ingress/orders", "service/orders", "http://shop.test/orders"} {
		_, said := run("explain "+subject, "")
		assert.Contains(t, said, "The controller reports on this Ingress: "+cause)
		assert.NotContains(t, said, "Goes to")
	}
	_, said := run("explain ingress/open", "")
	assert.Contains(t, said, "what runs is unknown", "a global plugin may run")
	assert.NotContains(t, said, "The controller reports")
	_, said = run("explain http://blog.test/", "")
	assert.Contains(t, said, "No route that you may read matches")

	status, said := run("check -f -", service("orders", ""))
	assert.Zero(t, status, "the Events are not about a file that fixes the fault:\n%s", said)

	w.apply(shopGrant)
	Eventually(t, func(t *assert.CollectT) {
		status, said := run("check", "")
		assert.Zero(t, status, said)
		assert.Contains(t, said, "part of the cluster is unknown")
	})
	w.delete(shopGrant)
	Eventually(t, func(t *assert.CollectT) {
		_, said := run("check", "")
		assert.Contains(t, said, cause)
	})
}

func TestADeveloperLearnsWhyARouteAnswers503(t *testing.T) {
	w := newWorld(t)
	const service = `{apiVersion: v1, kind: Service, metadata: {name: orders, namespace: $shop}, spec: {ports: [{name: http, port: 80}]}}`
	w.apply(service, ingress("orders", "orders"))
	run := w.developer()
	Eventually(t, func(t *assert.CollectT) {
		_, said := run("check", "")
		assert.Contains(t, said, w.expand("warning NoEndpoints: Service $shop/orders"))
	})
	w.apply(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{name: http, port: 80}],
	  metadata: {name: orders, namespace: $shop, labels: {kubernetes.io/service-name: orders}}, endpoints: [{addresses: [192.0.2.1]}]}`)
	status, said := run("check", "")
	assert.Zero(t, status)
	assert.NotContains(t, said, "NoEndpoints")
}

func TestADeveloperWithAllRightsGetsKongsVerdictFromTheController(t *testing.T) {
	w := newWorld(t)
	w.apply(plugin("$shop", "limit", "rate-limiting", refusedLimit), service("cart", "limit"), ingress("cart", "cart"))
	w.startWithFake()
	Eventually(t, func(t *assert.CollectT) {
		var stdout, stderr strings.Builder
		args := strings.Fields(w.expand("explain ingress/$shop/cart --ingress-class $class --kubeconfig " + w.cluster.KubeconfigPath))
		require.Zero(t, cli.Run(w.t.Context(), args, nil, &stdout, &stderr), stderr.String())
		assert.Contains(t, stdout.String(), "The controller reports on this Ingress: requests fail because of Service cart")
	})
}

func TestWithoutEventsADeveloperGetsTheRoutesStatus(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(service("orders", "$platform:auth"),
		`{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: $class}, spec: {controllerName: test/$class}}`,
		`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: $platform},
		  spec: {gatewayClassName: $class, listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}}`,
		`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: orders, namespace: $shop},
		  spec: {parentRefs: [{name: edge, namespace: $platform}], rules: [{backendRefs: [{name: orders, port: 80}]}]}}`)
	run := w.developer()
	w.startWithFake("--emit-kubernetes-events=false", "--gateway-api-controller-name=test/$class")
	Eventually(t, func(t *assert.CollectT) {
		status, said := run("check", "")
		require.Equal(t, 1, status, said)
		assert.Contains(t, said, w.expand("error RefNotPermitted: HTTPRoute $shop/orders\n  Service orders: no grant in namespace $platform"))
	})
	_, said := run("explain httproute/orders", "")
	assert.Contains(t, said, "The controller reports on this HTTPRoute: Service orders: no grant")
}
