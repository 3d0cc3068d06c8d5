package push_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

const admitsLab = `{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: lab},
  spec: {from: [{group: configuration.konghq.com, kind: KongConsumer, namespace: lab}], to: [{group: "", kind: Service}]}}`

func confinedShop() []string {
	return []string{
		auth, plugin("staff", "acl", "config: {allow: [staff]}"), service("api", "auth"), ingress("api", "api", "", "/api"),
		service("admin", "auth,staff"), ingress("admin", "admin", "", "/admin"), strings.ReplaceAll(stranger("own", "staff"), "namespace: lab, ", ""),
	}
}

func TestConfinementComesBeforeCredentialsAndGoesAfter(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{})
	c := newController(t, kong.URL, confinedShop()...)
	c.sync()
	// pushes says, for each push of a change, which of some texts it holds.
	pushes := func(change func(), texts ...string) []string {
		before := len(kong.Accepted())
		change()
		c.sync()
		return lo.Map(kong.Accepted()[before:], func(config []byte, _ int) string {
			return strings.Join(lo.Filter(texts, func(text string, _ int) bool { return strings.Contains(string(config), text) }), " ")
		})
	}
	const acl, key, member = `"hide_groups_header"`, `"key":"eve"`, `"group":"kongrant:namespace:shop"`
	assert.Equal(t, []string{acl, acl + " " + key}, pushes(func() { c.put(stranger("eve", "")) }, acl, key), "a namespace's first key")
	assert.Equal(t, []string{`"key":"ann"`}, pushes(func() { c.put(stranger("ann", "")) }, `"key":"ann"`), "a further key")
	joined := pushes(func() { c.put(stranger("ann", "staff")) }, `"allow":["staff"]`, "ann-group")
	assert.Equal(t, []string{"", "ann-group"}, joined, "a namespace's first member of a group")
	assert.Equal(t, []string{member, ""}, pushes(func() { c.put(admitsLab) }, acl, member), "the end of confinement")
	assert.Equal(t, []string{acl}, pushes(func() { c.remove(admitsLab) }, acl), "a revocation")
}

func TestNoCredentialWorksBeforeItsConfinement(t *testing.T) {
	for _, mode := range []string{"DB-less", "database"} {
		t.Run(mode, func(t *testing.T) {
			options := testenv.KongOptions{Env: map[string]string{"KONG_NGINX_WORKER_PROCESSES": "2"}}
			documents := confinedShop
			if mode == "database" {
				options.Postgres = testenv.StartPostgres(t)
				options.Env["KONG_DB_UPDATE_FREQUENCY"], options.Env["KONG_WORKER_STATE_UPDATE_FREQUENCY"] = "0.5", "1"
			} else {
				documents = func() []string { return append(ballast(), confinedShop()...) }
			}
			kong := testenv.StartKong(t, options)
			startBackend(t)
			c, call := newController(t, kong.AdminURL, documents()...), caller{t, kong.ProxyURL}
			c.sync()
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
}
