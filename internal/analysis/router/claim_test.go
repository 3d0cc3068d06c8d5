package router

import (
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

func TestOverlap(t *testing.T) {
	at := func(host, path string) kong.Route {
		return kong.Route{Hosts: kong.StringSlice(lo.Compact([]string{host})...), Paths: kong.StringSlice(path)}
	}
	expression := func(text string) kong.Route { return kong.Route{Expression: &text} }
	stream := func(port int, names ...string) kong.Route {
		return kong.Route{Protocols: kong.StringSlice("tls"), SNIs: kong.StringSlice(names...), Destinations: []*kong.CIDRPort{{Port: &port}}}
	}
	for i, c := range []struct {
		a, b    kong.Route
		overlap bool
	}{
		{at("a.test", "/"), at("a.test", "/x/"), true},
		{at("a.test", "/"), at("b.test", "/"), false},
		{at("", "/x/y"), at("b.test", "/x"), true},
		{at("*.test", "/"), at("b.test", "/"), true},
		{at("*.a.test", "/"), at("*.b.test", "/"), false},
		{at("a.test", "~/x$"), at("a.test", "/x/"), false},
		{at("a.test", "~/x$"), at("a.test", "/x"), true},
		{at("a.test", "~/x/[0-9]+"), at("a.test", "/x/1"), true},
		{at("a.test", "~/x|/y"), at("a.test", "/y"), true},
		{expression(`http.host == "a.test" && (http.path == "/x" || http.path ^= "/x/")`), at("a.test", "/x/y"), true},
		{expression(`(http.host == "a.test") && (http.path ~ r#"^/x/\d+"#)`), at("a.test", "/y"), false},
		{expression(`any(http.headers.v) == "1"`), expression(`any(http.headers.v) == "2"`), false},
		{expression(`!(http.path == "/x")`), at("a.test", "/x"), true},
		{stream(443), stream(443, "a.test"), true},
		{stream(443), stream(444), false},
		{stream(443), at("", "/"), false},
	} {
		claimOf := func(route kong.Route) *Claim { return &Claims(&kongstate.Route{Route: route}, kongspec.Expressions)[0] }
		for _, pair := range [][2]*Claim{{claimOf(c.a), claimOf(c.b)}, {claimOf(c.b), claimOf(c.a)}} {
			index := NewClaimIndex(pair[:1], func(claim *Claim) *Claim { return claim })
			assert.Equal(t, c.overlap, index.Any(pair[1], func(*Claim) bool { return true }), "case %d", i)
		}
	}
}
