package validation

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
)

// loadedConfig is as much of a DB-less configuration as these tests look at.
type loadedConfig struct {
	Routes    []struct{ Paths []string }
	Services  []struct{ Routes []struct{ Paths []string } }
	Upstreams []struct {
		Slots  int
		HashOn string `json:"hash_on"`
	}
}

func configOf(result *kongrant.Result) (config loadedConfig) {
	lo.Must0(json.Unmarshal(result.DBLess(), &config))
	return config
}

// servedPaths returns the paths of the routes that have a service.
func (c loadedConfig) servedPaths() (paths []string) {
	for _, service := range c.Services {
		for _, route := range service.Routes {
			paths = append(paths, route.Paths...)
		}
	}
	return paths
}

func named(name string, manifest object) object {
	manifest["metadata"] = lo.Assign(manifest["metadata"].(object), object{"name": name})
	return manifest
}

// regexIngresses has an Ingress for each number below count, with that number in its path.
func (t tenant) regexIngresses(count int, pattern string, annotations object) []object {
	return append(lo.Times(count, func(i int) object {
		return named(fmt.Sprintf("i%03d", i), t.ingress(annotations, t.ownHost(), fmt.Sprintf("/~/f%d/%s", i, pattern), "ImplementationSpecific"))
	}), t.service(nil))
}

// hashingUpstream has targets that no request is sent to.
func (t tenant) hashingUpstream(targets, firstWeight int, settings object) []object {
	return append(lo.Times(targets, func(i int) object {
		target := object{"upstreamRef": object{"name": "x"}, "target": fmt.Sprint("192.0.2.1:", 1000+i)}
		if i == 0 {
			target["weight"] = firstWeight
		}
		return named(fmt.Sprint("t", i), t.operatorKind("KongTarget", target))
	}), t.operatorKind("KongUpstream", lo.Assign(settings, object{"name": t.ownHost()})))
}

func (t tenant) routeWithHosts(count int) object {
	return t.operatorKind("KongRoute", object{"hosts": lo.Times(count, func(i int) string { return fmt.Sprint("h", i, ".test") })})
}

var shop, other = tenant{namespace: "shop"}, tenant{namespace: "other"}

func TestCountedWordsAreServedInACheaperForm(t *testing.T) {
	result := translate(t, kongrant.TraditionalCompatible, shop.regexIngresses(100, `\w{1,40}`, nil)...)
	assert.Empty(t, result.Findings)
	assert.Len(t, configOf(result).servedPaths(), 100)
	assert.Contains(t, configOf(result).servedPaths(), `~/f7/(?:\b.(?:\B.){0,39})`)
}

func TestANamespacePastItsRegexBudgetLosesItsNewestRoutes(t *testing.T) {
	protected := object{"konghq.com/plugins": "auth"}
	manifests := append(shop.regexIngresses(100, `[\w-]{1,40}`, protected), other.regexIngresses(1, `[\w-]{1,40}`, nil)...)
	manifests = append(manifests, named("a-open", shop.plainIngress(nil)),
		named("auth", shop.manifest("configuration.konghq.com/v1", "KongPlugin", nil, object{"plugin": "key-auth"})))
	result := translate(t, kongrant.TraditionalCompatible, manifests...)

	served := configOf(result).servedPaths()
	assert.Equal(t, 2, lo.Count(served, `~/f0/[\w-]{1,40}`), "each namespace has its oldest")
	assert.NotContains(t, served, `~/f99/[\w-]{1,40}`)
	assert.InDelta(t, 256/4.2, len(served), 15, "each takes 4.2 MiB")
	assert.NotContains(t, served, "/", "the open route would get the requests of those that are left out")
	assert.Contains(t, refusals(result), "the regular expressions of its namespace would take more than 256 MiB")
	assert.False(t, lo.SomeBy(result.Findings, func(f findings.Finding) bool { return f.Namespace != "shop" }))
}

func TestARouteThatWouldCrashTheRouterIsLeftOut(t *testing.T) {
	result := translate(t, kongrant.TraditionalCompatible, shop.routeWithHosts(kongspec.MaxRouteValues+1))
	assert.Contains(t, refusals(result), "more than 12000 hosts, paths and other values")
	assert.Empty(t, configOf(result).Routes)
}

var hashingCases = []struct {
	targets, firstWeight int
	settings             object
	wantSlots            int
	wantHashOn           string
}{
	{61, 100, object{"hash_on": "ip"}, 0, "ip"},
	{62, 100, object{"hash_on": "ip"}, 65536, "ip"},
	{62, 100, object{"algorithm": "consistent-hashing"}, 65536, ""},
	{62, 100, object{}, 0, ""},
	{5, 100, object{"hash_on": "ip", "slots": 10}, 10, "ip"},
	{7, 100, object{"hash_on": "ip", "slots": 10}, 65536, "ip"},
	{50, 65535, object{"hash_on": "ip"}, 65536, "ip"},
	{406, 100, object{"hash_on": "ip"}, 65536, "ip"},
	{407, 100, object{"hash_on": "ip"}, 0, ""},
}

func TestConsistentHashingGetsEnoughSlots(t *testing.T) {
	for _, c := range hashingCases {
		result := translate(t, kongrant.TraditionalCompatible, shop.hashingUpstream(c.targets, c.firstWeight, c.settings)...)
		got := configOf(result).Upstreams[0]
		assert.Equal(t, c.wantSlots, got.Slots, "%+v", c)
		assert.Equal(t, c.wantHashOn, got.HashOn, "%+v", c)
		assert.Equal(t, c.targets > 406, len(result.Findings) > 0, "%+v: %v", c, result.Findings)
	}
}

func TestKongLoadsWhatIsJustWithinTheLimits(t *testing.T) {
	const flavor = kongrant.TraditionalCompatible
	kong := startKong(t, flavor)
	for _, c := range hashingCases {
		assert.NoError(t, kong.load(t, translate(t, flavor, shop.hashingUpstream(c.targets, c.firstWeight, c.settings)...).DBLess()), "%+v", c)
	}
	for _, repeated := range []string{`[\w-]`, `\d`, `\D`, `.`, `[a-z]`, `(?i)[^é]`} {
		count := 1
		for kongspec.CheckRegex(fmt.Sprintf("%s{%d}", repeated, count+count/10+1), flavor) == nil {
			count += count/10 + 1
		}
		assert.NoError(t, kong.validate(t, "routes", object{"headers": object{"a": []string{fmt.Sprintf("~*%s{%d}", repeated, count)}}}))
	}
	result := translate(t, flavor, shop.routeWithHosts(kongspec.MaxRouteValues))
	require.Empty(t, refusals(result))
	require.NoError(t, kong.load(t, result.DBLess()))
	request := lo.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, kong.ProxyURL, nil))
	request.Host = "h0.test"
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode, "the route matches, and has no service")
}

// If one of these fails, Kong has been mended and kongrant may stop refusing the value.
func TestKongAcceptsAndCannotLoad(t *testing.T) {
	kong := startKong(t, kongrant.TraditionalCompatible)
	for want, upstream := range map[string]object{
		"must be at most 254": {"healthchecks": object{"passive": object{"unhealthy": object{"tcp_failures": 255}}}},
		"got 'grpc'":          {"healthchecks": object{"active": object{"type": "grpc", "healthy": object{"interval": 1}}}},
		"resolver.lua":        {"targets": []object{{"target": strings.Repeat("a", 256) + ".test"}}},
		"requires more entries": {
			"hash_on": "ip", "targets": lo.Times(63, func(i int) object { return object{"target": fmt.Sprint("192.0.2.1:", 1000+i)} }),
		},
	} {
		config := object{"_format_version": "3.0", "upstreams": []object{lo.Assign(upstream, object{"name": "a.test"})}}
		err := kong.load(t, lo.Must(json.Marshal(config)))
		assert.ErrorContains(t, err, "accepted, but not loaded")
		assert.ErrorContains(t, err, want)
		kong.Restart(t)
	}
}

// On this router, a match that must outrank others gets a copy for each of their headers.
func TestCopiesOfCostlyPatternsAreBoundedToo(t *testing.T) {
	const costly = `[\w-]{1,100}`
	manifests := []object{shop.service(nil)}
	for i := range 20 {
		path := object{"path": object{"type": "RegularExpression", "value": fmt.Sprintf("/f%d/%s", i, costly)}}
		header := object{"headers": []object{{"name": fmt.Sprint("h", i), "value": "a"}}, "method": "GET"}
		manifests = append(manifests,
			named(fmt.Sprint("path", i), shop.gatewayRoute("HTTPRoute", path, nil)), named(fmt.Sprint("header", i), shop.gatewayRoute("HTTPRoute", header, nil)))
	}
	result := translate(t, kongrant.TraditionalCompatible, manifests...)
	patterns := lo.CountBy(configOf(result).servedPaths(), func(path string) bool { return strings.HasSuffix(path, costly) })
	assert.Greater(t, patterns, 20)
	assert.LessOrEqual(t, int64(patterns)*kongspec.RegexCost(costly, kongrant.TraditionalCompatible), int64(2*kongspec.MaxNamespaceRegexCost))
}
