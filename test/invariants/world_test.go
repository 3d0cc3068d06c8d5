// Package invariants checks the five promises of docs/development.md on seeded random clusters. Names
// come from small pools, so that references hit, miss and collide often.
package invariants

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
)

const usualSeeds = 150

var (
	namespaces  = []string{"a", "b", "c"}
	pluginNames = []string{"p", "q", "r"}
	// Each config is one that Kong accepts.
	pluginConfigs = map[string]string{
		"key-auth": "{}", "rate-limiting": "{minute: 5, policy: local}", "ip-restriction": "{allow: [192.0.2.0/24]}",
		"request-termination": "{status_code: 403, trigger: x-stop}",
	}
	pluginTypes = []string{"key-auth", "rate-limiting", "rate-limiting", "ip-restriction", "request-termination"}
	groups      = map[string]string{"Service": "", "Ingress": "networking.k8s.io", "KongConsumer": "configuration.konghq.com", "HTTPRoute": gatewayGroup}
)

// object is a manifest, with the facts that the tests' own reading of the rules needs.
type object struct {
	kind, namespace, name string
	// created is a day in January, or 0 for no timestamp.
	created             int
	labels, annotations map[string]string
	body                string

	plugins []string
	// backend is an Ingress's Service.
	backend string
	// extension is the plugin in an HTTPRoute's filter, if it has one.
	extension []string
	// pluginType and invalid describe a plugin.
	pluginType string
	invalid    bool
	// These describe a grant.
	fromKind, fromNamespace, toName, onlyType string
}

var apiVersions = map[string]string{
	"Service": "v1", "Secret": "v1", "Ingress": "networking.k8s.io/v1", "EndpointSlice": "discovery.k8s.io/v1",
	"ReferenceGrant": gatewayGroup + "/v1beta1", "GatewayClass": gatewayGroup + "/v1", "Gateway": gatewayGroup + "/v1", "HTTPRoute": gatewayGroup + "/v1",
	"TLSRoute": gatewayGroup + "/v1", "KongServiceFacade": store.KongServiceFacades.GroupVersion().String(),
}

func (o object) apiVersion() string {
	if kind := store.KindNamed(schema.GroupKind{Group: store.KongGroup, Kind: o.kind}); kind != nil {
		return kind.GroupVersion().String()
	}
	return apiVersions[o.kind]
}

func quoted[T any](value T) string {
	return string(lo.Must(json.Marshal(value, json.Deterministic(true))))
}

func (o object) manifest() string {
	annotations := lo.Assign(map[string]string{"kubernetes.io/ingress.class": "kong"}, o.annotations)
	if o.plugins != nil {
		annotations["konghq.com/plugins"] = strings.Join(o.plugins, ",")
	}
	created := lo.Ternary(o.created == 0, "null", fmt.Sprintf(`"2026-01-%02dT00:00:00Z"`, o.created))
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %q, namespace: %q, creationTimestamp: %s, labels: %s, annotations: %s}\n%s\n",
		o.apiVersion(), o.kind, o.name, o.namespace, created, quoted(o.labels), quoted(annotations), o.body)
}

type world []object

func (w world) find(kind, namespace, name string) (object, bool) {
	return lo.Find(w, func(o object) bool { return o.kind == kind && o.namespace == namespace && o.name == name })
}

func (w world) with(more ...object) world { return slices.Concat(w, more) }

// permits is the grant rule, written the slow and obvious way.
func (w world) permits(referrer object, namespace, name string) bool {
	plugin, _ := w.find("KongPlugin", namespace, name)
	return namespace == referrer.namespace || slices.ContainsFunc(w, func(grant object) bool {
		return grant.namespace == namespace && grant.fromKind == referrer.kind && grant.fromNamespace == referrer.namespace &&
			(grant.toName == "" || grant.toName == name) && (grant.onlyType == "" || grant.onlyType == plugin.pluginType)
	})
}

// resolve returns the usable plugin that an entry of a list names.
func (w world) resolve(referrer object, entry string) (object, bool) {
	namespace, name, qualified := strings.Cut(entry, ":")
	if !qualified {
		namespace, name = referrer.namespace, entry
	}
	plugin, found := w.find("KongPlugin", namespace, name)
	if !found && !qualified {
		plugin, found = w.find("KongClusterPlugin", "", name)
	}
	return plugin, found && !plugin.invalid && w.permits(referrer, namespace, name)
}

type generator struct{ *rand.Rand }

func eachSeed(t *testing.T, count int, check func(*testing.T, generator)) {
	t.Helper()
	seeds.Each(t, count, func(t *testing.T, seed uint64) { check(t, seeded(seed)) })
}

func seeded(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 1))} }

func pick[T any](g generator, pool ...T) T { return pool[g.IntN(len(pool))] }

func (g generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g generator) world() world {
	var w world
	for _, name := range pluginNames {
		if g.chance(50) {
			w = append(w, g.plugin("", name))
		}
	}
	for _, namespace := range namespaces {
		w = append(w, g.tenant(namespace)...)
		for i := range g.IntN(8) {
			w = append(w, g.grant(namespace, fmt.Sprint("grant", i), "Service", "Ingress", "KongConsumer"))
		}
	}
	for i := range w {
		w[i].created = 1 + g.IntN(9)
	}
	// These worlds are about plugins. A protected route that lost its host would close its namespace's wider routes.
	for _, holder := range namespaces {
		for _, guest := range namespaces {
			w = append(w, object{kind: "ReferenceGrant", namespace: holder, name: "hosts-" + guest, created: 1, body: fmt.Sprintf(
				"spec: {from: [{group: networking.k8s.io, kind: Ingress, namespace: %s}], to: [{group: networking.k8s.io, kind: Ingress}]}", guest)})
		}
	}
	return w
}

func (g generator) tenant(namespace string) world {
	var w world
	for _, name := range pluginNames {
		if g.chance(80) {
			w = append(w, g.plugin(namespace, name))
		}
	}
	for _, name := range []string{"x", "y"} {
		w = append(w, service(namespace, name, g.list()), g.ingress(namespace, name, pick(g, "x", "y"), g.list()))
		w = append(w, g.consumer(namespace, name, g.list())...)
	}
	return w
}

func (g generator) list() []string {
	return lo.Times(g.IntN(3), func(int) string {
		return pick(g, "", "", "", "a:", "b:", "c:") + pick(g, pluginNames...)
	})
}

func (g generator) plugin(namespace, name string) object {
	plugin := object{
		kind: lo.Ternary(namespace == "", "KongClusterPlugin", "KongPlugin"), namespace: namespace, name: name,
		pluginType: pick(g, pluginTypes...), invalid: g.chance(8),
		annotations: map[string]string{"kongrant.io/combine": pick(g, "auto", "auto", "auto", "never", "always")},
	}
	plugin.body = fmt.Sprintf("plugin: %s\ninstance_name: %q\nconfig: %s", plugin.pluginType, pick(g, "", "named"),
		lo.Ternary(plugin.invalid, "[]", pluginConfigs[plugin.pluginType]))
	return plugin
}

func service(namespace, name string, plugins []string) object {
	return object{kind: "Service", namespace: namespace, name: name, plugins: plugins, body: "spec: {ports: [{port: 80}]}"}
}

func ingressBody(host, path, pathType, backend string) string {
	return fmt.Sprintf("spec: {rules: [{host: %s, http: {paths: [{path: %s, pathType: %s, backend: {service: {name: %s, port: {number: 80}}}}]}}]}",
		quoted(host), quoted(path), pathType, quoted(backend))
}

func (g generator) ingress(namespace, name, backend string, plugins []string) object {
	return object{
		kind: "Ingress", namespace: namespace, name: name, plugins: plugins, backend: backend,
		annotations: map[string]string{"konghq.com/host-aliases": pick(g, "", "", "shared.test")},
		body:        ingressBody(pick(g, namespace+".test", namespace+".test", "shared.test", ""), pick(g, "/", "/x", "/y"), "Prefix", backend),
	}
}

func (g generator) consumer(namespace, name string, plugins []string) world {
	own := namespace + name
	return world{
		{
			kind: "KongConsumer", namespace: namespace, name: name, plugins: plugins,
			body: fmt.Sprintf("username: %q\ncustom_id: %s\ncredentials: [%q]", pick(g, own, own, "common", ""), pick(g, own, own, own, "common"), name),
		},
		{
			kind: "Secret", namespace: namespace, name: name, labels: map[string]string{"konghq.com/credential": "key-auth"},
			body: fmt.Sprintf("stringData: {key: %s}", pick(g, own, "common")),
		},
	}
}

func (g generator) grant(namespace, name string, fromKinds ...string) object {
	grant := object{
		kind: pick(g, "ReferenceGrant", "KongReferenceGrant"), namespace: namespace, name: name,
		fromKind: pick(g, fromKinds...), fromNamespace: pick(g, namespaces...),
		toName: pick(g, "", "", "p", "q"), onlyType: pick(g, "", "", "", "rate-limiting"),
	}
	if grant.onlyType != "" {
		grant.annotations = map[string]string{"kongrant.io/plugin-types": grant.onlyType}
	}
	grant.body = fmt.Sprintf("spec: {from: [{group: %q, kind: %s, namespace: %s}], to: [{group: configuration.konghq.com, kind: KongPlugin%s}]}",
		lo.CoalesceOrEmpty(groups[grant.fromKind], "core"), grant.fromKind, grant.fromNamespace, lo.Ternary(grant.toName == "", "", ", name: "+grant.toName))
	return grant
}
