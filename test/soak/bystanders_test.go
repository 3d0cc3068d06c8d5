package soak

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const bystanders = 60

const sharedGateway = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong},
  spec: {controllerName: konghq.com/kic-gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: kong, namespace: platform},
  spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}}`

// rule is one of a bystander's routing rules. Its backend is the Service of the same name.
type rule struct {
	name, path string
	protected  bool
}

// bystanderRules overlap, so a request that misses its own rule is served by a wrong one.
var bystanderRules = []rule{{"public", "/shop", false}, {"orders", "/shop/orders", true}, {"admin", "/admin", true}}

// bystander makes no mistake, and no change that bears on the requests that it is sent. Each of those must succeed.
type bystander struct {
	tenant
	backends backends
}

func (b bystander) everything() string {
	manifests := []string{auth(b.namespace(), soundAuth), b.grant(), b.consumer(b.namespace()), b.key(0)}
	for _, r := range bystanderRules {
		plugins := ""
		if r.name == "admin" {
			plugins = "platform:auth"
		}
		manifests = append(manifests, b.clusterService(r.name, plugins), b.endpoints(r.name, 0))
	}
	return strings.Join(append(manifests, b.httpRoute(bystanderRules)), "\n---\n")
}

func (b bystander) clusterService(name, plugins string) string {
	return b.manifest(`{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: $NS, annotations: {konghq.com/plugins: %q}},
  spec: {clusterIP: None, ports: [{name: http, port: 80}]}}`, name, plugins)
}

// endpoints puts a Service on one of its backend's pods.
func (b bystander) endpoints(service string, pod int) string {
	return b.manifest(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4,
  metadata: {name: %[1]s, namespace: $NS, labels: {kubernetes.io/service-name: %[1]s}},
  ports: [{name: http, port: %[2]s}], endpoints: [{addresses: [%[3]s]}]}`, service, b.backends.pods[service][pod], podAddress)
}

func (b bystander) httpRoute(rules []rule) string {
	var written []string
	for _, r := range rules {
		filters := ""
		if r.name == "orders" {
			filters = "{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: auth}}"
		}
		written = append(written, fmt.Sprintf("{matches: [{path: {value: %s}}], filters: [%s], backendRefs: [{name: %s, port: 80}]}", r.path, filters, r.name))
	}
	return b.manifest(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shop, namespace: $NS},
  spec: {parentRefs: [{name: kong, namespace: platform}], hostnames: [$NS.test], rules: [%s]}}`, strings.Join(written, ", "))
}

// reordered returns the bystander's HTTPRoute with its rules shuffled, half of the time under a further one.
func (b bystander) reordered(random *rand.Rand) string {
	var rules []rule
	if random.IntN(2) == 0 {
		rules = append(rules, rule{name: "public", path: "/new"})
	}
	for _, place := range random.Perm(len(bystanderRules)) {
		rules = append(rules, bystanderRules[place])
	}
	return b.httpRoute(rules)
}
