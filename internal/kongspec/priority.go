package kongspec

import (
	"maps"
	"slices"
)

// Priority returns a bundled plugin's place in Kong's order, in which the highest runs first.
func Priority(pluginType string) (priority int, known bool) {
	priority, known = priorities[pluginType]
	return priority, known
}

// BundledPlugins returns the types of the plugins that Kong 3.9 comes with.
func BundledPlugins() []string { return slices.Collect(maps.Keys(priorities)) }

// The priorities that Kong 3.9 reports for its bundled plugins.
var priorities = map[string]int{
	"pre-function": 1000000, "correlation-id": 100001, "zipkin": 100000, "bot-detection": 2500, "cors": 2000, "session": 1900,
	"acme": 1705, "jwt": 1450, "oauth2": 1400, "key-auth": 1250, "ldap-auth": 1200, "basic-auth": 1100, "hmac-auth": 1030,
	"grpc-gateway": 998, "ip-restriction": 990, "request-size-limiting": 951, "acl": 950, "rate-limiting": 910,
	"response-ratelimiting": 900, "request-transformer": 801, "response-transformer": 800, "redirect": 779,
	"ai-request-transformer": 777, "ai-prompt-template": 773, "ai-prompt-decorator": 772, "ai-prompt-guard": 771, "ai-proxy": 770,
	"ai-response-transformer": 768, "standard-webhooks": 760, "aws-lambda": 750, "azure-functions": 749, "proxy-cache": 100,
	"opentelemetry": 14, "prometheus": 13, "http-log": 12, "statsd": 11, "datadog": 10, "file-log": 9, "udp-log": 8, "tcp-log": 7,
	"loggly": 6, "syslog": 4, "grpc-web": 3, "request-termination": 2, "post-function": -1000,
}

// Authenticates reports whether plugins of this type ask callers who they are.
func Authenticates(pluginType string) bool { return slices.Contains(authenticators, pluginType) }

// AuthenticatesConsumers reports whether plugins of this type look up a credential of any of Kong's consumers.
func AuthenticatesConsumers(pluginType string) bool {
	return slices.Contains([]string{"basic-auth", "hmac-auth", "jwt", "key-auth", "oauth2"}, pluginType)
}

// IsLimit reports whether plugins of this type only limit the rate or size of requests.
func IsLimit(pluginType string) bool {
	return CountsRequests(pluginType) || pluginType == "rate-limiting-advanced" || pluginType == "request-size-limiting"
}

// CountsRequests reports whether plugins of this type keep counters, which Kong keys by their route and service.
func CountsRequests(pluginType string) bool {
	return pluginType == "rate-limiting" || pluginType == "response-ratelimiting"
}

// MayIdentify reports whether a plugin of this type can set a request's consumer. A session may
// come from another route, and nothing is known of a plugin that is not bundled.
func MayIdentify(pluginType string) bool {
	_, bundled := priorities[pluginType]
	return !bundled || pluginType == "session" || Authenticates(pluginType)
}

// Protects reports whether plugins of this type keep requests from a backend. One that is not
// bundled has to be assumed to.
func Protects(pluginType string) bool {
	_, bundled := priorities[pluginType]
	return !bundled || Authenticates(pluginType) || slices.Contains(gatekeepers, pluginType)
}

var (
	authenticators = []string{
		"basic-auth", "hmac-auth", "jwt", "key-auth", "ldap-auth", "oauth2",
		"header-cert-auth", "jwt-signer", "key-auth-enc", "ldap-auth-advanced", "mtls-auth", "oauth2-introspection",
		"openid-connect", "saml", "vault-auth",
	}
	gatekeepers = []string{
		"acl", "ai-prompt-guard", "bot-detection", "ip-restriction", "post-function", "pre-function", "rate-limiting",
		"request-size-limiting", "request-termination", "response-ratelimiting",
	}
)
