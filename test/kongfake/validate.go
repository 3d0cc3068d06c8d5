package kongfake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

var bundled = strings.Fields(`acl acme ai-prompt-decorator ai-prompt-guard ai-prompt-template ai-proxy ai-request-transformer
	ai-response-transformer aws-lambda azure-functions basic-auth bot-detection correlation-id cors datadog file-log grpc-gateway
	grpc-web hmac-auth http-log ip-restriction jwt key-auth ldap-auth loggly oauth2 opentelemetry post-function pre-function
	prometheus proxy-cache rate-limiting redirect request-size-limiting request-termination request-transformer
	response-ratelimiting response-transformer session standard-webhooks statsd syslog tcp-log udp-log zipkin`)

func schema(w http.ResponseWriter, r *http.Request) {
	traits, _ := kongspec.Target{}.Plugin(r.PathValue("name"))
	protocols := kongspec.HTTPProtocols
	if !traits.HTTPOnly {
		protocols = slices.Concat(protocols, kongspec.StreamProtocols)
	}
	fields := []object{{"protocols": object{"elements": object{"one_of": protocols}}}}
	for field, forbidden := range map[string]bool{"consumer": traits.NoConsumer, "route": traits.NoRoute, "service": traits.NoService} {
		if forbidden {
			fields = append(fields, object{field: object{"type": "foreign", "eq": nil}})
		}
	}
	reply(w, http.StatusOK, object{"fields": fields})
}

// UnknownField begins the name of a config field that no plugin has. Besides that, the stand-in
// refuses a rate limit that is not a positive number, an ip-restriction entry with a letter
// beyond f, a lookahead in a path, a repeated custom_id and a reference to nothing.
const UnknownField = "no_such"

type fault struct {
	collection     string
	entity         entity
	field, message string
}

// validate returns Kong's reply to a configuration that it would refuse. As in Kong, faults in
// single entities hide those between entities, which flatten_errors does not describe at all.
func validate(entities map[string][]entity, options Options, flattened bool) (int, object) {
	faults := lo.FlatMap(entities["plugins"], func(plugin entity, _ int) []fault { return pluginFaults(plugin, options.plugins()) })
	for _, route := range entities["routes"] {
		paths, _ := route["paths"].([]any)
		for i, path := range paths {
			if options.Flavor != kongspec.Traditional && strings.Contains(fmt.Sprint(path), "(?=") {
				faults = append(faults, fault{"routes", route, fmt.Sprint("paths.", i+1), fmt.Sprintf("invalid regex: '%s'", path)})
			}
		}
	}
	named := len(faults) > 0
	if !named {
		faults = crossFaults(entities)
	}
	if len(faults) == 0 {
		return 0, nil
	}
	if !named && slices.ContainsFunc(faults, func(f fault) bool { return f.collection == "plugins" }) {
		return http.StatusInternalServerError, object{"message": "An unexpected error occurred"}
	}
	refusal := object{"code": 14, "name": "invalid declarative configuration", "fields": object{}}
	switch {
	case !flattened:
		refusal["fields"] = lo.GroupByMap(faults, func(f fault) (string, string) { return f.collection, f.message })
	case !named:
		refusal["flattened_errors"] = object{}
	default:
		refusal["flattened_errors"] = lo.Map(faults, func(f fault, _ int) object {
			return object{
				"entity_type": strings.TrimSuffix(f.collection, "s"), "entity_name": f.entity["name"], "entity_id": f.entity["id"],
				"entity_tags": f.entity["tags"], "entity": f.entity, "errors": []object{{"type": "field", "field": f.field, "message": f.message}},
			}
		})
	}
	return http.StatusBadRequest, refusal
}

func pluginFaults(plugin entity, available []string) (faults []fault) {
	add := func(field, message string) { faults = append(faults, fault{"plugins", plugin, field, message}) }
	name := plugin.text("name")
	if !slices.Contains(available, name) {
		add("name", fmt.Sprintf("plugin '%s' not enabled; add it to the 'plugins' configuration property", name))
	}
	config, _ := plugin["config"].(map[string]any)
	for field, value := range config {
		switch number, isNumber := value.(float64); {
		case strings.HasPrefix(field, UnknownField):
			add("config."+field, "unknown field")
		case name == "rate-limiting" && slices.Contains([]string{"second", "minute", "hour"}, field) && value != nil && number <= 0:
			if isNumber {
				add("config."+field, "value must be greater than 0")
			} else {
				add("config."+field, "expected a number")
			}
		case name == "ip-restriction" && (field == "allow" || field == "deny"):
			list, _ := value.([]any)
			for i, address := range list {
				if strings.Trim(fmt.Sprint(address), "0123456789abcdef.:/") != "" {
					add(fmt.Sprint("config.", field, ".", i+1), fmt.Sprintf("invalid ip or cidr range: '%s'", address))
				}
			}
		}
	}
	return faults
}

func crossFaults(entities map[string][]entity) (faults []fault) {
	customID := func(e entity) string { return cmp.Or(e.text("custom_id"), e.text("id")) }
	for _, consumer := range lo.FindDuplicatesBy(entities["consumers"], customID) {
		faults = append(faults, fault{
			"consumers", consumer, "custom_id",
			fmt.Sprintf("uniqueness violation: 'consumers' entity with custom_id set to '%s' already declared", customID(consumer)),
		})
	}
	ids := idsByHandle(entities)
	for collection, list := range entities {
		for _, e := range list {
			for field, target := range references {
				if name := e.text(field); name != "" && ids[handle{target, name}] == "" {
					faults = append(faults, fault{
						collection, e, field, fmt.Sprintf("invalid reference '%s: %s' (no such entry in '%s')", field, name, target),
					})
				}
			}
		}
	}
	return faults
}
