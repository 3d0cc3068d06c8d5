package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/analysis/audit"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const (
	kong         = "configuration.konghq.com"
	fromServices = `{group: "", kind: Service, namespace: shop}`
	fromPartners = "{group: " + kong + ", kind: KongConsumer, namespace: partners}"
	toAll        = "{group: " + kong + ", kind: KongPlugin}"
	toLimit      = "{group: " + kong + ", kind: KongPlugin, name: limit}"
)

func object(apiVersion, kind, path, annotations, body string) string {
	namespace, name, _ := strings.Cut(path, "/")
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s, annotations: {kubernetes.io/ingress.class: kong, %s}}, %s}\n",
		apiVersion, kind, namespace, name, annotations, body)
}

func plugin(path, pluginType, annotations string) string {
	return object(kong+"/v1", "KongPlugin", path, annotations, "plugin: "+pluginType)
}

func global(pluginType string) string {
	return labelled(`global: "true"`, object(kong+"/v1", "KongClusterPlugin", "none/everywhere", "", "plugin: "+pluginType))
}

func labelled(label, object string) string {
	return strings.Replace(object, "metadata: {", "metadata: {labels: {"+label+"}, ", 1)
}

func grant(annotations, from, to string) string {
	return object("gateway.networking.k8s.io/v1", "ReferenceGrant", "platform/grant", annotations, "spec: {from: ["+from+"], to: ["+to+"]}")
}

func app(namespace, plugins string) string {
	return object("v1", "Service", namespace+"/api", "konghq.com/plugins: '"+plugins+"'", "spec: {ports: [{port: 80}]}") +
		object("networking.k8s.io/v1", "Ingress", namespace+"/api", "",
			"spec: {rules: [{host: "+namespace+".test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}}]}")
}

func consumer(path, plugins string) string {
	_, name, _ := strings.Cut(path, "/")
	return object(kong+"/v1", "KongConsumer", path, "konghq.com/plugins: '"+plugins+"'", "username: "+name+", credentials: ["+name+"]") +
		labelled("konghq.com/credential: key-auth", object("v1", "Secret", path, "", "stringData: {key: "+name+"}"))
}

func gateway(from, controllerSuffix string) string {
	return object("gateway.networking.k8s.io/v1", "GatewayClass", "none/kong", "",
		"spec: {controllerName: "+stage.DefaultGatewayController+controllerSuffix+"}") +
		object("gateway.networking.k8s.io/v1", "Gateway", "edge/edge", "",
			"spec: {gatewayClassName: kong, listeners: [{name: web, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: "+from+"}}}]}")
}

func run(t *testing.T, manifests string) (*store.Store, *translator.Result, []findings.Finding) {
	t.Helper()
	set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(manifests), "default")
	require.NoError(t, err)
	objects := store.New(set.Entries...)
	result := translator.Translate(objects, translator.Options{})
	return objects, result, findings.Normalize(audit.Run(objects, result, translator.Options{}, audit.FileCoverage(objects)))
}

func TestAudit(t *testing.T) {
	var (
		limit    = plugin("platform/limit", "rate-limiting", "")
		never    = plugin("platform/limit", "rate-limiting", "kongrant.io/combine: never")
		always   = plugin("platform/limit", "rate-limiting", "kongrant.io/combine: always")
		shop     = app("shop", "platform:limit")
		platform = app("platform", "limit")
		bystand  = consumer("partners/alice", "")
		joined   = consumer("partners/alice", "platform:limit")
		auth     = plugin("shop/auth", "key-auth", "") + consumer("shop/bob", "")
	)
	for name, c := range map[string]struct{ manifests, want string }{
		"a grant in use":                      {limit + shop + grant("", fromServices, toLimit), ""},
		"an unused grant":                     {limit + app("shop", "") + grant("", fromServices, toLimit), "info UnusedGrant grant spec: nothing uses"},
		"an unused entry":                     {never + shop + bystand + grant("", fromServices+","+fromPartners, toLimit), "spec.from[1]: no KongConsumer"},
		"a grant for a namespace not at hand": {limit + grant("", fromServices, toLimit), ""},
		"a grant for a mistyped reference":    {limit + app("shop", "platform/limit") + grant("", fromServices, toLimit), ""},
		"another controller's grant":          {app("shop", "") + grant("", fromServices, "{group: example.test, kind: Bucket}"), ""},

		"no name, and all in use": {limit + shop + grant("", fromServices, toAll), ""},
		"no name, and more exposed": {
			limit + shop + plugin("platform/log", "http-log", "") + grant("", fromServices, toAll),
			"warning BroadGrant grant spec.to[0]: an entry of spec.to has no name, so the grant also opens objects that nobody uses through it: KongPlugin log",
		},
		"no name, but one type": {limit + shop + plugin("platform/log", "http-log", "") + grant("kongrant.io/plugin-types: rate-limiting", fromServices, toAll), ""},

		"callers could narrow":                {limit + platform + grant("", fromPartners, toAll), "warning CouldNarrow grant spec.to[0]: a KongConsumer"},
		"callers could narrow, by name":       {limit + platform + grant("", fromPartners, toLimit), "warning CouldNarrow grant"},
		"callers cannot narrow another type":  {limit + platform + grant("kongrant.io/plugin-types: cors", fromPartners, toLimit), ""},
		"callers cannot narrow under never":   {never + platform + grant("", fromPartners, toAll), ""},
		"callers cannot narrow key-auth":      {plugin("platform/limit", "key-auth", "") + platform + grant("", fromPartners, toAll), ""},
		"callers cannot lift access control":  {plugin("platform/limit", "ip-restriction", "") + platform + grant("", fromPartners, toAll), ""},
		"one remote caller keeps it narrow":   {limit + platform + joined + grant("", fromPartners, toLimit), "info CouldWiden limit"},
		"a local caller keeps it narrow":      {limit + platform + joined + consumer("platform/carol", "limit") + grant("", fromPartners, toLimit), ""},
		"Narrowed speaks for several callers": {limit + platform + joined + consumer("partners/dan", "platform:limit") + grant("", fromPartners, toLimit), ""},
		"always never widens":                 {always + platform + joined + grant("", fromPartners, toLimit), ""},

		"a caller replaces a global plugin": {global("rate-limiting") + limit + consumer("platform/carol", "limit"), "warning Overrides carol"},

		"a listener open to all":        {gateway("All", ""), "warning OpenListener edge spec.listeners[0].allowedRoutes.namespaces.from"},
		"a listener for its namespace":  {gateway("Same", ""), ""},
		"another controller's listener": {gateway("All", "-other"), "warning PassedOver kong spec.controllerName"},
		"a Secret grant with no name": {
			strings.Replace(gateway("Same", ""), "protocol: HTTP", "protocol: HTTPS, tls: {certificateRefs: [{namespace: platform, name: tls}]}", 1) +
				grant("", "{group: gateway.networking.k8s.io, kind: Gateway, namespace: edge}", `{group: "", kind: Secret}`),
			"warning BroadGrant grant spec.to[0]: an entry of spec.to has no name, so the grant opens every Secret",
		},

		"consumers of one namespace":  {auth + app("shop", "auth"), ""},
		"consumers of two namespaces": {auth + app("shop", "auth") + bystand, "warning NotAdmitted alice credentials: no route admits this consumer"},
		"a grant that admits": {
			plugin("platform/limit", "key-auth", "") + platform + bystand + grant("", fromPartners, toLimit), "",
		},
		"global authentication":       {global("key-auth") + consumer("shop/bob", "") + app("shop", "") + bystand, "warning NotAdmitted alice"},
		"credentials of another type": {plugin("shop/auth", "jwt", "") + consumer("shop/bob", "") + app("shop", "auth") + bystand, ""},
	} {
		_, _, found := run(t, c.manifests)
		if assert.Len(t, found, min(len(c.want), 1), name) && c.want != "" {
			f := found[0]
			assert.Contains(t, fmt.Sprintf("%s %s %s %s: %s", f.Severity, f.Reason, f.Name, f.Field, f.Message), c.want, name)
		}
	}
}

func TestSilence(t *testing.T) {
	objects, result, found := run(t, grant("kongrant.io/ignore: 'CouldNarrow, InvalidGrant'", fromPartners, toAll)+
		plugin("platform/limit", "rate-limiting", "")+app("platform", "limit")+consumer("partners/alice", "")+
		object(kong+"/v1", "KongPlugin", "shop/broken", "kongrant.io/ignore: InvalidPlugin", "plugin: ''"))
	all := slices.Concat(found, result.Findings)
	for rule, want := range map[string]string{
		"Conflict":                              "UnusedGrant InvalidPlugin idle",
		"unusedgrant":                           "InvalidPlugin",
		"UnusedGrant:ReferenceGrant/platform/*": "InvalidPlugin",
		"UnusedGrant:ReferenceGrant/shop/*":     "UnusedGrant InvalidPlugin idle",
		"InvalidPlugin:*/shop/bro*":             "UnusedGrant",
	} {
		parsed := lo.Must(audit.ParseRule(rule))
		kept, silenced := audit.Silence(all, objects, []audit.Rule{parsed})
		got := lo.Map(kept, func(f findings.Finding, _ int) string { return string(f.Reason) })
		if !slices.ContainsFunc(silenced, parsed.Matches) {
			got = append(got, "idle")
		}
		assert.Equal(t, want, strings.Join(got, " "), rule)
	}
	for _, rule := range []string{"", "UnusedGrant:shop", "UnusedGrant:a/b/c/d", "UnusedGrant:a/["} {
		_, err := audit.ParseRule(rule)
		assert.Error(t, err, rule)
	}
}

func TestAuditOfAGatewayThatTrustsEveryone(t *testing.T) {
	options := translator.Options{Trusted: stage.Trust{stage.AllNamespaces: true}}
	auth := plugin("shop/auth", "key-auth", "") + consumer("shop/bob", "") + consumer("partners/alice", "")
	for manifests, want := range map[string][]findings.Reason{
		auth + app("shop", "auth"):                                      {findings.AuthWithoutACL},
		auth + global("key-auth") + app("shop", ""):                     {findings.AuthWithoutACL},
		auth + plugin("shop/acl", "acl", "") + app("shop", "auth, acl"): nil,
	} {
		objects, _, _ := run(t, manifests)
		var reasons []findings.Reason
		for _, f := range audit.Run(objects, translator.Translate(objects, options), options, audit.FileCoverage(objects)) {
			reasons = append(reasons, f.Reason)
		}
		assert.Equal(t, want, reasons, manifests)
	}
}
