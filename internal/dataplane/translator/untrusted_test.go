package translator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/pkg/findings"
)

// These tests only translate: no configuration with such addresses is loaded into a Kong.

var (
	trustsShop = translator.Options{Trusted: stage.Trust{"shop": true}}
	knowsKong  = translator.Options{KongHosts: []string{"admin.kong.svc", "kong.example.com"}, ClusterDomain: "corp.example"}
)

const (
	ingressToAPI = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: api},
  spec: {ingressClassName: kong, defaultBackend: {service: {name: api, port: {number: 80}}}}}`
	otherServices = `{apiVersion: v1, kind: Service, metadata: {name: admin, namespace: kong}, spec: {clusterIP: 10.96.0.7}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: admin, namespace: kong, labels: {kubernetes.io/service-name: admin}},
  addressType: IPv4, endpoints: [{addresses: [10.1.0.7]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: bank}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: bank}}
---
{apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: localhost}}
---
{apiVersion: v1, kind: Service, metadata: {name: loop}, spec: {type: ExternalName, externalName: loop.shop.svc}}`
)

// backendsAt has every way to send a route's requests to a host.
func backendsAt(host string) map[string]string {
	route := "\n---\n" + kongRoute("api", "", "api", "paths: [/]")
	return map[string]string{
		"ExternalName": fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {type: ExternalName, externalName: %q}}\n---\n%s",
			host, ingressToAPI),
		"service-upstream": fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: api, annotations: {ingress.kubernetes.io/service-upstream: "true"}},
  spec: {type: ExternalName, externalName: %q}}`+"\n---\n%s", host, ingressToAPI),
		"EndpointSlice": fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: api, labels: {kubernetes.io/service-name: api}},
  addressType: FQDN, ports: [{port: 80}], endpoints: [{addresses: [%q]}]}`+"\n---\n%s", host, ingressToAPI),
		"KongService": kongObject("KongService", "api", "", fmt.Sprintf("host: %q", host)) + route,
		"KongTarget": kongObject("KongService", "api", "", "host: pool") + route + "\n---\n" + kongObject("KongUpstream", "pool", "", "name: pool") + "\n---\n" +
			kongObject("KongTarget", "one", "", fmt.Sprintf("upstreamRef: {name: pool}, target: %q", host)),
	}
}

func reachesABackend(result *translator.Result) bool {
	hasNoTargets := func(upstream *kongstate.Upstream) bool { return len(upstream.Targets) == 0 }
	return result.State.Routes[0].Proxies() && !slices.ContainsFunc(result.State.Upstreams, hasNoTargets)
}

func TestBackendsOfAnUntrustedNamespace(t *testing.T) {
	for want, hosts := range map[findings.Reason]string{
		findings.NotTrusted: `localhost LocalHost. a.b.localhost localhost.localdomain ip6-loopback 127.0.0.1 127.9.9.9 0.0.0.0 0x7f.0.0.1 0x7f000001 0X7F.1
			::1 :: ::ffff:7f00:1 ::7f00:1 64:ff9b::a9fe:a9fe fe80::1 fd00:ec2::254 169.254.169.254 100.100.100.200 metadata.google.internal.
			instance-data.ec2.internal 127-0-0-1.shop.pod.cluster.local --1.shop.pod alias.shop.svc alias.shop
			admin admin.kong admin.kong.svc Admin.Kong.svc.cluster.local. 10-1-0-7.admin.kong.svc 10.96.0.7 10.1.0.7 10-1-0-7.kong.pod kong.example.com`,
		findings.RefNotPermitted: `bare db.bank absent.bank db-0.db.bank db.bank.svc DB.bank.svc. absent.nowhere.svc.cluster.local db-0.db.bank.svc.cluster.local.
			_pg._tcp.db.bank.svc absent.bank.svc.corp.example db.bank.svc.other.domain`,
		"": `example.com api.example.com db.bank. www.example.bank a.b.svc.example.com notlocalhost.com localhost.example.com 10.0.0.1 2001:db8::1
			other.shop.svc.cluster.local loop.shop.svc`,
	} {
		for host := range strings.FieldsSeq(hosts) {
			for way, objects := range backendsAt(host) {
				result := translateYAML(t, knowsKong, objects, otherServices)
				assert.Equal(t, want == "", reachesABackend(result), "%s %s: %v", way, host, result.Findings)
				if want != "" {
					assert.NotEmpty(t, namesWith(result, want), "%s %s: %v", way, host, result.Findings)
					assert.True(t, reachesABackend(translateYAML(t, trustsShop, objects, otherServices)), "%s %s, trusted", way, host)
				}
			}
		}
	}
}

func TestAGrantOpensAnotherNamespacesServiceButNotKongs(t *testing.T) {
	grant := func(namespace string) string {
		return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: shop, namespace: %s},
  spec: {to: [{group: "", kind: Service}],
  from: [{group: "", kind: Service, namespace: shop}, {group: configuration.konghq.com, kind: KongService, namespace: shop},
    {group: configuration.konghq.com, kind: KongTarget, namespace: shop}]}}`, namespace)
	}
	for host, want := range map[string]bool{"db.bank.svc": true, "admin.kong.svc": false} {
		for way, objects := range backendsAt(host) {
			assert.Equal(t, want, reachesABackend(translateYAML(t, knowsKong, objects, otherServices, grant("bank"), grant("kong"))), "%s %s", way, host)
		}
	}
}

func pluginOfType(pluginType, config string) string {
	return fmt.Sprintf("{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: limit, uid: a}, plugin: %s, config: %s}", pluginType, config)
}

func TestPluginsOfAnUntrustedNamespace(t *testing.T) {
	for want, plugins := range map[findings.Reason]string{
		findings.NotTrusted: `pre-function {access: [hidden]}
			post-function {}
			file-log {path: /hidden}
			syslog {custom_fields_by_lua: {hidden: return 1}}
			request-transformer {add: {headers: ["a:$(hidden())"]}}
			request-transformer {replace: {uri: "/$(headers.a)/$(shared.hidden)"}}
			request-transformer {rename: {body: ["a:$(headers[hidden()])"]}}
			request-transformer {append: {querystring: ["a:$(headers.a:rep(9))"]}}
			request-transformer {add: {headers: ['a:$("(" or ")")']}}
			http-log {http_endpoint: "http://localhost:8001/hidden"}
			http-log {http_endpoint: "HTTP://hidden:x@2130706433/"}
			http-log {http_endpoint: "http://0177.0.0.01#@example.com/"}
			http-log {http_endpoint: "http://127.000.000.009/"}
			http-log {http_endpoint: "http://%6cocalhost/"}
			http-log {http_endpoint: "https://[::ffff:127.0.0.1]:8444/"}
			http-log {http_endpoint: "https://admin:8444/config"}
			zipkin {http_endpoint: "http://admin.kong.svc.cluster.local:8444"}
			opentelemetry {endpoint: "http://0:8001"}
			tcp-log {host: "::1", port: 1}
			udp-log {host: alias.shop.svc, port: 1}
			statsd {}
			ldap-auth {ldap_host: 169.254.169.254}
			rate-limiting {redis: {host: localhost}}
			response-ratelimiting {redis_host: localhost}
			aws-lambda {proxy_url: "http://metadata/"}
			azure-functions {appname: "127.0", hostdomain: "0.1"}
			ai-proxy {model: {options: {azure_instance: "localhost/"}}}
			ai-request-transformer {llm: {model: {options: {upstream_url: "http://localhost"}}}}
			rate-limiting {redis: {password: "{vault://team/hidden?prefix=x}"}}
			rate-limiting {redis: {password: "{vault://team@env/hidden}"}}
			rate-limiting {redis: {password: "{vault://team/../hidden}"}}`,
		findings.VaultNotAllowed: `rate-limiting {redis: {password: "{vault://env/hidden}"}}
			my-own {list: [{deep: "{vault://hidden/a/b#2}"}]}`,
		"": `request-transformer {add: {headers: ["a:$(headers.host)/$(headers['x-a'] or query_params.b or \"none\")", "b:$5 (net)"]}}
			request-transformer {replace: {uri: "/$(uri_captures[1])"}}
			response-transformer {add: {headers: ["a:$(text())"]}}
			syslog {custom_fields_by_lua: {}}
			http-log {http_endpoint: "https://123456:token@logs.example.com/localhost", headers: {host: localhost}}
			rate-limiting {minute: 1, redis: {host: redis.bank.svc}}
			statsd {host: statsd.example.com}`,
	} {
		for line := range strings.Lines(plugins) {
			pluginType, config, _ := strings.Cut(strings.TrimSpace(line), " ")
			fromSecret := fmt.Sprintf(`{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: limit}, plugin: %s,
  configFrom: {secretKeyRef: {name: config, key: all}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: config}, stringData: {all: %q}}`, pluginType, config)
			for _, plugin := range []string{pluginOfType(pluginType, config), fromSecret} {
				result := translateYAML(t, knowsKong, limitedApp("app"), plugin, otherServices)
				assert.Equal(t, want == "", result.State.Routes[0].Proxies(), "%s: %v", line, result.Findings)
				if want != "" {
					assert.Equal(t, "limit", namesWith(result, want), line)
					assert.NotContains(t, fmt.Sprint(result.Findings)+string(render.DBLess(result.State)), "hidden")
					assert.True(t, translateYAML(t, trustsShop, limitedApp("app"), plugin).State.Routes[0].Proxies(), line)
				}
			}
		}
	}
}

func TestALastAcceptedVersionStaysOnlyWhileItIsAllowed(t *testing.T) {
	plain, script := pluginOfType("rate-limiting", "{minute: 1}"), pluginOfType("pre-function", "{access: [return]}")
	after := func(first string) *translator.Result {
		var options translator.Options
		options.Accepted = translateYAML(t, trustsShop, limitedApp("app"), first).Memory
		return translateYAML(t, options, limitedApp("app"), script)
	}
	edited := after(plain)
	require.Len(t, edited.State.Plugins, 1)
	assert.Equal(t, "rate-limiting", edited.State.Plugins[0].Plugin.Type)
	assert.False(t, after(script).State.Routes[0].Proxies(), "the namespace has lost its trust")
}

func TestVaultReferencesOutsidePlugins(t *testing.T) {
	objects := []string{
		kongObject("KongCertificate", "pair", "", `cert: "{vault://env/cert}", key: "{vault://env/key}"`),
		`{apiVersion: v1, kind: Secret, metadata: {name: key, labels: {konghq.com/credential: key-auth}}, stringData: {key: "{vault://env/key}"}}`,
		`{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, metadata: {name: ann, annotations: {kubernetes.io/ingress.class: kong}},
  username: ann, credentials: [key]}`,
	}
	result := translateYAML(t, translator.Options{}, objects...)
	assert.NotContains(t, string(render.DBLess(result.State)), "vault://")
	assert.Len(t, result.Findings, 2)
	assert.Equal(t, 3, strings.Count(string(render.DBLess(translateYAML(t, trustsShop, objects...).State)), "vault://"))
}
