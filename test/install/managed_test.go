package install

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/provision"
	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/kubelet"
	"github.com/kongrant/kongrant/test/testenv"
)

func managedExample(name string) string {
	return string(lo.Must(os.ReadFile("../../examples/managed-gateways/" + name + ".yaml")))
}

func parameters(text string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: own-kong}, data: {parameters.yaml: %q}}", namespace, text)
}

func gatewayIn(team, spec string, listeners ...string) string {
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {namespace: %s, name: edge},
  spec: {gatewayClassName: own-kong, listeners: [%s], %s}}`, team, strings.Join(listeners, ", "), spec)
}

func listener(protocol string, port any) string {
	return fmt.Sprintf("{name: port-%v, protocol: %s, port: %[1]v}", port, protocol)
}

func routeIn(team, host string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {namespace: %[1]s, name: web},
  spec: {parentRefs: [{name: edge}], hostnames: [%s], rules: [{backendRefs: [{name: web, port: 80}]}]}}`, team, host)
}

func kongOf(team string) client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: provision.Name(types.NamespacedName{Namespace: team, Name: "edge"})}
}

// awaitProgrammed waits for a Gateway's condition to have a reason and, in its message, a text.
func awaitProgrammed(t *testing.T, cluster *testenv.Cluster, team, reason, text string) (gateway gatewayv1.Gateway) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: team, Name: "edge"}, &gateway))
		condition := lo.FromPtr(meta.FindStatusCondition(gateway.Status.Conditions, "Programmed"))
		require.Equal(c, reason, condition.Reason, condition.Message)
		require.Equal(c, gateway.Generation, condition.ObservedGeneration)
		require.Contains(c, condition.Message, text)
	}, 3*integration.Patience, 100*time.Millisecond)
	return gateway
}

func awaitDeployment(t *testing.T, cluster *testenv.Cluster, team string, check func(*assert.CollectT, appsv1.Deployment)) (deployment appsv1.Deployment) {
	t.Helper()
	integration.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, cluster.Client.Get(t.Context(), kongOf(team), &deployment))
		check(c, deployment)
	})
	return deployment
}

func awaitNoObjects(t *testing.T, cluster *testenv.Cluster, team string) {
	t.Helper()
	for _, kind := range []string{"apps/v1 Deployment", "v1 Service", "v1 Secret", "policy/v1 PodDisruptionBudget", "networking.k8s.io/v1 NetworkPolicy"} {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": strings.Fields(kind)[0], "kind": strings.Fields(kind)[1] + "List"}}
		integration.Eventually(t, func(c *assert.CollectT) {
			require.NoError(c, cluster.Client.List(t.Context(), list, client.MatchingLabels{"kongrant.io/gateway-namespace": team}))
			require.Empty(c, list.Items, kind)
		})
	}
}

func requireLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("pods need loopback addresses of their own")
	}
}

// TestManagedGateways runs under the overlay's role, in its namespace with the restricted Pod Security Standard.
func TestManagedGateways(t *testing.T) {
	requireLinux(t)
	i, fakes, http80 := install(t, "overlays/managed-gateways"), &kubelet.FakeKongs{T: t}, listener("HTTP", 80)
	base := render(t, "base")
	i.Delete(t, manifests{base.named("Deployment", "kong"), base.named("Deployment", "kongrant")}.String())
	kubelet.Start(t, i.Cluster, kubelet.Options{Namespace: namespace, Kong: fakes.Run})
	awaitConfig := func(team, text string) {
		integration.Eventually(t, func(c *assert.CollectT) { require.Contains(c, string(fakes.Of(team+"/edge").Running()), text) })
	}
	patch := func(change string) {
		object := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: kongOf("shop").Name}}
		require.NoError(t, i.Client.Patch(t.Context(), object, client.RawPatch(types.StrategicMergePatchType, []byte(change))))
	}
	i.Apply(t, managedExample("class"))
	for _, team := range []string{"shop", "blog"} {
		i.Apply(t, gatewayIn(team, "", http80)+"\n---\n"+routeIn(team, team+".test"))
	}
	for _, team := range []string{"shop", "blog"} {
		assert.Len(t, awaitProgrammed(t, i.Cluster, team, "Programmed", "").Status.Addresses, 1)
		awaitConfig(team, team+".test")
	}

	t.Run("the pods are hardened as the shared Kong's are", func(t *testing.T) {
		want := typed[appsv1.Deployment](base.named("Deployment", "kong"))
		want.Name = "defaulted"
		require.NoError(t, i.Client.Create(t.Context(), &want, client.DryRunAll))
		shared, own := want.Spec.Template.Spec, awaitDeployment(t, i.Cluster, "shop", func(*assert.CollectT, appsv1.Deployment) {}).Spec.Template.Spec
		own.SecurityContext.Sysctls = nil
		hardening := func(pod corev1.PodSpec) []any {
			c := pod.Containers[0]
			return []any{
				pod.AutomountServiceAccountToken, pod.EnableServiceLinks, pod.SecurityContext,
				c.Image, c.SecurityContext, c.LivenessProbe, c.ReadinessProbe, c.Lifecycle, c.VolumeMounts,
			}
		}
		assert.Equal(t, hardening(shared), hardening(own))
		assert.Subset(t, own.Containers[0].Env, slices.DeleteFunc(shared.Containers[0].Env, func(v corev1.EnvVar) bool {
			return v.Name == "KONG_PROXY_LISTEN" || v.Name == "KONG_PORT_MAPS"
		}))
	})

	t.Run("a change goes to its own Kong only, and a stuck Kong delays no other", func(t *testing.T) {
		before, release := len(fakes.Of("blog/edge").Accepted()), make(chan struct{})
		i.Apply(t, routeIn("shop", "second.test"))
		awaitConfig("shop", "second.test")
		assert.Len(t, fakes.Of("blog/edge").Accepted(), before)
		assert.NotContains(t, string(fakes.Of("blog/edge").Running()), "shop")

		fakes.Of("blog/edge").Intercept(func(http.ResponseWriter, *http.Request) bool { <-release; return false })
		i.Apply(t, routeIn("blog", "late.test")+"\n---\n"+routeIn("shop", "third.test"))
		awaitConfig("shop", "third.test")
		close(release)
		awaitConfig("blog", "late.test")
	})

	t.Run("an upstream policy has a status while a share uses it", func(t *testing.T) {
		const policy = "{apiVersion: configuration.konghq.com/v1beta1, kind: KongUpstreamPolicy, metadata: {namespace: shop, name: few}, spec: {slots: 77}}"
		awaitAncestors := func(count int) {
			integration.Eventually(t, func(c *assert.CollectT) {
				object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "configuration.konghq.com/v1beta1", "kind": "KongUpstreamPolicy"}}
				require.NoError(c, i.Client.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "few"}, object))
				ancestors, _, _ := unstructured.NestedSlice(object.Object, "status", "ancestors")
				require.Len(c, ancestors, count)
			})
		}
		i.Apply(t, policy+"\n---\n"+strings.Replace(routeIn("shop", "third.test"), "name: web}", "name: web, annotations: {konghq.com/upstream-policy: few}}", 1))
		awaitAncestors(1)
		i.Apply(t, routeIn("shop", "third.test"))
		awaitAncestors(0)
	})

	t.Run("the webhook judges a route by its Gateway's share", func(t *testing.T) {
		malformed := strings.Replace(routeIn("shop", "third.test"), "name: web},\n", "name: web, annotations: {konghq.com/plugins: 'a:b:c'}},\n", 1)
		assert.ErrorContains(t, i.TryApply(t.Context(), malformed), "a:b:c")
	})

	t.Run("drift is repaired, but for replicas that the class leaves open", func(t *testing.T) {
		i.Apply(t, parameters("{image: 'kong:3.9.3'}"))
		hasImage := func(c *assert.CollectT, d appsv1.Deployment) {
			require.Equal(c, "kong:3.9.3", d.Spec.Template.Spec.Containers[0].Image)
		}
		assert.EqualValues(t, 2, *awaitDeployment(t, i.Cluster, "shop", hasImage).Spec.Replicas)
		patch(`{"spec":{"replicas":5,"template":{"spec":{"containers":[{"name":"kong","image":"other"}]}}}}`)
		assert.EqualValues(t, 5, *awaitDeployment(t, i.Cluster, "shop", hasImage).Spec.Replicas)
	})

	t.Run("bad parameters keep the pods", func(t *testing.T) {
		i.Apply(t, parameters("{image: 'kong:next', settings: {admin_listen: '0.0.0.0:8001'}}"))
		awaitProgrammed(t, i.Cluster, "shop", "Programmed", "parameters of its class are not valid")
		integration.Eventually(t, func(c *assert.CollectT) {
			var class gatewayv1.GatewayClass
			require.NoError(c, i.Client.Get(t.Context(), client.ObjectKey{Name: "own-kong"}, &class))
			require.Contains(c, meta.FindStatusCondition(class.Status.Conditions, "Accepted").Message, "KONG_ADMIN_LISTEN is the controller's to set")
		})
		i.Apply(t, routeIn("shop", "fourth.test"))
		awaitConfig("shop", "fourth.test")
		awaitDeployment(t, i.Cluster, "shop", func(c *assert.CollectT, d appsv1.Deployment) {
			require.Equal(c, "kong:3.9.3", d.Spec.Template.Spec.Containers[0].Image)
		})
	})

	t.Run("a Gateway sets what its class allows, and takes no other's address", func(t *testing.T) {
		const address = "addresses: [{value: 127.255.1.1}]"
		i.Apply(t, parameters("{allow: {annotations: [example.com/*], addresses: [127.255.1.0/24]}}"))
		i.Apply(t, gatewayIn("blog", address+", infrastructure: {annotations: {example.com/zone: inner}}", http80))
		assert.Equal(t, "127.255.1.1", awaitProgrammed(t, i.Cluster, "blog", "Programmed", "").Status.Addresses[0].Value)
		var service corev1.Service
		require.NoError(t, i.Client.Get(t.Context(), kongOf("blog"), &service))
		assert.Equal(t, "inner", service.Annotations["example.com/zone"])

		i.Apply(t, gatewayIn("shop", address, http80))
		awaitProgrammed(t, i.Cluster, "shop", "AddressNotUsable", "another Gateway has it")
		i.Apply(t, gatewayIn("shop", "infrastructure: {labels: {tier: gold}}", http80))
		awaitProgrammed(t, i.Cluster, "shop", "Invalid", "not allowed by its class")
	})

	t.Run("a deleted Gateway's objects go, also if no controller ran", func(t *testing.T) {
		i.Delete(t, gatewayIn("blog", "", http80))
		awaitNoObjects(t, i.Cluster, "blog")
		integration.Eventually(t, func(c *assert.CollectT) {
			var route gatewayv1.HTTPRoute
			require.NoError(c, i.Client.Get(t.Context(), client.ObjectKey{Namespace: "blog", Name: "web"}, &route))
			require.Empty(c, route.Status.Parents)
		})
		i.controller.Kill()
		i.Delete(t, gatewayIn("shop", "", http80))
		integration.StartController(t, i.Cluster, "--kubeconfig="+i.KubeconfigFor(t, namespace, "kongrant"),
			"--kong-admin-url=", "--managed-gateways-namespace="+namespace)
		awaitNoObjects(t, i.Cluster, "shop")
	})
}

func TestTheDumpAndMetricsCoverAShare(t *testing.T) {
	requireLinux(t)
	cluster, debug := testenv.StartCluster(t, testenv.ClusterOptions{}), testenv.FreeAddr(t)
	kubelet.Start(t, cluster, kubelet.Options{Kong: (&kubelet.FakeKongs{T: t}).Run})
	controller := integration.StartController(t, cluster, "--kong-admin-url=", "--managed-gateways-namespace="+namespace,
		"--dump-config", fmt.Sprint("--diagnostic-server-port=", portOf(debug)))
	broken := strings.Replace(routeIn("shop", "shop.test"), "backendRefs: [{name: web", "backendRefs: [{name: absent", 1)
	cluster.Apply(t, managedExample("class")+"\n---\n"+broken+"\n---\n"+gatewayIn("shop", "", listener("HTTP", 80)))
	dump := "http://" + debug + "/debug/config/successful"
	for url, want := range map[string]string{
		dump + "?gateway=shop/edge": "shop.test", dump + "?gateway=edge": "NAMESPACE/NAME", dump: "no Kong node",
		controller.MetricsURL: "ingress_controller_translation_broken_resource_count 1\n",
	} {
		integration.Eventually(t, func(c *assert.CollectT) {
			_, body, _ := integration.Get(url)
			require.Contains(c, body, want)
		})
	}
}

func TestWithoutTheOverlayAManagedGatewaySaysSo(t *testing.T) {
	cluster := testenv.StartCluster(t, testenv.ClusterOptions{})
	cluster.Apply(t, lo.Filter(render(t, "base"), func(o *unstructured.Unstructured, _ int) bool {
		return o.GetKind() == "ServiceAccount" || strings.Contains(o.GetKind(), "Role")
	}).String())
	cluster.Apply(t, managedExample("class")+"\n---\n"+gatewayIn("shop", "", listener("HTTP", 80)))
	account := "--kubeconfig=" + cluster.KubeconfigFor(t, namespace, "kongrant")

	first := integration.StartController(t, cluster, account, "--kong-admin-url="+kongfake.Start(t, kongfake.Options{}).URL)
	awaitProgrammed(t, cluster, "shop", "NoResources", "the overlay managed-gateways")
	first.Kill()
	integration.StartController(t, cluster, account, "--kong-admin-url=", "--managed-gateways-namespace="+namespace)
	awaitProgrammed(t, cluster, "shop", "NoResources", "is forbidden")
}

func TestANewListenerDropsNoRequest(t *testing.T) {
	requireLinux(t)
	if testenv.KongBin() == "" {
		t.Skip("Kong is not installed (put kong on the PATH, or set KONG_BIN)")
	}
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer backend.Close()
	cluster := testenv.StartCluster(t, testenv.ClusterOptions{})
	kubelet.Start(t, cluster, kubelet.Options{Kong: kubelet.RealKong, Forward: true})
	integration.StartController(t, cluster, "--kong-admin-url=", "--managed-gateways-namespace="+namespace)
	route := strings.NewReplacer("spec: {ports", "spec: {type: ExternalName, externalName: "+testenv.BackendHost+", ports",
		"port: 80", fmt.Sprint("port: ", portOf(backend.Listener.Addr().String()))).Replace(routeIn("shop", "shop.test"))
	cluster.Apply(t, managedExample("class")+"\n---\n"+route+"\n---\n"+gatewayIn("shop", "", listener("HTTP", 8000)))
	address := awaitProgrammed(t, cluster, "shop", "Programmed", "").Status.Addresses[0].Value
	get := func(port int) error {
		request := lo.Must(http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s:%d/", address, port), nil))
		request.Host, request.Close = "shop.test", true
		response, err := (&http.Client{Timeout: integration.Patience}).Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return lo.Ternary(response.StatusCode == http.StatusOK, err, fmt.Errorf("%s: %s", response.Status, body))
	}
	require.NoError(t, get(8000))

	var done atomic.Bool
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer done.Store(true)
	traffic.Go(func() {
		sent := 0
		for ; sent < 20_000 && !done.Load() && assert.NoError(t, get(8000)); sent++ {
			time.Sleep(10 * time.Millisecond)
		}
		t.Log("requests:", sent)
	})
	// These are the ports that the Admin API and the probes had.
	cluster.Apply(t, gatewayIn("shop", "", listener("HTTP", 8000), listener("HTTP", 8444), listener("TCP", 8100)))
	awaitProgrammed(t, cluster, "shop", "Programmed", "")
	assert.NoError(t, get(8444))
	integration.Eventually(t, func(c *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(c, cluster.Client.List(t.Context(), &pods))
		require.Len(c, pods.Items, 1)
	})
	time.Sleep(5 * time.Second) // The old Kong drains and stops.
}
