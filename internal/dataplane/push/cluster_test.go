package push_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/testenv"
)

// randomCluster is a few Ingresses and HTTPRoutes with overlapping rules, which change at random.
type randomCluster struct {
	*rand.Rand
	// ports holds the port of each Service's backend, for a cluster whose Services are ExternalNames.
	// Otherwise each has one endpoint, 192.0.2.<its place in serviceNames>:<endpoint>.
	ports map[string]int

	routes         []*routeObject
	servicePlugins map[string][]string
	endpoints      map[string]int
	// markVersion is a setting of the plugin mark.
	markVersion                   int
	pluginRevoked, backendRevoked bool

	// fillers is how many more HTTPRoutes lead to Service a. With the others they may be enough to share its upstream.
	fillers int

	parsed sync.Map
}

type routeObject struct {
	name      string
	isIngress bool
	hosts     []string
	plugins   []string
	rules     []rule
}

type rule struct {
	path   string
	header bool
	// backend is "" for a redirect.
	backend, filter string
}

var (
	// The last is in another namespace, which only an HTTPRoute can name.
	serviceNames = []string{"a", "b", "c", "far"}
	routeHosts   = []string{"one.test", "two.test"}
	rulePaths    = []string{"/", "/a", "/a/b", "/bb", "/ccc"}
	ruleFilters  = map[string]string{
		"":        "",
		"header":  "{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: x-filter, value: header}]}}",
		"rewrite": "{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: /rewritten}}}",
		"auth":    "{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: auth}}",
		"lambda":  "{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: lambda}}",
	}
)

func newRandomCluster(seed uint64, ports map[string]int) *randomCluster {
	c := &randomCluster{
		Rand: rand.New(rand.NewPCG(seed, 0)), ports: ports, servicePlugins: map[string][]string{}, endpoints: map[string]int{},
		routes: []*routeObject{{name: "i0", isIngress: true}, {name: "i1", isIngress: true}, {name: "h0"}, {name: "h1"}},
	}
	if seed%4 == 3 {
		c.fillers = 6 + int(seed/4%2)
	}
	for _, name := range serviceNames {
		c.servicePlugins[name], c.endpoints[name] = c.somePlugins(), 1000
	}
	for _, route := range c.routes {
		route.hosts, route.plugins = []string{pick(c, routeHosts)}, c.somePlugins()
		for range c.IntN(4) {
			c.try(route, func() { route.rules = append(route.rules, c.newRule(route)) })
		}
	}
	return c
}

func pick[T any](c *randomCluster, list []T) T { return list[c.IntN(len(list))] }

func (c *randomCluster) somePlugins() []string {
	return lo.Filter([]string{"auth", "mark", "platform:shared"}, func(string, int) bool { return c.IntN(4) == 0 })
}

func (c *randomCluster) newRule(route *routeObject) rule {
	if route.isIngress {
		return rule{path: pick(c, rulePaths), backend: pick(c, serviceNames[:3])}
	}
	r := rule{path: pick(c, rulePaths), header: c.IntN(6) == 0, backend: pick(c, serviceNames), filter: pick(c, []string{"", "", "", "header", "rewrite", "auth"})}
	switch c.IntN(12) {
	case 0:
		r.backend, r.filter = "", ""
	case 1:
		if c.ports == nil { // A real one would call out.
			r.filter = "lambda"
		}
	}
	return r
}

// try undoes an edit that makes two rules match the same, since Kong would then choose between them by id.
func (c *randomCluster) try(route *routeObject, edit func()) bool {
	before := *route
	route.rules = slices.Clone(route.rules)
	edit()
	var matches []string
	for _, route := range c.routes {
		for _, r := range route.rules {
			matches = append(matches, lo.Map(route.hosts, func(host string, _ int) string { return fmt.Sprint(host, r.path, r.header) })...)
		}
	}
	if len(lo.FindDuplicates(matches)) > 0 {
		*route = before
		return false
	}
	return true
}

// edit makes one change, and says which.
func (c *randomCluster) edit() string {
	for {
		route, service := pick(c, c.routes), pick(c, serviceNames)
		i, fresh := c.IntN(max(len(route.rules), 1)), c.newRule(route)
		type edit struct {
			name  string
			apply func()
		}
		edits := []edit{
			{"insert a rule", func() { route.rules = slices.Insert(route.rules, c.IntN(len(route.rules)+1), fresh) }},
			{"insert a rule first", func() { route.rules = slices.Insert(route.rules, 0, fresh) }},
			{"change a Service's plugins", func() { c.servicePlugins[service] = c.somePlugins() }},
			{"move an endpoint", func() { c.endpoints[service]++ }},
			{"edit a plugin", func() { c.markVersion++ }},
			{"toggle a grant", func() {
				revoked := pick(c, []*bool{&c.pluginRevoked, &c.backendRevoked})
				*revoked = !*revoked
			}},
		}
		if len(route.rules) > 0 {
			edits = append(edits, []edit{
				{"delete a rule", func() { route.rules = slices.Delete(route.rules, i, i+1) }},
				{"delete the object", func() { route.rules = nil }},
				{"reorder the rules", func() {
					c.Shuffle(len(route.rules), func(i, j int) { route.rules[i], route.rules[j] = route.rules[j], route.rules[i] })
				}},
				{"change a path", func() { route.rules[i].path, route.rules[i].header = fresh.path, fresh.header }},
				{"change a backend", func() { route.rules[i].backend = fresh.backend }},
				{"change a filter", func() { route.rules[i].filter = fresh.filter }},
				{"change the plugins", func() { route.plugins = c.somePlugins() }},
				{"change the hosts", func() { route.hosts = pick(c, [][]string{routeHosts, routeHosts[:1], routeHosts[1:], {""}}) }},
			}...)
		}
		if chosen := pick(c, edits); c.try(route, chosen.apply) {
			return fmt.Sprintf("%s (%s, %s)", chosen.name, route.name, service)
		}
	}
}

func (c *randomCluster) String() string {
	text := fmt.Sprintf("plugins %v, plugin revoked %t, backend revoked %t", c.servicePlugins, c.pluginRevoked, c.backendRevoked)
	for _, route := range c.routes {
		text += fmt.Sprintf("\n    %s %q %v %v", route.name, route.hosts, route.plugins, route.rules)
	}
	return text
}

// match describes the rule that a request is meant for, by its match alone.
func (c *randomCluster) match(p probe) (best string) {
	for _, route := range c.routes {
		for _, r := range route.rules {
			for _, host := range route.hosts {
				if (host == "" || host == p.host) && (!r.header || p.header) && strings.HasPrefix(p.path+"/", strings.TrimSuffix(r.path, "/")+"/") {
					best = max(best, fmt.Sprint(host != "", len(r.path), r.header))
				}
			}
		}
	}
	return best
}

func (c *randomCluster) documents() []string {
	documents := []string{
		auth, consumer("ann", "", "key-auth", "key: ann"), plugin("shared, namespace: platform", "correlation-id", "config: {header_name: x-shared}"),
		plugin("mark", "response-transformer", fmt.Sprintf("config: {add: {headers: ['x-mark:%d']}}", c.markVersion)),
		plugin("lambda", "aws-lambda", "config: {function_name: f, aws_region: nowhere}"),
		"{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, spec: {controllerName: konghq.com/kic-gateway-controller},\n" +
			"  metadata: {name: kong, annotations: {konghq.com/gatewayclass-unmanaged: 'true'}}}",
		"{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: main},\n" +
			"  spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP}]}}",
	}
	for i, name := range serviceNames {
		namespace, plugins := "shop", c.servicePlugins[name]
		if name == "far" {
			namespace, plugins = "other", lo.Intersect(plugins, []string{"platform:shared"})
		}
		spec := fmt.Sprintf("{type: ExternalName, externalName: %s, ports: [{name: http, port: %d}]}", testenv.BackendHost, c.ports[name])
		if c.ports == nil {
			spec = "{ports: [{name: http, port: 80}]}"
			documents = append(documents, fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4,
  metadata: {name: %s, namespace: %s, labels: {kubernetes.io/service-name: %[1]s}},
  ports: [{name: http, port: %[3]d}], endpoints: [{addresses: [192.0.2.%d]}]}`, name, namespace, c.endpoints[name], i))
		}
		documents = append(documents, fmt.Sprintf(
			"{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: %s, annotations: {konghq.com/plugins: %q}}, spec: %s}",
			name, namespace, strings.Join(plugins, ","), spec))
	}
	const grant = "{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: g, namespace: %s}, spec: {from: [%s], to: [%s]}}"
	const fromRoutes = "{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}"
	if !c.pluginRevoked {
		documents = append(documents, fmt.Sprintf(grant, "platform", fromRoutes+`, {group: networking.k8s.io, kind: Ingress, namespace: shop},
  {group: "", kind: Service, namespace: shop}, {group: "", kind: Service, namespace: other}`, "{group: configuration.konghq.com, kind: KongPlugin}"))
	}
	if !c.backendRevoked {
		documents = append(documents, fmt.Sprintf(grant, "other", fromRoutes, `{group: "", kind: Service}`))
	}
	for i := range c.fillers {
		name := fmt.Sprint("filler", i)
		documents = append(documents, c.document(&routeObject{name: name, hosts: []string{name + ".test"}, rules: []rule{{path: "/", backend: "a"}}}))
	}
	for _, route := range c.routes {
		if len(route.rules) > 0 {
			documents = append(documents, c.document(route))
		}
	}
	return documents
}

func (c *randomCluster) document(route *routeObject) string {
	metadata := fmt.Sprintf("{name: %s, annotations: {konghq.com/plugins: %q}}", route.name, strings.Join(route.plugins, ","))
	each := func(write func(rule) string) string {
		return strings.Join(lo.Map(route.rules, func(r rule, _ int) string { return write(r) }), ", ")
	}
	if route.isIngress {
		paths := each(func(r rule) string {
			return fmt.Sprintf("{path: %s, pathType: Prefix, backend: {service: {name: %s, port: {number: %d}}}}", r.path, r.backend, lo.ValueOr(c.ports, r.backend, 80))
		})
		rules := lo.Map(route.hosts, func(host string, _ int) string { return fmt.Sprintf("{host: %q, http: {paths: [%s]}}", host, paths) })
		return fmt.Sprintf("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: %s, spec: {ingressClassName: kong, rules: [%s]}}",
			metadata, strings.Join(rules, ", "))
	}
	rules := each(func(r rule) string {
		match := fmt.Sprintf("path: {type: PathPrefix, value: %s}", r.path)
		if r.header {
			match += ", headers: [{name: x-canary, value: 'on'}]"
		}
		if r.backend == "" {
			return fmt.Sprintf("{matches: [{%s}], filters: [{type: RequestRedirect, requestRedirect: {hostname: moved.test}}]}", match)
		}
		namespace := "shop"
		if r.backend == "far" {
			namespace = "other"
		}
		return fmt.Sprintf("{matches: [{%s}], filters: [%s], backendRefs: [{name: %s, namespace: %s, port: %d}]}",
			match, ruleFilters[r.filter], r.backend, namespace, lo.ValueOr(c.ports, r.backend, 80))
	})
	return fmt.Sprintf(
		"{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: %s, spec: {parentRefs: [{name: main}], hostnames: [%s], rules: [%s]}}",
		metadata, strings.Join(lo.Compact(route.hosts), ", "), rules)
}

// parsed holds the entries of the documents that many clusters have in common.
var parsed sync.Map

func (c *randomCluster) entries() (entries []*store.Entry) {
	for _, document := range c.documents() {
		cache := &parsed
		if strings.Contains(document, "rules:") {
			cache = &c.parsed
		}
		known, found := cache.Load(document)
		if !found {
			known = lo.Must(manifest.Load([]string{"-"}, strings.NewReader("---\n"+document), "shop")).Entries
			cache.Store(document, known)
		}
		entries = append(entries, known.([]*store.Entry)...)
	}
	return entries
}

// probe is one request.
type probe struct {
	host, path string
	header     bool
}

var probes = func() (all []probe) {
	for _, host := range routeHosts {
		for _, path := range []string{"/x", "/a", "/a/x", "/a/b", "/a/b/x", "/bb", "/bb/x", "/ccc/x"} {
			all = append(all, probe{host, path, false}, probe{host, path, true})
		}
	}
	return all
}()
