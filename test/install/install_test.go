package install

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	kongv1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/testenv"
)

// installation is a folder of deploy/, applied and running.
type installation struct {
	*kubectl
	controller *integration.Controller
	kong       adminAPI
}

func install(t *testing.T, folder string) installation {
	cluster, webhook := testenv.StartCluster(t, testenv.ClusterOptions{}), testenv.FreeAddr(t)
	objects := render(t, folder).withWebhookAt(webhook)
	cluster.Apply(t, objects.String())
	runJob(t, cluster, objects.named("Job", "kongrant-certificates"))
	address := prepare(t, cluster, objects.named("Deployment", "kong")).startKong(t, folder == "base" && testenv.KongBin() != "")
	controller := prepare(t, cluster, objects.named("Deployment", "kongrant"))
	// Applying again, and so running the Job again, must leave the running pods' certificates valid.
	cluster.Apply(t, objects.String())
	runJob(t, cluster, objects.named("Job", "kongrant-certificates"))

	port := typed[corev1.Service](objects.named("Service", "kong-admin")).Spec.Ports[0].Name
	newKubectl(t, cluster).Apply(t, adminEndpoints(namespace, "kong-admin", port, address))
	publish(t, cluster, namespace, "kong-proxy")
	env := controller.env
	env["CONTROLLER_ADMISSION_WEBHOOK_LISTEN"] = webhook
	if folder == "base" {
		cluster.Apply(t, policyWith("policy.yaml: '{}'"))
		env["CONTROLLER_POLICY"] = namespace + "/policy"
	}
	pair := lo.Must(tls.LoadX509KeyPair(env["CONTROLLER_KONG_ADMIN_TLS_CLIENT_CERT_FILE"], env["CONTROLLER_KONG_ADMIN_TLS_CLIENT_KEY_FILE"]))
	return installation{newKubectl(t, cluster), controller.startController(t, cluster, namespace), adminAPI{address, &tls.Config{
		RootCAs: trusting(env["CONTROLLER_KONG_ADMIN_CA_CERT_FILE"]), ServerName: env["CONTROLLER_KONG_ADMIN_TLS_SERVER_NAME"], Certificates: []tls.Certificate{pair},
	}}}
}

func policyWith(data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: policy}, data: {%s}}", namespace, data)
}

const published = "gateway.test"

// publish does what a cloud does for a LoadBalancer Service.
func publish(t *testing.T, cluster *testenv.Cluster, namespace, name string) {
	var service corev1.Service
	require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &service))
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: published}}
	require.NoError(t, cluster.Client.Status().Update(t.Context(), &service))
}

func example(name string) string {
	return string(lo.Must(os.ReadFile(filepath.Join("../../examples/cross-namespace", name+".yaml"))))
}

func (i installation) awaitPlugin(t *testing.T, name string, present bool) {
	t.Helper()
	integration.Eventually(t, func(c *assert.CollectT) {
		status, plugins, err := i.kong.call(http.MethodGet, "/plugins", nil)
		require.NoError(c, err)
		require.Equal(c, http.StatusOK, status)
		assert.Equal(c, present, strings.Contains(plugins, fmt.Sprintf(`"name":%q`, name)))
	})
}

// serveTheExample has the controller use each sort of permission: it reads objects and a Secret,
// takes the Lease, and writes status and an Event.
func (i installation) serveTheExample(t *testing.T) {
	i.Apply(t, example("shop")+"---\n"+example("partners")+"---\n"+example("grant"))
	i.awaitPlugin(t, "rate-limiting", true)
	integration.Eventually(t, func(c *assert.CollectT) {
		var route networkingv1.Ingress
		require.NoError(c, i.Client.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "api"}, &route))
		assert.Equal(c, []networkingv1.IngressLoadBalancerIngress{{Hostname: published}}, route.Status.LoadBalancer.Ingress)
		var consumer kongv1.KongConsumer
		require.NoError(c, i.Client.Get(t.Context(), client.ObjectKey{Namespace: "partners", Name: "alice"}, &consumer))
		assert.True(c, meta.IsStatusConditionTrue(consumer.Status.Conditions, "Programmed"))
	})

	i.printed()
	i.Delete(t, example("grant"))
	i.awaitPlugin(t, "rate-limiting", false)
	integration.Eventually(t, func(c *assert.CollectT) {
		var events corev1.EventList
		require.NoError(c, i.Client.List(t.Context(), &events, client.InNamespace("partners"), client.MatchingFields{"reason": "RefNotPermitted"}))
		assert.NotEmpty(c, events.Items)
	})
}

func TestBase(t *testing.T) {
	t.Parallel()
	i := install(t, "base")
	i.serveTheExample(t)
	assert.NotContains(t, i.controller.Log(t), "forbidden")

	t.Run("the webhook denies and warns", func(t *testing.T) {
		assert.Contains(t, i.printed(), "the grant is in use: KongConsumer objects in namespace partners will lose KongPlugin shop/partner-limit")
		inUse := &kongv1.KongPlugin{}
		inUse.Namespace, inUse.Name = "shop", "auth"
		require.NoError(t, i.Client.Delete(t.Context(), inUse, client.DryRunAll))
		assert.Contains(t, i.printed(), "the plugin is in use, and routes that name it will answer 500")
		i.expect(t, ingress("new", "konghq.com/strip-path: maybe"), "InvalidAnnotation", "")
		i.expect(t, ingress("new", "konghq.com/plugins: shop:auth"), "", "RefNotPermitted")
		i.expect(t, ingress("shop", ""), "HostnameNotOwned", "")
		i.expect(t, plugin("new", "", "plugin: no-such-plugin"), "the gateway has no plugin", "")
		if testenv.KongBin() != "" {
			// The stand-in knows no plugin's config.
			i.expect(t, plugin("new", "", "plugin: rate-limiting, config: {minute: many}"), "config.minute", "")
			i.expect(t, plugin("new", "", "plugin: rate-limiting, config: {second: 10, minute: 1}"), "cannot be lower than", "")
		}
		i.expect(t, `{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: new, annotations: {konghq.com/retries: many}}, spec: {ports: [{port: 80}]}}`,
			"InvalidAnnotation", "")
		i.expect(t, policyWith("policy.yaml: 'requires: []'"), "InvalidPolicy: policy.yaml: line 1", "")
		i.expect(t, policyWith("policy.yml: '{}'"), "it has no readable key policy.yaml", "")
		const secret = `{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: new, labels: {konghq.com/credential: %s}}}`
		i.expect(t, fmt.Sprintf(secret, "key-auth"), "InvalidCredential", "")
		i.expect(t, fmt.Sprintf(secret, "konnect"), "", "")

		// The controller keeps no data of a Secret that nothing uses yet, and must not call it absent.
		i.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: bob, labels: {konghq.com/credential: key-auth}}, stringData: {key: bob}}`)
		const consumer = `{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: %s, credentials: [bob],
		  metadata: {namespace: shop, name: new, annotations: {kubernetes.io/ingress.class: kong}}}`
		i.expect(t, fmt.Sprintf(consumer, "bob"), "", "")
		i.expect(t, fmt.Sprintf(consumer, "alice"), `username "alice" is already taken`, "")
	})

	t.Run("only the controller reaches the Admin API", func(t *testing.T) {
		stranger := adminAPI{i.kong.address, i.kong.tls.Clone()}
		stranger.tls.Certificates = nil
		if status, _, err := stranger.call(http.MethodGet, "/plugins", nil); err == nil {
			assert.Equal(t, http.StatusBadRequest, status)
		}
	})

	t.Run("a large configuration is read", func(t *testing.T) {
		_, reply, err := i.kong.call(http.MethodPost, "/config", append(bytes.Repeat([]byte(" "), 11<<20), `{"_format_version":"3.0","routes":[{"oops":1}]}`...))
		require.NoError(t, err)
		assert.Contains(t, reply, "oops")
	})

	t.Run("with the controller gone, objects are still admitted", func(t *testing.T) {
		i.controller.Stop(t)
		i.expect(t, ingress("new", "konghq.com/strip-path: maybe"), "", "")
		i.expect(t, ingress("new", "konghq.com/plugins: a/b"), "ValidatingAdmissionPolicy", "")
	})
}

func TestNamespacedOverlay(t *testing.T) {
	t.Parallel()
	for _, object := range render(t, "overlays/namespaced") {
		if object.GetKind() == "ClusterRoleBinding" {
			assert.NotContains(t, typed[rbacv1.ClusterRoleBinding](object).Subjects, rbacv1.Subject{Kind: "ServiceAccount", Namespace: namespace, Name: "kongrant"})
		}
	}
	i := install(t, "overlays/namespaced")
	i.serveTheExample(t)
	bad := ingress("new", "konghq.com/strip-path: maybe")
	i.expect(t, bad, "InvalidAnnotation", "")
	i.expect(t, strings.Replace(bad, "partners", "default", 1), "", "")
}

func TestOperatorKindsOverlay(t *testing.T) {
	t.Parallel()
	i := install(t, "overlays/operator-kinds")
	const service = `{apiVersion: configuration.konghq.com/v1alpha1, kind: KongService, spec: {host: backend.test, name: %s},
	  metadata: {namespace: shop, name: %s, annotations: {kubernetes.io/ingress.class: kong}}}`
	i.Apply(t, fmt.Sprintf(service, "orders", "first"))
	integration.Eventually(t, func(c *assert.CollectT) {
		_, services, err := i.kong.call(http.MethodGet, "/services", nil)
		require.NoError(c, err)
		assert.Contains(c, services, "backend.test")
	})
	i.expect(t, fmt.Sprintf(service, "orders", "second"), `service name "orders" is already taken`, "")
	assert.NotContains(t, i.controller.Log(t), "forbidden")
}
