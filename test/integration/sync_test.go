package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/test/testenv"
)

func TestRevokingAGrantBlocksTheRouteAndTellsItsOwner(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	controller, kong := w.startWithFake("--publish-status-address=192.0.2.1,gateway.example")
	requireAlwaysProtected(t, kong)
	w.awaitCondition("KongPlugin", "$platform", "auth", "Programmed", "True/Programmed")
	Eventually(t, func(t *assert.CollectT) {
		var stored networkingv1.Ingress
		require.NoError(t, w.cluster.Client.Get(w.t.Context(), w.key("$shop", "orders"), &stored))
		assert.Equal(t, []networkingv1.IngressLoadBalancerIngress{{IP: "192.0.2.1"}, {Hostname: "gateway.example"}}, stored.Status.LoadBalancer.Ingress)
	})

	w.delete(shopGrant)
	awaitConfig(t, kong, blocked, "!"+keyAuth)
	Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, w.events(t, "$shop"), "Service/orders RefNotPermitted")
		assert.Contains(t, w.events(t, "$shop"), "Ingress/orders RefNotPermitted")
		assert.Equal(t, 1.0, controller.Metric(t, w.expand(`kongrant_namespace_errors{object_namespace="$shop",reason="RefNotPermitted"}`)))
		assert.Equal(t, 1.0, controller.Metric(t, "kongrant_denied_references"))
		assert.Positive(t, controller.Metric(t, "kongrant_blocked_routes"))
	})

	w.apply(shopGrant)
	awaitConfig(t, kong, keyAuth, "!"+blocked)
	controller.Stop(t)
}

func TestAnEmptyClusterStillConfiguresKong(t *testing.T) {
	_, kong := newWorld(t).startWithFake()
	assert.Contains(t, string(kong.Running()), "upstreams")
}

func TestChangesThatDoNotMatterCauseNoWork(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	controller, kong := w.startWithFake("--publish-status-address=192.0.2.1")
	translations := func() float64 { return controller.Metric(t, "kongrant_translation_duration_seconds_count") }
	before, posts := translations(), kong.Posts()

	w.apply(service("unused", ""), credential("unused", "a"), credential("unused", "b"))
	w.awaitCondition("KongPlugin", "$platform", "auth", "Programmed", "True/Programmed")
	// This one is translated, and changes no byte. Its status shows that all the above have been seen.
	w.apply(`{apiVersion: configuration.konghq.com/v1beta1, kind: KongConsumerGroup,
  metadata: {name: spare, namespace: $platform, annotations: {kubernetes.io/ingress.class: $class}}}`)
	w.awaitCondition("KongConsumerGroup", "$platform", "spare", "Programmed", "False/Invalid")

	assert.Equal(t, before+1, translations())
	assert.Equal(t, posts, kong.Posts())
}

func TestSecretsAreFollowedAndNeverShown(t *testing.T) {
	w := newWorld(t)
	w.apply(shop, partnersGrant, credential("acme", "hidden-1"))
	debugPort := testenv.FreePort(t)
	controller, kong := w.startWithFake("--log-level=trace", "--dump-config", fmt.Sprint("--diagnostic-server-port=", debugPort))

	w.apply(consumer("acme", ""))
	awaitConfig(t, kong, "hidden-1")
	for _, config := range kong.Accepted() {
		assert.Equal(t, bytes.Contains(config, []byte("acme")), bytes.Contains(config, []byte("hidden-1")), "a consumer came without its key")
	}
	w.apply(credential("acme", "hidden-2"), limitFromSecret, limitSecret("{minute: 5, error_message: hidden-3}"), consumer("acme", "limit"))
	awaitConfig(t, kong, "hidden-2", "hidden-3", "!hidden-1")
	Eventually(t, func(t *assert.CollectT) {
		_, dump, err := Get(fmt.Sprintf("http://127.0.0.1:%d/debug/config/successful", debugPort))
		require.NoError(t, err)
		assert.Contains(t, dump, "rate-limiting")
		require.NotContains(w.t, dump, "hidden")
	})

	w.delete(credential("acme", ""))
	awaitConfig(t, kong, "!hidden-2")
	w.awaitCondition("KongConsumer", "$partners", "acme", "ResolvedRefs", "False/InvalidCredential")
	w.apply(credential("acme", "hidden-4"))
	awaitConfig(t, kong, "hidden-4")
	assert.NotContains(t, controller.Log(t), "hidden")
}

const limitFromSecret = `
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: limit, namespace: $partners}
plugin: rate-limiting
configFrom: {secretKeyRef: {name: limit, key: config}}`

func limitSecret(config string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: limit, namespace: $partners}, stringData: {config: %q}}`, config)
}

func TestManyWantedSecretsTakeFewRequests(t *testing.T) {
	const consumers = 80
	w := newWorld(t)
	for i := range consumers {
		w.apply(credential(fmt.Sprint("c", i), fmt.Sprint("key-", i)), consumer(fmt.Sprint("c", i), ""))
	}
	var secretRequests atomic.Int32
	_, kong := w.startWithFake(w.throughProxy(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, w.expand("$partners/secrets")) && !r.URL.Query().Has("watch") {
			secretRequests.Add(1)
		}
		return false
	}))
	assert.Equal(t, consumers, bytes.Count(kong.Accepted()[0], []byte(`"key-`)))
	assert.EqualValues(t, 3, secretRequests.Load(), "one list of metadata, one to confirm it, and one of data")
}

func TestUnrelatedSecretsTakeNoMemory(t *testing.T) {
	const count, size, resident = 2000, 50_000, "process_resident_memory_bytes"
	w := newWorld(t)
	w.apply(shop, consumer("acme", ""))
	watching, kong := w.startWithFake()
	before := watching.Metric(t, resident)
	bulk := strings.Repeat("x", size)
	var creations errgroup.Group
	creations.SetLimit(8)
	for i := range count {
		secret := &corev1.Secret{StringData: map[string]string{"data": bulk}}
		secret.Namespace, secret.Name = w.expand("$partners"), fmt.Sprint("bulk-", i)
		if i%2 == 0 {
			// As after kubectl apply, the bulk is in the metadata.
			secret.StringData, secret.Annotations = nil, map[string]string{corev1.LastAppliedConfigAnnotation: bulk}
		}
		creations.Go(func() error { return w.cluster.Client.Create(t.Context(), secret) })
	}
	require.NoError(t, creations.Wait())
	w.apply(credential("acme", "the-last-secret"))
	awaitConfig(t, kong, "the-last-secret")
	listing, _ := w.startWithFake()
	for name, controller := range map[string]*Controller{"watched": watching, "listed": listing} {
		growth := controller.Metric(t, resident) - before
		t.Logf("%d MB of Secrets, %s: %.1f MB more than %.1f MB", count*size/1_000_000, name, growth/1e6, before/1e6)
		assert.Less(t, growth, float64(count*size/4), name)
	}
}
