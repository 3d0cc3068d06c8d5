package soak

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/test/testenv"
)

const (
	// tenants make random changes and mistakes. With the bystanders they are a hundred.
	tenants         = 40
	routesPerTenant = 4
)

// tenant writes one namespace's manifests. Every route that it ever has declares key-auth: on the
// Service or on the Ingress, from the platform or of its own.
type tenant struct {
	number      int
	backendPort string
}

func (n tenant) namespace() string { return fmt.Sprint("team-", n.number) }

func (n tenant) manifest(format string, args ...any) string {
	return strings.NewReplacer("$NS", n.namespace(), "$PORT", n.backendPort).Replace(fmt.Sprintf(format, args...))
}

func (n tenant) auth() string { return lo.Ternary(n.number%4 < 3, "platform:auth", "auth") }

func (n tenant) authOnService() bool { return n.number%2 == 0 }

func (n tenant) service() string {
	return n.manifest(`{apiVersion: v1, kind: Service, metadata: {name: api, namespace: $NS, annotations: {konghq.com/plugins: "limit,%s"}},
  spec: {type: ExternalName, externalName: %s}}`, lo.Ternary(n.authOnService(), n.auth(), ""), testenv.BackendHost)
}

func (n tenant) route(index int, stripPath string) string {
	return n.manifest(`{apiVersion: networking.k8s.io/v1, kind: Ingress,
  metadata: {name: r%[1]d, namespace: $NS, annotations: {konghq.com/plugins: %[2]q, konghq.com/strip-path: %[3]q}},
  spec: {ingressClassName: kong, rules: [{host: $NS.test, http: {paths: [
    {path: /r%[1]d, pathType: Prefix, backend: {service: {name: api, port: {number: $PORT}}}}]}}]}}`,
		index, lo.Ternary(n.authOnService(), "", n.auth()), stripPath)
}

func (n tenant) grant() string {
	return n.manifest(`{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: $NS, namespace: platform}, spec: {
  from: [{group: "", kind: Service, namespace: $NS}, {group: networking.k8s.io, kind: Ingress, namespace: $NS}],
  to: [{group: configuration.konghq.com, kind: KongPlugin}]}}`)
}

func plugin(namespace, name, pluginType, config string) string {
	return fmt.Sprintf(`{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: %s, namespace: %s}, plugin: %s, config: %s}`,
		name, namespace, pluginType, config)
}

func auth(namespace, config string) string { return plugin(namespace, "auth", "key-auth", config) }

func (n tenant) limit(perMinute int) string {
	return plugin(n.namespace(), "limit", "rate-limiting", fmt.Sprintf("{minute: %d, policy: local}", perMinute))
}

func (n tenant) consumer(username string) string {
	return n.manifest(`{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: %s, credentials: [key],
  metadata: {name: user, namespace: $NS, annotations: {kubernetes.io/ingress.class: kong}}}`, username)
}

// key is a version of the tenant's credential. Requests carry version 0.
func (n tenant) key(version int) string {
	return n.manifest(`{apiVersion: v1, kind: Secret, stringData: {key: $NS-%d},
  metadata: {name: key, namespace: $NS, labels: {konghq.com/credential: key-auth}}}`, version)
}

const soundAuth = "{key_names: [apikey]}"

// forgetHistory undoes the mistakes whose outcome depends on what ran before, which a fresh
// translation cannot know. The others stay.
func (n tenant) forgetHistory() string {
	return strings.Join([]string{auth("platform", soundAuth), n.limit(1e6), n.consumer(n.namespace())}, "\n---\n")
}

func (n tenant) everything() string {
	return strings.Join([]string{n.forgetHistory(), auth(n.namespace(), soundAuth), n.grant(), n.service(), n.route(0, "false"), n.key(0)}, "\n---\n")
}

// change makes one random change, valid or broken.
func (n tenant) change(t *testing.T, cluster *testenv.Cluster, random *rand.Rand) {
	t.Helper()
	route, broken := random.IntN(routesPerTenant), random.IntN(4) == 0
	removable := []string{n.grant(), n.route(route, "false"), n.route(route, "true"), n.key(0), n.service(), auth(n.namespace(), soundAuth)}
	spoilable := [][2]string{
		{n.limit(1e6 + random.IntN(1000)), n.limit(-1)},
		{n.route(route, "false"), n.route(route, "perhaps")},
		{n.consumer(n.namespace()), n.consumer("everyone")},
		{auth("platform", soundAuth), auth("platform", "{key_names: [not a header]}")},
	}
	switch choice := random.IntN(len(removable) + len(spoilable)); {
	case choice >= len(removable):
		cluster.Apply(t, spoilable[choice-len(removable)][lo.Ternary(broken, 1, 0)])
	case broken:
		cluster.Delete(t, removable[choice])
	default:
		cluster.Apply(t, removable[choice])
	}
}
