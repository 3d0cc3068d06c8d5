package router_test

import (
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

func route(name string, match kong.Route) *kongstate.Route {
	match.Name, match.ID = &name, &name
	return &kongstate.Route{Route: match}
}

func TestMatch(t *testing.T) {
	list := kong.StringSlice
	expression := func(text string) kong.Route { return kong.Route{Expression: &text} }
	routes := router.New([]*kongstate.Route{
		route("short", kong.Route{Hosts: list("a.test"), Paths: list("/")}),
		route("long", kong.Route{Hosts: list("a.test"), Paths: list("/orders/")}),
		route("method", kong.Route{Hosts: list("a.test"), Paths: list("/"), Methods: list("POST")}),
		route("regex", kong.Route{Hosts: list("a.test"), Paths: list(`~/orders?/\d+`)}),
		route("wildcard", kong.Route{Hosts: list("*.test"), Paths: list("/orders/wide")}),
		route("port", kong.Route{Hosts: list("b.test:8443")}),
		route("query", expression(`http.host == "c.test" && (http.path == "/x" || http.path ^= "/x/") && any(http.queries.v) == "a\"b"`)),
		route("secure", expression(`http.host == "d.test" && net.protocol == "https" && net.dst.port > 0`)),
		route("unreadable", expression(`net.src.ip in 192.0.2.0/24`)),
	}, kongspec.Expressions)
	require.Equal(t, "unreadable", *lo.Must(lo.First(routes.Unreadable)).Name)

	for _, c := range []struct{ method, url, want string }{
		{"GET", "http://a.test", "short"},
		{"GET", "http://a.test/orders/wide", "long"},
		{"GET", "http://a.test//x/../%6frders/.", "long"},
		{"GET", "http://a.test/orders%2F", "short"},
		{"post", "http://a.test/orders/", "method"},
		{"POST", "http://a.test/order/1", "regex"},
		{"GET", "http://b.test/orders/wide", "wildcard"},
		{"GET", "https://b.test:8443", "port"},
		{"GET", "https://b.test", ""},
		{"GET", "http://c.test/x/y?v=1&v=a%22b", "query"},
		{"GET", "http://c.test/xy?v=a%22b", ""},
		{"GET", "https://d.test", "secure"},
		{"GET", "http://d.test", ""},
	} {
		first := lo.FromPtr(lo.FirstOrEmpty(routes.Match(lo.Must(router.NewRequest(c.method, c.url, nil)))))
		require.Equal(t, c.want, lo.FromPtr(first.Name), c.url)
	}
}

func TestSummaryHidesValues(t *testing.T) {
	require.Equal(t, "GET *.test/x with header x-key, query key", router.Summary(route("r", kong.Route{Expression: new(
		`http.host =^ ".test" && (http.path == "/x" || http.path ^= "/x/") && http.method == "GET" && ` +
			`any(http.headers.x_key) == "hunter2" && any(http.queries.key) ~ "hunter2"`)})))
}
