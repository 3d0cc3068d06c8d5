package kongspec

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Reach is what a plugin's config can do beyond the requests that it runs for.
type Reach struct {
	// Code says how the plugin runs code in Kong or writes its files, or is "". It quotes nothing of the config.
	Code string
	// Addresses holds the hosts that Kong would connect to.
	Addresses       []Address
	VaultReferences []string
}

// Address is a host, and the setting that holds it.
type Address struct{ Setting, Host string }

// ReachOf reads a plugin's config, which is a JSON object or empty.
func ReachOf(pluginType string, config []byte) (reach Reach) {
	var settings map[string]any
	switch {
	case slices.Contains([]string{"pre-function", "post-function", "exit-transformer"}, pluginType):
		return Reach{Code: "plugin " + pluginType + " runs Lua in Kong"}
	case pluginType == "file-log":
		return Reach{Code: "plugin file-log writes Kong's files"}
	case len(config) > 0 && json.Unmarshal(config, &settings) != nil:
		return Reach{Code: "its config cannot be checked for code"}
	}
	hasTemplates := slices.Contains([]string{"request-transformer", "request-transformer-advanced", "route-transformer-advanced"}, pluginType)
	eachText(settings, false, func(text string, isLua bool) {
		switch {
		case isLua:
			reach.Code = "it runs Lua in Kong, in a setting such as custom_fields_by_lua"
		case hasTemplates && !IsPlainTemplate(text):
			reach.Code = "it runs Lua in Kong, in a $(…) template that does more than look up headers, query_params or uri_captures"
		case IsVaultReference(text):
			reach.VaultReferences = append(reach.VaultReferences, text)
		}
	})
	for _, form := range addressForms[pluginType] {
		reach.Addresses = append(reach.Addresses, addressesIn(form, settings)...)
	}
	return reach
}

// IsVaultReference reports whether Kong would look a value up in a vault.
func IsVaultReference(value string) bool {
	return strings.HasPrefix(value, "{vault://") && strings.HasSuffix(value, "}")
}

func eachText(value any, isLua bool, visit func(text string, isLua bool)) {
	switch value := value.(type) {
	case string:
		visit(value, isLua)
	case []any:
		for _, element := range value {
			eachText(element, isLua, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			// Kong Enterprise's response-transformer-advanced has its Lua in "functions".
			eachText(value[key], isLua || strings.HasSuffix(key, "by_lua") || key == "functions", visit)
		}
	}
}

// plainExpression is lookups and fixed texts, joined by "or". A text has no parenthesis, because the
// template's parser counts those without regard to quotes.
var plainExpression = func() *regexp.Regexp {
	const (
		text = `(?:"[^"\\()\r\n]*"|'[^'\\()\r\n]*')`
		term = `(?:(?:headers|query_params|uri_captures)(?:\.[A-Za-z_]\w*|\[ *(?:\d+|` + text + `) *\])|` + text + `)`
	)
	return regexp.MustCompile(`^ *` + term + `(?: +or +` + term + `)* *\)`)
}()

// IsPlainTemplate reports whether each $(…) in a request-transformer's value only looks up parts of the request.
func IsPlainTemplate(template string) bool {
	for _, expression := range strings.Split(template, "$(")[1:] {
		if !plainExpression.MatchString(expression) {
			return false
		}
	}
	return true
}

// addressForms has each address that a bundled plugin connects to, as Kong builds it from settings:
// {path} is a setting, and {path=value} a setting with its default.
var addressForms = func() map[string][]string {
	redis := []string{"{redis.host}", "{redis_host}"}
	model := func(prefix string) []string {
		options := "{" + prefix + "model.options."
		return []string{
			options + "upstream_url}", options + "gemini.api_endpoint}", options + "azure_instance}.openai.azure.com",
			"bedrock-runtime." + options + "bedrock.aws_region}.amazonaws.com",
		}
	}
	transformer := append(model("llm."), "{http_proxy_host}", "{https_proxy_host}")
	return map[string][]string{
		"acme":     {"{api_uri}", "{storage_config.redis.host}", "{storage_config.consul.host}", "{storage_config.vault.host}"},
		"ai-proxy": model(""), "ai-request-transformer": transformer, "ai-response-transformer": transformer,
		"aws-lambda":      {"{host}", "{proxy_url}", "{aws_sts_endpoint_url}"},
		"azure-functions": {"{appname}.{hostdomain=azurewebsites.net}"},
		"datadog":         {"{host=localhost}"}, "statsd": {"{host=localhost}"},
		"http-log": {"{http_endpoint}"}, "zipkin": {"{http_endpoint}"},
		"ldap-auth": {"{ldap_host}"},
		"loggly":    {"{host}"}, "tcp-log": {"{host}"}, "udp-log": {"{host}"},
		"opentelemetry": {"{traces_endpoint}", "{logs_endpoint}", "{endpoint}"},
		"rate-limiting": redis, "response-ratelimiting": redis,
	}
}()

var placeholder = regexp.MustCompile(`\{[^}]+\}`)

// addressesIn fills in a form. It returns nothing if a setting is absent, or is in a vault.
func addressesIn(form string, settings map[string]any) (addresses []Address) {
	var first string
	complete := true
	filled := placeholder.ReplaceAllStringFunc(form, func(name string) string {
		path, fallback, _ := strings.Cut(strings.Trim(name, "{}"), "=")
		first = cmp.Or(first, path)
		var value any = settings
		for key := range strings.SplitSeq(path, ".") {
			record, _ := value.(map[string]any)
			value = record[key]
		}
		text, _ := value.(string)
		complete = complete && cmp.Or(text, fallback) != ""
		return cmp.Or(text, fallback)
	})
	if !complete || IsVaultReference(filled) {
		return nil
	}
	for _, host := range hostsIn(filled) {
		addresses = append(addresses, Address{first, host})
	}
	return addresses
}

var scheme = regexp.MustCompile(`^\s*(?:[A-Za-z][\w+.-]*:)?//+`)

// hostsIn returns each part of a URL or a host that could be taken for the host. Kong's URL parsers
// disagree about where a user's name, a query or a fragment ends it.
func hostsIn(address string) (hosts []string) {
	authority, _, _ := strings.Cut(scheme.ReplaceAllString(address, ""), "/")
	if decoded, err := url.PathUnescape(authority); err == nil {
		authority = decoded
	}
	for part := range strings.FieldsFuncSeq(authority, func(c rune) bool { return c <= ' ' || strings.ContainsRune(`@?#;\/`, c) }) {
		if inBrackets, found := strings.CutPrefix(part, "["); found {
			part, _, _ = strings.Cut(inBrackets, "]")
		} else if !isIP(part) {
			part, _, _ = strings.Cut(part, ":")
		}
		hosts = append(hosts, part)
	}
	return hosts
}
