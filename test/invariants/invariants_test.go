package invariants

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/test/seeds"
)

// newcomer is in the name of everything that a test adds to a world.
const newcomer = "new"

// deniedList returns references from an object to other namespaces that no grant permits.
func (w world) deniedList(g generator, kind, namespace string) []string {
	var list []string
	for _, target := range namespaces {
		for _, name := range pluginNames {
			if g.chance(50) && !w.permits(object{kind: kind, namespace: namespace}, target, name) {
				list = append(list, target+":"+name)
			}
		}
	}
	return list
}

func TestNoGrantNoInfluence(t *testing.T) {
	eachSeed(t, usualSeeds, func(t *testing.T, g generator) {
		w := g.world()
		namespace := pick(g, "a", "b", "c", "d")
		list := func(kind string) []string {
			// A namespace with nothing else in it may use the cluster's plugins as it likes.
			return slices.Concat(w.deniedList(g, kind, namespace), lo.Ternary(namespace == "d", g.list(), nil))
		}
		added := g.consumer(namespace, newcomer, list("KongConsumer")).with(
			service(namespace, newcomer, list("Service")), g.ingress(namespace, newcomer, newcomer, list("Ingress")))
		// The newcomer's username must mark its entities, unless it is after someone else's.
		if _, taken := lo.Find(w.translate(t).config().Consumers, func(e entity) bool { return strings.Contains(string(e.Rest), `"username":"common"`) }); !taken {
			added[0].body = "username: " + newcomer + "\ncredentials: [" + newcomer + "]"
		} else if strings.Contains(added[0].body, `username: ""`) {
			added[0].body = "username: common\ncredentials: [" + newcomer + "]"
		}
		if diff := cmp.Diff(w.translate(t).entitiesBut(newcomer), w.with(added...).translate(t).entitiesBut(newcomer)); diff != "" {
			t.Errorf("adding\n%s\nchanged other entities:\n%s", added, diff)
		}
	})
}

func TestNeverUnprotected(t *testing.T) {
	var served, blocked int
	eachSeed(t, usualSeeds, func(t *testing.T, g generator) {
		w := g.world()
		c := w.translate(t).config()
		resolves := func(route entity) bool {
			ingress, _ := w.find("Ingress", route.tag("namespace"), route.tag("name"))
			backend, _ := w.find("Service", ingress.namespace, ingress.backend)
			return lo.EveryBy([]object{ingress, backend}, func(referrer object) bool {
				return lo.EveryBy(referrer.plugins, func(entry string) bool { return lo.T2(w.resolve(referrer, entry)).B })
			})
		}
		for _, service := range c.Services {
			for _, route := range service.Routes {
				if served++; !resolves(route) {
					t.Errorf("route %s is served without a plugin in\n%s", route.Name, w)
				}
			}
		}
		for _, route := range c.Routes {
			terminated := slices.ContainsFunc(c.Plugins, func(p entity) bool {
				return p.Route == route.Name && p.Name == "request-termination" && strings.Contains(string(p.Rest), `"status_code":500`)
			})
			if blocked++; resolves(route) || route.Service != "" || !terminated {
				t.Errorf("route %s is blocked without cause, or not fully, in\n%s", route.Name, w)
			}
		}
	})
	if served < usualSeeds || blocked < seeds.Count(usualSeeds) {
		t.Errorf("the worlds are too one-sided: %d routes served, %d blocked", served, blocked)
	}
}

func TestDenialTellsNothing(t *testing.T) {
	denials := 0
	eachSeed(t, usualSeeds, func(t *testing.T, g generator) {
		w := g.world()
		namespace, name := pick(g, namespaces...), pick(g, pluginNames...)
		without := lo.Reject(w, func(o object, _ int) bool {
			return o.kind == "KongPlugin" && o.namespace == namespace && o.name == name
		})
		with := without.with(g.plugin(namespace, name))
		present, absent := with.translate(t), without.translate(t)
		for _, referrer := range w {
			if !slices.Contains(referrer.plugins, namespace+":"+name) || with.permits(referrer, namespace, name) {
				continue
			}
			about := func(f findings.Finding, _ int) bool {
				return f.Kind == referrer.kind && f.Namespace == referrer.namespace && f.Name == referrer.name &&
					strings.Contains(f.Message, "KongPlugin "+namespace+"/"+name)
			}
			got := lo.Filter(present.Findings, about)
			denials += len(got)
			if diff := cmp.Diff(lo.Filter(absent.Findings, about), got); diff != "" {
				t.Errorf("the findings show that the plugin exists:\n%s", diff)
			}
		}
	})
	if denials < seeds.Count(usualSeeds)/4 {
		t.Errorf("only %d denials were tried", denials)
	}
}

func TestSameInputSameBytes(t *testing.T) {
	eachSeed(t, usualSeeds, func(t *testing.T, g generator) {
		w := g.world()
		for i := range w {
			w[i].created = pick(g, 0, 0, 1, 2)
		}
		want := w.translate(t)
		g.Shuffle(len(w), func(i, j int) { w[i], w[j] = w[j], w[i] })
		if diff := cmp.Diff(want, w.translate(t)); diff != "" {
			t.Errorf("the order of the input matters:\n%s", diff)
		}
	})
}

// A controller keeps one store and one renderer, and with them what came of unchanged objects.
func TestEditedStoreEqualsFreshOne(t *testing.T) {
	eachSeed(t, usualSeeds/10, func(t *testing.T, g generator) {
		objects, current, renderer := store.New(), map[store.Ref]object{}, new(render.Renderer)
		pool := g.world().with(g.world()...).with(g.world()...)
		for range 30 {
			for range 1 + g.IntN(8) {
				o := pick(g, pool...)
				if entry := (world{o}).entries(t)[0]; g.chance(20) {
					objects.Delete(entry.Ref)
					delete(current, entry.Ref)
				} else {
					objects.Put(entry)
					current[entry.Ref] = o
				}
			}
			if len(current) == 0 {
				continue
			}
			if diff := cmp.Diff(world(lo.Values(current)).translate(t), translateWith(renderer, objects)); diff != "" {
				t.Fatalf("the edited store differs from a fresh one:\n%s", diff)
			}
		}
	})
}
