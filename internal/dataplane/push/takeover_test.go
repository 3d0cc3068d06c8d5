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
	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/kongfake"
)

const gatewayClass = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong},
  spec: {controllerName: konghq.com/kic-gateway-controller}}
---
`

const plainGateway = gatewayClass + `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: main},
  spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP}]}}`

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

// On the traditional router the HTTPS route redirects in place of the HTTP listener's, which goes with the first push.
func TestARouteThatServesOnRedirectsAsItsSuccessorDoes(t *testing.T) {
	const routes = gatewayClass + `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: main}, spec: {gatewayClassName: kong,
  listeners: [{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: plain}, spec: {parentRefs: [{name: main, sectionName: http}],
  hostnames: [shop.test], rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https, hostname: shop.test, statusCode: 301}}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: secure}, spec: {parentRefs: [{name: main, sectionName: https}],
  hostnames: [shop.test], rules: [{backendRefs: [{name: v1, port: 1}]}]}}`
	c := &controller{T: t, objects: store.New()}
	c.put(routes, service("v1", ""))
	translate := func(flavor kongspec.RouterFlavor) *rollout.Config {
		c.options = translator.Options{Offline: true, Target: translator.Target{Kong: kongspec.Target{Flavor: flavor}}}
		return c.config()
	}
	peers := translate(kongspec.TraditionalCompatible)
	require.Len(t, peers.Routes, 2)
	for _, route := range peers.Routes {
		route.Paths, route.SNIs, route.HTTPSRedirectStatusCode = kong.StringSlice("~/$", "/"), nil, nil
		route.Protocols = route.Protocols[:1]
	}
	goal, history := translate(kongspec.Traditional), reload.NewHistory(peers.Entities)
	for pushes := 1; ; pushes++ {
		config, number := planPush(history, goal, true, kongspec.Traditional)
		for _, route := range config.Routes {
			if config.Serves(*route.Name) {
				assert.Equal(t, 301, lo.FromPtr(route.HTTPSRedirectStatusCode), "route %s of push %d", *route.Name, pushes)
			}
		}
		if config == goal {
			break
		}
		require.Less(t, pushes, mostPushes)
		history.MarkLoaded(number)
	}
}

// The route for unmatched gRPC calls, which the other controller lacks, overlaps every route.
func TestARouteGoesWithoutWaitingForTheAnswerToUnmatchedCalls(t *testing.T) {
	const rpc = `{apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, metadata: {name: rpc}, spec: {parentRefs: [{name: main}],
  rules: [{matches: [{method: {service: shop.Cart}}], backendRefs: [{name: v1, port: 1}]}]}}`
	c := &controller{T: t, objects: store.New(), options: translator.Options{Offline: true}}
	c.options.Target.Flavor = kongspec.TraditionalCompatible
	login := ingress("login", "v2", "", "/login")
	c.put(service("v1", ""), service("v2", ""), ingress("site", "v1", "", "/"), login)
	history := reload.NewHistory(c.config().Entities)
	c.remove(login)
	c.put(plainGateway, rpc)
	goal := c.config()
	require.True(t, goal.Serves("gateway.shop.main._grpc"))
	first, _ := planPush(history, goal, true, kongspec.TraditionalCompatible)
	for _, route := range first.LiveRoutes() {
		assert.NotContains(t, lo.FromSlicePtr(route.Paths), "/login", "route %s fails requests that the site can serve", *route.Name)
	}
}

func TestPreparingARollbackFailsNoRequestOfAConfinedRoute(t *testing.T) {
	stranger := strings.ReplaceAll(consumer("bob", "", "key-auth", "key: bob"), "metadata: {", "metadata: {namespace: other, ")
	fake := kongfake.Start(t, kongfake.Options{Flavor: kongspec.Expressions})
	// The open route keeps the acl off the service.
	c := newController(t, fake.URL, plainGateway, auth, consumer("ann", "", "key-auth", "key: ann"), stranger, service("v1", ""),
		ingress("api", "v1", "auth", "/a", "/b"), ingress("open", "v1", "", "/open"))
	c.sync()
	require.Len(t, c.result.State.Routes, 3)
	before := len(fake.Accepted())
	c.connect(fake.URL)
	c.options.Trusted, c.options.PrepareRollback = lo.Must(stage.ParseTrust([]string{"*"})), true
	c.sync()
	require.Len(t, c.result.State.Routes, 2)
	for i, push := range fake.Accepted()[before:] {
		var config struct{ Routes []kong.Route }
		require.NoError(t, json.Unmarshal(push, &config))
		assert.Empty(t, config.Routes, "push %d has a route without its service", i)
	}
}
