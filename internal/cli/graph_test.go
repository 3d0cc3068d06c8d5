package cli_test

import (
	"context"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

func TestGraphDrawings(t *testing.T) {
	const line = "graph -f testdata/graph.yaml"
	require.Equal(t, string(lo.Must(os.ReadFile("testdata/graph.mmd"))), run(t, line, "").stdout)
	require.Equal(t, string(lo.Must(os.ReadFile("testdata/graph.dot"))), run(t, line+" -o dot", "").stdout)

	focused := run(t, line+" --focus shop -o json", "").stdout
	require.JSONEq(t, `{"unlinked": [], "referrers": [{"group": "", "kind": "Service", "namespace": "shop", "names": ["a", "b"], "links": [{
		"to": {"group": "configuration.konghq.com", "kind": "KongPlugin", "namespace": "platform", "name": "auth", "pluginType": "key-auth"},
		"verdict": "granted",
		"grant": {"group": "gateway.networking.k8s.io", "kind": "ReferenceGrant", "namespace": "platform", "name": "for-shop"}}]}]}`, focused)

	cut := run(t, line+" --limit 1", "").stdout
	require.Contains(t, cut, `|"denied"|`)
	require.NotContains(t, cut, "for-shop")
	require.Contains(t, cut, "3 more links and objects are not drawn")
}

// view is what testdata/graph-driver.html saw after one step.
type view struct {
	Title, Summary, Text string
	Arrows, Images       int
}

func TestGraphPageInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed, so the graph's page is not tested in a browser")
	}
	page := run(t, "graph -o html -f testdata/graph.yaml", "").stdout
	mux := http.NewServeMux()
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	mux.HandleFunc("/driver", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/graph-driver.html") })
	server := httptest.NewServer(mux)
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--virtual-time-budget=10000", "--dump-dom", server.URL+"/driver").Output()
	require.NoError(t, err)
	printed := regexp.MustCompile(`<output>(.+)</output>`).FindSubmatch(dom)
	require.NotNil(t, printed, "%s", dom)
	var seen struct{ Start, Problems, Search, Namespace view }
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(string(printed[1]))), &seen))

	require.Equal(t, view{"All namespaces", "1 denied1 broken2 granted", seen.Start.Text, 3, 0}, seen.Start)
	require.Contains(t, seen.Start.Text, `"]</script><img src=x>&lt;\N`)
	require.Contains(t, seen.Start.Text, "spare")
	require.Equal(t, view{"All namespaces", "1 denied1 broken", seen.Problems.Text, 2, 0}, seen.Problems)
	require.Equal(t, view{"All namespaces", "2 granted", seen.Search.Text, 1, 0}, seen.Search)
	require.Equal(t, view{"From and to blog", "1 denied", seen.Namespace.Text, 1, 0}, seen.Namespace)
}
