package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/kongfake"
)

const konnectID = "5f0c7a52-1d3e-4b8a-9c47-2e6b8d1a9f30"

func awaitEntities(t *testing.T, konnect *kongfake.Konnect, collection string, count int) {
	t.Helper()
	Eventually(t, func(t *assert.CollectT) { assert.Len(t, konnect.Entities(collection), count, collection) })
}

func TestKonnectShowsTheConfigurationAndGivesTheLicense(t *testing.T) {
	w := newWorld(t)
	// The API for ingress controllers has the same entities under another path, and licenses.
	konnect := kongfake.StartKonnect(t, konnectID, "token")
	entities := httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(konnect.URL + "/v2/control-planes/" + konnectID + "/core-entities")))
	var down atomic.Bool
	down.Store(true)
	server := httptest.NewServer(http.StripPrefix("/kic/api/control-planes/"+konnectID, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Kong-Admin-Token"))
		switch {
		case down.Load():
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/v1/licenses":
			fmt.Fprint(w, `{"items": [{"payload": "{\"license\": {\"key\": \"newer\"}}", "updated_at": 2}, {"payload": "{\"license\": {}}", "updated_at": 1}]}`)
		default:
			r.Header.Set("Authorization", "Bearer token")
			entities.ServeHTTP(w, r)
		}
	})))
	t.Cleanup(server.Close)

	w.apply(shop, credential("acme", "hidden-key"), consumer("acme", ""), service("orders", "$platform:auth, tagged"),
		`{apiVersion: v1, kind: Secret, metadata: {name: config, namespace: $shop}, stringData: {config: '{"origins": ["hidden.test"]}'}}`,
		`{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: tagged, namespace: $shop}, plugin: cors,
  configFrom: {secretKeyRef: {name: config, key: config}}}`)
	kong := kongfake.Start(t, kongfake.Options{Enterprise: true})
	w.start("--kong-admin-url="+kong.URL, "--kong-admin-token=for-kong", "CONTROLLER_KONNECT_SYNC_ENABLED=true", "CONTROLLER_KONNECT_LICENSING_ENABLED=true",
		"CONTROLLER_KONNECT_ADDRESS="+server.URL, "CONTROLLER_KONNECT_CONTROL_PLANE_ID="+konnectID,
		"--konnect-upload-config-period=100ms", "--konnect-initial-license-polling-period=100ms").AwaitReady(t)
	awaitConfig(t, kong, "hidden-key", "hidden.test", "!licenses")

	down.Store(false)
	awaitConfig(t, kong, "newer")
	awaitEntities(t, konnect, "routes", 1)
	awaitEntities(t, konnect, "consumers", 1)
	Eventually(t, func(t *assert.CollectT) { assert.Contains(t, fmt.Sprint(konnect.Entities("plugins")), "key-auth") })
	assert.NotContains(t, fmt.Sprint(konnect.Entities("plugins"), konnect.Entities("key-auths")), "hidden")
	w.delete(ingress("orders", "orders"))
	awaitEntities(t, konnect, "routes", 0)
	assert.Empty(t, konnect.Entities("key-auths"))
}

func TestTheControllerKeepsAControlPlaneInSync(t *testing.T) {
	w := newWorld(t)
	konnect := kongfake.StartKonnect(t, konnectID, "right")
	token := func(value string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: $shop, labels: {konghq.com/credential: konnect}},
  stringData: {token: ` + value + `}}`
	}
	service := func(name string) string {
		return `{apiVersion: configuration.konghq.com/v1alpha1, kind: KongService, metadata: {name: ` + name + `, namespace: $shop},
  spec: {host: backend.test, controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main}}}}`
	}
	w.apply(token("wrong"), service("orders"),
		`{apiVersion: konnect.konghq.com/v1alpha1, kind: KonnectAPIAuthConfiguration, metadata: {name: login, namespace: $shop},
  spec: {type: secretRef, secretRef: {name: token}, serverURL: "`+konnect.URL+`"}}`,
		`{apiVersion: konnect.konghq.com/v1alpha2, kind: KonnectGatewayControlPlane, metadata: {name: main, namespace: $shop},
  spec: {source: Mirror, mirror: {konnect: {id: `+konnectID+`}}, konnect: {authRef: {name: login}}}}`)
	controller := w.start("--control-plane=$shop/main", "--sync-to-konnect")
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, controller.Log(t), "401 Unauthorized") })
	assert.False(t, controller.Ready())

	w.apply(token("right"))
	awaitEntities(t, konnect, "services", 1)
	w.awaitCondition("KongService", "$shop", "orders", "Programmed", "True/Programmed")
	w.apply(service("billing"))
	awaitEntities(t, konnect, "services", 2)
	w.delete(service("orders"))
	awaitEntities(t, konnect, "services", 1)

	w.delete(token("right"))
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, controller.Log(t), "cannot reach Konnect") })
	require.Len(t, konnect.Entities("services"), 1)
}
