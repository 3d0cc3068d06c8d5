package translator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kong/go-database-reconciler/pkg/file"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/plugins"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// The goldens cover what files can show. These tests cover the options that only a controller sets,
// and inputs too large for a golden.

func translateYAML(t *testing.T, options translator.Options, documents ...string) *translator.Result {
	t.Helper()
	set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(strings.Join(documents, "\n---\n")), "shop")
	if err != nil {
		t.Fatal(err)
	}
	return translator.Translate(store.New(set.Entries...), options)
}

func limitedApp(name string) string {
	return strings.ReplaceAll(`{apiVersion: v1, kind: Service, metadata: {name: APP, annotations: {konghq.com/plugins: limit}}, spec: {ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: APP}, spec: {ingressClassName: kong, rules: [{host: APP.test,
  http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: APP, port: {number: 80}}}}]}}]}}`, "APP", name)
}

func limitPlugin(uid, config string) string {
	return fmt.Sprintf(`{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: limit, uid: %s},
  plugin: rate-limiting, config: %s}`, uid, config)
}

func limitedConsumer(name, username string, year int) string {
	return fmt.Sprintf(`{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: %s, metadata: {name: %s,
  creationTimestamp: "%d-01-01T00:00:00Z", annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: limit}}}`, username, name, year)
}

func namesWith(result *translator.Result, reason findings.Reason) string {
	return strings.Join(lo.FilterMap(result.Findings, func(f findings.Finding, _ int) (string, bool) { return f.Name, f.Reason == reason }), " ")
}

func TestBadEditKeepsTheLastAcceptedVersion(t *testing.T) {
	accepted := translateYAML(t, translator.Options{}, limitedApp("api"), limitPlugin("one", "{minute: 5}")).Memory
	rejected := map[store.Ref]kongstate.Rejection{store.KongPlugins.Ref("shop", "limit"): {Message: "no"}}
	for name, test := range map[string]struct {
		plugin   string
		rejected map[store.Ref]kongstate.Rejection
		kept     bool
	}{
		"invalid edit":           {limitPlugin("one", "[]"), nil, true},
		"edit that Kong refuses": {limitPlugin("one", "{minute: x}"), rejected, true},
		"deleted":                {"", nil, false},
		"replaced, invalidly":    {limitPlugin("two", "[]"), nil, false},
	} {
		result := translateYAML(t, translator.Options{Target: translator.Target{Accepted: accepted, Rejected: test.rejected}}, limitedApp("api"), test.plugin)
		runs := strings.Contains(string(render.DBLess(result.State)), `"config":{"minute":5}`)
		reported := namesWith(result, findings.LastAcceptedVersion) == "limit" && namesWith(result, findings.InvalidPlugin) == "limit"
		if served := result.State.Routes[0].Proxies(); runs != test.kept || served != test.kept || reported != test.kept {
			t.Errorf("%s: the old version runs = %v, the route is served = %v, findings %v", name, runs, served, result.Findings)
		}
	}
}

func TestPresentHolderKeepsItsName(t *testing.T) {
	holder, older := limitedConsumer("holder", "alice", 2026), limitedConsumer("older", "alice", 2020)
	accepted := translateYAML(t, translator.Options{}, holder).Memory
	if got := namesWith(translateYAML(t, translator.Options{Target: translator.Target{Accepted: accepted}}, holder, older), findings.Conflict); got != "older" {
		t.Errorf("with a present holder, %q lost", got)
	}
	if got := namesWith(translateYAML(t, translator.Options{}, holder, older), findings.Conflict); got != "holder" {
		t.Errorf("with no present holder, %q lost", got)
	}
}

func TestRejectedRouteIsBlockedThenLeftOut(t *testing.T) {
	routes := func(rejection kongstate.Rejection) []*kongstate.Route {
		options := translator.Options{Target: translator.Target{Rejected: map[store.Ref]kongstate.Rejection{store.Ingresses.Ref("shop", "api"): rejection}}}
		return translateYAML(t, options, limitedApp("api"), limitPlugin("one", "{minute: 5}")).State.Routes
	}
	blocked := routes(kongstate.Rejection{})
	if len(blocked) != 1 || blocked[0].Proxies() {
		t.Fatalf("a rejected Ingress gave %v", blocked)
	}
	if left := routes(kongstate.Rejection{LeftOut: []string{*blocked[0].Name}}); len(left) != 0 {
		t.Errorf("an unmatchable route stayed: %v", left)
	}
}

func TestNewestCallersAreDroppedPastTheBudget(t *testing.T) {
	const apps = 250
	fit := plugins.MaxPairs / apps
	documents := append(lo.Times(apps, func(i int) string { return limitedApp(fmt.Sprint("app", i)) }), limitPlugin("one", "{minute: 5}"))
	documents = append(documents, limitedConsumer("a-newcomer", "newcomer", 2026))
	documents = append(documents, lo.Times(fit, func(i int) string { return limitedConsumer(fmt.Sprint("user", i), fmt.Sprint("user", i), 2020) })...)
	result := translateYAML(t, translator.Options{}, documents...)
	if dropped := namesWith(result, findings.TooManyInstances); dropped != "a-newcomer" || len(result.State.Plugins) != apps*fit {
		t.Errorf("dropped %q, leaving %d instances", dropped, len(result.State.Plugins))
	}
}

func TestRoutesPastTheConfigBudgetAreBlocked(t *testing.T) {
	const apps, fit = 130, 128
	documents := lo.Times(apps, func(i int) string { return limitedApp(fmt.Sprint("app", i)) })
	documents = append(documents, limitPlugin("one", "{error_message: "+strings.Repeat("x", 1<<20-100)+"}"))
	state := translateYAML(t, translator.Options{}, documents...).State
	limited := lo.CountBy(state.Plugins, func(i *kongstate.Instance) bool { return !i.Plugin.IsGenerated() })
	if served := lo.CountBy(state.Routes, (*kongstate.Route).Proxies); served != fit || limited != fit || len(state.Routes) != apps {
		t.Errorf("%d of %d routes are served, with %d instances", served, len(state.Routes), limited)
	}
}

func TestDeckFileKeepsTemplateMarksAsText(t *testing.T) {
	result := translateYAML(t, translator.Options{}, limitedApp("api"), limitPlugin("one", `{error_message: '${{ env "DECK_TOKEN" }}'}`))
	path := filepath.Join(t.TempDir(), "kong.yaml")
	var text strings.Builder
	lo.Must0(render.WriteDeck(&text, result.State, nil))
	lo.Must0(os.WriteFile(path, []byte(text.String()), 0o600))
	t.Setenv("DECK_TOKEN", "from the environment")
	content, err := file.GetContentFromFiles([]string{path}, false)
	if err != nil {
		t.Fatal(err)
	}
	if got := content.Plugins[0].Config["error_message"]; got != `${{ env "DECK_TOKEN" }}` {
		t.Errorf("decK read the message as %q", got)
	}
}
