package install

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"os"
	"testing"

	"github.com/samber/lo"
	"k8s.io/client-go/util/cert"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// release is the rest of what a release of Kong's charts gives the controller. Its webhook speaks
// v1beta1 only, and names no path.
const release = `
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: kong, name: kong}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: kong},
  roleRef: {kind: ClusterRole, name: kong-chart}, subjects: [{kind: ServiceAccount, namespace: kong, name: kong}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: kong, name: kong},
  rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, delete, get, list, patch, update, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: kong, name: kong},
  roleRef: {kind: Role, name: kong}, subjects: [{kind: ServiceAccount, namespace: kong, name: kong}]}
---
{apiVersion: v1, kind: Service, metadata: {namespace: kong, name: proxy}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: kong}, webhooks: [{
  name: validations.kong.konghq.com, admissionReviewVersions: [v1beta1], failurePolicy: Ignore, sideEffects: None,
  clientConfig: {url: "https://%s", caBundle: %s},
  rules: [{apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses], operations: [CREATE, UPDATE]}]}]}`

func TestUnderKongsCharts(t *testing.T) {
	for _, chart := range []string{"kong", "ingress"} {
		t.Run(chart, func(t *testing.T) {
			t.Parallel()
			cluster, webhook := testenv.StartCluster(t, testenv.ClusterOptions{}), testenv.FreeAddr(t)
			certPEM, keyPEM := lo.Must2(cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil))
			cluster.Apply(t, string(lo.Must(os.ReadFile("../testenv/kong-chart-role.yaml"))))
			cluster.Apply(t, fmt.Sprintf(release, webhook, base64.StdEncoding.EncodeToString(certPEM)))
			publish(t, cluster, "kong", "proxy")
			kong := kongfake.Start(t, kongfake.Options{TLS: true, Flavor: kongspec.Traditional})
			address := kong.Listener.Addr().String()

			controller := container{account: "kong", env: map[string]string{
				"POD_NAME": "pod", "POD_NAMESPACE": "kong",
				"CONTROLLER_ELECTION_ID":                "kong-ingress-controller-leader-kong",
				"CONTROLLER_INGRESS_CLASS":              "kong",
				"CONTROLLER_KONG_ADMIN_TLS_SKIP_VERIFY": "true",
				"CONTROLLER_PUBLISH_SERVICE":            "kong/proxy",
				"CONTROLLER_ADMISSION_WEBHOOK_LISTEN":   webhook,
				// The charts mount these at the default paths, to which a test cannot write.
				"CONTROLLER_ADMISSION_WEBHOOK_CERT": string(certPEM),
				"CONTROLLER_ADMISSION_WEBHOOK_KEY":  string(keyPEM),
			}}
			if chart == "kong" {
				controller.env["CONTROLLER_KONG_ADMIN_URL"] = kong.URL
			} else {
				controller.env["CONTROLLER_KONG_ADMIN_SVC"] = "kong/admin"
				newKubectl(t, cluster).Apply(t, adminEndpoints("kong", "admin", "kong-admin-tls", address))
			}
			i := installation{newKubectl(t, cluster), controller.startController(t, cluster, "kong"), adminAPI{address, &tls.Config{InsecureSkipVerify: true}}}
			i.serveTheExample(t)
			i.expect(t, ingress("new", "konghq.com/plugins: a/b"), "InvalidReference", "")
			i.expect(t, ingress("new", "konghq.com/plugins: shop:auth"), "", "RefNotPermitted")
		})
	}
}
