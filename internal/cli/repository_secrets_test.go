package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/kongfake"
)

func consumerWith(credential string) string {
	return manifest("configuration.konghq.com/v1", "KongConsumer", "shop/app", "", "username: app, credentials: ["+credential+"]")
}

func TestSecretsThatSomethingProvides(t *testing.T) {
	for provider, text := range map[string]string{
		"Certificate shop/c":          manifest("cert-manager.io/v1", "Certificate", "shop/c", "", "spec: {secretName: app-key}"),
		"ExternalSecret shop/app-key": manifest("external-secrets.io/v1", "ExternalSecret", "shop/app-key", "", "spec: {}"),
		"ExternalSecret shop/e":       manifest("external-secrets.io/v1", "ExternalSecret", "shop/e", "", "spec: {target: {name: app-key}}"),
		"SealedSecret shop/app-key":   manifest("bitnami.com/v1alpha1", "SealedSecret", "shop/app-key", "", "spec: {}"),
		"a file encrypted with SOPS":  manifest("v1", "Secret", "shop/app-key", "", `data: {key: "ENC[AES256_GCM,data:x]"}, sops: {mac: "ENC[AES256_GCM,data:y]"}`),
		"cert-manager": "---\n" + `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {namespace: shop, name: i, annotations: {cert-manager.io/issuer: ca}},
			spec: {ingressClassName: kong, tls: [{secretName: app-key, hosts: [shop.test]}]}}` + "\n",
	} {
		t.Run(provider, func(t *testing.T) {
			inRepository(t, map[string]string{"good/a.yaml": consumerWith("app-key") + text, "typo/a.yaml": consumerWith("app-kye") + text})
			for _, path := range []string{"", "/a.yaml"} {
				requireRun(t, "check --fail-on=warning -f good"+path, 0, "info Unknown", "Secret shop/app-key comes from "+provider+",")
				requireRun(t, "check -f typo"+path, 1, "error InvalidCredential", "did you mean app-key?")
				requireRun(t, "translate -f good"+path, 1, "error InvalidCredential", "it comes from "+provider+",", "--cluster")
			}
		})
	}
}

func TestAGeneratorWhoseFileIsKeptOutOfGit(t *testing.T) {
	inRepository(t, map[string]string{"a.yaml": consumerWith("key"), "kustomization.yaml": `
namespace: shop
resources: [a.yaml]
secretGenerator: [{name: key, envs: [key.env], options: {disableNameSuffixHash: true}}]`})
	requireRun(t, "check -k .", 0, "a.yaml:2: info Unknown", "comes from a generator")
}

func TestWhatIsKeptElsewhere(t *testing.T) {
	inRepository(t, map[string]string{
		"route/a.yaml": ingress("shop/web", "", "shop.test/"), "key/a.yaml": consumerWith("key"), "typo.yaml": service("shop/apy", ""),
	})
	requireRun(t, "check -f route/a.yaml", 0, "warning BackendNotFound", "Service shop/api is not in the input", "hint:")
	requireRun(t, "check -f route -f typo.yaml", 1, "error BackendNotFound", "did you mean apy?")
	requireRun(t, "translate -f route", 1, "error BackendNotFound", "request-termination")
	requireRun(t, "check -f key", 0, "warning Unknown", "Secret shop/key is not in the input")
	requireRun(t, "check -f key/a.yaml", 1, "error InvalidCredential")
	requireRun(t, "translate -f key", 1, "error InvalidCredential")
}

func TestTheRestOfAPluginWithAnUnknownSecret(t *testing.T) {
	const schemas = `{"version": 1, "edition": "community", "plugins": {"rate-limiting": {"fields": [{"config": {"type": "record", "fields": [
		{"minute": {"type": "number"}}, {"redis": {"type": "record", "fields": [{"port": {"type": "integer", "required": true}}]}}]}}]}}}`
	provider := manifest("external-secrets.io/v1", "ExternalSecret", "shop/redis", "", "spec: {}")
	main := shopApp("limit") + provider +
		plugin("shop/limit", "rate-limiting, config: {minute: 60}, configPatches: [{path: /redis/port, valueFrom: {secretKeyRef: {name: redis, key: port}}}]")
	inRepository(t, map[string]string{"main/a.yaml": main, "pr/a.yaml": main, "schemas.json": schemas})
	edit := func(from, to string) {
		require.NoError(t, os.WriteFile("pr/a.yaml", []byte(strings.Replace(main, from, to, 1)), 0o600))
	}
	const diff, check = "diff --from main --to pr --fail-on=protection-changed", "check -f pr --schemas schemas.json"

	requireRun(t, diff, 0, "No change in effect")
	requireRun(t, check, 0)
	edit("minute: 60", "minute: 6000000")
	requireRun(t, diff, 1, "minute 60 → 6000000")
	edit("key: port", "key: other")
	requireRun(t, diff, 1, "redis.port")
	edit(provider, "")
	requireRun(t, diff+",outage", 1, "blocked")
	edit("minute", "minuet")
	requireRun(t, check, 1, "error InvalidPlugin", "did you mean minute?")
	edit("/redis/port", "/redis/prot")
	requireRun(t, check, 1, "error InvalidPlugin", "prot")
}

func TestNoAllClearForWhatIsPassedOver(t *testing.T) {
	annotated := func(annotation string) string {
		return strings.Replace(ingress("shop/web", "", "shop.test/"), "annotations: {", "annotations: {"+annotation+", ", 1)
	}
	classless := func(text string) string { return strings.Replace(text, "kubernetes.io/ingress.class: kong, ", "", 1) }
	const gateway = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong},
  spec: {controllerName: konghq.com/kic-gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
  spec: {gatewayClassName: kong, listeners: [{name: s, protocol: HTTPS, port: 443}]}}`
	for name, c := range map[string]struct{ input, want, without string }{
		"another class": {
			input: strings.ReplaceAll(shopApp("auth"), "class: kong", "class: public"),
			want: `warning PassedOver: Ingress shop/web ingress class "public" is not checked, which leaves out 1 object ` +
				"hint: if that class is a Kong's, give --ingress-class=public",
		},
		"another controller": {
			input: strings.Replace(gateway, "kic-gateway-controller", "gateway-operator", 1),
			want:  "--gateway-api-controller-name=konghq.com/gateway-operator",
		},
		"an allowlist": {
			input: annotated("nginx.ingress.kubernetes.io/whitelist-source-range: 192.0.2.0/24"),
			want:  "get through hint: with Kong, use the ip-restriction plugin",
		},
		"a snippet": {input: annotated("nginx.org/server-snippets: x"), want: "have no effect: nginx.org/server-snippets"},
		"no anonymous": {
			input: shopApp("auth") + plugin("shop/auth", "key-auth, config: {anonymous: guest}"),
			want:  "warning InvalidReference: KongPlugin shop/auth",
		},
		"an anonymous": {
			input: shopApp("auth") + plugin("shop/auth", "key-auth, config: {anonymous: guest}") + consumer("shop/guest", ""), without: "InvalidReference",
		},
		"no class": {input: classless(ingress("shop/web", "", "shop.test/")), want: "set spec.ingressClassName: kong"},
		"in front of Kong": {
			input: strings.Replace(classless(ingress("shop/web", "", "a.test/")), "name: api", "name: kong-proxy", 1),
			want:  "NoIngressClass", without: "set spec",
		},
		"Kong's own certificate": {input: gateway, want: "warning InvalidCertificateRef"},
		"a rewrite": {
			input: strings.Replace(httpRoute("shop/web", rule("/", "")), "annotations: {", "annotations: {konghq.com/rewrite: /x, ", 1),
			want:  "URLRewrite",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, "check -f -", c.input)
			require.Zero(t, got.status, "%+v", got)
			requireInOrder(t, got.stdout, c.want)
			if c.without != "" {
				require.NotContains(t, got.stdout, c.without)
			}
		})
	}
}

func TestTranslateSaysThatEndpointsAreMissing(t *testing.T) {
	require.Contains(t, run(t, "translate -f -", shopApp("")).stderr, "no EndpointSlice for Service shop/api")
	direct := strings.Replace(shopApp(""), "annotations: {", `annotations: {ingress.kubernetes.io/service-upstream: "true", `, 1)
	require.Empty(t, run(t, "translate -f -", direct).stderr)
}

func TestSyncEmptiesNoUpstreamForWantOfEndpoints(t *testing.T) {
	const slice = `---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {namespace: shop, name: api, labels: {kubernetes.io/service-name: api}},
  addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [192.0.2.1]}]}`
	kong := kongfake.Start(t, kongfake.Options{})
	line := "sync -f - --kong-admin-url " + kong.URL
	got := run(t, line, shopApp(""))
	require.Zero(t, got.status)
	require.Contains(t, got.stderr, "no EndpointSlice for Service shop/api, so requests get 503")
	require.Equal(t, outcome{stdout: kong.URL + ": synced\n"}, run(t, line, shopApp("")+slice))

	got = run(t, line, shopApp(""))
	require.Equal(t, 2, got.status)
	require.Contains(t, got.stderr, "whose targets Kong would lose")
	require.Contains(t, string(kong.Running()), "192.0.2.1")
	require.Zero(t, run(t, line+" --allow-errors", shopApp("")).status)
	require.NotContains(t, string(kong.Running()), "192.0.2.1")
}
