package push_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/testenv"
)

const patience = time.Minute

func startBackend(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	backendPort = backend.Listener.Addr().(*net.TCPAddr).Port
	t.Cleanup(func() {
		backend.Close()
		backendPort = 1
	})
}

// caller sends requests through Kong.
type caller struct {
	*testing.T
	proxyURL string
}

var requests atomic.Int64

// get asks for a new path each time, because Kong's router remembers its answers.
func (c caller) get(prefix, key string) int {
	status, _ := request(http.MethodGet, fmt.Sprint(c.proxyURL, prefix, "/", requests.Add(1)), "", "apikey", key, "Connection", "close")
	return status
}

func (c caller) await(prefix, key string, status int) {
	c.Helper()
	streak := 0
	require.Eventually(c, func() bool {
		// Enough in a row to have met every worker.
		for streak = 0; streak < 40 && c.get(prefix, key) == status; streak++ {
			continue
		}
		return streak == 40
	}, patience, 20*time.Millisecond, "%s never answered %d", prefix, status)
}

// during counts the answers from before a change until it has had its effect.
func (c caller) during(prefix, key string, change func(), finally int) map[int]int {
	c.Helper()
	var done atomic.Bool
	var statuses []int
	var sender sync.WaitGroup
	sender.Go(func() {
		for !done.Load() {
			statuses = append(statuses, c.get(prefix, key))
			time.Sleep(2 * time.Millisecond)
		}
	})
	func() {
		defer sender.Wait()
		defer done.Store(true)
		change()
		c.await(prefix, key, finally)
	}()
	c.Logf("%s: %v", prefix, lo.CountValues(statuses))
	return lo.CountValues(statuses)
}

// ballast is 1,500 plugins, which take a worker long enough to load for requests to fall in between.
func ballast() []string {
	documents := []string{limit("ballast", 100)}
	for i := range 50 {
		name := fmt.Sprint("ballast", i)
		documents = append(documents, consumer(name, "ballast", "key-auth", "key: "+name))
		if i < 30 {
			documents = append(documents, service(name, "ballast"), ingress(name, name, "", "/"+name))
		}
	}
	return documents
}

func TestNothingGoesLiveBeforeItsPlugins(t *testing.T) {
	kong := testenv.StartKong(t, testenv.KongOptions{Env: map[string]string{"KONG_NGINX_WORKER_PROCESSES": "2"}})
	startBackend(t)
	ban := plugin("ban", "request-termination", "config: {status_code: 403}")
	c := newController(t, kong.AdminURL, append(ballast(), auth, sharedAuth, grant, service("open", ""),
		service("api", "platform:auth"), ingress("api", "api", "", "/api"))...)
	call := caller{t, kong.ProxyURL}
	staged := func(documents ...string) func() {
		return func() {
			c.put(documents...)
			c.sync()
		}
	}
	direct := func(documents ...string) func() {
		return func() {
			c.put(documents...)
			require.NoError(t, kong.PostConfig(t.Context(), c.config().Body().Bytes()))
		}
	}
	const reached = http.StatusOK

	assert.Zero(t, call.during("/api", "", staged(), 401)[reached], "an empty gateway")

	// Without staging the same requests do get through, or this test would prove nothing.
	attempts := []string{"try1", "try2", "try3", "try4", "try5"}
	assert.True(t, lo.SomeBy(attempts, func(name string) bool {
		return call.during("/"+name, "", direct(ingress(name, "open", "auth", "/"+name)), 401)[reached] > 0
	}))
	assert.True(t, lo.SomeBy(attempts, func(name string) bool {
		return call.during("/api", name, direct(ban, consumer(name, "ban", "key-auth", "key: "+name)), 403)[reached] > 0
	}))

	c.connect(kong.AdminURL)
	assert.Zero(t, call.during("/first", "", staged(ingress("first", "open", "auth", "/first")), 401)[reached], "a gateway not seen before")
	assert.Zero(t, call.during("/api", "b2", staged(consumer("b2", "ban", "key-auth", "key: b2")), 403)[reached], "a new consumer")

	narrow := staged(ingress("wide", "open", "", "/site"), ingress("narrow", "open", "auth", "/site/admin"))
	assert.Zero(t, call.during("/site/admin", "", narrow, 401)[reached], "a new route under a new open one")
	assert.Zero(t, call.during("/moved", "", staged(ingress("wide", "open", "auth", "/site", "/moved")), 401)[reached], "a wider match")

	c.remove(grant)
	assert.Zero(t, call.during("/api", "", staged(), 500)[reached], "a revocation")
	c.remove(sharedAuth)
	assert.Zero(t, call.during("/api", "", staged(grant, plugin("auth, namespace: platform", "basic-auth", "")), 401)[reached], "a grant's return")

	assert.Zero(t, call.during("/api", "", staged(service("v2", "auth"), ingress("api", "v2", "", "/api")), 401)[reached], "another service")
	call.await("/api", "ballast1", reached)
	swap := func() {
		staged(service("v3", "auth"), ingress("api", "v3", "", "/api"))()
		time.Sleep(time.Second) // The answers are the same before and after, so nothing shows when it is over.
	}
	assert.Equal(t, []int{reached}, lo.Keys(call.during("/api", "ballast1", swap, reached)), "with the same plugins, nobody notices")
}
