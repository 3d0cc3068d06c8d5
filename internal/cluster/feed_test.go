package cluster

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/kongrant/kongrant/internal/store"
)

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

// follow runs a feed for some time on a simulated clock.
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
	server.follow(t, 2*time.Second, 4*time.Second)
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
