package explain

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/analysis/explain"
	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
	"github.com/kongrant/kongrant/test/testenv"
)

const (
	clusters           = 12
	requestsPerCluster = 25
)

type request struct {
	method, host, path, header string
}

// observation is what a response shows of the way that its request took.
type observation struct {
	Route  string
	Status int
	// Marks holds the mark of the instance that ran, by type of plugin.
	Marks map[string]string
}

func TestExplainAgreesWithKong(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Request-Mark", r.Header.Get("X-Request-Mark"))
	}))
	t.Cleanup(backend.Close)
	for _, flavor := range []string{"traditional_compatible", "expressions"} {
		t.Run(flavor, func(t *testing.T) {
			t.Parallel()
			kong := testenv.StartKong(t, testenv.KongOptions{RouterFlavor: flavor, Env: map[string]string{"KONG_ALLOW_DEBUG_HEADER": "on"}})
			checkPriorities(t, kong)
			met := map[string]int{}
			seeds.Each(t, clusters, func(t *testing.T, seed uint64) {
				g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), backendPort: lo.Must(url.Parse(backend.URL)).Port(), marks: map[string]string{}}
				g.cluster(seed)
				compare(t, kong, g, seed, met, "-f", "-", "--router-flavor", flavor)
			})
			t.Log(met)
			assert.Less(t, met["inexact"], seeds.Count(clusters)*requestsPerCluster/10)
			for _, situation := range []string{
				"200", "401", "403", "404", "500", "outmatched", "anonymous consumer", "global", "service", "route", "consumer", "service+consumer",
				"route+consumer", "route+service", "route+service+consumer", "Ingress", "HTTPRoute",
				"Outranked", "Conflict", "Disabled", "OtherProtocol", "Unidentified", "pre-function",
			} {
				assert.Positive(t, met[situation], "the clusters never led to: %s", situation)
			}
		})
	}
}

func compare(t *testing.T, kong *testenv.Kong, g *generator, seed uint64, met map[string]int, flags ...string) {
	run := func(args ...string) []byte {
		var stdout, stderr strings.Builder
		require.Less(t, cli.Run(t.Context(), append(args, flags...), strings.NewReader(g.String()), &stdout, &stderr), 2, stderr.String())
		return []byte(stdout.String())
	}
	require.NoError(t, kong.PostConfig(t.Context(), run("translate")))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.Equal(c, http.StatusAccepted, send(c, kong, request{"PUT", fmt.Sprintf("ready-%d.invalid", seed), "/ready", "X-Env: test"}, "").Status)
	}, 30*time.Second, 20*time.Millisecond, "seed %d", seed)

	for range requestsPerCluster {
		r := request{
			method: pick(g.Rand, "GET", "POST"), host: pick(g.Rand, "a.test", "a.test", "b.test", "c.test", "a.x.test", "other.invalid"),
			path:   pick(g.Rand, "/", "/a", "/a/", "/a/b", "/a/b/c", "/ab", "/a/12", "/b", "/b/", "/%61", "//a/./c/../b", "/a%2Fb", "/a?q=1"),
			header: pick(g.Rand, "X-Env: Test", "X-Env: test", "X-Other: 1"),
		}
		var answer explain.Explanation
		require.NoError(t, json.Unmarshal(run("explain", "http://"+r.host+r.path, "-X", r.method, "-H", r.header, "-o", "json"), &answer))
		if len(answer.Notes) > 0 && len(answer.Traffic) > 0 {
			met["inexact"]++ // The answer itself says that Kong may choose otherwise.
			continue
		}
		for _, consumer := range append([]string{""}, consumers...) {
			if isRefused(answer, consumer) {
				met["403"]++
				require.Contains(t, refusals(answer), send(t, kong, r, consumer).Status, "seed %d, %+v, consumer %q\n%s", seed, r, consumer, g.String())
				continue
			}
			want := predict(answer, consumer, g.marks, met)
			met[fmt.Sprint(want.Status)]++
			require.Equal(t, want, send(t, kong, r, consumer), "seed %d, %+v, consumer %q\n%s", seed, r, consumer, g.String())
		}
	}
}

// isRefused reports whether an explanation leaves a consumer's namespace out of those that a route admits.
func isRefused(answer explain.Explanation, consumer string) bool {
	if consumer == "" || len(answer.Traffic) == 0 {
		return false
	}
	traffic, namespace := answer.Traffic[0], namespaces[slices.Index(consumers, consumer)]
	return slices.ContainsFunc(traffic.Admits, func(admission explain.Admission) bool {
		return !slices.ContainsFunc(admission.Namespaces, func(a explain.Admitted) bool { return a.Namespace == namespace }) &&
			!slices.ContainsFunc(admission.Anonymous, func(anonymous store.Ref) bool { return anonymous.Name == consumer })
	})
}

func refusals(answer explain.Explanation) []int {
	if answer.Traffic[0].Blocked != nil {
		return []int{http.StatusForbidden, http.StatusInternalServerError}
	}
	return []int{http.StatusForbidden}
}

// predict reads an explanation as a person would.
func predict(answer explain.Explanation, consumer string, marks map[string]string, met map[string]int) observation {
	if len(answer.Traffic) == 0 {
		return observable(observation{Status: http.StatusNotFound})
	}
	traffic := answer.Traffic[0]
	met[traffic.Routes[0].Object.Kind]++
	met["outmatched"] += len(answer.Outmatched)
	for _, idle := range traffic.NotRunning {
		met[idle.Reason]++
	}
	want := observation{Route: traffic.Routes[0].Name, Status: http.StatusOK, Marks: map[string]string{}}
	if traffic.Blocked != nil {
		want.Status = http.StatusInternalServerError
	}
	if consumer == "" && traffic.RefusesAnonymous != "" {
		want.Status = http.StatusUnauthorized
	} else if consumer == "" && traffic.AnonymousAs != nil {
		consumer = traffic.AnonymousAs.Name
		met["anonymous consumer"]++
	}
	chain := lo.FindOrElse(traffic.Chains, traffic.Chains[0], func(chain explain.Chain) bool {
		return slices.ContainsFunc(chain.Consumers, func(ref store.Ref) bool { return ref.Name == consumer })
	})
	for _, step := range chain.Plugins {
		want.Marks[step.Type] = marks[step.Source.Namespace+"/"+step.Source.Name]
		// A limit that is divided among services shows its part.
		if limit, shown := lo.Find(step.Config, func(s effect.Setting) bool { return s.Field == "minute" }); shown {
			want.Marks[step.Type] = limit.Value
		}
		met[step.Scope]++
		met[step.Type]++
	}
	return observable(want)
}

// observable keeps the marks that can be read from a response with that status.
func observable(o observation) observation {
	visible := map[int][]string{
		http.StatusOK:                  markingTypes,
		http.StatusUnauthorized:        {"correlation-id"},
		http.StatusInternalServerError: lo.Without(markingTypes, "request-transformer"),
	}[o.Status]
	o.Marks = lo.PickBy(o.Marks, func(pluginType, mark string) bool { return mark != "" && slices.Contains(visible, pluginType) })
	return o
}

func send(t require.TestingT, kong *testenv.Kong, r request, consumer string) observation {
	req := lo.Must(http.NewRequest(r.method, kong.ProxyURL+r.path, nil))
	name, value, _ := strings.Cut(r.header, ": ")
	req.Host, req.Header = r.host, http.Header{name: {value}, "Kong-Debug": {"1"}}
	if consumer != "" {
		req.Header.Set("Apikey", consumer)
		req.SetBasicAuth(consumer, "x")
	}
	response, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer response.Body.Close()
	header := response.Header
	seen := observation{header.Get("Kong-Route-Name"), response.StatusCode, map[string]string{
		"rate-limiting":        header.Get("X-Ratelimit-Limit-Minute"),
		"request-transformer":  header.Get("X-Request-Mark"),
		"response-transformer": header.Get("X-Response-Mark"),
	}}
	for name := range header {
		if mark, found := strings.CutPrefix(name, "X-Id-"); found {
			seen.Marks["correlation-id"] += mark
		}
	}
	return observable(seen)
}

func checkPriorities(t *testing.T, kong *testenv.Kong) {
	response, err := http.Get(kong.AdminURL)
	require.NoError(t, err)
	defer response.Body.Close()
	var root struct {
		Plugins struct {
			Available map[string]struct{ Priority int } `json:"available_on_server"`
		}
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&root))
	require.NotEmpty(t, root.Plugins.Available)
	for pluginType, plugin := range root.Plugins.Available {
		priority, _ := kongspec.Priority(pluginType)
		assert.Equal(t, plugin.Priority, priority, pluginType)
	}
}
