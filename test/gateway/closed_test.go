package gateway

import (
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
)

func plugin(name, pluginType, config string) string {
	return document("configuration.konghq.com/v1", "KongPlugin", name, "plugin: "+pluginType+", config: "+config)
}

func globalPlugin(pluginType, config string) string {
	return document("configuration.konghq.com/v1", "KongClusterPlugin",
		pluginType+", labels: {global: 'true'}, annotations: {kubernetes.io/ingress.class: kong}", "plugin: "+pluginType+", config: "+config)
}

// consumer has its own name for a key.
func consumer(name, plugins string) string {
	return document("v1", "Secret", name+", labels: {konghq.com/credential: key-auth}", "stringData: {key: "+name+"}") +
		document("configuration.konghq.com/v1", "KongConsumer", name+", annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: '"+plugins+"'}",
			"username: "+name+", credentials: ["+name+"]")
}

func naming(plugins string) string { return ", annotations: {konghq.com/plugins: '" + plugins + "'}" }

func extensionRef(name string) string {
	return "{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: " + name + "}}"
}

var answering = plugin("away", "redirect", "{location: 'https://private.test/', status_code: 302}") +
	plugin("hello", "request-termination", "{status_code: 200}") +
	plugin("function", "pre-function", "{access: ['kong.response.exit(200)']}") +
	plugin("auth", "key-auth", "{}")

func (r *rig) testBlockedRoutesAnswerNothing(t *testing.T) {
	const redirect = "{type: RequestRedirect, requestRedirect: {%s}}"
	want := map[string]string{"GET http://open.test/": "302"}
	manifests := answering + plainGateway + ingress("open"+naming("away"), "open.test", "/", "one") +
		route("HTTPRoute", "filters"+naming("denied:auth"), "filters.test",
			filtered("/plugin", fmt.Sprintf(redirect, "hostname: private.test, scheme: https"), "backendRefs: []"),
			filtered("/script", fmt.Sprintf(redirect, "port: 81"), "backendRefs: []")) +
		route("HTTPRoute", "abroad"+naming("hello"), "abroad.test", "{backendRefs: [{namespace: denied, name: app, port: 80}]}")
	for _, url := range []string{"filters.test/plugin", "filters.test/script", "abroad.test/"} {
		want["GET http://"+url] = "500"
	}
	for _, name := range []string{"away", "hello", "function"} {
		manifests += ingress(name+naming("denied:auth,"+name), name+".test", "/", "one")
		want["GET http://"+name+".test/"] = "500"
	}
	r.apply(t, manifests)
	r.expect(t, want)

	// Callers' plugins outrank the route's own.
	r.apply(t, answering, consumer("moved", "away"), consumer("greeted", "hello"),
		ingress("blocked"+naming("auth,denied:acl"), "blocked.test", "/", "one"), ingress("open"+naming("auth"), "open.test", "/", "one"))
	r.expect(t, map[string]string{
		"GET http://blocked.test/ apikey:moved": "500", "GET http://blocked.test/ apikey:greeted": "500",
		"GET http://open.test/ apikey:moved": "302", "GET http://open.test/ apikey:greeted": "200", "GET http://open.test/": "401",
	})

	r.apply(t, globalPlugin("pre-function", `{access: ['if kong.request.get_path() == "/global" then kong.response.exit(200) end']}`),
		ingress("blocked"+naming("denied:auth"), "blocked.test", "/", "one"), ingress("open", "open.test", "/", "one"))
	r.expect(t, map[string]string{"GET http://blocked.test/global": "500", "GET http://open.test/global": "200"})
}

// While Kong reloads, a worker can have the new plugins and the old router. This gives it both for good.
func (r *rig) testBlockedRoutesAreClosedToAnOldRouter(t *testing.T) {
	moved := strings.Replace(service("moved", "80"), "name: moved}", "name: moved"+naming("away")+"}", 1)
	keyed := strings.Replace(service("keyed", serve(t, "keyed", nil)), "name: keyed}", "name: keyed"+naming("auth")+"}", 1)
	r.applyWith(t, withTheOldRouter, answering, moved, keyed, plugin("lifted", "request-termination", "{trigger: x-never}"), consumer("lifter", "lifted"),
		gatewayWith("{name: tcp, protocol: TCP, port: "+portOf(r.tcp)+"}", "{name: end, protocol: TLS, port: "+portOf(r.tls)+"}"),
		ingress("moved"+naming("denied:auth"), "moved.test", "/", "moved"), ingress("keyed"+naming("denied:acl"), "keyed.test", "/", "keyed"),
		object("TCPRoute", "blocked"+naming("denied:allowlist"), "parentRefs: [{name: kong, sectionName: tcp}], rules: [{"+toOne+"}]"),
		object("TLSRoute", "open", "parentRefs: [{name: kong, sectionName: end}], hostnames: [reload.test], rules: [{"+toTwo+"}]"))
	r.expect(t, map[string]string{"GET http://moved.test/": "500", "GET http://keyed.test/ apikey:lifter": "500"})
	r.awaitStream(t, "reload.test", "two")
	assert.Empty(t, backendOver(net.Dial("tcp", r.tcp)))
}

// withTheOldRouter gives each blocked route its service back.
func withTheOldRouter(result *translator.Result) {
	for _, route := range result.State.Routes {
		route.Blocked = nil
	}
}

func (r *rig) overTLS(name string) string {
	return backendOver(tls.Dial("tcp", r.tls, &tls.Config{ServerName: name, InsecureSkipVerify: true}))
}

// awaitStream is needed because streams get their configuration a little after HTTP does.
func (r *rig) awaitStream(t *testing.T, name, backend string) {
	t.Helper()
	require.Eventually(t, func() bool { return r.overTLS(name) == backend }, time.Minute, 20*time.Millisecond)
}

func (r *rig) testLostRulesFallToNoOpenOne(t *testing.T) {
	const query = "{matches: [{path: {value: /api}, queryParams: [{name: the-action, value: delete}]}], filters: [%s], " + toOne + "}"
	open := "{matches: [{path: {value: /api}}, {path: {value: /docs}}, {path: {value: /}}], " + toOne + "}"
	r.apply(t, plainGateway, answering,
		route("HTTPRoute", "protected", "protected.test", fmt.Sprintf(query, extensionRef("auth")), open,
			"{matches: [{path: {value: /api}, method: PUT}, {path: {value: /api/public}}], "+toTwo+"}"),
		route("HTTPRoute", "alike"+naming("auth"), "alike.test", fmt.Sprintf(query, ""), open), consumer("alice", ""),
		route("HTTPRoute", "plain", "plain.test", fmt.Sprintf(query, ""), open))
	r.expect(t, map[string]string{
		"GET http://protected.test/api?the-action=delete": "500",
		// Only the match that would get those requests is closed, and only if it lacks their plugins.
		"GET http://protected.test/docs": "one", "GET http://protected.test/": "one", "PUT http://protected.test/api": "two",
		"GET http://protected.test/api/public": "two", "GET http://alike.test/api apikey:alice": "one", "GET http://plain.test/api": "one",
	})
}

func (r *rig) testLostStreamsFallToNoOpenOne(t *testing.T) {
	stream := func(metadata, section, hostnames, backends string) string {
		return object("TLSRoute", metadata, fmt.Sprintf("parentRefs: [{name: kong, sectionName: %s}], hostnames: [%s], rules: [{%s}]", section, hostnames, backends))
	}
	common := gatewayWith("{name: end, protocol: TLS, port: "+portOf(r.tls)+"}") + plugin("allowlist", "ip-restriction", "{allow: [192.0.2.0/24]}")
	for i, lost := range []string{
		stream("lost"+naming("allowlist"), "misspelt", "db.a.test", toTwo),
		// The Lua router has no wildcards, and the others rank them all alike.
		stream("lost"+naming("allowlist"), "end", "'*.a.test'", toTwo),
	} {
		marker := fmt.Sprintf("marker%d.invalid", i)
		wide := stream("wide", "end", "'*.test'", toOne)
		if r.flavor == kongrant.Traditional {
			wide = stream("wide", "end", "", toOne)
		}
		r.apply(t, common, lost, wide, stream("marker", "end", marker, toTwo))
		r.awaitStream(t, marker, "two")
		assert.Empty(t, r.overTLS("db.a.test"))
		assert.Empty(t, r.overTLS("other.test"))
	}
}

func (r *rig) testPluginsAnswerWithoutABackend(t *testing.T) {
	keyed := strings.Replace(service("keyed", "80"), "name: keyed}", "name: keyed"+naming("auth")+"}", 1)
	rule := func(path, plugin, backends string) string {
		return filtered(path, extensionRef(plugin), "backendRefs: ["+backends+"]")
	}
	found := r.apply(t, plainGateway, answering, keyed, ingress("placeholder"+naming("away"), "ingress.test", "/", "absent"),
		route("HTTPRoute", "app", "h.test", rule("/none", "hello", ""), rule("/absent", "function", "{name: absent, port: 80}"),
			rule("/idle", "hello", "{name: keyed, port: 80, weight: 0}"), rule("/port", "hello", "{name: keyed, port: 81}")),
		route("HTTPRoute", "health"+naming("hello"), "health.test", "{}"), route("HTTPRoute", "silent", "silent.test", "{}"))
	r.expect(t, map[string]string{
		"GET http://ingress.test/": "302", "GET http://h.test/none": "200", "GET http://h.test/absent": "200", "GET http://health.test/": "200",
		"GET http://h.test/idle": "500", "GET http://h.test/port": "500", "GET http://silent.test/": "500",
	})
	assert.False(t, slices.ContainsFunc(found, func(f findings.Finding) bool { return f.Name == "health" }), found)
}

func (r *rig) testRedirectScriptSkipsNoProtection(t *testing.T) {
	rule := filtered("/", "{type: RequestRedirect, requestRedirect: {port: 81}}", "backendRefs: []")
	r.apply(t, plainGateway, answering, globalPlugin("post-function", "{log: ['return']}"),
		route("HTTPRoute", "protected"+naming("auth"), "protected.test", rule), route("HTTPRoute", "open", "open.test", rule))
	r.expect(t, map[string]string{"GET http://protected.test/": "401", "GET http://open.test/": "302"})
}
