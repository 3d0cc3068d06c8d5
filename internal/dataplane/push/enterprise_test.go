package push_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

func TestACustomEntityThatKongRefusesIsSetAside(t *testing.T) {
	t.Parallel()
	kong := testenv.StartKong(t, testenv.KongOptions{})
	entity := func(name, entityType, fields string) string {
		return fmt.Sprintf(`{apiVersion: configuration.konghq.com/v1alpha1, kind: KongCustomEntity, metadata: {name: %s},
  spec: {controllerName: kong, type: %s, fields: %s}}`, name, entityType, fields)
	}
	c := newController(t, kong.AdminURL, service("api", ""), ingress("api", "api", "", "/api"),
		entity("good", "key_sets", "{name: ours}"), entity("bad-field", "key_sets", "{nmae: ours}"), entity("bad-type", "nothings", "{name: ours}"))
	c.options.Trusted = lo.Must(stage.ParseTrust([]string{"shop"}))
	assert.ElementsMatch(t, []string{"bad-field", "bad-type"}, rejectedNames(c.sync()...))
	response, err := http.Get(kong.AdminURL + "/key-sets/ours")
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}

func TestACredentialNamesItsCACertificateWhoeverWritesThat(t *testing.T) {
	t.Parallel()
	const id = "cce8c384-721f-4f58-85dd-50834e3e733a"
	authority, _ := lo.Find(strings.Split(string(lo.Must(os.ReadFile("../../../test/golden/cases/certificates-backend/in.yaml"))), "\n---\n"),
		func(document string) bool { return strings.Contains(document, "konghq.com/ca-cert:") })
	for _, skip := range []bool{false, true} {
		konnect := kongfake.StartKonnect(t, "test", "token")
		node := push.NewNode(lo.Must(adminapi.NewKonnectMirror("test", konnect.URL+"/v2/control-planes/test/core-entities",
			adminapi.Options{Headers: []string{"Authorization: Bearer token"}, SkipCACertificates: skip})))
		t.Cleanup(node.Close)
		c := &controller{T: t, node: node, objects: store.New()}
		c.options.Kong = lo.Must(node.Inspect(t.Context())).Target
		konnect.Put("ca_certificates", kongfake.Entity{"id": "0b9d6c1e-7a44-4e02-8d53-6f1a2c3b4d5e", "cert": "earlier", "tags": []any{adminapi.DefaultFilterTag}})
		c.put(authority, consumer("ann", "", "mtls-auth", "subject_name: ann, ca_certificate: "+id))
		require.Empty(t, c.sync())

		require.Len(t, konnect.Entities("mtls-auths"), 1)
		assert.Equal(t, map[string]any{"id": id}, konnect.Entities("mtls-auths")[0]["ca_certificate"])
		require.Len(t, konnect.Entities("ca_certificates"), 1)
		assert.Equal(t, skip, konnect.Entities("ca_certificates")[0]["cert"] == "earlier")
		assert.Empty(t, lo.Must(node.Preview(t.Context(), c.config())))
	}
}

func TestADatabaseGetsALicenseAndLosesNone(t *testing.T) {
	t.Parallel()
	var (
		mu     sync.Mutex
		writes []string
	)
	// An Enterprise node with a database that holds one license and nothing else.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch body := string(lo.Must(io.ReadAll(r.Body))); {
		case r.URL.Path == "/":
			fmt.Fprint(w, `{"version": "3.9.1.2", "configuration": {"database": "postgres"}}`)
		case r.Method != http.MethodGet && strings.Contains(body, "forged"):
			w.WriteHeader(http.StatusBadRequest)
		case r.Method != http.MethodGet:
			writes = append(writes, r.Method+" "+r.URL.Path)
		case r.URL.Path == "/licenses":
			fmt.Fprint(w, `{"data": [{"id": "theirs", "payload": "{\"license\": {\"key\": \"stored\"}}"}]}`)
		default:
			fmt.Fprint(w, `{"data": []}`)
		}
	}))
	t.Cleanup(server.Close)
	license := func(key string) string {
		return `{apiVersion: configuration.konghq.com/v1alpha1, kind: KongLicense, metadata: {name: main}, rawLicenseString: '{"license": {"key": "` + key + `"}}'}`
	}
	c := newController(t, server.URL, license("stored"))
	require.Empty(t, c.sync())
	c.put(license("forged"))
	assert.Equal(t, []string{"main"}, rejectedNames(c.sync()...))
	c.put(license("renewed"))
	require.Empty(t, c.sync())
	id := *c.result.State.License.ID
	c.remove(license(""))
	require.Empty(t, c.sync())
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, []string{"PUT /licenses/" + id}, writes)
}

func TestARefusedLicenseFromKonnectStopsNoPush(t *testing.T) {
	fake := kongfake.Start(t, kongfake.Options{Enterprise: true})
	fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		refused := bytes.Contains(body, []byte("forged"))
		if refused {
			http.Error(w, `{"flattened_errors": [{"entity_type": "license", "errors": [{"type": "field", "field": "payload", "message": "no"}]}]}`,
				http.StatusBadRequest)
		}
		return refused
	})
	c := newController(t, fake.URL, service("orders", ""), ingress("orders", "orders", "", "/orders"))
	c.options.License = `{"license": {"key": "forged"}}`
	assert.Len(t, c.sync(), 1)
	assert.Contains(t, string(fake.Running()), "/orders")
}
