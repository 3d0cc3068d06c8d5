package push_test

import (
	"context"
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

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/testenv"
)

// tap is a proxy in front of an Admin API that notes what is written through it.
type tap struct {
	*httptest.Server
	mu sync.Mutex
	// answers holds the status of each write.
	answers []int
}

func newTap(t *testing.T, adminURL string) *tap {
	tap := &tap{}
	proxy := httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(adminURL)))
	proxy.ModifyResponse = func(response *http.Response) error {
		tap.mu.Lock()
		defer tap.mu.Unlock()
		if response.Request.Method != http.MethodGet && !strings.HasSuffix(response.Request.URL.Path, "/validate") {
			tap.answers = append(tap.answers, response.StatusCode)
		}
		return nil
	}
	tap.Server = httptest.NewServer(proxy)
	t.Cleanup(tap.Close)
	return tap
}

// writes returns the statuses of the writes since it was last called.
func (tap *tap) writes() (answers []int) {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	answers, tap.answers = tap.answers, nil
	return answers
}

// controller does what the real one does around package push.
type controller struct {
	*testing.T
	node     *push.Node
	objects  *store.Store
	options  translator.Options
	setAside rejection.SetAside
	result   *translator.Result
}

func newController(t *testing.T, adminURL string, documents ...string) *controller {
	c := &controller{T: t, objects: store.New()}
	c.connect(adminURL)
	c.put(documents...)
	return c
}

// connect starts afresh, as a restarted controller does.
func (c *controller) connect(adminURL string) {
	c.node, c.setAside = push.NewNode(lo.Must(adminapi.New(adminURL, adminapi.Options{Timeout: 2 * time.Minute}))), rejection.SetAside{}
	c.Cleanup(c.node.Close)
	info, err := c.node.Inspect(c.Context())
	require.NoError(c, err)
	c.options = translator.Options{Target: translator.Target{Kong: info.Target}}
}

func (c *controller) recover() {
	contents, err := c.node.Read(c.Context())
	require.NoError(c, err)
	c.options.Accepted = contents.Memory
}

func (c *controller) load(documents []string) []*store.Entry {
	if len(documents) == 0 {
		return nil
	}
	set, err := manifest.Load([]string{"-"}, strings.NewReader(strings.Join(documents, "\n---\n")), "shop")
	require.NoError(c, err)
	return set.Entries
}

func (c *controller) put(documents ...string) {
	for _, entry := range c.load(documents) {
		c.objects.Put(entry)
	}
}

func (c *controller) remove(documents ...string) {
	for _, entry := range c.load(documents) {
		require.NotNil(c, c.objects.Delete(entry.Ref))
	}
}

func (c *controller) config() *rollout.Config {
	c.result = translator.Translate(c.objects, c.setAside.Exclude(c.options, c.objects))
	return rollout.NewConfig(c.result.State)
}

// sync converges, and returns the refusals on the way.
func (c *controller) sync() (refusals []*rejection.Error) {
	c.Helper()
	require.NoError(c, push.Convergence{
		SetAside: &c.setAside, Objects: func() *store.Store { return c.objects },
		Apply: func(ctx context.Context, config *rollout.Config) error {
			err := c.node.Apply(ctx, config)
			if err == nil {
				c.options.Accepted = c.result.Memory
			}
			return err
		},
		Translate: func(refusal *rejection.Error) (*rollout.Config, error) {
			refusals = append(refusals, refusal)
			return c.config(), nil
		},
	}.Run(c.Context(), c.config()))
	return lo.Compact(refusals)
}

// setLoadPatience shortens the time after which a configuration has failed to load, until the test ends.
func setLoadPatience(t *testing.T, patience time.Duration) {
	usual := reload.Patience
	reload.Patience = patience
	t.Cleanup(func() { reload.Patience = usual })
}

func (c *controller) route(ingress string) *kongstate.Route {
	route, _ := lo.Find(c.result.State.Routes, func(r *kongstate.Route) bool { return r.Source.Name == ingress })
	return route
}

func rejectedNames(refusals ...*rejection.Error) []string {
	return lo.FlatMap(refusals, func(r *rejection.Error, _ int) []string {
		return lo.Map(r.Rejections, func(c rejection.Rejection, _ int) string { return c.Name })
	})
}

// request returns the status and body of an answer, or 0 if there was none.
func request(method, address, body string, header ...string) (int, string) {
	r := lo.Must(http.NewRequest(method, address, strings.NewReader(body)))
	r.Header.Set("Content-Type", "application/json")
	for pair := range lo.Chunk(header, 2) {
		r.Header.Set(header[2*pair], header[2*pair+1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// The objects of the tests. Unless they say otherwise, they are in namespace shop.

func plugin(name, pluginType, rest string) string {
	return fmt.Sprintf("apiVersion: configuration.konghq.com/v1\nkind: KongPlugin\nmetadata: {name: %s}\nplugin: %s\n%s", name, pluginType, rest)
}

func limit(name string, perMinute int) string {
	return plugin(name, "rate-limiting", fmt.Sprintf("config: {minute: %d, policy: local}", perMinute))
}

var (
	auth       = plugin("auth", "key-auth", "")
	sharedAuth = plugin("auth, namespace: platform", "key-auth", "")
)

const grant = `apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: shop, namespace: platform}
spec:
  from: [{group: "", kind: Service, namespace: shop}, {group: networking.k8s.io, kind: Ingress, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]`

// backendPort is where every Service points. Only the tests that send traffic listen on it.
var backendPort = 1

func service(name, plugins string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Service
metadata: {name: %s, annotations: {konghq.com/plugins: %q}}
spec: {type: ExternalName, externalName: %s, ports: [{name: http, port: %d}]}`, name, plugins, testenv.BackendHost, backendPort)
}

func ingress(name, backend, plugins string, paths ...string) string {
	rules := lo.Map(paths, func(path string, _ int) string {
		return fmt.Sprintf("{path: %q, pathType: ImplementationSpecific, backend: {service: {name: %s, port: {name: http}}}}", path, backend)
	})
	return fmt.Sprintf(`apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %s, annotations: {konghq.com/plugins: %q}}
spec: {ingressClassName: kong, rules: [{http: {paths: [%s]}}]}`, name, plugins, strings.Join(rules, ", "))
}

func secret(name, labels, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, labels: {%s}}\nstringData: {%s}", name, labels, data)
}

// consumer has a Secret of its own name as its credential.
func consumer(name, plugins, credentialType, data string) string {
	return fmt.Sprintf(`apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: %[1]s, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: %q}}
username: %[1]s
credentials: [%[1]s]
---
`, name, plugins) + secret(name, "konghq.com/credential: "+credentialType, data)
}
