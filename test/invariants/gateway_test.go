package invariants

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/test/seeds"
	"github.com/kongrant/kongrant/test/testenv"
)

// checkNoInfluence adds objects that are newer than all others. No other route or plugin instance may change, and a
// request may go elsewhere only if the added route outranks the one that had it.
func checkNoInfluence(t *testing.T, w, added world, flavor kongspec.RouterFlavor) {
	t.Helper()
	entries := w.with(added...).entries(t)
	before := translateEntries(lo.Filter(entries, func(entry *store.Entry, _ int) bool { return entry.Namespace != newcomer }), flavor)
	after := translateEntries(entries, flavor)
	if slices.ContainsFunc(after.Findings, yieldsToNewcomersHost) {
		t.Log("Kong would give an older wildcard the requests for the newcomer's host; trusted, the older one must stay")
		trusting := translator.Options{Trusted: stage.Trust{"a": true, "b": true, "c": true}}
		trusting.Target.Flavor = flavor
		before = translator.Translate(store.New(w.entries(t)...), trusting)
		after = translator.Translate(store.New(entries...), trusting)
	}
	if diff := cmp.Diff(entitiesOfTenants(before.State), entitiesOfTenants(after.State)); diff != "" {
		t.Fatalf("adding\n%s\nchanged the routes or plugins of others:\n%s\nin\n%s", added, diff, w)
	}
	routerBefore, routerAfter := router.New(before.State.Routes, flavor), router.New(after.State.Routes, flavor)
	// The expressions router keeps every order, and test/gateway holds it to Gateway API's text.
	routers := map[[2]*store.Entry]*router.Router{}
	ordered := func(pair [2]*store.Entry) *router.Router {
		if routers[pair] == nil {
			alone := lo.Filter(entries, func(entry *store.Entry, _ int) bool {
				return entry == pair[0] || entry == pair[1] || entry.Kind != "HTTPRoute" && entry.Kind != "Ingress"
			})
			// Alone, the pair would have another holder of its host than it has among the rest.
			options := translator.Options{Trusted: stage.Trust{stage.AllNamespaces: true}}
			options.Target.Flavor = kongspec.Expressions
			routers[pair] = router.New(translator.Translate(store.New(alone...), options).State.Routes, kongspec.Expressions)
		}
		return routers[pair]
	}
	for _, request := range sampleRequests() {
		had, has := lo.FirstOrEmpty(routerBefore.Match(request)), lo.FirstOrEmpty(routerAfter.Match(request))
		if had == nil || had.Source.Kind == "Gateway" || has != nil && *has.Name == *had.Name {
			continue
		}
		if had.PriorityCopy {
			// Only the last suffix is the copy's. One before it names a part of the rule, with its own hosts and schemes.
			original := (*had.Name)[:strings.LastIndex(*had.Name, "~")]
			had, _ = lo.Find(before.State.Routes, func(r *kongstate.Route) bool { return *r.Name == original })
		}
		if has == nil || has.Source.Namespace != newcomer || !mayTake(has, had, request, flavor, ordered([2]*store.Entry{has.Source, had.Source})) {
			t.Fatalf("%+v went to %s and now goes to %s, after adding\n%s\nto\n%s", request, *had.Name, quoted(lo.FromPtr(has).Name), added, w)
		}
	}
	errors := func(result *translator.Result) []findings.Finding {
		return lo.FilterMap(result.Findings, func(f findings.Finding, _ int) (findings.Finding, bool) {
			f.Hint, f.HintRelated = "", findings.Refs{}
			return f, f.Severity == findings.Error && f.Namespace != newcomer
		})
	}
	if diff := cmp.Diff(errors(before), errors(after)); diff != "" {
		t.Errorf("adding\n%s\nchanged the errors of others:\n%s\nin\n%s", added, diff, w)
	}
}

// yieldsToNewcomersHost tells the one influence that the rules for hosts allow.
func yieldsToNewcomersHost(f findings.Finding) bool {
	return f.Reason == findings.HostnameNotOwned && f.Namespace != newcomer && strings.HasPrefix(f.Message, "Kong would give this match") &&
		slices.ContainsFunc(f.HintRelated.List(), func(holder store.Ref) bool { return holder.Namespace == newcomer })
}

// mayTake reports whether a new route is right to get a request that an older one had.
func mayTake(added, older *kongstate.Route, request router.Request, flavor kongspec.RouterFlavor, ordered *router.Router) bool {
	hostRank := func(route *kongstate.Route) int { return kongspec.HostRank(*kongstate.OrAnything(route.Hosts)[0]) }
	switch {
	case added.RefusesTLS && request.Scheme == "https" && older.Schemes == kongstate.Secure && hostRank(added) > hostRank(older):
		return true // The older one's HTTP-only match on that host, which ranks higher, had been left out.
	case added.RefusesTLS && request.Scheme == "https":
		// The traditional router has one order for both schemes, and these listeners admit everyone to both.
		request.Scheme = "http"
	case older.Schemes == kongstate.Secure && request.Scheme == "http":
		return true // The request got 426.
	case !added.IsGatewayAPI() && !older.IsGatewayAPI():
		// They have Kong's own order, short of an overflow that beats a narrower host.
		return !router.Erratic(added) || hostRank(added) >= hostRank(older) || flavor == kongspec.Traditional
	case added.Schemes == kongstate.Secure && request.Scheme == "http":
		// Kong answers 426 on the narrower host, and on the traditional router for a more specific match than an HTTP-only one.
		return hostRank(added) > hostRank(older) || older.RefusesTLS && hostRank(added) == hostRank(older)
	}
	for _, route := range ordered.Match(request) {
		if route.Source.Ref == older.Source.Ref || route.Source.Ref == added.Source.Ref {
			return route.Source.Ref == added.Source.Ref
		}
	}
	return true
}

func TestHTTPRoutesHaveNoInfluenceWithoutGrants(t *testing.T) {
	eachFlavor(t, usualSeeds, checkNewTenantAmongWideRoutes)
}

func checkNewTenantAmongWideRoutes(t *testing.T, g generator, flavor kongspec.RouterFlavor) {
	checkNoInfluence(t, g.withWideRoutes(g.routedWorld()), g.newTenant(usual).with(g.annotatedIngress(newcomer, newcomer)), flavor)
}

// These cases are too rare for the usual number of seeds.
func TestNewcomerDoesNotUpsetTheRankingOfOthers(t *testing.T) {
	const open = "allowedRoutes: {namespaces: {from: All}}"
	route := func(namespace string, created int, host, match string) object {
		return object{kind: "HTTPRoute", namespace: namespace, name: "x", created: created, body: fmt.Sprintf(
			"spec: {parentRefs: [{namespace: edge, name: kong}], hostnames: [%q], rules: [{matches: [{%s}], backendRefs: [{name: x, port: 80}]}]}",
			host, match)}
	}
	ingress := func(namespace string, created int, host, path string) object {
		return object{kind: "Ingress", namespace: namespace, name: "x", created: created, body: fmt.Sprintf(
			"spec: {rules: [{host: %q, http: {paths: [{path: %s, pathType: Prefix, backend: {service: {name: x, port: {number: 80}}}}]}}]}", host, path)}
	}
	t.Run("four kinds over an isolated host", func(t *testing.T) {
		w := world{
			{kind: "GatewayClass", name: "kong", body: "spec: {controllerName: konghq.com/kic-gateway-controller}"},
			{kind: "Gateway", namespace: "edge", name: "kong", created: 1, body: "spec: {gatewayClassName: kong, listeners: [" +
				"{name: http, port: 80, protocol: HTTP, " + open + "}, {name: own, port: 80, protocol: HTTP, hostname: b.test, " + open + "}]}"},
			service("a", "x", nil), service("b", "x", nil), service("c", "x", nil), service(newcomer, "x", nil),
			route("a", 2, "b.test", "path: {type: RegularExpression, value: /x}"), ingress("b", 3, "b.test", "/"), ingress("c", 4, "", "/y"),
		}
		added := route(newcomer, 0, "*.test", "path: {type: RegularExpression, value: /}, method: POST, headers: [{name: x-env, value: v}]")
		checkNoInfluence(t, w, world{added}, kongspec.TraditionalCompatible)
	})
	t.Run("copy of a rule's HTTPS-only part", func(t *testing.T) {
		checkNewTenantAmongWideRoutes(t, seeded(4000005269), kongspec.TraditionalCompatible)
	})
	for _, flavor := range allFlavors {
		t.Run("Ingress that is raised on one of its hosts, "+string(flavor), func(t *testing.T) {
			checkNewTenantAmongWideRoutes(t, seeded(5100008797), flavor)
		})
	}
	for _, seed := range []uint64{191, 201, 465, 759, 929, 1115, 1129, 1254, 1506, 2187, 3017} {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			g := seeded(seed)
			checkNoInfluence(t, g.routedWorld(), g.newTenant(usual), kongspec.TraditionalCompatible)
		})
	}
}

func (g generator) carelessRoutes() world {
	return g.newTenant(func(usual string) string { return lo.Ternary(g.chance(20), pick(g, oddValues...), usual) })
}

func TestMistakeInHTTPRouteStaysWithItsOwner(t *testing.T) {
	eachFlavor(t, usualSeeds/3, func(t *testing.T, g generator, flavor kongspec.RouterFlavor) {
		checkNoInfluence(t, g.routedWorld(), g.carelessRoutes(), flavor)
	})
}

func TestRealKongAcceptsAnyMistakeInHTTPRoutes(t *testing.T) {
	for _, flavor := range []kongspec.RouterFlavor{kongspec.TraditionalCompatible, kongspec.Expressions} {
		kong := testenv.StartKong(t, testenv.KongOptions{RouterFlavor: string(flavor)})
		eachSeed(t, usualSeeds/3, func(t *testing.T, g generator) {
			w, added := g.routedWorld(), g.carelessRoutes()
			if err := kong.PostConfig(t.Context(), render.DBLess(w.with(added...).translateFor(t, flavor).State)); err != nil {
				t.Errorf("%s: %v\nafter adding\n%s", flavor, err, added)
			}
		})
	}
}

func TestHTTPRoutesAreNeverUnprotected(t *testing.T) {
	var served, abroad int
	eachFlavor(t, usualSeeds/2, func(t *testing.T, g generator, flavor kongspec.RouterFlavor) {
		w := g.routedWorld()
		resolves := func(referrer object) bool {
			return lo.EveryBy(slices.Concat(referrer.plugins, referrer.extension), func(entry string) bool { return lo.T2(w.resolve(referrer, entry)).B })
		}
		for _, route := range w.translateFor(t, flavor).State.Routes {
			if route.Source.Kind != "HTTPRoute" || !route.Proxies() {
				continue
			}
			source, _ := w.find("HTTPRoute", route.Source.Namespace, route.Source.Name)
			if served++; !resolves(source) {
				t.Errorf("route %s is served without a plugin in\n%s", *route.Name, w)
			}
			for _, entry := range route.Backend.Backends {
				backend, _ := w.find("Service", entry.Namespace, entry.Name)
				_, granted := w.find("ReferenceGrant", backend.namespace, "backends-"+source.namespace)
				abroad += lo.Ternary(backend.namespace == source.namespace, 0, 1)
				if !resolves(backend) || backend.namespace != source.namespace && !granted {
					t.Errorf("route %s reaches %s without a plugin or a grant in\n%s", *route.Name, entry.Ref, w)
				}
			}
		}
	})
	if served < seeds.Count(usualSeeds)/2 || abroad == 0 {
		t.Errorf("the worlds are too one-sided: %d routes served, %d backends in other namespaces", served, abroad)
	}
}

func TestDenialOfHTTPRouteTellsNothing(t *testing.T) {
	denials := 0
	eachFlavor(t, usualSeeds/3, func(t *testing.T, g generator, flavor kongspec.RouterFlavor) {
		w, added := g.routedWorld(), g.newTenant(usual)
		told := func(w world) (lines []string) {
			result := w.with(added...).translateFor(t, flavor)
			for _, status := range result.Statuses.Routes {
				if status.Object.Namespace == newcomer {
					lines = append(lines, quoted(status.Desired))
				}
			}
			for _, f := range result.Findings {
				if f.Namespace == newcomer {
					denials += lo.Ternary(f.Reason == findings.RefNotPermitted, 1, 0)
					lines = append(lines, f.Message)
				}
			}
			return lines
		}
		without := lo.Reject(w, func(o object, _ int) bool { return o.kind == "Service" || o.kind == "KongPlugin" })
		if diff := cmp.Diff(told(without), told(w)); diff != "" {
			t.Errorf("the newcomer learns what exists:\n%s", diff)
		}
	})
	if denials < seeds.Count(usualSeeds)/3 {
		t.Errorf("only %d denials were tried", denials)
	}
}

func TestHTTPRoutesGiveTheSameBytesInAnyOrder(t *testing.T) {
	eachFlavor(t, usualSeeds/3, func(t *testing.T, g generator, flavor kongspec.RouterFlavor) {
		w := g.routedWorld()
		for i := range w {
			w[i].created = pick(g, 0, 0, 1, 2)
		}
		output := func() []any {
			result := w.translateFor(t, flavor)
			return []any{string(render.DBLess(result.State)), result.Findings}
		}
		want := output()
		g.Shuffle(len(w), func(i, j int) { w[i], w[j] = w[j], w[i] })
		if diff := cmp.Diff(want, output()); diff != "" {
			t.Errorf("the order of the input matters:\n%s", diff)
		}
	})
}
