package push_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/kongfake"
)

// in moves documents to a namespace.
func in(namespace string, documents ...string) string {
	return strings.ReplaceAll(strings.Join(documents, "\n---\n"), "metadata: {name:", "metadata: {namespace: "+namespace+", name:")
}

// routesIn gives a namespace so many Ingresses, each with the plugins named.
func routesIn(namespace, plugins string, count int) []string {
	return lo.Times(count, func(i int) string {
		return in(namespace, ingress(fmt.Sprintf("%s%03d", namespace, i), "app", plugins, fmt.Sprintf("/%s/%d", namespace, i)))
	})
}

func (c *controller) setAsideIn() (namespaces []string) {
	for ref := range c.setAside.Exclude(c.options, c.objects).Rejected {
		namespaces = append(namespaces, ref.Namespace)
	}
	return lo.Uniq(namespaces)
}

func endpoints(count int) string {
	list := lo.Times(count, func(i int) string { return fmt.Sprintf("{addresses: [192.0.2.%d]}", i+1) })
	return `{apiVersion: v1, kind: Service, metadata: {name: pods}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: pods, labels: {kubernetes.io/service-name: pods}},
  addressType: IPv4, ports: [{name: http, port: 80}], endpoints: [` + strings.Join(list, ", ") + "]}"
}

// shedsTheLargestNamespace is a case of TestContract.
func shedsTheLargestNamespace(c *controller, tap *tap) {
	c.put(endpoints(1), ingress("pods", "pods", "", "/pods"))
	c.sync()
	flood := routesIn("flood", "auth", 200)
	c.put(append(flood, in("flood", auth, service("app", "")))...)
	c.sync()
	require.Greater(c, len(c.config().Body().Bytes()), maxBodySize*8/10)

	for _, change := range []string{
		endpoints(100), ingress("new", "api", "", "/new"), in("third", consumer("ann", "", "key-auth", "key: "+strings.Repeat("k", 3000))),
		in("third", append(routesIn("third", "", 10), service("app", ""))...),
	} {
		c.put(change)
		refusals := c.sync()
		assert.LessOrEqual(c, len(refusals), 3)
		for _, name := range rejectedNames(refusals...) {
			assert.Contains(c, name, "flood")
		}
		assert.Greater(c, len(c.config().Body().Bytes()), maxBodySize*8/10, "no more is shed than must be")
	}
	tap.writes()
	c.sync()
	assert.Empty(c, tap.writes(), "nothing comes and goes at the limit")

	c.remove(flood[:190]...)
	c.sync()
	assert.Empty(c, c.setAsideIn())
	assert.True(c, c.route("flood199").Proxies())
}

func newSmallGateway(t *testing.T, documents ...string) *controller {
	c := newController(t, kongfake.Start(t, kongfake.Options{MaxBodySize: maxBodySize}).URL, documents...)
	require.Empty(t, c.sync())
	return c
}

func TestAnAdditionDoesNotPushOutANamespaceOfLikeSize(t *testing.T) {
	c := newSmallGateway(t, append(routesIn("steady", "", 130), in("steady", service("app", "")))...)
	require.Greater(t, len(c.config().Body().Bytes()), maxBodySize/2)
	c.put(append(routesIn("flood", "", 400), in("flood", service("app", "")))...)
	c.sync()
	assert.Equal(t, []string{"flood"}, c.setAsideIn())
}

func TestAFloodOfReferencesIsChargedToItsAuthor(t *testing.T) {
	grantTo := func(namespace string) string {
		return strings.ReplaceAll(strings.Replace(grant, `{group: "", kind: Service`, "{group: configuration.konghq.com, kind: KongConsumer", 1), "shop", namespace)
	}
	for name, others := range map[string][]string{
		"a bulky shared plugin": {plugin("shared, namespace: platform", "cors", "config: {origins: ["+strings.Repeat("x", 17<<10)+"]}")},
		"others' consumers": append(lo.Times(5, func(i int) string {
			return in("partners", consumer(fmt.Sprint("c", i), "platform:shared", "key-auth", fmt.Sprint("key: k", i)))
		}), limit("shared, namespace: platform", 5), grantTo("partners")),
	} {
		t.Run(name, func(t *testing.T) {
			c := newSmallGateway(t, slices.Concat(others, []string{grant, service("open", ""), ingress("api", "open", "platform:shared", "/api")})...)
			c.put(append(routesIn("flood", "platform:shared", 50), in("flood", service("app", "")), grantTo("flood"))...)
			c.sync()
			assert.Equal(t, []string{"flood"}, c.setAsideIn())
		})
	}
}

func hugeIngress(name string) string {
	return ingress(name, "open", "", lo.Times(1000, func(i int) string { return fmt.Sprint("/", name, i, strings.Repeat("x", 200)) })...)
}

func TestAKnownLimitIsCheckedWithTwoRequests(t *testing.T) {
	tap := newTap(t, kongfake.Start(t, kongfake.Options{MaxBodySize: maxBodySize}).URL)
	c := newController(t, tap.URL, service("open", ""), hugeIngress("a"))
	c.sync()
	tap.writes()
	c.put(hugeIngress("b"))
	require.Error(t, c.node.Apply(t.Context(), c.config()))
	assert.Equal(t, []int{http.StatusRequestEntityTooLarge, http.StatusBadRequest, http.StatusRequestEntityTooLarge}, tap.writes())
}

func TestFloodsOfOtherEntitiesAreShedToo(t *testing.T) {
	chain, key, err := cert.GenerateSelfSignedCertKey("flood.test", nil, nil)
	require.NoError(t, err)
	hosts := lo.Times(1000, func(i int) string { return fmt.Sprintf("h%d.flood.test", i) })
	for name, flood := range map[string][]string{
		"server names": {
			secret("tls", "", fmt.Sprintf("tls.crt: %q, tls.key: %q", chain, key)),
			`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: names},
			  spec: {ingressClassName: kong, tls: [{secretName: tls, hosts: [` + strings.Join(hosts, ", ") + "]}]}}",
		},
		"routes that are renamed": lo.Map(hosts[:200], func(host string, _ int) string {
			return fmt.Sprintf("{apiVersion: configuration.konghq.com/v1alpha1, kind: KongRoute, metadata: {name: %[1]s}, spec: {name: same, hosts: [%[1]s]}}", host)
		}),
		"KongServices": lo.Map(hosts[:400], func(host string, _ int) string {
			return fmt.Sprintf("{apiVersion: configuration.konghq.com/v1alpha1, kind: KongService, metadata: {name: %[1]s}, spec: {host: %[1]s}}", host)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			c := newSmallGateway(t, service("open", ""), ingress("api", "open", "", "/api"))
			c.put(in("flood", flood...))
			assert.LessOrEqual(t, len(c.sync()), 3)
			assert.Equal(t, []string{"flood"}, c.setAsideIn())
		})
	}
}

// An entity that stayed after its object was shed would let its owner stop every push.
func TestEveryGoldenCaseCanBeShedToNothing(t *testing.T) {
	inputs := lo.Must(filepath.Glob("../../../test/golden/cases/*/in.yaml"))
	require.NotEmpty(t, inputs)
	for _, input := range inputs {
		t.Run(filepath.Base(filepath.Dir(input)), func(t *testing.T) {
			c := newController(t, kongfake.Start(t, kongfake.Options{MaxBodySize: 600, Enterprise: true}).URL)
			c.objects = store.New(lo.Must(manifest.Load([]string{input}, nil, "default")).Entries...)
			assert.LessOrEqual(t, len(c.sync()), 6)
		})
	}
}
