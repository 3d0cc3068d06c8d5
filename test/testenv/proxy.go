package testenv

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// APIProxy stands before an API server, and delays, cuts or refuses the requests that a test chooses.
// Give a controller its URL with --apiserver-host.
type APIProxy struct {
	URL string

	mu     sync.Mutex
	faults []*fault
	open   map[*exchange]bool
	served []APIRequest
}

// APIRequest describes a request. As a filter, an empty field matches any request.
type APIRequest struct {
	// Verb is "list", "watch" or else the method, in lower case.
	Verb string
	// Resource is a plural, such as "ingresses". Discovery has none.
	Resource, Namespace string
	// Name is from the path, or from a field selector.
	Name string
}

type fault struct {
	filter APIRequest
	// status answers the request. With none, the request waits.
	status int
	ended  chan struct{}
}

type exchange struct {
	APIRequest
	cut context.CancelFunc
}

// StartAPIProxy runs a proxy until the test ends. Whoever calls, the proxy acts with the rights of the kubeconfig.
func StartAPIProxy(t testing.TB, kubeconfigPath string) *APIProxy {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfigPath)
	require.NoError(t, err)
	target, err := url.Parse(config.Host)
	require.NoError(t, err)
	transport, err := rest.TransportFor(config)
	require.NoError(t, err)

	p := &APIProxy{open: map[*exchange]bool{}}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		ctx, cut := context.WithCancel(request.Context())
		defer cut()
		current := &exchange{describe(request), cut}
		defer p.track(current)()
		if refusal := p.find(current.APIRequest, true); refusal != nil {
			if refusal.status == http.StatusTooManyRequests {
				response.Header().Set("Retry-After", "2")
			}
			response.WriteHeader(refusal.status)
			return
		}
		if current.Verb != "watch" {
			p.await(ctx, current.APIRequest)
		}
		forward := httputil.NewSingleHostReverseProxy(target)
		forward.Transport, forward.FlushInterval = transport, -1
		forward.ErrorLog = log.New(io.Discard, "", 0) // It would report each watch that is cut.
		if current.Verb == "watch" {
			forward.ModifyResponse = func(events *http.Response) error {
				events.Body = delayedBody{events.Body, func() { p.await(ctx, current.APIRequest) }}
				return nil
			}
		}
		forward.ServeHTTP(response, request.WithContext(ctx))
	}))
	t.Cleanup(func() {
		p.Cut(APIRequest{})
		server.Close()
	})
	p.URL = server.URL
	return p
}

// Delay holds matching requests until end is called. A watch stays open and is silent, and loses no event.
func (p *APIProxy) Delay(filter APIRequest) (end func()) { return p.add(filter, 0) }

// Refuse answers new matching requests with a status until end is called. Open watches go on.
func (p *APIProxy) Refuse(filter APIRequest, status int) (end func()) { return p.add(filter, status) }

// Cut breaks off matching requests, and answers new ones with 503 until end is called.
func (p *APIProxy) Cut(filter APIRequest) (end func()) {
	end = p.Refuse(filter, http.StatusServiceUnavailable)
	p.mu.Lock()
	defer p.mu.Unlock()
	for current := range p.open {
		if filter.matches(current.APIRequest) {
			current.cut()
		}
	}
	return end
}

// Requests returns the matching requests that have arrived so far, in order.
func (p *APIProxy) Requests(filter APIRequest) []APIRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.served), func(request APIRequest) bool { return !filter.matches(request) })
}

func (p *APIProxy) add(filter APIRequest, status int) (end func()) {
	added := &fault{filter, status, make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, added)
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faults = slices.DeleteFunc(p.faults, func(f *fault) bool { return f == added })
		close(added.ended)
	})
}

func (p *APIProxy) track(current *exchange) (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[current] = true
	p.served = append(p.served, current.APIRequest)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, current)
	}
}

// find returns a refusal, or else a delay, that applies to the request.
func (p *APIProxy) find(request APIRequest, refusal bool) *fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.faults {
		if (f.status != 0) == refusal && f.filter.matches(request) {
			return f
		}
	}
	return nil
}

func (p *APIProxy) await(ctx context.Context, request APIRequest) {
	for delay := p.find(request, false); delay != nil && ctx.Err() == nil; delay = p.find(request, false) {
		select {
		case <-delay.ended:
		case <-ctx.Done():
		}
	}
}

// delayedBody waits between reading and handing on, so that a delay also holds a read that began before it.
type delayedBody struct {
	io.ReadCloser
	await func()
}

func (b delayedBody) Read(buffer []byte) (int, error) {
	defer b.await()
	return b.ReadCloser.Read(buffer)
}

func (filter APIRequest) matches(request APIRequest) bool {
	same := func(want, got string) bool { return want == "" || want == got }
	return same(filter.Verb, request.Verb) && same(filter.Resource, request.Resource) &&
		same(filter.Namespace, request.Namespace) && same(filter.Name, request.Name)
}

func describe(request *http.Request) APIRequest {
	described := APIRequest{Verb: strings.ToLower(request.Method)}
	parts, prefix := strings.Split(strings.Trim(request.URL.Path, "/"), "/"), 3 // apis, group, version
	if parts[0] == "api" {
		prefix--
	}
	if len(parts) <= prefix {
		return described
	}
	if parts = parts[prefix:]; parts[0] == "namespaces" && len(parts) > 2 {
		described.Namespace, parts = parts[1], parts[2:]
	}
	described.Resource = parts[0]
	query := request.URL.Query()
	if name, named := strings.CutPrefix(query.Get("fieldSelector"), "metadata.name="); named {
		described.Name = name
	}
	switch {
	case len(parts) > 1:
		described.Name = parts[1]
	case query.Has("watch"):
		described.Verb = "watch"
	case request.Method == http.MethodGet:
		described.Verb = "list"
	}
	return described
}
