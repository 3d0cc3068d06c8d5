package boundary

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func onWildcard(manifests string) string {
	return strings.NewReplacer("host: shop.test", "host: '*.test'", "host: lab.test", "host: '*.test'").Replace(manifests)
}

// outranking gives an Ingress a wildcard and four kinds of criteria, which Kong puts above any host.
func outranking(ingress, version string) string {
	return onWildcard(strings.Replace(ingress, "annotations: {", "annotations: {konghq.com/methods: GET, konghq.com/headers.v: '"+version+"', ", 1))
}

func TestAnOlderWildcardKeepsNoHostOut(t *testing.T) {
	lab := older(service("lab/api", "") + outranking(ingress("lab/api", "api", "forge"), "2") + plugin("lab/forge", "request-transformer", forge))
	send := startKong(t)(t, lab+shopAuth+people+app("shop/api", "auth", ""))
	assert.Equal(t, served, send(request{to: "shop/api", header: "v:2", key: "own"}))
	assert.Equal(t, status(401), send(request{to: "shop/api", header: "v:2"}))
}

func TestADisplacedWildcardOpensNothing(t *testing.T) {
	shop := shopAuth + people + service("shop/api", "") + outranking(ingress("shop/api", "api", "auth"), "2") +
		onWildcard(strings.Replace(ingress("shop/all", "api", ""), "/all", "/", 1))
	send := startKong(t)(t, older(shop)+app("lab/api", "", ""))
	assert.Equal(t, status(500), send(request{to: "any/api", header: "v:2"}))
}
