package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
)

func TestNamesHoldTheHostOnTheExpressionsRouter(t *testing.T) {
	many := strings.Join(lo.Times(16, func(i int) string { return fmt.Sprintf("h%d.test", i) }), ",")
	for _, c := range []struct {
		kind, hostnames, aliases string
		// want has each route's name, and then its service's, after the kind, the namespace and the name.
		want []string
	}{
		{"HTTPRoute", "a.test, '*.b.test'", "", []string{".a.test.0.0 .0", "._.b.test.0.0 .0"}},
		{"HTTPRoute", "", "", []string{"._.0.0 .0"}},
		{"HTTPRoute", "a.test", many, []string{"._.0.0 .0"}},
		{"GRPCRoute", "a.test, '*.b.test'", "", []string{".a.test.0.0 .a.test.0", "._.b.test.0.0 ._.b.test.0"}},
		{"GRPCRoute", "", "", []string{"._.0.0 ._.0"}},
	} {
		annotations := lo.Ternary(c.aliases == "", "", fmt.Sprintf("konghq.com/host-aliases: %q", c.aliases))
		route := strings.Replace(gatewayRoute(c.kind, "api", annotations, "{}"), "[a.test]", "["+c.hostnames+"]", 1)
		result := translateYAML(t, translator.Options{Target: translator.Target{Kong: kongspec.Target{Flavor: kongspec.Expressions}}}, openGateway, route)
		got := lo.FilterMap(result.State.Routes, func(route *kongstate.Route, _ int) (string, bool) {
			return strings.ReplaceAll(*route.Name+" "+lo.FromPtr(lo.FromPtr(route.Backend).Name), strings.ToLower(c.kind)+".shop.api", ""),
				route.Source.Name == "api"
		})
		assert.ElementsMatch(t, c.want, got, "%s on %s", c.kind, c.hostnames)
	}
}
