package push_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/test/kongfake"
)

// takeOver has a new controller replace a configuration that trusts every namespace and is in another form. It returns the pushes.
func takeOver(t *testing.T, flavor kongspec.RouterFlavor, reform func(*kongstate.KongState), documents ...string) [][]byte {
	gateway := kongfake.Start(t, kongfake.Options{Flavor: flavor})
	c := newController(t, gateway.URL, documents...)
	c.options.Trusted, c.options.Offline = lo.Must(stage.ParseTrust([]string{"*"})), true
	c.config()
	reform(c.result.State)
	require.NoError(t, c.node.Apply(t.Context(), rollout.NewConfig(c.result.State)))
	before := len(gateway.Accepted())
	c.connect(gateway.URL)
	c.options.Offline = true
	c.sync()
	return gateway.Accepted()[before:]
}

func TestTakingOverARedirectThatHasAServiceNeedsNoStage(t *testing.T) {
	const redirect = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: moved}, spec: {parentRefs: [{name: main}],
  hostnames: [old.test], rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https, hostname: new.test}}]}]}}`
	pushes := takeOver(t, kongspec.TraditionalCompatible, func(state *kongstate.KongState) {
		route, plugin := state.Routes[0], new(*state.Plugins[0].Plugin)
		route.Backend = &kongstate.Service{
			Service: kong.Service{ID: kongstate.StableID("idle"), Name: new("idle"), Host: new("idle"), Tags: route.Tags},
			Source:  route.Source, Routes: state.Routes,
		}
		plugin.Config = []byte(strings.Replace(string(plugin.Config), "new.test/", "new.test", 1))
		state.Services, state.Plugins[0].Plugin = []*kongstate.Service{route.Backend}, plugin
	}, redirect)
	assert.Len(t, pushes, 1)
}

func TestARouteThatIsReformedAndConfinedServesThroughout(t *testing.T) {
	stranger := strings.ReplaceAll(consumer("bob", "", "key-auth", "key: bob"), "metadata: {", "metadata: {namespace: other, ")
	pushes := takeOver(t, kongspec.Expressions, func(state *kongstate.KongState) {
		route := state.Routes[0]
		route.Hosts, route.Paths, route.Expression = nil, nil, new(`http.path ^= "/api"`)
	}, auth, consumer("ann", "", "key-auth", "key: ann"), stranger, service("v1", ""), ingress("api", "v1", "auth", "/api"))
	require.Greater(t, len(pushes), 1)
	assert.Contains(t, string(pushes[0]), `"name":"acl"`, "what closes is in the first push")
	for i, push := range pushes {
		var config struct{ Routes []kong.Route }
		require.NoError(t, json.Unmarshal(push, &config))
		for _, route := range config.Routes {
			assert.Nil(t, route.Expression, "push %d leaves the old match without its service", i)
		}
	}
}
