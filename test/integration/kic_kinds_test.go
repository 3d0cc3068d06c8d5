package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// awaitStatus waits until a JSONPath template gives a text for an object.
func (w *world) awaitStatus(manifest, template, want string) {
	w.t.Helper()
	path := jsonpath.New("").AllowMissingKeys(true)
	require.NoError(w.t, path.Parse(template))
	var object unstructured.Unstructured
	require.NoError(w.t, yaml.Unmarshal([]byte(w.expand(manifest)), &object))
	Eventually(w.t, func(t *assert.CollectT) {
		require.NoError(t, w.cluster.Client.Get(w.t.Context(), w.key(object.GetNamespace(), object.GetName()), &object))
		var got strings.Builder
		require.NoError(t, path.Execute(&got, object.Object))
		assert.Equal(t, want, got.String())
	})
}

func streamIngress(kind string, port int) string {
	return fmt.Sprintf(`
apiVersion: configuration.konghq.com/v1beta1
kind: %s
metadata: {name: stream, namespace: $shop, annotations: {kubernetes.io/ingress.class: $class}}
spec: {rules: [{port: %d, backend: {serviceName: plain, servicePort: 80}}]}`, kind, port)
}

func TestKICsOlderKindsAreServedAndGetTheirStatus(t *testing.T) {
	needsRole(t, "base")
	w := newWorld(t)
	const (
		policy = `
apiVersion: configuration.konghq.com/v1beta1
kind: KongUpstreamPolicy
metadata: {name: spread, namespace: $shop}
spec: {algorithm: least-connections}`
		facade = `
apiVersion: incubator.ingress-controller.konghq.com/v1alpha1
kind: KongServiceFacade
metadata:
  name: front
  namespace: $shop
  annotations: {kubernetes.io/ingress.class: $class, konghq.com/plugins: "$platform:auth", konghq.com/upstream-policy: spread}
spec: {backendRef: {name: plain, port: 80}}`
		entity = `
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCustomEntity
metadata: {name: contacts, namespace: $shop}
spec:
  controllerName: $class
  type: degraphql_routes
  parentRef: {group: configuration.konghq.com, kind: KongPlugin, name: cors}
  fields: {uri: /contacts, query: q}`
		programmed = `{.status.conditions[?(@.type=="Programmed")].status}`
		ancestors  = `{.status.ancestors[*].ancestorRef.name}:{.status.ancestors[*].conditions[*].reason}`
		address    = `{.status.loadBalancer.ingress[*].ip}`
	)
	tcp, udp := streamIngress("TCPIngress", 9000), streamIngress("UDPIngress", 9053)
	facadeGrant := grant("$shop", "incubator.ingress-controller.konghq.com", "KongServiceFacade")
	route := strings.NewReplacer(
		"service: {name: plain, port: {name: http}}", "resource: {apiGroup: incubator.ingress-controller.konghq.com, kind: KongServiceFacade, name: front}",
		"namespace: $shop}", "namespace: $shop, annotations: {konghq.com/plugins: cors}}").Replace(ingress("orders", "plain"))
	w.apply(plugin("$platform", "auth", "key-auth", "{}"), plugin("$shop", "cors", "cors", "{}"), facadeGrant,
		service("plain", ""), policy, facade, route, entity, tcp, udp)
	kong := kongfake.Start(t, kongfake.Options{Enterprise: true})
	w.start("--kong-admin-url="+kong.URL, "--publish-status-address=192.0.2.1", "--publish-status-address-udp=192.0.2.2").AwaitReady(t)

	awaitConfig(t, kong, `"port":9000`, `"port":9053`, "least-connections", `"degraphql_routes"`, "key-auth")
	w.awaitStatus(tcp, address, "192.0.2.1")
	w.awaitStatus(udp, address, "192.0.2.2")
	w.awaitStatus(facade, programmed, "True")
	w.awaitStatus(entity, programmed, "True")
	w.awaitStatus(policy, ancestors, "front:Accepted Programmed")

	w.delete(facadeGrant)
	w.awaitCondition("KongServiceFacade", "$shop", "front", "ResolvedRefs", "False/RefNotPermitted")
	awaitConfig(t, kong, "request-termination")
	w.apply(strings.Replace(facade, ", konghq.com/upstream-policy: spread", "", 1))
	w.awaitStatus(policy, ancestors, ":")
}

func TestALicenseIsReplacedAndNeverLost(t *testing.T) {
	t.Parallel()
	needsRole(t, "base")
	// Every controller takes every KongLicense, so this has a cluster of its own.
	w := worldIn(t, testenv.StartCluster(t, testenv.ClusterOptions{}))
	kong := kongfake.Start(t, kongfake.Options{Enterprise: true})
	response, err := http.Post(kong.URL+"/config", "application/json", strings.NewReader(
		`{"_format_version": "3.0", "licenses": [{"id": "cce8c384-721f-4f58-85dd-50834e3e733a", "payload": "from-before"}]}`))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())

	w.apply(shop)
	w.start("--kong-admin-url="+kong.URL, "--election-id=ours").AwaitReady(t)
	awaitConfig(t, kong, "key-auth", "from-before")
	license := func(payload string) string {
		return "apiVersion: configuration.konghq.com/v1alpha1\nkind: KongLicense\nmetadata: {name: main}\nrawLicenseString: '" + payload + "'"
	}
	const condition = `{.status.controllers[?(@.controllerName=="konghq.com/kong-ingress-controller/ours")].conditions[0].reason}`
	w.apply(license(`{"license": {"signature": "declared"}}`))
	w.awaitStatus(license(""), condition, "PickedAsLatest")
	awaitConfig(t, kong, "declared")

	w.apply(license("cut short"), ingress("later", "orders"))
	w.awaitStatus(license(""), condition, "InvalidObject")
	awaitConfig(t, kong, "/later", "declared")
	for _, config := range kong.Accepted() {
		assert.Contains(t, string(config), `"licenses"`)
	}

	w.delete(license(""))
	Eventually(t, func(t *assert.CollectT) { assert.NotContains(t, string(kong.Running()), `"licenses"`) })
}
