package install

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/test/integration"
)

func ingress(name, annotations string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {namespace: partners, name: %s, annotations: {%s}},
  spec: {ingressClassName: kong, rules: [{host: %[1]s.test, http: {paths: [
    {path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}}]}}`, name, annotations)
}

func plugin(name, metadata, rest string) string {
	return fmt.Sprintf(`{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {namespace: shop, name: %s, %s}, %s}`, name, metadata, rest)
}

func grant(name, annotations string, plugins ...string) string {
	to := lo.Map(plugins, func(name string, _ int) string {
		return fmt.Sprintf("{group: configuration.konghq.com, kind: KongPlugin, name: %q}", name)
	})
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {namespace: shop, name: %s, annotations: {%s}},
  spec: {from: [{group: "", kind: Service, namespace: partners}], to: [%s]}}`, name, annotations, strings.Join(to, ","))
}

// expect applies manifests, and checks the denial and the warning. An empty one means none.
func (k *kubectl) expect(t *testing.T, manifests, denial, warning string) {
	t.Helper()
	// A new policy, webhook or object takes a moment to be known.
	integration.Eventually(t, func(c *assert.CollectT) {
		err := k.dryRun(t, manifests)
		if printed := k.printed(); denial != "" {
			assert.ErrorContains(c, err, denial)
		} else if assert.NoError(c, err) {
			assert.Contains(c, printed, warning)
			assert.Equal(c, warning == "", printed == "", printed)
		}
	})
}

// No webhook runs here.
func TestPolicies(t *testing.T) {
	k := newKubectl(t, shared.Get(t))
	k.Apply(t, ingress("stored", "konghq.com/plugins: a/b"))
	k.Apply(t, plugin("stored", "annotations: {kongrant.io/combine: x}", "plugin: cors"))
	k.Apply(t, grant("stored", "", "a", "b", "*"))
	k.Apply(t, render(t, "policy").String())

	k.expect(t, ingress("new", "konghq.com/plugins: 'auth, shop/limit'"), `"shop/limit" in konghq.com/plugins is neither`, "")
	k.expect(t, ingress("stored", "konghq.com/plugins: 'a/b, c/d'"), `"c/d"`, "")
	k.expect(t, plugin("new", "annotations: {kongrant.io/combine: x}", "plugin: cors"), "must be auto, never or always", "")
	k.expect(t, grant("new", "", "*"), "no wildcards", "")
	k.expect(t, grant("stored", "", "a", "b", "*", "c*"), "no wildcards", "")
	k.expect(t, grant("new", "kongrant.io/plugin-types: ' , '", "a"), "must list plugin types", "")
	k.expect(t, plugin("new", "labels: {global: 'true'}", "plugin: cors"), "", "only a KongClusterPlugin")

	for _, allowed := range []string{
		ingress("new", ""),
		plugin("new", "annotations: {kongrant.io/combine: ' Never'}", "plugin: cors"),
		grant("new", "kongrant.io/plugin-types: 'cors, key-auth'", "a"),
		// Stored faults
		ingress("stored", "konghq.com/plugins: 'auth, a/b'"),
		plugin("stored", "annotations: {kongrant.io/combine: x}", "plugin: cors, disabled: true"),
		grant("stored", "", "a", "b", "*", "c"),
		// Revocations
		grant("stored", "", "a", "c*"),
		grant("stored", "kongrant.io/plugin-types: ''", "a", "b", "*"),
	} {
		k.expect(t, allowed, "", "")
	}

	t.Run("the policy reads a list as the translator does", func(t *testing.T) {
		random, pieces := rand.New(rand.NewPCG(1, 1)), []string{"a", "b-1", "a", "c.d", ":", ":", ",", ",", " ", "\n", "\u00a0", "/", "A"}
		for range 200 {
			list := strings.Join(lo.Times(1+random.IntN(5), func(int) string { return pieces[random.IntN(len(pieces))] }), "")
			malformed := lo.SomeBy(annotations.Plugins(map[string]string{"konghq.com/plugins": list}, nil),
				func(ref annotations.PluginRef) bool { return ref.Malformed != nil })
			err := k.dryRun(t, ingress("new", fmt.Sprintf("konghq.com/plugins: %q", list)))
			require.Equal(t, malformed, err != nil, "%q: %v", list, err)
		}
	})
}
