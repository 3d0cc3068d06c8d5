package annotations

import (
	"slices"
	"strings"
	"testing"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// No entry is lost, and one that is accepted reads back as itself.
func FuzzPlugins(f *testing.F) {
	for _, seed := range []string{"a, b:c", "ns/name", "ns:", "a:b:c", " ,,a,a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		refs := Plugins(map[string]string{pluginsKey: list}, nil)
		if blank := strings.TrimSpace(strings.ReplaceAll(list, ",", " ")) == ""; blank != (len(refs) == 0) {
			t.Fatalf("%q gives %v", list, refs)
		}
		for _, ref := range refs {
			if again := Plugins(map[string]string{pluginsKey: ref.String()}, nil); ref.Malformed == nil && !slices.Equal(again, []PluginRef{ref}) {
				t.Errorf("%v reads back as %v", ref, again)
			}
		}
	})
}

// A value that narrows a route either takes effect or is reported.
func FuzzParseRoute(f *testing.F) {
	f.Add("GET, post", "https", headersPrefix+"x-a", "~*^b")
	f.Add("GET", "grpc", rewriteKey, `/a/$1\$`)
	f.Add("no method", "", snisKey, "a.test")
	f.Fuzz(func(t *testing.T, methods, protocols, key, value string) {
		values := map[string]string{key: value}
		values[methodsKey], values[protocolsKey] = methods, protocols
		route := ParseRoute(values, kongspec.TraditionalCompatible)
		lost := split(methods, ",") != nil && route.Methods == nil || strings.HasPrefix(key, headersPrefix) && route.Headers == nil
		if lost && (!route.MatchWidened || route.Problems == nil) {
			t.Errorf("%q widens the match in silence: %+v", values, route)
		}
		if slices.ContainsFunc(route.Methods, func(m string) bool { return !kongspec.IsMethod(m) }) || route.IsGRPC() && route.Methods != nil {
			t.Errorf("%q gives methods that Kong refuses: %+v", values, route)
		}
	})
}

// A value either takes effect, within Kong's bounds, or is reported.
func FuzzParseService(f *testing.F) {
	f.Add("5", "/a", protocolKey, "https")
	f.Add("-1", "a", caSecretsKey, "a,b")
	f.Fuzz(func(t *testing.T, timeout, path, key, value string) {
		values := map[string]string{key: value}
		values[readTimeoutKey], values[pathKey] = timeout, path
		service := ParseService(values)
		lost := strings.TrimSpace(timeout) != "" && service.ReadTimeout == nil || strings.TrimSpace(path) != "" && service.Path == nil
		if lost && service.Problems == nil {
			t.Errorf("%q is dropped in silence: %+v", values, service)
		}
		if service.ReadTimeout != nil && *service.ReadTimeout < 1 || service.Path != nil && !strings.HasPrefix(*service.Path, "/") {
			t.Errorf("%q gives values that Kong refuses: %+v", values, service)
		}
	})
}
