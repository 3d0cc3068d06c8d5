package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

// passage is a request that reaches a backend. An empty key is an anonymous caller's.
type passage struct{ path, key, backend string }

var probedPaths, probedKeys = []string{"/a/x", "/a/b/x", "/c/x"}, []string{"", "k1", "k2"}

type modelRoute struct {
	Name         string
	Hosts, Paths []string
	service      string
	backend      string
}

// modelConfig is what decides, in a rendered configuration, whether Kong lets a request through.
type modelConfig struct {
	Services []struct {
		Name, Host string
		Routes     []modelRoute
	}
	Routes    []modelRoute
	Upstreams []struct {
		Name    string
		Targets []struct{ Target string }
	}
	Consumers []struct {
		ACLs []struct{ Group string }
		Keys []struct{ Key string } `json:"keyauth_credentials"`
	}
	Plugins []struct {
		Name, Service, Route string
		Config               struct{ Deny []string }
	}
}

// passagesOf returns the probed requests that a configuration lets through. It knows paths, key-auth, acl and request-termination.
func passagesOf(text []byte) map[passage]bool {
	var config modelConfig
	if len(text) > 0 {
		lo.Must0(json.Unmarshal(text, &config))
	}
	open := map[passage]bool{}
	for _, path := range probedPaths {
		for _, route := range config.bestRoutes(path) {
			for _, key := range probedKeys {
				if route.backend != "" && config.admits(route, key) {
					open[passage{path, key, route.backend}] = true
				}
			}
		}
	}
	return open
}

// bestRoutes returns all that tie, since Kong may take any of them.
func (c modelConfig) bestRoutes(path string) (best []modelRoute) {
	routes := slices.Clone(c.Routes)
	backends := map[string]string{}
	for _, upstream := range c.Upstreams {
		for _, target := range upstream.Targets {
			backends[upstream.Name], _, _ = strings.Cut(target.Target, ".")
		}
	}
	for _, service := range c.Services {
		for _, route := range service.Routes {
			route.service, route.backend = service.Name, backends[service.Host]
			routes = append(routes, route)
		}
	}
	bestRank := 0
	for _, route := range routes {
		for _, candidate := range route.Paths {
			rank := 0
			if pattern, isRegex := strings.CutPrefix(candidate, "~"); isRegex && regexp.MustCompile("^"+pattern).MatchString(path) {
				rank = 1000 + len(pattern)
			} else if strings.HasPrefix(path, candidate) {
				rank = len(candidate)
			}
			if rank == 0 || rank < bestRank || len(route.Hosts) > 0 {
				continue
			} else if rank > bestRank {
				best, bestRank = nil, rank
			}
			best = append(best, route)
		}
	}
	return best
}

func (c modelConfig) admits(route modelRoute, key string) bool {
	// The narrowest instance of each type runs.
	running := map[string][]string{}
	for _, scope := range [][2]string{{"", ""}, {"", route.service}, {route.Name, ""}, {route.Name, route.service}} {
		for _, plugin := range c.Plugins {
			if scope == [2]string{plugin.Route, plugin.Service} {
				running[plugin.Name] = plugin.Config.Deny
			}
		}
	}
	if lo.HasKey(running, "request-termination") || !lo.HasKey(running, "key-auth") {
		return !lo.HasKey(running, "request-termination") && !lo.HasKey(running, "acl")
	}
	for _, consumer := range c.Consumers {
		if slices.Contains(consumer.Keys, struct{ Key string }{key}) {
			return !slices.ContainsFunc(consumer.ACLs, func(acl struct{ Group string }) bool { return slices.Contains(running["acl"], acl.Group) })
		}
	}
	return false
}

func shopObject(kind, name, plugins, body string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: $shop, name: %s, annotations: {%s}}, %s}", kindNamed(kind).GroupVersion(),
		kind, name, fmt.Sprintf("kubernetes.io/ingress.class: $class, konghq.com/plugins: %q", plugins), body)
}

func shopService(name, plugins string) string {
	return shopObject("Service", name, plugins, fmt.Sprintf("spec: {type: ExternalName, externalName: %s.test, ports: [{port: 80}]}", name))
}

func shopIngress(name, path, service, plugins string) string {
	return shopObject("Ingress", name, plugins, fmt.Sprintf(
		"spec: {rules: [{http: {paths: [{path: %s, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}}]}", path, service))
}

func shopHTTPRoute(name, path, service, plugins string) string {
	return shopObject("HTTPRoute", name, plugins, fmt.Sprintf(
		"spec: {parentRefs: [{namespace: $platform, name: edge}], rules: [{matches: [{path: {value: %s}}], backendRefs: [{name: %s, port: 80}]}]}", path, service))
}

func shopBinding(ingress string) string {
	return shopObject("KongPluginBinding", "auth", "", fmt.Sprintf(
		"spec: {pluginRef: {name: auth}, targets: {routeRef: {group: networking.k8s.io, kind: Ingress, name: %s}}}", ingress))
}

func shopConsumer(credentials string) string {
	return shopObject("KongConsumer", "acme", "", "username: acme, credentials: ["+credentials+"]")
}

func shopSecret(name, credentialType, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: $shop, name: %s, labels: {konghq.com/credential: %q}}, stringData: {%s}}",
		name, credentialType, data)
}

func denying(group string) string { return shopSecret("deny", "", "config: '{deny: ["+group+"]}'") }

var (
	shopAuth     = plugin("$shop", "auth", "key-auth", "{}")
	shopDenyList = shopObject("KongPlugin", "deny", "", "plugin: acl, configFrom: {secretKeyRef: {name: deny, key: config}}")
	bannedGroup  = shopSecret("group", "acl", "group: banned")
	// orderFixtures are in every state of the cluster.
	orderFixtures = []string{gatewayClass, openGateway("edge"), plugin("$platform", "auth", "key-auth", "{}")}
)

// orderVariants holds, for each object, the forms that it may take. "" is its absence.
func orderVariants() [][]string {
	lists := []string{"", "", "auth", "$platform:auth", "deny", "auth,deny"}
	each := func(write func(service, plugins string) string, services ...string) []string {
		variants := []string{"", "", ""}
		for _, service := range services {
			for _, list := range lists {
				variants = append(variants, write(service, list))
			}
		}
		return variants
	}
	routeGrant := strings.Replace(grant("$shop", "networking.k8s.io", "Ingress"), "name: $shop", "name: routes", 1)
	return [][]string{
		each(shopService, "one"), each(shopService, "two"),
		each(func(service, list string) string { return shopIngress("wide", "/a", service, list) }, "one", "two"),
		each(func(service, list string) string { return shopHTTPRoute("narrow", "/a/b", service, list) }, "one", "two"),
		each(func(service, list string) string { return shopIngress("other", "/c", service, list) }, "one"),
		{"", shopAuth, shopAuth},
		{shopDenyList},
		{denying("banned"), denying("nobody")},
		{"", shopGrant},
		{"", routeGrant},
		{"", globalPlugin("key-auth", "{}")},
		{"", shopBinding("wide"), shopBinding("other")},
		{"", shopConsumer("key"), shopConsumer("key, group"), shopConsumer("group")},
		{"", shopSecret("key", "key-auth", "key: k1"), shopSecret("key", "key-auth", "key: k2")},
		{"", bannedGroup, shopSecret("group", "acl", "group: friends")},
	}
}

// write is one request to the API server.
type write struct {
	manifest string
	deletes  bool
}

func applying(manifest string) write { return write{manifest: manifest} }
func deleting(manifest string) write { return write{manifest, true} }

// step is a write, with what the cluster lets through after it.
type step struct {
	write
	open map[passage]bool
	// needsPrevious says that without the write before, this one would open what no state has open.
	needsPrevious bool
}

// history is a random run of writes during which some requests never get through.
type history struct {
	initial []string
	steps   []step
	// everOpen holds what any state lets through, and finallyOpen what the last does.
	everOpen, finallyOpen map[passage]bool
}

var modelNames = strings.NewReplacer("$platform", "platform", "$shop", "shop", "$partners", "partners", "$class", "kong")

var modelOptions = func() (options translator.Options) {
	options.GatewayController = "example.com/kong"
	return options
}()

func newHistory(random *rand.Rand, length int, parse func(string) *store.Entry) history {
	variants := orderVariants()
	state := lo.Map(variants, func(forms []string, _ int) string { return forms[random.IntN(len(forms))] })
	open := func() map[passage]bool {
		entries := lo.Map(slices.Concat(orderFixtures, lo.Compact(state)), func(text string, _ int) *store.Entry { return parse(text) })
		return passagesOf(render.DBLess(translator.Translate(store.New(entries...), modelOptions).State))
	}
	h := history{initial: slices.Concat(orderFixtures, lo.Compact(state)), everOpen: open(), finallyOpen: open()}
	closed := map[passage]bool{}
	for _, path := range probedPaths {
		for _, key := range probedKeys {
			for _, backend := range []string{"one", "two"} {
				closed[passage{path, key, backend}] = !h.everOpen[passage{path, key, backend}] && random.IntN(4) > 0
			}
		}
	}
	opensClosed := func(passages map[passage]bool) bool {
		return lo.SomeBy(lo.Keys(passages), func(p passage) bool { return closed[p] })
	}
	// Most pairs of writes are harmless in either order, so a few tries go to finding a write that needs the one before.
	last, beforeLast, tries := 0, state[0], 0
	for len(h.steps) < length {
		i := random.IntN(len(state))
		old := state[i]
		if state[i] = variants[i][random.IntN(len(variants[i]))]; state[i] == old {
			continue
		}
		next := step{write: write{lo.CoalesceOrEmpty(state[i], old), state[i] == ""}, open: open()}
		if !opensClosed(next.open) && i != last {
			state[last], beforeLast = beforeLast, state[last]
			next.needsPrevious = opensClosed(open())
			state[last], beforeLast = beforeLast, state[last]
		}
		if tries++; opensClosed(next.open) || !next.needsPrevious && tries < 12 {
			state[i] = old
			continue
		}
		last, beforeLast, tries = i, old, 0
		h.steps, h.finallyOpen = append(h.steps, next), next.open
		maps.Copy(h.everOpen, next.open)
	}
	return h
}

// newParser returns a function that reads each manifest once.
func newParser() func(string) *store.Entry {
	parsed := map[string]*store.Entry{}
	return func(text string) *store.Entry {
		if parsed[text] == nil {
			parsed[text] = lo.Must(manifest.Load([]string{"-"}, strings.NewReader(modelNames.Replace(text)), "default")).Entries[0]
		}
		return parsed[text]
	}
}

// leaks returns what a configuration lets through and should not.
func leaks(config []byte, allowed map[passage]bool) []passage {
	return slices.DeleteFunc(lo.Keys(passagesOf(config)), func(p passage) bool { return allowed[p] })
}
