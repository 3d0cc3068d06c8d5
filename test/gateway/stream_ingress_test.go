package gateway

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *rig) testStreamIngresses(t *testing.T) {
	datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer datagrams.Close()
	stream := func(kind, name, annotations, address, host, backend string) string {
		return document("configuration.konghq.com/v1beta1", kind, name+", annotations: {kubernetes.io/ingress.class: kong, "+annotations+"}",
			fmt.Sprintf("spec: {rules: [{port: %s, %s backend: {serviceName: %s, servicePort: 80}}]}", portOf(address), host, backend))
	}
	pair := newKeyPair(t, "raw.test")
	r.apply(t, service("secure", serve(t, "secure", &pair.Certificate)), service("datagrams", portOf(datagrams.LocalAddr().String())),
		document("configuration.konghq.com/v1", "KongPlugin", "elsewhere", "plugin: ip-restriction, config: {allow: [192.0.2.0/24]}"),
		stream("TCPIngress", "plain", "", r.tcp, "", "two"), stream("UDPIngress", "datagrams", "", r.udp, "", "datagrams"),
		stream("TCPIngress", "rest", "", r.tls, "", "one"), stream("TCPIngress", "named", "", r.tls, "host: named.test,", "two"),
		stream("TCPIngress", "raw", "konghq.com/protocols: tls_passthrough", r.tls, "host: raw.test,", "secure"),
		stream("TCPIngress", "limited", "konghq.com/plugins: elsewhere", r.tls, "host: limited.test,", "two"),
		stream("TCPIngress", "blocked", "konghq.com/plugins: absent", r.tls, "host: blocked.test,", "two"))

	r.awaitStream(t, "named.test", "two")
	assert.Equal(t, "two", backendOver(net.Dial("tcp", r.tcp)))
	for name, want := range map[string]string{"raw.test": "secure", "other.test": "one", "limited.test": "", "blocked.test": ""} {
		assert.Equal(t, want, r.overTLS(name), name)
	}

	client, err := net.Dial("udp", r.udp)
	require.NoError(t, err)
	defer client.Close()
	fmt.Fprint(client, "ping")
	require.NoError(t, datagrams.SetDeadline(time.Now().Add(10*time.Second)))
	_, _, err = datagrams.ReadFrom(make([]byte, 4))
	require.NoError(t, err)
}
