package swap

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/testenv"
)

// request is a method, a URL and a header line. status, unless it is 0, is what the peer must answer.
type request struct {
	method, url, header string
	status              int
}

func (q request) host() string   { return lo.Must(url.Parse(q.url)).Host }
func (q request) String() string { return strings.TrimSpace(q.method + " " + q.url + " " + q.header) }

// answer is all that a client or a backend can tell of a request's handling.
type answer struct {
	status int
	detail string
}

func (a answer) fails() bool    { return a.status == 0 || a.status >= http.StatusBadRequest }
func (a answer) String() string { return strings.TrimSpace(fmt.Sprint(a.status, " ", a.detail)) }

type answers map[request]answer

type exchange struct {
	request request
	answer  answer
}

const backend = `
{apiVersion: v1, kind: Service, metadata: {namespace: %[1]s, name: %[2]s, annotations: {%[3]s}}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{name: http, port: %[4]d}],
  metadata: {namespace: %[1]s, name: %[2]s, labels: {kubernetes.io/service-name: %[2]s}}, endpoints: [{addresses: [` + podIP + `], conditions: {ready: true}}]}`

// startBackends starts a pod for each Service. Those whose names differ only after a hyphen answer alike.
func startBackends(t *testing.T, cluster *testenv.Cluster) {
	for name, annotations := range map[string]string{
		"shop/web": "", "shop/web-canary": "", "shop/docs": "", "shop/internal": "", "shop/guarded": "konghq.com/plugins: auth", "blog/posts": "",
		"shop/based": `konghq.com/path: /base, konghq.com/retries: "2", konghq.com/upstream-policy: sticky`,
	} {
		listener, err := net.Listen("tcp", podIP+":0")
		require.NoError(t, err, "the test needs the network namespace that make swap gives it")
		namespace, service, _ := strings.Cut(name, "/")
		kind, _, _ := strings.Cut(service, "-")
		pod := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute}}
		pod.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Seen", strings.Join(append([]string{kind, r.Host + r.RequestURI, r.Header.Get("X-Consumer-Username")}, r.Header.Values("X-Test")...), " "))
		})
		pod.Start()
		t.Cleanup(pod.Close)
		cluster.Apply(t, fmt.Sprintf(backend, namespace, service, annotations, listener.Addr().(*net.TCPAddr).Port))
	}
}

// newClient reaches Kong whatever the host. Its connections last, as do those of a load balancer.
func newClient() *http.Client {
	ports := map[string]string{"80": "127.0.0.1:8000", "443": "127.0.0.1:8443"}
	return &http.Client{
		Timeout:       time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				_, port, _ := net.SplitHostPort(address)
				return (&net.Dialer{}).DialContext(ctx, network, ports[port])
			},
		},
	}
}

func ask(ctx context.Context, client *http.Client, q request) answer {
	outgoing := lo.Must(http.NewRequestWithContext(ctx, q.method, q.url, nil))
	if name, value, found := strings.Cut(q.header, ": "); found {
		outgoing.Header.Set(name, value)
	}
	response, err := client.Do(outgoing)
	if err != nil {
		return answer{detail: err.Error()}
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // The connection is then used again.
	header := response.Header
	return answer{response.StatusCode, strings.Join(strings.Fields(strings.Join([]string{
		header.Get("X-Seen"), header.Get("Location"), header.Get("X-Test"), header.Get("X-RateLimit-Limit-Minute"),
	}, " ")), " ")}
}

func (r *release) askAll(ctx context.Context) answers {
	client := newClient()
	defer client.CloseIdleConnections()
	return lo.SliceToMap(requests, func(q request) (request, answer) { return q, ask(ctx, client, q) })
}

// startTraffic sends each request over and over until stop, which counts the answers.
func (r *release) startTraffic(t *testing.T) (stop func() map[exchange]int) {
	const senders, pause = 4, 5 * time.Millisecond
	var (
		group sync.WaitGroup
		lock  sync.Mutex
	)
	seen := map[exchange]int{}
	running, cancel := context.WithTimeout(t.Context(), 2*patience)
	for sender := range senders {
		group.Go(func() {
			client := newClient()
			defer client.CloseIdleConnections()
			for i := sender * len(requests) / senders; running.Err() == nil; i++ {
				q := requests[i%len(requests)]
				got := ask(t.Context(), client, q)
				lock.Lock()
				seen[exchange{q, got}]++
				lock.Unlock()
				time.Sleep(pause)
			}
		})
	}
	return func() map[exchange]int {
		cancel()
		group.Wait()
		return seen
	}
}
