package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/testenv"
)

// The probe answers by itself, so no request goes beyond Kong.
const (
	probeRoute = `
{apiVersion: v1, kind: Service, metadata: {name: probe}, spec: {ports: [{port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: probe, annotations: {konghq.com/plugins: probe}}
spec:
  ingressClassName: kong
  rules: [{host: probe.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: probe, port: {number: 80}}}}]}}]
`
	probePlugin = `{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: probe},
  plugin: request-termination, config: {status_code: 200, message: %s}}`
)

func TestToFirstRequest(t *testing.T) {
	compare(t, func(t *testing.T, w *workload, command []string) (result figures) {
		kong := testenv.StartKong(t, testenv.KongOptions{Env: map[string]string{"KONG_NGINX_ADMIN_CLIENT_MAX_BODY_SIZE": "0"}})
		edit := func() (message string) {
			w.serial++
			message = fmt.Sprintf("edit-%d-made", w.serial)
			w.cluster.Apply(t, fmt.Sprintf(probePlugin, message))
			return message
		}
		w.cluster.Apply(t, probeRoute)
		message := edit()
		startController(t, command, w.cluster, kong.AdminURL)
		w.awaitAnswer(t, kong, message)
		w.awaitQuiet(t)

		random := rand.New(rand.NewPCG(*seed, 1))
		var delays []float64
		for range *changes {
			time.Sleep(time.Second) // Kong is still tidying up after the last one.
			pause(random)
			start := time.Now()
			w.awaitAnswer(t, kong, edit())
			delays = append(delays, time.Since(start).Seconds()*1000)
		}
		result.add("change to first request, median", "ms", median(delays))
		return result
	})
}

func newProbeRequest(t *testing.T, kong *testenv.Kong) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, kong.ProxyURL, nil)
	require.NoError(t, err)
	request.Host = "probe.test"
	request.Header.Set("apikey", "probe")
	return request
}

func (w *workload) awaitAnswer(t *testing.T, kong *testenv.Kong, message string) {
	t.Helper()
	request := newProbeRequest(t, kong)
	require.Eventually(t, func() bool {
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return err == nil && strings.Contains(string(body), message)
	}, w.patience(), 10*time.Millisecond)
}
