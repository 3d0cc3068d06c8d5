package manifest_test

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/samber/lo"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

const (
	service = `apiVersion: v1
kind: Service
metadata:
  name: api
  annotations:
    konghq.com/plugins: limit
spec:
  ports:
  - port: 80
    targetPort: http
`
	plugin = `apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: limit
  namespace: shop
plugin: rate-limiting
config:
  minute: 5
  message: |
    slow
    down 🐢
`
	clean = service + "---\n" + plugin
)

func read(text string) (*manifest.Set, error) {
	return manifest.Load([]string{manifest.Stdin}, strings.NewReader(text), "home")
}

func mustRead(t testing.TB, text string) *manifest.Set {
	t.Helper()
	set, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func objects(set *manifest.Set) []store.Object {
	return lo.Map(set.Entries, func(e *store.Entry, _ int) store.Object { return e.Object })
}

func names(set *manifest.Set) string {
	return strings.Join(lo.Map(set.Entries, func(e *store.Entry, _ int) string { return e.String() }), ", ")
}

func asJSON(text string) string { return string(lo.Must(yaml.YAMLToJSON([]byte(text)))) }

func asList(kind string, items ...string) string {
	indented := lo.Map(items, func(item string, _ int) string {
		return "- " + strings.ReplaceAll(strings.TrimSuffix(item, "\n"), "\n", "\n  ") + "\n"
	})
	return "apiVersion: v1\nkind: " + kind + "\nitems:\n" + strings.Join(indented, "")
}

func TestEveryFormGivesTheCleanResult(t *testing.T) {
	want := mustRead(t, clean)
	if got := names(want); got != "Service home/api, KongPlugin shop/limit" {
		t.Fatalf("read %s", got)
	}
	padding := strings.Repeat("# padding\n", 5000)
	for name, text := range map[string]string{
		"CRLF":                    strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark":         "\uFEFF" + clean,
		"joined files":            "\uFEFF" + service + "---\n\uFEFF" + plugin,
		"UTF-16":                  lo.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"Helm output":             "---\n# Source: a.yaml\n---\n\n--- # b\n" + service + "...\n---\nnull\n---\n" + plugin + "---",
		"several chunks":          service + padding + "...\n%YAML 1.1\n---\n" + padding + "---\n" + plugin,
		"List":                    asList("List", service, plugin),
		"nested List":             asList("List", asList("List", service), asList("List"), plugin),
		"large List":              asList("List", service+padding+padding+padding, plugin),
		"large List with anchors": asList("List", "&s\n"+service+padding+padding+padding, plugin, "*s"),
		"typed list":              asList("ServiceList", strings.TrimPrefix(service, "apiVersion: v1\nkind: Service\n")) + "---\n" + plugin,
		"JSON stream":             asJSON(service) + "\n" + strings.ReplaceAll(asJSON(plugin), "🐢", `\ud83d\udc22`),
		"JSON array":              "[\n\t" + asJSON(service) + ",\n\t" + asJSON(plugin) + "]",
		"JSON documents":          asJSON(service) + "\n---\n" + asJSON(plugin),
		"said twice":              clean + "---\n" + asJSON(plugin),
		"unrelated kinds":         clean + "---\napiVersion: apps/v1\nkind: Deployment\nspec: {a: 1, a: 2}\n---\napiVersion: x.test/v1\nkind: AccessList\n",
		"generated name":          clean + "---\napiVersion: v1\nkind: Secret\nmetadata: {generateName: hook-}\n",
		"cluster's fields": strings.Replace(service, "metadata:\n", "status: {new: 1}\nmetadata:\n  creationTimestamp: null\n  managedFields: [{manager: x}]\n", 1) +
			"---\n" + plugin,
		"anchors": strings.Replace(clean, "  - port: 80\n", "  - <<: [&a {port: 80}, {port: 81, targetPort: x}, *a]\n", 1),
	} {
		t.Run(name, func(t *testing.T) {
			got := mustRead(t, text)
			if !reflect.DeepEqual(objects(got), objects(want)) {
				t.Errorf("got %+v\nwant %+v", objects(got), objects(want))
			}
			for _, entry := range got.Entries {
				if entry.Defect != nil {
					t.Errorf("%s: %s", entry.Ref, entry.Defect.Message)
				}
			}
		})
	}
}

func TestDefaults(t *testing.T) {
	set := mustRead(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: YQ==, b: Yg==}, stringData: {b: new}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: kong, namespace: stray}}
---
{apiVersion: configuration.konghq.com/v1alpha1, kind: KongKey, metadata: {name: db}, spec: {}}`)
	if got := names(set); got != "Secret home/s, IngressClass kong, KongKey home/db" {
		t.Fatalf("read %s", got)
	}
	secret := store.Secrets.Item(set.Entries[0]).Value
	if string(secret.Data["a"]) != "a" || string(secret.Data["b"]) != "new" || secret.StringData != nil || secret.Type != corev1.SecretTypeOpaque {
		t.Errorf("secret is %+v", secret)
	}
	if set.Entries[1].Object.GetNamespace() != "" || !set.Entries[2].IsUnsupported() {
		t.Errorf("read %+v", objects(set))
	}
}

func aliasBomb() string {
	text := service + "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	return text
}

func TestUnusableInput(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n"
	for name, c := range map[string]struct{ text, want string }{
		"indentation":        {service + " oops: 1\n", "<stdin>:11: invalid YAML"},
		"in a later chunk":   {service + strings.Repeat("# padding\n", 5000) + "---\na: b: c\n", "<stdin>:5012: invalid YAML"},
		"missing colon":      {secret + "  a: b\n  hunter2\n  c: d\n", "<stdin>:6: invalid YAML"},
		"broken JSON":        {"{\n\"kind\": \"Secret\"\n\"a\": \"hunter2\"}", "<stdin>:3: invalid YAML"},
		"value as alias":     {secret + "  key: *hunter2\n", "<stdin>:5: invalid YAML: an alias names no anchor"},
		"value as tag":       {secret + "  key: !hunter2!x y\n", "<stdin>:5: invalid YAML"},
		"another's anchor":   {secret + "  a: &hunter2 x\n---\n" + secret + "  a: *hunter2\n", "<stdin>:11: invalid YAML: an alias names no anchor"},
		"Latin-1":            {secret + "  key: hunter2\xe9\n", "<stdin>:5: invalid YAML: the file must be UTF-8"},
		"template value":     {secret + "  key: {{ .Values.key }}\n", "helm template"},
		"template block":     {"{{- if .Values.on }}\n" + service + "{{- end }}\n", "helm template"},
		"tab":                {secret + "\tkey: hunter2\n", "<stdin>:5: invalid YAML: found character that cannot start any token; indent with spaces"},
		"no-break space":     {secret + "  a:\u00a0hunter2\n  b: c\n", "no-break space"},
		"code fence":         {"```yaml\n" + service + "```\n", "Markdown"},
		"bad merge":          {secret + "  <<: hunter2\n", `<stdin>:5: invalid YAML: "<<" takes a mapping`},
		"missing separator":  {service + "apiVersion: apps/v1\nkind: Deployment\n", `<stdin>:12: kind is given more than once`},
		"defined twice":      {clean + "---\n" + strings.Replace(plugin, "5", "6", 1), ":24: KongPlugin shop/limit is already defined, differently, at <stdin>:12"},
		"no kind":            {strings.Replace(service, "kind", "Kind", 1), "<stdin>:1: the object has no kind"},
		"no apiVersion":      {strings.Replace(service, "apiVersion", "apiversion", 1), "<stdin>:1: the object has no apiVersion"},
		"no name":            {strings.Replace(service, "name", "nmae", 1), `no metadata.name; metadata.nmae is not a known field: did you mean "name"?`},
		"piece of an object": {service + "---\nspec: {}\n", "<stdin>:12: this is not a Kubernetes object"},
		"List without items": {"apiVersion: v1\nkind: List\nitem: []\n", `a List needs one field "items"`},
		"alias bomb":         {aliasBomb(), "aliases expand to more than the limit"},
		"alias loop":         {service + "a: &a [*a]\n", "nested deeper than the limit"},
		"deep":               {service + "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested deeper than the limit"},
		"very deep":          {strings.Repeat("[", 1<<19), "depth"},
		"many values":        {"[[" + strings.Repeat("1,", limits.DocumentValues) + "]]", "over the limit of 1000000 values"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(c.text)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want %q and no value", err, c.want)
			}
		})
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("#"), len(p))), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	if _, err := manifest.Load([]string{"-"}, endless{}, "home"); err == nil || !strings.Contains(err.Error(), "limit of 256 MiB") {
		t.Errorf("got %v", err)
	}
}
