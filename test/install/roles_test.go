package install

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// jobs holds what each role is there to write.
var jobs = map[string][]string{
	"infrastructure-provider": {
		`{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: job}, spec: {controllerName: konghq.com/kic-gateway-controller}}`,
		`{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: job}, spec: {controller: ingress-controllers.konghq.com/kong}}`,
	},
	"cluster-operator": {
		`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {namespace: shop, name: job},
		  spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP}]}}`,
		`{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, metadata: {name: job}, plugin: cors}`,
	},
	"application-developer": {
		`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {namespace: shop, name: job}, spec: {parentRefs: [{name: kong}]}}`,
		`{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: job}, spec: {ports: [{port: 80}]}}`,
		`{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, metadata: {namespace: shop, name: job}, username: job}`,
		strings.Replace(ingress("job", ""), "partners", "shop", 1),
	},
	"plugin-owner": {
		plugin("job", "", "plugin: cors"),
		grant("job", "", "job"),
		strings.NewReplacer("gateway.networking.k8s.io/v1", "configuration.konghq.com/v1alpha1", "ReferenceGrant", "KongReferenceGrant", `group: ""`, "group: core").
			Replace(grant("job", "", "job")),
	},
}

func TestEachRoleDoesItsOwnJobOnly(t *testing.T) {
	cluster := shared.Get(t)
	cluster.Apply(t, render(t, "roles").String())
	cluster.Apply(t, `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: partners, name: makes-the-namespace}}`)
	for _, role := range []string{"application-developer", "plugin-owner", "infrastructure-provider", "cluster-operator"} {
		forOneTeam := role == "application-developer" || role == "plugin-owner"
		binding := "kind: ClusterRoleBinding, metadata: {name: " + role + "}"
		if forOneTeam {
			binding = "kind: RoleBinding, metadata: {namespace: shop, name: " + role + "}"
		}
		cluster.Apply(t, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, %s,
		  roleRef: {kind: ClusterRole, name: kongrant-%[2]s}, subjects: [{kind: User, name: %[2]s}]}`, binding, role))
		asUser := *cluster
		asUser.Config = rest.CopyConfig(cluster.Config)
		asUser.Config.Impersonate.UserName = role
		k := newKubectl(t, &asUser)

		for _, object := range jobs[role] {
			k.expect(t, object, "", "")
			if forOneTeam {
				err := k.dryRun(t, strings.Replace(object, "namespace: shop", "namespace: partners", 1))
				assert.True(t, apierrors.IsForbidden(err), "%s in another namespace: %v", role, err)
			}
		}
		for other, objects := range jobs {
			for _, object := range objects {
				err := k.dryRun(t, object)
				require.Equal(t, other != role, apierrors.IsForbidden(err), "%s writing %s: %v", role, object, err)
			}
		}
	}
}
