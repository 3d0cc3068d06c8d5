package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

func TestPreparingARollbackMergesThePartsThatNoRuleLiesBetween(t *testing.T) {
	const plugin = `{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: key}, plugin: key-auth}`
	const protected = "konghq.com/plugins: key"
	ingress := func(name, annotations string, paths ...string) string {
		rules := lo.Map(paths, func(path string, _ int) string {
			return fmt.Sprintf("{path: %s, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}", path)
		})
		return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {%s}},
  spec: {ingressClassName: kong, rules: [{host: a.test, http: {paths: [%s]}}]}}`, name, annotations, strings.Join(rules, ", "))
	}
	onBothHosts := func(name, annotations, path string) string {
		return strings.Replace(gatewayRoute("HTTPRoute", name, annotations, "{path: {value: "+path+"}}"), "[a.test]", "[a.test, '*.b.test']", 1)
	}
	for name, c := range map[string]struct {
		flavor    kongspec.RouterFlavor
		documents []string
		// before and after count the parts without and with the option.
		before, after int
		warns         bool
	}{
		"paths above another's":    {kongspec.Expressions, []string{ingress("own", protected, "/a", "/bb"), ingress("other", "", "/")}, 1, 0, false},
		"paths around another's":   {kongspec.Expressions, []string{ingress("own", protected, "/", "/a/b"), ingress("other", "", "/a")}, 1, 1, true},
		"the same with no plugins": {kongspec.Expressions, []string{ingress("own", "", "/", "/a/b"), ingress("other", protected, "/a")}, 1, 1, false},
		"hosts that all rules have": {
			kongspec.TraditionalCompatible, []string{onBothHosts("own", protected, "/admin"), onBothHosts("other", "", "/")}, 2, 0, false,
		},
		"hosts that would rank below an open rule": {
			kongspec.TraditionalCompatible, []string{onBothHosts("own", protected, "/admin"), gatewayRoute("HTTPRoute", "other", "", "{}")}, 1, 1, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			parts := func(prepare bool) (count int, warns bool) {
				options := translator.Options{PrepareRollback: prepare, Target: translator.Target{Kong: kongspec.Target{Flavor: c.flavor}}}
				result := translateYAML(t, options, append(c.documents, openGateway, plugin)...)
				assert.False(t, lo.SomeBy(result.State.Routes, func(route *kongstate.Route) bool { return route.Blocked != nil }))
				return lo.CountBy(result.State.Routes, func(route *kongstate.Route) bool { return strings.Contains(*route.Name, "~") }),
					lo.SomeBy(result.Findings, func(f findings.Finding) bool { return f.Reason == findings.BreaksRollback })
			}
			before, _ := parts(false)
			after, warns := parts(true)
			assert.Equal(t, []int{c.before, c.after}, []int{before, after})
			assert.Equal(t, c.warns, warns)
		})
	}
}
