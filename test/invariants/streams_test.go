package invariants

import (
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
)

// streamRule is a TLSRoute with one hostname, or "" for none.
type streamRule struct {
	name, host string
	protected  bool
}

func (g generator) streamWorld() (world, []streamRule) {
	w := world{
		{kind: "GatewayClass", name: "kong", body: "spec: {controllerName: konghq.com/kic-gateway-controller}"},
		{kind: "Gateway", namespace: "a", name: "kong", body: "spec: {gatewayClassName: kong, " +
			"listeners: [{name: tls, port: 9443, protocol: TLS, tls: {mode: Passthrough}}]}"},
		{kind: "KongPlugin", namespace: "a", name: "allowlist", body: "plugin: ip-restriction\nprotocols: [tls_passthrough]\nconfig: {allow: [192.0.2.0/24]}"},
		{kind: "KongPlugin", namespace: "a", name: "auth", body: "plugin: key-auth"},
		service("a", "open", nil), service("a", "guarded", []string{"allowlist"}),
	}
	var rules []streamRule
	for i, host := range []string{"db.a.test", "*.a.test", "*.test", ""} {
		if g.chance(25) {
			continue
		}
		name, backend := fmt.Sprint("r", i), pick(g, "open", "open", "open", "guarded")
		plugins := pick(g, nil, nil, nil, []string{"allowlist"}, []string{"allowlist"}, []string{"absent"}, []string{"auth"})
		rules = append(rules, streamRule{name, host, plugins != nil || backend == "guarded"})
		w = append(w, object{kind: "TLSRoute", namespace: "a", name: name, plugins: plugins, body: fmt.Sprintf(
			"spec: {parentRefs: [{name: kong, sectionName: %s}], hostnames: [%s], rules: [{backendRefs: [{name: %s, port: 80}]}]}",
			pick(g, "tls", "tls", "tls", "misspelt"), g.text(host != "", quoted(host+g.text(g.chance(10), ":9443"))), backend)})
	}
	return w, rules
}

// streamCandidates returns the routes that Kong may pick for a server name: those with the most criteria.
func streamCandidates(state *kongstate.KongState, serverName string) []*kongstate.Route {
	criteria := func(route *kongstate.Route) int { return len(route.SNIs) + min(len(route.Sources), 1) }
	matching := lo.Filter(state.Routes, func(route *kongstate.Route, _ int) bool {
		return len(route.SNIs) == 0 || kongspec.Covers(*route.SNIs[0], serverName)
	})
	return lo.Reject(matching, func(route *kongstate.Route, _ int) bool {
		return slices.ContainsFunc(matching, func(other *kongstate.Route) bool { return criteria(other) > criteria(route) })
	})
}

func TestConnectionsAreNeverUnprotected(t *testing.T) {
	var count tally
	worlds := seeds.Count(usualSeeds)
	eachSeed(t, worlds, func(t *testing.T, g generator) {
		w, rules := g.streamWorld()
		for _, flavor := range allFlavors {
			result, options := g.translateRules(t, w, flavor)
			gateway := effect.Of(result).Gateway(store.Ref{})
			for _, serverName := range []string{"db.a.test", "web.a.test", "b.test", "other.example"} {
				// The rules are listed narrowest first.
				owner, _ := lo.Find(rules, func(r streamRule) bool { return kongspec.Covers(r.host, serverName) })
				if !owner.protected {
					continue
				}
				source, _ := w.find("TLSRoute", "a", owner.name)
				for _, route := range streamCandidates(result.State, serverName) {
					switch {
					case !route.Proxies():
						count.refused++
					case gateway.Chain(route).Of("ip-restriction") != nil && len(lo.Without(source.plugins, "allowlist")) == 0:
						count.served++
					default:
						t.Fatalf("%s: %s is served by %s, and belongs to %s, with the rejections %v in\n%s", flavor, serverName, *route.Name, owner.name, options.Rejected, w)
					}
				}
			}
		}
	})
	count.requireBothOutcomes(t, worlds/2)
}
