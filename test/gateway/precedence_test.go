package gateway

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
	"github.com/kongrant/kongrant/test/seeds"
)

const usualWorlds = 25

// A world is a random Gateway with routes. Its method choose says, straight from Gateway API's
// text, which rule must get a request.
type world struct {
	listeners []listener
	// routes is oldest first.
	routes []modelRoute
}

type listener struct{ name, scheme, host string }

type modelRoute struct {
	// section is empty for all listeners.
	section string
	hosts   []string
	rules   [][]match
	// namespace has a Service named one.
	namespace string
}

type match struct {
	path, method   string
	exact          bool
	headers, query []string
}

type request struct {
	scheme, host string
	match
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func some[T any](random *rand.Rand, percent int, options ...T) []T {
	return lo.Filter(options, func(T, int) bool { return random.IntN(100) < percent })
}

func several[T any](random *rand.Rand, most int, one func() T) []T {
	return lo.Times(1+random.IntN(most), func(int) T { return one() })
}

func newWorld(random *rand.Rand, flavor kongrant.RouterFlavor) (w world) {
	w.listeners = append(some(random, 30, listener{"narrow", "http", "a.b.test"}), listener{"http", "http", ""})
	hosts := []string{"a.b.test", "c.b.test"}
	if flavor != kongrant.Traditional {
		hosts = append(hosts, "*.b.test", "*.test")
		w.listeners = append(w.listeners,
			some(random, 35, listener{"wide", "http", "*.b.test"}, listener{"https", "https", ""}, listener{"secure", "https", "a.b.test"})...)
	}
	newMatch := func() match {
		m := match{
			path: pick(random, "/", "/", "/a", "/a/", "/a/b", "/ab"), exact: random.IntN(5) == 0,
			method: pick(random, "", "", "", "GET", "POST"), headers: some(random, 15, "x", "y", "z"),
		}
		switch flavor {
		case kongrant.Expressions:
			m.query = some(random, 15, "p", "q")
		case kongrant.Traditional:
			m.method, m.headers = "", nil
		}
		return m
	}
	namespaces := pick(random, []string{"default"}, []string{"default", "neighbour"})
	w.routes = several(random, 6, func() modelRoute {
		return modelRoute{
			namespace: pick(random, namespaces...),
			section:   pick(random, "", pick(random, w.listeners...).name), hosts: some(random, 25, hosts...),
			rules: several(random, 2, func() []match { return several(random, 2, newMatch) }),
		}
	})
	return w
}

func (w world) manifests() string {
	list := func(items []string, format string) string {
		return strings.Join(lo.Map(items, func(item string, _ int) string { return fmt.Sprintf(format, item) }), ", ")
	}
	optional := func(key, value string) string {
		return lo.Ternary(value == "", "", fmt.Sprintf(", %s: %q", key, value))
	}
	text := gatewayWith(lo.Map(w.listeners, func(l listener, _ int) string {
		return fmt.Sprintf("{name: %s, protocol: %s, port: %d, allowedRoutes: {namespaces: {from: All}}%s}",
			l.name, strings.ToUpper(l.scheme), lo.Ternary(l.scheme == "http", 80, 443),
			optional("hostname", l.host))
	})...)
	for i, r := range w.routes {
		rules := lo.Map(r.rules, func(rule []match, j int) string {
			matches := lo.Map(rule, func(m match, _ int) string {
				return fmt.Sprintf("{path: {type: %s, value: %s}, headers: [%s], queryParams: [%s]%s}", lo.Ternary(m.exact, "Exact", "PathPrefix"), m.path,
					list(m.headers, "{name: %q, value: v}"), list(m.query, "{name: %q, value: v}"), optional("method", m.method))
			})
			return fmt.Sprintf("{matches: [%s], %s, filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: Rule, value: r%d.%d}]}}]}",
				list(matches, "%s"), toOne, i, j)
		})
		// The names run against the ages.
		text += object("HTTPRoute", fmt.Sprintf("route%d, namespace: %s, creationTimestamp: '%d-01-01T00:00:00Z'", 9-i, r.namespace, 2000+i),
			fmt.Sprintf("parentRefs: [{name: kong, namespace: default%s}], hostnames: [%s], rules: [%s]",
				optional("sectionName", r.section), list(r.hosts, "%q"), list(rules, "%s")))
	}
	return text
}

// specificity is negative if the pattern does not match the host.
func specificity(pattern, host string) int {
	switch {
	case pattern == host:
		return 1000
	case pattern == "" || pattern[0] == '*' && strings.HasSuffix(host, pattern[1:]):
		return len(pattern)
	}
	return -1
}

func (m match) rank(r request) (rank []int, matches bool) {
	prefix := strings.TrimSuffix(m.path, "/")
	matches = lo.Ternary(m.exact, r.path == m.path, strings.HasPrefix(r.path+"/", prefix+"/")) &&
		(m.method == "" || m.method == r.method) && lo.Every(r.headers, m.headers) && lo.Every(r.query, m.query)
	return []int{lo.Ternary(m.exact, 1000, len(prefix)), min(len(m.method), 1), len(m.headers), len(m.query)}, matches
}

// choose returns "" if no rule may get the request.
func (w world) choose(r request) (rule string, hasListener bool) {
	listeners := lo.Filter(w.listeners, func(l listener, _ int) bool { return l.scheme == r.scheme && specificity(l.host, r.host) >= 0 })
	if len(listeners) == 0 {
		return "", false
	}
	l := slices.MaxFunc(listeners, func(a, b listener) int { return specificity(a.host, r.host) - specificity(b.host, r.host) })
	var best []int
	for i, route := range w.routes {
		host := lo.Max(lo.Map(route.hosts, func(host string, _ int) int { return specificity(host, r.host) }))
		if host < 0 || route.section != "" && route.section != l.name {
			continue
		}
		for j, matches := range route.rules {
			for _, m := range matches {
				rank, ok := m.rank(r)
				if rank = slices.Insert(rank, 0, max(host, specificity(l.host, r.host))); ok && slices.Compare(rank, best) > 0 {
					rule, best = fmt.Sprintf("r%d.%d", i, j), rank
				}
			}
		}
	}
	return rule, true
}

func (r *rig) testPrecedence(t *testing.T) {
	served := 0
	services := strings.ReplaceAll(r.services, "metadata: {", "metadata: {namespace: neighbour, ")
	seeds.Each(t, usualWorlds, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(random, r.flavor)
		// A traditional router cannot keep every order, and a finding must then say so.
		unordered := func(f findings.Finding) bool { return f.Reason == findings.UnsupportedValue }
		for tries := 1; slices.ContainsFunc(r.apply(t, services, w.manifests()), unordered); tries++ {
			require.NotEqual(t, kongrant.Expressions, r.flavor)
			require.Less(t, tries, 100, "no world can be ordered")
			w = newWorld(random, r.flavor)
		}
		for range 120 {
			q := request{pick(random, "http", "https"), pick(random, "a.b.test", "c.b.test", "d.b.test", "e.test", "other.example"), match{
				path: pick(random, "/", "/a", "/a/", "/a/b", "/a/b/c", "/a/bc", "/ab", "/abc"), method: pick(random, "GET", "POST", "PUT"),
				headers: some(random, 50, "x", "y", "z"), query: some(random, 50, "p", "q"),
			}}
			want, hasListener := w.choose(q)
			if !hasListener {
				continue
			}
			line := fmt.Sprintf("%s %s://%s%s?%s", q.method, q.scheme, q.host, q.path, strings.Join(append(q.query, ""), "=v&"))
			got := r.send(t, line, lo.Map(q.headers, func(name string, _ int) string { return name + ":v" })...)
			if got.Get("Got-Rule") != want || want == "" && got.status != 404 && got.status != 426 {
				t.Errorf("seed %d: %s with %v got %d from rule %q, want rule %q\n%s", seed, line, q.headers, got.status, got.Get("Got-Rule"), want, w.manifests())
				break
			}
			served += min(len(want), 1)
		}
	})
	t.Log(served, "requests matched a rule")
	if served < 5*seeds.Count(usualWorlds) {
		t.Errorf("only %d requests matched a rule", served)
	}
}

func (r *rig) testIngresses(t *testing.T) {
	r.apply(t, plainGateway,
		route("HTTPRoute", "anywhere", "", "{"+toOne+"}", "{matches: [{method: GET, headers: [{name: x, value: v}]}], "+toOne+"}"),
		route("HTTPRoute", "shared", "shop.test", "{matches: [{path: {value: /api/v2}}], "+toOne+"}"),
		ingress("api", "shop.test", "/api", "two"), ingress("deep", "shop.test", "/api/v2/old", "two"), ingress("wild", "*.apps.test", "/", "two"))
	r.expect(t, map[string]string{
		"GET http://shop.test/api": "two", "GET http://shop.test/api/x x:v": "two", "GET http://shop.test/apix": "one",
		"GET http://shop.test/api/v2/x": "one", "GET http://shop.test/api/v2/old/x": "two",
		"GET http://a.apps.test/ x:v": "two", "GET http://other.test/api": "one",
	})
}
