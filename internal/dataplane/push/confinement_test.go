package push_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// stranger is a consumer of another namespace, with its name as its key and perhaps a group.
func stranger(name, group string) string {
	text := consumer(name, "", "key-auth", "key: "+name)
	if group != "" {
		text = strings.Replace(text, "credentials: [", "credentials: ["+name+"-group, ", 1) + "\n---\n" + secret(name+"-group",
			"konghq.com/credential: acl", "group: "+group)
	}
	return strings.ReplaceAll(text, "metadata: {", "metadata: {namespace: lab, ")
}

// named is a consumer with no credential.
func named(namespace, name, plugins string) string {
	return fmt.Sprintf(`{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: %s,
  metadata: {namespace: %s, name: %[1]s, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: %[3]q}}}`, name, namespace, plugins)
}

const admitsLab = `{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: lab},
  spec: {from: [{group: configuration.konghq.com, kind: KongConsumer, namespace: lab}], to: [{group: "", kind: Service}]}}`

func confinedShop() []string {
	return []string{
		auth, plugin("staff", "acl", "config: {allow: [staff]}"), service("api", "auth"), ingress("api", "api", "", "/api"),
		service("admin", "auth,staff"), ingress("admin", "admin", "", "/admin"), strings.ReplaceAll(stranger("own", "staff"), "namespace: lab, ", ""),
	}
}

// pushesOf says, for each push of a change, which of some texts it holds.
func pushesOf(kong *kongfake.Kong, c *controller, change func(), texts ...string) []string {
	before := len(kong.Accepted())
	change()
	c.sync()
	return lo.Map(kong.Accepted()[before:], func(config []byte, _ int) string {
		return strings.Join(lo.Filter(texts, func(text string, _ int) bool { return strings.Contains(string(config), text) }), " ")
	})
}

func TestConfinementComesBeforeCredentialsAndGoesAfter(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{})
	c := newController(t, kong.URL, confinedShop()...)
	c.sync()
	const acl, key, member = `"hide_groups_header"`, `"key":"eve"`, `"group":"kongrant:namespace:shop"`
	assert.Equal(t, []string{acl, acl + " " + key}, pushesOf(kong, c, func() { c.put(stranger("eve", "")) }, acl, key), "a namespace's first key")
	assert.Equal(t, []string{`"key":"ann"`}, pushesOf(kong, c, func() { c.put(stranger("ann", "")) }, `"key":"ann"`), "a further key")
	joined := pushesOf(kong, c, func() { c.put(stranger("ann", "staff")) }, `"allow":["staff"]`, "ann-group")
	assert.Equal(t, []string{"", "ann-group"}, joined, "a namespace's first member of a group")
	assert.Equal(t, []string{member, ""}, pushesOf(kong, c, func() { c.put(admitsLab) }, acl, member), "the end of confinement")
	assert.Equal(t, []string{acl}, pushesOf(kong, c, func() { c.remove(admitsLab) }, acl), "a revocation")
}

func TestConfinementComesBeforeANameThatAuthenticates(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{Enterprise: true})
	c := newController(t, kong.URL, plugin("auth", "mtls-auth", "config: {}"), service("api", "auth"), ingress("api", "api", "", "/api"), named("shop", "own", ""))
	c.sync()
	const acl, tier = `"hide_groups_header"`, `"rate-limiting"`
	const eve, ann, bob = `"username":"eve"`, `"username":"ann"`, `"username":"bob"`
	assert.Equal(t, []string{acl, acl + " " + eve}, pushesOf(kong, c, func() { c.put(named("lab", "eve", "")) }, acl, eve), "a namespace's first consumer")
	assert.Equal(t, []string{ann}, pushesOf(kong, c, func() { c.put(named("lab", "ann", "")) }, ann), "a further consumer")
	limited := func() { c.put(limit("tier", 1), named("shop", "bob", "tier")) }
	assert.Equal(t, []string{tier, tier + " " + bob}, pushesOf(kong, c, limited, tier, bob), "a consumer with a limit")
	assert.Empty(t, c.result.Findings)
	id := lo.Must(lo.Find(c.result.State.Plugins, func(i *kongstate.Instance) bool { return i.Consumer != nil })).ID()
	assert.Contains(t, string(lo.Must(lo.Nth(kong.Accepted(), -2))), id, "the limit keeps its id, or a database would lose it for a moment")
}

// inBothModes runs a test on a DB-less Kong that is slow to load, and on one with a database.
func inBothModes(t *testing.T, options testenv.KongOptions, documents func() []string, test func(*testing.T, *testenv.Kong, *controller, caller)) {
	for _, mode := range []string{"DB-less", "database"} {
		t.Run(mode, func(t *testing.T) {
			options, more := options, ballast
			options.Env = map[string]string{"KONG_NGINX_WORKER_PROCESSES": "2"}
			if mode == "database" {
				options.Postgres, more = testenv.StartPostgres(t), func() []string { return nil }
				options.Env["KONG_DB_UPDATE_FREQUENCY"], options.Env["KONG_WORKER_STATE_UPDATE_FREQUENCY"] = "0.5", "1"
			}
			kong := testenv.StartKong(t, options)
			startBackend(t)
			c := newController(t, kong.AdminURL, append(more(), documents()...)...)
			c.sync()
			test(t, kong, c, caller{t, kong.ProxyURL})
		})
	}
}

func TestNoNameAuthenticatesBeforeItsConfinement(t *testing.T) {
	// It stands in for Kong Enterprise's plugin, and takes the name from a header instead of a certificate.
	const byName = `return {PRIORITY = 1600, VERSION = "1", access = function()
  local consumer = kong.db.consumers:select_by_username(kong.request.get_header("apikey"))
  if not consumer then return kong.response.exit(401) end
  kong.client.authenticate(consumer, {id = consumer.id})
end}`
	documents := func() []string {
		return []string{plugin("auth", "mtls-auth", "config: {}"), service("api", "auth"), ingress("api", "api", "", "/api"), named("shop", "own", "")}
	}
	options := testenv.KongOptions{Handlers: map[string]string{"mtls-auth": byName}}
	inBothModes(t, options, documents, func(t *testing.T, _ *testenv.Kong, c *controller, call caller) {
		call.await("/api", "own", http.StatusOK)
		added := func(documents ...string) func() {
			return func() {
				c.put(documents...)
				assert.Empty(t, c.sync())
			}
		}
		assert.Zero(t, call.during("/api", "eve", added(named("lab", "eve", "")), http.StatusForbidden)[http.StatusOK], "a stranger")
		suspended := added(plugin("suspend", "request-termination", "config: {status_code: 402}"), named("shop", "bob", "suspend"))
		assert.Zero(t, call.during("/api", "bob", suspended, http.StatusPaymentRequired)[http.StatusOK], "a consumer with a plugin")
	})
}

func TestNoCredentialWorksBeforeItsConfinement(t *testing.T) {
	inBothModes(t, testenv.KongOptions{}, confinedShop, func(t *testing.T, kong *testenv.Kong, c *controller, call caller) {
		call.await("/api", "own", http.StatusOK)
		call.await("/admin", "own", http.StatusOK)
		// during makes a change, and returns the statuses of a stranger's requests. Shop's own must all succeed.
		during := func(path, key string, change func(), finally int) (statuses map[int]int) {
			own := call.during(path, "own", func() {
				statuses = call.during(path, key, func() {
					change()
					c.sync()
					time.Sleep(2 * time.Second) // Nothing shows when the last push is loaded.
				}, finally)
			}, http.StatusOK)
			require.Equal(t, []int{http.StatusOK}, lo.Keys(own))
			return statuses
		}
		assert.Zero(t, during("/api", "eve", func() { c.put(stranger("eve", "")) }, http.StatusForbidden)[http.StatusOK], "a first key")
		assert.Zero(t, during("/admin", "eve", func() { c.put(stranger("eve", "staff")) }, http.StatusForbidden)[http.StatusOK], "a first member")
		during("/api", "eve", func() { c.put(admitsLab) }, http.StatusOK)
		c.connect(kong.AdminURL)
		during("/api", "eve", func() { c.remove(admitsLab) }, http.StatusForbidden)
		c.connect(kong.AdminURL)
		assert.Zero(t, during("/admin", "eve", func() { c.remove(stranger("eve", "staff")) }, http.StatusUnauthorized)[http.StatusOK], "the last stranger")
	})
}
