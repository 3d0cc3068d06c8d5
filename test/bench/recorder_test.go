package bench

import (
	"bytes"
	"crypto/md5" //nolint:gosec // It is the hash that Kong reports.
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// push is one configuration, with the moment at which its last byte arrived.
type push struct {
	at   time.Time
	body []byte
}

// recorder is an Admin API that accepts every configuration at once, so that only the controller is
// measured. Other requests, such as those for plugin schemas, go to a gateway that stays empty.
type recorder struct {
	*httptest.Server
	mutex  sync.Mutex
	pushes []push
	hash   [md5.Size]byte
}

func startRecorder(t *testing.T, gatewayURL string) *recorder {
	t.Helper()
	gateway, err := url.Parse(gatewayURL)
	require.NoError(t, err)
	r, mux := &recorder{}, http.NewServeMux()
	mux.HandleFunc("POST /config", r.record)
	mux.HandleFunc("GET /status", r.status)
	// What is accepted is live at once, too.
	mux.HandleFunc("GET /upstreams/{name}/health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":{}}`) })
	mux.Handle("/", httputil.NewSingleHostReverseProxy(gateway))
	r.Server = httptest.NewServer(mux)
	t.Cleanup(r.Close)
	return r
}

func (r *recorder) record(w http.ResponseWriter, request *http.Request) {
	body := make([]byte, max(request.ContentLength, 0))
	if _, err := io.ReadFull(request.Body, body); err != nil || len(body) == 0 {
		http.Error(w, "a configuration needs a length and a body", http.StatusBadRequest)
		return
	}
	if strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/") {
		// A large configuration comes as the only part of an upload.
		body = body[bytes.IndexByte(body, '{') : bytes.LastIndexByte(body, '}')+1]
	}
	arrived, hash := push{time.Now(), body}, md5.Sum(body) //nolint:gosec // As above.
	r.mutex.Lock()
	defer r.mutex.Unlock()
	// Only the latest few can matter, and each may be tens of megabytes.
	r.pushes, r.hash = append(r.pushes, arrived), hash
	if stale := len(r.pushes) - 64; stale >= 0 {
		r.pushes[stale].body = nil
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	fmt.Fprint(w, "{}")
}

func (r *recorder) status(w http.ResponseWriter, _ *http.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"configuration_hash":"%x"}`, r.hash)
}

func (r *recorder) all() []push {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return append([]push(nil), r.pushes...)
}

// await returns the first push since a moment that shows something. It looks rarely, so as not to
// take the processor from what it measures.
func (r *recorder) await(t *testing.T, controller *process, since time.Time, shows func([]byte) bool) push {
	t.Helper()
	seen := 0
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		time.Sleep(time.Second)
		controller.requireRunning(t)
		pushes := r.all()
		for _, p := range pushes[seen:] {
			if p.at.After(since) && shows(p.body) {
				return p
			}
		}
		seen = len(pushes)
	}
	require.FailNow(t, "the change did not reach the Admin API")
	return push{}
}
