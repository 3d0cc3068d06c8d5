// Package boundary checks, by requests, that a namespace is a boundary for traffic.
package boundary

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/testenv"
)

// backendPort stands for the port of the echo server.
const backendPort = "18080"

// metadata takes NAMESPACE/NAME, or NAME for a cluster-scoped object. A later year makes a newer object.
func metadata(name, annotations string) string {
	namespace, name, found := strings.Cut(name, "/")
	if !found {
		namespace, name = "", namespace
	}
	year := 2026
	if namespace == "lab" {
		year++
	}
	return fmt.Sprintf(`metadata: {name: %s, namespace: %q, creationTimestamp: "%d-01-01T00:00:00Z", annotations: {kubernetes.io/ingress.class: kong, %s}`,
		name, namespace, year, annotations)
}

func naming(plugins string) string { return fmt.Sprintf("konghq.com/plugins: %q", plugins) }

func plugin(name, pluginType, config string) string {
	kind := "KongClusterPlugin"
	if strings.Contains(name, "/") {
		kind = "KongPlugin"
	}
	return fmt.Sprintf("---\n{apiVersion: configuration.konghq.com/v1, kind: %s, %s}, plugin: %s, config: {%s}}\n", kind, metadata(name, ""), pluginType,
		config)
}

func global(name, pluginType, config, annotations string) string {
	return fmt.Sprintf("---\n{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, %s, labels: {global: 'true'}}, plugin: %s, config: {%s}}\n",
		metadata(name, annotations), pluginType, config)
}

func service(name, plugins string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, %s}, spec: {type: ExternalName, externalName: %s, ports: [{port: %s}]}}\n",
		metadata(name, naming(plugins)), testenv.BackendHost, backendPort)
}

// ingress serves NAMESPACE.test/NAME.
func ingress(name, backend, plugins string) string {
	namespace, path, _ := strings.Cut(name, "/")
	return fmt.Sprintf(`---
{apiVersion: networking.k8s.io/v1, kind: Ingress, %s}, spec: {rules: [{host: %s.test, http: {paths: [
  {path: /%s, pathType: Prefix, backend: {service: {name: %s, port: {number: %s}}}}]}}]}}
`, metadata(name, naming(plugins)), namespace, path, backend, backendPort)
}

// app is a Service with an Ingress of the same name.
func app(name, onService, onRoute string) string {
	_, own, _ := strings.Cut(name, "/")
	return service(name, onService) + ingress(name, own, onRoute)
}

// httpRoute serves NAMESPACE.test/NAME from a Service of any namespace.
func httpRoute(name, backend, plugins string) string {
	namespace, path, _ := strings.Cut(name, "/")
	backendNamespace, backend, _ := strings.Cut(backend, "/")
	return fmt.Sprintf(`---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, %s}, spec: {parentRefs: [{name: kong}], hostnames: [%s.test],
  rules: [{matches: [{path: {value: /%s}}], backendRefs: [{namespace: %s, name: %s, port: %s}]}]}}
`, metadata(name, naming(plugins)), namespace, path, backendNamespace, backend, backendPort)
}

// consumer has its name as its username, its key, and the username of its basic-auth credential.
func consumer(name, plugins string, groups ...string) string {
	_, own, _ := strings.Cut(name, "/")
	secrets, text := []string{own + "-key", own + "-basic"}, credential(name+"-key", "key-auth", "key: "+own)
	text += credential(name+"-basic", "basic-auth", "username: "+own+", password: secret")
	for i, group := range groups {
		secrets = append(secrets, fmt.Sprint(own, "-", i))
		text += credential(fmt.Sprint(name, "-", i), "acl", fmt.Sprintf("group: %q", group))
	}
	return text + consumerWith(name, plugins, secrets...)
}

func consumerWith(name, plugins string, secrets ...string) string {
	_, own, _ := strings.Cut(name, "/")
	return fmt.Sprintf("---\n{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, %s}, username: %s, credentials: [%s]}\n",
		metadata(name, naming(plugins)), own, strings.Join(secrets, ", "))
}

func credential(name, credentialType, data string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, %s, labels: {konghq.com/credential: %s}}, stringData: {%s}}\n", metadata(name, ""),
		credentialType, data)
}

var groupsOfKinds = map[string]string{
	"Service": "", "Ingress": "networking.k8s.io", "HTTPRoute": "gateway.networking.k8s.io",
	"KongConsumer": "configuration.konghq.com", "KongPlugin": "configuration.konghq.com",
}

// grant takes KIND/NAMESPACE, and KIND/NAMESPACE or KIND/NAMESPACE/NAME.
func grant(from, to string) string {
	source, target := strings.Split(from, "/"), strings.Split(to, "/")
	if len(target) > 2 {
		target[2] = ", name: " + target[2]
	}
	target = append(target, "")
	name := strings.ToLower(strings.ReplaceAll(from+"-"+to, "/", "-"))
	return fmt.Sprintf(`---
{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: %s, namespace: %s},
  spec: {from: [{group: %q, kind: %s, namespace: %s}], to: [{group: %q, kind: %s%s}]}}
`, name, target[1], groupsOfKinds[source[0]], source[0], source[1], groupsOfKinds[target[0]], target[0], target[2])
}

const (
	denyAll  = "deny: [0.0.0.0/0]"
	allowAll = "allow: [0.0.0.0/0]"
	forge    = "add: {headers: ['Forged:yes']}"
	// forgeName tells the backend that the caller is someone else.
	forgeName = "replace: {headers: ['x-consumer-username:forged']}"
)

// limit has a window that no test outlasts.
func limit(requests int) string { return fmt.Sprintf("year: %d, policy: local", requests) }

// policy trusts the namespace of the route by which a test knows that Kong has loaded it, and "trusted".
func policy(text string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: policy, namespace: kong}, data: {policy.yaml: %q}}\n",
		"{trusted: [marker, trusted], "+text+"}")
}

// older makes objects of lab older than everyone else's.
func older(manifests string) string { return strings.ReplaceAll(manifests, `"2027-`, `"2025-`) }

func translate(t testing.TB, manifests string) *translator.Result {
	t.Helper()
	return translateWith(t, manifests, translator.Options{})
}

func translateWith(t testing.TB, manifests string, options translator.Options) *translator.Result {
	t.Helper()
	set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(manifests), "default")
	require.NoError(t, err)
	if options.Offline = true; strings.Contains(manifests, "policy.yaml") {
		options.Policy = types.NamespacedName{Namespace: "kong", Name: "policy"}
	}
	return translator.Translate(store.New(set.Entries...), options)
}
