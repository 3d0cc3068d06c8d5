package push_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/fleet"
	"github.com/kongrant/kongrant/test/kongfake"
)

// seed stores the objects with no stages, as a controller that is long gone would have, and starts a new one.
func (c *controller) seed() {
	_, err := c.node.WriteDatabase(c.Context(), c.config().State, adminapi.WriteOptions{})
	require.NoError(c, err)
	c.node.Forget()
	c.sync()
}

func (c *controller) putObject(object store.Object) {
	c.objects.Put(store.KindOf(object).Entry(object, nil))
}

// requestsFor returns the method and the collection of each request that a step causes.
func requestsFor(konnect *kongfake.Konnect, step func()) []string {
	before := len(konnect.Requests())
	step()
	return lo.Map(konnect.Requests()[before:], func(request string, _ int) string {
		method, path, _ := strings.Cut(request, " ")
		parts := strings.Split(path, "/")
		return method + " " + parts[(len(parts)-1)&^1]
	})
}

func TestAChangeCostsTheSameRequestsAtTenTimesTheTenants(t *testing.T) {
	t.Parallel()
	for _, tenants := range []int{2, 20} {
		t.Run(fmt.Sprint(tenants), func(t *testing.T) {
			t.Parallel()
			konnect := kongfake.StartKonnect(t, "test", "token")
			c := newKonnectController(t, konnect.URL, auth, service("api", ""), ingress("api", "api", "", "/api"), consumer("ann", "", "key-auth", "key: a"))
			for _, entry := range (fleet.Fleet{Shape: fleet.Shared, Tenants: tenants}).Entries() {
				c.objects.Put(entry)
			}
			c.seed()
			require.Len(t, konnect.Entities("routes"), 10*tenants+1)
			cost := func() map[string]int { return lo.CountValues(requestsFor(konnect, func() { c.sync() })) }

			assert.Empty(t, cost(), "no change")
			c.putObject(fleet.Endpoints(1, 1, 9090))
			assert.Equal(t, map[string]int{"POST targets": 3, "DELETE targets": 3}, cost(), "three endpoints move")
			c.put(consumer("ann", "", "key-auth", "key: b"))
			assert.Equal(t, []string{"DELETE key-auth", "POST key-auth"}, requestsFor(konnect, func() { c.sync() }), "a key is replaced")
			c.putObject(fleet.Limit(1, 7))
			assert.Equal(t, map[string]int{"POST validate": 1, "PUT plugins": 10}, cost(), "a plugin with ten instances is edited")
			c.put(ingress("new", "api", "auth", "/new"))
			assert.Equal(t, map[string]int{
				"POST validate": 2, "POST acls": 1, "POST upstreams": 1, "POST services": 1, "POST routes": 1, "POST plugins": 2,
				"PUT routes": 1, "DELETE services": 1, "DELETE upstreams": 1,
			}, cost(), "a new route, with key-auth and the acl that confines it")
		})
	}
}

// applyUntil pushes until a condition holds, which must be while the push waits for Kong.
func (c *controller) applyUntil(condition func() bool) {
	c.Helper()
	goal, result := c.config(), make(chan error, 1)
	go func() { result <- c.node.Apply(c.Context(), goal) }()
	assert.Eventually(c, condition, patience, 5*time.Millisecond)
	goal.Supersede()
	require.ErrorIs(c, <-result, reload.ErrSuperseded)
}

func TestWhatClosesDoesNotWaitForAStage(t *testing.T) {
	t.Parallel()
	for _, restarts := range []bool{false, true} {
		t.Run(fmt.Sprint("restarts ", restarts), func(t *testing.T) {
			konnect, ann := kongfake.StartKonnect(t, "test", "token"), consumer("ann", "", "key-auth", "key: revoked")
			c := newKonnectController(t, konnect.URL, auth, service("api", ""), ingress("api", "api", "", "/api"), ann)
			for _, entry := range (fleet.Fleet{Shape: fleet.Local, Tenants: 1}).Entries() {
				c.objects.Put(entry)
			}
			c.seed()
			holds := func(collection, text string) bool {
				return strings.Contains(fmt.Sprint(konnect.Entities(collection)), text)
			}
			c.put(ingress("new", "api", "auth", "/new"))
			c.applyUntil(func() bool { return holds("routes", "/new") })
			if restarts {
				// Each process has a marker of its own.
				konnect.Put("upstreams", kongfake.Entity{"id": "0", "name": "kongrant-stage-old.invalid", "tags": []any{adminapi.DefaultFilterTag, "kongrant-internal"}})
				c.node.Forget()
			}
			c.remove(ann)
			c.putObject(fleet.Endpoints(0, 1, 9090))
			c.applyUntil(func() bool {
				return !holds("key-auths", "revoked") && holds("targets", ":9090") && len(konnect.Entities("targets")) == 31
			})
			assert.True(t, holds("services", "closed~http"), "the new route is still waiting")
			assert.Equal(t, restarts, holds("upstreams", "kongrant-stage-old"), "nothing else has changed while another's stage loads")
		})
	}
}

func TestDriftIsFoundBesideTheWrites(t *testing.T) {
	t.Parallel()
	konnect := kongfake.StartKonnect(t, "test", "token")
	c := newKonnectController(t, konnect.URL, service("api", ""), ingress("api", "api", "", "/api"),
		consumer("ann", "", "key-auth", "key: a"), consumer("bob", "", "basic-auth", "username: bob, password: p"))
	c.seed()
	c.sync()
	konnect.Put("routes", lo.Assign(konnect.Entities("routes")[0], kongfake.Entity{"preserve_host": false}))
	konnect.Put("key-auths", lo.Assign(konnect.Entities("key-auths")[0], kongfake.Entity{"id": "stray", "key": "stray"}))
	assert.Empty(t, requestsFor(konnect, func() { c.sync() }), "nothing is read until a comparison is due")

	c.node.Recheck()
	writes := slices.DeleteFunc(requestsFor(konnect, func() {
		c.sync()
		c.put(consumer("ann", "", "key-auth", "key: b"))
		for attempt := 0; konnect.Entities("routes")[0]["preserve_host"] == false; attempt++ {
			require.Less(t, attempt, 3000)
			c.sync()
			time.Sleep(20 * time.Millisecond)
		}
	}), func(request string) bool { return strings.HasPrefix(request, "GET") })
	assert.ElementsMatch(t, []string{"DELETE key-auth", "POST key-auth", "DELETE key-auth", "PUT routes"}, writes)
	assert.Equal(t, []any{"b"}, lo.Map(konnect.Entities("key-auths"), func(e kongfake.Entity, _ int) any { return e["key"] }))
}

func TestAWipedDatabaseIsFilledInStages(t *testing.T) {
	t.Parallel()
	konnect := kongfake.StartKonnect(t, "test", "token")
	c := newKonnectController(t, konnect.URL)
	c.objects = store.New(fleet.Fleet{Shape: fleet.Local, Tenants: 1}.Entries()...)
	c.seed()
	newKonnectController(t, konnect.URL).seed()
	require.Empty(t, konnect.Entities("routes"))

	c.putObject(fleet.Endpoints(0, 1, 9090))
	c.applyUntil(func() bool { return len(konnect.Entities("routes")) == 10 })
	assert.Len(t, lo.UniqBy(konnect.Entities("routes"), func(e kongfake.Entity) string { return fmt.Sprint(e["service"]) }), 1, "all wait at one disabled service")
}

func TestAnOpenRouteDoesNotDelayTheFirstPlugins(t *testing.T) {
	t.Parallel()
	konnect := kongfake.StartKonnect(t, "test", "token")
	c := newKonnectController(t, konnect.URL, auth, withPods("open", "", 1), ingress("open", "open", "", "/open"),
		withPods("api", "konghq.com/plugins: auth", 2), ingress("api", "api", "", "/api"))
	requests := requestsFor(konnect, func() { c.applyUntil(func() bool { return len(konnect.Entities("routes")) == 2 }) })
	writes := slices.DeleteFunc(requests, func(request string) bool { return strings.HasPrefix(request, "GET") || request == "POST validate" })
	assert.Equal(t, []string{
		"POST upstreams", "POST targets", "POST services", "POST routes", "POST plugins", "POST upstreams", "POST targets", "POST routes",
	}, slices.Compact(writes))
}
