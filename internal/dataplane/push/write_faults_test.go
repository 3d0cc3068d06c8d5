package push_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// interceptWrites returns a proxy that shows each write of an entity to a function, and answers it with
// the status that the function returns, if any.
func interceptWrites(t *testing.T, adminURL string, status func(r *http.Request, body string) int) string {
	proxy := httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(adminURL)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := lo.Must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/validate") {
			if code := status(r, string(body)); code != 0 {
				http.Error(w, `{"message": "refused"}`, code)
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTwoRefusalsInARowFromADatabase(t *testing.T) {
	konnect := kongfake.StartKonnect(t, "test", "token")
	c := newKonnectController(t, interceptWrites(t, konnect.URL, func(_ *http.Request, body string) int {
		if strings.Contains(body, "refused") {
			return http.StatusBadRequest
		}
		return 0
	}), auth, service("api", "auth"), ingress("a", "api", "", "/a"), ingress("b", "api", "", "/b"))
	// Each refusal leaves a stage half written, and the next stage is based on that.
	for _, name := range []string{"refused1", "refused2", "refused3"} {
		c.put(consumer(name, "", "key-auth", "key: "+name))
		var refusal *rejection.Error
		require.ErrorAs(t, c.node.Apply(t.Context(), c.config()), &refusal)
		require.Equal(t, []string{name}, rejectedNames(refusal))
		c.setAside.Add(refusal, c.objects)
	}
}

func TestOnlyALastingConflictIsBlamed(t *testing.T) {
	konnect := kongfake.StartKonnect(t, "test", "token")
	var raced atomic.Bool
	c := newKonnectController(t, interceptWrites(t, konnect.URL, func(_ *http.Request, body string) int {
		if strings.Contains(body, `"username":"taken"`) || strings.Contains(body, `"username":"ann"`) && !raced.Swap(true) {
			return http.StatusConflict
		}
		return 0
	}), consumer("ann", "", "key-auth", "key: a"), consumer("taken", "", "key-auth", "key: t"))
	assert.Equal(t, []string{"taken"}, rejectedNames(c.sync()...))
	assert.Len(t, konnect.Entities("key-auths"), 1)
}

func TestLosingARaceToAnotherWriterBlamesNobody(t *testing.T) {
	adminURL := testenv.StartKong(t, testenv.KongOptions{Postgres: testenv.StartPostgres(t), Env: map[string]string{
		"KONG_DB_UPDATE_FREQUENCY": "0.1", "KONG_WORKER_STATE_UPDATE_FREQUENCY": "0.1",
	}}).AdminURL
	// The other writer is always just ahead with the same plugin, under an id of its own.
	var raced atomic.Bool
	tap := newTap(t, interceptWrites(t, adminURL, func(r *http.Request, body string) int {
		if r.URL.Path == "/plugins" && !raced.Swap(true) {
			_, withoutID, _ := strings.Cut(body, ",")
			status, _ := request(http.MethodPost, adminURL+"/plugins", "{"+withoutID)
			assert.Equal(t, http.StatusCreated, status)
		}
		return 0
	}))
	c := newController(t, tap.URL, auth, service("api", "auth"), ingress("api", "api", "", "/api"))
	assert.Empty(t, c.sync())
	assert.Contains(t, tap.writes(), http.StatusConflict)
}

var errDeposed = errors.New("deposed")

// fencedAfter returns a context that permits writes until a condition holds.
func fencedAfter(t *testing.T, deposed func() bool) context.Context {
	return adminapi.WithFence(t.Context(), func() error {
		if deposed() {
			return errDeposed
		}
		return nil
	})
}

func TestAFenceStopsAPushBetweenItsStages(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	c.put(ingress("new", "open", "auth", "/new"))
	stored := len(kong.Accepted())
	require.ErrorIs(t, c.node.Apply(fencedAfter(t, func() bool { return len(kong.Accepted()) > stored }), c.config()), errDeposed)
	assert.Len(t, kong.Accepted(), stored+1)
}

func TestAFenceBreaksOffAnUpload(t *testing.T) {
	c, kong := serving(t, kongfake.Options{})
	c.put(hugeIngress("new"))
	stored := len(kong.Accepted())
	var checks atomic.Int32
	require.ErrorIs(t, c.node.Apply(fencedAfter(t, func() bool { return checks.Add(1) > 3 }), c.config()), errDeposed)
	assert.Len(t, kong.Accepted(), stored)
}

func TestAPanicInAPushReachesItsCaller(t *testing.T) {
	t.Run("rendering", func(t *testing.T) {
		c, _ := serving(t, kongfake.Options{})
		c.config()
		c.result.State.Plugins[0].Plugin.Config = []byte("{")
		var panicked *panics.Error
		require.ErrorAs(t, panics.Catch(func() error { return c.node.Apply(t.Context(), rollout.NewConfig(c.result.State)) }), &panicked)
		c.sync()
	})
	t.Run("a write to a database", func(t *testing.T) {
		c := newKonnectController(t, kongfake.StartKonnect(t, "test", "token").URL, consumer("ann", "", "key-auth", "key: a"))
		var panicked *panics.Error
		require.ErrorAs(t, c.node.Apply(adminapi.WithFence(t.Context(), func() error { panic("hunter2") }), c.config()), &panicked)
		assert.NotContains(t, panicked.Error()+panicked.Stack, "hunter2")
		c.sync()
	})
}
