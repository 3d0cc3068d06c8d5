package push_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec"
)

func TestOthersWritesToADatabase(t *testing.T) {
	kong := startTwoWorkers(t, true, kongspec.TraditionalCompatible)
	startBackend(t)
	c := newController(t, kong.AdminURL, auth, service("api", "auth"), ingress("api", "api", "", "/api"),
		consumer("ann", "", "key-auth", "key: a"), consumer("bob", "", "key-auth", "key: b"))
	c.sync()
	call := caller{t, kong.ProxyURL}
	admin := func(method, endpoint, body string) {
		status, answer := request(method, kong.AdminURL+endpoint, body)
		require.Less(t, status, http.StatusMultipleChoices, answer)
	}

	// A key that was made again, under another id, is revoked all the same.
	admin(http.MethodDelete, "/consumers/bob/key-auth/b", "")
	admin(http.MethodPost, "/consumers/bob/key-auth", `{"key":"b","tags":["managed-by-ingress-controller"]}`)
	call.await("/api", "b", 200)
	c.put(consumer("bob", "", "key-auth", "key: other"))
	c.sync()
	call.await("/api", "b", 401)

	// A service or an upstream whose name is taken holds up nobody else.
	c.put(service("one", "auth"), ingress("one", "one", "", "/one"), service("two", "auth"), ingress("two", "two", "", "/two"),
		ingress("new", "api", "", "/new"))
	c.config()
	admin(http.MethodPost, "/services", fmt.Sprintf(`{"name":%q,"host":"localhost"}`, *c.route("one").Backend.Name))
	admin(http.MethodPost, "/upstreams", fmt.Sprintf(`{"name":%q}`, *c.route("two").Backend.Upstream.Name))
	assert.ElementsMatch(t, []string{"one", "one", "two", "two"}, rejectedNames(c.sync()...))
	assert.Contains(t, fmt.Sprint(c.result.Findings), "without the filter tag")
	call.await("/new", "a", 200)
	call.await("/one", "a", 404)
	call.await("/two", "a", 404)

	// Someone's plugin on a route or service of ours blocks the routes there, and no other user of our plugin.
	c.put(service("three", ""), ingress("three", "three", "", "/three"), limit("limit", 10000), ingress("api", "api", "limit", "/api"))
	c.sync()
	for _, scope := range []string{"/routes/" + *c.route("new").Name, "/services/" + *c.route("three").Backend.Name} {
		admin(http.MethodPost, scope+"/plugins", `{"name":"rate-limiting","config":{"minute":10000}}`)
	}
	c.put(ingress("new", "api", "limit", "/new"), service("three", "limit"))
	assert.Equal(t, []string{"new", "three"}, rejectedNames(c.sync()...))
	call.await("/new", "a", 500)
	call.await("/three", "a", 500)
	call.await("/api", "a", 200)

	// A clash is traced also while another process's stage is waited for.
	admin(http.MethodPost, "/consumers", `{"username":"cy"}`)
	admin(http.MethodPost, "/upstreams", `{"name":"kongrant-stage-0123.invalid","tags":["managed-by-ingress-controller","kongrant-internal"]}`)
	c.put(consumer("cy", "", "key-auth", "key: c"))
	c.node.Forget()
	assert.Equal(t, []string{"cy"}, rejectedNames(c.sync()...))
}
