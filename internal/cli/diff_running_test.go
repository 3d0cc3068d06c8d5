package cli_test

import (
	"bytes"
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
