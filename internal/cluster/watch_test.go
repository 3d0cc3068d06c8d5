package cluster

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"

	"github.com/kongrant/kongrant/internal/store"
)

// The default handlers sleep by the real clock, which on a simulated one is years.
func init() { utilruntime.ErrorHandlers = nil }

// silentServer serves an empty list of Secrets, and watches that never say anything or end.
type silentServer struct {
	forbidsUntil time.Time
	// refusals and watches count requests.
	refusals, watches int
}

func (s *silentServer) RoundTrip(request *http.Request) (*http.Response, error) {
	status, body := http.StatusOK, `{"metadata": {"resourceVersion": "1"}}`
	switch {
	case time.Now().Before(s.forbidsUntil):
		status = http.StatusForbidden
		s.refusals++
	case request.URL.Path == "/api/v1":
		body = `{"resources": [{"name": "secrets", "kind": "Secret"}]}`
	case request.URL.Query().Has("watch"):
		s.watches++
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// follow runs a watcher for some time on a simulated clock.
func (s *silentServer) follow(t *testing.T, forbidden, total time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		s.forbidsUntil = time.Now().Add(forbidden)
		client, err := NewClient(&rest.Config{Host: "http://127.0.0.1:1", Transport: s})
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), total)
		defer cancel()
		client.Follow(ctx, Query{Kind: store.Secrets.Kind}, func([]*store.Entry) {})
	})
}

func TestTheRefusalsOfAStartingServerDelayLittle(t *testing.T) {
	var server silentServer
	server.follow(t, 2*time.Second, 5*time.Second)
	assert.Equal(t, 1, server.watches)
}

func TestALastingRefusalIsSeldomRetried(t *testing.T) {
	var server silentServer
	server.follow(t, time.Hour, 5*time.Minute)
	assert.InDelta(t, 22, server.refusals, 3)
}

func TestAWatchThatOutlivesItsTimeLimitIsReplaced(t *testing.T) {
	var server silentServer
	server.follow(t, 0, 12*time.Minute)
	assert.Greater(t, server.watches, 1)
}

// followSecrets runs a watcher on a simulated clock, and returns a function that tells the names it knows.
func followSecrets(t *testing.T, server *secretServer, log *[]string) (*Client, func() []string) {
	client, err := NewClient(&rest.Config{Host: "http://127.0.0.1:1", Transport: server})
	require.NoError(t, err)
	ctx := logr.NewContext(t.Context(), funcr.New(func(_, line string) { *log = append(*log, line) }, funcr.Options{}))
	var names []string
	go client.Follow(ctx, Query{Kind: store.Secrets.Kind}, func(entries []*store.Entry) {
		names = lo.Map(entries, func(entry *store.Entry, _ int) string { return entry.Name })
	})
	time.Sleep(2 * steadyAfter)
	return client, func() []string {
		synctest.Wait()
		return names
	}
}

func (s *secretServer) locked(action func()) {
	s.Lock()
	defer s.Unlock()
	action()
}

func TestABrokenConnectionResumesWithoutAList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &secretServer{secrets: map[string]corev1.Secret{}}
		server.change("a", false)
		_, names := followSecrets(t, server, new([]string))
		server.locked(func() {
			server.change("b", false)
			_, _ = io.WriteString(server.watcher, `{"type": "ADDED", "object": {"metad`)
			server.endWatch(io.ErrUnexpectedEOF)
		})
		synctest.Wait()
		server.locked(func() { server.flush(1) })
		assert.Equal(t, []string{"a", "b"}, names())
		assert.Equal(t, 2, server.watches)
		assert.Len(t, server.lists, 1)
	})
}

func TestAFailingWatchBacksOffAndShowsUntilItRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &secretServer{secrets: map[string]corev1.Secret{}}
		server.change("a", false)
		var log []string
		client, names := followSecrets(t, server, &log)
		stale := func() float64 { return testutil.ToFloat64(client.metrics.stale.WithLabelValues("Secret")) }
		assert.Zero(t, stale())

		server.locked(func() {
			server.change("a", true)
			server.down, server.requests = true, 0
			server.endWatch(nil)
		})
		time.Sleep(5 * time.Minute)
		assert.Equal(t, []string{"a"}, names(), "what was last seen stays")
		assert.InDelta(t, 65, server.requests, 15, "a request every four to six seconds")
		assert.GreaterOrEqual(t, testutil.ToFloat64(client.metrics.errors.WithLabelValues("Secret")), float64(server.requests))
		assert.Equal(t, 1.0, stale())
		require.Len(t, log, 1)
		assert.Regexp(t, `Cannot watch a kind.*"error"=.*"kind"="Secret"`, log[0])

		server.locked(func() { server.down = false })
		time.Sleep(8 * time.Second)
		assert.Empty(t, names())
		assert.Zero(t, stale())
		require.Len(t, log, 2)
		assert.Contains(t, log[1], "Watching a kind again")
		for _, query := range server.lists {
			assert.False(t, query.Has("resourceVersion"), "every list is a consistent read")
		}
	})
}
