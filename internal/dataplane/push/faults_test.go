package push_test

import (
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/reload"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/test/kongfake"
)

// These tests need faults that a real Kong cannot be made to show on demand.

func serving(t *testing.T, options kongfake.Options) (*controller, *kongfake.Kong) {
	kong := kongfake.Start(t, options)
	c := newController(t, kong.URL, auth, sharedAuth, grant, service("open", ""), service("api", "platform:auth"), ingress("api", "api", "", "/api"))
	c.sync()
	return c, kong
}

// failPosts answers each push for which status returns one.
func failPosts(kong *kongfake.Kong, status func(body string) int) {
	kong.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		body := lo.Must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Method != http.MethodPost {
			return false
		}
		code := status(string(body))
		if code != 0 {
			w.Header().Set("Retry-After", "0.05")
			http.Error(w, string(body), code)
		}
		return code != 0
	})
}

func statusIf(fails bool, status int) int {
	if fails {
		return status
	}
	return 0
}

func TestPassingTroubleBlamesNobody(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		c, kong := serving(t, kongfake.Options{})
		var posts atomic.Int32
		failPosts(kong, func(string) int { return statusIf(posts.Add(1) == 1, status) })
		c.remove(grant)
		assert.Empty(t, c.sync())
		assert.Equal(t, c.config().Body().Bytes(), kong.Running())
	}
}

func TestBrokenGatewayBlamesNobody(t *testing.T) {
	for _, status := range []int{http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusTooManyRequests, http.StatusForbidden} {
		c, kong := serving(t, kongfake.Options{})
		failPosts(kong, func(string) int { return status })
		c.put(consumer("ann", "", "key-auth", "key: hunter2"))
		err := c.node.Apply(t.Context(), c.config())
		require.ErrorContains(t, err, http.StatusText(status))
		assert.NotContains(t, err.Error(), "hunter2")
		if refusal, refused := errors.AsType[*rejection.Error](err); refused {
			assert.Empty(t, refusal.Rejections)
		}
	}
}

func TestPluginsThatCrashKongAreFound(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	failPosts(kong, func(body string) int {
		return statusIf(strings.Contains(body, `"minute":13`), http.StatusInternalServerError)
	})
	c.put(limit("a", 13), limit("b", 1), limit("c", 13), ingress("a", "open", "a", "/a"), ingress("b", "open", "b", "/b"), ingress("c", "open", "c", "/c"))
	c.remove(grant)
	refusals := c.sync()
	require.Len(t, refusals, 1)
	assert.Equal(t, []string{"a", "c"}, rejectedNames(refusals...))
	assert.Equal(t, c.config().Body().Bytes(), kong.Running())
}

func TestFaultBeyondValidationIsPutDownToTheEdit(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	failPosts(kong, func(body string) int {
		return statusIf(strings.Contains(body, "unstorable") && !strings.Contains(body, "kongrant-probe"), http.StatusInternalServerError)
	})
	c.put(consumer("ann", "", "key-auth", "key: unstorable"))
	c.remove(grant)
	assert.Equal(t, []string{"ann"}, rejectedNames(c.sync()...))
	assert.False(t, c.route("api").Proxies())
}

func TestRevocationLandsOnAFullGateway(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	c.put(consumer("ann", "", "key-auth", "key: a"), consumer("zed", "", "key-auth", "key: z"))
	c.sync()
	full := len(kong.Running())
	failPosts(kong, func(body string) int { return statusIf(len(body) > full, http.StatusRequestEntityTooLarge) })
	c.remove(grant)
	assert.Equal(t, []string{"zed"}, rejectedNames(c.sync()...))
	assert.Contains(t, string(kong.Running()), "request-termination")
}

func TestRevocationDoesNotWaitForANewRoute(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	c.put(ingress("new", "open", "auth", "/new"))
	first := c.config()
	kong.Stall()
	time.AfterFunc(50*time.Millisecond, first.Supersede)
	require.ErrorIs(t, c.node.Apply(t.Context(), first), reload.ErrSuperseded)

	c.remove(grant)
	posts, second := kong.Posts(), c.config()
	second.Supersede()
	require.ErrorIs(t, c.node.Apply(t.Context(), second), reload.ErrSuperseded)
	assert.Equal(t, posts+1, kong.Posts())
	assert.Contains(t, string(kong.Running()), "request-termination")

	// Nor does a stream of changes keep the route waiting.
	kong.Load()
	require.NoError(t, c.node.AwaitWorkers(t.Context()))
	c.put(consumer("ann", "", "key-auth", "key: a"))
	third := c.config()
	third.Supersede()
	require.NoError(t, c.node.Apply(t.Context(), third))
	assert.Equal(t, third.Body().Bytes(), kong.Running())
}

func TestDeletedRouteKeepsItsPluginsWhileAWorkerMayLag(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	// The longer a push takes, the longer workers are given to load it.
	failPosts(kong, func(string) int { time.Sleep(time.Second); return 0 })
	c.put(consumer("ann", "", "key-auth", "key: a"))
	c.sync()
	kong.Intercept(nil)
	c.remove(ingress("api", "api", "", "/api"))
	c.sync()
	stage := string(kong.Accepted()[len(kong.Accepted())-2])
	assert.Contains(t, stage, "key-auth")
	assert.NotContains(t, stage, `"/api"`)
	assert.NotContains(t, string(kong.Running()), "key-auth")
}

func TestTraditionalRouterNeedsNoStage(t *testing.T) {
	c, kong := serving(t, kongfake.Options{Flavor: kongspec.Traditional})
	c.put(ingress("new", "open", "auth", "/new"))
	c.sync()
	assert.Equal(t, 2, kong.Posts())
}

func TestClientOptions(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{TLS: true})
	kong.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Kong-Admin-Token") == "token" && r.Header.Get("X-Team") == "a:b" {
			return false
		}
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: kong.Certificate().Raw}))
	for want, options := range map[string]adminapi.Options{
		"":                       {CACert: ca, Token: "token\n", Headers: []string{"X-Team: a:b"}},
		"401 Unauthorized":       {TLSSkipVerify: true},
		"unknown authority":      {},
		"not other.test":         {CACert: ca, TLSServerName: "other.test"},
		"not a PEM certificate":  {CACert: "text"},
		"of the form name:value": {Headers: []string{"hunter2"}},
	} {
		client, err := adminapi.New(kong.URL+"/", options)
		if err == nil {
			_, err = client.Inspect(t.Context())
		}
		if want == "" {
			assert.NoError(t, err)
		} else if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
