package integration

import (
	"fmt"
	"strings"
)

// shop is a Service behind the platform's key-auth plugin, with one route.
var shop = strings.Join([]string{
	plugin("$platform", "auth", "key-auth", "{}"), shopGrant, service("orders", "$platform:auth"), ingress("orders", "orders"),
}, "\n---\n")

var (
	shopGrant     = grant("$shop", `""`, "Service")
	partnersGrant = grant("$partners", "configuration.konghq.com", "KongConsumer")
)

func grant(namespace, group, kind string) string {
	return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: %[1]s, namespace: $platform}
spec:
  from: [{group: %s, kind: %s, namespace: %[1]s}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]`, namespace, group, kind)
}

func plugin(namespace, name, pluginType, config string) string {
	return fmt.Sprintf(`
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: %s, namespace: %s}
plugin: %s
config: %s`, name, namespace, pluginType, config)
}

func globalPlugin(pluginType, config string) string {
	return fmt.Sprintf(`
apiVersion: configuration.konghq.com/v1
kind: KongClusterPlugin
metadata: {name: $class, labels: {global: "true"}, annotations: {kubernetes.io/ingress.class: $class}}
plugin: %s
config: %s`, pluginType, config)
}

func service(name, plugins string) string { return serviceOnPort(name, plugins, 80) }

func serviceOnPort(name, plugins string, port int) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: %s, namespace: $shop, annotations: {konghq.com/plugins: %q}}
spec: {type: ExternalName, externalName: backend.test, ports: [{name: http, port: %d}]}`, name, plugins, port)
}

// ingress routes the path /name to a Service.
func ingress(name, service string) string {
	return fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %[1]s, namespace: $shop}
spec:
  ingressClassName: $class
  rules: [{http: {paths: [{path: /%[1]s, pathType: Prefix, backend: {service: {name: %s, port: {name: http}}}}]}}]`, name, service)
}

// consumer has the credential of its own name.
func consumer(name, plugins string) string {
	return fmt.Sprintf(`
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: %[1]s, namespace: $partners, annotations: {kubernetes.io/ingress.class: $class, konghq.com/plugins: %q}}
username: %[1]s
credentials: [%[1]s]`, name, plugins)
}

func credential(name, key string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: %s, namespace: $partners, labels: {konghq.com/credential: key-auth}}
stringData: {key: %s}`, name, key)
}
