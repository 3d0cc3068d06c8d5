package share_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/share"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/test/stagetest"
)

const (
	gatewayAPI = "gateway.networking.k8s.io/v1"
	kongAPI    = "configuration.konghq.com/v1"
)

// object takes NAMESPACE/NAME, and the plugins that the object names.
func object(apiVersion, kind, name, plugins, body string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s,
  annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: %q}}, %s}`, apiVersion, kind, namespace, name, plugins, body)
}

func class(controller string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: GatewayClass, metadata: {name: own}, spec: {controllerName: %s}}", gatewayAPI, controller)
}

func gateway(namespace string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: Gateway, metadata: {namespace: %s, name: edge}, spec: {gatewayClassName: own,
  listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}}`, gatewayAPI, namespace)
}

func service(namespace, plugins string) string {
	return object("v1", "Service", namespace+"/api", plugins, "spec: {ports: [{port: 80}]}")
}

func route(name, gatewayNamespace, backendNamespace, plugins string) string {
	return object(gatewayAPI, "HTTPRoute", name, plugins, fmt.Sprintf(`spec: {parentRefs: [{namespace: %s, name: edge}], hostnames: [%s.test],
  rules: [{backendRefs: [{namespace: %s, name: api, port: 80}]}]}`, gatewayNamespace, strings.ReplaceAll(name, "/", "."), backendNamespace))
}

func plugin(name, pluginType, config string) string {
	return object(kongAPI, "KongPlugin", name, "", fmt.Sprintf("plugin: %s, config: {%s}", pluginType, config))
}

func consumer(name, plugins string) string {
	return object(kongAPI, "KongConsumer", name, plugins, fmt.Sprintf("username: %s, credentials: [key]", strings.ReplaceAll(name, "/", "-")))
}

func key(namespace, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: key, labels: {konghq.com/credential: key-auth}}, stringData: {key: %s}}",
		namespace, value)
}

var groups = map[string]string{"HTTPRoute": "gateway.networking.k8s.io", "KongConsumer": store.KongGroup, "KongPlugin": store.KongGroup}

// grant takes KIND/NAMESPACE and KIND or KIND/NAME.
func grant(name, from, to string) string {
	namespace, name, _ := strings.Cut(name, "/")
	fromKind, fromNamespace, _ := strings.Cut(from, "/")
	toKind, toName, _ := strings.Cut(to, "/")
	return fmt.Sprintf(`{apiVersion: %s, kind: ReferenceGrant, metadata: {namespace: %s, name: %s}, spec: {from: [{group: %q, kind: %s, namespace: %s}],
  to: [{group: %q, kind: %s, %s}]}}`, gatewayAPI, namespace, name, groups[fromKind], fromKind, fromNamespace,
		groups[toKind], toKind, lo.Ternary(toName == "", "", "name: "+toName))
}

func load(t *testing.T, documents ...string) []*store.Entry {
	_, entries := stagetest.Input(t, stage.Options{}, documents...)
	return entries
}

func shareOf(objects *store.Store, namespace string, options translator.Options) *translator.Result {
	options.Gateway, options.OwnGateway = types.NamespacedName{Namespace: namespace, Name: "edge"}, true
	return translator.Translate(objects, options)
}

// twoTeams has a Gateway, a Service and a consumer in each of shop and blog.
func twoTeams(t *testing.T, documents ...string) *store.Store {
	base := []string{class(stage.ManagedGatewayController), plugin("platform/auth", "key-auth", "")}
	for _, team := range []string{"shop", "blog"} {
		base = append(base, gateway(team), service(team, ""), consumer(team+"/ann", ""), key(team, team+"-key"),
			grant("platform/"+team, "HTTPRoute/"+team, "KongPlugin"))
	}
	objects := store.New(load(t, base...)...)
	for _, entry := range load(t, documents...) {
		objects.Put(entry)
	}
	return objects
}

func usernames(result *translator.Result) []string {
	return slices.Sorted(slices.Values(lo.Map(result.State.Consumers, func(c *kongstate.Consumer, _ int) string { return *c.Username })))
}

// instances leaves out those that confine consumers.
func instances(result *translator.Result) (list []string) {
	for _, instance := range result.State.Plugins {
		if !instance.Confines {
			scope := instance.Handles()
			list = append(list, strings.Join(lo.Compact([]string{instance.Plugin.Source.Name, scope.Route, scope.Consumer}), " "))
		}
	}
	slices.Sort(list)
	return list
}

func TestAKongGetsTheConsumersThatAreAdmitted(t *testing.T) {
	guarded := route("shop/web", "shop", "shop", "platform:auth")
	for name, c := range map[string]struct {
		documents []string
		trusted   stage.Trust
		want      []string
	}{
		"none without authentication": {documents: []string{route("shop/web", "shop", "shop", "")}},
		"its own namespace's":         {documents: []string{guarded}, want: []string{"shop-ann"}},
		"by a grant to the plugin": {
			documents: []string{guarded, grant("platform/in", "KongConsumer/blog", "KongPlugin/auth")}, want: []string{"blog-ann", "shop-ann"},
		},
		"by a grant to the route":     {documents: []string{guarded, grant("shop/in", "KongConsumer/blog", "HTTPRoute/web")}, want: []string{"blog-ann", "shop-ann"}},
		"not by one to another route": {documents: []string{guarded, grant("shop/in", "KongConsumer/blog", "HTTPRoute/other")}, want: []string{"shop-ann"}},
		"by trust":                    {documents: []string{guarded}, trusted: stage.Trust{"blog": true}, want: []string{"blog-ann", "shop-ann"}},
		"with no boundary":            {documents: []string{guarded}, trusted: stage.Trust{"*": true}, want: []string{"blog-ann", "shop-ann"}},
		"the anonymous one": {
			documents: []string{guarded, plugin("platform/auth", "key-auth", "anonymous: blog-ann")}, want: []string{"blog-ann", "shop-ann"},
		},
	} {
		assert.Equal(t, c.want, usernames(shareOf(twoTeams(t, c.documents...), "shop", translator.Options{Trusted: c.trusted})), name)
	}
}

func TestAKongGetsNothingElse(t *testing.T) {
	vault := func(name string) string {
		return object("configuration.konghq.com/v1alpha1", "KongVault", "/"+name, "", "spec: {backend: env, prefix: "+name+"}")
	}
	objects := twoTeams(t, route("shop/web", "shop", "shop", "log"), route("blog/web", "blog", "blog", "platform:auth"), vault("used"), vault("unused"),
		plugin("shop/log", "http-log", `http_endpoint: "{vault://used/endpoint}"`),
		object("networking.k8s.io/v1", "Ingress", "shop/old", "", "spec: {defaultBackend: {service: {name: api, port: {number: 80}}}}"))
	// The class is enough to make it a share.
	result := translator.Translate(objects, translator.Options{Gateway: types.NamespacedName{Namespace: "shop", Name: "edge"}, Trusted: stage.Trust{"shop": true}})
	assert.Equal(t, kongspec.Expressions, result.Flavor)
	require.Len(t, result.State.Routes, 1)
	assert.Equal(t, []string{"log httproute.shop.web.shop.web.test.0.0"}, instances(result))
	require.Len(t, result.State.Vaults, 1)
	assert.Equal(t, "used", *result.State.Vaults[0].Prefix)
	assert.Empty(t, result.State.Consumers)

	shared := translator.Translate(objects, translator.Options{})
	require.Len(t, shared.State.Routes, 1)
	assert.Equal(t, store.Ingresses.Kind, shared.State.Routes[0].Source.Type)
}

func TestPluginsCombineAsOnOneKong(t *testing.T) {
	gold := []string{
		plugin("platform/gold", "request-transformer", "add: {headers: ['tier:gold']}"), grant("platform/gold", "KongConsumer/blog", "KongPlugin/gold"),
	}
	objects := twoTeams(t, append(gold, consumer("blog/ann", "platform:gold"),
		route("shop/web", "shop", "shop", "platform:auth, platform:gold"), route("blog/web", "blog", "blog", "platform:auth"))...)
	assert.Equal(t, []string{"auth httproute.shop.web.shop.web.test.0.0"}, instances(shareOf(objects, "shop", translator.Options{})), "it is not for everyone")
	assert.Equal(t, []string{"auth httproute.blog.web.blog.web.test.0.0"}, instances(shareOf(objects, "blog", translator.Options{})), "it is not for all routes")

	objects.Delete(store.HTTPRoutes.Ref("shop", "web"))
	assert.Contains(t, instances(shareOf(objects, "blog", translator.Options{})), "gold blog-ann")
}

func TestABindingProtectsAManagedGatewaysRoute(t *testing.T) {
	objects := twoTeams(t, route("shop/web", "shop", "shop", ""), plugin("shop/auth", "key-auth", ""),
		object("configuration.konghq.com/v1alpha1", "KongPluginBinding", "shop/auth", "",
			"spec: {pluginRef: {name: auth}, targets: {routeRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: web}}}"))
	result := shareOf(objects, "shop", translator.Options{})
	assert.Equal(t, []string{"auth httproute.shop.web.shop.web.test.0.0"}, instances(result))
	assert.Equal(t, []string{"shop-ann"}, usernames(result))
}

func TestAnotherTeamsChangeIsNoConcern(t *testing.T) {
	reads := shareOf(twoTeams(t, route("shop/web", "shop", "shop", "platform:auth")), "shop", translator.Options{}).Reads
	for _, entry := range load(t, route("blog/web", "blog", "blog", "platform:auth"), service("blog", "platform:auth"), consumer("blog/bob", ""),
		key("blog", "new"), gateway("lab"), plugin("platform/other", "cors", ""), grant("platform/lab", "HTTPRoute/lab", "KongPlugin")) {
		assert.False(t, reads.Concern(entry), entry.Ref)
	}
}

func TestABindingIsJudgedByTheKongOfItsTarget(t *testing.T) {
	binding := func(name, target string) string {
		return fmt.Sprintf("{apiVersion: configuration.konghq.com/v1alpha1, kind: KongPluginBinding, metadata: {namespace: a, name: %s}, "+
			"spec: {pluginRef: {name: cors}, targets: {%s}}}",
			name, target)
	}
	toRoute := func(name string) string {
		return binding(name, "routeRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: "+name+"}")
	}
	// The route api is on b's Gateway, and has the name of a Service that a's uses.
	objects := store.New(load(t, class(stage.ManagedGatewayController), gateway("a"), gateway("b"), service("a", ""), plugin("a/cors", "cors", ""),
		route("a/web", "a", "a", ""), route("a/api", "b", "a", ""), strings.Replace(route("a/unattached", "a", "a", ""), "name: edge", "name: edge, port: 81", 1),
		toRoute("web"), toRoute("api"), toRoute("unattached"), toRoute("absent"), binding("service", "serviceRef: {group: core, kind: Service, name: api}"))...)
	faulty := func(result *translator.Result) []string {
		return lo.FilterMap(result.Findings, func(f findings.Finding, _ int) (string, bool) { return f.Name, f.Kind == "KongPluginBinding" })
	}
	assert.Equal(t, []string{"absent"}, faulty(translator.Translate(objects, translator.Options{})))
	assert.Equal(t, []string{"unattached"}, faulty(shareOf(objects, "a", translator.Options{})))
	assert.Empty(t, faulty(shareOf(objects, "b", translator.Options{})))
	assert.False(t, share.IsOnlyForManaged(objects, objects.Get(store.HTTPRoutes.Ref("a", "web"))), "without the route, its binding is at fault")
}
