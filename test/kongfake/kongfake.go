// Package kongfake is an in-process stand-in for the Admin API of a DB-less Kong 3.9. It proxies
// nothing. The contract tests in internal/dataplane/push hold it to a real Kong's behaviour.
package kongfake

import (
	"cmp"
	"crypto/md5" //nolint:gosec // Kong's configuration hash.
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// Options configures a stand-in. The zero value is open-source Kong with its default settings.
type Options struct {
	Flavor     kongspec.RouterFlavor
	Enterprise bool
	// MaxBodySize is the largest request, 10 MiB by default.
	MaxBodySize int64
	// TLS serves HTTPS with a self-signed certificate.
	TLS bool
}

func (o Options) plugins() []string {
	if o.Enterprise {
		return append([]string{"mtls-auth"}, bundled...)
	}
	return bundled
}

// Kong is a running stand-in.
type Kong struct {
	*httptest.Server
	options Options

	mu        sync.Mutex
	hash      string
	body      []byte
	entities  map[string][]entity
	accepted  [][]byte
	posts     int
	intercept func(http.ResponseWriter, *http.Request) bool
	// loaded holds the upstreams that the worker has balancers for.
	loaded  []entity
	stalled bool
}

// Start serves an empty Kong on loopback until the test ends.
func Start(t testing.TB, options Options) *Kong {
	k := &Kong{options: options}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", k.root)
	mux.HandleFunc("GET /status", k.status)
	mux.HandleFunc("GET /timers", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"worker": object{"id": 0, "count": 1}})
	})
	mux.HandleFunc("GET /schemas/plugins/{name}", schema)
	mux.HandleFunc("GET /upstreams/{name}/health", k.health)
	mux.HandleFunc("GET /upstreams/{name}", k.upstream)
	mux.HandleFunc("GET /upstreams/{name}/targets", k.upstream)
	mux.HandleFunc("GET /{collection}", k.list)
	mux.HandleFunc("POST /config", k.configure)
	k.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		k.mu.Lock()
		intercept := k.intercept
		k.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	if options.TLS {
		k.StartTLS()
	} else {
		k.Start()
	}
	t.Cleanup(k.Close)
	return k
}

// Intercept shows each request to a function first, which may delay it, or answer it and return
// true. Nil ends that.
func (k *Kong) Intercept(intercept func(http.ResponseWriter, *http.Request) (answered bool)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.intercept = intercept
}

// Restart forgets the configuration, as a new pod would.
func (k *Kong) Restart() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.hash, k.body, k.entities, k.loaded, k.stalled = "", nil, nil, nil, false
}

// Stall has the worker load no further configuration until Load is called, although they are accepted.
func (k *Kong) Stall() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stalled = true
}

// Load has a stalled worker load the configuration that is stored.
func (k *Kong) Load() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.loaded = k.entities["upstreams"]
}

// Running returns the configuration as it was sent, or nil.
func (k *Kong) Running() []byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.body
}

// Accepted returns every configuration that went live, oldest first.
func (k *Kong) Accepted() [][]byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.accepted)
}

// Posts counts the requests to POST /config, refused ones too.
func (k *Kong) Posts() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.posts
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body)
}

func (k *Kong) root(w http.ResponseWriter, _ *http.Request) {
	available := object{}
	for _, name := range k.options.plugins() {
		priority, _ := kongspec.Priority(name)
		available[name] = object{"version": "3.9.3", "priority": priority}
	}
	version, edition := "3.9.3", "community"
	if k.options.Enterprise {
		version, edition = "3.9.1.2", "enterprise"
	}
	reply(w, http.StatusOK, object{
		"version": version, "edition": edition, "plugins": object{"available_on_server": available},
		"configuration": object{
			"database": "off", "router_flavor": cmp.Or(k.options.Flavor, kongspec.TraditionalCompatible), "proxy_listeners": []object{{"port": 8000}},
		},
	})
}

func (k *Kong) status(w http.ResponseWriter, _ *http.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	reply(w, http.StatusOK, object{"configuration_hash": cmp.Or(k.hash, strings.Repeat("0", 32))})
}

func (k *Kong) stored(collection string) []entity {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.entities[collection]
}

// health answers from what the worker has loaded, about an upstream that is stored.
func (k *Kong) health(w http.ResponseWriter, r *http.Request) {
	named := func(e entity) bool { return e.text("name") == r.PathValue("name") }
	k.mu.Lock()
	defer k.mu.Unlock()
	if !slices.ContainsFunc(k.entities["upstreams"], named) {
		reply(w, http.StatusNotFound, object{"message": "Not found"})
		return
	}
	upstream, found := lo.Find(k.loaded, named)
	if !found {
		reply(w, http.StatusOK, object{})
		return
	}
	hosts := lo.Map(upstream.children("targets"), func(target entity, _ int) object {
		address := target.text("target")
		return object{"host": address[:max(strings.LastIndex(address, ":"), 0)]}
	})
	reply(w, http.StatusOK, object{"data": object{"health": "HEALTHCHECKS_OFF", "details": object{"hosts": hosts}}})
}

// upstream returns one upstream, or with /targets its targets.
func (k *Kong) upstream(w http.ResponseWriter, r *http.Request) {
	upstream, found := lo.Find(k.stored("upstreams"), func(e entity) bool { return e.text("name") == r.PathValue("name") })
	switch {
	case !found:
		reply(w, http.StatusNotFound, object{"message": "Not found"})
	case strings.HasSuffix(r.URL.Path, "/targets"):
		reply(w, http.StatusOK, object{"data": upstream["targets"]})
	default:
		reply(w, http.StatusOK, lo.OmitByKeys(upstream, []string{"targets"}))
	}
}

func (k *Kong) list(w http.ResponseWriter, r *http.Request) {
	collection, known := collections[r.PathValue("collection")]
	if !known {
		reply(w, http.StatusNotFound, object{"message": "Not found"})
		return
	}
	all := k.stored(collection)
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	size, _ := strconv.Atoi(cmp.Or(r.FormValue("size"), "100"))
	end := min(offset+size, len(all))
	page := object{"data": all[min(offset, end):end]}
	if end < len(all) {
		page["offset"] = strconv.Itoa(end)
	}
	reply(w, http.StatusOK, page)
}

func (k *Kong) configure(w http.ResponseWriter, r *http.Request) {
	k.mu.Lock()
	k.posts++
	k.mu.Unlock()
	if r.ContentLength > cmp.Or(k.options.MaxBodySize, 10<<20) {
		_, _ = io.Copy(io.Discard, r.Body)
		http.Error(w, "<html><title>413 Request Entity Too Large</title></html>", http.StatusRequestEntityTooLarge)
		return
	}
	body, err := io.ReadAll(r.Body)
	var document entity
	if err != nil || json.Unmarshal(body, &document) != nil {
		reply(w, http.StatusBadRequest, object{"message": "Cannot parse JSON body"})
		return
	}
	entities := flatten(document)
	if status, refusal := validate(entities, k.options, r.URL.Query().Get("flatten_errors") == "1"); refusal != nil {
		reply(w, status, refusal)
		return
	}
	link(entities)
	k.mu.Lock()
	k.hash, k.body, k.entities, k.accepted = "", body, entities, append(k.accepted, body)
	if !k.stalled {
		k.loaded = entities["upstreams"]
	}
	if len(entities) > 0 {
		// Kong's hash is that of the bytes only if they come as YAML.
		salt := ""
		if r.Header.Get("Content-Type") == "application/json" {
			salt = strconv.Itoa(k.posts)
		}
		k.hash = fmt.Sprintf("%x", md5.Sum(append([]byte(salt), body...))) //nolint:gosec // Kong's configuration hash.
	}
	k.mu.Unlock()
	w.WriteHeader(http.StatusCreated)
	_, _ = w.Write(body) // Kong echoes every entity, secrets too.
}
