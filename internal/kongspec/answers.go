package kongspec

import "slices"

// MayAnswer reports whether a plugin of this type can serve a request without a backend. One that is
// not bundled has to be assumed to. Refusals, CORS preflights and ACME challenges do not count.
func MayAnswer(pluginType string) bool {
	_, bundled := priorities[pluginType]
	return !bundled || slices.Contains(answering, pluginType)
}

// ReplacesBackend reports whether a plugin of this type answers in place of the backend, and protects nothing.
func ReplacesBackend(pluginType string) bool {
	return slices.Contains([]string{"ai-proxy", "aws-lambda", "azure-functions", "redirect"}, pluginType)
}

// ActsOnResponses reports whether a plugin of this type still has an effect once another has answered.
func ActsOnResponses(pluginType string) bool { return slices.Contains(onResponses, pluginType) }

var (
	answering = []string{
		"ai-proxy", "ai-request-transformer", "ai-response-transformer", "aws-lambda", "azure-functions", "oauth2",
		"post-function", "pre-function", "proxy-cache", "redirect", "request-termination",
	}
	onResponses = []string{
		"correlation-id", "cors", "datadog", "file-log", "http-log", "loggly", "prometheus", "response-transformer", "statsd", "syslog",
		"tcp-log", "udp-log",
	}
)

// CommonMethods are the methods that HTTP itself defines.
var CommonMethods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT"}
