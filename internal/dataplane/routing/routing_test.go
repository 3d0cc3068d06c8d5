package routing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/routing"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// newRoute reads "NAMESPACE/NAME HOST[,HOST] PREFIX[,PREFIX] OPTION…". The host "-" is none. The options are a method,
// a header as NAME=VALUE, "ingress", "protected", "https" and "regex".
func newRoute(age int, text string) *kongstate.Route {
	words := strings.Fields(text)
	namespace, name, _ := strings.Cut(words[0], "/")
	has := func(option string) bool { return slices.Contains(words[3:], option) }
	source := store.HTTPRoutes.Entry(&gatewayv1.HTTPRoute{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.NewTime(time.Unix(int64(1+age), 0))},
	}, nil)
	route := &kongstate.Route{Route: kong.Route{Name: &name}, Source: source, Backend: &kongstate.Service{}, Guarded: has("protected")}
	if words[1] != "-" {
		route.Hosts = kong.StringSlice(strings.Split(words[1], ",")...)
	}
	match := &kongstate.Match{GatewayAPI: !has("ingress")}
	for i, prefix := range strings.Split(words[2], ",") {
		path := kongstate.PrefixMatch(strings.TrimSuffix(prefix, "/"))
		if has("regex") {
			path = kongstate.KongPathMatch(kongstate.RegexForm(prefix))
		}
		path.Order = i
		match.Paths = append(match.Paths, path)
	}
	for _, option := range words[3:] {
		if header, value, found := strings.Cut(option, "="); found {
			match.Headers = append(match.Headers, kongstate.ValueMatch{Name: header, Value: value})
		} else if option == strings.ToUpper(option) {
			route.Methods = kong.StringSlice(option)
		}
	}
	switch {
	case has("https"):
		route.SetMatch(match, kongstate.Secure)
	case has("ingress"):
		route.SetMatch(match, 0)
		match.Headers = nil
	default:
		route.SetMatch(match, kongstate.AnyScheme)
	}
	return route
}

// guarded takes a Guarded route for one with plugins that no other has.
type guarded struct{}

func (guarded) IsProtected(route *kongstate.Route) bool { return route.Guarded }
func (guarded) Protects(route, _ *kongstate.Route) bool { return route.Guarded }
func (guarded) MayServe(*kongstate.Route) bool          { return true }

type outcome struct {
	routing.Result
	flavor kongspec.RouterFlavor
	// reported holds "NAME SEVERITY" for each finding but those about shared hosts.
	reported []string
}

// arrange takes the routes oldest first.
func arrange(flavor kongspec.RouterFlavor, listenerHosts []string, routes ...string) outcome {
	o := outcome{flavor: flavor}
	o.Result = routing.Arrange(routing.Input{
		Flavor: flavor, ListenerHosts: listenerHosts, Protection: guarded{},
		Routes: lo.Map(routes, func(text string, age int) *kongstate.Route { return newRoute(age, text) }),
		Report: func(object *store.Entry, finding *findings.Finding) *findings.Finding {
			if finding.Reason != findings.SharedHost {
				o.reported = append(o.reported, fmt.Sprint(object.Name, " ", finding.Severity))
			}
			return finding
		},
	})
	for _, route := range o.Routes {
		route.ID = route.Name
	}
	return o
}

// answer takes "METHOD URL HEADER:VALUE…", and names the object whose route gets that request.
func (o outcome) answer(request string) string {
	words := strings.Fields(request)
	route, found := lo.First(router.New(o.Routes, o.flavor).Match(lo.Must(router.NewRequest(words[0], words[1], words[2:]))))
	switch {
	case !found:
		return "404"
	case o.MustBlock[route] != nil:
		return "blocked"
	}
	return route.Source.Name
}

func TestTraditionalCompatible(t *testing.T) {
	const canaryRequest = "GET http://a.test/admin/x v:2"
	for name, c := range map[string]struct {
		routes   []string
		answers  map[string]string
		reported []string
	}{
		"a longer path is raised within a namespace": {
			routes:  []string{"a/canary a.test / v=2", "a/admin a.test /admin"},
			answers: map[string]string{canaryRequest: "admin", "GET http://a.test/x v:2": "canary"},
		},
		"a newer match that Kong would wrongly prefer is left out": {
			routes:   []string{"a/admin a.test /admin", "b/canary a.test / v=2"},
			answers:  map[string]string{canaryRequest: "admin", "GET http://a.test/x v:2": "404"},
			reported: []string{"canary error"},
		},
		"so is one that Kong would rank too low, but not its route's other matches": {
			routes:   []string{"b/canary a.test /admin v=2", "a/admin a.test /admin/x,/shop"},
			answers:  map[string]string{canaryRequest: "canary", "GET http://a.test/admin/x": "404", "GET http://a.test/shop": "admin"},
			reported: []string{"admin error"},
		},
		"a protected match that is left out blocks its namespace's wider routes": {
			routes:   []string{"b/canary a.test / v=2", "a/wide - /", "a/admin a.test /admin protected", "c/other *.test /other"},
			answers:  map[string]string{"GET http://a.test/admin": "blocked", "GET http://b.test/other": "other"},
			reported: []string{"admin error", "wide error"},
		},
		"a newer match below a raised one of another namespace is left out": {
			routes:   []string{"a/canary a.test / POST", "a/api a.test /api", "b/deep a.test /api/v2 GET"},
			answers:  map[string]string{"GET http://a.test/api/v2/x": "api"},
			reported: []string{"deep error"},
		},
		"a raise that would pass another namespace's match leaves its cause out": {
			routes:   []string{"a/api a.test /api", "b/deep a.test /api/v2 GET", "a/canary a.test / POST"},
			answers:  map[string]string{"GET http://a.test/api/v2/x": "deep", "POST http://a.test/x": "404"},
			reported: []string{"canary error"},
		},
		"an Ingress that is raised on one host keeps no match from its other": {
			routes:  []string{"a/canary a.test / v=2", "a/admin a.test,b.test /admin ingress", "b/deep b.test /admin/x ingress", "c/wide - /other"},
			answers: map[string]string{canaryRequest: "admin", "GET http://b.test/admin/x/y v:2": "deep"},
		},
		"nor does an HTTPRoute": {
			routes:  []string{"a/canary a.test / v=2", "a/admin a.test,b.test /admin", "b/deep b.test /admin/x", "c/wide - /other"},
			answers: map[string]string{canaryRequest: "admin", "GET http://b.test/admin/x/y v:2": "deep"},
		},
		"a route is raised in place only if all its hosts need that": {
			routes:  []string{"a/post a.test / POST", "a/api a.test /api", "a/v2 a.test,b.test /api/v2 POST", "b/deep b.test /api/v2/x POST"},
			answers: map[string]string{"POST http://a.test/api/v2/y": "v2", "POST http://b.test/api/v2/x/y": "deep"},
		},
		"Kong orders an exact host above more criteria": {
			routes:  []string{"a/admin a.test /admin ingress", "b/canary - / GET v=2"},
			answers: map[string]string{canaryRequest: "admin", "GET http://b.test/ v:2": "canary"},
		},
		"an overflow on a wildcard keeps no newer host from being served": {
			routes:   []string{"b/canary *.test / GET v=2", "a/admin a.test /admin"},
			answers:  map[string]string{canaryRequest: "canary", "GET http://a.test/admin": "admin"},
			reported: []string{"admin warning"},
		},
		"a newer overflow on a wildcard is left out": {
			routes:   []string{"a/admin a.test /admin ingress", "b/canary *.test / GET v=2 ingress"},
			answers:  map[string]string{canaryRequest: "admin"},
			reported: []string{"canary error"},
		},
		"an HTTPS-only host keeps its plain requests from another namespace": {
			routes:   []string{"b/wide - /", "a/secure a.test / https"},
			answers:  map[string]string{"GET https://a.test/": "secure", "GET http://a.test/": "secure"},
			reported: []string{"secure warning"},
		},
		"and not from its own": {
			routes:  []string{"a/wide - /", "a/secure a.test / https"},
			answers: map[string]string{"GET https://a.test/": "secure", "GET http://a.test/": "wide"},
		},
		"different values of a header do not overlap": {
			routes:  []string{"a/one a.test / v=1", "b/two a.test / v=2", "c/three a.test / v=3"},
			answers: map[string]string{canaryRequest: "two"},
		},
		"an identical match goes to the oldest": {
			routes:   []string{"a/old a.test /admin", "b/new a.test /admin,/shop"},
			answers:  map[string]string{canaryRequest: "old", "GET http://a.test/shop": "new"},
			reported: []string{"new error"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := arrange(kongspec.TraditionalCompatible, nil, c.routes...)
			for request, want := range c.answers {
				assert.Equal(t, want, o.answer(request), request)
			}
			assert.ElementsMatch(t, c.reported, lo.Uniq(o.reported))
		})
	}
}

func TestOnlyTheLuaRouterPutsMoreCriteriaAboveAHost(t *testing.T) {
	o := arrange(kongspec.Traditional, nil, "a/admin a.test /admin ingress", "b/canary - / GET v=2")
	assert.Equal(t, []string{"canary error"}, o.reported)
	require.Len(t, o.Routes, 1)
	assert.Equal(t, "admin", *o.Routes[0].Name)
}

func TestExpressionsOrderEveryNamespace(t *testing.T) {
	listeners := []string{"*.test"}
	older := []string{"a/admin a.test /admin,/shop ingress", "a/apart a.example / ingress", "a/get a.test /x.* regex"}
	before := arrange(kongspec.Expressions, listeners, older...)
	after := arrange(kongspec.Expressions, listeners, append(older, "b/canary *.test / GET v=2", "b/tie a.test /x.+ regex")...)
	assert.Empty(t, after.reported)
	for request, want := range map[string]string{"GET http://a.test/admin v:2": "admin", "GET http://a.test/ v:2": "canary", "GET http://a.test/xy": "get"} {
		assert.Equal(t, want, after.answer(request), request)
	}
	require.Len(t, before.Routes, 4)
	for i, route := range before.Routes {
		assert.Equal(t, route.Route, after.Routes[i].Route)
		assert.Equal(t, route.Source.Name == "apart", route.Expression == nil, *route.Name)
	}
}

func repeated(count int, format string) []string {
	return lo.Times(count, func(i int) string { return strings.ReplaceAll(format, "#", fmt.Sprint(i)) })
}

func TestOverlapsOfANamespaceAreBounded(t *testing.T) {
	o := arrange(kongspec.TraditionalCompatible, nil, slices.Concat(
		repeated(1500, "n#/host h#.test /"), repeated(1500, "a/wide# - /p#/.* regex"), []string{"b/later - /later"})...)
	assert.Contains(t, o.reported, "wide1499 error")
	assert.Equal(t, "wide0", o.answer("GET http://a.example/p0/"))
	assert.Equal(t, "later", o.answer("GET http://a.example/later"))
}

func BenchmarkArrange(b *testing.B) {
	for name, routes := range map[string][]string{
		"hosts":             repeated(5000, "n#/r h#.test /api"),
		"hosts-and-default": append(repeated(5000, "n#/r h#.test /api"), "a/default - / ingress"),
		"header-values":     append(repeated(5000, "a/r# a.test / tenant=#"), repeated(20, "a/p# a.test /p#")...),
		"wide-and-hosts":    append(repeated(5000, "a/r# - / tenant=#"), repeated(5000, "n#/r h#.test /api")...),
		"mutual-overlaps":   repeated(10_000, "a/r# a.test /.# regex"),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				arrange(kongspec.TraditionalCompatible, nil, routes...)
			}
		})
	}
}
