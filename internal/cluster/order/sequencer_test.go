package order

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
)

// rig is a cluster whose watches are prompt, and whose reads end only when a test says so.
type rig struct {
	*Sequencer
	t        *testing.T
	revision int
	stored   map[Selection]*store.Entry
	reads    []read
	// stuck tells the reads that never end.
	stuck    func(Selection) bool
	broken   *store.Kind
	asked    int
	inUse    map[store.Ref]*store.Entry
	progress Progress
}

type read struct {
	Selection
	done func()
}

func (r *rig) Confirm(selection Selection, done func()) {
	r.reads = append(r.reads, read{selection, done})
	r.asked++
}

func (r *rig) IsBroken(kind *store.Kind) bool { return kind == r.broken }

func (r *rig) Fetch(object Selection, done func(*store.Entry)) {
	r.Confirm(object, func() { done(r.stored[object]) })
}

func run(t *testing.T, options Options, initial []string, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, options, initial)
		r.settle()
		require.True(t, r.progress.Consistent)
		r.asked = 0
		test(t, r)
	})
}

func newRig(t *testing.T, options Options, initial []string) *rig {
	r := &rig{t: t, stored: map[Selection]*store.Entry{}, inUse: map[store.Ref]*store.Entry{}, stuck: func(Selection) bool { return false }}
	options.IngressClass = "kong"
	r.Sequencer = New(r, options)
	r.apply(initial...)
	r.Start()
	return r
}

func (r *rig) parse(text string) *store.Entry {
	set, err := manifest.Load([]string{"-"}, strings.NewReader(text), "shop")
	require.NoError(r.t, err)
	require.Nil(r.t, set.Entries[0].Defect)
	return set.Entries[0]
}

func (r *rig) apply(manifests ...string) {
	for _, text := range manifests {
		r.put(r.parse(text))
	}
	r.advance()
}

func (r *rig) put(entry *store.Entry) {
	r.revision++
	object := entry.Object.DeepCopyObject().(store.Object)
	object.SetResourceVersion(strconv.Itoa(r.revision))
	entry = entry.Type.Entry(object, entry.Defect)
	r.stored[Selection{entry.Type, entry.Namespace, entry.Name}] = entry
	r.Observe(entry.Ref, entry)
}

func (r *rig) remove(entry *store.Entry) {
	delete(r.stored, Selection{entry.Type, entry.Namespace, entry.Name})
	r.Observe(entry.Ref, nil)
}

func (r *rig) delete(manifests ...string) {
	for _, text := range manifests {
		r.remove(r.parse(text))
	}
	r.advance()
}

func (r *rig) advance() {
	r.progress = r.Advance()
	for ref, next := range r.progress.Changes {
		r.inUse[ref] = next.Entry
	}
}

// answer ends the reads that are under way.
func (r *rig) answer() {
	reads := r.reads
	r.reads = nil
	for _, next := range reads {
		if r.stuck(next.Selection) {
			r.reads = append(r.reads, next)
		} else {
			next.done()
		}
	}
	r.advance()
}

func (r *rig) settle() {
	for range 8 {
		r.answer()
	}
}

func (r *rig) wait(duration time.Duration) {
	time.Sleep(duration)
	r.advance()
	r.settle()
}

// has reports whether translations would use just this version of an object.
func (r *rig) has(text string) bool {
	entry := r.parse(text)
	return equivalent(r.inUse[entry.Ref], entry)
}

func (r *rig) entry(text string) *store.Entry { return r.inUse[r.parse(text).Ref] }

func everything(Selection) bool { return true }

func object(kind, name, plugins, body string) string {
	namespace, name, _ := strings.Cut(name, "/")
	k := store.Kinds()[slices.IndexFunc(store.Kinds(), func(k *store.Kind) bool { return k.Kind == kind })]
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s, annotations: {kubernetes.io/ingress.class: kong, %s}}, %s}",
		k.GroupVersion(), kind, namespace, name, "konghq.com/plugins: "+strconv.Quote(plugins), body)
}

func service(name, plugins string) string {
	return object("Service", name, plugins, "spec: {ports: [{port: 80}]}")
}

func ingress(name, path, plugins string) string {
	return object("Ingress", name, plugins,
		"spec: {rules: [{http: {paths: [{path: "+path+", pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}]}")
}

func kongPlugin(name, pluginType, config string) string {
	return object("KongPlugin", name, "", "plugin: "+pluginType+", config: "+config)
}

func grant(kind, name string, namespaces ...string) string {
	var from []string
	for _, namespace := range namespaces {
		from = append(from, `{group: "", kind: Service, namespace: `+namespace+"}")
	}
	return object(kind, name, "", "spec: {from: ["+strings.Join(from, ", ")+"], to: [{group: configuration.konghq.com, kind: KongPlugin}]}")
}

func secret(name, credentialType, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {konghq.com/credential: %s}}, stringData: {%s}}", name, credentialType, data)
}

func consumer(credentials string) string {
	return object("KongConsumer", "shop/acme", "", "username: acme, credentials: ["+credentials+"]")
}

var (
	sharedAuth = kongPlugin("platform/auth", "key-auth", "{}")
	tenants    = []string{
		sharedAuth, grant("ReferenceGrant", "platform/teams", "shop", "blog"),
		service("shop/app", "platform:auth"), ingress("shop/web", "/shop", ""), service("blog/app", "platform:auth"), ingress("blog/web", "/blog", ""),
	}
)

func TestAChangeTakesTwoRoundsOfReadsHoweverManyTenantsThereAre(t *testing.T) {
	asked := map[int]int{}
	for _, count := range []int{2, 200} {
		objects := []string{sharedAuth}
		for i := range count {
			team := fmt.Sprint("team-", i)
			objects = append(objects, grant("ReferenceGrant", "platform/"+team, team), service(team+"/app", "platform:auth"), ingress(team+"/web", "/"+team, ""))
		}
		run(t, Options{}, objects, func(t *testing.T, r *rig) {
			moved := ingress("team-1/web", "/moved", "")
			r.apply(moved)
			r.answer()
			assert.False(t, r.has(moved))
			r.answer()
			assert.True(t, r.has(moved))
			assert.Empty(t, r.reads)
			assert.Zero(t, r.progress.Deadline)
			asked[count] = r.asked
		})
	}
	assert.Equal(t, asked[2], asked[200])
}

func TestARouteThatWasDeletedDuringASlowReadIsNotAdmitted(t *testing.T) {
	run(t, Options{}, tenants, func(t *testing.T, r *rig) {
		added := ingress("shop/new", "/new", "")
		r.stuck = func(read Selection) bool { return read.Kind == store.Services.Kind }
		r.apply(added)
		r.settle()
		// The Ingress is deleted now, and a list of it would wait for that event.
		r.stuck = func(read Selection) bool { return read.Kind == store.Ingresses.Kind }
		r.wait(time.Second)
		assert.Nil(t, r.entry(added))
	})
}

func TestASecretThatChangedAndChangedBackIsVerified(t *testing.T) {
	group := func(name string) string { return secret("group", "acl", "group: "+name) }
	run(t, Options{}, append(slices.Clone(tenants), group("friends"), consumer("group")), func(t *testing.T, r *rig) {
		r.apply(group("banned"), group("friends"))
		r.answer()
		assert.NotEmpty(t, r.held)
	})
}

func TestALongRunOfNewRoutesIsAdmittedAsItGoes(t *testing.T) {
	run(t, Options{}, tenants, func(t *testing.T, r *rig) {
		overlapping := func(i int) string { return ingress(fmt.Sprint("shop/new-", i), "/shop", "") }
		for i := range 50 {
			r.apply(overlapping(i))
			r.answer()
			if i > 2 {
				require.True(t, r.has(overlapping(i-2)))
			}
		}
	})
}

func TestAnObjectThatNeverRestsStarvesNobody(t *testing.T) {
	run(t, Options{}, tenants, func(t *testing.T, r *rig) {
		sameTenant, otherTenant := ingress("shop/all", "/", ""), ingress("blog/new", "/shop", "")
		r.apply(sameTenant, otherTenant)
		for i := range 30 {
			r.apply(ingress("shop/web", fmt.Sprint("/shop/", i), ""))
			time.Sleep(100 * time.Millisecond)
			r.answer()
			require.Equal(t, i >= 1, r.has(otherTenant))
		}
		assert.True(t, r.has(sameTenant))
		assert.False(t, r.has(ingress("shop/web", "/shop", "")), "its own changes get through too")
	})
}

var editedAuth = kongPlugin("platform/auth", "key-auth", "{anonymous: guest}")

func TestASharedPluginPassesAStuckTenantWithoutOpeningItsRoutes(t *testing.T) {
	run(t, Options{}, tenants, func(t *testing.T, r *rig) {
		r.stuck = func(read Selection) bool { return read.Namespace == "blog" }
		r.apply(editedAuth)
		r.wait(0)
		r.wait(patience - time.Second)
		assert.False(t, r.has(editedAuth))
		assert.True(t, r.has(tenants[5]))
		for range 3 {
			r.wait(patience)
		}
		assert.True(t, r.has(editedAuth))
		assert.True(t, r.has(tenants[3]))
		assert.NotNil(t, r.entry(tenants[5]).Defect)

		r.stuck = func(Selection) bool { return false }
		r.settle()
		assert.True(t, r.has(tenants[5]))
	})
}

func TestATenantThatOnlyWaitsForASharedPluginIsNotSuspended(t *testing.T) {
	config := `{apiVersion: v1, kind: Secret, metadata: {namespace: blog, name: config}, stringData: {config: "{}"}}`
	run(t, Options{}, append(slices.Clone(tenants), config), func(t *testing.T, r *rig) {
		r.stuck = func(read Selection) bool { return read.Name == "config" }
		moved := ingress("shop/web", "/moved", "")
		r.apply(object("KongPlugin", "blog/cors", "", "plugin: cors, configFrom: {secretKeyRef: {name: config, key: config}}"),
			ingress("blog/web", "/blog", "cors"), editedAuth, moved)
		for range 4 {
			r.wait(patience)
			require.Nil(t, r.entry(moved).Defect)
		}
		assert.True(t, r.has(editedAuth))
		assert.True(t, r.has(moved))
	})
}

func TestNoTenantIsSuspendedForTheAPIServersFault(t *testing.T) {
	for name, fault := range map[string]func(*rig){
		"every tenant is slow": func(r *rig) { r.stuck = func(read Selection) bool { return read.Kind == store.Services.Kind } },
		"a watch of all is broken": func(r *rig) {
			r.stuck, r.broken = func(read Selection) bool { return read.Namespace == "blog" }, store.Services.Kind
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, Options{}, tenants, func(t *testing.T, r *rig) {
				fault(r)
				r.apply(editedAuth)
				for range 10 {
					r.wait(patience)
				}
				for _, object := range tenants {
					assert.True(t, r.has(object), object)
				}
			})
		})
	}
}

func TestAStuckTenantNeitherKeepsAnothersRouteNorLosesItsOwn(t *testing.T) {
	wide := ingress("blog/web", "/", "")
	run(t, Options{}, append(slices.Clone(tenants), wide), func(t *testing.T, r *rig) {
		r.stuck = func(read Selection) bool { return read.Namespace == "blog" }
		r.delete(tenants[3])
		for range 5 {
			r.wait(patience)
		}
		assert.Nil(t, r.entry(tenants[3]))
		assert.True(t, r.has(wide))
	})
}

func TestReplacingAGrantDeniesNothing(t *testing.T) {
	run(t, Options{}, tenants, func(t *testing.T, r *rig) {
		old, replacement := grant("ReferenceGrant", "platform/teams", "shop", "blog"), grant("KongReferenceGrant", "platform/all", "shop", "blog", "wiki")
		r.apply(replacement)
		r.delete(old)
		assert.True(t, r.has(old))
		for range 8 {
			r.answer()
			require.True(t, r.has(old) || r.has(replacement))
		}
		assert.Nil(t, r.entry(old))
	})
}

func TestAGrantThatBothNarrowsAndWidensNarrowsAtOnce(t *testing.T) {
	for _, kind := range []string{"ReferenceGrant", "KongReferenceGrant"} {
		objects := append(slices.Clone(tenants[2:]), sharedAuth, grant(kind, "platform/teams", "shop", "blog"))
		run(t, Options{}, objects, func(t *testing.T, r *rig) {
			r.apply(grant(kind, "platform/teams", "shop", "wiki"))
			assert.True(t, r.has(grant(kind, "platform/teams", "shop")))
			r.settle()
			assert.True(t, r.has(grant(kind, "platform/teams", "shop", "wiki")))
		})
	}
}

func TestAPluginThatIsDeletedWithItsLastReferenceBlocksNothing(t *testing.T) {
	cors := kongPlugin("shop/cors", "cors", "{}")
	run(t, Options{}, append(slices.Clone(tenants), cors, ingress("shop/web", "/shop", "cors")), func(t *testing.T, r *rig) {
		r.apply(ingress("shop/web", "/shop", ""))
		r.delete(cors)
		for range 8 {
			require.True(t, r.has(cors) || r.has(ingress("shop/web", "/shop", "")))
			r.answer()
		}
		assert.Nil(t, r.entry(cors))
	})
}

func TestWhatLooksClosingAndCanOpenIsHeld(t *testing.T) {
	local, acl := kongPlugin("shop/auth", "key-auth", "{}"), kongPlugin("shop/acl", "acl", "{deny: [banned]}")
	banned := secret("group", "acl", "group: banned")
	facade := func(plugins string) string {
		return object("KongServiceFacade", "shop/front", plugins, "spec: {backendRef: {name: app, port: 80}}")
	}
	viaFacade := object("Ingress", "shop/front", "", "spec: {defaultBackend: {resource: {kind: KongServiceFacade, name: front}}}")
	for name, test := range map[string]struct {
		options       Options
		before        []string
		applied, gone string
	}{
		"a plugin that outranks one of its type": {before: []string{local}, applied: ingress("shop/web", "/shop", "auth")},
		"the first authentication before an acl": {before: []string{local, acl, service("shop/app", "acl")}, applied: ingress("shop/web", "/shop", "auth")},
		"a deleted plugin that is then skipped":  {options: Options{SkipsUnresolved: true}, gone: sharedAuth},
		"a deleted grant that is then skipped":   {options: Options{SkipsUnresolved: true}, gone: tenants[1]},
		"a deleted membership of a denied group": {before: []string{acl, banned, consumer("group")}, gone: banned},
		"a facade's first plugin, in place of its Service's": {
			before: []string{kongPlugin("shop/cors", "cors", "{}"), facade(""), viaFacade}, applied: facade("cors"),
		},
		"a missing Secret's removal, under a deny list": {before: []string{acl, consumer("key, unseen")}, applied: consumer("key")},
		"a deleted plugin that hides a cluster's": {
			before: []string{local, service("shop/app", "auth"), object("KongClusterPlugin", "/auth", "", "plugin: cors")}, gone: local,
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, test.options, slices.Concat(tenants, test.before), func(t *testing.T, r *rig) {
				before := maps.Clone(r.inUse)
				if test.gone != "" {
					r.delete(test.gone)
				} else {
					r.apply(test.applied)
				}
				assert.Equal(t, before, r.inUse)
				r.settle()
				assert.NotEqual(t, before, r.inUse)
			})
		})
	}
}

// The key may be replaced after it was read and before the route is written.
func TestARouteWaitsForANewConsumerWhoseKeyIsBeingRead(t *testing.T) {
	run(t, Options{}, append(slices.Clone(tenants), secret("new", "key-auth", "key: one")), func(t *testing.T, r *rig) {
		r.apply(object("KongConsumer", "shop/newcomer", "", "username: newcomer, credentials: [new]"))
		r.stuck = func(s Selection) bool { return s.Name == "newcomer" }
		r.settle()
		route := ingress("shop/more", "/more", "")
		r.apply(route)
		r.settle()
		assert.Nil(t, r.inUse[r.parse(route).Ref])

		r.stuck = func(Selection) bool { return false }
		r.settle()
		assert.NotNil(t, r.inUse[r.parse(route).Ref])
	})
}

func TestAnOverdueLossOfMembershipSuspendsItsConsumer(t *testing.T) {
	banned := secret("group", "acl", "group: banned")
	objects := append(slices.Clone(tenants), kongPlugin("shop/acl", "acl", "{deny: [banned]}"), banned, consumer("group"))
	run(t, Options{}, objects, func(t *testing.T, r *rig) {
		r.stuck = everything
		r.delete(banned)
		r.wait(closeAfter)
		assert.NotNil(t, r.entry(consumer("group")).Defect)
		r.stuck = func(Selection) bool { return false }
		r.settle()
		assert.True(t, r.has(consumer("group")))
		assert.Nil(t, r.entry(banned))
	})
}

func TestARouteThatCannotBeVerifiedAtTheStartIsBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Options{}, tenants)
		r.stuck = func(read Selection) bool { return read.Namespace == "shop" }
		r.apply(service("shop/app", ""))
		r.wait(0)
		assert.False(t, r.progress.Consistent)
		r.wait(startPatience)
		assert.True(t, r.progress.Consistent)
		assert.NotNil(t, r.entry(tenants[3]).Defect)
		assert.True(t, r.has(tenants[5]))

		r.stuck = func(Selection) bool { return false }
		r.settle()
		assert.True(t, r.has(tenants[3]))
	})
}

func TestOnlySecretsInUseAreHeldAndDeletedObjectsAreForgotten(t *testing.T) {
	key := secret("key", "key-auth", "key: k1")
	run(t, Options{}, append(slices.Clone(tenants), key), func(t *testing.T, r *rig) {
		r.apply(strings.Replace(consumer("key"), "class: kong", "class: other", 1))
		assert.Zero(t, r.asked, "another class's objects cost nothing")
		r.apply(consumer("key"))
		r.settle()
		assert.True(t, r.has(key))
		r.delete(consumer("key"))
		assert.Equal(t, Admitted{Unread: true}, r.progress.Changes[r.parse(key).Ref])

		r.delete(append(slices.Clone(tenants), key)...)
		r.settle()
		assert.Empty(t, r.nodes)
		assert.Empty(t, r.held)
		assert.Empty(t, r.batches)
	})
}

// The golden cases hold every kind, well and badly formed, and reuse their names.
func TestAnyRunOfChangesEndsWithTheClustersObjects(t *testing.T) {
	inputs, err := filepath.Glob(goldenInputs)
	require.NoError(t, err)
	byName := map[store.Ref][]*store.Entry{}
	var all []*store.Entry
	for _, input := range inputs {
		set, err := manifest.Load([]string{input}, nil, "default")
		require.NoError(t, err)
		for _, entry := range set.Entries {
			if !entry.IsUnsupported() {
				all, byName[entry.Ref] = append(all, entry), append(byName[entry.Ref], entry)
			}
		}
	}
	seeds.Each(t, 100, func(t *testing.T, seed uint64) {
		run(t, Options{GlobalBindingNamespaces: []string{"platform"}}, nil, func(t *testing.T, r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			nearby := all[random.IntN(len(all)-40):][:40]
			for range 300 {
				forms := byName[nearby[random.IntN(len(nearby))].Ref]
				switch entry, roll := forms[random.IntN(len(forms))], random.IntN(20); {
				case roll < 12:
					r.put(entry)
				case roll < 15:
					r.remove(entry)
				case roll < 16:
					time.Sleep(time.Second)
				default:
					r.answer()
				}
				r.advance()
			}
			r.settle()
			require.Empty(t, r.held, "seed %d", seed)
			for _, entry := range r.stored {
				if n := r.nodes[Selection{entry.Type, entry.Namespace, entry.Name}]; n == nil || n.data == nil || n.data.used {
					require.True(t, equivalent(unlessDeleted(entry), unlessDeleted(r.inUse[entry.Ref])), "seed %d: %s", seed, entry.Ref)
				}
			}
			for _, entry := range nearby {
				r.remove(entry)
			}
			r.settle()
			require.Empty(t, r.nodes, "seed %d", seed)
			require.Empty(t, lo.Compact(lo.Values(r.inUse)), "seed %d", seed)
		})
	})
}
