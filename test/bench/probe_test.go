package bench

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/fleet"
)

const (
	probeHost = "probe.test"
	// podAddress is on the bridge of test/conformance/isolate. The API server refuses a loopback address as an endpoint.
	podAddress = "192.0.2.1"
)

// probe is one more tenant, whose requests reach a backend. The timed changes are its own.
type probe struct {
	// documents holds its objects, by a name for each.
	documents map[string]string
	// gateway is the one in the platform's namespace that its routes attach to. With none they are Ingresses.
	gateway string
	// ports has those of two backends, each of which answers with its own.
	ports [2]int
	// moves, keys and serial count the changes.
	moves, keys, serial int
}

// edit is a change to one object, with the requests that show it, in the order in which they are tried.
type edit struct {
	document string
	signs    []sign
}

// sign is a request with the answer that it must get.
type sign struct {
	request
	status int
	body   string
}

func (s sign) isShownBy(got answer) bool {
	return got.status == s.status && strings.Contains(got.body, s.body)
}

// isLeak reports whether a request that must be refused as anonymous was sent on. The fleet's pods refuse connections.
func (s sign) isLeak(got answer) bool {
	return s.key == "" && s.status == http.StatusUnauthorized && (got.status == http.StatusOK || got.status == http.StatusBadGateway)
}

func newProbe(t *testing.T) *probe { return newProbeOn(t, "") }

func newProbeOn(t *testing.T, gateway string) *probe {
	t.Helper()
	p := &probe{gateway: gateway, documents: map[string]string{
		"service": `{apiVersion: v1, kind: Service, metadata: {name: app, namespace: probe}, spec: {clusterIP: None, ports: [{name: http, port: 80}]}}`,
		"auth":    `{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth, namespace: probe}, plugin: key-auth}`,
		"consumer": `{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: probe, credentials: [key],
  metadata: {name: probe, namespace: probe, annotations: {kubernetes.io/ingress.class: kong}}}`,
	}}
	for i := range p.ports {
		listener, err := net.Listen("tcp", podAddress+":0")
		require.NoError(t, err)
		p.ports[i] = listener.Addr().(*net.TCPAddr).Port
		backend := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "port ", p.ports[i]) }))
		require.NoError(t, backend.Listener.Close())
		backend.Listener = listener
		backend.Start()
		t.Cleanup(backend.Close)
	}
	p.route("open", "")
	p.route("keyed", "auth")
	p.route("answered", "answer")
	p.moveEndpoint()
	p.editPlugin()
	p.revokeKey()
	return p
}

func (p *probe) put(name, format string, args ...any) string {
	p.documents[name] = fmt.Sprintf(format, args...)
	return p.documents[name]
}

// manifests returns all objects as they are now.
func (p *probe) manifests() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p.documents)) {
		text.WriteString("---\n" + p.documents[name] + "\n")
	}
	return text.String()
}

func (p *probe) route(name, plugins string) string {
	if p.gateway != "" {
		return p.put("route "+name, `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute,
  metadata: {name: %[1]s, namespace: probe, annotations: {konghq.com/plugins: %[2]q}},
  spec: {parentRefs: [{namespace: %[4]s, name: %[5]s}], hostnames: [%[3]s],
    rules: [{matches: [{path: {value: /%[1]s}}], backendRefs: [{name: app, port: 80}]}]}}`, name, plugins, probeHost, fleet.Platform, p.gateway)
	}
	return p.put("route "+name, `{apiVersion: networking.k8s.io/v1, kind: Ingress,
  metadata: {name: %[1]s, namespace: probe, annotations: {konghq.com/plugins: %[2]q}},
  spec: {ingressClassName: kong, rules: [{host: %[3]s, http: {paths: [
    {path: /%[1]s, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}]}}`, name, plugins, probeHost)
}

func (p *probe) key() string { return fmt.Sprint("probe-key-", p.keys) }

// sorts lists the changes that are timed.
var sorts = []struct {
	name string
	make func(*probe) edit
	// rebuilds says that a Kong with a database takes the change on at a timer's next tick.
	rebuilds bool
}{
	{"endpoint moved", (*probe).moveEndpoint, false},
	{"key revoked", (*probe).revokeKey, false},
	{"plugin edit", (*probe).editPlugin, true},
	{"new protected route", (*probe).addProtectedRoute, true},
}

func (p *probe) moveEndpoint() edit {
	p.moves++
	port := p.ports[p.moves%len(p.ports)]
	return edit{
		p.put("endpoints", `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4,
  metadata: {name: app, namespace: probe, labels: {kubernetes.io/service-name: app}},
  ports: [{name: http, port: %d, protocol: TCP}], endpoints: [{addresses: [%s], conditions: {ready: true}}]}`, port, podAddress),
		// A balancer with both targets takes turns, so two answers in a row show that the old one is gone.
		slices.Repeat([]sign{{request{probeHost, "/open", ""}, http.StatusOK, fmt.Sprint("port ", port)}}, 2),
	}
}

// revokeKey gives the consumer another key.
func (p *probe) revokeKey() edit {
	old := p.key()
	p.keys++
	return edit{
		p.put("secret", `{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: probe, labels: {konghq.com/credential: key-auth}},
  stringData: {key: %s}}`, p.key()),
		[]sign{{request{probeHost, "/keyed", old}, http.StatusUnauthorized, ""}},
	}
}

func (p *probe) editPlugin() edit {
	p.serial++
	message := fmt.Sprintf("edit-%d-made", p.serial)
	return edit{
		p.put("answer", `{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: answer, namespace: probe},
  plugin: request-termination, config: {status_code: 200, message: %s}}`, message),
		[]sign{{request{probeHost, "/answered", ""}, http.StatusOK, message}},
	}
}

// addProtectedRoute adds a route with a key-auth of its own, which no worker runs yet.
func (p *probe) addProtectedRoute() edit {
	p.serial++
	name := fmt.Sprint("new-", p.serial)
	return edit{p.route(name, "auth"), p.protects("/" + name)}
}

func (p *probe) protects(path string) []sign {
	return []sign{{request{probeHost, path, ""}, http.StatusUnauthorized, ""}, {request{probeHost, path, p.key()}, http.StatusOK, ""}}
}

// complete returns the signs of a whole configuration: the probe's, and a route of each of twenty tenants.
func (p *probe) complete(w *workload) []sign {
	const sample = 20
	signs := p.protects("/keyed")
	for tenant := 0; tenant < w.Tenants; tenant += max(w.Tenants/sample, 1) {
		signs = append(signs, sign{request{fleet.Tenant(tenant) + ".test", fmt.Sprint("/svc-", tenant%w.Apps()), ""}, http.StatusUnauthorized, ""})
	}
	return signs
}
