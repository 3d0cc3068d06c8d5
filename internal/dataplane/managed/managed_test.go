package managed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/test/stagetest"
)

func class(group, kind string) string {
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: own},
  spec: {controllerName: kongrant.io/gateway-controller, parametersRef: {group: %q, kind: %s, namespace: shop, name: own}}}`, group, kind)
}

func configMap(name, key, text string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s: %q}}", name, key, text)
}

func gateway(name string) string {
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: %s},
  spec: {gatewayClassName: own, listeners: [{name: http, port: 80, protocol: HTTP}]}}`, name)
}

func shareOfEdge(t *testing.T, options translator.Options, documents ...string) *translator.Result {
	_, entries := stagetest.Input(t, options, append(documents, gateway("edge"))...)
	options.Gateway = types.NamespacedName{Namespace: "shop", Name: "edge"}
	return translator.Translate(store.New(entries...), options)
}

func TestBadParametersAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"service: {typ: ClusterIP}":                                "service.typ is not a field",
		"service: {type: ExternalName}":                            "is not LoadBalancer",
		"settings: {untrusted_lau: 'off'}":                         `"untrusted_lau" is not a setting`,
		"settings: {nginx_htp_gzip: 'on'}":                         `"nginx_htp_gzip" is not a setting`,
		"replicas: two":                                            "replicas: a whole number is expected",
		"settings: {nginx_admin_ssl_verify_client: 'off'}":         "is the controller's to set",
		"env: [{name: KONG_DATABASE, value: postgres}]":            "is the controller's to set",
		"allow: {addresses: [everything]}":                         "allow.addresses.0: a block of addresses is expected",
		"service: {type: }":                                        "line 1: type has no value",
		"resources: {requests: {memroy: 1Gi}}":                     `"memroy" is not a resource`,
		"resources: {requests: {memory: 1GB}}":                     "a quantity is expected",
		"resources: {requests: {cpu: 2}, limits: {cpu: 1}}":        "the request for cpu is over its limit",
		"tolerations: [{key: a, operator: Exist}]":                 `"Exist" is not an operator`,
		"service: {type: ClusterIP, externalTrafficPolicy: Local}": "needs the type LoadBalancer or NodePort",
		"service: {annotations: {a/internal: true}}":               "put quotes around",
		"allow: {labels: team}":                                    "allow.labels: a list is expected",
		"allow: {labels: ['*.example.com/team']}":                  "* can stand only at the end",
	} {
		result := shareOfEdge(t, translator.Options{}, class("", "ConfigMap"), configMap("own", "parameters.yaml", text))
		require.Len(t, result.Findings, 1, text)
		assert.Contains(t, result.Findings[0].Message, want)
		assert.NotNil(t, result.Managed.Kong.Problem, text)
	}
}

func TestAGatewayConfigurationIsReadInPart(t *testing.T) {
	result := shareOfEdge(t, translator.Options{}, class("gateway-operator.konghq.com", "GatewayConfiguration"),
		`{apiVersion: gateway-operator.konghq.com/v2beta1, kind: GatewayConfiguration, metadata: {name: own}, spec: {dataPlaneOptions: {
  network: {services: {ingress: {type: NodePort, name: mine}}}, deployment: {replicas: 3, podTemplateSpec: {spec: {containers: [
    {name: proxy, image: "kong:3.8", workingDir: /, env: [{name: KONG_DATABASE, value: postgres}, {name: KONG_LOG_LEVEL, value: warn}]}]}}}}}}`)
	require.Nil(t, result.Managed.Kong.Problem, result.Findings)
	parameters := result.Managed.Kong.Parameters
	assert.Equal(t, "kong:3.8 3 NodePort 1\n", fmt.Sprintln(parameters.Image, *parameters.Replicas, parameters.Service.Type, len(parameters.Env)))
	const container = "spec.dataPlaneOptions.deployment.podTemplateSpec.spec.containers[0]"
	assert.ElementsMatch(t, []string{container + ".env[0]", container + ".workingDir", "spec.dataPlaneOptions.network.services.ingress.name"},
		lo.Map(result.Findings, func(f findings.Finding, _ int) string { return f.Field }))
}

func TestAGatewayCannotLoosenItsPods(t *testing.T) {
	for key, refused := range map[string]bool{"example.com/team": false, "container.apparmor.security.beta.kubernetes.io/kong": true} {
		_, entries := stagetest.Input(t, translator.Options{}, class("", "ConfigMap"), configMap("own", "parameters.yaml", "allow: {annotations: ['*']}"),
			strings.Replace(gateway("edge"), "listeners:", "infrastructure: {annotations: {"+key+": unconfined}}, listeners:", 1))
		result := translator.Translate(store.New(entries...), translator.Options{Gateway: types.NamespacedName{Namespace: "shop", Name: "edge"}})
		assert.Equal(t, refused, result.Managed.Kong.Problem != nil, key)
	}
}

func TestThePolicyLimitsGateways(t *testing.T) {
	for limit, fits := range map[int]bool{1: false, 2: true} {
		result := shareOfEdge(t, translator.Options{Policy: types.NamespacedName{Namespace: "shop", Name: "policy"}}, gateway("a-first"),
			class("", "ConfigMap"), configMap("own", "parameters.yaml", "{}"),
			configMap("policy", "policy.yaml", fmt.Sprintf("namespaces: {'*': {maxGateways: %d}}", limit)))
		assert.Equal(t, fits, result.Managed.Kong != nil, limit)
		assert.Equal(t, lo.Ternary(fits, "Accepted", "OverBudget"), result.Statuses.Gateways[0].Desired.Conditions[0].Reason)
	}
}
