package validation

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/pkg/kongrant"
)

// sample is a value as a tenant writes it, and as Kong would be given it if nobody checked.
type sample struct {
	manifests  []object
	collection string
	entity     object
	// sameVerdict is set where loading would not show that we passed too much.
	sameVerdict bool
}

// tenant makes the samples of one namespace.
type tenant struct {
	generator
	flavor    kongrant.RouterFlavor
	namespace string
}

// fields has, for each thing that a tenant controls, how many samples a seed gets and how one is made.
var fields = map[string]struct {
	count  int
	sample func(tenant) sample
}{
	"Ingress path":          {30, tenant.ingressPath},
	"Ingress regex":         {150, tenant.ingressRegex},
	"Ingress host":          {30, tenant.ingressHost},
	"route annotation":      {60, tenant.routeAnnotation},
	"header regex":          {100, tenant.headerRegex},
	"rewrite":               {10, tenant.rewrite},
	"HTTPRoute":             {100, tenant.httpRoute},
	"GRPCRoute":             {20, tenant.grpcRoute},
	"KongRoute":             {100, tenant.kongRoute},
	"KongRoute for streams": {40, tenant.streamRoute},
	"Service annotation":    {40, tenant.serviceAnnotation},
	"KongService":           {60, tenant.kongService},
	"KongUpstream":          {100, tenant.kongUpstream},
	"KongUpstreamPolicy":    {30, tenant.upstreamPolicy},
	"KongTarget":            {30, tenant.kongTarget},
	"KongConsumer":          {15, tenant.consumer},
	"credential":            {50, tenant.credential},
}

const anyID = "00000000-0000-4000-8000-000000000000"

func (t tenant) ownHost() string { return t.namespace + ".test" }

func (t tenant) manifest(apiVersion, kind string, annotations, rest object) object {
	metadata := object{"namespace": t.namespace, "name": "x", "annotations": lo.Assign(annotations, object{"kubernetes.io/ingress.class": "kong"})}
	return lo.Assign(object{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}, rest)
}

func (t tenant) operatorKind(kind string, spec object) object {
	return t.manifest("configuration.konghq.com/v1alpha1", kind, nil, object{"spec": spec})
}

func (t tenant) service(annotations object) object {
	return t.manifest("v1", "Service", annotations, object{"spec": object{"ports": []object{{"port": 80}}}})
}

func (t tenant) ingress(annotations object, host, path, pathType string) object {
	backend := object{"service": object{"name": "x", "port": object{"number": 80}}}
	rule := object{"host": host, "http": object{"paths": []object{{"path": path, "pathType": pathType, "backend": backend}}}}
	return t.manifest("networking.k8s.io/v1", "Ingress", annotations, object{"spec": object{"rules": []object{rule}}})
}

func (t tenant) plainIngress(annotations object) object {
	return t.ingress(annotations, t.ownHost(), "/", "Prefix")
}

func (t tenant) route(entity, manifest object) sample {
	return sample{manifests: []object{manifest, t.service(nil)}, collection: "routes", entity: entity}
}

// some keeps one to most of the settings.
func (t tenant) some(most int, settings object) object {
	names := slices.Sorted(maps.Keys(settings))
	return lo.PickByKeys(settings, t.list(most, func() string { return pick(t.generator, names...) }))
}

func (t tenant) ingressPath() sample {
	path := t.path()
	return t.route(object{"paths": []string{path}}, t.ingress(nil, t.ownHost(), path, t.word("Exact Prefix ImplementationSpecific")))
}

func (t tenant) ingressRegex() sample {
	pattern, pathType := "/"+t.regex(), t.word("Prefix ImplementationSpecific ImplementationSpecific")
	return t.route(object{"paths": []string{"~" + pattern}}, t.ingress(nil, t.ownHost(), "/~"+pattern, pathType))
}

func (t tenant) ingressHost() sample {
	host := t.host()
	return t.route(object{"hosts": []string{host}}, t.ingress(nil, host, "/"+t.namespace, "Prefix"))
}

func (t tenant) method() string { return t.spoil(t.word("GET POST PURGE get M-SEARCH")) }

func (t tenant) routeAnnotation() sample {
	name, value, host, method, number := t.text(), t.text(), t.host(), t.method(), t.number()
	choice := pick(t.generator, []struct {
		annotation, value string
		entity            object
	}{
		{"methods", method, object{"methods": []string{method}}},
		{"snis", host, object{"snis": []string{host}}},
		{"host-aliases", host, object{"hosts": []string{host}}},
		{"headers." + name, value, object{"headers": object{name: []string{value}}}},
		{"tags", value, object{"tags": []string{value}}},
		{"regex-priority", fmt.Sprint(number), object{"regex_priority": number}},
		{"https-redirect-status-code", fmt.Sprint(number), object{"https_redirect_status_code": number}},
	}...)
	manifest := t.ingress(object{"konghq.com/" + choice.annotation: choice.value}, t.ownHost(), "/"+t.namespace, "Prefix")
	return t.route(lo.Assign(choice.entity, object{"paths": []string{"/"}}), manifest)
}

// withPCRE has Kong try a pattern in PCRE. The traditional router does not before a request comes.
func withPCRE(s sample, pattern string) sample {
	s.collection, s.entity, s.sameVerdict = "plugins", pcrePlugin(pattern), true
	return s
}

func pcrePlugin(pattern string) object {
	return object{"name": "bot-detection", "config": object{"allow": []string{pattern}}}
}

func (t tenant) headerRegex() sample {
	pattern := t.regex() + "z" // An annotation loses the space at its end.
	values := append(pick(t.generator, nil, nil, []string{"plain"}), "~*"+pattern)
	annotations := object{"konghq.com/headers.a": strings.Join(values, "§"), "konghq.com/headers-separator": "§"}
	s := t.route(object{"headers": object{"a": values}}, t.plainIngress(annotations))
	if t.flavor == kongrant.Traditional && len(values) == 1 {
		return withPCRE(s, pattern)
	}
	return s
}

func (t tenant) rewrite() sample {
	s := t.route(nil, t.ingress(object{"konghq.com/rewrite": t.path() + t.word(`$1 \$( $1$2 a`)}, t.ownHost(), "/~/(a)(.*)", "ImplementationSpecific"))
	s.collection = ""
	return s
}

func (t tenant) gatewayRoute(kind string, match, filter object) object {
	rule := object{"matches": []object{match}, "backendRefs": []object{{"name": "x", "port": 80}}}
	if filter != nil {
		rule["filters"] = []object{filter}
	}
	spec := object{"parentRefs": []object{{"name": "absent"}}, "hostnames": []string{t.ownHost()}, "rules": []object{rule}}
	return t.manifest("gateway.networking.k8s.io/v1", kind, nil, object{"spec": spec})
}

// expression is a route that hands a pattern to the Rust crate as it is.
func expression(field, pattern string) object {
	return object{"expression": field + ` ~ "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(pattern) + `"`}
}

func (t tenant) httpRoute() sample {
	pattern, name, value := t.regex(), t.text(), t.text()
	regexOf := func(list string) object {
		return t.gatewayRoute("HTTPRoute", object{list: []object{{"type": "RegularExpression", "name": "a", "value": pattern}}}, nil)
	}
	switch kind := t.IntN(8); {
	case kind < 3:
		entity := object{"paths": []string{"~/" + pattern}}
		if t.flavor == kongrant.Expressions {
			entity = expression("http.path", "^/"+pattern)
		}
		return t.route(entity, t.gatewayRoute("HTTPRoute", object{"path": object{"type": "RegularExpression", "value": "/" + pattern}}, nil))
	case kind == 3:
		match := object{"headers": []object{{"name": name, "value": value}}}
		return t.route(object{"headers": object{name: []string{value}}}, t.gatewayRoute("HTTPRoute", match, nil))
	case kind == 4:
		path := t.path()
		rewrite := object{"type": "URLRewrite", "urlRewrite": object{"path": object{"type": "ReplacePrefixMatch", "replacePrefixMatch": "/b"}}}
		return t.route(object{"paths": []string{path}}, t.gatewayRoute("HTTPRoute", object{"path": object{"value": path}}, pick(t.generator, nil, rewrite)))
	case t.flavor == kongrant.Expressions:
		return t.route(expression("http.headers.a", pattern), regexOf(t.word("headers queryParams")))
	case t.flavor == kongrant.Traditional:
		return withPCRE(t.route(nil, regexOf("headers")), "(?i)"+pattern)
	}
	return t.route(object{"headers": object{"a": []string{"~*(?i)" + pattern}}}, regexOf("headers"))
}

func (t tenant) grpcRoute() sample {
	s := t.route(nil, t.gatewayRoute("GRPCRoute", object{"method": object{"type": "RegularExpression", "service": t.regex(), "method": t.regexOfDepth(0)}}, nil))
	s.collection = ""
	return s
}

func (t tenant) operatorRoute(spec object) sample {
	entity := lo.Assign(spec)
	if protocols, _ := spec["protocols"].([]string); len(protocols) > 0 && strings.HasPrefix(protocols[0], "grpc") {
		entity["strip_path"] = false
	}
	return sample{manifests: []object{t.operatorKind("KongRoute", spec)}, collection: "routes", entity: entity}
}

func (t tenant) kongRoute() sample {
	pattern := "~*" + t.regex()
	if t.flavor == kongrant.Traditional {
		pattern = "~*a" // Its schema takes any text here, so headerRegex asks PCRE.
	}
	return t.operatorRoute(lo.Assign(object{"hosts": []string{t.ownHost()}}, t.some(2, object{
		"name": t.namespace + t.text(), "tags": t.list(2, t.text), "hosts": t.list(2, t.host), "snis": t.list(1, t.host), "methods": t.list(2, t.method),
		"paths":     t.list(2, func() string { return pick(t.generator, t.path(), "~/"+t.regex()) }),
		"headers":   object{t.text(): lo.Drop(t.list(3, func() string { return pick(t.generator, t.text(), t.text(), pattern, "") }), t.IntN(2))},
		"protocols": t.list(2, func() string { return t.word("http https http https grpc grpcs tcp ws") }),
		"sources":   []object{{"port": 80}}, "path_handling": t.word("v0 v1 v2"),
		"regex_priority": t.number(), "https_redirect_status_code": t.number(),
	})))
}

func (t tenant) streamRoute() sample {
	end := func() []object {
		return []object{t.some(2, object{"ip": t.address() + pick(t.generator, "", "/"+t.word("0 8 24 32 33 64 128 024")), "port": t.number()})}
	}
	protocols := t.list(2, func() string { return t.word("tcp tcp tls tls udp tls_passthrough") })
	return t.operatorRoute(lo.Assign(object{"protocols": protocols}, t.some(2, object{"sources": end(), "destinations": end(), "snis": t.list(1, t.host)})))
}

func (t tenant) serviceSettings() object {
	return object{
		"protocol": t.word("http https grpc grpcs tcp tls udp tls_passthrough ws ftp"), "path": t.path(), "retries": t.number(),
		"connect_timeout": t.number(), "read_timeout": t.number(), "write_timeout": t.number(), "tls_verify_depth": t.number(),
	}
}

func (t tenant) serviceAnnotation() sample {
	settings := lo.Assign(object{"protocol": "https"}, t.some(1, t.serviceSettings()))
	s := sample{collection: "services", entity: lo.Assign(settings, object{"host": "a.test"})}
	if t.oneIn(4) {
		settings = object{"host_header": t.host()}
		s = sample{collection: "upstreams", entity: lo.Assign(settings, object{"name": "a.test"})}
	}
	annotations := lo.MapEntries(settings, func(name string, value any) (string, any) {
		return "konghq.com/" + strings.ReplaceAll(name, "_", "-"), fmt.Sprint(value)
	})
	s.manifests = []object{t.service(annotations), t.plainIngress(nil)}
	return s
}

func (t tenant) kongService() sample {
	spec := lo.Assign(object{"host": t.ownHost()},
		t.some(3, lo.Assign(t.serviceSettings(), object{"name": t.namespace + t.text(), "host": t.host(), "port": t.number(), "tls_verify": true})))
	return sample{manifests: []object{t.operatorKind("KongService", spec)}, collection: "services", entity: spec}
}

func (t tenant) healthchecks() object {
	outcome := func(counters ...string) object {
		settings := object{"http_statuses": []int{pick(t.generator, 200, 500, t.number())}, "interval": pick[any](t.generator, 1, 1, t.number(), 0.5)}
		for _, counter := range counters {
			settings[counter] = pick(t.generator, 1, 1, 2, 254, 255, t.number())
		}
		return t.some(2, settings)
	}
	check := func() object {
		return t.some(2, object{
			"type": t.word("http http https tcp tcp grpc grpcs udp"), "healthy": outcome("successes"), "unhealthy": outcome("tcp_failures", "http_failures", "timeouts"),
		})
	}
	active := lo.Assign(check(), t.some(1, object{
		"concurrency": t.number(), "timeout": pick[any](t.generator, t.number(), 0.5), "http_path": t.path(), "https_sni": t.host(),
		"headers": object{t.text(): lo.Drop(t.list(2, func() string { return pick(t.generator, t.text(), "") }), t.IntN(2))},
	}))
	return t.some(2, object{"active": active, "passive": check(), "threshold": pick[any](t.generator, 0, 50, 100, t.number(), 100.5, -0.5, 0.5)})
}

// kongUpstream has no targets, so its health checks reach nothing.
func (t tenant) kongUpstream() sample {
	input := func() string { return t.word("none consumer ip header cookie path query_arg uri_capture") }
	source := func() string { return pick(t.generator, "a", "a", "b", "", t.text()) }
	spec := pick(t.generator,
		object{"healthchecks": t.healthchecks()},
		t.some(2, object{"name": t.host(), "host_header": t.host(), "slots": t.number(), "algorithm": t.word("round-robin latency consistent-hashing x")}),
		lo.Assign(t.some(3, object{"hash_on": input(), "hash_fallback": input(), "algorithm": t.word("round-robin least-connections latency")}), t.some(6, object{
			"hash_on_header": source(), "hash_fallback_header": source(), "hash_on_query_arg": source(), "hash_fallback_query_arg": source(),
			"hash_on_uri_capture": source(), "hash_fallback_uri_capture": source(), "hash_on_cookie": source(), "hash_on_cookie_path": pick(t.generator, "/", t.path()),
		})))
	spec = lo.Assign(object{"name": "upstream." + t.ownHost()}, spec)
	return sample{manifests: []object{t.operatorKind("KongUpstream", spec)}, collection: "upstreams", entity: spec}
}

// camelCased spells Kong's field names as a KongUpstreamPolicy does.
func camelCased(settings object) object {
	return lo.MapEntries(settings, func(name string, value any) (string, any) {
		if inner, isObject := value.(object); isObject && name != "headers" {
			value = camelCased(inner)
		}
		return lo.CamelCase(name), value
	})
}

func (t tenant) upstreamPolicy() sample {
	checks := t.healthchecks()
	policy := t.manifest("configuration.konghq.com/v1beta1", "KongUpstreamPolicy", nil, object{"spec": object{"healthchecks": camelCased(checks)}})
	return sample{
		manifests:  []object{policy, t.service(object{"konghq.com/upstream-policy": "x"}), t.plainIngress(nil)},
		collection: "upstreams", entity: object{"name": "a.test", "healthchecks": checks},
	}
}

func (t tenant) kongTarget() sample {
	target := object{"target": t.host(), "weight": pick(t.generator, 100, t.number())}
	return sample{
		manifests: []object{
			t.operatorKind("KongUpstream", object{"name": "upstream." + t.ownHost()}),
			t.operatorKind("KongTarget", lo.Assign(target, object{"upstreamRef": object{"name": "x"}})),
		},
		collection: "targets", entity: lo.Assign(target, object{"upstream": object{"id": anyID}}),
	}
}

func (t tenant) consumer() sample {
	names := t.some(2, object{"username": t.text() + t.namespace, "custom_id": t.text() + t.namespace})
	return sample{manifests: []object{t.manifest("configuration.konghq.com/v1", "KongConsumer", nil, names)}, collection: "consumers", entity: names}
}

var publicKeys = func() []string {
	key := lo.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	public := lo.Must(x509.MarshalPKIXPublicKey(&key.PublicKey))
	return []string{
		encode("PUBLIC KEY", public), encode("PUBLIC KEY", public[:40]), encode("CERTIFICATE", public),
		encode("PRIVATE KEY", lo.Must(x509.MarshalPKCS8PrivateKey(key))), "not a key",
	}
}()

func (t tenant) credential() sample {
	unique := t.text() + t.namespace
	choice := pick(t.generator, []struct {
		kind, collection string
		values           object
	}{
		{"key-auth", "keyauth_credentials", object{"key": unique, "ttl": t.number()}},
		{"basic-auth", "basicauth_credentials", object{"username": unique, "password": t.text()}},
		{"hmac-auth", "hmacauth_credentials", object{"username": unique, "secret": t.text()}},
		{"acl", "acls", object{"group": unique}},
		{"jwt", "jwt_secrets", object{"key": unique, "algorithm": t.word("HS256 RS256 PS512 ES256 EdDSA none"), "rsa_public_key": pick(t.generator, publicKeys...)}},
		{"oauth2", "oauth2_credentials", object{
			"name": t.text(), "client_id": unique, "client_secret": t.text(), "hash_secret": t.oneIn(4),
			"redirect_uris": []string{t.spoil(t.word("https://a.test/b app://a a.test/b https://a.test/#c"))},
		}},
	}...)
	data := lo.MapValues(choice.values, func(value any, _ string) string {
		if list, isList := value.([]string); isList {
			return list[0]
		}
		return fmt.Sprint(value)
	})
	entity := lo.Assign(choice.values, object{"consumer": object{"id": anyID}})
	return sample{manifests: t.withCredential(choice.kind, data), collection: choice.collection, entity: entity}
}

func (t tenant) withCredential(kind string, data map[string]string) []object {
	secret := t.manifest("v1", "Secret", nil, object{"stringData": data})
	secret["metadata"] = object{"namespace": t.namespace, "name": "x", "labels": object{"konghq.com/credential": kind}}
	return []object{secret, t.manifest("configuration.konghq.com/v1", "KongConsumer", nil, object{"username": t.namespace, "credentials": []string{"x"}})}
}
