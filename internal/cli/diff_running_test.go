package cli_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/test/kongfake"
)

func TestDiffAgainstARunningKong(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{})
	config := lo.Must(yaml.YAMLToJSON(lo.Must(os.ReadFile("testdata/running/kong.yaml"))))
	response, err := http.Post(kong.URL+"/config", "application/json", bytes.NewReader(config))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusCreated, response.StatusCode)
	kong.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		assert.Equal(t, http.MethodGet, r.Method, r.URL.Path)
		return false
	})
	line := "diff --limit=0 --kong-admin-url " + kong.URL + " -f testdata/running/objects.yaml"

	assert.Equal(t, outcome{1, string(lo.Must(os.ReadFile("testdata/running/diff.txt"))), ""}, run(t, line, ""))
	assert.NotContains(t, run(t, line+" --trusted-namespaces=*", "").stdout, "403")
	assert.NotContains(t, run(t, line+" -o json", "").stdout, "not-to-be-shown")

	refused := run(t, line+" --from testdata/shop.yaml", "")
	assert.Equal(t, 2, refused.status)
	assert.Contains(t, refused.stderr, "--from and --delete have no use")
}

// What a Service that is scaled to zero would lose or expose must show before it has pods again.
func TestDiffAgainstARunningKongSeesPastMissingPods(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{})
	config := bytes.Replace(lo.Must(os.ReadFile("testdata/running/kong.yaml")), []byte(`{target: "10.0.0.1:8080"}`), nil, 1)
	response, err := http.Post(kong.URL+"/config", "application/json", bytes.NewReader(lo.Must(yaml.YAMLToJSON(config))))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusCreated, response.StatusCode)
	objects := string(lo.Must(os.ReadFile("testdata/running/objects.yaml")))
	for _, service := range []string{"web", "docs"} {
		objects += fmt.Sprintf(`
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [],
 metadata: {namespace: orders, name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}}}`, service)
	}
	line := "diff --limit=0 --kong-admin-url " + kong.URL + " -f -"

	got := run(t, line, objects).stdout
	assert.Contains(t, got, "they got 404, and now reach Service orders/docs with no protection")
	assert.Contains(t, got, "they get 403, for consumer partners/acme")
	assert.Contains(t, got, "(PluginNotFound)")
	assert.Contains(t, got, "ip-restriction")
	assert.NotContains(t, got, "in place of 503")
}
