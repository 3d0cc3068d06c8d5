package admission

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReviewSeesWhichOfTheHoldersObjectsIsGranted(t *testing.T) {
	grant := object("gateway.networking.k8s.io/v1", "ReferenceGrant", "shop/blog", "", `spec: {
  from: [{group: networking.k8s.io, kind: Ingress, namespace: blog}], to: [{group: networking.k8s.io, kind: Ingress, name: second}]}`)
	cluster := clusterOf(load(t, ingress("shop/first", "", "shop.test", "/"), ingress("shop/second", "", "shop.test", "/second"), grant))
	assert.True(t, apply(t, cluster, ingress("blog/new", "", "shop.test", "/blog")).Allowed)

	for reason, document := range map[string]string{
		"HostnameNotOwned": ingress("lab/new", "konghq.com/host-aliases: 'Shop.test:8000'", "lab.test", "/lab"),
		"Conflict":         ingress("blog/new", "", "shop.test", "/"),
	} {
		response := apply(t, cluster, document)
		require.False(t, response.Allowed)
		assert.Contains(t, response.Result.Message, reason)
		assert.NotContains(t, response.Result.Message, "first")
	}
}
