package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"slices"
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
	patience time.Duration

	mutex sync.Mutex
	// pushes holds those that await has not seen, and accepted counts all.
	pushes   []push
	accepted int
	// marker is the address by which the last stage shows that it is loaded.
	marker string
	// spare holds memory for bodies, which may be tens of megabytes each.
	spare [][]byte
}

func startRecorder(t *testing.T, gatewayURL string, patience time.Duration) *recorder {
	t.Helper()
	gateway, err := url.Parse(gatewayURL)
	require.NoError(t, err)
	r, mux := &recorder{patience: patience}, http.NewServeMux()
	mux.HandleFunc("POST /config", r.record)
	mux.HandleFunc("GET /status", r.status)
	mux.HandleFunc("GET /upstreams/{name}/health", r.health)
	mux.Handle("/", httputil.NewSingleHostReverseProxy(gateway))
	r.Server = httptest.NewServer(mux)
	t.Cleanup(r.Close)
	return r
}

func (r *recorder) record(w http.ResponseWriter, request *http.Request) {
	body := r.buffer(int(max(request.ContentLength, 0)))
	if _, err := io.ReadFull(request.Body, body); err != nil || len(body) == 0 {
		http.Error(w, "a configuration needs a length and a body", http.StatusBadRequest)
		return
	}
	arrived := time.Now()
	if strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/") {
		// A large configuration comes as the only part of an upload.
		body = body[bytes.IndexByte(body, '{') : bytes.LastIndexByte(body, '}')+1]
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.pushes = append(r.pushes, push{arrived, body})
	r.accepted++
	if _, rest, isStage := bytes.Cut(body, []byte(markerPrefix)); isStage {
		r.marker = markerPrefix + string(rest[:bytes.IndexByte(rest, ']')+1])
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	fmt.Fprint(w, "{}")
}

const markerPrefix = "[0100:"

// health says that what is accepted is live at once, too.
func (r *recorder) health(w http.ResponseWriter, _ *http.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	fmt.Fprintf(w, `{"data":{"details":{"hosts":[{"host":%q}]}}}`, r.marker)
}

// status gives a count as the hash. A real one would delay the next push by the time it takes.
func (r *recorder) status(w http.ResponseWriter, _ *http.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"configuration_hash":"%032x"}`, r.accepted)
}

// buffer returns spare memory, or new memory with room for the configuration to grow.
func (r *recorder) buffer(size int) []byte {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for len(r.spare) > 0 {
		buffer := r.spare[0]
		if r.spare = r.spare[1:]; cap(buffer) >= size {
			return buffer[:size]
		}
	}
	return make([]byte, size, size+size/8)
}

func (r *recorder) release(buffers ...[]byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.spare = append(r.spare, buffers...)
}

// prepare does, before a change is timed, the allocating and collecting that its pushes would cause.
func (r *recorder) prepare(size int) {
	const pushesPerChange = 2
	buffers := make([][]byte, pushesPerChange)
	for i := range buffers {
		buffers[i] = r.buffer(size)
		clear(buffers[i]) // The first write to a page is the slow one.
	}
	r.release(buffers...)
	runtime.GC()
}

func (r *recorder) unseen() (pushes []push) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	pushes, r.pushes = r.pushes, nil
	return pushes
}

// await returns the first push since a moment that shows something. It looks rarely, so as not to
// take the processor from what it measures.
func (r *recorder) await(t *testing.T, controller *process, since time.Time, shows func([]byte) bool) (found push) {
	t.Helper()
	for deadline := time.Now().Add(r.patience); found.body == nil; {
		require.True(t, time.Now().Before(deadline), "no push showed what was awaited within %s", r.patience)
		time.Sleep(time.Second)
		controller.requireRunning(t)
		for _, p := range r.unseen() {
			if found.body == nil && p.at.After(since) && shows(p.body) {
				found = push{p.at, slices.Clone(p.body)}
			}
			r.release(p.body)
		}
	}
	return found
}
