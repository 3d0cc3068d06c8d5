package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/analysis/explain"
	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

func TestExplainAndDiffOnABlockedRoute(t *testing.T) {
	const (
		common = `{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80}]}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: function}, plugin: aws-lambda}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth}, plugin: key-auth}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: app, annotations: {konghq.com/plugins: "%s"}},
  spec: {ingressClassName: kong, defaultBackend: {service: {name: app, port: {number: 80}}}}}
---
`
		cache = `{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, plugin: proxy-cache,
  metadata: {name: cache, labels: {global: "true"}, annotations: {kubernetes.io/ingress.class: kong}}}`
	)
	translate := func(plugins, more string) *translator.Result {
		set, err := manifest.Load([]string{"-"}, strings.NewReader(fmt.Sprintf(common, plugins)+more), "shop")
		require.NoError(t, err)
		return translator.Translate(store.New(set.Entries...), translator.Options{})
	}
	for more, want := range map[string]struct{ runs, idle []string }{
		"":    {[]string{"key-auth", "request-termination"}, []string{"function Blocked", "acl RefNotPermitted"}},
		cache: {[]string{"pre-function"}, []string{"function Blocked", "auth Blocked", "cache Blocked", "acl RefNotPermitted"}},
	} {
		blocked := translate("auth, function, platform:acl", more)
		answer, err := explain.Request(blocked, lo.Must(router.NewRequest("GET", "http://a.test/", nil)), "", explain.Options{})
		require.NoError(t, err)
		traffic := answer.Traffic[0]
		assert.Equal(t, want.runs, lo.Map(traffic.Chains[0].Plugins, func(step explain.Step, _ int) string { return step.Type }))
		assert.ElementsMatch(t, want.idle, lo.Map(traffic.NotRunning, func(idle explain.Idle, _ int) string { return idle.Plugin.Name + " " + idle.Reason }))

		// The plugins that blocking takes and adds are no changes of their own.
		kinds := func(before, after *translator.Result) []string {
			return lo.Map(diff.Compare(before, after, "", nil), func(c *diff.Change, _ int) string { return string(c.Kind) + " " + c.Subject })
		}
		open := translate("auth, function", more)
		assert.Equal(t, []string{string(diff.Blocked) + " route"}, kinds(open, blocked))
		assert.Equal(t, []string{string(diff.Opened) + " route"}, kinds(blocked, open))
		assert.Equal(t, []string{string(diff.Lost) + " aws-lambda"}, kinds(blocked, translate("auth, platform:acl", more)))
	}
}
