package cli_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
)

const platformGrant = `{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: shop, namespace: platform}, spec: {
	from: [{group: networking.k8s.io, kind: Ingress, namespace: shop}], to: [{group: configuration.konghq.com, kind: KongPlugin, name: auth}]}}
`

// inPullRequest lays out two teams' overlays, with the old version in .base.
func inPullRequest(t *testing.T, edits map[string]string) {
	t.Helper()
	const global = `{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, plugin: bot-detection,
		metadata: {name: bots, labels: {global: "true"}, annotations: {kubernetes.io/ingress.class: kong}}}`
	old := map[string]string{
		"platform/base/kustomization.yaml": "resources: [all.yaml]", "platform/base/all.yaml": platformGrant + plugin("platform/auth", "key-auth"),
		"platform/dev/kustomization.yaml":  "resources: [../base]",
		"platform/prod/kustomization.yaml": "resources: [../base, bots.yaml]", "platform/prod/bots.yaml": global,
		"shop/base/kustomization.yaml": "resources: [app.yaml]", "shop/base/app.yaml": shopApp("platform:auth"),
		"shop/dev/kustomization.yaml": "resources: [../base]", "shop/prod/kustomization.yaml": "resources: [../base]",
	}
	files := maps.Clone(old)
	for name, text := range old {
		files[".base/"+name] = text
	}
	maps.Copy(files, edits)
	inRepository(t, files)
}

func TestDiffComparesEachEnvironmentOfARepository(t *testing.T) {
	const line = "diff --from .base --to . --fail-on=protection-lost,outage"
	inPullRequest(t, nil)
	require.Equal(t, "No change in effect.\n", requireRun(t, line, 0).stdout)

	inPullRequest(t, map[string]string{"shop/base/app.yaml": shopApp("platform:auht")})
	requireRun(t, line, 1, "blocked", "platform/auht", "in platform/dev + shop/dev", "blocked", "in platform/prod + shop/prod")

	inPullRequest(t, map[string]string{"platform/prod/kustomization.yaml": "resources: [../base]"})
	require.NotContains(t, requireRun(t, line, 1, "lost bot-detection", "shop/prod", "1 change").stdout, "dev")

	inPullRequest(t, map[string]string{"shop/test/kustomization.yaml": "resources: [../base]"})
	requireRun(t, line, 0, "added route", "shop/test", "No protection is lost.")
}

func TestDiffSaysWhereNoOutageCanShow(t *testing.T) {
	inPullRequest(t, map[string]string{"shop/base/app.yaml": shopApp("platform:auht")})
	for format, want := range map[string]string{"text": "Blocked before and after", "markdown": "Blocked before and after", "json": "stillBlocked"} {
		requireRun(t, "diff --from .base/shop/prod --to shop/prod -o "+format, 0, want, "Ingress shop/web")
	}
}

func TestAGrantInANamespaceThatFoldersDoNotShow(t *testing.T) {
	inPullRequest(t, nil)
	requireRun(t, "check -k shop/prod", 0, "warning RefNotPermitted", "the input has nothing of that namespace", "--cluster")
	requireRun(t, "check -f shop/base/app.yaml", 1, "error RefNotPermitted")
	requireRun(t, "translate -k shop/prod", 1, "error RefNotPermitted")

	inPullRequest(t, map[string]string{"shop/base/app.yaml": shopApp("platfrom:auth")})
	requireRun(t, "check -f .", 1, "error RefNotPermitted", "did you mean namespace platform?")

	inPullRequest(t, map[string]string{"platform/base/all.yaml": plugin("platform/auth", "key-auth")})
	requireRun(t, "check -f .", 1, "error RefNotPermitted", "add a ReferenceGrant")
}

func TestGrantPointsOutATypo(t *testing.T) {
	inPullRequest(t, map[string]string{"shop/base/app.yaml": shopApp("platform:auht")})
	requireRun(t, "grant -k shop/prod -k platform/prod", 0, "It may not be needed: did you mean platform:auth?")
}
