package kongspec

import "slices"

// Edition is the edition of Kong Gateway.
type Edition string

// The editions.
const (
	Community  Edition = "community"
	Enterprise Edition = "enterprise"
)

// RouterFlavor is Kong's router_flavor setting.
type RouterFlavor string

// The router flavors. TraditionalCompatible is Kong's default.
const (
	Traditional           RouterFlavor = "traditional"
	TraditionalCompatible RouterFlavor = "traditional_compatible"
	Expressions           RouterFlavor = "expressions"
)

// Target describes the gateway that a configuration is for. The zero value is open-source Kong with
// its default router and an unknown set of plugins.
type Target struct {
	Edition Edition
	Flavor  RouterFlavor
	// Database is set for a gateway that is written entity by entity.
	Database bool
	// Plugins, unless nil, lists every plugin type that the gateway has.
	Plugins map[string]PluginTraits
}

// PluginTraits says where a type of plugin can run. The zero value allows everything.
type PluginTraits struct {
	NoConsumer, NoConsumerGroup, NoRoute, NoService bool
	// HTTPOnly plugins cannot run on TCP, TLS or UDP streams.
	HTTPOnly bool
	// WebSockets says that it runs on routes for ws and wss without being told to.
	WebSockets bool
}

// Plugin returns a type's traits, and whether the gateway may have it at all.
func (t Target) Plugin(pluginType string) (traits PluginTraits, available bool) {
	if t.Plugins != nil {
		traits, available = t.Plugins[pluginType]
		return traits, available
	}
	noCaller, globalOnly := slices.Contains(withoutCallerScope, pluginType), pluginType == "acme"
	return PluginTraits{
		NoConsumer: noCaller, NoConsumerGroup: noCaller, NoRoute: globalOnly, NoService: globalOnly,
		HTTPOnly: slices.Contains(httpOnly, pluginType),
	}, true
}

// The traits of the plugins bundled with Kong 3.9, and of Kong Enterprise's authentication plugins.
var (
	withoutCallerScope = []string{
		"acl", "acme", "ai-request-transformer", "basic-auth", "bot-detection", "cors", "hmac-auth", "jwt", "key-auth",
		"ldap-auth", "oauth2", "post-function", "pre-function", "session", "standard-webhooks",
		"header-cert-auth", "jwt-signer", "key-auth-enc", "ldap-auth-advanced", "mtls-auth", "oauth2-introspection",
		"openid-connect", "saml", "vault-auth",
	}
	httpOnly = []string{
		"acl", "acme", "ai-prompt-decorator", "ai-prompt-guard", "ai-prompt-template", "ai-proxy", "ai-request-transformer",
		"ai-response-transformer", "aws-lambda", "basic-auth", "bot-detection", "correlation-id", "cors", "hmac-auth", "jwt",
		"key-auth", "ldap-auth", "oauth2", "opentelemetry", "rate-limiting", "redirect", "request-size-limiting",
		"request-termination", "response-ratelimiting", "response-transformer", "standard-webhooks",
	}
)

// IsAccessControl reports whether plugins of this type refuse requests and can yet be scoped to a
// caller, which would lift them from everyone else.
func IsAccessControl(pluginType string) bool {
	return pluginType == "ip-restriction" || pluginType == "opa"
}

// Kong's protocols, by subsystem.
var (
	HTTPProtocols   = []string{"http", "https", "grpc", "grpcs"}
	StreamProtocols = []string{"tcp", "tls", "udp", "tls_passthrough"}
	// WebSocketProtocols are Kong Enterprise's.
	WebSocketProtocols = []string{"ws", "wss"}
)

// IsWebSocket reports whether a protocol is ws or wss.
func IsWebSocket(protocol string) bool { return slices.Contains(WebSocketProtocols, protocol) }

// VerifiesTLS reports whether a service of this protocol can verify its backend and show it a
// client certificate. Kong does neither for grpcs.
func VerifiesTLS(protocol string) bool {
	return protocol == "https" || protocol == "tls" || protocol == "wss"
}
