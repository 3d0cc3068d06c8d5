package push_test

import (
	"bytes"
	"crypto/md5" //nolint:gosec // It is Kong's configuration hash.
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

const maxBodySize = 64 << 10

// TestContract runs the same cases against the stand-in and a real Kong, so that they cannot drift apart.
func TestContract(t *testing.T) {
	t.Run("stand-in", func(t *testing.T) {
		runContract(t, kongfake.Start(t, kongfake.Options{MaxBodySize: maxBodySize}).URL)
	})
	t.Run("real Kong", func(t *testing.T) {
		runContract(t, testenv.StartKong(t, testenv.KongOptions{Env: map[string]string{
			// As when only the first is raised, a large body is spooled to a file.
			"KONG_NGINX_ADMIN_CLIENT_MAX_BODY_SIZE": "64k", "KONG_NGINX_ADMIN_CLIENT_BODY_BUFFER_SIZE": "32k",
		}}).AdminURL)
	})
}

func runContract(t *testing.T, adminURL string) {
	for name, run := range map[string]func(*controller, *tap){
		"inspect": inspects, "empty state": makesEmptyGatewayReady, "unchanged bytes": skipsUnchangedBytes, "pushes needed": stagesOnlyWhenNeeded,
		"many faults": findsManyFaultsAtOnce, "secrets": withholdsSecrets, "bad match": leavesOutBadMatch, "nameless": bisects,
		"too large": shedsGrowth, "flood": shedsTheLargestNamespace, "recover": recovers, "foreign": noticesForeignConfiguration,
	} {
		t.Run(name, func(t *testing.T) {
			empty(t, adminURL)
			tap := newTap(t, adminURL)
			run(newController(t, tap.URL, sharedAuth, grant, service("api", "platform:auth"), ingress("api", "api", "", "/api")), tap)
		})
	}
}

// empty leaves a node as a restart does.
func empty(t *testing.T, adminURL string) {
	status, _ := request(http.MethodPost, adminURL+"/config", `{"_format_version":"3.0"}`)
	require.Equal(t, http.StatusCreated, status)
}

func hash(c *controller) string {
	hash, err := c.node.Hash(c.Context())
	require.NoError(c, err)
	return hash
}

func inspects(c *controller, _ *tap) {
	info, err := c.node.Inspect(c.Context())
	require.NoError(c, err)
	assert.Equal(c, "3.9.3", info.Version)
	assert.True(c, info.DBLess)
	assert.Equal(c, kongspec.Community, info.Target.Edition)
	assert.Equal(c, kongspec.TraditionalCompatible, info.Target.Flavor)
	assert.Len(c, info.Target.Plugins, 45)
	assert.Equal(c, kongspec.PluginTraits{NoConsumer: true, HTTPOnly: true}, info.Target.Plugins["key-auth"])
	assert.Equal(c, kongspec.PluginTraits{NoConsumer: true, NoRoute: true, NoService: true, HTTPOnly: true}, info.Target.Plugins["acme"])
	assert.Zero(c, info.Target.Plugins["ip-restriction"])
}

func makesEmptyGatewayReady(c *controller, tap *tap) {
	c.objects = store.New()
	assert.Empty(c, hash(c))
	c.sync()
	assert.NotEmpty(c, hash(c), "Kong is ready once it has a hash")
	assert.Len(c, tap.writes(), 1)
}

func skipsUnchangedBytes(c *controller, tap *tap) {
	c.sync()
	running := hash(c)
	tap.writes()
	c.sync()
	c.connect(tap.URL)
	c.sync()
	c.connect(tap.URL)
	c.recover()
	c.sync()
	assert.Empty(c, tap.writes(), "not even after a restart of the controller")

	empty(c.T, tap.URL)
	c.sync()
	assert.Equal(c, running, hash(c))
}

func stagesOnlyWhenNeeded(c *controller, tap *tap) {
	c.put(auth, limit("limit", 5), service("open", ""), consumer("ann", "", "key-auth", "key: k1"))
	c.sync()
	tap.writes()
	for _, step := range []struct {
		name   string
		change func()
		pushes int
	}{
		{"unprotected route", func() { c.put(ingress("open", "open", "", "/open")) }, 1},
		{"route on a protected service", func() { c.put(ingress("more", "api", "", "/more")) }, 1},
		{"wider match", func() { c.put(ingress("more", "api", "", "/more", "/most")) }, 1},
		{"plugin on an old route", func() { c.put(ingress("open", "open", "limit", "/open")) }, 1},
		{"plugin edit", func() { c.put(limit("limit", 6)) }, 1},
		{"consumer with no plugin", func() { c.put(consumer("bob", "", "key-auth", "key: k2")) }, 1},
		{"revocation", func() { c.remove(grant) }, 1},
		{"grant returns", func() { c.put(grant) }, 2},
		{"protected route", func() { c.put(ingress("admin", "open", "auth", "/admin")) }, 2},
		{"other service", func() { c.put(service("v2", "auth"), ingress("api", "v2", "", "/api")) }, 2},
		{"other service, with the old one gone", func() { c.put(service("v3", "auth"), ingress("api", "v3", "", "/api")) }, 2},
		{"wider match with a plugin", func() { c.put(ingress("open", "open", "limit, auth", "/open", "/opener")) }, 2},
		{"consumer with a plugin", func() { c.put(limit("tier", 9), consumer("cy", "tier", "key-auth", "key: k3")) }, 2},
		{"new key", func() { c.put(consumer("cy", "tier", "key-auth", "key: k4")) }, 1},
	} {
		step.change()
		assert.Empty(c, c.sync(), step.name)
		assert.Equal(c, slices.Repeat([]int{http.StatusCreated}, step.pushes), tap.writes(), step.name)
	}
}

func findsManyFaultsAtOnce(c *controller, _ *tap) {
	c.put(service("open", ""), limit("shared", 5), ingress("shared", "open", "shared", "/shared"))
	c.sync()
	c.put(limit("shared", -1))
	for i := range 10 {
		name := fmt.Sprint("bad", i)
		c.put(limit(name, -1), ingress(name, "open", name, "/"+name))
	}
	c.remove(grant)
	refusals := c.sync()
	require.Len(c, refusals, 1)
	assert.Len(c, refusals[0].Rejections, 11)
	assert.Equal(c, "plugin field config.minute: value must be greater than 0", refusals[0].Rejections[0].Message)
	assert.False(c, c.route("api").Proxies(), "the revocation has landed")
	assert.False(c, c.route("bad0").Proxies())
	assert.True(c, c.route("shared").Proxies(), "on the last accepted version")

	c.put(limit("bad0", 1))
	assert.Empty(c, c.sync())
	assert.True(c, c.route("bad0").Proxies())
}

func withholdsSecrets(c *controller, _ *tap) {
	patch := "configPatches: [{path: /allow, valueFrom: {secretKeyRef: {name: s, key: list}}}]"
	c.put(service("open", ""), ingress("a", "open", "patched", "/a"), ingress("b", "open", "whole", "/b"), ingress("c", "open", "beside", "/c"),
		secret("s", "", `list: '["hunter2"]', all: '{"allow": ["::1"], "no_such_hunter2": 1}', good: '["::1"]'`),
		plugin("patched", "ip-restriction", patch),
		plugin("whole", "ip-restriction", "configFrom: {secretKeyRef: {name: s, key: all}}"),
		plugin("beside", "ip-restriction", "config: {no_such_field: 1}\n"+strings.Replace(patch, "list", "good", 1)))
	refusals := c.sync()
	require.Equal(c, []string{"beside", "patched", "whole"}, rejectedNames(refusals...))
	assert.Contains(c, refusals[0].Rejections[0].Message, "config.no_such_field: unknown field")
	assert.Contains(c, refusals[0].Rejections[1].Message, "config.allow is invalid")
	for _, rejection := range refusals[0].Rejections {
		assert.NotContains(c, rejection.Message, "hunter2")
	}

	c.put(secret("s", "", `list: '["::1"]'`))
	assert.Empty(c, c.sync())
	assert.True(c, c.route("a").Proxies(), "mending the Secret releases the plugin")
}

// refuse applies a state that no translation would give.
func refuse(c *controller, spoil func(*kongstate.KongState)) *rejection.Error {
	c.config()
	spoil(c.result.State)
	err := c.node.Apply(c.Context(), rollout.NewConfig(c.result.State))
	refusal, refused := errors.AsType[*rejection.Error](err)
	require.True(c, refused, "got %v", err)
	return refusal
}

func leavesOutBadMatch(c *controller, _ *tap) {
	c.put(ingress("odd", "api", "", "/odd"))
	refusal := refuse(c, func(*kongstate.KongState) { c.route("odd").Paths = []*string{new("~/a(?=b)")} })
	require.Equal(c, []string{"odd"}, rejectedNames(refusal))
	require.True(c, c.setAside.Add(refusal, c.objects))
	assert.Empty(c, c.sync())
	assert.Nil(c, c.route("odd"))
	assert.True(c, c.route("api").Proxies())
}

func bisects(c *controller, tap *tap) {
	for i := range 20 {
		c.put(consumer(fmt.Sprintf("c%02d", i), "", "key-auth", fmt.Sprint("key: k", i)))
	}
	c.sync()
	running := hash(c)
	tap.writes()
	refusal := refuse(c, func(state *kongstate.KongState) {
		state.Consumers[3].CustomID, state.Consumers[17].CustomID = new("twin"), new("twin")
	})
	assert.Equal(c, []string{"c17"}, rejectedNames(refusal))
	writes := tap.writes()
	assert.NotContains(c, writes, http.StatusCreated, "no probe goes live")
	assert.Less(c, len(writes), 16)
	assert.Equal(c, running, hash(c))
}

func shedsGrowth(c *controller, _ *tap) {
	c.put(service("open", ""), ingress("small", "open", "", "/small"))
	c.sync()
	c.put(ingress("huge", "open", "", lo.Times(400, func(i int) string { return fmt.Sprint("/", i, strings.Repeat("x", 200)) })...))
	c.put(ingress("modest", "open", "", "/modest"))
	c.remove(grant)
	refusals := c.sync()
	require.Equal(c, []string{"huge"}, rejectedNames(refusals...))
	assert.Equal(c, http.StatusRequestEntityTooLarge, refusals[0].Status)
	assert.Regexp(c, `limit of about 65\d\d\d bytes`, refusals[0].Error())
	assert.False(c, c.route("api").Proxies(), "the revocation has landed")
	assert.True(c, c.route("modest").Proxies())

	// The node is filled as far as it goes.
	for i := range 200 {
		c.put(consumer(fmt.Sprintf("c%03d", i), "", "key-auth", fmt.Sprint("key: k", i)))
	}
	assert.LessOrEqual(c, len(c.sync()), 3)
	assert.Greater(c, len(c.config().Body().Bytes()), maxBodySize*9/10)
	assert.True(c, c.route("small").Proxies())
	assert.Equal(c, fmt.Sprintf("%x", md5.Sum(c.config().Body().Bytes())), hash(c)) //nolint:gosec // As above.
}

func recovers(c *controller, tap *tap) {
	c.put(service("open", ""), ingress("open", "open", "limit", "/open"), consumer("zed", "", "key-auth", "key: k"),
		limit("limit", 5)+"\ninstance_name: named")
	c.sync()
	name := lo.Map(c.result.State.Plugins, func(i *kongstate.Instance, _ int) string { return i.Name })

	c.put(limit("limit", -1), consumer("abe", "", "key-auth", "key: k"))
	c.connect(tap.URL)
	c.recover()
	assert.Equal(c, []string{"limit"}, rejectedNames(c.sync()...))
	assert.True(c, c.route("open").Proxies())
	assert.Contains(c, string(c.config().Body().Bytes()), `"minute":5`)
	assert.Equal(c, name, lo.Map(c.result.State.Plugins, func(i *kongstate.Instance, _ int) string { return i.Name }))
	holder, _ := c.result.Memory.Holder("key-auth", "k")
	assert.Equal(c, "zed", holder.Name)
}

func noticesForeignConfiguration(c *controller, tap *tap) {
	c.sync()
	contents, err := c.node.Read(c.Context())
	require.NoError(c, err)
	assert.Zero(c, contents.Foreign)

	request(http.MethodPost, tap.URL+"/config", `{"_format_version":"3.0","services":[{"name":"theirs","host":"localhost"}]}`)
	tap.writes()
	c.sync()
	assert.Len(c, tap.writes(), 2, "our plugins are gone, so our routes are staged again")

	request(http.MethodPost, tap.URL+"/config", `{"_format_version":"3.0","services":[{"name":"theirs","host":"localhost"}]}`)
	contents, err = c.node.Read(c.Context())
	require.NoError(c, err)
	assert.Equal(c, 1, contents.Foreign)
}

// Going from each golden case to the next stages every sort of route, and Kong must accept each stage.
func TestStagesBetweenGoldenCases(t *testing.T) {
	adminURL := testenv.StartKong(t, testenv.KongOptions{}).AdminURL
	c := newController(t, adminURL)
	inputs := lo.Must(filepath.Glob("../../../test/golden/cases/*/in.yaml"))
	require.NotEmpty(t, inputs)
	for i, input := range inputs {
		c.objects = store.New(lo.Must(manifest.Load([]string{input}, nil, "default")).Entries...)
		if i%4 == 0 {
			c.connect(adminURL)
		}
		config := c.config()
		// With health checks Kong would dial the pods' addresses.
		if !bytes.Contains(config.Body().Bytes(), []byte("healthchecks")) {
			require.NoError(t, c.node.Apply(t.Context(), config), input)
		}
	}
}
