package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// inRepository makes a folder of files the working folder.
func inRepository(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

// requireRun checks a command's exit status, and the parts of what it prints: standard error first.
func requireRun(t *testing.T, line string, status int, parts ...string) outcome {
	t.Helper()
	got := run(t, line, "")
	require.Equal(t, status, got.status, "%+v", got)
	requireInOrder(t, got.stderr+got.stdout, parts...)
	if status == 2 {
		require.Empty(t, got.stdout)
	}
	return got
}

// shopApp is a route and its Service, with a list of plugins.
func shopApp(plugins string) string {
	return service("shop/api", "") + ingress("shop/web", plugins, "shop.test/")
}

const blockIngress = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    konghq.com/plugins: auth
spec:
  ingressClassName: kong
  defaultBackend:
    service: {name: api, port: {number: 80}}
`

func TestOtherToolsFilesAreSkippedInOneNote(t *testing.T) {
	inRepository(t, map[string]string{
		"app.YML": shopApp(""), "logs/values.yaml": "kind: DaemonSet\nreplicas: 1\n", "grafana/sources.yaml": "apiVersion: 1\ndatasources: []\n",
		"stack.yml": "Description: caf\xe9\n", "tsconfig.json": "{\n  // a comment\n  \"compilerOptions\": {}\n}", "empty.yaml": "",
		"README.md": "a: b: c", ".git/x.yaml": blockIngress, "node_modules/x.yaml": blockIngress,
		"monitoring/kustomization.yaml": "resources: []\n",
		"dev/db.yaml":                   service("shop/db", ""), "prod/db.yaml": strings.Replace(service("shop/db", ""), "80", "81", 1),
	})
	require.NoError(t, os.Symlink(".", "loop"))
	const note = "note: skipped as links to folders: loop; as not manifests: grafana/sources.yaml, logs/values.yaml, stack.yml, tsconfig.json\n"
	require.Equal(t, outcome{0, "No findings.\n", note}, run(t, "check -f .", ""))
	requireRun(t, "translate -f . -f app.YML", 0, "shop.test")
	requireRun(t, "check -f logs/values.yaml", 2, "not a Kubernetes object")
	requireRun(t, "check -f logs", 2, "no manifests in logs")
	requireRun(t, "check -f absent.yaml -f -", 2, "absent.yaml: no such file", "standard input holds no manifests")
}

func TestEveryObstacleIsListedAndCanBeExcluded(t *testing.T) {
	inRepository(t, map[string]string{
		"app.yaml": shopApp(""), "old/a.yaml": blockIngress + " oops: 1\n", "deep/er/b.draft.yaml": "apiVersion: configuration.konghq.com/v1\n\tkind: KongPlugin\n",
	})
	requireRun(t, "check -f .", 2, "2 problems in the input (--exclude", "deep/er/b.draft.yaml:", "old/a.yaml:11: invalid YAML")
	for _, patterns := range []string{"old/ --exclude *.draft.yaml", "./old --exclude deep/**", "a.yaml --exclude er"} {
		requireRun(t, "check -f . --exclude "+patterns, 0, "No findings.")
	}
	requireRun(t, "check -f . --exclude [", 2, "not a valid pattern")
}

func TestWhatKongDoesNotUseStopsNoCheck(t *testing.T) {
	inRepository(t, map[string]string{
		"app.yaml": shopApp("auth"), "job.yaml": "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: a\n oops: 1\n",
		"sample.yaml": manifest("v1", "Secret", "shop/sample", "", "data: {password: <fill in>}"),
	})
	requireRun(t, "check -f .", 1, "job.yaml:5: error InvalidFile", "error PluginNotFound", "warning InvalidObject: Secret shop/sample")
	requireRun(t, "translate -f .", 2, "job.yaml:5")
}

func TestFoldersThatContradictEachOtherAreEnvironments(t *testing.T) {
	inRepository(t, map[string]string{
		"common.yaml": plugin("shop/auth", "key-auth"), "dev/app.yaml": shopApp("auth"), "prod/app.yaml": shopApp("auth, limit"),
	})
	got := requireRun(t, "check -f .", 1, "checking 3 environments", "prod/app.yaml:4: error PluginNotFound: Ingress shop/web (in prod)", "shop/limit",
		"warning Conflict", "differently, at dev/app.yaml:4", "1 error, 1 warning.")
	require.NotContains(t, got.stdout, "shop/auth")
	requireRun(t, "translate -f .", 2, "prod/app.yaml:4: Ingress shop/web is already defined, differently, at dev/app.yaml:4")
	requireRun(t, "check -f dev/app.yaml -f prod/app.yaml", 2, "already defined")

	require.NoError(t, os.WriteFile("dev/copy.yaml", []byte(shopApp("")), 0o600))
	requireRun(t, "check -f dev -f common.yaml", 1, "dev/copy.yaml:4: error Conflict", "applied last wins")
}

func TestTwoVersionsOfAServiceInUse(t *testing.T) {
	inRepository(t, map[string]string{"app.yaml": shopApp(""), "prod/api.yaml": strings.Replace(service("shop/api", ""), "80", "81", 1)})
	requireRun(t, "check -f .", 0, "app.yaml:2: warning Conflict", "another definition at prod/api.yaml:2")
	requireRun(t, "translate -f .", 2, "Service shop/api is already defined")
}

func overlays() map[string]string {
	const patch = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: web\n  labels: {a: b}\n  annotations:\n    konghq.com/plugins: auht\n"
	return map[string]string{
		"base/kustomization.yaml": "resources: [web.yaml, rest.yaml]\n", "base/web.yaml": blockIngress,
		"base/rest.yaml":                   service("shop/api", "") + plugin("shop/auth", "key-auth"),
		"overlays/dev/kustomization.yaml":  "namespace: dev\nresources: [../../base]\n",
		"overlays/prod/kustomization.yaml": "namespace: prod\nresources: [../../base]\npatchesStrategicMerge: [patch.yaml]\n", "overlays/prod/patch.yaml": patch,
	}
}

func TestEachOverlayIsAnEnvironment(t *testing.T) {
	inRepository(t, overlays())
	requireRun(t, "check -f .", 1, "checking 2 environments: overlays/dev, overlays/prod",
		"overlays/prod/patch.yaml:7: error PluginNotFound: Ingress prod/web (in overlays/prod)", "did you mean auth?", "1 error.")
	for _, input := range []string{"-k overlays/dev", "-f overlays/dev", "-f overlays/dev/kustomization.yaml"} {
		requireRun(t, "translate "+input, 0, "dev.api.80")
	}
	requireRun(t, "translate -f .", 2, "several environments", "choose one with -k")
	requireRun(t, "check -k overlays", 2, "not a folder with a kustomization")
	requireRun(t, "diff --from overlays/dev --to overlays/prod", 1, "blocked", "prod/auht")

	odd := strings.Replace(blockIngress, "  annotations:\n", "  annotations:\n    konghq.com/odd: x\n", 1)
	require.NoError(t, os.WriteFile("base/web.yaml", []byte(odd), 0o600))
	requireRun(t, "check -k overlays/dev", 0, "base/web.yaml:6: warning UnsupportedAnnotation: Ingress dev/web annotation")
}

func TestOverlaysBorrowFromTheirOwnCluster(t *testing.T) {
	const grant = `{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: shop, namespace: platform}, spec: {
		from: [{group: networking.k8s.io, kind: Ingress, namespace: shop}], to: [{group: configuration.konghq.com, kind: KongPlugin}]}}`
	files := map[string]string{
		"platform/base/kustomization.yaml": "resources: [all.yaml]", "platform/base/all.yaml": grant + "\n" + plugin("platform/auth", "key-auth"),
		"platform/dev/kustomization.yaml": "resources: [../base, debug.yaml]", "platform/dev/debug.yaml": plugin("platform/debug", "cors"),
		"platform/prod/kustomization.yaml": "resources: [../base]",
		"shop/base/kustomization.yaml":     "resources: [app.yaml]", "shop/base/app.yaml": shopApp("platform:auth, platform:debug"),
		"shop/dev/kustomization.yaml": "resources: [../base]", "shop/prod/kustomization.yaml": "resources: [../base]",
	}
	inRepository(t, files)
	requireRun(t, "check -f .", 1, "error PluginNotFound: Ingress shop/web (in shop/prod) there is no KongPlugin platform/debug 1 error.")
}

func TestABrokenOverlayLeavesTheOthersChecked(t *testing.T) {
	files := overlays()
	files["overlays/dev/kustomization.yaml"] = "resources:\n- ../../base\n- gone.yaml\n"
	files["overlays/prod/forgotten.yaml"] = plugin("prod/limit", "rate-limiting")
	files["loop/a/kustomization.yaml"], files["loop/b/kustomization.yaml"] = "resources: [../b]", "resources: [../a]"
	inRepository(t, files)
	requireRun(t, "check -f .", 1, "not read: loop/a/kustomization.yaml:1", "cycle", "overlays/dev/kustomization.yaml:3: error InvalidFile there is no file",
		"error PluginNotFound", "overlays/prod/forgotten.yaml:1: warning PassedOver")
	requireRun(t, "check -k overlays/dev", 2, "overlays/dev/kustomization.yaml:3")
	requireRun(t, "diff --from overlays/prod --to overlays", 2, "overlays/dev/kustomization.yaml:3")
}

func TestKustomizationsFetchNothing(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	inRepository(t, map[string]string{"app.yaml": shopApp("auth"), "kustomization.yaml": strings.ReplaceAll(`
resources: [app.yaml, URL/more.yaml, URL/org/repo//base]
patches: [{path: URL/patch.yaml}]
transformers: [URL/transformer.yaml]
configMapGenerator: [{name: a, files: [key=URL/file]}]
helmCharts: [{name: kong, repo: URL}]
`, "URL", server.URL)})
	requireRun(t, "check -f .", 0, "a remote resource is not built", "warning Unknown", "KongPlugin shop/auth is not in the input that was read")
	requireRun(t, "translate -k .", 2, "a remote resource is not built")
	require.Zero(t, requests.Load())
}

func TestKustomizeErrorsShowNoSecret(t *testing.T) {
	inRepository(t, map[string]string{"kustomization.yaml": "secretGenerator: [{name: a, literals: [hunter2]}]"})
	require.NotContains(t, requireRun(t, "check -k .", 2, "kustomize cannot build it").stderr, "hunter2")
}

func TestHelmCharts(t *testing.T) {
	inRepository(t, map[string]string{
		"app.yaml": shopApp("auth"), "deploy/chart/Chart.yaml": "apiVersion: v2\nname: shop\n",
		"deploy/chart/templates/plugin.yaml": "apiVersion: configuration.konghq.com/v1\nkind: KongPlugin\nmetadata:\n  name: {{ .Values.name }}\n",
		"deploy/chart/templates/web.yaml":    "{{- if .Values.on }}\n" + blockIngress + "{{- end }}\n",
	})
	requireRun(t, "check -f .", 0, `render one with "helm template deploy/chart | kongrant check -f -"`, "warning Unknown", "it may be in deploy/chart")
	requireRun(t, "translate -f .", 2, "helm template deploy/chart")
	requireRun(t, "check -f deploy", 2, "helm template deploy/chart")

	rendered := "---\n# Source: shop/templates/web.yaml\n" + blockIngress
	requireInOrder(t, run(t, "check -f -", rendered).stdout, "deploy/chart/templates/web.yaml:7: error PluginNotFound")
	requireInOrder(t, run(t, "check -f -", "---\n# Source: other/templates/x.yaml\n"+blockIngress).stdout, "other/templates/x.yaml:1: error PluginNotFound")
}

func TestVariablesGetAHint(t *testing.T) {
	inRepository(t, map[string]string{"app.yaml": service("shop/api", "") + ingress("shop/web", "", "shop.${DOMAIN}/")})
	requireRun(t, "check -f app.yaml", 1, "error UnsupportedValue", "substitute ${DOMAIN} first")
	requireRun(t, "check -f .", 0, "warning UnsupportedValue", "substitute ${DOMAIN} first")
	requireRun(t, "translate -f .", 1, "error UnsupportedValue")
}

func TestTwoVersionsOfAnotherControllersIngress(t *testing.T) {
	theirs := func(host string) string {
		return strings.Replace(ingress("shop/edge", "", host+"/"), "class: kong", "class: nginx", 1)
	}
	inRepository(t, map[string]string{"app.yaml": shopApp(""), "a.yaml": theirs("a.test"), "b.yaml": theirs("b.test")})
	require.NotContains(t, requireRun(t, "check -f .", 0).stdout, "Conflict")
	requireRun(t, "translate -f .", 0, "shop.test")
	requireRun(t, "check -f . --ingress-class=nginx", 1, "error Conflict")
}

func TestAKindInFullWidthLettersIsNotIgnored(t *testing.T) {
	got := run(t, "check -f -", strings.Replace(blockIngress, "kind: Ingress", "kind: Ｉｎｇｒｅｓｓ", 1))
	requireInOrder(t, got.stdout, "error UnsupportedKind", "kongrant reads kind Ingress")
}

func TestAChartWithRoutesIsInTheReport(t *testing.T) {
	inRepository(t, map[string]string{
		"app.yaml": shopApp(""), "web/Chart.yaml": "name: web\n", "web/templates/web.yaml": blockIngress,
		"db/Chart.yaml": "name: db\n", "db/templates/db.yaml": service("shop/db", ""),
	})
	requireRun(t, "check -f .", 0, "web/Chart.yaml:1: info PassedOver", "helm template web", "1 info.")
	requireRun(t, "diff --from . --to . -o markdown", 0, "give those files to --from and --to", "not compared:** `web/Chart.yaml`")
	requireRun(t, "check -f . --hostname-ownership platform/owners", 1, "ConfigMap platform/owners it does not exist", "add its file with -f")
}

func TestHintsForCommonSlips(t *testing.T) {
	const caller = "---\n{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: a, credentials: [jwt-key-rs256, jwt-key-hs256]," +
		" metadata: {name: a, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}}\n"
	otherPort := strings.Replace(service("shop/api", ""), "port: 80", "name: web, port: 8080", 1)
	for _, c := range []struct {
		name, text string
		status     int
		want       []string
	}{
		{
			"app.yaml", caller + manifest("v1", "Secret", "shop/jwt-key-hs256", "", "stringData: {kongCredType: jwt}"), 1,
			[]string{"kongCredType is not read", "jwt-key-rs256 is not in the input", "1 error,"},
		},
		{
			"app.yaml", otherPort + ingress("shop/a", "", "a.test/") + ingress("shop/b", "", "b.test/"), 0,
			[]string{"PortNotFound: Ingress shop/a Service shop/api has no port 80", "its ports are: web 8080/TCP", "PortNotFound: Ingress shop/b"},
		},
		{"app.yaml", strings.ReplaceAll(shopApp(""), "class: kong", "class: Kong"), 0, []string{"PassedOver", "did you mean kong?"}},
		{
			"app.yaml", strings.Replace(strings.Replace(blockIngress, "konghq.com/plugins", "a", 1), "Name: kong", "Name: alb", 1), 0,
			[]string{"little was checked", "info PassedOver"},
		},
		{".kongrant.yaml", "colour: a", 2, []string{"it is not one of", "ingress-class"}},
	} {
		inRepository(t, map[string]string{c.name: c.text})
		requireRun(t, "check -f .", c.status, c.want...)
	}
}
