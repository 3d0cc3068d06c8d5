package translator_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
)

// Kong runs one instance of a type, and one for a route with its service outranks the route's own.
func TestAScriptGivesWayToAFunctionBoundToItsRouteAndService(t *testing.T) {
	result := translateYAML(t, translator.Options{Offline: true, Trusted: trustsShop.Trusted},
		`{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {type: ExternalName, externalName: api.test}}`,
		`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: api}, spec: {parentRefs: [{name: kong}],
  rules: [{backendRefs: [{name: api, port: 80}, {name: absent, port: 80}]}]}}`,
		`{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: own}, plugin: post-function, config: {access: [return]}}`,
		`{apiVersion: configuration.konghq.com/v1alpha1, kind: KongPluginBinding, metadata: {name: own}, spec: {pluginRef: {name: own}, targets: {
  routeRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: api}, serviceRef: {group: core, kind: Service, name: api}}}}`)

	require.Len(t, result.State.Routes, 1)
	runs := chain.NewIndex(result.State.Plugins).ForEveryone(result.State.Routes[0], false)
	require.Equal(t, []string{"pre-function", "post-function"}, runs.Types())
	assert.Contains(t, string(runs.Runs[0].Plugin.Config), "A backend of this route is not valid")
	assert.Equal(t, "own", runs.Runs[1].Plugin.Source.Name)
}
