package boundary

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/testenv"
)

// directoryConfig starts an LDAP server that accepts every password, and returns the config of an ldap-auth that asks it.
func directoryConfig(t *testing.T) string {
	listener := lo.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_, _ = connection.Read(make([]byte, 1024))
			_, _ = io.WriteString(connection, "\x30\x0c\x02\x01\x01\x61\x07\x0a\x01\x00\x04\x00\x04\x00") // BindResponse: success
			_ = connection.Close()
		}
	}()
	return fmt.Sprintf("ldap_host: %s, ldap_port: %d, base_dn: dc=lab, attribute: cn, header_type: basic",
		testenv.BackendHost, listener.Addr().(*net.TCPAddr).Port)
}

var trustingLab = strings.Replace(policy(""), "trusted]", "trusted, lab]", 1)

func TestARouteVouchesForNobodyAtAnothersService(t *testing.T) {
	load := startKong(t)
	shop := plugin("shop/basic", "basic-auth", "anonymous: nobody") + plugin("shop/out", "request-termination", "status_code: 401") +
		consumerWith("shop/nobody", "out") + consumer("shop/own", "") + app("shop/api", "basic", "") + grant("HTTPRoute/lab", "Service/shop/api")
	front := func(plugins string) string { return httpRoute("lab/front", "shop/api", plugins) }
	assert.Equal(t, status(401), load(t, shop+front(""))(request{to: "lab/front"}))

	t.Run("session", func(t *testing.T) {
		// A cookie takes only the plugin's secret and a consumer's id, both of which lab knows. Here Kong writes it.
		const config = "secret: known-to-lab"
		cookie := load(t, shop+plugin("shop/session", "session", config)+ingress("shop/login", "api", "session"))(request{to: "shop/login", user: "own"}).cookie
		require.NotEmpty(t, cookie)
		forged := request{to: "lab/front", header: "Cookie:" + cookie}
		lab := plugin("lab/session", "session", config) + front("session")
		assert.Equal(t, status(500), load(t, shop+lab)(forged))
		assert.Equal(t, served, load(t, shop+lab+trustingLab)(forged), "with trust")
	})
	t.Run("ldap-auth", func(t *testing.T) {
		lab, stranger := plugin("lab/ldap", "ldap-auth", directoryConfig(t))+front("ldap"), request{to: "lab/front", user: "stranger"}
		assert.Equal(t, status(500), load(t, shop+lab)(stranger))
		assert.Equal(t, served, load(t, shop+lab+trustingLab)(stranger), "with trust")
	})
}
