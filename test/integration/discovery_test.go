package integration

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/test/kongfake"
)

// discovering returns the settings under which a controller finds stand-ins as pods at 192.0.2.1
// and on. The API server refuses loopback addresses in EndpointSlices, so a proxy makes the connections.
func discovering(t *testing.T, pods ...*kongfake.Kong) []string {
	listeners := map[string]string{}
	for i, pod := range pods {
		listeners[fmt.Sprintf("192.0.2.%d:8444", i+1)] = pod.Listener.Addr().String()
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		pod, err := net.Dial("tcp", listeners[request.Host])
		if !assert.NoError(t, err, request.Host) {
			return
		}
		defer pod.Close()
		caller, _, err := http.NewResponseController(response).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer caller.Close()
		_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(caller, pod) }()
		_, _ = io.Copy(pod, caller)
	}))
	t.Cleanup(proxy.Close)
	return []string{"HTTPS_PROXY=" + proxy.URL, "CONTROLLER_KONG_ADMIN_SVC=$platform/admin", "CONTROLLER_KONG_ADMIN_TLS_SKIP_VERIFY=true"}
}

// adminPods has an endpoint for each set of conditions.
func adminPods(conditions ...string) string {
	endpoints := make([]string, len(conditions))
	for i, condition := range conditions {
		endpoints[i] = fmt.Sprintf("{addresses: [192.0.2.%d], conditions: {%s}}", i+1, condition)
	}
	return `
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: admin, namespace: $platform, labels: {kubernetes.io/service-name: admin}}
addressType: IPv4
ports: [{name: proxy, port: 8000}, {name: kong-admin-tls, port: 8444}]
endpoints: [` + strings.Join(endpoints, ", ") + "]"
}

func TestDiscoveredPodsGetTheConfigurationForWhatTheyAre(t *testing.T) {
	w := newWorld(t)
	community, leaving := kongfake.Start(t, kongfake.Options{TLS: true}), kongfake.Start(t, kongfake.Options{TLS: true})
	enterprise := kongfake.Start(t, kongfake.Options{TLS: true, Enterprise: true, Flavor: kongspec.Traditional})
	w.apply(shop, adminPods("ready: false", "terminating: true"), `{apiVersion: configuration.konghq.com/v1beta1, kind: KongConsumerGroup,
  metadata: {name: gold, namespace: $partners, annotations: {kubernetes.io/ingress.class: $class}}}`)
	controller := w.start(discovering(t, community, leaving, enterprise)...)
	awaitConfig(t, community, keyAuth, "!consumer_groups")

	w.apply(adminPods("ready: true", "terminating: true", "ready: false"))
	awaitConfig(t, enterprise, keyAuth, "consumer_groups")
	w.apply(ingress("returns", "orders"))
	awaitConfig(t, community, "/returns", "!consumer_groups")
	awaitConfig(t, enterprise, "/returns", "consumer_groups")

	w.apply(adminPods("terminating: true", "terminating: true", "ready: true"))
	controller.awaitLog(t, "The Kong node is gone")
	w.apply(ingress("refunds", "orders"))
	awaitConfig(t, enterprise, "/refunds")
	assert.NotContains(t, string(community.Running()), "/refunds")
	assert.Zero(t, leaving.Posts())
}

// leadOnePod starts a leader that has configured one discovered pod, and returns its settings too.
func (w *world) leadOnePod(t *testing.T) (*Controller, *kongfake.Kong, []string) {
	kong := kongfake.Start(t, kongfake.Options{TLS: true})
	w.apply(shop, adminPods("ready: true"))
	settings := append(discovering(t, kong), "POD_NAMESPACE=$platform")
	leader := w.start(settings...)
	awaitConfig(t, kong, keyAuth)
	return leader, kong, settings
}

func TestAStandbyTakesOverDiscoveredPodsFromAKilledLeader(t *testing.T) {
	w := newWorld(t)
	leader, kong, settings := w.leadOnePod(t)
	standby := w.start(settings...).AwaitReady(t)
	w.apply(plugin("$platform", "auth", "key-auth", "{no_such_field: 1}"), ingress("returns", "orders"))
	awaitConfig(t, kong, "/returns")
	assert.Zero(t, standby.Metric(t, `kongrant_push_duration_seconds_count{outcome="accepted"}`))

	leader.Kill()
	w.apply(ingress("refunds", "orders"))
	awaitConfig(t, kong, "/refunds")
	requireAlwaysProtected(t, kong)
}

// After the Admin API's certificates are replaced, only a new replica can configure the new pods,
// and a rollout stops the old leader only once a new replica is ready.
func TestAStandbyIsReadyThoughItCannotReachAPod(t *testing.T) {
	w := newWorld(t)
	leader, _, settings := w.leadOnePod(t)
	distrustful := w.start(append(settings, "--kong-admin-tls-skip-verify=false")...)
	distrustful.awaitLog(t, "Cannot configure the Kong node")
	distrustful.AwaitReady(t)

	leader.Stop(t)
	Eventually(t, func(c *assert.CollectT) {
		assert.False(c, distrustful.Ready(), "a leader must have configured a gateway")
	})
}
