package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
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

// drivePage opens a graph's page under a driver from testdata, and returns the JSON that the driver prints.
func drivePage(t *testing.T, page, driver string) []byte {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed, so the graph's page is not tested in a browser")
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	mux.HandleFunc("/driver", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/"+driver) })
	server := httptest.NewServer(mux)
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--virtual-time-budget=10000", "--dump-dom", server.URL+"/driver").Output()
	require.NoError(t, err)
	printed := regexp.MustCompile(`<output>(.+)</output>`).FindSubmatch(dom)
	require.NotNil(t, printed, "%s", dom)
	return []byte(html.UnescapeString(string(printed[1])))
}

func TestGraphPageInChromium(t *testing.T) {
	var seen struct{ Start, Problems, Search, Namespace view }
	require.NoError(t, json.Unmarshal(drivePage(t, run(t, "graph -o html -f testdata/graph.yaml", "").stdout, "graph-driver.html"), &seen))

	require.Equal(t, view{"All namespaces", "1 denied1 broken2 granted", seen.Start.Text, 3, 0}, seen.Start)
	require.Contains(t, seen.Start.Text, `"]</script><img src=x>&lt;\N`)
	require.Contains(t, seen.Start.Text, "spare")
	require.Equal(t, view{"All namespaces", "1 denied1 broken", seen.Problems.Text, 2, 0}, seen.Problems)
	require.Equal(t, view{"All namespaces", "2 granted", seen.Search.Text, 1, 0}, seen.Search)
	require.Equal(t, view{"From and to blog", "1 denied", seen.Namespace.Text, 1, 0}, seen.Namespace)
}

func TestCrowdedGraphPageInChromium(t *testing.T) {
	input := plugin("shop/idle", "cors, disabled: true") + plugin("shop/bad", "cors, confg: {}") + service("zoo/z", "absent") + `---
{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, plugin: prometheus,
  metadata: {name: metrics, labels: {global: "true"}, annotations: {kubernetes.io/ingress.class: kong}}}
`
	names := []string{"bad", "idle"}
	for i := range 50 {
		names = append(names, fmt.Sprintf("p%02d", i))
		input += plugin("shop/"+names[len(names)-1], "cors")
	}
	input += service("shop/many", strings.Join(names, ","))
	for i := range 5 {
		input += service(fmt.Sprint("shop/twin-", i), "p00")
	}
	var seen map[string]string
	require.NoError(t, json.Unmarshal(drivePage(t, run(t, "graph -o html -f -", input).stdout, "graph-crowd-driver.html"), &seen))

	requireInOrder(t, seen["rows"], "→ shop/bad", "|→ zoo/absent", "|→ shop/idle (disabled)")
	for _, target := range []string{"bad cors ✕ invalid", "absent ✕ missing", "idle cors ✕ disabled"} {
		require.Contains(t, seen["targets"], target)
	}
	requireInOrder(t, seen["globals"], "run for every request", "metrics")
	require.Empty(t, seen["unlinked"])
	require.Equal(t, "→ shop/p37", seen["afterMore"])
	require.Equal(t, "1 local|twin-4", seen["search"])
	require.Contains(t, seen["afterNamespace"], "zoo")
	require.Equal(t, []string{"2", "1"}, []string{seen["wide"], seen["narrow"]})
}
