// Package annotations is the only code that knows the konghq.com/* and kongrant.io/* keys. It turns
// annotations and labels into checked, typed settings.
package annotations

import "strings"

const (
	kongPrefix     = "konghq.com/"
	kongrantPrefix = "kongrant.io/"

	ingressClassKey     = "kubernetes.io/ingress.class"
	defaultClassKey     = "ingressclass.kubernetes.io/is-default-class"
	forceSSLRedirectKey = "ingress.kubernetes.io/force-ssl-redirect"
	serviceUpstreamKey  = "ingress.kubernetes.io/service-upstream"

	pluginsKey     = kongPrefix + "plugins"
	tagsKey        = kongPrefix + "tags"
	combineKey     = kongrantPrefix + "combine"
	enforceKey     = kongrantPrefix + "enforce"
	ignoreKey      = kongrantPrefix + "ignore"
	pluginTypesKey = kongrantPrefix + "plugin-types"

	// Kong Ingress Controller writes this on the Gateways that it has served.
	publishServiceKey = kongPrefix + "publish-service"

	headersPrefix        = kongPrefix + "headers."
	headersSeparatorKey  = kongPrefix + "headers-separator"
	hostAliasesKey       = kongPrefix + "host-aliases"
	methodsKey           = kongPrefix + "methods"
	pathHandlingKey      = kongPrefix + "path-handling"
	preserveHostKey      = kongPrefix + "preserve-host"
	protocolsKey         = kongPrefix + "protocols"
	redirectStatusKey    = kongPrefix + "https-redirect-status-code"
	regexPrefixKey       = kongPrefix + "regex-prefix"
	regexPriorityKey     = kongPrefix + "regex-priority"
	requestBufferingKey  = kongPrefix + "request-buffering"
	responseBufferingKey = kongPrefix + "response-buffering"
	rewriteKey           = kongPrefix + "rewrite"
	snisKey              = kongPrefix + "snis"
	stripPathKey         = kongPrefix + "strip-path"

	caConfigMapsKey   = kongPrefix + "ca-certificates-configmaps"
	caSecretsKey      = kongPrefix + "ca-certificates-secrets"
	clientCertKey     = kongPrefix + "client-cert"
	connectTimeoutKey = kongPrefix + "connect-timeout"
	hostHeaderKey     = kongPrefix + "host-header"
	overrideKey       = kongPrefix + "override"
	pathKey           = kongPrefix + "path"
	protocolKey       = kongPrefix + "protocol"
	readTimeoutKey    = kongPrefix + "read-timeout"
	retriesKey        = kongPrefix + "retries"
	tlsVerifyDepthKey = kongPrefix + "tls-verify-depth"
	tlsVerifyKey      = kongPrefix + "tls-verify"
	upstreamPolicyKey = kongPrefix + "upstream-policy"
	writeTimeoutKey   = kongPrefix + "write-timeout"

	caCertLabel     = kongPrefix + "ca-cert"
	credentialLabel = kongPrefix + "credential"
	globalLabel     = "global"
)

// Field paths, for findings about what an annotation refers to.
var (
	PluginsField        = field(pluginsKey)
	EnforceField        = field(enforceKey)
	CAConfigMapsField   = field(caConfigMapsKey)
	CASecretsField      = field(caSecretsKey)
	ClientCertField     = field(clientCertKey)
	KongIngressField    = field(overrideKey)
	ProtocolsField      = field(protocolsKey)
	RewriteField        = field(rewriteKey)
	UpstreamPolicyField = field(upstreamPolicyKey)
)

// Advice, for hints that have to spell out a key.
const (
	ClassAdvice      = "annotate it with " + ingressClassKey + ": "
	CredentialAdvice = "label it " + credentialLabel + " with the credential's type"
	CAAdvice         = "label it " + caCertLabel + `: "true"`
	EnforceAdvice    = enforceKey + `: "true"`
	CombineAdvice    = "annotate the plugin with " + combineKey + ": never to keep it for all requests, or " +
		combineKey + ": always if it is meant for its callers only"
)

func field(key string) string { return "metadata.annotations[" + key + "]" }

// IngressClass returns the class that the annotations name, or "".
func IngressClass(annotations map[string]string) string { return annotations[ingressClassKey] }

// IsDefaultClass reports whether an IngressClass also takes objects that name no class.
func IsDefaultClass(annotations map[string]string) bool {
	return annotations[defaultClassKey] == "true"
}

// IgnoredReasons returns the reasons of the warnings that an object's owner does not want to see.
func IgnoredReasons(annotations map[string]string) []string {
	return split(annotations[ignoreKey], ",")
}

// PublishServices returns the Services, as NAMESPACE/NAME, whose addresses a Gateway wants in its status.
func PublishServices(annotations map[string]string) []string {
	return strings.FieldsFunc(annotations[publishServiceKey], func(c rune) bool { return c == ',' || c == ' ' })
}

// IsGlobal reports whether a plugin's labels ask for it to run on every request.
func IsGlobal(labels map[string]string) bool { return strings.EqualFold(labels[globalLabel], "true") }

// CACertificateSelector is the label selector for what IsCACertificate accepts.
const CACertificateSelector = caCertLabel + "=true"

// IsCACertificate reports whether labels mark a Secret or ConfigMap as a CA certificate.
func IsCACertificate(labels map[string]string) bool { return labels[caCertLabel] == "true" }

// CredentialType returns the type of credential that a Secret's labels declare, or "".
func CredentialType(labels map[string]string) string { return labels[credentialLabel] }

// ForClass returns the annotations that give an object an ingress class.
func ForClass(class string) map[string]string { return map[string]string{ingressClassKey: class} }
