package explain

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/test/testenv"
)

var (
	namespaces = []string{"shop", "blog", "partners"}
	consumers  = []string{"alice", "bob", "guest"}
	// Each of these leaves a mark that tells which instance ran. correlation-id runs before authentication.
	markingTypes = []string{"correlation-id", "rate-limiting", "request-transformer", "response-transformer"}
)

const pluginsPerNamespace = 7

// generator writes the manifests of one random cluster.
type generator struct {
	*rand.Rand
	strings.Builder
	backendPort string
	// marks holds the number that each plugin leaves on a request, by namespace/name.
	marks map[string]string
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// sometimes returns text once in n times.
func (g *generator) sometimes(n int, text string) string { return lo.Ternary(g.IntN(n) == 0, text, "") }

func (g *generator) object(apiVersion, kind, namespace, name, metadata, body string) {
	fmt.Fprintf(g, "---\n{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s, %s}, %s}\n", apiVersion, kind, namespace, name, metadata, body)
}

const kongV1 = "configuration.konghq.com/v1"

func (g *generator) cluster(seed uint64) {
	for i, namespace := range namespaces {
		for n := range pluginsPerNamespace {
			g.plugin("KongPlugin", namespace, fmt.Sprint("p", n), "", pick(g.Rand, markingTypes...))
		}
		for _, auth := range []string{"key-auth", "basic-auth"} {
			g.object(kongV1, "KongPlugin", namespace, auth, "", "plugin: "+auth+g.sometimes(3, ", config: {anonymous: guest}"))
		}
		g.grants(namespace)
		g.consumer(namespace, consumers[i])
		for n := range 2 {
			g.service(namespace, fmt.Sprint("s", n), g.plugins(true))
		}
		for n := range 3 {
			g.ingress(namespace, fmt.Sprint("i", n))
		}
		for n := range g.IntN(3) {
			g.httpRoute(namespace, fmt.Sprint("h", n))
		}
		for n := range 3 {
			g.binding(namespace, fmt.Sprint("b", n), consumers[i])
		}
	}
	for _, pluginType := range markingTypes {
		if g.IntN(3) == 0 {
			g.plugin("KongClusterPlugin", "", "global-"+pluginType, `labels: {global: "true"},`, pluginType)
		}
	}
	if seed%3 == 0 {
		// It could answer, so blocked routes answer before every plugin. No request is one that it would cache.
		g.object(kongV1, "KongClusterPlugin", "", "cache", `labels: {global: "true"}, annotations: {kubernetes.io/ingress.class: kong}`,
			"plugin: proxy-cache, config: {strategy: memory, request_method: [PATCH]}")
	}
	// Once this route has its plugin, the configuration is live.
	g.object(kongV1, "KongPlugin", "ready", "ready", "", "plugin: request-termination, config: {status_code: 202}")
	g.service("ready", "ready", `konghq.com/plugins: ready`)
	g.object("networking.k8s.io/v1", "Ingress", "ready", "ready", "annotations: {konghq.com/methods: PUT}", fmt.Sprintf(
		`spec: {ingressClassName: kong, rules: [{host: ready-%d.invalid, http: {paths: [%s]}}]}`, seed, g.ingressPath("/ready", "Exact", "ready")))
}

func (g *generator) plugin(kind, namespace, name, labels, pluginType string) {
	mark := fmt.Sprint(100_000 + len(g.marks))
	g.marks[namespace+"/"+name] = mark
	config := map[string]string{
		"correlation-id":       "{header_name: X-Id-MARK, echo_downstream: true}",
		"rate-limiting":        "{minute: MARK, policy: local}",
		"request-transformer":  `{add: {headers: ["X-Request-Mark:MARK"]}}`,
		"response-transformer": `{add: {headers: ["X-Response-Mark:MARK"]}}`,
	}[pluginType]
	protocols := g.sometimes(8, ", protocols: "+lo.Ternary(pluginType == "request-transformer", "[tcp]", "[grpcs]"))
	g.object(kongV1, kind, namespace, name,
		labels+"annotations: {kubernetes.io/ingress.class: kong, kongrant.io/combine: "+pick(g.Rand, "auto", "auto", "never", "always")+"}",
		"plugin: "+pluginType+", config: "+strings.ReplaceAll(config, "MARK", mark)+g.sometimes(10, ", disabled: true")+protocols)
}

// plugins returns an annotation that names plugins of any namespace.
func (g *generator) plugins(traffic bool) string {
	names := lo.Times(g.IntN(lo.Ternary(traffic, 4, 7)), func(int) string {
		return g.sometimes(lo.Ternary(traffic, 4, 2), pick(g.Rand, namespaces...)+":") + fmt.Sprint("p", g.IntN(pluginsPerNamespace))
	})
	if traffic {
		names = append(names, g.sometimes(2, "key-auth"), g.sometimes(6, "basic-auth"))
	}
	return fmt.Sprintf("konghq.com/plugins: %q", strings.Join(names, ","))
}

func (g *generator) grants(namespace string) {
	for i, from := range []string{
		`group: "", kind: Service`, "group: networking.k8s.io, kind: Ingress", "group: gateway.networking.k8s.io, kind: HTTPRoute",
		"group: configuration.konghq.com, kind: KongConsumer",
	} {
		for _, other := range namespaces {
			if g.IntN(5) > 0 {
				g.object("gateway.networking.k8s.io/v1beta1", "ReferenceGrant", namespace, fmt.Sprint(other, i), "",
					"spec: {from: [{"+from+", namespace: "+other+"}], to: [{group: configuration.konghq.com, kind: KongPlugin}]}")
			}
		}
	}
}

func (g *generator) consumer(namespace, name string) {
	g.object("v1", "Secret", namespace, "key", "labels: {konghq.com/credential: key-auth}", "stringData: {key: "+name+"}")
	g.object("v1", "Secret", namespace, "login", "labels: {konghq.com/credential: basic-auth}", "stringData: {username: "+name+", password: x}")
	g.object(kongV1, "KongConsumer", namespace, name, "annotations: {kubernetes.io/ingress.class: kong, "+g.plugins(false)+"}",
		"username: "+name+", credentials: [key, login]")
}

func (g *generator) service(namespace, name, annotations string) {
	g.object("v1", "Service", namespace, name, "annotations: {"+annotations+"}",
		"spec: {type: ExternalName, externalName: "+testenv.BackendHost+", ports: [{name: web, port: "+g.backendPort+"}]}")
}

func (g *generator) ingress(namespace, name string) {
	paths := lo.Times(1+g.IntN(2), func(int) string {
		service := lo.Ternary(name == "i0", "s0", pick(g.Rand, "s0", "s1")) // Bindings need the first one's.
		if g.IntN(4) == 0 {
			return g.ingressPath(pick(g.Rand, `/~/a/\d+`, "/~/[ab]+$", "/~/ab?/"), "ImplementationSpecific", service)
		}
		return g.ingressPath(pick(g.Rand, "/", "/a", "/a/b", "/ab", "/b/"), pick(g.Rand, "Prefix", "Exact", "ImplementationSpecific"), service)
	})
	annotations := g.plugins(true) + g.sometimes(3, `, konghq.com/methods: "POST"`) + g.sometimes(3, ", konghq.com/headers.x-env: test") +
		g.sometimes(5, `, konghq.com/regex-priority: "3"`) + g.sometimes(6, ", konghq.com/host-aliases: a.x.test")
	g.object("networking.k8s.io/v1", "Ingress", namespace, name, "annotations: {"+annotations+"}", fmt.Sprintf(
		"spec: {ingressClassName: kong, rules: [{host: %q, http: {paths: [%s]}}]}",
		pick(g.Rand, "", "a.test", "a.test", "b.test", "*.test", "*.x.test"), strings.Join(paths, ", ")))
}

func (g *generator) ingressPath(path, pathType, service string) string {
	return fmt.Sprintf("{path: %q, pathType: %s, backend: {service: {name: %s, port: {name: web}}}}", path, pathType, service)
}

func (g *generator) httpRoute(namespace, name string) {
	rules := lo.Times(1+g.IntN(2), func(int) string {
		criterion := g.sometimes(3, pick(g.Rand, ", method: POST", ", headers: [{name: X-Env, value: test}]", `, queryParams: [{name: q, value: "1"}]`))
		filter := fmt.Sprintf("{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: p%d}}", g.IntN(pluginsPerNamespace))
		return fmt.Sprintf("{matches: [{path: {type: %s, value: %s}%s}], filters: [%s], backendRefs: [{name: %s, port: %s}]}",
			pick(g.Rand, "PathPrefix", "Exact"), pick(g.Rand, "/", "/a", "/a/b", "/b"), criterion, g.sometimes(2, filter), pick(g.Rand, "s0", "s1"), g.backendPort)
	})
	g.object("gateway.networking.k8s.io/v1", "HTTPRoute", namespace, name, "annotations: {"+g.plugins(true)+"}", fmt.Sprintf(
		"spec: {parentRefs: [{name: edge}], hostnames: [%q], rules: [%s]}", pick(g.Rand, "b.test", "c.test", "c.test", "*.x.test"), strings.Join(rules, ", ")))
}

// binding names a route and a service together, which no annotation can.
func (g *generator) binding(namespace, name, consumer string) {
	g.object("configuration.konghq.com/v1alpha1", "KongPluginBinding", namespace, name, "annotations: {kubernetes.io/ingress.class: kong}", fmt.Sprintf(
		"spec: {controlPlaneRef: {type: kic}, pluginRef: {name: p%d}, targets: {routeRef: {group: networking.k8s.io, kind: Ingress, name: i0}, "+
			`serviceRef: {group: "", kind: Service, name: s0}%s}}`, g.IntN(pluginsPerNamespace), g.sometimes(2, ", consumerRef: {name: "+consumer+"}")))
}
