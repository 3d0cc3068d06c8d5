package admission

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDeletingWhatIsInUseWarns(t *testing.T) {
	const kong = "configuration.konghq.com/v1"
	objects := load(t,
		object(kong, "KongPlugin", "shop/auth", "", "plugin: key-auth"), object(kong, "KongPlugin", "shop/spare", "", "plugin: cors"),
		object("gateway.networking.k8s.io/v1beta1", "ReferenceGrant", "shop/partners", "",
			`spec: {from: [{group: configuration.konghq.com, kind: KongConsumer, namespace: partners}], to: [{group: "", kind: Service}]}`),
		service("shop/api", plugins("auth")), ingress("shop/api", "", "shop.test", "/"), consumer("partners/alice", "", "username: alice"))
	for i, want := range []string{"the plugin is in use", "", "it admits the consumers of namespace partners"} {
		response := clusterOf(objects).view().Handle(t.Context(), requestFor(objects[i], nil))
		assert.True(t, response.Allowed)
		assert.Len(t, response.Warnings, min(len(want), 1))
		assert.Contains(t, strings.Join(response.Warnings, ""), want)
	}
}
