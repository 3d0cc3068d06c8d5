package admission

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

func load(t testing.TB, documents ...string) []*store.Entry {
	set, err := manifest.Load([]string{"-"}, strings.NewReader(strings.Join(documents, "\n---\n")), "default")
	require.NoError(t, err)
	return set.Entries
}

func clusterOf(entries []*store.Entry) Cluster {
	objects := store.New(entries...)
	return Cluster{Objects: objects, Result: translator.Translate(objects, translator.Options{})}
}

func (c Cluster) view() View { return func(read func(Cluster)) { read(c) } }

func requestFor(old, next *store.Entry) admission.Request {
	var request admissionv1.AdmissionRequest
	request.UID, request.Operation = "uid", admissionv1.Update
	request.Kind = metav1.GroupVersionKind(lo.CoalesceOrEmpty(old, next).Type.GroupVersionKind)
	if old == nil {
		request.Operation = admissionv1.Create
	} else {
		request.OldObject.Raw = lo.Must(json.Marshal(old.Object))
	}
	if next == nil {
		request.Operation = admissionv1.Delete
	} else {
		request.Object.Raw = lo.Must(json.Marshal(next.Object))
	}
	return admission.Request{AdmissionRequest: request}
}

// apply reviews the creation or update of one object.
func apply(t testing.TB, cluster Cluster, document string) admission.Response {
	next := load(t, document)[0]
	return cluster.view().Handle(t.Context(), requestFor(cluster.Objects.Get(next.Ref), next))
}

// object writes one document. id is namespace/name.
func object(apiVersion, kind, id, annotations, rest string) string {
	namespace, name, _ := strings.Cut(id, "/")
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {namespace: %s, name: %s, creationTimestamp: '2020-01-01T00:00:00Z', annotations: {%s}}\n%s",
		apiVersion, kind, namespace, name, annotations, rest)
}

func plugins(list string) string { return fmt.Sprintf("konghq.com/plugins: %q", list) }

func service(id, annotations string) string {
	return object("v1", "Service", id, annotations, "spec: {ports: [{port: 80}]}")
}

func ingress(id, annotations, host, path string) string {
	return object("networking.k8s.io/v1", "Ingress", id, annotations, fmt.Sprintf(`spec: {ingressClassName: kong, rules: [{host: %s, http: {paths: [
  {path: %s, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}}]}`, host, path))
}

func plugin(id, annotations, rest string) string {
	return object("configuration.konghq.com/v1", "KongPlugin", id, annotations, rest)
}

func consumer(id, list, rest string) string {
	return object("configuration.konghq.com/v1", "KongConsumer", id, "kubernetes.io/ingress.class: kong, "+plugins(list), rest)
}

func grant(id, annotations string, from ...string) string {
	return object("gateway.networking.k8s.io/v1", "ReferenceGrant", id, annotations,
		"spec: {to: [{group: configuration.konghq.com, kind: KongPlugin}], from: ["+strings.Join(from, ",")+"]}")
}

func secret(id, labels, data string) string {
	return strings.Replace(object("v1", "Secret", id, "", "stringData: {"+data+"}"), "annotations: {}", "labels: {"+labels+"}", 1)
}

const (
	shopServices     = `{group: "", kind: Service, namespace: shop}`
	partnerConsumers = `{group: configuration.konghq.com, kind: KongConsumer, namespace: partners}`
	everyService     = `{group: "", kind: Service, namespace: "*"}`
	keyAuth          = "konghq.com/credential: key-auth"
	fromSecret       = "plugin: cors\nconfigFrom: {secretKeyRef: {name: %s, key: config}}"
)

var world = []string{
	plugin("platform/limit", "", "plugin: rate-limiting\nconfig: {minute: 5}"),
	plugin("platform/unshared", "", "plugin: cors"),
	grant("platform/tenants", "", shopServices, partnerConsumers),
	grant("platform/idle", "", `{group: "", kind: Service, namespace: blog}`),
	service("shop/api", plugins("platform:limit")),
	ingress("shop/web", "", "shop.test", "/"),
	plugin("shop/cors", "", fmt.Sprintf(fromSecret, "cors")),
	secret("shop/cors", "", `config: "{}"`),
	consumer("shop/alice", "", "username: alice\ncredentials: [alice]"),
	secret("shop/alice", keyAuth, "key: hunter2"),
	service("blog/api", ""),
	ingress("blog/a-first", "", "blog.test", "/"),
	ingress("blog/broken", "konghq.com/strip-path: maybe", "blog.test", "/broken"),
	service("wiki/api", "konghq.com/retries: many"),
	secret("partners/copy", keyAuth, "key: hunter2"),
}

func TestReview(t *testing.T) {
	cluster := clusterOf(load(t, world...))
	for name, c := range map[string]struct{ object, denial, warning string }{
		"a sound route":           {object: ingress("shop/new", plugins("cors"), "shop.test", "/new")},
		"an unchanged route":      {object: ingress("shop/web", "", "shop.test", "/")},
		"a granted reference":     {object: service("shop/new", plugins("platform:limit"))},
		"a malformed reference":   {object: service("shop/new", plugins("platform/limit")), denial: `InvalidReference: "platform/limit"`},
		"a misspelt list":         {object: service("shop/new", "konghq.com/plugin: cors"), denial: "InvalidReference"},
		"a route's annotation":    {object: ingress("shop/new", "konghq.com/strip-path: maybe", "shop.test", "/new"), denial: "InvalidAnnotation"},
		"a Service's annotation":  {object: service("shop/new", "konghq.com/retries: many"), denial: "InvalidAnnotation"},
		"an unknown annotation":   {object: service("shop/new", "konghq.com/retry: '3'"), warning: "UnsupportedAnnotation"},
		"another class":           {object: strings.Replace(ingress("shop/new", "konghq.com/strip-path: maybe", "blog.test", "/"), ": kong", ": nginx", 1)},
		"another class's plugin":  {object: plugin("shop/new", "kubernetes.io/ingress.class: other", "plugin: cors\nprotocols: [tcp]")},
		"a plugin not there yet":  {object: ingress("shop/new", plugins("later"), "shop.test", "/new"), warning: "PluginNotFound"},
		"a grant not there yet":   {object: ingress("shop/new", plugins("platform:limit"), "shop.test", "/new"), warning: "RefNotPermitted"},
		"a Service not there yet": {object: ingress("news/new", "", "news.test", "/"), warning: "BackendNotFound"},
		"a Secret not there yet":  {object: plugin("shop/new", "", fmt.Sprintf(fromSecret, "later")), warning: "Secret shop/later does not exist"},
		"a broken backend":        {object: ingress("wiki/new", "", "wiki.test", "/"), warning: "Service wiki/api blocks this route"},
		"an invalid plugin":       {object: plugin("shop/new", "", "plugin: cors\nprotocols: [tcp]"), denial: "InvalidPlugin"},
		"a bad edit to a plugin":  {object: plugin("platform/limit", "kongrant.io/combine: sometimes", "plugin: cors"), denial: "InvalidAnnotation"},

		"a taken username":          {object: consumer("blog/a", "", "username: alice"), denial: `Conflict: username "alice" is already taken`},
		"one's own username":        {object: consumer("shop/alice", "", "username: alice")},
		"a key that is in use":      {object: consumer("partners/bob", "", "username: bob\ncredentials: [copy]")},
		"a taken match":             {object: ingress("blog/new", "", "shop.test", "/"), denial: "HostnameNotOwned"},
		"an older route's takeover": {object: ingress("blog/a-first", "", "shop.test", "/"), denial: "HostnameNotOwned"},
		"a team's own match":        {object: ingress("shop/z-new", "", "shop.test", "/"), warning: "AmbiguousMatch"},
		"another's host":            {object: ingress("blog/new", "", "shop.test", "/blog"), denial: "HostnameNotOwned: another namespace holds"},
		"narrowing":                 {object: consumer("partners/bob", "platform:limit", "username: bob"), warning: "this narrows KongPlugin platform/limit"},

		"a stored fault":       {object: ingress("blog/broken", "konghq.com/strip-path: maybe", "blog.test", "/moved"), warning: "InvalidAnnotation"},
		"one fault more":       {object: ingress("blog/broken", "konghq.com/strip-path: maybe, "+plugins("a/b"), "blog.test", "/"), denial: "InvalidReference"},
		"an object on its way": {object: strings.Replace(service("shop/api", plugins("a/b")), "name:", "deletionTimestamp: '2020-01-01T00:00:00Z', name:", 1)},

		"a wildcard in a grant":   {object: grant("platform/new", "", everyService), denial: "InvalidGrant"},
		"a wildcard added":        {object: grant("platform/tenants", "", shopServices, partnerConsumers, everyService), denial: "InvalidGrant"},
		"an idle entry removed":   {object: grant("platform/tenants", "", shopServices)},
		"a used entry removed":    {object: grant("platform/tenants", "", partnerConsumers), warning: "namespace shop will lose KongPlugin platform/limit"},
		"plugin types restricted": {object: grant("platform/tenants", "kongrant.io/plugin-types: cors", shopServices), warning: "the grant is in use"},
		"revoking by spoiling":    {object: grant("platform/tenants", "kongrant.io/plugin-types: ''", shopServices), warning: "the grant is in use"},

		"an unrelated Secret":        {object: secret("shop/other", "", "a: b")},
		"a sound credential":         {object: secret("shop/bob", keyAuth, "key: abc")},
		"an incomplete credential":   {object: secret("shop/bob", keyAuth, "password: abc"), denial: `needs a value for key "key"`},
		"a blanked credential":       {object: secret("shop/alice", keyAuth, "key: ''"), warning: `needs a value for key "key"`},
		"a CA that is none":          {object: secret("shop/ca", "konghq.com/ca-cert: 'true'", "cert: abc"), denial: "InvalidCertificate"},
		"a plugin's Secret, spoiled": {object: secret("shop/cors", "", "config: hunter2"), warning: "this breaks KongPlugin shop/cors"},
	} {
		t.Run(name, func(t *testing.T) {
			response := apply(t, cluster, c.object)
			assert.Equal(t, c.denial == "", response.Allowed, response.Result.Message)
			assert.Contains(t, response.Result.Message, c.denial)
			if c.warning == "" {
				assert.Empty(t, response.Warnings)
			}
			assert.Contains(t, strings.Join(response.Warnings, "\n"), c.warning)

			// No reply names another namespace's route or consumer, or holds a Secret's value.
			reply := response.Result.Message + strings.Join(response.Warnings, "\n")
			assert.NotContains(t, reply, "hunter2")
			if !strings.Contains(c.object, "{namespace: shop") {
				assert.NotContains(t, reply, "shop/")
			}
		})
	}
}

func TestDeletingAGrantWarnsOnlyIfNoOtherStandsIn(t *testing.T) {
	deletion := func(cluster Cluster, name string) []string {
		response := cluster.view().Handle(t.Context(), requestFor(cluster.Objects.Get(store.ReferenceGrants.Ref("platform", name)), nil))
		require.True(t, response.Allowed)
		return response.Warnings
	}
	cluster := clusterOf(load(t, world...))
	assert.Len(t, deletion(cluster, "tenants"), 1)
	assert.Empty(t, deletion(cluster, "idle"))
	assert.Empty(t, deletion(clusterOf(load(t, append(slices.Clone(world), grant("platform/z", "", shopServices))...)), "tenants"))
}

func TestADenialTellsNothing(t *testing.T) {
	byType := grant("platform/by-type", "kongrant.io/plugin-types: key-auth", `{group: "", kind: Service, namespace: news}`)
	for _, referrer := range []string{"news/api", "wiki/new"} {
		replies := lo.Map([]string{"", "plugin: cors", "plugin: cors\nprotocols: [tcp]"}, func(target string, _ int) admission.Response {
			documents := []string{byType, lo.Ternary(target == "", "", plugin("platform/target", "", target))}
			return apply(t, clusterOf(load(t, documents...)), service(referrer, plugins("platform:target")))
		})
		require.Len(t, replies[0].Warnings, 1)
		assert.Equal(t, replies[0], replies[1])
		assert.Equal(t, replies[0], replies[2])
	}
}

func TestGatewayRoutesAndHostnames(t *testing.T) {
	const api = "gateway.networking.k8s.io/v1"
	route := func(id, gateway, host string) string {
		return object(api, "HTTPRoute", id, "", fmt.Sprintf(`spec: {parentRefs: [{namespace: platform, name: %s}], hostnames: [%s],
  rules: [{backendRefs: [{name: api, port: 80}]}]}`, gateway, host))
	}
	gateway := func(name, class string) string {
		return object(api, "Gateway", "platform/"+name, "",
			"spec: {gatewayClassName: "+class+", listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}")
	}
	objects := store.New(load(t,
		object(api, "GatewayClass", "x/kong", "", "spec: {controllerName: konghq.com/kic-gateway-controller}"),
		gateway("ours", "kong"), gateway("theirs", "other"), service("shop/api", ""), service("blog/api", ""), route("shop/web", "ours", "both.test"),
		object("v1", "ConfigMap", "platform/hosts", "", `data: {ownership.yaml: "{shop: [shop.test, both.test], blog: [blog.test, both.test]}"}`),
	)...)
	options := translator.Options{HostnameOwnership: types.NamespacedName{Namespace: "platform", Name: "hosts"}}
	cluster := Cluster{Objects: objects, Result: translator.Translate(objects, options), Options: options}

	assert.Contains(t, apply(t, cluster, route("blog/new", "ours", "shop.test")).Result.Message, "HostnameNotOwned")
	assert.Equal(t, "HostnameNotOwned: namespace blog does not own hostname shop.test (spec.rules[0].http.paths[0])",
		apply(t, cluster, ingress("blog/new", "", "shop.test", "/")).Result.Message)
	assert.Contains(t, apply(t, cluster, route("blog/new", "ours", "both.test")).Result.Message, "Conflict")
	for _, sound := range []string{route("blog/new", "ours", "blog.test"), route("blog/new", "theirs", "shop.test")} {
		response := apply(t, cluster, sound)
		assert.True(t, response.Allowed, response.Result.Message)
		assert.Empty(t, response.Warnings)
	}
}

func TestOnlyWatchedNamespacesAreJudged(t *testing.T) {
	cluster := clusterOf(nil)
	cluster.Namespaces = []string{"shop"}
	assert.False(t, apply(t, cluster, service("shop/api", plugins("a/b"))).Allowed)
	assert.True(t, apply(t, cluster, service("blog/api", plugins("a/b"))).Allowed)
}

func TestASecretThatIsNotKeptIsNotJudged(t *testing.T) {
	cluster := clusterOf(nil)
	bob := consumer("shop/bob", "", "username: bob\ncredentials: [bob]")
	require.NotEmpty(t, apply(t, cluster, bob).Warnings)
	cluster.Options.Unread = func(ref store.Ref) bool { return ref == store.Secrets.Ref("shop", "bob") }
	assert.Empty(t, apply(t, cluster, bob).Warnings)
}

// An excerpt must give an object no error that the whole translation does not give it.
func TestExcerptsAgreeWithTheWholeTranslation(t *testing.T) {
	inputs, err := filepath.Glob("../../test/golden/cases/*/in.yaml")
	require.NoError(t, err)
	var denials int
	for _, input := range inputs {
		set, err := manifest.Load([]string{input}, nil, "default")
		require.NoError(t, err)
		cluster := clusterOf(set.Entries)
		for _, entry := range set.Entries {
			if entry.Defect != nil || entry.Type == store.Services.Kind || entry.Type == store.Secrets.Kind {
				continue // The whole looks at those only if something leads to them.
			}
			whole := lo.Map(about(entry.Ref, cluster.Result), func(f findings.Finding, _ int) string { return f.Message })
			v := examine(cluster, entry)
			denials += len(v.faults)
			for _, fault := range v.faults {
				assert.NotContains(t, cmp.Or(fault.Refusal, fault.Message), "so it is left out", "a refused object is not stored")
			}
			for _, finding := range slices.Concat(v.faults, v.warnings) {
				if finding.Severity == findings.Error {
					assert.Contains(t, whole, finding.Message, "%s in %s", entry.Ref, input)
				}
			}
		}
	}
	assert.Greater(t, denials, 10)
}

func TestOperatorKindsAreJudgedOnlyIfTheControllerHandlesThem(t *testing.T) {
	cluster := clusterOf(load(t, world...))
	request := requestFor(nil, load(t, object("configuration.konghq.com/v1alpha1", "KongService", "shop/api", "", "spec: {host: api.test, port: 80}"))[0])
	request.Object.Raw = []byte(strings.Replace(string(request.Object.Raw), `"port":80`, `"port":70000`, 1))
	require.False(t, cluster.view().Handle(t.Context(), request).Allowed)
	cluster.Options.Operator.Ignore = true
	require.True(t, cluster.view().Handle(t.Context(), request).Allowed)
}
