package testenv

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKongProxiesToLoopbackAndRestartsEmpty(t *testing.T) {
	t.Parallel()
	stream := FreeAddr(t)
	kong := StartKong(t, KongOptions{StreamListen: []string{stream}})
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer backend.Close()

	err := kong.PostConfig(t.Context(), []byte(`{"_format_version": "3.0", "plugins": [{"name": "no-such-plugin"}]}`))
	require.ErrorContains(t, err, "'no-such-plugin' not enabled")

	config := fmt.Appendf(nil, `{"_format_version": "3.0", "services": [{"url": %q, "routes": [{"paths": ["/"]}]}]}`,
		strings.Replace(backend.URL, loopback, BackendHost, 1))
	require.NoError(t, kong.PostConfig(t.Context(), config))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, call(t.Context(), http.MethodGet, kong.ProxyURL, nil, http.StatusTeapot))
	}, patience, 50*time.Millisecond)
	require.Error(t, tryBind(stream), "the stream listener is open")

	kong.Stop(t)
	_, err = net.Dial("tcp", strings.TrimPrefix(kong.AdminURL, "http://"))
	require.Error(t, err, "a stopped Kong accepts no connection")

	kong.Restart(t)
	require.NoError(t, call(t.Context(), http.MethodGet, kong.StatusURL+"/status/ready", nil, http.StatusServiceUnavailable))
	require.NoError(t, kong.PostConfig(t.Context(), config))
}

func TestKongOnPostgresKeepsItsEntities(t *testing.T) {
	t.Parallel()
	kong := StartKong(t, KongOptions{Postgres: StartPostgres(t)})

	require.NoError(t, call(t.Context(), http.MethodPost, kong.AdminURL+"/consumers", []byte(`{"username": "ada"}`), http.StatusCreated))
	kong.Restart(t)
	require.NoError(t, call(t.Context(), http.MethodGet, kong.AdminURL+"/consumers/ada", nil, http.StatusOK))
}
