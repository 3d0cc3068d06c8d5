package integration

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (c *Controller) signal(t *testing.T, signal syscall.Signal) {
	require.NoError(t, c.cmd.Process.Signal(signal))
}

// thaw continues a frozen leader, and waits until it knows that another replica leads.
func (c *Controller) thaw(t *testing.T) {
	before := len(c.Log(t))
	c.signal(t, syscall.SIGCONT)
	Eventually(t, func(collect *assert.CollectT) { assert.Contains(collect, c.Log(t)[before:], "standby=true") })
}

func TestAThawedLeaderDoesNotFinishItsPush(t *testing.T) {
	w := newWorld(t)
	leader, kong, settings := w.leadOnePod(t)
	w.start(settings...).AwaitReady(t)

	// The leader is frozen between a stage and its goal, and is told on waking that the stage is live.
	var frozen atomic.Bool
	posts := kong.Posts()
	kong.Intercept(func(response http.ResponseWriter, request *http.Request) bool {
		if kong.Posts() == posts || !strings.HasSuffix(request.URL.Path, "/health") || frozen.Swap(true) {
			return false
		}
		leader.signal(t, syscall.SIGSTOP)
		_, _ = io.WriteString(response, `{"data": {}}`)
		return true
	})
	w.apply(service("returns", "$platform:auth"), ingress("returns", "returns"))
	Eventually(t, func(t *assert.CollectT) { assert.True(t, frozen.Load()) })
	w.delete(shopGrant)
	awaitConfig(t, kong, blocked, "!"+keyAuth)

	revoked := len(kong.Accepted())
	leader.thaw(t)
	for _, config := range kong.Accepted()[revoked:] {
		assert.NotContains(t, string(config), keyAuth)
	}
}

func TestWhatAnOldLeaderWritesLateToADatabaseIsRepaired(t *testing.T) {
	withDatabases(t, func(w *world, newDatabase func() database) {
		t, db := w.t, newDatabase()
		old := db.address()
		w.apply(shop)
		settings := []string{"POD_NAMESPACE=$platform", "--proxy-timeout-seconds=600", "--kong-admin-concurrency=1"}
		leader := w.start(append(settings, "--kong-admin-url="+old.url)...)
		db.await("routes", "/orders")
		successor := w.start(append(settings, "--kong-admin-url="+db.address().url)...).AwaitReady(t)

		// The leader is frozen with one write under way, and with more to follow.
		late := make(chan *http.Request, 1)
		answer := make(chan *httptest.ResponseRecorder, 1)
		defer close(answer)
		var frozen atomic.Bool
		old.intercept.Store(new(func(response http.ResponseWriter, request *http.Request) bool {
			if !isConfigurationWrite(request) || !strings.Contains(request.URL.Path, "/key-auth") || frozen.Swap(true) {
				return false
			}
			request = request.Clone(context.Background())
			request.Body = io.NopCloser(bytes.NewReader(lo.Must(io.ReadAll(request.Body))))
			leader.signal(t, syscall.SIGSTOP)
			late <- request
			if recorded := <-answer; recorded != nil {
				response.WriteHeader(recorded.Code)
				_, _ = recorded.Body.WriteTo(response)
			}
			return true
		}))
		keys := []string{credential("a", "leaked-a"), credential("b", "leaked-b")}
		w.apply(append(keys, strings.Replace(consumer("a", ""), "[a]", "[a, b]", 1))...)
		Eventually(t, func(t *assert.CollectT) { assert.Len(t, late, 1) })
		w.delete(append(keys, shopGrant)...)
		db.await("plugins", "!key-auth")
		successor.AwaitReady(t)
		// The write arrives long after the new leader has compared the database, and just after it has done so again.
		time.Sleep(12 * time.Second)

		writes, recorded := old.writes.Load(), httptest.NewRecorder()
		db.ServeHTTP(recorded, <-late)
		require.Less(t, recorded.Code, http.StatusMultipleChoices, recorded.Body.String())
		answer <- recorded
		leader.thaw(t)
		db.await("key-auths", "!leaked")
		successor.awaitLog(t, "A former leader may have written to the database")
		assert.Equal(t, writes, old.writes.Load(), "writes by the thawed leader")
	})
}

func TestAWriteThatOutlivesItsLeaderIsRepaired(t *testing.T) {
	w := newWorld(t)
	db := fakeDatabase(t)
	w.apply(shop)
	w.start("--kong-admin-url=" + db.address().url).AwaitReady(t)
	late := httptest.NewRequest(http.MethodPut, "/consumers/late", strings.NewReader(`{"username": "late", "tags": ["managed-by-ingress-controller"]}`))
	db.ServeHTTP(httptest.NewRecorder(), late)
	require.Contains(t, db.list("consumers"), "late")
	db.await("consumers", "!late")
}
