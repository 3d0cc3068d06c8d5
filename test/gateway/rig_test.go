package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
	"github.com/kongrant/kongrant/test/testenv"
)

// rig is a Kong of one router flavor, with Services one and two behind it.
type rig struct {
	*testenv.Kong
	flavor    kongrant.RouterFlavor
	client    *http.Client
	services  string
	tcp, tls  string
	udp       string
	revisions int
	// inner is a second address for plain HTTP, which requests for inner.test reach.
	inner string
	// managed, if set, is the Gateway whose share Kong gets.
	managed types.NamespacedName
}

func TestTraffic(t *testing.T) {
	for _, flavor := range []kongrant.RouterFlavor{kongrant.TraditionalCompatible, kongrant.Expressions, kongrant.Traditional} {
		t.Run(string(flavor), func(t *testing.T) {
			r := startRig(t, flavor)
			t.Run("precedence", r.testPrecedence)
			t.Run("beside Ingresses", r.testIngresses)
			t.Run("four kinds of criteria", r.testOverflows)
			t.Run("unmatchable paths", r.testUnmatchablePaths)
			t.Run("isolation beside Ingresses", r.testIsolationBesideIngresses)
			t.Run("four kinds on a wildcard host", r.testWideOverflows)
			t.Run("a limit stays one counter", r.testLimitStaysOneCounter)
			t.Run("wildcards take no held host", r.testWildcardsTakeNoHeldHost)
			t.Run("values stay text", r.testValues)
			t.Run("rewrites", r.testRewrites)
			t.Run("redirects", r.testRedirects)
			t.Run("redirect to HTTPS", r.testRedirectToHTTPS)
			t.Run("HTTP-only routes", r.testHTTPOnlyRoutes)
			t.Run("listener ports", r.testListenerPorts)
			t.Run("ListenerSets", r.testListenerSets)
			t.Run("CORS", r.testCORS)
			t.Run("retries", r.testRetries)
			t.Run("weights", r.testWeights)
			t.Run("timeouts", r.testTimeouts)
			t.Run("backend TLS", r.testBackendTLS)
			t.Run("shared client certificate", r.testSharedClientCertificate)
			t.Run("gRPC", r.testGRPC)
			t.Run("streams", r.testStreams)
			t.Run("TCPIngresses and UDPIngresses", r.testStreamIngresses)
			t.Run("new paths with queries", r.testNewPathsWithQueries)
			t.Run("regular expressions", r.testRegularExpressions)
			t.Run("backtracking", r.testBacktracking)
			t.Run("what leaves a route served", r.testWhatLeavesARouteServed)
			t.Run("plugins answer without a backend", r.testPluginsAnswerWithoutABackend)
			t.Run("blocked routes answer nothing", r.testBlockedRoutesAnswerNothing)
			t.Run("blocked routes are closed to an old router", r.testBlockedRoutesAreClosedToAnOldRouter)
			t.Run("a redirect's script skips no protection", r.testRedirectScriptSkipsNoProtection)
			t.Run("lost rules fall to no open one", r.testLostRulesFallToNoOpenOne)
			t.Run("lost streams fall to no open one", r.testLostStreamsFallToNoOpenOne)
		})
	}
}

func startRig(t *testing.T, flavor kongrant.RouterFlavor) *rig {
	r := &rig{flavor: flavor, tcp: testenv.FreeAddr(t), tls: testenv.FreeAddr(t), udp: testenv.FreeAddr(t), inner: testenv.FreeAddr(t)}
	r.Kong = testenv.StartKong(t, testenv.KongOptions{
		RouterFlavor: string(flavor), ProxyListen: []string{r.inner}, StreamListen: []string{r.tcp, r.tls + " ssl", r.udp + " udp"},
	})
	r.services = service("one", serve(t, "one", nil)) + service("two", serve(t, "two", nil))
	// Whatever host a request names, it goes to Kong.
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		url := r.ProxyURL
		if strings.HasSuffix(address, ":443") {
			url = r.ProxyTLSURL
		} else if address == "inner.test:"+portOf(r.inner) {
			url = r.inner
		}
		return new(net.Dialer).DialContext(ctx, network, url[strings.LastIndex(url, "/")+1:])
	}
	r.client = &http.Client{
		Transport:     &http.Transport{DialContext: dial, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	t.Cleanup(r.client.CloseIdleConnections)
	return r
}

// serve starts a backend that reports each request in its reply's headers, and returns its port.
func serve(t *testing.T, name string, certificate *tls.Certificate) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/slow" {
			<-request.Context().Done()
		}
		for header, values := range request.Header {
			w.Header()["Got-"+header] = values
		}
		w.Header().Set("Backend", name)
		w.Header().Set("Got-Url", request.Host+request.RequestURI)
	}))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	if certificate == nil {
		server.Start()
	} else {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}}
		server.StartTLS()
	}
	t.Cleanup(server.Close)
	return portOf(server.Listener.Addr().String())
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

func document(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", apiVersion, kind, metadata, rest)
}

// service makes a Service whose port 80 leads to a port on loopback.
func service(name, port string) string {
	return document("v1", "Service", name, "spec: {ports: [{port: 80}]}") +
		document("discovery.k8s.io/v1", "EndpointSlice", name+", labels: {kubernetes.io/service-name: "+name+"}",
			"addressType: IPv4, ports: [{port: "+port+"}], endpoints: [{addresses: [127.0.0.1]}]")
}

func object(kind, metadata, spec string) string {
	return document("gateway.networking.k8s.io/v1", kind, metadata, "spec: {"+spec+"}")
}

func gatewayWith(listeners ...string) string {
	return object("GatewayClass", "kong", "controllerName: konghq.com/kic-gateway-controller") +
		object("Gateway", "kong", "gatewayClassName: kong, listeners: ["+strings.Join(listeners, ", ")+"]")
}

var plainGateway = gatewayWith("{name: http, port: 80, protocol: HTTP}")

func route(kind, metadata, hostnames string, rules ...string) string {
	return object(kind, metadata, "parentRefs: [{name: kong}], hostnames: ["+hostnames+"], rules: ["+strings.Join(rules, ", ")+"]")
}

const (
	toOne = "backendRefs: [{name: one, port: 80}]"
	toTwo = "backendRefs: [{name: two, port: 80}]"
)

func ingress(metadata, host, path, backend string) string {
	return document("networking.k8s.io/v1", "Ingress", metadata, fmt.Sprintf(
		"spec: {ingressClassName: kong, rules: [{host: %q, http: {paths: [{path: %q, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}}]}",
		host, path, backend))
}

// apply returns once Kong runs the manifests, plugins included: those go live after the routes.
func (r *rig) apply(t *testing.T, manifests ...string) []findings.Finding {
	t.Helper()
	return r.applyWith(t, func(*translator.Result) {}, manifests...)
}

// applyWith lets a test change the result before Kong gets it.
func (r *rig) applyWith(t *testing.T, change func(*translator.Result), manifests ...string) []findings.Finding {
	t.Helper()
	r.revisions++
	marker := fmt.Sprintf("revision%d.invalid", r.revisions)
	manifests = append(manifests, r.services, ingress("marker, annotations: {konghq.com/plugins: marker}", marker, "/", "one"),
		document("configuration.konghq.com/v1", "KongPlugin", "marker",
			fmt.Sprintf("plugin: request-termination, config: {status_code: 418, body: %s}", marker)))
	if r.managed.Name != "" {
		// A share has no Ingress.
		manifests = append(manifests, route("HTTPRoute", "marker, annotations: {konghq.com/plugins: marker}", marker, "{"+toOne+"}"))
	}
	set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(strings.Join(manifests, "")), "default")
	require.NoError(t, err)
	result := translator.Translate(store.New(set.Entries...), translator.Options{
		Target: translator.Target{Kong: kongspec.Target{Flavor: r.flavor}}, Gateway: r.managed,
		Offline: true, Trusted: stage.Trust{"default": true, "neighbour": true},
	})
	change(result)
	require.NoError(t, r.PostConfig(t.Context(), render.DBLess(result.State)))
	for deadline := time.Now().Add(20 * time.Second); r.send(t, "GET http://"+marker).body != marker; time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the configuration did not go live")
	}
	return result.Findings
}

type reply struct {
	http.Header
	status int
	body   string
	tls    *tls.ConnectionState
}

// outcome is the backend that answered, or else the status.
func (r reply) outcome() string { return cmp.Or(r.Get("Backend"), fmt.Sprint(r.status)) }

// send takes "METHOD url" and headers as "name:value".
func (r *rig) send(t *testing.T, line string, headers ...string) reply {
	t.Helper()
	method, url, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	require.NoError(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Add(name, value)
	}
	response, err := r.client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return reply{response.Header, response.StatusCode, string(body), response.TLS}
}

// expect sends each request, given as "METHOD url name:value …", and compares its outcome.
func (r *rig) expect(t *testing.T, outcomes map[string]string) {
	t.Helper()
	for request, want := range outcomes {
		words := strings.Fields(request)
		if got := r.send(t, words[0]+" "+words[1], words[2:]...).outcome(); got != want {
			t.Errorf("%s: got %s, want %s", request, got, want)
		}
	}
}
