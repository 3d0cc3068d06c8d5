package gateway

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
	"github.com/kongrant/kongrant/test/seeds"
)

var ordinaryPaths = []string{
	"/orders/recent/items/list/all", "/" + strings.Repeat("a", 200), strings.Repeat("/a1", 24), "/" + strings.Repeat("1", 100) + "/a.a",
	"/api/v1/tenants/0a1b2c3d-1111-2222-3333-444455556666/reports/2026/annual-summary-for-all-regions.final.pdf",
}

func (r *rig) expectOrdinaryPaths(t *testing.T, outcome string) {
	t.Helper()
	for _, path := range ordinaryPaths {
		r.expect(t, map[string]string{"GET http://victim.test" + path: outcome})
	}
}

func (r *rig) testBacktracking(t *testing.T) {
	const pattern = `/(.*)*(.*)*\d$`
	victim := neighbour(t) + ingress("victim, namespace: neighbour", "victim.test", "/", "app")
	found := r.apply(t, victim, teapot, plainGateway, ingress("wide", "own.test", "/", "one"),
		route("HTTPRoute", "costly"+guarded, "own.test", "{matches: [{path: {type: RegularExpression, value: '"+pattern+"'}}], "+toTwo+"}"))
	r.expectOrdinaryPaths(t, "neighbour")
	if r.flavor != kongrant.Traditional {
		r.expect(t, map[string]string{"GET http://own.test/1": "418"})
		return
	}
	r.expect(t, map[string]string{"GET http://own.test/1": "500"})
	assert.True(t, lo.SomeBy(found, func(f findings.Finding) bool { return f.Name == "costly" && strings.Contains(f.Message, "backtrack") }), found)

	// This is what Kong does if it gets the pattern.
	r.applyWith(t, func(result *translator.Result) {
		for _, route := range result.State.Routes {
			if route.Source.Name == "costly" {
				route.Paths = []*string{new("~" + pattern)}
			}
		}
	}, victim, ingress("costly", "own.test", "/", "one"))
	r.expect(t, map[string]string{"GET http://victim.test" + ordinaryPaths[0]: "404"})

	accepted := 0
	seeds.Each(t, 3, func(t *testing.T, seed uint64) {
		const count = 300
		random := rand.New(rand.NewPCG(seed, 0))
		manifests := victim
		for i := range count {
			// Kong stops at the first pattern that matches, so none may.
			manifests += ingress(fmt.Sprint("random", i), fmt.Sprint("h", i, ".test"), "/~/"+randomPattern(random, 3)+"[!;]", "one")
		}
		accepted += count - lo.CountBy(r.apply(t, manifests), func(f findings.Finding) bool { return strings.HasPrefix(f.Message, "Kong cannot match") })
		r.expectOrdinaryPaths(t, "neighbour")
	})
	assert.Greater(t, accepted, 50*seeds.Count(3))
}

func randomPattern(random *rand.Rand, depth int) string {
	return strings.Join(several(random, 4, func() string {
		item := pick(random, ".", ".", "a", "1", "/", `\w`, `\d`, "[^/]", "[a-z]", `\.`, "-")
		if depth > 0 && random.IntN(4) == 0 {
			item = "(" + strings.Join(several(random, 2, func() string { return randomPattern(random, depth-1) }), "|") + ")"
		}
		return item + pick(random, "", "", "", "*", "+", "?", "*?", "{2,9}", "{0,40}")
	}), "")
}
