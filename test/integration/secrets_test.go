package integration

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/test/kongfake"
)

// refuseFetches forbids the fetching of one Secret while the flag is set. Watches go on, as they do
// when a namespace's owner deletes the controller's RoleBinding.
func (w *world) refuseFetches(name string, refusing *atomic.Bool) string {
	return w.throughProxy(func(response http.ResponseWriter, request *http.Request) bool {
		refuse := refusing.Load() && strings.HasSuffix(request.URL.Path, "/secrets") && request.URL.Query().Get("fieldSelector") == "metadata.name="+name
		if refuse {
			response.WriteHeader(http.StatusForbidden)
		}
		return refuse
	})
}

func TestASecretThatCannotBeFetchedHoldsUpNoRevocation(t *testing.T) {
	for name, stuck := range map[string]string{"changed": "acme", "newly used": "late"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(shop, credential("acme", "acme-1"), consumer("acme", ""), credential("late", "late-1"),
				credential("gone", "gone-1"), consumer("gone", ""), credential("leaked", "leaked-1"), consumer("leaked", ""))
			var refusing atomic.Bool
			controller, kong := w.startWithFake(w.refuseFetches(stuck, &refusing))

			refusing.Store(true)
			w.apply(credential("acme", "acme-2"), consumer("late", ""))
			controller.awaitLog(t, "list kind Secret")
			w.delete(credential("gone", "gone-1"), shopGrant)
			w.apply(credential("leaked", "leaked-2"))
			awaitConfig(t, kong, blocked, "!gone-1", "leaked-2", `"acme-`)

			refusing.Store(false)
			awaitConfig(t, kong, "acme-2", "late-1")
		})
	}
}

func TestAFirstConfigurationWaitsForItsSecrets(t *testing.T) {
	w := newWorld(t)
	w.apply(credential("acme", "acme-1"), consumer("acme", ""))
	var refusals atomic.Int32
	kong := kongfake.Start(t, kongfake.Options{})
	w.start("--kong-admin-url="+kong.URL, w.throughProxy(func(response http.ResponseWriter, request *http.Request) bool {
		// With a second between them, these outlast the wait of any later configuration.
		refuse := request.URL.Query().Get("fieldSelector") == "metadata.name=acme" && refusals.Add(1) <= 10
		if refuse {
			response.WriteHeader(http.StatusInternalServerError)
		}
		return refuse
	})).AwaitReady(t)
	for _, config := range kong.Accepted() {
		assert.Contains(t, string(config), "acme-1")
	}
}
