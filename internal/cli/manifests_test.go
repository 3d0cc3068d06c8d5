package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// tenants is the input that the tests of explain, diff and grant vary.
const tenants = "testdata/tenants"

// manifest writes one object, named as namespace/name, that lists some plugins.
func manifest(apiVersion, kind, name, plugins, body string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s, annotations: {kubernetes.io/ingress.class: kong, "+
		"konghq.com/plugins: %q}}, %s}\n", apiVersion, kind, namespace, name, plugins, body)
}

func plugin(name, body string) string {
	return strings.Replace(manifest("configuration.konghq.com/v1", "KongPlugin", name, "", "plugin: "+body), `, konghq.com/plugins: ""`, "", 1)
}

func consumer(name, plugins string) string {
	return manifest("configuration.konghq.com/v1", "KongConsumer", name, plugins, "username: "+filepath.Base(name))
}

func service(name, plugins string) string {
	return manifest("v1", "Service", name, plugins, "spec: {ports: [{port: 80}]}")
}

func secret(name, value string) string {
	return manifest("v1", "Secret", name, "", fmt.Sprintf("stringData: {value: %q}", value))
}

// ingress routes a host and path, such as shop.test/orders, to the Service api.
func ingress(name, plugins, match string) string {
	host, path, _ := strings.Cut(match, "/")
	return manifest("networking.k8s.io/v1", "Ingress", name, plugins, fmt.Sprintf(
		"spec: {rules: [{host: %q, http: {paths: [{path: %q, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}}]}", host, "/"+path))
}

func httpRoute(name string, rules ...string) string {
	return manifest("gateway.networking.k8s.io/v1", "HTTPRoute", name, "",
		"spec: {parentRefs: [{name: edge}], hostnames: [web.test], rules: ["+strings.Join(rules, ", ")+"]}")
}

// rule sends a path to the Service shop/api, through a plugin unless that is "".
func rule(path, plugin string) string {
	filters := ""
	if plugin != "" {
		filters = "{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: " + plugin + "}}"
	}
	return "{matches: [{path: {value: " + path + "}}], filters: [" + filters + "], backendRefs: [{namespace: shop, name: api, port: 80}]}"
}

func inFile(t *testing.T, manifests string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "objects.yaml")
	require.NoError(t, os.WriteFile(path, []byte(manifests), 0o600))
	return path
}

// requireInOrder looks for each part after the one before it, with all white space made alike.
func requireInOrder(t *testing.T, output string, parts ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(output), " ")
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		require.True(t, found, "no %q in its place in:\n%s", part, output)
	}
}
