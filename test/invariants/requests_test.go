package invariants

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
	"github.com/kongrant/kongrant/test/testenv"
)

var allFlavors = []kongspec.RouterFlavor{kongspec.Traditional, kongspec.TraditionalCompatible, kongspec.Expressions}

// served is the answer to a request that was served, by a backend or by a plugin.
type served struct {
	namespace string
	// ran holds the types of the plugins that acted on the request.
	ran []string
}

// answerer returns how a request may be served. No request has a key, so key-auth serves none.
type answerer func(request) []served

// translateRules also has Kong refuse some routes, or lack the room for them.
func (g generator) translateRules(t *testing.T, w world, flavor kongspec.RouterFlavor) (*translator.Result, translator.Options) {
	t.Helper()
	objects := store.New(w.entries(t)...)
	options := translator.Options{Target: translator.Target{Kong: kongspec.Target{Flavor: flavor}, Rejected: map[store.Ref]kongstate.Rejection{}}}
	for _, route := range translator.Translate(objects, options).State.Routes {
		if name := []string{*route.Name}; slices.Contains(ruleNamespaces, route.Source.Namespace) && g.chance(5) {
			options.Rejected[route.Source.Ref] = pick(g, []kongstate.Rejection{{}, {LeftOut: name}, {LeftOut: name}, {MakesRoom: true}}...)
		}
	}
	return translator.Translate(objects, options), options
}

// tally counts what became of the requests that belong to a rule with plugins.
type tally struct{ served, refused int }

func (c *tally) check(t *testing.T, w ruleWorld, q request, answers []served, options translator.Options) {
	t.Helper()
	if len(answers) == 0 {
		c.refused++
	}
	for _, answer := range answers {
		owners := w.owners(answer.namespace, q)
		allRan := func(r rule) bool {
			return lo.EveryBy(r.plugins, func(entry string) bool { return slices.Contains(answer.ran, rulePlugins[entry]) })
		}
		if len(owners) > 0 && !slices.ContainsFunc(owners, allRan) {
			t.Fatalf("%+v is served by %+v, and belongs to\n%+v\nwith the rejections %v in\n%s", q, answer, owners, options.Rejected, w.routes())
		}
		if slices.ContainsFunc(owners, isProtected) {
			c.served++
		}
	}
}

func isProtected(r rule) bool { return len(r.plugins) > 0 }

// routes leaves out the objects that say nothing about a failure.
func (w ruleWorld) routes() world {
	return lo.Filter(w.world, func(o object, _ int) bool {
		named := slices.ContainsFunc(w.world, func(route object) bool {
			return route.namespace == o.namespace && (route.kind == "KongRoute") == (o.kind == "KongService") && strings.Contains(route.body, o.name)
		})
		return slices.Contains([]string{"Gateway", "HTTPRoute", "Ingress", "KongRoute"}, o.kind) || o.plugins != nil && named
	})
}

// protectedRequests returns the requests whose rules in some namespace all have plugins.
func (w ruleWorld) protectedRequests() []request {
	return lo.Filter(w.requests(), func(q request, _ int) bool {
		return slices.ContainsFunc(ruleNamespaces, func(namespace string) bool {
			owners := w.owners(namespace, q)
			return len(owners) > 0 && lo.EveryBy(owners, isProtected)
		})
	})
}

func (c *tally) requireBothOutcomes(t *testing.T, least int) {
	t.Helper()
	if !t.Failed() && (c.served < least || c.refused < least) {
		t.Errorf("the worlds are too one-sided: %+v", c)
	}
}

// A request is served only if every plugin declared for its rule resolved and runs. Another
// namespace's route may take the request, and then its own rule counts.
func TestRequestsAreNeverUnprotected(t *testing.T) {
	var count tally
	worlds := seeds.Count(usualSeeds)
	eachFlavor(t, worlds, func(t *testing.T, g generator, flavor kongspec.RouterFlavor) {
		w := g.ruleWorld("80")
		result, options := g.translateRules(t, w.world, flavor)
		answer := modelOf(result, flavor)
		for _, q := range w.protectedRequests() {
			count.check(t, w, q, answer(q), options)
		}
	})
	count.requireBothOutcomes(t, worlds)
}

// modelOf answers as explain does. Where Kong may pick any of several routes, it gives each answer.
func modelOf(result *translator.Result, flavor kongspec.RouterFlavor) answerer {
	for _, route := range result.State.Routes {
		// Only the traditional router takes this lookahead. Go cannot read it, and no request has a q there.
		route.Paths = lo.Map(route.Paths, func(path *string, _ int) *string { return new(strings.ReplaceAll(*path, "(?!q)", "")) })
	}
	routes, gateway := router.New(result.State.Routes, flavor), effect.Of(result).Gateway(store.Ref{})
	return func(q request) (answers []served) {
		headers := lo.Map(q.headers, func(name string, _ int) string { return name + ": v" })
		matched := routes.Match(lo.Must(router.NewRequest(q.method, q.scheme+"://"+q.host+q.target(), headers)))
		for i, route := range matched {
			if i > 0 && (flavor == kongspec.Traditional || !router.Erratic(route)) {
				break
			}
			ran := gateway.Chain(route).Types()
			if route.Script != nil && route.Backend == nil && slices.Contains(ran, "post-function") {
				ran = append(ran, "redirect")
			}
			needsTLS := q.scheme == "http" && len(route.Protocols) == 1 && *route.Protocols[0] == "https"
			guardRefuses := q.scheme == "https" && route.RefusesTLS && slices.Contains(ran, kongstate.PreFunction)
			if !needsTLS && !guardRefuses && !slices.Contains(ran, "key-auth") && (route.Proxies() || slices.Contains(ran, "redirect")) {
				answers = append(answers, served{route.Source.Namespace, ran})
			}
		}
		return answers
	}
}

func TestRequestsThroughKongAreNeverUnprotected(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Namespace", strings.Split(r.URL.Path, "/")[1])
	}))
	t.Cleanup(backend.Close)
	worlds := seeds.Count(usualSeeds / 5)
	for _, flavor := range allFlavors {
		t.Run(string(flavor), func(t *testing.T) {
			kong := startProxy(t, flavor)
			var count tally
			eachSeed(t, worlds, func(t *testing.T, g generator) {
				w := g.ruleWorld(lo.Must(url.Parse(backend.URL)).Port())
				marker := fmt.Sprintf("m%d.invalid", g.Uint32())
				result, options := g.translateRules(t, w.with(markerRoute(marker)...), flavor)
				kong.load(t, result.State, marker)
				for _, q := range w.protectedRequests() {
					count.check(t, w, q, kong.answer(t, q), options)
				}
			})
			count.requireBothOutcomes(t, max(worlds/5, 1)) // The sum of so few worlds varies widely.
		})
	}
}

// markerRoute answers 418 once its plugin is live, and with that every other.
func markerRoute(host string) world {
	return world{
		{kind: "KongPlugin", namespace: "marker", name: "teapot", body: "plugin: request-termination\nconfig: {status_code: 418}"},
		service("marker", "app", nil),
		{
			kind: "Ingress", namespace: "marker", name: strings.TrimSuffix(host, ".invalid"), created: 1, plugins: []string{"teapot"},
			annotations: map[string]string{"konghq.com/methods": "PUT"}, body: ingressBody(host, "/marker", "Exact", "app"),
		},
	}
}

// proxy is a Kong with one worker, so that one reply shows that a configuration is live.
type proxy struct {
	*testenv.Kong
	client *http.Transport
}

func startProxy(t *testing.T, flavor kongspec.RouterFlavor) proxy {
	t.Helper()
	client := &http.Transport{TLSClientConfig: &tls.Config{ServerName: "a.test", InsecureSkipVerify: true}}
	t.Cleanup(client.CloseIdleConnections)
	return proxy{testenv.StartKong(t, testenv.KongOptions{RouterFlavor: string(flavor)}), client}
}

func (p proxy) load(t *testing.T, state *kongstate.KongState, marker string) {
	t.Helper()
	require.NoError(t, p.PostConfig(t.Context(), render.DBLess(state)))
	require.Eventually(t, func() bool {
		status, _ := p.send(t, request{scheme: "http", method: "PUT", host: marker, path: "/marker"})
		return status == http.StatusTeapot
	}, time.Minute, 5*time.Millisecond)
}

func (p proxy) send(t *testing.T, q request) (status int, header http.Header) {
	t.Helper()
	sent, err := http.NewRequestWithContext(t.Context(), q.method, lo.Ternary(q.scheme == "https", p.ProxyTLSURL, p.ProxyURL)+q.target(), nil)
	require.NoError(t, err)
	sent.Host = q.host
	for _, name := range q.headers {
		sent.Header.Set(name, "v")
	}
	response, err := p.client.RoundTrip(sent)
	require.NoError(t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	require.NoError(t, err)
	return response.StatusCode, response.Header
}

func (p proxy) answer(t *testing.T, q request) []served {
	t.Helper()
	_, header := p.send(t, q)
	answer := served{namespace: header.Get("Namespace")}
	if location, err := url.Parse(header.Get("Location")); err == nil && location.Host != "" {
		answer.namespace, _, _ = strings.Cut(location.Host, ".")
	}
	if answer.namespace == "" {
		return nil
	}
	for name, pluginType := range map[string]string{"Location": "redirect", "X-Id": "correlation-id", "X-Ratelimit-Limit-Minute": "rate-limiting"} {
		if header.Get(name) != "" {
			answer.ran = append(answer.ran, pluginType)
		}
	}
	return []served{answer}
}
