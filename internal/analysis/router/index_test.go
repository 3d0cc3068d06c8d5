package router

import (
	"fmt"
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

func TestARequestIsTriedOnFewOfManyRoutesThatStartAlike(t *testing.T) {
	for _, c := range []struct{ expression, url, header string }{
		{`http.host == "a.test" && http.path ~ r#"^/v[0-9]+/organizations/[^/]+/Item%d$"#`, "http://a.test/v1/organizations/x/Item77", "x: y"},
		{`http.host == "a.test" && http.path ~ r#"(?i)^/[a-z]+/item%d$"#`, "http://a.test/x/ITEM77", "x: y"},
		{`http.host == "a.test" && any(lower(http.headers.x_team)) == "team%d"`, "http://a.test", "X-Team: Team77"},
		{`http.host == "a.test" && any(http.headers.x_team%d) == "on"`, "http://a.test", "X-Team77: on"},
		{`any(http.queries.v) == "1" && any(http.queries.team) ~ "^team%d$"`, "http://a.test?v=1&team=team77", "x: y"},
		{`http.host =^ ".team%d.test"`, "http://www.team77.test", "x: y"},
	} {
		routes := lo.Times(200, func(i int) *kongstate.Route {
			return &kongstate.Route{Route: kong.Route{ID: new(fmt.Sprint(i)), Expression: new(fmt.Sprintf(c.expression, i))}}
		})
		router, request, tried := New(routes, kongspec.Expressions), lo.Must(NewRequest("GET", c.url, []string{c.header})), 0
		for rules := range router.index.candidates(request) {
			tried += len(rules)
		}
		assert.Equal(t, routes[77:78], router.Match(request), c.expression)
		assert.Less(t, tried, 10, c.expression)
	}
}
