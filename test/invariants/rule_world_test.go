package invariants

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/store"
)

var ruleNamespaces = []string{"a", "b"}

// rulePlugins gives the type of each entry that resolves. What each type does shows in a reply.
var rulePlugins = map[string]string{
	"auth": "key-auth", "limit": "rate-limiting", "id": "correlation-id", "away": "redirect", "c:shared": "key-auth",
}

// ruleMaker writes the route objects of one namespace, and notes what each match means. A mistake
// keeps a match or its route from Kong, and leaves the meaning as it was.
type ruleMaker struct {
	generator
	cluster   *ruleWorld
	namespace string
	// backends holds the plugin list of each Service and KongService.
	backends map[string][]string
}

// ruleWorld has backends on a port of loopback, whose paths start with their namespace.
func (g generator) ruleWorld(port string) ruleWorld {
	const open = "allowedRoutes: {namespaces: {from: All}}"
	w := &ruleWorld{secure: g.chance(30), isolated: g.chance(15)}
	w.refused = w.secure && g.chance(30)
	listeners := "{name: http, port: 80, protocol: HTTP, " + open + "}" +
		g.text(w.secure, ", {name: https, port: 443, protocol: HTTPS, "+open+"}") +
		g.text(w.refused, ", {name: clash, port: 443, protocol: TCP}") +
		g.text(w.isolated, ", {name: own, port: 80, protocol: HTTP, hostname: b.test, "+open+"}")
	w.world = world{
		{kind: "GatewayClass", name: "kong", body: "spec: {controllerName: konghq.com/kic-gateway-controller}"},
		{kind: "Gateway", namespace: "edge", name: "kong", body: "spec: {gatewayClassName: kong, listeners: [" + listeners + "]}"},
		{kind: "KongPlugin", namespace: "c", name: "shared", body: "plugin: key-auth"},
		{kind: "KongPlugin", namespace: "c", name: "private", body: "plugin: key-auth"},
	}
	for _, namespace := range ruleNamespaces {
		m := ruleMaker{g, w, namespace, map[string][]string{}}
		m.addPlugins()
		m.addBackends(port)
		for i := range lo.Ternary(namespace == "a", 2+g.IntN(3), g.IntN(3)) {
			pick(g, m.addHTTPRoute, m.addHTTPRoute, m.addHTTPRoute, m.addIngress, m.addIngress, m.addKongRoute)(fmt.Sprint("r", i))
		}
	}
	return *w
}

func (generator) text(wanted bool, text string) string { return lo.Ternary(wanted, text, "") }

func (m ruleMaker) add(o object) {
	o.namespace = cmp.Or(o.namespace, m.namespace)
	m.cluster.world = append(m.cluster.world, o)
}

func (m ruleMaker) addPlugins() {
	for name, config := range map[string]string{
		"auth": "{}", "limit": "{minute: 1000000, policy: local}", "id": "{header_name: X-Id, echo_downstream: true}",
		"away": "{location: 'https://" + m.namespace + ".moved.invalid/'}",
	} {
		m.add(object{kind: "KongPlugin", name: name, body: "plugin: " + rulePlugins[name] + "\nconfig: " + config})
	}
	for kind, group := range lo.Assign(groups, map[string]string{"KongRoute": store.KongGroup, "KongService": store.KongGroup}) {
		m.add(object{kind: "ReferenceGrant", namespace: "c", name: m.namespace + strings.ToLower(kind), body: fmt.Sprintf(
			"spec: {from: [{group: %q, kind: %s, namespace: %s}], to: [{group: configuration.konghq.com, kind: KongPlugin, name: shared}]}", group, kind, m.namespace)})
	}
}

// plugins is empty about as often as percent says.
func (m ruleMaker) plugins(percent int) []string {
	if m.chance(percent) {
		return nil
	}
	return lo.Uniq(lo.Times(1+m.IntN(2), func(int) string {
		return pick(m.generator, "auth", "auth", "limit", "limit", "id", "id", "away", "c:shared", "c:private", "absent")
	}))
}

func (m ruleMaker) addBackends(port string) {
	for i, name := range []string{"s0", "s1", "s2"} {
		m.backends[name] = m.plugins(100 - 35*i)
		m.add(object{
			kind: "Service", name: name, plugins: m.backends[name], annotations: map[string]string{"konghq.com/path": "/" + m.namespace + "/"},
			body: "spec: {ports: [{port: 80}]}",
		})
		m.add(object{
			kind: "EndpointSlice", name: name, labels: map[string]string{"kubernetes.io/service-name": name},
			body: "addressType: IPv4\nports: [{port: " + port + "}]\nendpoints: [{addresses: [127.0.0.1]}]",
		})
		m.add(object{kind: "KongService", name: name, plugins: m.backends[name], body: fmt.Sprintf(
			"spec: {controlPlaneRef: {type: kic}, host: 127.0.0.1, port: %s, path: /%s/, enabled: %t}", port, m.namespace, i == 0 || m.chance(70))})
	}
}

func (m ruleMaker) backend() string {
	return pick(m.generator, "s0", "s0", "s0", "s0", "s1", "s1", "s2", "gone")
}

// start returns an object with what every kind of route shares, and the rule so far.
func (m ruleMaker) start(kind, name string) (object, rule) {
	o := object{kind: kind, name: name, created: 1 + m.IntN(28), plugins: m.plugins(55), annotations: map[string]string{}}
	age := o.created*100 + int(name[1]-'0') // Of two made on one day, the first by name is the older.
	host := pick(m.generator, "a.test", "a.test", "a.test", "a.test", "b.test", "*.test", "")
	return o, rule{kind: kind, namespace: m.namespace, age: age, hosts: []string{host}, plugins: o.plugins}
}

// annotate adds criteria and aliases, each of them sometimes misspelt.
func (m ruleMaker) annotate(o object, r *rule, percent int) {
	if m.chance(percent) {
		r.method, o.annotations["konghq.com/methods"] = "GET", pick(m.generator, "GET", "GET;")
	}
	if m.chance(percent) {
		r.headers, o.annotations["konghq.com/headers.x-b"] = []string{"x-b"}, pick(m.generator, "v", "~*(v")
	}
	if r.hosts[0] == "a.test" && m.chance(15) {
		r.hosts, o.annotations["konghq.com/host-aliases"] = []string{"a.test", "b.test"}, pick(m.generator, "b.test", "b.test;c.test", "b.test, c test")
	}
}

// path chooses the rule's path, and returns how it is written.
func (m ruleMaker) path(r *rule) string {
	r.class = pick(m.generator, prefixPath, prefixPath, prefixPath, prefixPath, exactPath, regexPath)
	if r.class != regexPath {
		r.path = pick(m.generator, "/", "/", "/x", "/x", "/x/zz")
		return r.path
	}
	r.path = pick(m.generator, "/x/", "/x/zz")
	return r.path + pick(m.generator, ".*", "(?!q)", "(")
}

func (m ruleMaker) addIngress(name string) {
	o, r := m.start("Ingress", name)
	m.annotate(o, &r, 25)
	backend, path := m.backend(), m.path(&r)
	r.plugins = slices.Concat(r.plugins, m.backends[backend])
	pathType := map[pathClass]string{prefixPath: "Prefix", exactPath: "Exact", regexPath: "ImplementationSpecific"}[r.class]
	o.body = ingressBody(r.hosts[0], m.text(r.class == regexPath, "/~")+path, pathType, backend)
	if m.chance(6) {
		o.body = strings.Replace(o.body, pick(m.generator, "host:", "path:"), "misspelt:", 1)
	}
	m.add(o)
	m.cluster.rules = append(m.cluster.rules, r)
}

func (m ruleMaker) addKongRoute(name string) {
	o, r := m.start("KongRoute", name)
	backend := m.backend()
	r.path, r.plugins = pick(m.generator, "/", "/x/"), slices.Concat(r.plugins, m.backends[backend])
	match := fmt.Sprintf("paths: [%s%s]", r.path, m.text(m.chance(15), ", '~/q/('")) + m.text(r.hosts[0] != "", ", hosts: ["+quoted(r.hosts[0])+"]")
	if m.chance(25) {
		r.method, match = "GET", match+", methods: ["+pick(m.generator, "GET", "'GET;'")+"]"
	}
	o.body = "spec: {" + match + ", strip_path: false, serviceRef: {type: namespacedRef, namespacedRef: {name: " + backend + "}}}"
	m.add(o)
	m.cluster.rules = append(m.cluster.rules, r)
}

func (m ruleMaker) addHTTPRoute(name string) {
	o, common := m.start("HTTPRoute", name)
	m.annotate(o, &common, 10)
	parent := ""
	if m.chance(25) {
		common.section = pick(m.generator, "http", lo.Ternary(m.cluster.secure, "https", "http"))
		parent = ", sectionName: " + common.section + m.text(m.chance(25), "-misspelt")
	}
	rules := lo.Times(1+m.IntN(3), func(order int) string {
		r := common
		r.order = order
		text := "matches: [{" + m.httpMatch(&r) + "}], " + m.httpAction(&r)
		m.cluster.rules = append(m.cluster.rules, r)
		return "{" + text + "}"
	})
	o.body = fmt.Sprintf("spec: {parentRefs: [{namespace: edge, name: kong%s}], hostnames: [%s], rules: [%s]}",
		parent, m.text(common.hosts[0] != "", quoted(common.hosts[0])), strings.Join(rules, ", "))
	if m.chance(4) {
		o.body = strings.Replace(o.body, pick(m.generator, "hostnames:", "path:", "headers:", "parentRefs:"), "misspelt:", 1)
	}
	m.add(o)
}

func (m ruleMaker) httpMatch(r *rule) string {
	path := m.path(r)
	pathType := map[pathClass]string{prefixPath: "PathPrefix", exactPath: "Exact", regexPath: "RegularExpression"}[r.class]
	match := fmt.Sprintf("path: {type: %s, value: %q}", pathType, path)
	if m.chance(20) {
		r.method, match = "GET", match+", method: GET"
	}
	if m.chance(25) {
		r.headers = append(slices.Clone(r.headers), "x-a")
		value := pick(m.generator, "value: v", "value: v", `type: RegularExpression, value: '\D'`, "type: RegularExpression, value: (v")
		match += ", headers: [{name: x-a, " + value + "}]"
	}
	if r.query = m.chance(25); r.query {
		match += ", queryParams: [{name: " + pick(m.generator, "q", "q", "a-b") + ", value: v}]"
	}
	return match
}

func (m ruleMaker) httpAction(r *rule) string {
	var filters []string
	for _, name := range m.plugins(65) {
		if !strings.Contains(name, ":") {
			r.plugins = append(slices.Clone(r.plugins), name)
			filters = append(filters, "{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: "+name+"}}")
		}
	}
	backends := ""
	switch draw := m.IntN(100); {
	case draw < 8:
		filters = append(filters, "{type: RequestRedirect, requestRedirect: {hostname: "+m.namespace+".moved.invalid"+pick(m.generator, "", ", scheme: https")+"}}")
	case draw < 12:
	case draw < 16:
		// No grant lets the rule use that Service, nor see its plugins.
		r.plugins, backends = append(slices.Clone(r.plugins), "c:private"), "{namespace: c, name: s0, port: 80}"
	default:
		backend := m.backend()
		r.plugins = slices.Concat(r.plugins, m.backends[backend])
		ports := append(slices.Repeat([]string{"port: 80"}, 18), "port: 81", "port: 80, weight: 0")
		backends = "{name: " + backend + ", " + pick(m.generator, ports...) + "}"
	}
	return "filters: [" + strings.Join(filters, ", ") + "], backendRefs: [" + backends + "]"
}
