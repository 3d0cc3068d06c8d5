package invariants

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
	"github.com/kongrant/kongrant/test/testenv"
)

const takenID = "6c1f6f0e-3c0b-4a55-9a7e-0d1b1f5e8a01"

// entities returns one object of most of Kong Operator's kinds. Their references lead to objects
// named e, mostly in their own namespace. mistake may replace any value.
func (g generator) entities(namespace, name string, mistake func(usual string) string) world {
	value := func(usual ...string) string { return quoted(mistake(pick(g, usual...))) }
	ref := func() string {
		if target := pick(g, "", "", "", "a", "b", "c"); target != "" {
			return "{name: e, namespace: " + target + "}"
		}
		return "{name: " + name + "}"
	}
	own := namespace + "-" + name
	bound := pick(g, "routeRef: {group: configuration.konghq.com, kind: KongRoute", "serviceRef: {group: configuration.konghq.com, kind: KongService")
	w := world{
		{kind: "KongCertificate", body: fmt.Sprintf("cert: %s, key: %s", value("{vault://env/cert}"), value("{vault://env/key}"))},
		{kind: "KongSNI", body: fmt.Sprintf("name: %s, certificateRef: %s", value(own, "common"), ref())},
		{kind: "KongUpstream", body: fmt.Sprintf("name: %s, host_header: %s, hash_on: %s", value(own, "common", "x.a.80.svc"), value(own), value("ip"))},
		{kind: "KongTarget", body: fmt.Sprintf("target: %s, upstreamRef: %s", value("127.0.0.1:80", "127.0.0.2"), ref())},
		{kind: "KongService", body: fmt.Sprintf("name: %s, id: %s, host: %s, path: %s, protocol: %s, tags: [%s]%s",
			value(own, own, "common", "a.x.80"), value("", takenID), value(own, "common", "a-e", "x.a.80.svc"), value("/"), value("https"), value("own"),
			pick(g, "", "", ", clientCertificateRef: "+ref()))},
		{kind: "KongRoute", body: fmt.Sprintf("name: %s, id: %s, protocols: [%s], %s: [%s], paths: [%s], serviceRef: {type: namespacedRef, namespacedRef: %s}",
			value(own, own, "common"), value("", takenID), value("https"), pick(g, "hosts", "hosts", "snis"), value(own, "shared.test"), value("/", "/x"), ref())},
		{kind: "KongPluginBinding", body: fmt.Sprintf("pluginRef: {name: %s, namespace: %s}, targets: {%s, name: %s}%s}",
			value(pluginNames...), value("", "", "a", "b"), bound, name, pick(g, "", "", ", consumerRef: {name: x}"))},
		{kind: "KongCredentialAPIKey", body: fmt.Sprintf("key: %s, consumerRef: {name: x}", value(own, "common"))},
	}
	for i := range w {
		w[i].namespace, w[i].name, w[i].body = namespace, name, "spec: {"+w[i].body+"}"
	}
	return w
}

func (g generator) operatorWorld() world {
	var w world
	for _, namespace := range namespaces {
		w = w.with(g.entities(namespace, "e", func(usual string) string { return usual })...)
		for _, pair := range [][2]string{
			{"KongRoute", "KongService"},
			{"KongService", "KongUpstream"},
			{"KongService", "KongCertificate"},
			{"KongTarget", "KongUpstream"},
			{"KongSNI", "KongCertificate"},
			{"KongPluginBinding", "KongPlugin"},
		} {
			w = append(w, object{kind: "KongReferenceGrant", namespace: namespace, name: strings.ToLower(pair[0] + pair[1]), body: fmt.Sprintf(
				"spec: {from: [{group: %[1]s, kind: %s, namespace: %s}], to: [{group: %[1]s, kind: %[4]s}]}", store.KongGroup, pair[0], pick(g, namespaces...), pair[1])})
		}
	}
	for i := range w {
		w[i].created = 1 + g.IntN(9)
	}
	return g.world().with(w...)
}

// carelessEntities have no grant from anyone.
func (g generator) carelessEntities() world {
	rate := pick(g, 0, 10, 30)
	return g.entities(newcomer, newcomer, func(usual string) string { return lo.Ternary(g.chance(rate), pick(g, oddValues...), usual) })
}

func TestOperatorKindsHaveNoInfluenceWithoutGrants(t *testing.T) {
	eachSeed(t, usualSeeds/2, func(t *testing.T, g generator) {
		w, added := g.operatorWorld(), g.carelessEntities()
		if diff := cmp.Diff(w.translate(t).entitiesBut(newcomer), w.with(added...).translate(t).entitiesBut(newcomer)); diff != "" {
			t.Errorf("adding\n%s\nchanged other entities:\n%s", added, diff)
		}
	})
}

func TestRealKongAcceptsAnyMistakeInOperatorKinds(t *testing.T) {
	kong := testenv.StartKong(t, testenv.KongOptions{})
	eachSeed(t, usualSeeds/2, func(t *testing.T, g generator) {
		w, added := g.operatorWorld(), g.carelessEntities()
		if err := kong.PostConfig(t.Context(), []byte(w.with(added...).translate(t).Config)); err != nil {
			t.Errorf("%v\nafter adding\n%s", err, added)
		}
	})
}

func TestBoundRoutesAreNeverUnprotected(t *testing.T) {
	var served, failed int
	eachSeed(t, usualSeeds, func(t *testing.T, g generator) {
		result := translator.Translate(store.New(g.operatorWorld().entries(t)...), translator.Options{})
		for _, row := range result.References {
			if row.From.Type != store.KongPluginBindings.Kind || row.Plugin != nil {
				continue
			}
			failed++
			targets := store.KongPluginBindings.Item(row.From).Value.Spec.Targets
			target := store.KongRoutes.Ref(row.From.Namespace, "e")
			if targets.RouteRef == nil {
				target = store.KongServices.Ref(row.From.Namespace, "e")
			}
			for _, route := range result.State.Routes {
				if route.Proxies() && (route.Source.Ref == target || route.Backend.Source.Ref == target) {
					t.Errorf("route %s is served without the plugin of %s", *route.Name, row.From.Ref)
				}
			}
		}
		for _, route := range result.State.Routes {
			served += lo.Ternary(route.Source.Type.Operator && route.Proxies(), 1, 0)
		}
	})
	if served < seeds.Count(usualSeeds)/20 || failed < seeds.Count(usualSeeds)/4 {
		t.Errorf("the worlds are too one-sided: %d routes served, %d bindings failed", served, failed)
	}
}

func TestOperatorDenialTellsNothing(t *testing.T) {
	denials := 0
	eachSeed(t, usualSeeds/2, func(t *testing.T, g generator) {
		w, kind := g.operatorWorld(), pick(g, "KongService", "KongCertificate", "KongUpstream", "KongPlugin")
		// These kinds have one reference each, and the newcomer's is denied if it leaves its namespace.
		added := lo.Filter(g.entities(newcomer, newcomer, func(usual string) string { return usual }), func(o object, _ int) bool {
			return slices.Contains([]string{"KongSNI", "KongTarget", "KongRoute"}, o.kind) && strings.Contains(o.body, "namespace: ")
		})
		statuses := func(w world) (lines []string) {
			for _, status := range translator.Translate(store.New(w.with(added...).entries(t)...), translator.Options{}).Operator.Statuses {
				if status.Object.Namespace == newcomer {
					lines = append(lines, fmt.Sprint(status.Object.Ref, status.Conditions))
				}
			}
			return lines
		}
		present := statuses(w)
		denials += len(present)
		if diff := cmp.Diff(statuses(lo.Reject(w, func(o object, _ int) bool { return o.kind == kind })), present); diff != "" {
			t.Errorf("the conditions show that a %s exists:\n%s", kind, diff)
		}
	})
	if denials < seeds.Count(usualSeeds)/2 {
		t.Errorf("only %d denials were tried", denials)
	}
}

func TestOperatorKindsGiveTheSameBytesInAnyOrder(t *testing.T) {
	eachSeed(t, usualSeeds/3, func(t *testing.T, g generator) {
		w := g.operatorWorld()
		for i := range w {
			w[i].created = pick(g, 0, 0, 1, 2)
		}
		objects := store.New(w.entries(t)...)
		translate(objects) // The next one reads what this one derived.
		g.Shuffle(len(w), func(i, j int) { w[i], w[j] = w[j], w[i] })
		if diff := cmp.Diff(translate(objects), w.translate(t)); diff != "" {
			t.Errorf("the order of the input matters:\n%s", diff)
		}
	})
}
