package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/testenv"
)

const guardedProbe = `
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth}, plugin: key-auth}
---
{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: probe, credentials: [probe],
  metadata: {name: probe, annotations: {kubernetes.io/ingress.class: kong}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: probe, labels: {konghq.com/credential: key-auth}}, stringData: {key: probe}}
---
`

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

// TestCostOfTheBoundary has one Kong load a workload in turn with the namespace boundary and without.
func TestCostOfTheBoundary(t *testing.T) {
	if *ours == "" {
		t.Skip("run with make bench-boundary")
	}
	const mark, requests = "probe-message", 5000
	for name := range strings.SplitSeq(*workloads, ",") {
		w := parseWorkload(t, name)
		w.objects = w.Objects()
		manifests := bytes.NewBufferString(guardedProbe + fmt.Sprintf(probePlugin, mark) + "\n---" + strings.Replace(probeRoute, "plugins: probe",
			"plugins: 'auth, probe'", 1))
		require.NoError(t, w.WriteYAML(manifests))
		kong := testenv.StartKong(t, testenv.KongOptions{Env: map[string]string{
			"KONG_NGINX_ADMIN_CLIENT_MAX_BODY_SIZE": "0", "KONG_NGINX_WORKER_PROCESSES": "2", "KONG_LMDB_MAP_SIZE": "4096m", "KONG_PROXY_ACCESS_LOG": "off",
			"KONG_NGINX_ADMIN_CLIENT_BODY_BUFFER_SIZE": "128m",
		}})
		var configs [2][]byte
		for i, trusted := range []string{"", "*"} {
			//nolint:gosec // The person who runs the benchmark names it.
			translate := exec.CommandContext(t.Context(), *ours, "translate", "-f", "-", "--trusted-namespaces="+trusted)
			translate.Stdin = bytes.NewReader(manifests.Bytes())
			var err error
			configs[i], err = translate.Output()
			require.NoError(t, err)
		}
		var reloads, latencies [2][]float64
		for turn := range 2 * *changes {
			side, message := turn%2, fmt.Sprint("turn-", turn, "-made")
			config, start := bytes.Replace(configs[side], []byte(mark), []byte(message), 1), time.Now()
			require.NoError(t, kong.PostConfig(t.Context(), config))
			w.awaitAnswer(t, kong, message)
			reloads[side] = append(reloads[side], time.Since(start).Seconds())
			time.Sleep(time.Since(start) / 2) // The other worker may still be loading.
			latencies[side] = append(latencies[side], timeRequests(t, kong, requests))
		}
		fmt.Printf("\n%-28s %12s %12s %8s\n", name, "boundary", "all trusted", "ratio")
		row := func(title string, with, without float64) {
			fmt.Printf("%-28s %12.4g %12.4g %8.2f\n", title, with, without, with/without)
		}
		row("configuration, MB", float64(len(configs[0]))/1e6, float64(len(configs[1]))/1e6)
		row("reload, s", median(reloads[0]), median(reloads[1]))
		row("request, µs", median(latencies[0]), median(latencies[1]))
		kong.Stop(t)
	}
}

// timeRequests returns the median time of a request to the probe, in microseconds.
func timeRequests(t *testing.T, kong *testenv.Kong, count int) float64 {
	t.Helper()
	request, times := newProbeRequest(t, kong), make([]float64, count)
	for i := range times {
		start := time.Now()
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		_, _ = io.Copy(io.Discard, response.Body)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
		times[i] = float64(time.Since(start).Nanoseconds()) / 1e3
	}
	return median(times)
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
