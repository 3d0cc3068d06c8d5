package annotations

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/adrg/strutil/metrics"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

var (
	httpRouteKeys = []string{
		pluginsKey, headersSeparatorKey, headersPrefix, hostAliasesKey, methodsKey, pathHandlingKey, preserveHostKey,
		protocolsKey, redirectStatusKey, regexPriorityKey, requestBufferingKey, responseBufferingKey, snisKey, stripPathKey,
	}
	serviceKeys = []string{
		pluginsKey, caConfigMapsKey, caSecretsKey, clientCertKey, connectTimeoutKey, hostHeaderKey, pathKey, protocolKey,
		readTimeoutKey, retriesKey, tlsVerifyDepthKey, tlsVerifyKey, upstreamPolicyKey, writeTimeoutKey, overrideKey,
	}

	// keysByKind lists the keys that have an effect on each kind. Tags and ignoreKey have one on all.
	keysByKind = map[string][]string{
		"Ingress":            append([]string{regexPrefixKey, rewriteKey}, httpRouteKeys...),
		"HTTPRoute":          httpRouteKeys,
		"GRPCRoute":          httpRouteKeys,
		"TCPRoute":           {pluginsKey},
		"UDPRoute":           {pluginsKey},
		"TLSRoute":           {pluginsKey},
		"Gateway":            {publishServiceKey},
		"Service":            serviceKeys,
		"KongServiceFacade":  serviceKeys,
		"TCPIngress":         {pluginsKey, protocolsKey, snisKey},
		"UDPIngress":         {pluginsKey},
		"KongConsumer":       {pluginsKey},
		"KongConsumerGroup":  {pluginsKey},
		"KongService":        {pluginsKey},
		"KongRoute":          {pluginsKey},
		"KongPlugin":         {combineKey},
		"KongClusterPlugin":  {combineKey, enforceKey},
		"ReferenceGrant":     {pluginTypesKey},
		"KongReferenceGrant": {pluginTypesKey},
	}
)

// Unsupported returns a warning for each annotation that is addressed to us and has no effect on an
// object of this kind.
func Unsupported(kind string, annotations map[string]string) []*findings.Finding {
	var warnings []*findings.Finding
	for _, key := range keysWhere(annotations, isOurs) {
		generic := key
		if strings.HasPrefix(key, headersPrefix) {
			generic = headersPrefix
		}
		known := keysByKind[kind]
		if key == tagsKey || key == ignoreKey || slices.Contains(known, generic) || slices.Contains(known, pluginsKey) && isMisspeltPluginsKey(key) {
			continue
		}
		warning := findings.Warningf(findings.UnsupportedAnnotation, "annotation %s has no effect on kind %s", key, kind).At(field(key))
		if warning.Hint = adviceOn(generic, known); key == kongPrefix+"rewrite" && kind == "HTTPRoute" {
			warning.Hint = "use a URLRewrite filter"
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

func isOurs(key string) bool {
	return strings.HasPrefix(key, kongPrefix) || strings.HasPrefix(key, kongrantPrefix) || key == "configuration.konghq.com"
}

func adviceOn(key string, known []string) string {
	if key == overrideKey || key == "configuration.konghq.com" {
		return "a KongIngress sets only the upstream of a Service that has " + overrideKey + "; annotations set the rest"
	}
	homes := slices.DeleteFunc(slices.Sorted(maps.Keys(keysByKind)), func(kind string) bool { return !slices.Contains(keysByKind[kind], key) })
	if len(homes) > 0 {
		return "it belongs on: " + strings.Join(homes, ", ")
	}
	if i := slices.IndexFunc(known, func(other string) bool { return Resembles(key, other) }); i >= 0 {
		return "is it " + known[i] + "?"
	}
	return ""
}

// Resembles reports whether two names are at most two slips of the finger apart.
func Resembles(a, b string) bool {
	const slips = 2
	return len(a) <= len(b)+slips && len(b) <= len(a)+slips &&
		metrics.NewLevenshtein().Distance(strings.ToLower(a), b) <= slips
}

// maxTagBytes bounds a list that every entity of the object repeats.
const maxTagBytes = 4 << 10

// Tags returns the user's own tags. Those that trace an entity to its object cannot be set, or one
// namespace could have another blamed for its mistakes.
func Tags(annotations map[string]string) ([]string, *findings.Finding) {
	r := reader{values: annotations}
	if size := len(annotations[tagsKey]); size > maxTagBytes {
		r.fail(tagsKey, "it has %d bytes, and the limit is %d", size, maxTagBytes)
		return nil, r.problems[0]
	}
	tags := r.list(tagsKey, strings.TrimSpace, IsUserTag, `a tag of one's own: "/", control characters and k8s-…: are not allowed`)
	return tags, cmp.Or(r.problems...)
}

// IsUserTag reports whether users may give an entity this tag.
func IsUserTag(tag string) bool {
	key, _, hasValue := strings.Cut(tag, ":")
	reserved := hasValue && slices.Contains([]string{"k8s-name", "k8s-namespace", "k8s-kind", "k8s-uid", "k8s-group", "k8s-version"}, key)
	return kongspec.IsTag(tag) && !reserved
}

// AnyOurs reports whether any annotation is addressed to us, or was probably meant to be.
func AnyOurs(annotations map[string]string) bool {
	return keysWhere(annotations, func(key string) bool { return isOurs(key) || isMisspeltPluginsKey(key) }) != nil
}
