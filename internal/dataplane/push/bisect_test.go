package push_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kongrant/kongrant/internal/dataplane/rejection"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/kongfake"
)

func TestManyNamelessFaultsOfOneNamespaceCostFewProbes(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	failPosts(kong, func(body string) int {
		if strings.Contains(body, "/crash") {
			return http.StatusInternalServerError
		}
		return 0
	})
	c.put(in("bad", service("app", ""), ingress("sound", "app", "", "/sound")), ingress("new", "open", "", "/new"))
	for i := range 50 {
		c.put(in("bad", ingress(fmt.Sprintf("crash%02d", i), "app", "", fmt.Sprint("/crash", i))))
	}
	c.remove(grant)
	before := kong.Posts()
	var refusal *rejection.Error
	for errors.As(c.node.Apply(t.Context(), c.config()), &refusal) {
		require.True(t, c.setAside.Add(refusal, c.objects))
	}
	assert.Less(t, kong.Posts()-before, 30)
	assert.Equal(t, c.config().Body().Bytes(), kong.Running())
	assert.False(t, c.route("api").Proxies(), "the revocation has landed")
	assert.True(t, c.route("new").Proxies())

	c.sync()
	assert.Equal(t, 50, c.setAside.Len())
	assert.True(t, c.route("sound").Proxies())
}

func TestFaultBeyondValidationStaysInItsNamespace(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	c.put(in("platform", limit("shared", 5)), ingress("limited", "open", "platform:shared", "/limited"))
	c.sync()
	failPosts(kong, func(body string) int {
		if strings.Contains(body, "unstorable") && !strings.Contains(body, "kongrant-probe") {
			return http.StatusInternalServerError
		}
		return 0
	})
	c.put(in("bad", consumer("ann", "", "key-auth", "key: unstorable")), in("platform", limit("shared", 6)),
		in("x", consumer("xena", "", "key-auth", "key: x")), in("y", consumer("yan", "", "key-auth", "key: y")))
	c.sync()
	assert.Equal(t, []string{"bad"}, c.setAsideIn())
	assert.Contains(t, string(kong.Running()), `"minute":6`)
	for _, accepted := range kong.Accepted() {
		assert.NotContains(t, string(accepted), "request-termination")
	}
}
