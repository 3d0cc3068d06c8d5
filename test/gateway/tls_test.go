package gateway

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/kongrant/kongrant/pkg/kongrant"
)

// keyPair is a certificate for one name, followed by that of a CA of its own.
type keyPair struct {
	tls.Certificate
	chain, key, authority []byte
}

func newKeyPair(t *testing.T, name string) *keyPair {
	chain, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	require.NoError(t, err)
	return &keyPair{lo.Must(tls.X509KeyPair(chain, key)), chain, key, lo.Must(cert.EncodeCertificates(lo.Must(cert.ParseCertsPEM(chain))[1]))}
}

func (r *rig) testBackendTLS(t *testing.T) {
	pair, stranger := newKeyPair(t, "inner.test"), newKeyPair(t, "stranger.test")
	port := serve(t, "secure", &pair.Certificate)
	manifests := document("v1", "ConfigMap", "bundle", fmt.Sprintf("data: {ca.crt: %q}", string(stranger.authority)+string(pair.authority))) +
		document("v1", "ConfigMap", "stranger", fmt.Sprintf("data: {ca.crt: %q}", stranger.authority)) +
		document("v1", "Secret", "served", fmt.Sprintf("stringData: {tls.crt: %q, tls.key: %q}", stranger.chain, stranger.key)) +
		gatewayWith("{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: served}]}}")
	trusting := func(name string) string {
		return "caCertificateRefs: [{group: '', kind: ConfigMap, name: " + name + "}]"
	}
	for name, validation := range map[string]string{
		"good": "hostname: inner.test, " + trusting("bundle"), "wrong-name": "hostname: other.test, " + trusting("bundle"),
		"wrong-ca": "hostname: inner.test, " + trusting("stranger"), "no-ca": "hostname: inner.test, " + trusting("absent"),
		"system": "hostname: inner.test, wellKnownCACertificates: System",
	} {
		manifests += service(name, port) +
			route("HTTPRoute", name, name+".test", "{backendRefs: [{name: "+name+", port: 80}]}") +
			object("BackendTLSPolicy", name, "targetRefs: [{group: '', kind: Service, name: "+name+"}], validation: {"+validation+"}")
	}
	r.apply(t, manifests)
	// This leaves a verified connection in Kong's pool, which the other policies must not get.
	r.expect(t, map[string]string{"GET https://good.test/": "secure"})
	r.expect(t, map[string]string{
		"GET https://good.test/": "secure", "GET https://wrong-name.test/": "502", "GET https://wrong-ca.test/": "502",
		"GET https://no-ca.test/": "500", "GET https://system.test/": "502",
		"GET http://good.test/": lo.Ternary(r.flavor == kongrant.Expressions, "404", "426"),
	})
	assert.Equal(t, stranger.Certificate.Certificate[0], r.send(t, "GET https://good.test/").tls.PeerCertificates[0].Raw, "the listener's certificate")
}

func (r *rig) testSharedClientCertificate(t *testing.T) {
	pair, client := newKeyPair(t, "inner.test"), newKeyPair(t, "client.test")
	port := serve(t, "secure", &pair.Certificate)
	manifests := document("v1", "Secret", "client", fmt.Sprintf("stringData: {tls.crt: %q, tls.key: %q}", client.chain, client.key))
	for name, verify := range map[string]bool{"lax": false, "strict": true} {
		annotations := fmt.Sprintf("annotations: {konghq.com/protocol: https, konghq.com/client-cert: client, konghq.com/tls-verify: '%t'}, ", verify)
		manifests += strings.Replace(service(name, port), "metadata: {", "metadata: {"+annotations, 1) + ingress(name, "inner.test", "/"+name, name)
	}
	r.apply(t, manifests)
	// This leaves a connection in Kong's pool that nobody has verified.
	r.expect(t, map[string]string{"GET http://inner.test/lax": "secure"})
	r.expect(t, map[string]string{"GET http://inner.test/strict": "502"})
}

// backendOver makes an HTTP request over a stream, and returns who answered, or "".
func backendOver(connection net.Conn, err error) string {
	if err != nil {
		return ""
	}
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(10 * time.Second))
	fmt.Fprint(connection, "GET / HTTP/1.0\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	return response.Header.Get("Backend")
}

func (r *rig) testStreams(t *testing.T) {
	datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer datagrams.Close()
	pair := newKeyPair(t, "pass.test")
	stream := func(kind, name, section, hostnames, backend string) string {
		return object(kind, name, fmt.Sprintf("parentRefs: [{name: kong, sectionName: %s}], %s rules: [{backendRefs: [{name: %s, port: 80}]}]",
			section, hostnames, backend))
	}
	r.apply(t, service("secure", serve(t, "secure", &pair.Certificate)), service("datagrams", portOf(datagrams.LocalAddr().String())),
		gatewayWith("{name: tcp, protocol: TCP, port: "+portOf(r.tcp)+"}", "{name: udp, protocol: UDP, port: "+portOf(r.udp)+"}",
			"{name: pass, protocol: TLS, hostname: pass.test, tls: {mode: Passthrough}, port: "+portOf(r.tls)+"}",
			"{name: end, protocol: TLS, hostname: '*.end.test', port: "+portOf(r.tls)+"}"),
		stream("TCPRoute", "first", "tcp", "", "one"), stream("TCPRoute", "second", "tcp", "", "two"), stream("UDPRoute", "app", "udp", "", "datagrams"),
		stream("TLSRoute", "pass", "pass", "hostnames: [pass.test],", "secure"),
		stream("TLSRoute", "any", "end", "hostnames: ['*.end.test'],", "one"), stream("TLSRoute", "exact", "end", "hostnames: [a.end.test],", "two"))

	// Streams get their configuration a little after HTTP does.
	require.Eventually(t, func() bool { return backendOver(net.Dial("tcp", r.tcp)) != "" }, time.Minute, 20*time.Millisecond)
	assert.Equal(t, "one", backendOver(net.Dial("tcp", r.tcp)))
	for name, want := range map[string]string{
		"pass.test": "secure", "a.end.test": "two", "b.end.test": lo.Ternary(r.flavor == kongrant.Traditional, "", "one"), "other.test": "",
	} {
		assert.Equal(t, want, backendOver(tls.Dial("tcp", r.tls, &tls.Config{ServerName: name, InsecureSkipVerify: true})), name)
	}

	client, err := net.Dial("udp", r.udp)
	require.NoError(t, err)
	defer client.Close()
	fmt.Fprint(client, "ping")
	require.NoError(t, datagrams.SetDeadline(time.Now().Add(10*time.Second)))
	got := make([]byte, 4)
	_, _, err = datagrams.ReadFrom(got)
	require.NoError(t, err)
	assert.Equal(t, "ping", string(got))
}
