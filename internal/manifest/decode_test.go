package manifest_test

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/store"
)

const pluginHead = "apiVersion: configuration.konghq.com/v1\nkind: KongPlugin\nmetadata: {name: p}\nplugin: x\nconfig:\n"

func TestYAMLMeansWhatItDoesToKubectl(t *testing.T) {
	for _, config := range []string{
		`[yes, No, on, OFF, y, n, "yes", 'on', tRuE, ~, null, Null, nil, "", <<]`,
		`[0777, 0o17, 0x1F, 0b101, -0b11, 089, 1_000, +5, -0, 18446744073709551615, 99999999999999999999999]`,
		`[1.0, 1.50, .5, 1., 1e3, 1e-7, 1e21, 1e999, 0x1p4, 1.2.3, 10.0.0.1, 1:30, -a, +inf, ., ._5]`,
		`[-, b:, "it\'s"]# YAML 1.2 differs on each of these`,
		`[2026-01-02, 2026-01-02T03:04:05Z, 2026-1-2 3:4:5]`,
		`[!!str 5, !!int "5", !!float 5, !!bool yes, !!null "", !!binary aGk=, !custom 5]`,
		`{1: a, 0x10: b, yes: c, 1.5: d, 2026-01-02: e, "<<": f}`,
		`{base: &b {a: 1, b: 2}, after: {<<: *b, a: 3}, before: {a: 3, <<: *b}, both: {<<: [{a: 4}, *b]}, alias: *b}`,
		"a: >\n    folded\n    text\n  b: |+\n    kept\n\n  c: \"\\u00e9\\t<&>\"\n  d:",
	} {
		text := pluginHead + "  " + config + "\n"
		entry := mustRead(t, text).Entries[0]
		var want struct{ Config any }
		lo.Must0(json.Unmarshal([]byte(asJSON(text)), &want))
		var got any
		lo.Must0(json.Unmarshal(store.KongPlugins.Item(entry).Value.Config.Raw, &got))
		if entry.Defect != nil || !reflect.DeepEqual(got, want.Config) {
			t.Errorf("%s\n got %v, %v\nwant %v", config, got, entry.Defect, want.Config)
		}
	}
}

// Every field of every registered kind must decode as encoding/json would decode it.
func TestRandomObjectsOfEveryKind(t *testing.T) {
	fill := randfill.NewWithSeed(1).NilChance(0.1).NumElements(1, 2).Funcs(
		func(s *string, c randfill.Continue) { *s = "s" + string(rune('a'+c.Intn(26))) },
		func(name *gatewayv1.ObjectName, _ randfill.Continue) { *name = "name" },
		func(j *apiextensionsv1.JSON, _ randfill.Continue) { j.Raw = []byte(`{"a":[1,"b",null]}`) },
		func(r *runtime.RawExtension, _ randfill.Continue) { r.Raw = []byte(`{"a":[1,"b",null]}`) },
		func(v *intstr.IntOrString, c randfill.Continue) { *v = intstr.FromInt32(c.Int31()) },
		func(m *[]metav1.ManagedFieldsEntry, _ randfill.Continue) { *m = nil },
	).SkipFieldsWithPattern(regexp.MustCompile(`^(Status|StringData)$`))
	for _, kind := range store.Kinds() {
		for range 20 {
			object, want := kind.New(), kind.New()
			fill.Fill(object)
			object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
			object.SetNamespace("")
			if kind.Namespaced {
				object.SetNamespace("shop")
			}
			text := lo.Must(yaml.Marshal(object))
			lo.Must0(json.Unmarshal([]byte(asJSON(string(text))), want))
			got := mustRead(t, string(text)).Entries[0]
			if kind == store.Secrets.Kind && store.Secrets.Item(got).Value.Type == "Opaque" {
				store.Secrets.Item(got).Value.Type = ""
			}
			if got.Defect != nil || string(lo.Must(json.Marshal(got.Object))) != string(lo.Must(json.Marshal(want))) {
				t.Fatalf("%s\nread as %+v, %+v", text, got.Object, got.Defect)
			}
		}
	}
}

func TestDefects(t *testing.T) {
	const (
		secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
		grant  = "apiVersion: gateway.networking.k8s.io/v1beta1\nkind: ReferenceGrant\nmetadata: {name: g}\nspec:\n  to:\n  - kind: KongPlugin\n"
	)
	edit := func(old, replacement string) string { return strings.Replace(service, old, replacement, 1) }
	for _, c := range []struct{ text, field, message string }{
		{edit("port: 80", `port: "80"`), "spec.ports[0].port", "must be a number, not a string"},
		{edit("port: 80", "port: 80.5"), "spec.ports[0].port", "must be a whole number that fits int32"},
		{edit("port: 80", "port: 4294967376"), "spec.ports[0].port", "must be a whole number that fits int32"},
		{edit("targetPort", "targetport"), "spec.ports[0].targetport", `is not a known field: did you mean "targetPort"?`},
		{edit("http", "[http]"), "spec.ports[0].targetPort", "must be a whole number or a string"},
		{edit("- port", "  port"), "spec.ports", `must be a list, not a mapping: start each entry with "- "`},
		{edit("limit", "yes"), "metadata.annotations[konghq.com/plugins]", "must be a string, not true or false: put it in quotes"},
		{edit("limit", "a\n    konghq.com/plugins: b"), "metadata.annotations[konghq.com/plugins]", "is given more than once"},
		{edit("api\n", "My_API\n"), "metadata.name", "must be at most 253"},
		{edit("api\n", "api\n  namespace: a.b\n"), "metadata.namespace", "must be at most 63"},
		{service + "unheard: 1\nother: 2\n", "unheard", "is not a known field (and 1 more in this object)"},
		{pluginHead + "  a: {b: 1, b: 2}\n", "config[a][b]", "is given more than once"},
		{pluginHead + "  a: .inf\n", "config[a]", "is a value that JSON cannot hold"},
		{secret + "data: {key: hunter2}\n", "data[key]", "must be a base64 string"},
		{secret + "stringData: hunter2\n", "stringData", "must be a mapping, not a string"},
		{grant + "    nmae: limit\n", "spec.to[0].nmae", `is not a known field: did you mean "name"?`},
		{grant + "    name:\n", "spec.to[0].name", "is empty"},
		{grant + "    name: ''\n", "spec.to[0].name", "is empty"},
	} {
		got := mustRead(t, c.text).Entries[0].Defect
		if got == nil || got.Field != c.field || !strings.HasPrefix(got.Message, c.field+" "+c.message) || strings.Contains(got.Message, "hunter2") {
			t.Errorf("%s\ngot %+v, want %s %s", c.text, got, c.field, c.message)
		}
	}
}

func TestDefectiveObjectKeepsWhatIsReadable(t *testing.T) {
	entry := mustRead(t, `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  annotations: {konghq.com/strip-path: true, konghq.com/plugins: auth}
spec:
  tls: 5
  rules:
  - oops
  - {host: shop.test, extra: 1, http: {paths: [{path: /a}]}}
  ingressClassName: kong
`).Entries[0]
	spec := store.Ingresses.Item(entry).Value.Spec
	if entry.Defect == nil || entry.Annotations()["konghq.com/plugins"] != "auth" || *spec.IngressClassName != "kong" ||
		spec.Rules[1].Host != "shop.test" || spec.Rules[1].HTTP.Paths[0].Path != "/a" {
		t.Errorf("read %+v, %+v", entry.Object, entry.Defect)
	}
}
