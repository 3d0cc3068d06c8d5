package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

const controlPlane = `
{apiVersion: konnect.konghq.com/v1alpha1, kind: KonnectAPIAuthConfiguration, metadata: {name: login},
  spec: {type: token, token: kpat_test, serverURL: konnect.test}}
---
{apiVersion: konnect.konghq.com/v1alpha2, kind: KonnectGatewayControlPlane, metadata: {name: main}, spec: {konnect: {authRef: {name: login}}}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth}, plugin: key-auth}
`

const operatorTenant = `---
{$api, kind: KongReferenceGrant, metadata: {name: $tenant}, spec: {
  from: [{$from, kind: KongService}, {$from, kind: KongUpstream}, {$from, kind: KongPluginBinding}],
  to: [{group: konnect.konghq.com, kind: KonnectGatewayControlPlane}, {$group, kind: KongPlugin}]}}
---
{$api, kind: KongUpstream, $metadata, spec: {name: $tenant, $plane}}
---
{$api, kind: KongTarget, $metadata, spec: {target: "10.0.0.1:80", upstreamRef: {name: api}}}
---
{$api, kind: KongService, $metadata, spec: {host: $tenant, $plane}}
---
{$api, kind: KongRoute, $metadata, spec: {hosts: [$tenant.test], serviceRef: {type: namespacedRef, namespacedRef: {name: api}}}}
---
{$api, kind: KongPluginBinding, $metadata,
  spec: {pluginRef: {name: auth, namespace: kong}, targets: {routeRef: {$group, kind: KongRoute, name: api}}, $plane}}
`

// BenchmarkControlPlane translates and renders tenants that each have six of Kong Operator's objects.
func BenchmarkControlPlane(b *testing.B) {
	tenant := strings.NewReplacer(
		"$api", "apiVersion: configuration.konghq.com/v1alpha1", "$metadata", "metadata: {name: api, namespace: $tenant}",
		"$group", "group: configuration.konghq.com", "$from", "group: configuration.konghq.com, namespace: $tenant",
		"$plane", "controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}",
	).Replace(operatorTenant)
	for _, tenants := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(tenants), func(b *testing.B) {
			manifests := []string{"---" + controlPlane}
			for i := range tenants {
				manifests = append(manifests, strings.ReplaceAll(tenant, "$tenant", fmt.Sprint("tenant-", i)))
			}
			set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(strings.Join(manifests, "")), "kong")
			require.NoError(b, err)
			objects := store.New(set.Entries...)
			options := translator.Options{Operator: stage.OperatorOptions{ControlPlane: types.NamespacedName{Namespace: "kong", Name: "main"}}}
			result := translator.Translate(objects, options)
			require.Empty(b, result.Findings)
			require.Len(b, result.State.Plugins, tenants)
			b.ReportAllocs()
			for b.Loop() {
				new(render.Renderer).Render(translator.Translate(objects, options).State)
			}
		})
	}
}
