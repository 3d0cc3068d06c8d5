package validation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/pkg/kongrant"
)

// verdict is a value on which kongrant and Kong have disagreed, or that stands beside one.
type verdict struct {
	manifests []object
	// refusedOn has a letter for each flavor that must refuse it: Compatible, Expressions or Traditional.
	refusedOn, because string
}

func verdicts() []verdict {
	count := 0
	next := func() tenant { count++; return tenant{namespace: fmt.Sprint("t", count)} }
	ingress := func(annotations object, path, pathType string) []object {
		t := next()
		return []object{t.service(nil), t.ingress(annotations, t.ownHost(), path, pathType)}
	}
	path := func(pattern string) []object { return ingress(nil, "/~"+pattern, "ImplementationSpecific") }
	annotated := func(key, value string) []object { return ingress(object{"konghq.com/" + key: value}, "/", "Prefix") }
	gateway := func(kind, field string, criterion any) []object {
		t := next()
		return []object{t.service(nil), t.gatewayRoute(kind, object{field: criterion}, nil)}
	}
	pattern := func(value string) object { return object{"type": "RegularExpression", "value": value} }
	header := func(value string) []object {
		return gateway("HTTPRoute", "headers", []object{lo.Assign(pattern(value), object{"name": "a"})})
	}
	operator := func(kind string, spec object) []object { return []object{next().operatorKind(kind, spec)} }
	source := func(ip string) []object {
		return operator("KongRoute", object{"protocols": []string{"tcp"}, "sources": []object{{"ip": ip}}})
	}
	upstream := func(spec object) []object {
		return operator("KongUpstream", lo.Assign(spec, object{"name": next().ownHost()}))
	}
	active := func(check object) []object { return upstream(object{"healthchecks": object{"active": check}}) }
	policy := func(failures int) []object {
		t, checks := next(), object{"healthchecks": object{"passive": object{"unhealthy": object{"tcpFailures": failures}}}}
		return []object{
			t.manifest("configuration.konghq.com/v1beta1", "KongUpstreamPolicy", nil, object{"spec": checks}),
			t.service(object{"konghq.com/upstream-policy": "x"}), t.plainIngress(nil),
		}
	}
	jwt := func(key string) []object {
		t := next()
		return t.withCredential("jwt", map[string]string{"key": t.namespace, "algorithm": "RS256", "rsa_public_key": key})
	}
	return []verdict{
		{path(`/files/[\w-.]+`), "CET", `put "-" last`},
		{path(`/users/{id}`), "CE", `write "\{"`},
		{path(`/[[]`), "CE", `closing "]"`},
		{path(`/a{,3}`), "CE", "starts no count"},
		{path(`/\0`), "CE", "no escape"},
		{path(`/(?<n>a)(?<n>b)`), "CET", `named "n"`},
		{path(`/(?!a)(b)\1`), "CE", "look ahead"},
		{path(`/(?<!a+)`), "CET", "lookbehind"},
		{path(`/\x{100}`), "CET", "no byte"},
		{path(`/[\w-]{1,300}`), "CE", "more than 16 MiB"},
		{path(`/(ab){9000}`), "CET", "too large for PCRE"},
		{path(`/\w{1,60}/\w{1,60}`), "", ""},
		{path(`/\<a{1001}b++\p{Greek}`), "", ""},
		{path(`/(?x) a`), "", ""},
		{ingress(nil, `/~/a\/`, "Prefix"), "", ""},
		{ingress(nil, "/"+strings.Repeat("a", 40_000), "Exact"), "CET", "over the limit"},
		{annotated("headers.a", `~*v{1`), "CE", "starts no count"},
		{annotated("headers.a", `plain,~*(`), "CE", `closing ")"`},
		{annotated("headers.a", `~*(?P<n>a)`), "CE", "lower case"},
		{annotated("headers.a", `~*(?!a)`), "CE", "look ahead"},
		{annotated("headers.a", "a\x00b"), "CET", "NUL"},
		{annotated("snis", "*.a.test"), "T", "server name"},
		{gateway("HTTPRoute", "path", pattern(`/users/{id}`)), "CE", "starts no count"},
		{gateway("HTTPRoute", "path", pattern(`/\u{e9}`)), "CT", "no escape"},
		{header(`\D`), "C", "upper-case"},
		{header(`v{1`), "CE", "starts no count"},
		{gateway("GRPCRoute", "method", object{"type": "RegularExpression", "service": `[\w-.]+`}), "CET", `put "-" last`},
		{operator("KongRoute", object{"paths": []string{`~/users/{id}`}}), "CE", "starts no count"},
		{source("::ffff:192.0.2.1"), "CE", "hexadecimal"},
		{source("2001:db8::1/64"), "CE", "2001:db8::/64"},
		{source("192.0.2.1/0"), "CE", "0.0.0.0/0"},
		{source("192.0.2.1/24"), "", ""},
		{operator("KongService", object{"host": "[2001:db8::1]"}), "", ""},
		{operator("KongService", object{"host": strings.Repeat("a", 256)}), "CET", "not a host"},
		{policy(255), "CET", "from 0 to 254"},
		{policy(254), "", ""},
		{active(object{"healthy": object{"interval": 1, "successes": 255}}), "CET", "from 0 to 254"},
		{active(object{"type": "grpc", "healthy": object{"interval": 1}}), "CET", `not "grpc"`},
		{active(object{"type": "grpc"}), "", ""},
		{active(object{"headers": object{"a": []string{""}}}), "CET", "empty value"},
		{upstream(object{"healthchecks": object{"threshold": 100.5}}), "CET", "from 0 to 100"},
		{upstream(object{"host_header": "[2001:db8::1]:80"}), "", ""},
		{upstream(object{"hash_on": "query_arg", "hash_on_cookie": "a"}), "CET", "needs the name"},
		{upstream(object{"hash_on_header": "a", "hash_fallback_header": "a"}), "CET", "must differ"},
		{upstream(object{"hash_on": "header", "hash_on_header": "a", "hash_fallback": "header", "hash_fallback_header": "b"}), "", ""},
		{upstream(object{"algorithm": "latency", "hash_on": "ip", "hash_fallback": "path"}), "CET", "cannot fall back"},
		{upstream(object{"hash_on": "cookie", "hash_on_cookie": "é"}), "CET", "cookie name"},
		{jwt(publicKeys[0]), "", ""},
		{jwt(publicKeys[1]), "CET", "PEM public key"},
	}
}

var flavorLetters = map[kongrant.RouterFlavor]string{kongrant.TraditionalCompatible: "C", kongrant.Expressions: "E", kongrant.Traditional: "T"}

func TestVerdicts(t *testing.T) {
	for _, flavor := range flavors {
		for _, v := range verdicts() {
			if got := refusals(translate(t, flavor, v.manifests...)); strings.Contains(v.refusedOn, flavorLetters[flavor]) {
				assert.Contains(t, got, v.because, "%s: %s", flavor, shown(v.manifests))
			} else {
				assert.Empty(t, got, "%s: %s", flavor, shown(v.manifests))
			}
		}
	}
}

func TestKongLoadsTheTranslationOfAllVerdicts(t *testing.T) {
	for _, flavor := range flavors {
		all := translate(t, flavor, lo.FlatMap(verdicts(), func(v verdict, _ int) []object { return v.manifests })...)
		require.NoError(t, startKong(t, flavor).load(t, all.DBLess()), flavor)
	}
}
