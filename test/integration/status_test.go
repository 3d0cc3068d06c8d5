package integration

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

func TestAConsumersConditionsFollowItsGrant(t *testing.T) {
	w := newWorld(t)
	w.apply(plugin("$platform", "gold", "rate-limiting", "{minute: 5}"), credential("acme", "k"), consumer("acme", "$platform:gold"))
	w.startWithFake()
	w.awaitCondition("KongConsumer", "$partners", "acme", "ResolvedRefs", "False/RefNotPermitted")
	w.awaitCondition("KongConsumer", "$partners", "acme", "Programmed", "True/Programmed")

	w.apply(partnersGrant)
	w.awaitCondition("KongConsumer", "$partners", "acme", "ResolvedRefs", "True/ResolvedRefs")
}

func TestAConsumersConditionsTellOfAKeyThatAnotherHolds(t *testing.T) {
	w := newWorld(t)
	w.apply(credential("acme", "k"), consumer("acme", ""))
	w.startWithFake()
	w.apply(credential("late", "k"), consumer("late", ""))
	w.awaitCondition("KongConsumer", "$partners", "late", "ResolvedRefs", "False/Conflict")
	w.awaitCondition("KongConsumer", "$partners", "acme", "ResolvedRefs", "True/ResolvedRefs")

	w.apply(credential("late", "another"))
	w.awaitCondition("KongConsumer", "$partners", "late", "ResolvedRefs", "True/ResolvedRefs")
}

func TestAStatusThatSomeoneElseChangesIsCorrected(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	w.startWithFake("--publish-status-address=192.0.2.1")
	stored := w.awaitAddress("192.0.2.1")
	// The round that writes this one finds the Ingress right.
	w.apply(consumer("spare", ""), credential("spare", "s"))
	w.awaitCondition("KongConsumer", "$partners", "spare", "Programmed", "True/Programmed")

	stored.Status.LoadBalancer.Ingress = nil
	require.NoError(t, w.cluster.Client.Status().Update(t.Context(), &stored))
	w.delete(consumer("spare", ""))
	w.awaitAddress("192.0.2.1")
}

func TestOnlyOurObjectsAreWrittenToAndOnlyOnChange(t *testing.T) {
	w := newWorld(t)
	w.apply(shop, service("unrouted", "absent"), credential("acme", "k"), consumer("acme", ""),
		strings.ReplaceAll(ingress("theirs", "orders"), "$class", "other"),
		strings.ReplaceAll(ingress("nobodys", "orders"), "ingressClassName: $class", ""),
		strings.ReplaceAll(consumer("theirs", "absent"), "$class", "other"),
		`{apiVersion: configuration.konghq.com/v1beta1, kind: TCPIngress,
  metadata: {name: old, namespace: $shop, annotations: {kubernetes.io/ingress.class: $class, konghq.com/methods: GET}}}`)
	var restarted atomic.Bool
	settings := []string{"--publish-status-address=192.0.2.1", w.throughProxy(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/status") {
			assert.Regexp(t, lo.Ternary(restarted.Load(), `/spare/`, `/(kongplugins/auth|kongconsumers/acme|ingresses/orders)/`), r.URL.Path)
		}
		return false
	})}
	first, _ := w.startWithFake(settings...)
	w.awaitCondition("KongConsumer", "$partners", "acme", "Programmed", "True/Programmed")
	w.awaitCondition("KongPlugin", "$platform", "auth", "Programmed", "True/Programmed")
	w.awaitAddress("192.0.2.1")
	Eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, []string{"TCPIngress/old UnsupportedAnnotation"}, w.events(t, "$shop"))
	})
	first.Stop(t)

	w.apply(consumer("spare", ""), credential("spare", "s"))
	restarted.Store(true)
	w.startWithFake(settings...)
	w.awaitCondition("KongConsumer", "$partners", "spare", "Programmed", "True/Programmed")
	assert.Len(t, w.events(t, "$shop"), 1)
}

func TestIngressAddressesFollowThePublishedService(t *testing.T) {
	w := newWorld(t)
	w.apply(shop, `{apiVersion: v1, kind: Service, metadata: {name: proxy, namespace: $platform}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`)
	var stored networkingv1.Ingress
	require.NoError(t, w.cluster.Client.Get(t.Context(), w.key("$shop", "orders"), &stored))
	stored.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: "{}"}
	require.NoError(t, w.cluster.Client.Update(t.Context(), &stored))
	w.startWithFake("CONTROLLER_PUBLISH_SERVICE=$platform/proxy")

	for _, ip := range []string{"192.0.2.1", "192.0.2.2"} {
		var proxy corev1.Service
		require.NoError(t, w.cluster.Client.Get(t.Context(), w.key("$platform", "proxy"), &proxy))
		proxy.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: ip}}
		require.NoError(t, w.cluster.Client.Status().Update(t.Context(), &proxy))
		stored = w.awaitAddress(ip)
	}
	assert.Contains(t, stored.Annotations, corev1.LastAppliedConfigAnnotation, "what the controller does not keep must stay on the object")
}

func (w *world) awaitAddress(ip string) (stored networkingv1.Ingress) {
	w.t.Helper()
	Eventually(w.t, func(t *assert.CollectT) {
		require.NoError(t, w.cluster.Client.Get(w.t.Context(), w.key("$shop", "orders"), &stored))
		assert.Equal(t, []networkingv1.IngressLoadBalancerIngress{{IP: ip}}, stored.Status.LoadBalancer.Ingress)
	})
	return stored
}
