package boundary

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/pkg/findings"
)

func onWildcard(manifests string) string {
	return strings.NewReplacer("host: shop.test", "host: '*.test'", "host: lab.test", "host: '*.test'").Replace(manifests)
}

// outranking gives an Ingress a wildcard and four kinds of criteria, which Kong puts above any host.
func outranking(ingress, version string) string {
	return onWildcard(strings.Replace(ingress, "annotations: {", "annotations: {konghq.com/methods: GET, konghq.com/headers.v: '"+version+"', ", 1))
}

func TestANewHostLeavesAnOlderWildcardAlone(t *testing.T) {
	shop := shopAuth + people + service("shop/api", "") + outranking(ingress("shop/api", "api", "auth"), "2") +
		onWildcard(strings.Replace(ingress("shop/all", "api", ""), "/all", "/", 1))
	send := startKong(t)(t, shop+app("lab/api", "", "")+app("lab/other", "forge", "")+plugin("lab/forge", "request-transformer", forge))
	for r, want := range map[request]answer{
		{to: "any/api", header: "v:2", key: "own"}: served, {to: "any/api", header: "v:2"}: status(401), {to: "any/page"}: served,
		{to: "lab/other"}: {status: 200, forged: true},
	} {
		assert.Equal(t, want, send(r), "%+v", r)
	}
}

func TestWhatCameLaterGivesWay(t *testing.T) {
	const restart = "restart"
	wildcard := func(namespace, version string) string {
		return service(namespace+"/api", "") + outranking(ingress(namespace+"/api", "api", ""), version)
	}
	// The objects of lab are the oldest, as they are if it edits ones that it has had for long.
	shops, labs := wildcard("shop", "2"), older(wildcard("lab", "2"))
	labsHost, labsPath, shopsHost := older(app("lab/other", "", "")), older(app("lab/api", "", "")), app("shop/api", "", "")
	for name, steps := range map[string][]string{
		"an old object with a new host":        {shops, shops + labsPath, shops + labsPath},
		"a new path on a later host":           {shops, shops + labsHost, shops + labsHost + labsPath},
		"a restart":                            {shops, shops + labsHost + labsPath, restart, shops + labsHost + labsPath, shops + labsHost + labsPath},
		"an edit of the wildcard":              {shops, shops + labsPath, wildcard("shop", "3") + labsPath, wildcard("shop", "3") + labsPath},
		"an old object with a new wildcard":    {shopsHost, shopsHost + labs, shopsHost + labs, restart, shopsHost + labs},
		"a wildcard ahead of an older host's":  {app("shop/other", "", ""), app("shop/other", "", "") + labs, app("shop/other", "", "") + labs + shopsHost},
		"a wildcard that is edited to outrank": {older(onWildcard(app("lab/api", "", ""))), older(onWildcard(app("lab/api", "", ""))) + shopsHost, labs + shopsHost},
	} {
		t.Run(name, func(t *testing.T) {
			var last *translator.Result
			var options translator.Options
			for _, step := range steps {
				if step == restart {
					options.Accepted = kongstate.Memory{}
					for _, route := range last.State.Routes {
						options.Accepted.Hold(kongstate.RouteName, *route.Name, route.Source.Ref)
						options.Accepted.HoldHosts(route)
					}
					continue
				}
				last = translateWith(t, step, options)
				options.Accepted = last.Memory
			}
			var losers []string
			for _, f := range last.Findings {
				if f.Reason == findings.HostnameNotOwned {
					losers = append(losers, f.Namespace+"/"+f.Name)
				}
			}
			assert.Equal(t, []string{"lab/api"}, losers)
		})
	}
}
